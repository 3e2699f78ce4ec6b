//! Memories and stacks that take no mapping of their own, for more instances than the pool can hold.
//!
//! All the memories lie in one writable mapping, and all the stacks in another. So compiled code
//! checks bounds itself, an instance gets a copy of its data instead of sharing it, and a stack's
//! guard is a marker in the page table, which needs Linux 6.13.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};
use wasmtime::{Config, LinearMemory, MemoryCreator, MemoryType, StackCreator, StackMemory};

use super::{FIBER_STACK, MEMORY_RESERVATION};

/// What the memories share: a quarter of a 47-bit address space.
const ADDRESS_SPACE: usize = 1 << 45;
/// The most slots that leave each 128 MiB.
pub(super) const MOST_SLOTS: u32 = 1 << 18;
/// From Linux's `mman-common.h`.
const MADV_GUARD_INSTALL: libc::c_int = 102;
/// A multiple of every page size, and larger than a frame that does not probe the stack.
const STACK_GUARD: usize = 64 * 1024;

/// Fails where the kernel has no guard markers, or will not reserve so much.
pub(super) fn allocate_with(config: &mut Config, slots: u32) -> io::Result<()> {
    let stacks = Stacks(Arena::reserve(slots, STACK_GUARD + FIBER_STACK)?);
    stacks.take()?;
    let memory = (ADDRESS_SPACE / slots.next_power_of_two() as usize).min(MEMORY_RESERVATION);
    config
        .with_host_memory(Arc::new(Memories(Arena::reserve(slots, memory)?)))
        .with_host_stack(Arc::new(stacks));
    Ok(())
}

/// One mapping, cut into equal slots. A free slot has no pages, and so reads as zeros.
struct Arena {
    start: usize,
    slot_size: usize,
    slots: u32,
    free: Mutex<Vec<u32>>,
}

/// Owns one slot.
struct Slot {
    arena: Arc<Arena>,
    index: u32,
    /// How much of it may have been written to.
    used: usize,
}

impl Arena {
    fn reserve(slots: u32, slot_size: usize) -> io::Result<Arc<Arena>> {
        let size = slots as usize * slot_size;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { mmap_anonymous(std::ptr::null_mut(), size, access, flags)? };
        // SAFETY: this advice changes no content. It fails only where there are no huge pages to avoid.
        let _ = unsafe { madvise(start, size, Advice::LinuxNoHugepage) };
        let free = Mutex::new((0..slots).rev().collect());
        Ok(Arc::new(Arena { start: start.expose_provenance(), slot_size, slots, free }))
    }

    fn take(self: &Arc<Self>, used: usize) -> io::Result<Slot> {
        let index =
            self.free.lock().pop().ok_or_else(|| io::Error::other("every slot is taken"))?;
        Ok(Slot { arena: Arc::clone(self), index, used })
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let start = std::ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: each slot keeps its arena, so none is in use. If this fails, only address space is lost.
        let _ = unsafe { munmap(start, self.slots as usize * self.slot_size) };
    }
}

impl Slot {
    fn at(&self, offset: usize) -> *mut u8 {
        let start = self.arena.start + self.index as usize * self.arena.slot_size;
        std::ptr::with_exposed_provenance_mut(start + offset)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: the range is within this slot, which Wasmtime has stopped using. Guard markers stay.
        let cleared = unsafe { madvise(self.at(0).cast(), self.used, Advice::LinuxDontNeed) };
        // One that still holds a guest's data is never given to another.
        if cleared.is_ok() {
            self.arena.free.lock().push(self.index);
        }
    }
}

struct Memories(Arc<Arena>);

// SAFETY: a memory is zeroed, page aligned and its owner's alone. One is refused unless the compiled
// code expects neither a reservation nor a guard, which is when it checks every access against the size.
unsafe impl MemoryCreator for Memories {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        reserved: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        if reserved.is_some_and(|reserved| reserved > 0) || guard > 0 {
            return Err("the code was compiled for guarded memories".to_owned());
        }
        let mut memory = self.0.take(0).map_err(|error| error.to_string())?;
        memory.grow_to(minimum).map_err(|error| error.to_string())?;
        Ok(Box::new(memory))
    }
}

// SAFETY: the slot never moves, and `used` never exceeds it.
unsafe impl LinearMemory for Slot {
    fn byte_size(&self) -> usize {
        self.used
    }

    fn byte_capacity(&self) -> usize {
        self.arena.slot_size
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        wasmtime::ensure!(
            size <= self.arena.slot_size,
            "with this `max-instances`, a memory has at most {} bytes",
            self.arena.slot_size
        );
        self.used = self.used.max(size);
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.at(0)
    }
}

struct Stacks(Arc<Arena>);

impl Stacks {
    fn take(&self) -> io::Result<Slot> {
        let stack = self.0.take(self.0.slot_size)?;
        // SAFETY: the range is the bottom of this slot, which nothing uses.
        match unsafe { libc::madvise(stack.at(0).cast(), STACK_GUARD, MADV_GUARD_INSTALL) } {
            0 => Ok(stack),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

// SAFETY: a stack is zeroed, page aligned and its owner's alone, with a guard below it that faults.
unsafe impl StackCreator for Stacks {
    fn new_stack(&self, size: usize, _zeroed: bool) -> wasmtime::Result<Box<dyn StackMemory>> {
        wasmtime::ensure!(size <= FIBER_STACK, "a stack of {size} bytes does not fit its slot");
        Ok(Box::new(self.take()?))
    }
}

// SAFETY: as for `Stacks`.
unsafe impl StackMemory for Slot {
    fn top(&self) -> *mut u8 {
        self.at(self.arena.slot_size)
    }

    fn range(&self) -> Range<usize> {
        self.at(STACK_GUARD).addr()..self.top().addr()
    }

    fn guard_range(&self) -> Range<*mut u8> {
        self.at(0)..self.at(STACK_GUARD)
    }
}
