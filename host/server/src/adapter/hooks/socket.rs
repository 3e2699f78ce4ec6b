//! How `carrel hook` reaches the `carrel mcp` that the same agent has started.
//!
//! The server listens on a socket that is named after its parent, the agent. A hook sends its input as one
//! line, and gets back one line: `{"Ok": what to print}` or `{"Err": why not}`.

use std::io::{self, BufRead, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use carrel_host::folders;
use rustix::process::{Pid, geteuid, test_kill_process};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixListener;

use super::Hooks;
use crate::LONGEST_MESSAGE;

/// How long a hook waits for its answer, by default. That leaves room for a first build of the extensions.
pub const DEADLINE: Duration = Duration::from_secs(300);

/// An agent may send its first hook before the server that it has started listens.
const START_PAUSE: Duration = Duration::from_millis(20);
const MOST_START_PAUSES: usize = 500;

/// The folder of the sockets, which no extension may reach. It depends on no variable, since an agent gives
/// hooks and servers different ones, and is short, as a socket's path must be.
pub fn folder() -> PathBuf {
    PathBuf::from(format!("/tmp/carrel-{}", geteuid().as_raw()))
}

fn path(agent_process: u32) -> io::Result<PathBuf> {
    let folder = folder();
    folders::ensure_private(&folder)?;
    if folder.is_symlink() {
        return Err(io::Error::other(format!("{} is a link; remove it", folder.display())));
    }
    Ok(folder.join(agent_process.to_string()))
}

/// Sends a hook's input to the server of this agent, and waits for what to print.
pub fn ask(agent_process: u32, input: &Value) -> io::Result<String> {
    let path = path(agent_process)?;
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
    stream.write_all(format!("{input}\n").as_bytes())?;
    let mut line = String::new();
    io::BufReader::new(stream).read_line(&mut line)?;
    let answer: Result<String, String> = serde_json::from_str(&line)
        .map_err(|_| io::Error::other("`carrel mcp` ended without an answer; restart the agent"))?;
    answer.map_err(io::Error::other)
}

/// The socket stays when the server ends, so that later hooks fail at once. The next server removes it.
pub(in crate::adapter) fn listen() -> io::Result<UnixListener> {
    let path = path(std::os::unix::process::parent_id())?;
    for entry in fs::read_dir(folder())?.flatten() {
        let agent = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
        let is_over =
            entry.path() == path || agent.is_some_and(|agent| test_kill_process(agent).is_err());
        if is_over && UnixStream::connect(entry.path()).is_err() {
            fs::remove_file(entry.path()).ok();
        }
    }
    UnixListener::bind(&path).map_err(|error| {
        io::Error::other(format!("cannot listen for hooks on {}: {error}", path.display()))
    })
}

pub(in crate::adapter) async fn serve(listener: UnixListener, hooks: Arc<Hooks>) -> io::Result<()> {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(answer(stream, Arc::clone(&hooks)))),
            // As when descriptors have run out. The hook waits, up to its deadline.
            Err(_) => tokio::time::sleep(START_PAUSE).await,
        }
    }
}

async fn answer(mut stream: tokio::net::UnixStream, hooks: Arc<Hooks>) -> io::Result<()> {
    let (reader, mut writer) = stream.split();
    let mut reader = BufReader::new(reader.take(LONGEST_MESSAGE as u64));
    let mut line = String::new();
    reader.read_line(&mut line).await?;
    let answer = match serde_json::from_str(&line) {
        Ok(input) => tokio::select! {
            answer = hooks.answer(&input) => answer,
            // The hook has given up.
            _ = reader.fill_buf() => return Ok(()),
        },
        Err(error) => Err(format!("the hook's input is not JSON of up to 64 MiB: {error}")),
    };
    writer.write_all(format!("{}\n", serde_json::to_string(&answer)?).as_bytes()).await
}
