//! A response body on its way to the guest.
//!
//! A task reads a little ahead. A short body therefore frees its connection even if the guest
//! never asks for it, and the deadline holds while the guest is not reading.

use std::sync::Arc;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio::time::timeout_at;
use url::Url;

use super::{Deadline, Place, describe, origin};
use crate::System;
use crate::errors::failed;
use crate::meter::{Meter, Share};

/// The client's pieces are at most about 400 KiB.
const PIECES_AHEAD: usize = 4;

type Piece = (Vec<u8>, Share);
type Outcome = oneshot::Receiver<Result<(), Refusal>>;

/// Dropping it ends the exchange.
pub(super) struct Body {
    incoming: Mutex<(mpsc::Receiver<Piece>, Outcome)>,
    task: AbortHandle,
    _unread: Share,
}

impl Body {
    pub(super) fn receive(
        system: &System,
        body: Incoming,
        url: &Url,
        deadline: Deadline,
        place: Place,
        unread: Share,
    ) -> Result<Body, Refusal> {
        let (limits, buffered) = (Arc::clone(&system.limits), system.buffered.clone());
        check_size(&limits, body.size_hint().lower())?;
        let origin = origin(url);
        let (sender, pieces) = mpsc::channel(PIECES_AHEAD);
        let (finish, outcome) = oneshot::channel();
        let task = tokio::spawn(async move {
            let pumping = pump(body, &origin, &sender, &limits, &buffered);
            let pumped = timeout_at(deadline.at, pumping).await;
            drop(place);
            _ = finish.send(pumped.unwrap_or(Err(deadline.refusal)));
        });
        Ok(Body {
            incoming: Mutex::new((pieces, outcome)),
            task: task.abort_handle(),
            _unread: unread,
        })
    }

    pub(super) async fn next(&self) -> Result<Option<Vec<u8>>, Refusal> {
        let (pieces, outcome) = &mut *self.incoming.lock().await;
        match pieces.recv().await {
            Some((data, _share)) => Ok(Some(data)),
            // Only an outcome that says so makes it the end, or a cut body would pass for whole.
            None => outcome.try_recv().unwrap_or(Err(Refusal::Cancelled)).map(|()| None),
        }
    }

    pub(super) fn abandon(&self) {
        self.task.abort();
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        self.abandon();
    }
}

async fn pump(
    mut body: Incoming,
    origin: &str,
    sender: &mpsc::Sender<Piece>,
    limits: &Limits,
    buffered: &Meter,
) -> Result<(), Refusal> {
    let mut size = 0;
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| {
            let (code, reason) = describe(&error);
            failed(code, origin, &reason)
        })?;
        // Any other frame holds trailers, which `fetch` does not show either.
        let Ok(data) = frame.into_data() else { continue };
        size += data.len() as u64;
        check_size(limits, size)?;
        for data in data.chunks(limits.count(Limit::ValueSize).max(1)) {
            let room = sender.reserve().await.map_err(|_| Refusal::Cancelled)?;
            room.send((data.to_vec(), buffered.hold(data.len())?));
        }
    }
    Ok(())
}

fn check_size(limits: &Limits, size: u64) -> Result<(), Refusal> {
    if size > limits.get(Limit::ResponseSize) {
        return Err(Refusal::limit(limits, Limit::ResponseSize, "the response is too large"));
    }
    Ok(())
}
