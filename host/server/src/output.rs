//! The queue of messages that the client has no room for yet.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use tokio::sync::Notify;

/// How many of one sender's bytes wait to be written.
pub(crate) type Share = Arc<AtomicUsize>;

/// Whoever sends a message writes it. Only what the client has no room for yet is queued.
pub(crate) struct Output {
    backlog: Mutex<Backlog>,
    changed: Notify,
}

struct Backlog {
    stream: Pin<Box<dyn AsyncWrite + Send>>,
    lines: VecDeque<(Vec<u8>, Option<Share>)>,
    /// How much of the first line has been written.
    written: usize,
    size: usize,
    is_broken: bool,
}

impl Backlog {
    fn write(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while let Some((line, share)) = self.lines.front() {
            if !self.is_broken {
                match ready!(self.stream.as_mut().poll_write(context, &line[self.written..])) {
                    Ok(0) | Err(_) => self.is_broken = true,
                    Ok(count) => self.written += count,
                }
            }
            if self.is_broken || self.written == line.len() {
                if let Some(share) = share {
                    share.fetch_sub(line.len(), SeqCst);
                }
                self.size -= line.len();
                self.written = 0;
                self.lines.pop_front();
            }
        }
        Poll::Ready(())
    }
}

impl Output {
    pub(crate) fn new(stream: Pin<Box<dyn AsyncWrite + Send>>) -> Output {
        let backlog =
            Backlog { stream, lines: VecDeque::new(), written: 0, size: 0, is_broken: false };
        Output { backlog: Mutex::new(backlog), changed: Notify::new() }
    }

    pub(crate) fn send(&self, line: Vec<u8>, share: Option<&Share>) {
        let mut backlog = self.backlog.lock();
        if let Some(share) = share {
            share.fetch_add(line.len(), SeqCst);
        }
        backlog.size += line.len();
        backlog.lines.push_back((line, share.cloned()));
        let is_first = backlog.lines.len() == 1;
        let mut context = Context::from_waker(Waker::noop());
        if is_first && (backlog.write(&mut context).is_pending() || backlog.is_broken) {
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
    pub(crate) async fn drain(&self) {
        let is_broken = || self.backlog.lock().is_broken;
        while !is_broken() {
            self.until(|| self.queued() > 0 || is_broken()).await;
            poll_fn(|context| {
                let progress = self.backlog.lock().write(context);
                self.changed.notify_waiters();
                progress
            })
            .await;
        }
    }
}
