//! A store's data: what Wasmtime hands to each import.

use std::sync::Arc;

use carrel_contract::limits::Limit;
use carrel_contract::report::Level;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::Keyring;
use crate::engine::Room;
use crate::instance::{CapturedOutput, Instance, MemoryLimiter};
use crate::owner::Owner;

/// The most random bytes in one request, as in Web Crypto.
const RANDOM_SIZE: u64 = 64 * 1024;

pub(crate) struct Guest<O: Owner> {
    pub(super) keyring: Keyring<O>,
    pub memory: MemoryLimiter<O>,
    wasi: WasiCtx,
    table: ResourceTable,
}

impl<O: Owner> Guest<O> {
    /// Its WASI has only clocks, randomness and captured output.
    pub(crate) fn new(instance: &Arc<Instance<O>>, room: Room) -> Guest<O> {
        let wasi = WasiCtx::builder()
            .stdout(CapturedOutput::new(instance, Level::Info))
            .stderr(CapturedOutput::new(instance, Level::Warning))
            .max_random_size(RANDOM_SIZE)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(instance.limits().count(Limit::Handles));
        Guest {
            keyring: Keyring::new(instance),
            memory: MemoryLimiter::new(instance, room),
            wasi,
            table,
        }
    }
}

impl<O: Owner> WasiView for Guest<O> {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}
