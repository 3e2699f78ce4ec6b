//! An extension's embedded files, as a folder on the disk.

use carrel_contract::capability::Capability::Storage;
use carrel_system::unblock;

use crate::session::{Interface, Needs, UsesMachine};

pub(super) struct Assets;

impl UsesMachine for Assets {}

pub(super) fn link(mut interface: Interface<'_, Assets>) -> wasmtime::Result<()> {
    let needs = Needs::capability(Storage).before_start();
    interface.blocking("get-folder", needs, |permit, ()| async move {
        let system = permit.system();
        let folder = unblock(move || system.unpack()).await?;
        Ok(folder.to_string_lossy().into_owned())
    })
}
