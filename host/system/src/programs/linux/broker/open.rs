//! Opening files for a child.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use carrel_contract::capability::system_files::DEVICES;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{
    FileType, MemfdFlags, Mode, OFlags, Stat, fchmod, fcntl_setfl, fstat, ftruncate, lstat,
    memfd_create,
};
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, SpliceFlags, pipe_with, tee};

use super::listener::Request;
use super::paths::{Place, check_way, creation_mode, own_path, read_link, wants_folder};
use super::shortcut::Opened;
use super::{Answer, Broker, Failure, Outcome};
use crate::errors::{OrFail, unsupported};
use crate::files::{SET_ID_BITS, open_without_links};
use crate::policy::files::{Access, AllowedPath, LastLink, Lookup, resolve, text};
use crate::policy::reach::Content;
use crate::policy::reach::settings::{LARGEST_SETTINGS, without_secrets};
use crate::programs::linux::calls::At;

/// How often a file is judged again when it was made, removed or replaced in that very moment.
const MOST_ATTEMPTS: usize = 16;

/// A child has no name server, so its copy of this file also has the hosts that it may reach.
const HOSTS: &str = "/etc/hosts";

/// Says that the file is no longer the one that was judged.
const CHANGED: Errno = Errno::STALE;

/// The flags that are passed on to the kernel as they are. It refuses any that it does not know.
const PLAIN_FLAGS: OFlags = OFlags::ACCMODE
    .union(OFlags::APPEND)
    .union(OFlags::DIRECT)
    .union(OFlags::DIRECTORY)
    .union(OFlags::DSYNC)
    .union(OFlags::NOATIME)
    .union(OFlags::NONBLOCK)
    .union(OFlags::SYNC);

/// What the child asked for.
#[derive(Clone, Copy)]
pub(super) struct Opening<'a> {
    pub(super) request: Request<'a>,
    flags: OFlags,
    mode: u32,
}

impl Opening<'_> {
    fn has(self, flags: OFlags) -> bool {
        self.flags.contains(flags)
    }

    fn reads(self) -> bool {
        self.flags & OFlags::ACCMODE != OFlags::WRONLY
    }

    pub(super) fn writes(self) -> bool {
        self.flags.intersects(OFlags::ACCMODE | OFlags::TRUNC)
    }

    pub(super) fn plain_flags(self) -> OFlags {
        self.flags & PLAIN_FLAGS | OFlags::NOCTTY
    }

    pub(super) fn give<'a>(self, file: OwnedFd) -> Outcome<'a> {
        Ok(Answer::File { file, closes_on_exec: self.has(OFlags::CLOEXEC) })
    }

    /// Opens what was judged, without waiting even if it has become a pipe.
    fn open_judged(self, target: &AllowedPath, lookup: &Lookup) -> Result<(OwnedFd, Stat), Errno> {
        let file = match target.open_as(self.plain_flags() | OFlags::NONBLOCK, Mode::empty()) {
            Err(Errno::NOENT | Errno::LOOP) => return Err(CHANGED),
            opened => opened?,
        };
        let found = fstat(&file)?;
        if lookup.identity().is_some_and(|judged| judged != (found.st_dev, found.st_ino)) {
            return Err(CHANGED);
        }
        fcntl_setfl(&file, self.plain_flags())?;
        Ok((file, found))
    }
}

impl<'a> Broker<'a> {
    pub(super) fn open(
        &mut self,
        request: Request<'a>,
        at: At,
        flags: i32,
        mode: u32,
    ) -> Outcome<'a> {
        let mut opening = Opening { request, flags: OFlags::from_bits_retain(flags as u32), mode };
        // Such a file could be given any name later. Programs fall back to one that has a name.
        if opening.has(OFlags::TMPFILE) {
            return Err(Errno::OPNOTSUPP.into());
        }
        let path = self.spelled(request, at, 0)?;
        if !opening.writes() && !opening.has(OFlags::CREATE) && path.as_os_str() != HOSTS {
            self.count_read();
            let flags = opening.plain_flags() | opening.flags & OFlags::NOFOLLOW;
            let opened =
                self.shortcut.open(&self.reach, &self.rules, &self.exact_floor, &path, flags);
            match opened.transpose()? {
                Some(Opened::ByBroker(file)) => return opening.give(file),
                Some(Opened::LeftToKernel) => return Ok(Answer::Resume),
                None => {}
            }
        }
        let is_exclusive = opening.has(OFlags::CREATE | OFlags::EXCL);
        let mut follows = !is_exclusive && !opening.has(OFlags::NOFOLLOW);
        if wants_folder(&path) {
            opening.flags |= OFlags::DIRECTORY;
            follows = true;
        }
        for _ in 0..MOST_ATTEMPTS {
            let outcome = match self.resolve(request, &path, LastLink::follow_if(follows))? {
                Place::Disk(lookup) => self.open_on_disk(opening, &lookup),
                Place::Nameless(held) => reopen(opening, &held),
                Place::Process(process, inner) => self.open_in_process(opening, process, &inner),
            };
            if !matches!(outcome, Err(Failure::Plain(CHANGED))) {
                return outcome;
            }
        }
        Err(Errno::AGAIN.into())
    }

    fn open_on_disk(&mut self, opening: Opening<'a>, lookup: &Lookup) -> Outcome<'a> {
        check_way(lookup)?;
        if !lookup.exists() {
            return self.create(opening, lookup);
        }
        if opening.has(OFlags::CREATE | OFlags::EXCL) {
            return Err(Errno::EXIST.into());
        }
        match FileType::from_raw_mode(lstat(&lookup.path).map_err(|_| CHANGED)?.st_mode) {
            FileType::Symlink if opening.has(OFlags::DIRECTORY) => Err(Errno::NOTDIR.into()),
            FileType::Symlink if opening.has(OFlags::NOFOLLOW) => Err(Errno::LOOP.into()),
            FileType::Symlink => Err(CHANGED.into()),
            FileType::Directory if opening.writes() || opening.has(OFlags::CREATE) => {
                Err(Errno::ISDIR.into())
            }
            FileType::Directory => self.open_to_read(opening, lookup),
            _ if opening.has(OFlags::DIRECTORY) => Err(Errno::NOTDIR.into()),
            FileType::RegularFile if opening.writes() => self.open_to_write(opening, lookup),
            FileType::RegularFile => self.open_to_read(opening, lookup),
            FileType::Fifo => self.open_pipe(opening, lookup),
            FileType::Socket => Err(Errno::NXIO.into()),
            _ => open_device(opening, &lookup.path),
        }
    }

    fn open_to_read(&mut self, opening: Opening<'a>, lookup: &Lookup) -> Outcome<'a> {
        let (target, content) =
            self.judge(lookup, Access::Read, |reach, rules| reach.allow_read(rules, lookup))?;
        let (file, found) = opening.open_judged(&target, lookup)?;
        let is_file = FileType::from_raw_mode(found.st_mode) == FileType::RegularFile;
        if content == Content::WithoutSecrets && is_file {
            return opening.give(in_memory(&without_secrets(&read_text(file)?))?);
        }
        if lookup.path.ends_with("hosts") && lookup.path == resolve(HOSTS.as_ref()).path {
            let client = self.client;
            let hosts = self.hosts;
            return Ok(Answer::Later(Box::new(move || {
                let mut lines = read_text(file)?;
                for (name, address) in hosts.get_or_init(|| client.system.granted_hosts()) {
                    lines += &format!("\n{address} {name}\n");
                }
                opening.give(in_memory(&lines)?)
            })));
        }
        opening.give(file)
    }

    fn open_to_write(&mut self, opening: Opening<'a>, lookup: &Lookup) -> Outcome<'a> {
        let only_adds = opening.has(OFlags::APPEND) && !opening.has(OFlags::TRUNC);
        let target = self.allow_both(
            opening,
            lookup,
            if only_adds { Access::Add } else { Access::Overwrite },
        )?;
        let (file, found) = opening.open_judged(&target, lookup)?;
        if found.st_mode & SET_ID_BITS != 0 {
            return Err(
                unsupported(&target.name, "a setuid or setgid file cannot be written").into()
            );
        }
        self.client.system.count_written(0, 0)?;
        self.client.writes.settle_one((found.st_dev, found.st_ino))?;
        if opening.has(OFlags::TRUNC) {
            ftruncate(&file, 0)?;
        }
        self.give_to_write(opening, &target, file, opening.has(OFlags::TRUNC) || found.st_size == 0)
    }

    fn create(&mut self, opening: Opening<'a>, lookup: &Lookup) -> Outcome<'a> {
        if !opening.has(OFlags::CREATE) {
            return Err(Errno::NOENT.into());
        }
        if opening.has(OFlags::DIRECTORY) {
            return Err(Errno::ISDIR.into());
        }
        // It may read what it alone has written, as linkers and databases do.
        let target = self.allow_change(lookup, Access::Add)?;
        self.client.system.count_written(0, 1)?;
        let (mode, is_masked) = creation_mode(opening.request, opening.mode)?;
        let turn = self.client.system.moving.lock();
        let file = match target.open_as(opening.plain_flags() | OFlags::CREATE | OFlags::EXCL, mode)
        {
            Err(Errno::EXIST | Errno::LOOP) => return Err(CHANGED.into()),
            opened => opened?,
        };
        drop(turn);
        if is_masked {
            fchmod(&file, mode)?;
        }
        self.give_to_write(opening, &target, file, true)
    }

    fn give_to_write(
        &self,
        opening: Opening<'a>,
        target: &AllowedPath,
        file: OwnedFd,
        is_empty: bool,
    ) -> Outcome<'a> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        self.client.writes.add(rustix::fs::open(own_path(&file), flags, Mode::empty())?)?;
        let file = File::from(file);
        if is_empty {
            self.client.system.claim_output(target, &file);
        }
        opening.give(file.into())
    }

    /// Judges a change, and reading too if the descriptor would allow that.
    fn allow_both(
        &mut self,
        opening: Opening<'_>,
        lookup: &Lookup,
        access: Access,
    ) -> Result<AllowedPath, Failure> {
        let target = self.allow_change(lookup, access)?;
        if opening.reads() {
            let (_, content) =
                self.judge(lookup, Access::Read, |reach, rules| reach.allow_read(rules, lookup))?;
            if content != Content::Whole {
                return Err(Errno::ACCESS.into());
            }
        }
        Ok(target)
    }

    /// Opening one end of a named pipe waits for the other.
    fn open_pipe(&mut self, opening: Opening<'a>, lookup: &Lookup) -> Outcome<'a> {
        let target = if opening.writes() {
            self.allow_both(opening, lookup, Access::Add)?
        } else {
            self.judge(lookup, Access::Read, |reach, rules| reach.allow_read(rules, lookup))?.0
        };
        if opening.has(OFlags::NONBLOCK) || opening.has(OFlags::RDWR) {
            return opening.give(opening.open_judged(&target, lookup)?.0);
        }
        let client = self.client;
        let lookup = lookup.clone();
        Ok(Answer::Later(Box::new(move || {
            let pipe = loop {
                match opening.open_judged(&target, &lookup) {
                    Err(Errno::NXIO) => client.pause(opening.request)?,
                    opened => break opened?.0,
                }
            };
            while !opening.writes() && !has_had_a_writer(&pipe)? {
                client.pause(opening.request)?;
            }
            opening.give(pipe)
        })))
    }
}

/// Only a pipe or a piece of memory. The child may hold a file that it could not read, by `O_PATH`,
/// and that has since been removed.
fn reopen<'a>(opening: Opening<'_>, held: &OwnedFd) -> Outcome<'a> {
    let name = text(&read_link(own_path(held))?);
    let may_reopen =
        name.starts_with("pipe:") || (name.starts_with("/memfd:") && !opening.writes());
    if !may_reopen {
        return Err(Errno::NXIO.into());
    }
    let flags = opening.plain_flags();
    let file = rustix::fs::open(
        own_path(held),
        flags | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )?;
    fcntl_setfl(&file, flags)?;
    opening.give(file)
}

fn open_device<'a>(opening: Opening<'_>, path: &Path) -> Outcome<'a> {
    if DEVICES.iter().any(|device| path == Path::new(device)) {
        return opening.give(open_without_links(path, opening.plain_flags(), Mode::empty())?);
    }
    // As for any process without a terminal.
    if path == Path::new("/dev/tty") {
        return Err(Errno::NXIO.into());
    }
    Err(unsupported(&text(path), "a confined program cannot use this device").into())
}

fn has_had_a_writer(pipe: &OwnedFd) -> Result<bool, Errno> {
    if poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&Timespec::default()))? > 0 {
        return Ok(true);
    }
    // This takes nothing out, and gives 0 only where a read would give the end.
    let (_reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
    Ok(tee(pipe, &writer, 1, SpliceFlags::NONBLOCK) != Ok(0))
}

fn read_text(file: OwnedFd) -> Result<String, Failure> {
    let mut content = Vec::new();
    File::from(file).take(LARGEST_SETTINGS + 1).read_to_end(&mut content).or_fail("settings")?;
    if content.len() as u64 > LARGEST_SETTINGS {
        return Err(Errno::FBIG.into());
    }
    Ok(String::from_utf8_lossy(&content).into_owned())
}

fn in_memory(content: &str) -> Result<OwnedFd, Failure> {
    let mut file = File::from(memfd_create("settings", MemfdFlags::CLOEXEC)?);
    file.write_all(content.as_bytes()).and_then(|()| file.rewind()).or_fail("settings")?;
    Ok(file.into())
}
