//! One client, on a pair of byte streams.

use std::io;
use std::sync::Arc;

use carrel_host::surrogates;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::Server;
use crate::adapter::Adapter;
use crate::adapter::hooks::Hooks;
use crate::{Input, READ_SIZE};

impl Adapter {
    /// Serves one client until its input ends or `stop` is cancelled, and then disposes its sessions.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future ends the sessions without `session_shutdown`.
    pub async fn serve(
        self: &Arc<Self>,
        input: Input,
        output: impl AsyncWrite + Send + Unpin + 'static,
        stop: CancellationToken,
    ) -> io::Result<()> {
        let server = Server::new(self);
        let conversations = Arc::clone(&server.conversations);
        let _socket = server.hooks.as_deref().map(Hooks::listen).transpose()?;
        // A set aborts its task when it is dropped.
        let mut tasks = JoinSet::new();
        let (writer, reader) = tokio::io::duplex(READ_SIZE);
        tasks.spawn(copy_lines(input, writer, stop.clone()));
        let outcome = match server.serve_with_ct((reader, output), stop.child_token()).await {
            Ok(running) => {
                // First, since the server waits for the calls that are under way.
                stop.cancelled().await;
                conversations.dispose().await;
                running.waiting().await.map(drop).map_err(io::Error::other)
            }
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
                Ok(())
            }
            Err(error) => Err(io::Error::other(error)),
        };
        conversations.dispose().await;
        outcome
    }
}

/// JavaScript agents cut text inside an emoji, and a line with such a half would go unanswered.
async fn copy_lines(
    input: Input,
    mut writer: DuplexStream,
    stop: CancellationToken,
) -> io::Result<()> {
    let _stop = stop.drop_guard();
    let mut lines = BufReader::with_capacity(READ_SIZE, input).split(b'\n');
    while let Some(mut line) = lines.next_segment().await? {
        line.push(b'\n');
        writer.write_all(surrogates::encode(&String::from_utf8_lossy(&line)).as_bytes()).await?;
    }
    Ok(())
}
