//! The session's variables, and facts about the machine.

use std::env::consts::{ARCH, OS};

use crate::capability::Capability::SessionStatus;
use crate::checkpoint::wit::environment::Platform;
use crate::checkpoint::{Interface, Needs, Permit};
use crate::refusal::Refusal;

pub(super) fn link(mut interface: Interface<'_>) -> wasmtime::Result<()> {
    let status = Needs::capability(SessionStatus).before_start();
    interface.immediate("get-platform", status, get_platform)?;
    interface.immediate("get-variable", Needs::system(), |permit, (name,): (String,)| {
        permit.system().variable(&name)
    })?;
    interface.immediate("get-variables", Needs::system(), |permit, ()| permit.system().variables())
}

fn get_platform(permit: &Permit, (): ()) -> Result<Platform, Refusal> {
    let workplace = &permit.session().workplace;
    Ok(Platform {
        os: OS.to_owned(),
        arch: ARCH.to_owned(),
        home: workplace.home().unwrap_or_else(|| "/".into()).to_string_lossy().into_owned(),
        temp: workplace.temp().to_string_lossy().into_owned(),
    })
}
