//! Carrel's host over JSON-RPC, as docs/protocol.md describes it, on any pair of byte streams.
//!
//! One task reads the messages, and begins each request. One that has to wait goes on in a task of its
//! session's. Whichever task has something to say writes it.
//!
//! [`Adapter`] offers the same extensions over MCP, and to other agents' hooks.

mod adapter;
mod agent;
mod channel;
mod client;
mod error;
mod events;
mod extensions;
mod loader;
mod message;
mod method;
mod models;
mod output;
mod schema;
mod server;
mod sessions;
mod settings;
mod sharing;
mod tasks;
mod terminal;
mod turns;

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use self::adapter::{Adapter, hooks};
use self::client::Client;
pub use self::error::{ErrorKind, RpcError};
pub use self::loader::{Given, LeftOut, Loaded, Loader, Setup, Wanted};
use self::message::{Message, Reader};
use self::output::Output;
pub use self::schema::schema;
use self::server::Server;
use self::tasks::Tasks;

/// Twice the largest value that an extension takes, which leaves room for a call and its result.
const LONGEST_MESSAGE: usize = 64 * 1024 * 1024;
/// With this much unread by the client, no more of its requests are read.
const LONGEST_BACKLOG: usize = 64 * 1024 * 1024;
/// As much as a pipe holds.
const READ_SIZE: usize = 64 * 1024;
/// How long a client that has closed only its input gets to read the last messages.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// What the client writes to.
pub type Input = Pin<Box<dyn AsyncRead + Send>>;

/// Serves one client until it closes either stream or `stop` is cancelled, and then disposes every
/// session. `output` is never flushed, so it must not buffer.
///
/// # Cancel safety
///
/// Dropping the future ends the sessions without `session_shutdown`.
pub async fn serve(
    setup: Setup,
    input: Input,
    output: impl AsyncWrite + Send + 'static,
    stop: CancellationToken,
) -> io::Result<()> {
    let server = Arc::new(Server::new(setup, Client::new(Output::new(Box::pin(output)))));
    let client = Arc::clone(&server.client);
    let stop_at_end = stop.clone().drop_guard();
    // A set aborts its task when it is dropped.
    let mut writer = tokio::task::JoinSet::new();
    writer.spawn(async move {
        let _stop = stop_at_end;
        client.output.drain().await;
    });

    let mut input = BufReader::with_capacity(READ_SIZE, input);
    let mut reader = Reader::new(LONGEST_MESSAGE);
    let mut tasks = Tasks::default();
    let mut stopped = pin!(stop.cancelled());
    let output = &server.client.output;
    let outcome = loop {
        let next = async {
            output.until(|| output.queued() < LONGEST_BACKLOG).await;
            next_message(&mut input, &mut reader).await
        };
        tokio::select! {
            biased;
            () = &mut stopped => break Ok(()),
            message = next => match message {
                Ok(Some(message)) => server.take(message, &mut tasks),
                // A client that dies with messages unread resets its socket.
                Err(error) if error.kind() != io::ErrorKind::ConnectionReset => break Err(error),
                _ => break Ok(()),
            },
        }
    };

    server.client.hang_up();
    if let Some(sessions) = server.sessions.get() {
        sessions.dispose_all().await;
    }
    server.cancel_all();
    let last_words = async {
        tasks.finish().await;
        output.until(|| output.queued() == 0).await;
    };
    drop(timeout(LAST_WORDS, last_words).await);
    outcome
}

/// None at the end of the input. Dropping the future loses nothing.
async fn next_message(
    input: &mut BufReader<Input>,
    reader: &mut Reader,
) -> io::Result<Option<Message>> {
    loop {
        let mut rest = input.fill_buf().await?;
        let available = rest.len();
        if available == 0 {
            return Ok(reader.finish());
        }
        let message = reader.read(&mut rest);
        let taken = available - rest.len();
        input.consume(taken);
        if message.is_some() {
            return Ok(message);
        }
    }
}
