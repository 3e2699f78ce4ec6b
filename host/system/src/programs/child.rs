//! A running child's standard streams.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::{Mutex as AsyncMutex, SemaphorePermit};
use tokio::time::Instant;

use super::group::{Leash, Pipes};
use super::{ChildEvent, ExitStatus};
use crate::errors::failure;

/// What a pipe holds on Linux.
const CHUNK: usize = 64 * 1024;

/// How long after a child's exit to wait for more output. Something that it left running may hold
/// the pipes open for ever.
const QUIET_AFTER_EXIT: Duration = Duration::from_millis(100);

/// Dropping it before its exit has been read kills its process group.
pub(super) struct Child {
    leash: Leash,
    /// Each write holds a clone, so the pipe closes after the writes that came before the close.
    input: Mutex<Option<Arc<AsyncMutex<Sender>>>>,
    output: AsyncMutex<Outputs>,
    _descriptors: Arc<SemaphorePermit<'static>>,
}

struct Outputs {
    out: Option<Receiver>,
    err: Option<Receiver>,
    /// When to stop waiting for more, once the child has exited.
    deadline: Option<Instant>,
}

impl Child {
    pub(super) fn new(
        leash: Leash,
        pipes: Pipes,
        descriptors: Arc<SemaphorePermit<'static>>,
    ) -> io::Result<Child> {
        let input = Sender::from_owned_fd(pipes.input.into())?;
        let out = Some(Receiver::from_owned_fd(pipes.out.into())?);
        let err = Some(Receiver::from_owned_fd(pipes.err.into())?);
        Ok(Child {
            leash,
            input: Mutex::new(Some(Arc::new(AsyncMutex::new(input)))),
            output: AsyncMutex::new(Outputs { out, err, deadline: None }),
            _descriptors: descriptors,
        })
    }

    pub(super) fn signal(&self, signal: Signal) {
        self.leash.group.signal(signal);
    }

    pub(super) fn write(
        &self,
        data: Vec<u8>,
    ) -> Result<impl Future<Output = Result<(), Refusal>> + use<>, Refusal> {
        let input =
            self.input.lock().clone().ok_or_else(|| failure(Errno::PIPE, "standard input"))?;
        Ok(async move {
            input
                .lock()
                .await
                .write_all(&data)
                .await
                .map_err(|error| failure(error, "standard input"))
        })
    }

    pub(super) fn close_input(&self) {
        self.input.lock().take();
    }

    pub(super) async fn next_event(&self) -> ChildEvent {
        let mut outputs = self.output.lock().await;
        let Outputs { out, err, deadline } = &mut *outputs;
        while out.is_some() || err.is_some() {
            let quiet = async {
                self.exit().await;
                tokio::time::sleep_until(
                    *deadline.get_or_insert_with(|| Instant::now() + QUIET_AFTER_EXIT),
                )
                .await;
            };
            // Output that is ready comes first, so a slow reader loses none of it.
            let event = tokio::select! {
                biased;
                event = async {
                    tokio::select! {
                        data = read(out) => data.map(ChildEvent::Out),
                        data = read(err) => data.map(ChildEvent::Err),
                    }
                } => event,
                () = quiet => break,
            };
            if let Some(event) = event {
                return event;
            }
        }
        let status = self.exit().await;
        self.leash.is_loose.store(true, Ordering::Relaxed);
        ChildEvent::Exited(status)
    }

    async fn exit(&self) -> ExitStatus {
        let mut status = self.leash.group.status.subscribe();
        status
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|status| status.clone())
            .unwrap_or_default()
    }
}

/// The next piece, or `None` once at the end, after which it never answers.
async fn read(stream: &mut Option<Receiver>) -> Option<Vec<u8>> {
    let Some(pipe) = stream else { return std::future::pending().await };
    let mut data = Vec::with_capacity(CHUNK);
    if matches!(pipe.read_buf(&mut data).await, Ok(1..)) {
        return Some(data);
    }
    *stream = None;
    None
}
