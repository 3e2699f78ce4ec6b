//! `carrel serve`: the library over JSON-RPC, as docs/protocol.md describes it.
//!
//! One task reads the messages and polls every request's future. So requests begin in the order
//! sent, and a gated call wakes one thread. A guest that computes for more than a time slice or two
//! goes on in a task of its own, and whichever task has something to say writes it.

mod agent;
mod call;
mod channel;
mod client;
mod extensions;
mod loader;
mod message;
mod server;
mod sessions;
mod stdio;
mod turns;

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use rustix::process::{self, Signal};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use self::call::Refusal;
pub use self::loader::{LeftOut, Loaded, Loader, Setup, Wanted};
use self::message::{Message, Reader};
use self::server::Server;
use self::stdio::{Input, NonBlocking};

/// Twice the largest value that an extension takes, which leaves room for a call and its result.
const LONGEST_MESSAGE: usize = 64 * 1024 * 1024;
/// With this much unread by the client, no more of its requests are read.
const LONGEST_BACKLOG: usize = 64 * 1024 * 1024;
/// As much as a pipe holds.
const READ_SIZE: usize = 64 * 1024;
/// How long a client that has closed only its input gets to read the last messages.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Serves until the client closes either stream, or a signal says to stop.
pub async fn serve(setup: Setup) -> io::Result<()> {
    // In a session of its own, its process group holds its builders and nobody else's processes.
    if !io::stdin().is_terminal() {
        process::setsid().ok();
    }
    let modes = (NonBlocking::set(io::stdin())?, NonBlocking::set(io::stdout())?);
    let (server, stop) = (Arc::new(Server::new(setup)), CancellationToken::new());
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    let (client, stop_at_end) = (Arc::clone(&server.client), stop.clone().drop_guard());
    tokio::spawn(async move {
        let _stop = stop_at_end;
        client.output.drain().await
    });

    // On a worker, because those wait for the input. One would have to wake the main thread.
    let input = stdio::input(modes.0.is_some())?;
    let outcome = tokio::spawn(converse(server, input, stop)).await;
    if process::getsid(None).is_ok_and(|session| session == process::getpid()) {
        process::kill_current_process_group(Signal::TERM).ok();
    }
    outcome?
}

async fn converse(server: Arc<Server>, input: Input, stop: CancellationToken) -> io::Result<()> {
    let mut input = BufReader::with_capacity(READ_SIZE, input);
    let (mut reader, mut requests) = (Reader::new(LONGEST_MESSAGE), FuturesUnordered::new());
    let (output, mut stopped) = (&server.client.output, std::pin::pin!(stop.cancelled()));
    let outcome = loop {
        let next = async {
            output.until(|| output.queued() < LONGEST_BACKLOG).await;
            next_message(&mut input, &mut reader).await
        };
        let message = tokio::select! {
            biased;
            Some(()) = requests.next() => continue,
            () = &mut stopped => break Ok(()),
            message = next => match message {
                Ok(Some(message)) => message,
                // A client that dies with messages unread resets its socket.
                Err(error) if error.kind() != io::ErrorKind::ConnectionReset => break Err(error),
                _ => break Ok(()),
            },
        };
        let mut request = Box::pin(server.take(message));
        if futures::poll!(&mut request).is_pending() {
            requests.push(request);
        }
    };

    server.client.hang_up();
    let mut disposal = std::pin::pin!(server.sessions.dispose_all());
    loop {
        tokio::select! {
            () = &mut disposal => break,
            Some(()) = requests.next() => {}
        }
    }
    server.cancel_all();
    let last_words = async {
        requests.count().await;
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
