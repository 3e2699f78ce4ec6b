//! Standard input and output without Tokio's helper threads, each hop to which costs about as much
//! as the rest of a gated call.

use std::io;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use carrel_server::Input;
use rustix::fs::{FileType, OFlags};
use rustix::io::{Errno, retry_on_intr};
use tokio::io::AsyncWrite;
use tokio::net::unix::pipe;
use tokio::runtime::Handle;

/// Makes a pipe or socket non-blocking until it is dropped. A file cannot be polled, and a terminal
/// is shared with a shell, so those stay as they are.
pub(super) struct NonBlocking<Stream: AsFd>(Stream, OFlags);

impl<Stream: AsFd> NonBlocking<Stream> {
    pub(super) fn set(stream: Stream) -> io::Result<Option<NonBlocking<Stream>>> {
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

pub(super) fn input(is_pollable: bool) -> io::Result<Input> {
    if !is_pollable {
        return Ok(Box::pin(tokio::io::stdin()));
    }
    // Unchecked, because Node gives its children sockets, which read as pipes do.
    let stream = io::stdin().as_fd().try_clone_to_owned()?;
    Ok(Box::pin(pipe::Receiver::from_owned_fd_unchecked(stream)?))
}

pub(super) struct Stdout {
    /// Any thread may write, also one outside the runtime.
    runtime: Handle,
    /// There only while a write is unfinished, since every read by the client would otherwise wake a
    /// thread.
    watched: Option<pipe::Sender>,
}

impl Stdout {
    pub(super) fn new() -> Stdout {
        Stdout { runtime: Handle::current(), watched: None }
    }
}

impl AsyncWrite for Stdout {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Some(watched) = &mut self.watched else {
            let written = retry_on_intr(|| rustix::io::write(io::stdout(), bytes));
            if written != Err(Errno::AGAIN) {
                return Poll::Ready(Ok(written?));
            }
            let stream = io::stdout().as_fd().try_clone_to_owned()?;
            let entered = self.runtime.enter();
            let watched = pipe::Sender::from_owned_fd_unchecked(stream)?;
            drop(entered);
            self.watched = Some(watched);
            return self.poll_write(context, bytes);
        };
        let written = ready!(Pin::new(watched).poll_write(context, bytes))?;
        if written == bytes.len() {
            self.watched = None;
        }
        Poll::Ready(Ok(written))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
