//! Starting a child, and its standard streams.

use std::io::{self, PipeReader, PipeWriter};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::runtime::Handle;
use tokio::sync::{Notify, SemaphorePermit, oneshot};

use super::confinement::cannot_confine;
use super::group::{EndOnDrop, ProcessGroup};
use super::plan::Plan;
use super::{ChildEvent, platform};
use crate::budget::reserve_descriptors;
use crate::errors::OrFail;
use crate::policy::programs::{Command, Invocation};
use crate::stream::{self, Reader, Writer};
use crate::{Allowed, System};

/// Three pipes, the keeper's socket, the broker's and the proxy's, and two to spare while starting.
const DESCRIPTORS: u32 = 8;

/// What a pipe holds on Linux.
const CHUNK: usize = 64 * 1024;

/// How long after a child's exit to wait for more output. Something that it left running may hold
/// the pipes open for ever.
const QUIET_AFTER_EXIT: Duration = Duration::from_millis(100);

/// Dropping it before its exit has been read ends it, and all that it started.
pub(super) struct Child {
    guard: EndOnDrop,
    /// Each write holds a clone, so the pipe closes after the writes that came before the close.
    input: Mutex<Option<Arc<Writer<Input>>>>,
    output: Reader<ChildEvent>,
    /// The pipes are left alone until the guest first asks for output.
    asked: Arc<Notify>,
    _descriptors: Arc<SemaphorePermit<'static>>,
}

/// Bytes for a child, and where to say how writing them went.
type Input = (Vec<u8>, oneshot::Sender<io::Result<()>>);

/// The host's ends of a child's input, output and errors.
type Pipes = (PipeWriter, PipeReader, PipeReader);

impl System {
    /// Dropping the future ends whatever it has started.
    pub(super) async fn start(&self, invocation: Invocation) -> Result<Child, Refusal> {
        self.asking(|| self.try_start(invocation.clone())).await
    }

    async fn try_start(&self, invocation: Invocation) -> Result<Child, Refusal> {
        self.effects.check_open()?;
        let slot = self.programs.running.reserve(1)?;
        let descriptors = Arc::new(reserve_descriptors(DESCRIPTORS)?);
        let program = invocation.program.clone();
        let timeout = invocation.timeout;
        let (answer, answered) = oneshot::channel();
        let system = self.clone();
        let thread_descriptors = Arc::clone(&descriptors);
        let runtime = Handle::current();
        let unfinished = self.programs.unfinished.subscribe();
        self.programs.started.fetch_add(1, Ordering::Relaxed);
        let supervise = move || {
            let _unfinished = unfinished;
            let _descriptors = thread_descriptors;
            let launched = system.allow_program(invocation).and_then(|command| {
                let temporary = system.temporary_folder()?;
                Ok((temporary, system.launch(&command, &runtime, || answer.is_closed())?))
            });
            drop(system);
            match launched {
                Ok((_temporary, (running, group, pipes))) => {
                    let guard =
                        EndOnDrop { group: Arc::clone(&group), is_armed: AtomicBool::new(true) };
                    drop(answer.send(Ok((guard, pipes))));
                    group.reap(running, slot);
                }
                Err(refusal) => {
                    drop(slot);
                    drop(answer.send(Err(refusal)));
                }
            }
        };
        std::thread::Builder::new()
            .name("carrel-child".into())
            .spawn(supervise)
            .or_fail(&program)?;
        let (guard, pipes) = answered.await.map_err(io::Error::other).or_fail(&program)??;
        if let Some(timeout) = timeout {
            tokio::spawn(Arc::clone(&guard.group).limit_time(timeout));
        }
        Child::new(guard, pipes, descriptors).or_fail(&program)
    }

    fn launch(
        &self,
        command: &Allowed<Command>,
        runtime: &Handle,
        is_abandoned: impl Fn() -> bool,
    ) -> Result<(platform::Running, Arc<ProcessGroup>, Pipes), Refusal> {
        let program = &command.arguments[0];
        if self.config.confine_children {
            platform::offered().map_err(|reason| cannot_confine(program, reason))?;
        }
        let (child_input, input) = io::pipe().or_fail(program)?;
        let (out, child_out) = io::pipe().or_fail(program)?;
        let (err, child_err) = io::pipe().or_fail(program)?;
        let streams = [child_input.into(), child_out.into(), child_err.into()];
        let plan = Plan::new(self, command, streams, runtime)?;

        // Held until the group is listed, so that `close` either prevents it or finds it.
        let _effect = self.effects.enter()?;
        if is_abandoned() {
            return Err(Refusal::Cancelled);
        }
        let (running, orders) = platform::launch(plan)?;
        let group = Arc::new(ProcessGroup::new(orders));
        let mut groups = self.programs.groups.lock();
        groups.retain(|group| group.strong_count() > 0);
        groups.push(Arc::downgrade(&group));
        // `close` does not wait for ever.
        if self.effects.check_open().is_err() {
            group.end();
        }
        Ok((running, group, (input, out, err)))
    }
}

impl Child {
    fn new(
        guard: EndOnDrop,
        (input, out, err): Pipes,
        descriptors: Arc<SemaphorePermit<'static>>,
    ) -> io::Result<Child> {
        let (writer, reader) = stream::channel(1);
        tokio::spawn(feed(reader, pipe::Sender::from_owned_fd(input.into())?));
        let out = pipe::Receiver::from_owned_fd(out.into())?;
        let err = pipe::Receiver::from_owned_fd(err.into())?;
        let asked = Arc::new(Notify::new());
        let first_ask = Arc::clone(&asked).notified_owned();
        let group = Arc::clone(&guard.group);
        let output = stream::spawn(1, |output| async move {
            first_ask.await;
            drain(Some(out), Some(err), &group, &output).await
        });
        let input = Mutex::new(Some(Arc::new(writer)));
        Ok(Child { guard, input, output, asked, _descriptors: descriptors })
    }

    pub(super) fn signal(&self, signal: Signal) {
        self.guard.group.signal(signal);
    }

    pub(super) fn end(&self) {
        self.guard.group.end();
    }

    /// Returns once the pipe has taken all of `data`.
    pub(super) async fn write(&self, data: Vec<u8>) -> Result<(), Refusal> {
        let input = self.input.lock().clone().ok_or(Errno::PIPE).or_fail("standard input")?;
        let (answer, answered) = oneshot::channel();
        input.send((data, answer)).await?;
        answered.await.map_err(|_| Refusal::Cancelled)?.or_fail("standard input")
    }

    pub(super) fn close_input(&self) {
        self.input.lock().take();
    }

    pub(super) async fn next_event(&self) -> Result<ChildEvent, Refusal> {
        self.asked.notify_one();
        if let Some(event) = self.output.next().await? {
            return Ok(event);
        }
        let status = self.guard.group.exit().await;
        self.guard.is_armed.store(false, Ordering::Relaxed);
        Ok(ChildEvent::Exited(status))
    }
}

async fn feed(input: Reader<Input>, mut pipe: pipe::Sender) {
    while let Ok(Some((data, mut answer))) = input.next().await {
        tokio::select! {
            biased;
            () = answer.closed() => {}
            written = pipe.write_all(&data) => drop(answer.send(written)),
        }
    }
}

async fn drain(
    mut out: Option<pipe::Receiver>,
    mut err: Option<pipe::Receiver>,
    group: &ProcessGroup,
    output: &Writer<ChildEvent>,
) -> Result<(), Refusal> {
    let mut quiet = std::pin::pin!(async {
        group.exit().await;
        tokio::time::sleep(QUIET_AFTER_EXIT).await;
    });
    while out.is_some() || err.is_some() {
        let either = async {
            tokio::select! {
                data = read(&mut out) => data.map(ChildEvent::Out),
                data = read(&mut err) => data.map(ChildEvent::Err),
            }
        };
        // Output that is ready comes first, so a slow reader loses none of it.
        let event = tokio::select! { biased; event = either => event, () = &mut quiet => break };
        if let Some(event) = event {
            output.send(event).await?;
        }
    }
    Ok(())
}

/// The next piece, or `None` once at the end, after which it never answers.
async fn read(stream: &mut Option<pipe::Receiver>) -> Option<Vec<u8>> {
    let Some(pipe) = stream else { return std::future::pending().await };
    let mut data = Vec::with_capacity(CHUNK);
    if matches!(pipe.read_buf(&mut data).await, Ok(1..)) {
        return Some(data);
    }
    *stream = None;
    None
}
