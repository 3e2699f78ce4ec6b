//! The WIT's imports. A *service* is a module that owns one feature: its imports, the capability and rate
//! that each [`Needs`], its quotas, and any [`ServiceState`] to clean up. The `Uses…` traits that it
//! implements say what its [`Permit`] can reach.
//!
//! [`Needs`]: crate::session::Needs
//! [`Permit`]: crate::session::Permit
//! [`ServiceState`]: crate::session::ServiceState

mod assets;
mod bus;
mod calls;
mod control;
mod environment;
mod feeds;
mod files;
mod history;
mod http;
mod log;
mod machine;
mod messages;
mod models;
mod names;
mod offers;
mod programs;
mod registry;
mod session;
mod settings;
mod shell;
mod sockets;
mod terminal;
mod tools;
mod ui;
mod values;
mod wasi;

use carrel_runtime::engine::Engine;

use crate::session::Linker;

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker> {
    let mut linker = Linker::new(engine)?;
    registry::link(linker.interface("registry")?)?;
    calls::link(linker.interface("calls")?)?;
    calls::link_timers(linker.interface("timers")?)?;
    session::link(linker.interface("session")?)?;
    history::link(linker.interface("history")?)?;
    values::link(linker.interface("values")?)?;
    control::link(linker.interface("control")?)?;
    messages::link(linker.interface("messages")?)?;
    tools::link(linker.interface("tools")?)?;
    models::link(linker.interface("models")?)?;
    feeds::link(linker.interface("feeds")?)?;
    feeds::link_model_streams(linker.interface("model-streams")?)?;
    feeds::link_subagents(linker.interface("subagents")?)?;
    offers::link_providers(linker.interface("providers")?)?;
    offers::link_namespaces(linker.interface("namespaces")?)?;
    settings::link(linker.interface("settings")?)?;
    ui::link(linker.interface("ui")?)?;
    terminal::link(linker.interface("terminal")?)?;
    bus::link(linker.interface("bus")?)?;
    log::link(linker.interface("log")?)?;
    environment::link(linker.interface("environment")?)?;
    machine::link(linker.interface("machine")?)?;
    files::link(linker.interface("files")?)?;
    assets::link(linker.interface("assets")?)?;
    shell::link(linker.interface("shell")?)?;
    programs::link(linker.interface("programs")?)?;
    http::link(linker.interface("http")?)?;
    http::link_web(linker.interface("web")?)?;
    sockets::link(linker.interface("sockets")?)?;
    sockets::link_servers(linker.interface("servers")?)?;
    programs::link_blocking(linker.interface("blocking-programs")?)?;
    http::link_blocking(linker.interface("blocking-http")?)?;
    wasi::link(linker.interface("wasi")?)?;
    Ok(linker)
}
