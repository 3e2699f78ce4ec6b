//! WASI's streams, over imports that read and write a piece at a time.

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, InputStream, OutputStream, Pollable, StreamError, StreamResult,
};

use super::host::Host;
use super::job::Job;
use crate::wit::types::Error;

/// What a guest may write before it has to wait, and what is read for one that has not said how much.
pub(super) const PIECE: usize = 64 * 1024;
/// A larger read gains nothing, and would count against the limit on data in flight.
pub(super) const LARGEST_READ: usize = 1 << 20;

type Step<T> = BoxFuture<'static, Result<T, Error>>;

/// `read` is given how much has been read and how much is wanted, and gives nothing at the end.
pub(super) fn input(
    host: Host,
    read: impl Fn(u64, usize) -> Step<Vec<u8>> + Send + 'static,
) -> DynInputStream {
    Box::new(Input { host, read: Box::new(read), position: 0, job: Job::Idle, rest: Bytes::new() })
}

/// `write` is given how much has been written, and the next piece.
pub(super) fn output(write: impl Fn(u64, Vec<u8>) -> Step<()> + Send + 'static) -> DynOutputStream {
    Box::new(Output { write: Box::new(write), position: 0, job: Job::Idle })
}

fn failed(error: Error) -> StreamError {
    StreamError::LastOperationFailed(wasmtime::Error::new(error))
}

struct Input {
    host: Host,
    read: Box<dyn Fn(u64, usize) -> Step<Vec<u8>> + Send>,
    position: u64,
    job: Job<Result<Bytes, Error>>,
    rest: Bytes,
}

impl Input {
    fn is_idle(&self) -> bool {
        self.rest.is_empty() && self.job.is_idle()
    }

    fn next(&self, size: usize) -> Step<Bytes> {
        let work = (self.read)(self.position, size.min(LARGEST_READ));
        let host = self.host.clone();
        Box::pin(async move { host.hold(work.await?) })
    }
}

#[async_trait]
impl InputStream for Input {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        if self.is_idle() && size > 0 {
            self.job = Job::start(self.next(size));
        }
        if let Some(piece) = self.job.take() {
            self.rest = piece.map_err(failed)?;
            if self.rest.is_empty() {
                return Err(StreamError::Closed);
            }
            self.position += self.rest.len() as u64;
        }
        if size >= self.rest.len() {
            return Ok(std::mem::take(&mut self.rest));
        }
        Ok(self.rest.split_to(size))
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        if self.is_idle() && size > 0 {
            self.job = Job::Done(self.next(size).await);
        }
        self.job.wait().await;
        self.read(size)
    }
}

#[async_trait]
impl Pollable for Input {
    async fn ready(&mut self) {
        if self.is_idle() {
            self.job = Job::start(self.next(PIECE));
        }
        self.job.wait().await;
    }
}

struct Output {
    write: Box<dyn Fn(u64, Vec<u8>) -> Step<()> + Send>,
    position: u64,
    job: Job<Result<(), Error>>,
}

impl Output {
    fn next(&mut self, bytes: Bytes) -> Step<()> {
        let position = self.position;
        self.position += bytes.len() as u64;
        (self.write)(position, bytes.into())
    }
}

#[async_trait]
impl OutputStream for Output {
    fn check_write(&mut self) -> StreamResult<usize> {
        self.job.take().transpose().map_err(failed)?;
        Ok(if self.job.is_idle() { PIECE } else { 0 })
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if bytes.len() > self.check_write()? {
            return Err(StreamError::trap("it wrote more to a stream than `check-write` allowed"));
        }
        if !bytes.is_empty() {
            self.job = Job::start(self.next(bytes));
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.check_write().map(drop)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.job.wait().await;
        self.check_write()?;
        self.next(bytes).await.map_err(failed)
    }

    /// What has been accepted is written, even if the guest closes the stream at once.
    async fn cancel(&mut self) {
        self.job.wait().await;
    }
}

#[async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {
        self.job.wait().await;
    }
}
