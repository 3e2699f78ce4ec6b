//! Running programs; start from [`Context::program`].

use std::cell::Cell;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::bindings::host::programs;
use crate::context::milliseconds;
use crate::{Context, Error, Result, files};

/// A program that is about to be run. No shell is involved unless the program is one.
#[derive(Clone, Debug)]
#[must_use = "a program does not run until `output` or `spawn` is called"]
pub struct Program {
    ctx: Context,
    invocation: programs::Invocation,
    cwd: Option<PathBuf>,
}

impl Program {
    /// Adds an argument.
    pub fn arg(mut self, argument: impl Into<String>) -> Program {
        self.invocation.arguments.push(argument.into());
        self
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item: Into<String>>) -> Program {
        self.invocation.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Runs it somewhere other than the session's working folder.
    pub fn current_dir(self, path: impl AsRef<Path>) -> Program {
        Program { cwd: Some(path.as_ref().to_owned()), ..self }
    }

    /// Sets a variable. Otherwise the program inherits only those granted to the extension.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Program {
        self.invocation.variables.push((name.into(), value.into()));
        self
    }

    /// Kills it after this long.
    pub fn timeout(mut self, timeout: Duration) -> Program {
        self.invocation.timeout_ms = Some(milliseconds(timeout));
        self
    }

    /// Runs it to its end, with no input. That it failed is no error; see [`Output::text`].
    pub async fn output(self) -> Result<Output> {
        self.output_with_input([]).await
    }

    /// Runs it to its end, with this standard input.
    pub async fn output_with_input(self, input: impl Into<Vec<u8>>) -> Result<Output> {
        let (ctx, invocation) = self.finish()?;
        let program = invocation.program.clone();
        let output = programs::run(ctx.raw(), ctx.origin(), invocation, input.into()).await;
        Ok(Output::new(program, output.map_err(Error::refused)?))
    }

    /// As [`Program::output_with_input`], for code that cannot await. It holds the whole instance.
    pub fn output_blocking(self, input: impl AsRef<[u8]>) -> Result<Output> {
        let (ctx, invocation) = self.finish()?;
        let output = programs::run_blocking(ctx.raw(), &invocation, input.as_ref());
        Ok(Output::new(invocation.program, output.map_err(Error::refused)?))
    }

    /// Starts it, with its input and output streamed.
    pub fn spawn(self) -> Result<Child> {
        let (ctx, invocation) = self.finish()?;
        let id = programs::spawn(ctx.raw(), &invocation).map_err(Error::refused)?;
        Ok(Child { ctx, id: Cell::new(Some(id)) })
    }

    fn finish(mut self) -> Result<(Context, programs::Invocation)> {
        self.invocation.cwd = self.cwd.as_ref().map(files::text).transpose()?.map(str::to_owned);
        Ok((self.ctx, self.invocation))
    }
}

/// How a program ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExitStatus {
    /// Its exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// The signal that ended it, such as `SIGKILL`.
    pub signal: Option<String>,
    /// Whether it was killed for taking too long.
    pub timed_out: bool,
}

impl ExitStatus {
    fn new(raw: programs::ExitStatus) -> ExitStatus {
        ExitStatus { code: raw.code, signal: raw.signal, timed_out: raw.timed_out }
    }

    /// Whether it exited with 0.
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code, &self.signal) {
            _ if self.timed_out => formatter.write_str("timed out"),
            (Some(code), _) => write!(formatter, "exited with {code}"),
            (None, signal) => {
                write!(formatter, "was ended by {}", signal.as_deref().unwrap_or("a signal"))
            }
        }
    }
}

/// What a program left when it ended.
#[derive(Clone, Debug)]
pub struct Output {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    program: String,
}

impl Output {
    fn new(program: String, raw: programs::Output) -> Output {
        Output { status: ExitStatus::new(raw.status), stdout: raw.out, stderr: raw.err, program }
    }

    /// Its standard output if it succeeded, and otherwise an error that holds its standard error.
    /// Bytes that are not UTF-8 become U+FFFD.
    #[track_caller]
    pub fn text(&self) -> Result<String> {
        if self.status.success() {
            return Ok(String::from_utf8_lossy(&self.stdout).into_owned());
        }
        let stderr = String::from_utf8_lossy(&self.stderr);
        let message = format!("`{}` {}: {}", self.program, self.status, stderr.trim());
        Err(Error::from(message.trim_end_matches(": ")))
    }
}

/// Something that a running program did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChildEvent {
    /// It wrote to its standard output.
    Stdout(Vec<u8>),
    /// It wrote to its standard error.
    Stderr(Vec<u8>),
    /// It ended. This is the last event.
    Exited(ExitStatus),
}

/// A running program. Dropping it kills the program, and so does the end of the instance.
///
/// Its methods take `&self`, so that one future can write while another reads.
#[derive(Debug)]
pub struct Child {
    ctx: Context,
    /// `None` after its exit, when the host may give the number to another child.
    id: Cell<Option<u32>>,
}

impl Child {
    /// Waits for what it does next. `None` once it has ended.
    pub async fn next_event(&self) -> Result<Option<ChildEvent>> {
        let Some(id) = self.id.get() else { return Ok(None) };
        let event = programs::next_event(self.ctx.raw(), self.ctx.origin(), id).await;
        Ok(Some(match event.map_err(Error::refused)? {
            programs::ChildEvent::Out(bytes) => ChildEvent::Stdout(bytes),
            programs::ChildEvent::Err(bytes) => ChildEvent::Stderr(bytes),
            programs::ChildEvent::Exited(status) => {
                self.id.set(None);
                ChildEvent::Exited(ExitStatus::new(status))
            }
        }))
    }

    /// Writes to its standard input.
    pub async fn write(&self, data: impl Into<Vec<u8>>) -> Result {
        let ended = || Error::failed("EPIPE", "the program has ended".to_owned());
        let id = self.id.get().ok_or_else(ended)?;
        let written = programs::write_input(self.ctx.raw(), self.ctx.origin(), id, data.into());
        written.await.map_err(Error::refused)
    }

    /// Ends its standard input.
    pub fn close_input(&self) -> Result {
        let Some(id) = self.id.get() else { return Ok(()) };
        programs::close_input(self.ctx.raw(), id).map_err(Error::refused)
    }

    /// Sends a signal such as `SIGTERM` to its process group, unless it has ended.
    pub fn kill(&self, signal: &str) -> Result {
        let Some(id) = self.id.get() else { return Ok(()) };
        programs::kill(self.ctx.raw(), id, signal).map_err(Error::refused)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(id) = self.id.get() {
            // If the context is stale, the host has ended the child already.
            let _ = programs::release(self.ctx.raw(), id);
        }
    }
}

/// Programs. Needs `exec` for the program's name.
impl Context {
    /// Starts to describe a run of a program.
    ///
    /// ```
    /// # async fn branch(ctx: carrel_guest::Context) -> carrel_guest::Result<String> {
    /// ctx.program("git").args(["branch", "--show-current"]).output().await?.text()
    /// # }
    /// ```
    pub fn program(&self, name: &str) -> Program {
        let invocation = programs::Invocation {
            program: name.to_owned(),
            arguments: Vec::new(),
            cwd: None,
            variables: Vec::new(),
            timeout_ms: None,
        };
        Program { ctx: self.clone(), invocation, cwd: None }
    }
}
