//! A store's data: what Wasmtime hands to each import.

use std::sync::Arc;

use carrel_contract::limits::Limit;
use carrel_contract::report::Level;
use futures::future::BoxFuture;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

use super::table::{OwnImports, Table};
use super::wasi::{Wasi, message_of};
use super::{Consent, Keyring};
use crate::engine::Room;
use crate::instance::{CapturedOutput, Instance, MemoryLimiter};
use crate::wit::registry::Tool;

/// The most random bytes in one request, as in Web Crypto.
const RANDOM_SIZE: u64 = 64 * 1024;

pub(crate) struct Guest<O: Consent> {
    pub(super) keyring: Keyring<O>,
    pub memory: MemoryLimiter<O>,
    /// Wasmtime's own part of WASI: clocks, randomness and captured output.
    basics: WasiCtx,
    pub(super) wasi: Wasi,
}

impl<O: Consent> Guest<O> {
    pub(crate) fn new(instance: &Arc<Instance<O>>, table: Arc<Table<O>>, room: Room) -> Guest<O> {
        let basics = WasiCtx::builder()
            .stdout(CapturedOutput::new(instance, Level::Info))
            .stderr(CapturedOutput::new(instance, Level::Warning))
            .max_random_size(RANDOM_SIZE)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let keyring = Keyring::new(instance);
        let gate = Arc::new(OwnImports { table, pass: keyring.0.clone() });
        let wasi = Wasi::new(gate, instance.limits().count(Limit::Handles));
        Guest { keyring, memory: MemoryLimiter::new(instance, room), basics, wasi }
    }

    /// Calls that import for a component that cannot. The error is a sentence.
    pub(crate) fn register_tool(&self, tool: Tool) -> BoxFuture<'static, Result<(), String>> {
        let registering = self.wasi.host.call("registry.register-tool", (tool,));
        Box::pin(async { registering.await.map_err(message_of) })
    }
}

impl<O: Consent> WasiView for Guest<O> {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.basics, table: &mut self.wasi.table }
    }
}

impl<O: Consent> WasiHttpView for Guest<O> {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        self.wasi.http()
    }
}
