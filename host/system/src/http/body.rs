//! A response body on its way to the guest.
//!
//! A task reads a little ahead. A short body therefore frees its connection even if the guest
//! never asks for it, and the deadline holds while the guest is not reading.

use std::sync::Arc;

use bytes::Bytes;
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};

use super::decode::Decoder;
use super::{Deadline, Scrubber, describe};
use crate::System;
use crate::budget::{Budget, Reservation, Slot};
use crate::errors::failed;
use crate::stream::{self, Reader, Writer};

/// The client's pieces are at most about 400 KiB.
const PIECES_AHEAD: usize = 4;

type Piece = (Vec<u8>, Reservation);

/// Each piece counts against `queue-size` until it is read. Dropping this ends the exchange.
pub(super) type Body = Reader<Piece>;

/// A body as it comes, and what to do to it.
pub(super) struct Source {
    pub(super) body: Incoming,
    pub(super) origin: String,
    pub(super) decoder: Option<Decoder>,
    pub(super) scrubber: Scrubber,
}

struct Sink {
    pieces: Arc<Writer<Piece>>,
    limits: Arc<Limits>,
    buffered: Budget,
    size: u64,
}

pub(super) fn receive(
    system: &System,
    source: Source,
    deadline: Deadline,
    slot: Arc<Slot>,
) -> Result<Body, Refusal> {
    let limits = Arc::clone(&system.limits);
    let buffered = system.buffered.clone();
    check_size(&limits, source.body.size_hint().lower())?;
    Ok(stream::spawn(PIECES_AHEAD, |pieces| {
        deadline.limit(async move {
            let _slot = slot;
            source.pour(Sink { pieces, limits, buffered, size: 0 }).await
        })
    }))
}

impl Source {
    async fn pour(mut self, mut sink: Sink) -> Result<(), Refusal> {
        let mut received = 0;
        while let Some(frame) = self.body.frame().await {
            let frame = frame.map_err(|error| {
                let (code, reason) = describe(&error);
                failed(code, &self.origin, &reason)
            })?;
            // Any other frame holds trailers, which `fetch` does not show either.
            let Ok(data) = frame.into_data() else { continue };
            received += data.len() as u64;
            check_size(&sink.limits, received)?;
            self.pass(Some(data), &mut sink).await?;
        }
        self.pass(None, &mut sink).await?;
        sink.send(&self.scrubber.flush()).await
    }

    async fn pass(&mut self, data: Option<Bytes>, sink: &mut Sink) -> Result<(), Refusal> {
        let Some(decoder) = &mut self.decoder else {
            return sink.send(&self.scrubber.pass(&data.unwrap_or_default())).await;
        };
        let corrupt = |_| failed("Z_DATA_ERROR", &self.origin, "the body cannot be decompressed");
        decoder.push(data).map_err(corrupt)?;
        while let Some(piece) = decoder.pull().map_err(corrupt)? {
            sink.send(&self.scrubber.pass(&piece)).await?;
        }
        Ok(())
    }
}

impl Sink {
    async fn send(&mut self, data: &[u8]) -> Result<(), Refusal> {
        self.size += data.len() as u64;
        check_size(&self.limits, self.size)?;
        for data in data.chunks(self.limits.count(Limit::ValueSize).max(1)) {
            self.pieces.send((data.to_vec(), self.buffered.reserve(data.len())?)).await?;
        }
        Ok(())
    }
}

fn check_size(limits: &Limits, size: u64) -> Result<(), Refusal> {
    if size > limits.get(Limit::ResponseSize) {
        return Err(Refusal::limit(limits, Limit::ResponseSize, "the response is too large"));
    }
    Ok(())
}
