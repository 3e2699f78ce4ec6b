//! Starting a child on a system that cannot confine it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;

use rustix::process::Pid;

use crate::policy::programs::Command;
use crate::{Allowed, System};

/// What must last as long as the child: nothing, here.
pub(super) struct Prepared;

pub(super) fn prepare(_: &System, _: &Allowed<Command>) -> io::Result<Prepared> {
    Ok(Prepared)
}

/// Starts the leader of a new process group. The caller reaps it.
pub(super) fn launch(
    command: &Allowed<Command>,
    _: &mut Prepared,
    streams: [OwnedFd; 3],
) -> io::Result<Pid> {
    let [input, out, err] = streams;
    let mut process = std::process::Command::new(&command.file);
    process.arg0(&command.arguments[0]).args(&command.arguments[1..]).current_dir(&command.cwd);
    process.env_clear().envs(&command.variables).stdin(input).stdout(out).stderr(err);
    Ok(Pid::from_child(&process.process_group(0).spawn()?))
}
