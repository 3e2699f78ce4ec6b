//! How one process reaches the `carrel mcp` that has an agent's session.
//!
//! `carrel hook` does, and so does the server that Codex starts for a subagent. A socket is named after the
//! agent's process. A [`Question`] is one line of JSON, and so is its answer: `{"Ok": text}` or `{"Err": why}`.

use std::io::{self, BufRead, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Weak;
use std::time::Duration;
use std::{fs, thread};

use carrel_host::{Digest, ToolCall, folders};
use rustix::process::{Pid, geteuid, test_kill_process};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use super::Hooks;
use crate::LONGEST_MESSAGE;

/// How long a hook waits for its answer, by default. That leaves room for a first build of the extensions.
pub const DEADLINE: Duration = Duration::from_secs(300);

/// An agent may send its first hook before the server that it has started listens.
const START_PAUSE: Duration = Duration::from_millis(20);
const MOST_START_PAUSES: usize = 500;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Question {
    /// Answered with what the hook prints.
    Hook(Value),
    /// The same, for a subagent.
    SubagentHook(Value),
    /// A subagent's call of an extension's tool. Answered with the result's JSON.
    Call(ToolCall),
}

/// The folder of the sockets, which no extension may reach. It depends on no variable, since an agent gives
/// hooks and servers different ones, and is short, as a socket's path must be.
pub fn folder() -> PathBuf {
    PathBuf::from(format!("/tmp/carrel-{}", geteuid().as_raw()))
}

/// The socket for one session of an agent's, or for all of them.
pub(super) fn path(agent_process: u32, session: Option<&str>) -> io::Result<PathBuf> {
    let folder = folder();
    folders::ensure_private(&folder)?;
    if folder.is_symlink() {
        return Err(io::Error::other(format!("{} is a link; remove it", folder.display())));
    }
    let session = session.map(|id| Digest::of(id.as_bytes()).hex()).unwrap_or_default();
    Ok(folder.join(agent_process.to_string()).with_extension(session))
}

/// Sends a hook's input to the server of this agent, and waits for what to print.
pub fn ask(agent_process: u32, input: Value) -> io::Result<String> {
    let path = path(agent_process, None)?;
    for _ in 0..MOST_START_PAUSES {
        if path.exists() {
            break;
        }
        thread::sleep(START_PAUSE);
    }
    let mut stream = UnixStream::connect(&path).map_err(|error| {
        let remedy = "restart the agent, and see that its MCP server `carrel` is on";
        io::Error::other(format!("`carrel mcp` is not running ({error}); {remedy}"))
    })?;
    stream.write_all(&line_of(&Question::Hook(input))?)?;
    let mut line = String::new();
    io::BufReader::new(stream).read_line(&mut line)?;
    answer_in(&line)
}

/// Dropping the future withdraws the question.
pub(super) async fn forward(
    mut stream: tokio::net::UnixStream,
    question: &Question,
) -> io::Result<String> {
    stream.write_all(&line_of(question)?).await?;
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).await?;
    answer_in(&line)
}

fn line_of(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

fn answer_in(line: &str) -> io::Result<String> {
    let answer: Result<String, String> = serde_json::from_str(line)
        .map_err(|_| io::Error::other("`carrel mcp` ended without an answer; restart the agent"))?;
    answer.map_err(io::Error::other)
}

/// Answers on this socket until the result is dropped, and takes it over from any earlier server. The socket
/// stays when the server ends, so that later hooks fail at once. It is removed once the agent has ended too.
pub(super) fn listen(path: &Path, hooks: Weak<Hooks>) -> io::Result<JoinSet<()>> {
    for other in fs::read_dir(folder())?.flatten().map(|entry| entry.path()) {
        let agent = other.file_stem().and_then(|name| Pid::from_raw(name.to_str()?.parse().ok()?));
        let has_ended = agent.is_some_and(|agent| test_kill_process(agent).is_err());
        if other == path || (has_ended && UnixStream::connect(&other).is_err()) {
            fs::remove_file(other).ok();
        }
    }
    let listener = UnixListener::bind(path).map_err(|error| {
        io::Error::other(format!("cannot listen for hooks on {}: {error}", path.display()))
    })?;
    let mut task = JoinSet::new();
    task.spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(answer(stream, hooks.clone()))),
                // As when descriptors have run out. The hook waits, up to its deadline.
                Err(_) => tokio::time::sleep(START_PAUSE).await,
            }
        }
    });
    Ok(task)
}

async fn answer(mut stream: tokio::net::UnixStream, hooks: Weak<Hooks>) -> io::Result<()> {
    let Some(hooks) = hooks.upgrade() else { return Ok(()) };
    let (reader, mut writer) = stream.split();
    let mut reader = BufReader::new(reader.take(LONGEST_MESSAGE as u64));
    let mut line = String::new();
    reader.read_line(&mut line).await?;
    let answer = match serde_json::from_str(&line) {
        Ok(question) => tokio::select! {
            answer = hooks.take(question) => answer,
            // Whoever asked has given up.
            _ = reader.fill_buf() => return Ok(()),
        },
        Err(error) => Err(format!("the hook's input is not JSON of up to 64 MiB: {error}")),
    };
    writer.write_all(&line_of(&answer)?).await
}
