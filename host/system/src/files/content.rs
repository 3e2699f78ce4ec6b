//! Writing into a file where it is, so that a write for which there is no room changes nothing.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

/// How much of a staged file is in memory at a time.
const PIECE_SIZE: u64 = 1024 * 1024;

/// Together about two seconds. Whoever holds a lock for longer is another program, which uses it for
/// something else.
const LOCK_ATTEMPTS: u32 = 1000;
const LOCK_PAUSE: Duration = Duration::from_millis(2);

/// What is to be written.
#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Bytes(&'a [u8]),
    /// A file, and its length.
    File(&'a File, u64),
}

impl Content<'_> {
    pub(super) fn len(self) -> u64 {
        match self {
            Content::Bytes(bytes) => bytes.len() as u64,
            Content::File(_, length) => length,
        }
    }

    /// Writes the part past the file's end first. Only that needs room, and it can be taken back.
    pub(super) fn write_at(self, file: &File, offset: u64) -> io::Result<()> {
        self.check_size_limit(offset)?;
        let old = file.metadata()?.len();
        let overlap = old.saturating_sub(offset).min(self.len());
        let put = |start: u64, piece: &[u8]| file.write_all_at(piece, offset.saturating_add(start));
        if let Err(error) = self.for_each_piece(overlap..self.len(), put) {
            _ = file.set_len(old);
            return Err(error);
        }
        self.for_each_piece(0..overlap, put)
    }

    /// `file` must have been opened for appending. Bytes go in one system call, so that they are not
    /// mixed with another writer's.
    pub(super) fn append(self, mut file: &File) -> io::Result<()> {
        let old = file.metadata()?.len();
        self.check_size_limit(old)?;
        let mut written = 0;
        let outcome = self.for_each_piece(0..self.len(), |_, mut piece| {
            while !piece.is_empty() {
                let count = file.write(piece)?;
                if count == 0 {
                    return Err(io::ErrorKind::WriteZero.into());
                }
                written += count as u64;
                piece = &piece[count..];
            }
            Ok(())
        });
        // If the file is longer than that, cutting it would lose what somebody else has added.
        if outcome.is_err() && written > 0 && file.metadata()?.len() == old + written {
            _ = file.set_len(old);
        }
        outcome
    }

    /// The kernel would write up to `ulimit -f`, and only then fail.
    fn check_size_limit(self, offset: u64) -> io::Result<()> {
        let most = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        if self.len() > 0 && offset.saturating_add(self.len()) > most {
            return Err(Errno::FBIG.into());
        }
        Ok(())
    }

    fn for_each_piece(
        self,
        range: Range<u64>,
        mut take: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Content::Bytes(bytes) => {
                take(range.start, &bytes[range.start as usize..range.end as usize])
            }
            Content::File(file, _) => {
                let mut piece = Vec::new();
                for start in range.clone().step_by(PIECE_SIZE as usize) {
                    piece.resize((range.end - start).min(PIECE_SIZE) as usize, 0);
                    file.read_exact_at(&mut piece, start)?;
                    take(start, &piece)?;
                }
                Ok(())
            }
        }
    }
}

/// Waits for a whole-file write that is being made in place, and keeps off the next until `file` is
/// closed.
pub(super) fn lock_for_reading(file: &File) {
    lock(file, FlockOperation::NonBlockingLockShared);
}

/// Keeps off the readers of all sessions and processes until `file` is closed.
pub(super) fn lock_for_writing(file: &File) {
    lock(file, FlockOperation::NonBlockingLockExclusive);
}

fn lock(file: &File, operation: FlockOperation) {
    for _ in 0..LOCK_ATTEMPTS {
        if flock(file, operation) != Err(Errno::WOULDBLOCK) {
            return;
        }
        std::thread::sleep(LOCK_PAUSE);
    }
}
