//! Starting a child on a system that cannot confine it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Pid;

use super::plan::Plan;
use crate::System;

/// What must last as long as the child: nothing, here.
pub(super) struct Prepared;

pub(super) fn prepare(_: &System, _: &mut Plan) -> io::Result<Prepared> {
    Ok(Prepared)
}

/// Starts the leader of a new process group. The caller reaps it.
pub(super) fn launch(plan: &Plan, _: &mut Prepared, streams: [OwnedFd; 3]) -> io::Result<Pid> {
    let [input, out, err] = streams;
    let mut command = Command::new(&plan.file);
    command.arg0(&plan.arguments[0]).args(&plan.arguments[1..]).current_dir(&plan.cwd);
    command.env_clear().envs(&plan.variables).stdin(input).stdout(out).stderr(err);
    Ok(Pid::from_child(&command.process_group(0).spawn()?))
}
