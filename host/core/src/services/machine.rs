//! The machine's name, load and processes.

use carrel_contract::capability::Capability::SessionStatus;
use carrel_contract::refusal::Refusal;
use carrel_runtime::wit::machine::{Identity, Load};
use carrel_system::machine;

use crate::session::{self, Interface};

pub(super) struct Machine;

type Permit = session::Permit<Machine>;
type Needs = session::Needs<Machine, ()>;

pub(super) fn link(mut interface: Interface<'_, Machine>) -> wasmtime::Result<()> {
    let status = || Needs::capability(SessionStatus).before_start();
    interface.immediate("get-identity", status(), get_identity)?;
    let needs = session::Needs::capability(SessionStatus).before_start();
    interface.immediate("is-running", needs, |_, (id,): (u32,)| Ok(machine::is_running(id)))?;
    interface.immediate("get-load", status(), get_load)
}

fn get_identity(_: &Permit, (): ()) -> Result<Identity, Refusal> {
    let machine::Identity { host_name, release, version, user, group, process } =
        machine::identity();
    Ok(Identity { host_name, release, version, user, group, process })
}

fn get_load(_: &Permit, (): ()) -> Result<Load, Refusal> {
    let Some(machine::Load { uptime_seconds, total_memory, free_memory, averages }) =
        machine::load()
    else {
        return Err(Refusal::Unsupported("the machine's load is known only on Linux".into()));
    };
    Ok(Load { uptime_seconds, total_memory, free_memory, averages: averages.into() })
}
