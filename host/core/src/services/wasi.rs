//! What an SDK needs beside WASI, and what WASI needs to know of the session.

use carrel_contract::capability::Capability::SessionStatus;

use crate::session::{self, Interface, UsesMachine};

pub(super) struct Wasi;

impl UsesMachine for Wasi {}

fn status() -> session::Needs<Wasi, ()> {
    session::Needs::capability(SessionStatus).before_start()
}

pub(super) fn link(mut interface: Interface<'_, Wasi>) -> wasmtime::Result<()> {
    interface.immediate("enter-folder", status(), |permit, ()| {
        let folder = permit.cwd().to_string_lossy().into_owned();
        permit.wasi().enter_folder(&folder);
        Ok(folder)
    })?;
    interface.for_wasi("get-folders", status(), |permit, ()| async move {
        let environment = permit.environment();
        let folders = [environment.cwd.clone(), environment.temp()].into_iter();
        let folders = folders.chain(environment.home());
        Ok(Vec::from_iter(folders.map(|folder| folder.to_string_lossy().into_owned())))
    });
    interface.immediate("take-refusal", status().only_rereads(), |permit, ()| {
        Ok(permit.wasi().take_refusal())
    })
}
