//! WASI 0.2's files, variables, HTTP and sockets, as an adapter over Carrel's own imports.
//!
//! Nothing here touches the machine or decides what is allowed. Each call becomes calls of the imports
//! in the WIT, with the instance's own context, so it meets the same epoch, grants, quotas, questions
//! and audit. WASI has only codes for errors, so the full one is kept for `wasi.take-refusal`.
//!
//! The resources are Wasmtime's types in name only: the table holds this module's own entries under
//! their numbers.

mod environment;
mod files;
mod host;
mod http;
mod job;
mod names;
mod node;
mod packed;
mod paths;
mod status;
mod streams;
mod tcp;

use std::sync::Arc;

use wasmtime::component::{HasData, Linker, Resource, ResourceTable, ResourceTableError};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::p2::bindings::{cli, filesystem, random, sockets};
use wasmtime_wasi::random::{WasiRandom, WasiRandomView};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use self::host::Host;
pub(super) use self::host::{Erased, Gate, message_of, mismatch};

/// Beyond what servers accept. Each of a guest's handles can hold this much of the host's memory.
const LARGEST_HEADERS: usize = 64 * 1024;

/// One store's WASI.
pub(super) struct Wasi {
    pub(super) table: ResourceTable,
    pub(super) host: Host,
    http: WasiHttpCtx,
    names: names::Names,
}

impl HasData for Wasi {
    type Data<'a> = &'a mut Wasi;
}

impl Wasi {
    pub(super) fn new(gate: Arc<dyn Gate>, most_handles: usize) -> Wasi {
        let mut table = ResourceTable::new();
        table.set_max_capacity(most_handles);
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(LARGEST_HEADERS);
        Wasi { table, host: Host::new(gate), http, names: names::Names::default() }
    }

    pub(super) fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.host, table: &mut self.table, ctx: &mut self.http }
    }

    fn add<Named: 'static>(
        &mut self,
        entry: impl Send + 'static,
    ) -> Result<Resource<Named>, ResourceTableError> {
        Ok(Resource::new_own(self.table.push(entry)?.rep()))
    }

    fn entry<Entry: 'static>(
        &mut self,
        handle: &Resource<impl Sized + 'static>,
    ) -> Result<&mut Entry, ResourceTableError> {
        self.table.get_mut(&Resource::new_borrow(handle.rep()))
    }

    fn remove<Entry: 'static>(
        &mut self,
        handle: &Resource<impl Sized + 'static>,
    ) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Entry>::new_own(handle.rep()))?;
        Ok(())
    }
}

pub(super) fn link<T: WasiView + WasiHttpView>(
    linker: &mut Linker<T>,
    wasi: fn(&mut T) -> &mut Wasi,
) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_to_linker_async(linker)?;
    random::insecure::add_to_linker::<T, WasiRandom>(linker, T::random)?;
    random::insecure_seed::add_to_linker::<T, WasiRandom>(linker, T::random)?;
    cli::exit::add_to_linker::<T, WasiCli>(linker, T::cli)?;
    cli::terminal_input::add_to_linker::<T, WasiCli>(linker, T::cli)?;
    cli::terminal_output::add_to_linker::<T, WasiCli>(linker, T::cli)?;
    cli::terminal_stdin::add_to_linker::<T, WasiCli>(linker, T::cli)?;
    cli::terminal_stdout::add_to_linker::<T, WasiCli>(linker, T::cli)?;
    cli::terminal_stderr::add_to_linker::<T, WasiCli>(linker, T::cli)?;
    sockets::instance_network::add_to_linker::<T, WasiSockets>(linker, T::sockets)?;
    // No guest can make the socket that these take.
    sockets::udp::add_to_linker::<T, WasiSockets>(linker, T::sockets)?;

    cli::environment::add_to_linker::<T, Wasi>(linker, wasi)?;
    filesystem::preopens::add_to_linker::<T, Wasi>(linker, wasi)?;
    filesystem::types::add_to_linker::<T, Wasi>(linker, wasi)?;
    let options = sockets::network::LinkOptions::default();
    sockets::network::add_to_linker::<T, Wasi>(linker, &options, wasi)?;
    sockets::ip_name_lookup::add_to_linker::<T, Wasi>(linker, wasi)?;
    sockets::tcp::add_to_linker::<T, Wasi>(linker, wasi)?;
    sockets::tcp_create_socket::add_to_linker::<T, Wasi>(linker, wasi)?;
    sockets::udp_create_socket::add_to_linker::<T, Wasi>(linker, wasi)
}
