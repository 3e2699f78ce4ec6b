//! One thing that a guest reads and writes.

use std::sync::Arc;

use bytes::Bytes;
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::reply::Reply;
use super::{PIECE_SIZE, SUBJECT};
use crate::System;
use crate::budget::{Budget, Reservation, Slot};
use crate::errors::{OrFail, failed, failure};
use crate::http::Scrubber;
use crate::stream::{self, Reader, Writer};

/// Each counts against `queue-size` until it is read.
pub(super) type Piece = (Vec<u8>, Reservation);

pub(super) struct Socket {
    input: Reader<Piece>,
    output: Mutex<Output>,
    closed: CancellationToken,
    /// For a request to an HTTP server.
    pub(super) reply: Option<Reply>,
    _slot: Arc<Slot>,
}

pub(super) enum Output {
    Connection(Box<dyn AsyncWrite + Send + Unpin>),
    ResponseBody(Writer<Bytes>),
    Finished,
}

impl Socket {
    pub(super) fn new(input: Reader<Piece>, output: Output, slot: Arc<Slot>) -> Socket {
        let closed = CancellationToken::new();
        Socket { input, output: Mutex::new(output), closed, reply: None, _slot: slot }
    }

    pub(super) fn over(
        system: &System,
        connection: impl AsyncRead + AsyncWrite + Send + 'static,
        scrubber: Scrubber,
        slot: Arc<Slot>,
    ) -> Socket {
        let (source, sink) = tokio::io::split(connection);
        let buffered = system.buffered.clone();
        let input = stream::spawn(1, |pieces| relay(source, scrubber, buffered, pieces));
        Socket::new(input, Output::Connection(Box::new(sink)), slot)
    }

    pub(super) async fn read(&self) -> Result<Option<Vec<u8>>, Refusal> {
        Ok(self.input.next().await?.map(|(data, _reservation)| data))
    }

    pub(super) async fn write(&self, data: &[u8]) -> Result<(), Refusal> {
        self.unless_closed(async {
            match &mut *self.output.lock().await {
                Output::Connection(sink) => {
                    sink.write_all(data).await.or_fail(SUBJECT)?;
                    sink.flush().await.or_fail(SUBJECT)
                }
                Output::ResponseBody(body) => self.reply()?.write(body, data).await,
                Output::Finished => Err(failure(Errno::PIPE, SUBJECT)),
            }
        })
        .await
    }

    pub(super) async fn finish(&self) -> Result<(), Refusal> {
        self.unless_closed(async {
            let mut output = self.output.lock().await;
            match &mut *output {
                Output::Connection(sink) => sink.shutdown().await.or_fail(SUBJECT)?,
                Output::ResponseBody(body) => {
                    self.reply()?.check_begun()?;
                    body.finish(Ok(()));
                }
                Output::Finished => {}
            }
            *output = Output::Finished;
            Ok(())
        })
        .await
    }

    pub(super) fn close(&self) {
        self.closed.cancel();
        self.input.cancel();
    }

    pub(super) fn reply(&self) -> Result<&Reply, Refusal> {
        self.reply.as_ref().ok_or_else(|| Refusal::invalid("that socket is not an HTTP request"))
    }

    pub(super) async fn unless_closed<T>(
        &self,
        work: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        self.closed.run_until_cancelled(work).await.unwrap_or(Err(Refusal::Cancelled))
    }
}

/// Passes on all that comes from `source`.
pub(super) async fn relay(
    mut source: impl AsyncRead + Unpin,
    mut scrubber: Scrubber,
    buffered: Budget,
    pieces: Arc<Writer<Piece>>,
) -> Result<(), Refusal> {
    let mut buffer = vec![0; PIECE_SIZE];
    loop {
        let reading = source.read(&mut buffer);
        let read = match scrubber.patience() {
            Some(patience) => timeout(patience, reading).await.ok(),
            None => Some(reading.await),
        };
        let count = read.transpose().map_err(|error| match error.kind() {
            // A TLS peer that left without saying so, after which the data may be cut off.
            std::io::ErrorKind::UnexpectedEof => {
                failed("ECONNRESET", SUBJECT, "the other side did not end TLS properly")
            }
            _ => failure(error, SUBJECT),
        })?;
        let data = match count {
            None | Some(0) => scrubber.flush(),
            Some(count) => scrubber.pass(&buffer[..count]),
        };
        if !data.is_empty() {
            let reservation = buffered.reserve(data.len())?;
            pieces.send((data, reservation)).await?;
        }
        if count == Some(0) {
            return Ok(());
        }
    }
}
