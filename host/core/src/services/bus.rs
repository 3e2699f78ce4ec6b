//! Sending and hearing bus messages.

use carrel_contract::capability::{Capability, Grant};
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::instance::Quota;

use super::names::check_name;
use crate::session::{self, Handler, Interface, Item, Topic, UsesBus, UsesRegistry};

pub(super) struct Bus;

impl UsesBus for Bus {}
impl UsesRegistry for Bus {}

type Permit = session::Permit<Bus>;
type Needs<Arguments> = session::Needs<Bus, Arguments>;

pub(super) fn link(mut interface: Interface<'_, Bus>) -> wasmtime::Result<()> {
    interface.immediate(
        "emit",
        Needs::scoped(may_use).before_start().rate(Limit::BusRate),
        emit,
    )?;
    interface.immediate(
        "listen",
        Needs::scoped(may_use).registers(),
        |permit, (channel, id): (String, u32)| {
            permit.register(Item::Handler(
                Topic::Channel(channel),
                Handler { id, interest: session::Interest::Content },
            ))
        },
    )
}

fn may_use<Rest>(permit: &Permit, (channel, _): &(String, Rest)) -> Result<Option<Grant>, Refusal> {
    check_name("a channel's name", channel, "no spaces", |_| true)?;
    permit.permissions().check_channel(channel)?;
    Ok(Some(Grant::exactly(Capability::Bus, channel).unwrap_or_else(|| Capability::Bus.into())))
}

fn emit(permit: &Permit, (channel, data): (String, String)) -> Result<(), Refusal> {
    let share = [permit.lease(Quota::Queue, 1)?, permit.lease(Quota::QueueSize, data.len())?];
    // Kept as text, which is what the quota counted.
    let data = json::parse(&data, permit.limits(), "the message")?.to_string();
    permit.post(channel, data, share);
    Ok(())
}
