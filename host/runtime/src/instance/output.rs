//! A guest's log, standard output and standard error, which all become reports.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use bytes::Bytes;
use carrel_contract::capability::Capability;
use carrel_contract::limits::Limit;
use carrel_contract::report::{Level, Report};
use carrel_contract::text::bounded;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use super::Instance;
use crate::owner::Owner;

/// How much a guest is told that it may write at once.
const WRITE_SIZE: usize = 64 * 1024;

impl<O: Owner> Instance<O> {
    /// Takes one line from the log rate. The first line that is dropped is reported.
    pub fn may_log(&self) -> bool {
        let allowed = self.take_from(Limit::LogRate).is_ok();
        if !allowed && !self.usage.has_dropped_output.swap(true, Relaxed) {
            self.log(
                Level::Warning,
                &self.limits().exceeded(Limit::LogRate, "some of its output was dropped"),
            );
        }
        allowed
    }

    pub fn log(&self, level: Level, text: &str) {
        let text = bounded(text, self.limits().count(Limit::TextSize));
        self.session.report(Report::log(self.name(), level, text));
    }
}

/// One of the two streams. It holds no descriptor, and at most one unfinished line.
pub struct CapturedOutput<O: Owner>(Arc<Stream<O>>);

impl<O: Owner> Clone for CapturedOutput<O> {
    fn clone(&self) -> Self {
        CapturedOutput(Arc::clone(&self.0))
    }
}

struct Stream<O: Owner> {
    instance: Arc<Instance<O>>,
    level: Level,
    line: Mutex<Vec<u8>>,
}

impl<O: Owner> CapturedOutput<O> {
    pub fn new(instance: &Arc<Instance<O>>, level: Level) -> Self {
        CapturedOutput(Arc::new(Stream {
            instance: Arc::clone(instance),
            level,
            line: Mutex::default(),
        }))
    }

    /// WASI has no way to say `stale` or `denied`, so such output is dropped.
    fn take(&self, bytes: &[u8]) {
        let Stream { instance, line, .. } = &*self.0;
        let Ok(_effect) = instance.context.enter() else { return };
        if !instance.context.permissions.has(Capability::Log) {
            return;
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let mut line = line.lock();
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || line.len() >= instance.limits().count(Limit::TextSize) {
                self.0.emit(&std::mem::take(&mut *line));
            }
        }
    }
}

impl<O: Owner> Stream<O> {
    fn emit(&self, line: &[u8]) {
        if self.instance.may_log() {
            self.instance.log(self.level, String::from_utf8_lossy(line).trim_end());
        }
    }
}

impl<O: Owner> Drop for Stream<O> {
    fn drop(&mut self) {
        let line = std::mem::take(self.line.get_mut());
        if !line.is_empty() {
            self.emit(&line);
        }
    }
}

impl<O: Owner> IsTerminal for CapturedOutput<O> {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl<O: Owner> StdoutStream for CapturedOutput<O> {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl<O: Owner> OutputStream for CapturedOutput<O> {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.take(&bytes[..bytes.len().min(WRITE_SIZE)]);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_SIZE)
    }
}

#[async_trait::async_trait]
impl<O: Owner> Pollable for CapturedOutput<O> {
    async fn ready(&mut self) {}
}

impl<O: Owner> AsyncWrite for CapturedOutput<O> {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let taken = bytes.len().min(WRITE_SIZE);
        self.take(&bytes[..taken]);
        Poll::Ready(Ok(taken))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
