//! When a file was last read and changed.

use std::time::{SystemTime, UNIX_EPOCH};

use carrel_contract::refusal::Refusal;
use rustix::fs::{AtFlags, Timespec, Timestamps};
use rustix::io::Errno;

use crate::System;
use crate::errors::OrFail;
use crate::policy::files::{Access, LastLink};

/// The range of a JavaScript date, either side of 1970. It keeps every conversion from overflowing.
const FURTHEST_MS: f64 = 8.64e15;

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct Times {
    pub accessed_ms: f64,
    pub modified_ms: f64,
}

impl Times {
    pub(super) fn to_timestamps(self) -> Result<Timestamps, Errno> {
        Ok(Timestamps {
            last_access: to_timespec(self.accessed_ms)?,
            last_modification: to_timespec(self.modified_ms)?,
        })
    }
}

/// To the microsecond, which is as much of today's date as the number holds.
fn to_timespec(milliseconds: f64) -> Result<Timespec, Errno> {
    if !(-FURTHEST_MS..=FURTHEST_MS).contains(&milliseconds) {
        return Err(Errno::INVAL);
    }
    let microseconds = (milliseconds * 1000.0).round() as i64;
    Ok(Timespec {
        tv_sec: microseconds.div_euclid(1_000_000),
        tv_nsec: microseconds.rem_euclid(1_000_000) * 1000,
    })
}

/// Adds the seconds last, so that a time which was set in whole milliseconds reads back exactly.
pub(super) fn to_milliseconds(time: SystemTime) -> f64 {
    let (sign, distance) = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => (1.0, after),
        Err(before) => (-1.0, before.duration()),
    };
    sign * (distance.as_secs() as f64 * 1000.0 + f64::from(distance.subsec_nanos()) / 1e6)
}

impl System {
    /// Needs what appending needs, since that changes the times too.
    pub fn set_times(&self, path: &str, times: Times, follow_links: bool) -> Result<(), Refusal> {
        let target = self.locate_on_disk(path, Access::Add, LastLink::follow_if(follow_links))?;
        let times = times.to_timestamps().or_fail(&target.name)?;
        let entry = target.entry()?;
        let _effect = self.effects.enter()?;
        rustix::fs::utimensat(&entry.folder, entry.name, &times, AtFlags::SYMLINK_NOFOLLOW)
            .or_fail(&target.name)
    }
}
