//! A response body on its way to the guest.
//!
//! A task reads a little ahead. A short body therefore frees its connection even if the guest
//! never asks for it, and the deadline holds while the guest is not reading.

use std::sync::Arc;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};

use super::{Deadline, describe};
use crate::System;
use crate::budget::{Reservation, Slot};
use crate::errors::failed;
use crate::stream::{self, Reader};

/// The client's pieces are at most about 400 KiB.
const PIECES_AHEAD: usize = 4;

/// Each piece counts against `queue-size` until it is read. Dropping this ends the exchange.
pub(super) type Body = Reader<(Vec<u8>, Reservation)>;

pub(super) fn receive(
    system: &System,
    mut body: Incoming,
    origin: String,
    deadline: Deadline,
    slot: Arc<Slot>,
) -> Result<Body, Refusal> {
    let limits = Arc::clone(&system.limits);
    let buffered = system.buffered.clone();
    check_size(&limits, body.size_hint().lower())?;
    Ok(stream::spawn(PIECES_AHEAD, |pieces| {
        deadline.limit(async move {
            let _slot = slot;
            let mut size = 0;
            while let Some(frame) = body.frame().await {
                let frame = frame.map_err(|error| {
                    let (code, reason) = describe(&error);
                    failed(code, &origin, &reason)
                })?;
                // Any other frame holds trailers, which `fetch` does not show either.
                let Ok(data) = frame.into_data() else { continue };
                size += data.len() as u64;
                check_size(&limits, size)?;
                for data in data.chunks(limits.count(Limit::ValueSize).max(1)) {
                    pieces.send((data.to_vec(), buffered.reserve(data.len())?)).await?;
                }
            }
            Ok(())
        })
    }))
}

fn check_size(limits: &Limits, size: u64) -> Result<(), Refusal> {
    if size > limits.get(Limit::ResponseSize) {
        return Err(Refusal::limit(limits, Limit::ResponseSize, "the response is too large"));
    }
    Ok(())
}
