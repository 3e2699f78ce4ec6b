//! Answering one request to an HTTP server.

use bytes::Bytes;
use carrel_contract::refusal::Refusal;
use hyper::Response;
use hyper::upgrade::OnUpgrade;
use parking_lot::Mutex;
use rustix::io::Errno;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{PIECE_SIZE, SUBJECT};
use crate::errors::failure;
use crate::stream::Writer;

/// The way back to the client of one request.
pub(super) struct Reply {
    /// Until the head is sent.
    pub(super) head: Mutex<Option<oneshot::Sender<Response<()>>>>,
    pub(super) upgrade: Mutex<Option<OnUpgrade>>,
    pub(super) hung_up: CancellationToken,
}

impl Reply {
    pub(super) fn check_begun(&self) -> Result<(), Refusal> {
        if self.head.lock().is_some() {
            return Err(Refusal::invalid(
                "a response's head comes before its body; call `respond`",
            ));
        }
        Ok(())
    }

    pub(super) async fn write(&self, body: &Writer<Bytes>, data: &[u8]) -> Result<(), Refusal> {
        self.check_begun()?;
        for piece in data.chunks(PIECE_SIZE) {
            // The body is also dropped when no more is wanted, as in an answer to `HEAD`.
            if body.send(Bytes::copy_from_slice(piece)).await.is_err() {
                break;
            }
        }
        if self.hung_up.is_cancelled() { Err(failure(Errno::PIPE, SUBJECT)) } else { Ok(()) }
    }

    pub(super) fn send_head(&self, head: Response<()>) -> Result<(), Refusal> {
        let sender = self.head.lock().take();
        let sender = sender.ok_or_else(|| Refusal::invalid("the request has been answered"))?;
        sender.send(head).map_err(|_| failure(Errno::PIPE, SUBJECT))
    }
}
