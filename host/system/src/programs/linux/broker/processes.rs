//! Running programs, signalling processes and looking at them, for a child.

use std::path::Path;

use carrel_contract::capability::Capability::FsRead;
use carrel_contract::capability::Denial;
use carrel_contract::refusal::Refusal;
use rustix::fs::Mode;
use rustix::io::Errno;

use super::listener::Request;
use super::open::Opening;
use super::paths::Place;
use super::{Answer, Broker, Outcome};
use crate::errors::unsupported;
use crate::files::open_without_links;
use crate::policy::files::{Access, LastLink, Lookup, names, text};
use crate::policy::programs::is_executable;
use crate::programs::linux::calls::At;
use crate::programs::linux::family::{Status, value_in};

/// What a child may read in the folders of `/proc` for its own family. The broker opens these with
/// the host's rights, which would show more in others.
const ABOUT_A_PROCESS: &[&str] = &[
    "auxv",
    "cgroup",
    "cmdline",
    "comm",
    "environ",
    "fd",
    "io",
    "limits",
    "maps",
    "mountinfo",
    "mounts",
    "smaps",
    "smaps_rollup",
    "stat",
    "statm",
    "status",
];

impl<'a> Broker<'a> {
    /// Only the kernel can run a program, so a child that changes the path in time is held by Landlock
    /// alone. It could then run a denied file of a granted folder, though not open it.
    pub(super) fn run(&mut self, request: Request<'a>, at: At, flags: i32) -> Outcome<'a> {
        let spelled = self.spelled(request, at, flags)?;
        let lookup = match self.resolve(request, &spelled, LastLink::Follow)? {
            Place::Disk(lookup) if lookup.path.is_file() => Some(lookup),
            _ => None,
        };
        self.reach.note_run(lookup.as_ref().and_then(Lookup::identity));
        let Some(lookup) = lookup else { return Ok(Answer::Resume) };
        self.judge(&lookup, Access::Read, |reach, rules| reach.allow_read(rules, &lookup))?;
        for name in [&spelled, &lookup.path].iter().filter_map(|path| path.file_name()?.to_str()) {
            // What a child starts needs no grant of its own, but a deny rule holds.
            match self.client.system.permissions.check_program(&[name.to_owned()]) {
                Err(denial) if denial.is_harmless => return Err(Refusal::from(denial).into()),
                _ => self.reach.equip(name),
            }
        }
        // Landlock would refuse it in silence.
        if !self.is_on_floor(&lookup) && is_executable(&lookup.path) {
            let reason = "a confined program can run it only if `fs.read` names it, or a folder \
                          around it, which was there when the program started";
            return Err(unsupported(&text(&lookup.path), reason).into());
        }
        Ok(Answer::Resume)
    }

    fn is_on_floor(&self, lookup: &Lookup) -> bool {
        let mut floor = self.client.floor.iter();
        floor.any(|(path, identity)| path.parent().is_none() || lookup.passes_through(&[*identity]))
    }

    /// The target is a number and not in memory, so it cannot change.
    pub(super) fn signal(&self, target: i32) -> Outcome<'a> {
        let family = &self.client.family;
        let is_own = match target {
            0 => true,
            -1 => false,
            1.. => family.includes(target),
            // A process can join only a group of its own session, and the child began one.
            _ => {
                family.members().into_iter().filter_map(Status::of).any(|it| -it.group() == target)
            }
        };
        match is_own {
            true => Ok(Answer::Resume),
            false if target > 0 && Status::of(target).is_some() => Err(Errno::PERM.into()),
            false => Err(Errno::SRCH.into()),
        }
    }

    pub(super) fn open_in_process(
        &self,
        opening: Opening<'a>,
        process: Option<i32>,
        inner: &Path,
    ) -> Outcome<'a> {
        let own =
            || value_in(format!("/proc/{}/status", opening.request.thread), "Tgid:")?.parse().ok();
        let id = process.or_else(own).ok_or(Errno::SRCH)?;
        let path = Path::new("/proc").join(id.to_string()).join(inner);
        let in_thread = if inner.starts_with("task") { 2 } else { 0 };
        let name = names(inner).nth(in_thread).and_then(|name| name.to_str());
        let is_harmless = name.is_none_or(|name| ABOUT_A_PROCESS.contains(&name));
        // Opened before the family is asked, so that an id which is used again leads nowhere.
        let file = (is_harmless && !opening.writes())
            .then(|| open_without_links(&path, opening.plain_flags(), Mode::empty()));
        if process.is_some() && !self.client.family.includes(id) {
            if Status::of(id).is_none() {
                return Err(Errno::NOENT.into());
            }
            let subject = text(&Path::new("/proc/PID").join(name.unwrap_or_default()));
            let denial = Denial::absolute(FsRead, &subject, "belongs to another process");
            return Err(Refusal::from(denial).into());
        }
        opening.give(file.unwrap_or(Err(Errno::ACCESS))?)
    }
}
