//! Standard input and output without Tokio's helper threads, each hop to which costs about as much
//! as the rest of a gated call.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use tokio::io::AsyncRead;
use tokio::net::unix::pipe;
use tokio::sync::Notify;

/// Makes a pipe or socket non-blocking until it is dropped. A file cannot be polled, and a terminal
/// is shared with a shell, so those stay as they are.
pub(crate) struct NonBlocking<Stream: AsFd>(Stream, OFlags);

impl<Stream: AsFd> NonBlocking<Stream> {
    pub(crate) fn set(stream: Stream) -> io::Result<Option<NonBlocking<Stream>>> {
        let kind = FileType::from_raw_mode(rustix::fs::fstat(&stream)?.st_mode);
        if !matches!(kind, FileType::Fifo | FileType::Socket) {
            return Ok(None);
        }
        let flags = rustix::fs::fcntl_getfl(&stream)?;
        rustix::fs::fcntl_setfl(&stream, flags | OFlags::NONBLOCK)?;
        Ok(Some(NonBlocking(stream, flags)))
    }
}

impl<Stream: AsFd> Drop for NonBlocking<Stream> {
    fn drop(&mut self) {
        rustix::fs::fcntl_setfl(&self.0, self.1).ok();
    }
}

pub(crate) type Input = Pin<Box<dyn AsyncRead + Send>>;

pub(crate) fn input(is_pollable: bool) -> io::Result<Input> {
    if !is_pollable {
        return Ok(Box::pin(tokio::io::stdin()));
    }
    // Unchecked, because Node gives its children sockets, which read as pipes do.
    let stream = io::stdin().as_fd().try_clone_to_owned()?;
    Ok(Box::pin(pipe::Receiver::from_owned_fd_unchecked(stream)?))
}

/// How many of one sender's bytes wait to be written.
pub(crate) type Share = Arc<AtomicUsize>;

/// Whoever sends a message writes it. Only what the client has no room for yet is queued.
pub(crate) struct Output {
    stream: io::Stdout,
    backlog: Mutex<Backlog>,
    changed: Notify,
}

#[derive(Default)]
struct Backlog {
    lines: VecDeque<(Vec<u8>, Option<Share>)>,
    /// How much of the first line has been written.
    written: usize,
    size: usize,
    is_broken: bool,
}

impl Backlog {
    fn write_to(&mut self, stream: BorrowedFd<'_>) -> io::Result<()> {
        while let Some((line, share)) = self.lines.front() {
            if !self.is_broken {
                match rustix::io::write(stream, &line[self.written..]) {
                    Ok(count) => self.written += count,
                    Err(Errno::INTR) => {}
                    Err(Errno::AGAIN) => return Err(io::ErrorKind::WouldBlock.into()),
                    Err(_) => self.is_broken = true,
                }
            }
            if self.is_broken || self.written == line.len() {
                if let Some(share) = share {
                    share.fetch_sub(line.len(), SeqCst);
                }
                (self.size, self.written) = (self.size - line.len(), 0);
                self.lines.pop_front();
            }
        }
        Ok(())
    }
}

impl Output {
    pub(crate) fn new() -> Output {
        Output { stream: io::stdout(), backlog: Mutex::default(), changed: Notify::new() }
    }

    pub(crate) fn send(&self, line: Vec<u8>, share: Option<&Share>) {
        let mut backlog = self.backlog.lock();
        if let Some(share) = share {
            share.fetch_add(line.len(), SeqCst);
        }
        backlog.size += line.len();
        backlog.lines.push_back((line, share.cloned()));
        let is_first = backlog.lines.len() == 1;
        if is_first && (backlog.write_to(self.stream.as_fd()).is_err() || backlog.is_broken) {
            self.changed.notify_waiters();
        }
    }

    /// The bytes that wait to be written.
    pub(crate) fn queued(&self) -> usize {
        self.backlog.lock().size
    }

    /// Waits for a condition on what is queued.
    pub(crate) async fn until(&self, condition: impl Fn() -> bool) {
        while !condition() {
            let changed = self.changed.notified();
            if !condition() {
                changed.await;
            }
        }
    }

    /// Writes what is queued as the client makes room. It returns when the client has closed its end.
    pub(crate) async fn drain(&self) -> io::Result<()> {
        let is_broken = || self.backlog.lock().is_broken;
        while !is_broken() {
            self.until(|| self.queued() > 0 || is_broken()).await;
            // Watched only for now, since every read by the client would otherwise wake a thread.
            let watched =
                pipe::Sender::from_owned_fd_unchecked(self.stream.as_fd().try_clone_to_owned()?)?;
            while self.queued() > 0 {
                watched.writable().await?;
                drop(watched.try_io(|| self.backlog.lock().write_to(self.stream.as_fd())));
                self.changed.notify_waiters();
            }
        }
        Ok(())
    }
}
