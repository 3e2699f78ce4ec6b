//! Wasmtime, set up for untrusted guests, and what the whole process shares.

mod admission;
mod cache;
mod compiler;
#[cfg(target_os = "linux")]
mod dense;
mod ticks;

use std::sync::{Arc, Weak};

use carrel_contract::error::Error;
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;
use wasmtime::{
    Config, Enabled, InstanceAllocationStrategy, PoolingAllocationConfig, WasmBacktraceDetails,
};

pub use self::admission::{Admission, Capacity, Footprint, MemoryShare, Room, Urgency};
pub use self::cache::Cache;
pub use self::compiler::{Compiler, run_compiler};
pub(crate) use self::ticks::{TICK, Ticks};

/// All that a 32-bit memory can address. Reserving it lets compiled code skip bounds checks.
const MEMORY_RESERVATION: usize = 4 << 30;
/// Interpreters recurse in WebAssembly. The JavaScript engine must meet its own limit, which code can
/// catch, before this one, which ends the instance. Only the pages that are reached take memory.
const GUEST_STACK: usize = 11 << 20;
/// A guest's stack, and a mebibyte for the imports and the agent, which run on top of it.
const FIBER_STACK: usize = GUEST_STACK + (1 << 20);
/// A snapshot's heap is mostly holes. Up to this size it is still shared, not copied into each instance.
const LARGEST_SPARSE_IMAGE: u64 = 128 << 20;
/// Dirty memory up to this much is zeroed and kept for a slot's next instance, which costs less
/// than faulting it in again.
const KEEP_RESIDENT: usize = 1 << 20;
/// Three times what a Python guest has.
const TABLE_ELEMENTS: usize = 1 << 16;
/// Slots for tables cost address space alone, so there are plenty.
const TABLES_FOR_EACH_INSTANCE: u32 = 4;
/// What one component may take of the pool. A Python guest links some thirty modules.
pub(crate) const MEMORIES_IN_A_COMPONENT: u32 = 8;
pub(crate) const TABLES_IN_A_COMPONENT: u32 = 32;
pub(crate) const MODULES_IN_A_COMPONENT: u32 = 256;
/// Wasmtime's own records for an instance, which the memory limit does not see.
const INSTANCE_RECORDS: usize = 4 << 20;
/// Enough to find a fault, and a bound on the report of an endless recursion.
const BACKTRACE_FRAMES: usize = 32;

/// Where instances' memories and stacks come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Wasmtime's pool, which is fastest, and takes six mappings for each instance.
    Pooled,
    /// The `dense` module, which takes none.
    Dense,
}

/// The engine with its pool, and the budgets that belong to the process.
pub struct Engine {
    pub wasmtime: wasmtime::Engine,
    pub(crate) layout: Layout,
    pub(crate) ticks: Ticks,
    pub admission: Arc<Admission>,
    /// A guest that has used up a time slice queues here for its next one. With a permit for each
    /// core, a fresh call finds at most one slice ahead of it, however many guests spin.
    pub(crate) slices: Semaphore,
    requested: Capacity,
}

impl Engine {
    /// Hosts that ask for the same capacity share an engine, because a pool reserves most of the
    /// mappings that the kernel allows a process.
    pub fn shared(requested: Capacity) -> Result<Arc<Engine>, Error> {
        static ENGINES: Mutex<Vec<Weak<Engine>>> = Mutex::new(Vec::new());
        let mut engines = ENGINES.lock();
        engines.retain(|engine| engine.strong_count() > 0);
        let mut live = engines.iter().filter_map(Weak::upgrade);
        if let Some(engine) = live.find(|engine| engine.requested == requested) {
            return Ok(engine);
        }
        let engine = Arc::new(Engine::new(requested)?);
        engines.push(Arc::downgrade(&engine));
        Ok(engine)
    }

    fn new(requested: Capacity) -> Result<Engine, Error> {
        let (wasmtime, slots, layout) =
            dense_engine(requested).map_or_else(|| pooled_engine(requested), Ok)?;
        let pool =
            Footprint { stacks: slots, memories: slots, tables: slots * TABLES_FOR_EACH_INSTANCE };
        Ok(Engine {
            ticks: Ticks::start(&wasmtime).map_err(|error| Error::Setup(error.to_string()))?,
            admission: Arc::new(Admission::new(pool, requested.memory())),
            slices: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
            wasmtime,
            layout,
            requested,
        })
    }
}

fn pooled_engine(requested: Capacity) -> Result<(wasmtime::Engine, u32, Layout), Error> {
    let mut slots = requested.slots();
    loop {
        match wasmtime::Engine::new(config(Layout::Pooled).allocation_strategy(pool(slots))) {
            Ok(engine) => return Ok((engine, slots, Layout::Pooled)),
            // Some systems have much less address space than x86-64 Linux.
            Err(_) if slots > 16 => slots /= 2,
            Err(error) => return Err(Error::Setup(format!("{error:#}"))),
        }
    }
}

/// None if a pool can hold what was asked for, or this system can do no better.
fn dense_engine(requested: Capacity) -> Option<(wasmtime::Engine, u32, Layout)> {
    let wanted = requested.wanted_slots().filter(|wanted| *wanted > requested.slots())?;
    #[cfg(target_os = "linux")]
    {
        let slots = wanted.min(dense::MOST_SLOTS);
        let mut config = config(Layout::Dense);
        if dense::allocate_with(&mut config, slots).is_ok() {
            return Some((wasmtime::Engine::new(&config).ok()?, slots, Layout::Dense));
        }
    }
    tracing::warn!(
        "this system has room for {} of the {wanted} slots that `max-instances` needs",
        requested.slots()
    );
    None
}

/// Everything that affects compiled code, so the compiling child uses it too.
fn config(layout: Layout) -> Config {
    let mut config = Config::new();
    config
        .wasm_component_model(true)
        .wasm_component_model_async(true)
        // These would let one instance hold any number of stacks.
        .wasm_component_model_async_stackful(false)
        .wasm_component_model_threading(false)
        .wasm_memory64(false)
        // A shared memory would escape the memory limit.
        .shared_memory(false)
        .epoch_interruption(true)
        .memory_reservation(MEMORY_RESERVATION as u64)
        .memory_init_cow(has_room_for_images())
        .memory_guaranteed_dense_image_size(LARGEST_SPARSE_IMAGE)
        .max_wasm_stack(GUEST_STACK)
        .async_stack_size(FIBER_STACK)
        // A guest's DWARF would be parsed in this process, by recursion with no limit.
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(std::num::NonZeroUsize::new(BACKTRACE_FRAMES));
    if layout == Layout::Dense {
        config.memory_reservation(0).memory_guard_size(0).memory_init_cow(false);
    }
    config
}

/// Instances share their initial memory through a file in RAM, which `ulimit -f` bounds like any
/// other. Under a low one, each gets a copy instead.
fn has_room_for_images() -> bool {
    /// Twice the default `memory` limit, which an image cannot exceed.
    const LARGEST_IMAGE: u64 = 1 << 30;
    getrlimit(Resource::Fsize).current.is_none_or(|most| most >= LARGEST_IMAGE)
}

fn pool(slots: u32) -> InstanceAllocationStrategy {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_core_instances(slots.saturating_mul(MODULES_IN_A_COMPONENT))
        .total_memories(slots)
        .total_tables(slots * TABLES_FOR_EACH_INSTANCE)
        .total_stacks(slots)
        .max_component_instance_size(INSTANCE_RECORDS)
        .max_core_instance_size(INSTANCE_RECORDS)
        .max_core_instances_per_component(MODULES_IN_A_COMPONENT)
        .max_memories_per_component(MEMORIES_IN_A_COMPONENT)
        .max_memories_per_module(MEMORIES_IN_A_COMPONENT)
        .max_tables_per_component(TABLES_IN_A_COMPONENT)
        .max_tables_per_module(TABLES_IN_A_COMPONENT)
        .max_memory_size(MEMORY_RESERVATION)
        .table_elements(TABLE_ELEMENTS)
        .linear_memory_keep_resident(KEEP_RESIDENT)
        .table_keep_resident(KEEP_RESIDENT)
        .pagemap_scan(Enabled::Auto);
    InstanceAllocationStrategy::Pooling(pool)
}
