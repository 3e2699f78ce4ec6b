//! What can be told of the agent's process, which started this one. Only Linux says more than its id.

use std::fs;
use std::os::unix::process::parent_id;

/// Its id, with the time at which it started. In a container, each run of an agent may have the same id.
pub(super) fn identity() -> String {
    const START_TIME_AFTER_NAME: usize = 19;
    let status = fs::read_to_string(format!("/proc/{}/stat", parent_id())).unwrap_or_default();
    let mut fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    format!("{} {}", parent_id(), fields.nth(START_TIME_AFTER_NAME).unwrap_or_default())
}

pub(super) fn has_argument(wanted: &str) -> bool {
    let line = fs::read(format!("/proc/{}/cmdline", parent_id())).unwrap_or_default();
    line.split(|byte| *byte == 0).skip(1).any(|word| word == wanted.as_bytes())
}
