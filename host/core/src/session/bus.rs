//! The session's event bus: JSON, in order.

use std::collections::VecDeque;
use std::sync::Arc;

use carrel_contract::error::Error;
use carrel_contract::event::BUS;
use carrel_contract::limits::Limit;
use carrel_runtime::signal::until;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};

use super::{Epoch, Session, Shared};
use crate::checkpoint::Lease;
use crate::instance::{Handler, Instance, Pending, Topic};

/// Listeners start in order and then overlap, since one may be waiting for a later message. This
/// leaves most of an instance's calls for its gates and tools.
const LISTENERS_RUNNING: usize = 64;

pub(crate) struct Parcel {
    pub(crate) channel: String,
    /// Valid JSON.
    pub(crate) data: String,
    /// The sender, and its share of the queue. None for the agent.
    pub(crate) sender: Option<(Arc<Instance>, [Lease; 2])>,
}

#[derive(Default)]
pub(super) struct Bus {
    queue: VecDeque<Parcel>,
    state: State,
}

#[derive(Default, PartialEq, Eq)]
enum State {
    /// What is sent during activation waits until every listener has registered.
    #[default]
    Held,
    Idle,
    Delivering,
}

impl Bus {
    pub(super) fn is_delivering(&self) -> bool {
        self.state == State::Delivering
    }

    pub(super) fn clear(&mut self) {
        self.queue.clear();
    }
}

impl Session {
    /// Queues a bus message from the agent, for the extensions whose grants name this channel.
    pub fn publish(&self, channel: &str, data: &Value) -> Result<(), Error> {
        let (shared, epoch) = (self.shared(), self.shared().epoch());
        if shared.is_disposed() {
            return Err(Error::Disposed);
        }
        if epoch.bus.lock().queue.len() >= shared.host.limits.count(Limit::Queue) {
            return Err(Error::Busy("its bus has too many messages queued"));
        }
        shared.post(
            &epoch,
            Some(Parcel { channel: channel.to_owned(), data: data.to_string(), sender: None }),
        );
        Ok(())
    }
}

impl Shared {
    pub(super) fn open_bus(self: &Arc<Self>, epoch: &Arc<Epoch>) {
        epoch.bus.lock().state = State::Idle;
        self.post(epoch, None);
    }

    /// Queues the parcel, if there is one, and sees to it that the queue is being delivered.
    pub(crate) fn post(self: &Arc<Self>, epoch: &Arc<Epoch>, parcel: Option<Parcel>) {
        let mut bus = epoch.bus.lock();
        if epoch.closed.has_fired() {
            return;
        }
        bus.queue.extend(parcel);
        if bus.state == State::Idle && !bus.queue.is_empty() {
            bus.state = State::Delivering;
            drop(bus);
            self.runtime.spawn(
                Courier { session: Arc::clone(self), epoch: Arc::clone(epoch), is_done: false }
                    .run(),
            );
        } else {
            drop(bus);
            self.changed.notify_waiters();
        }
    }
}

struct Courier {
    session: Arc<Shared>,
    epoch: Arc<Epoch>,
    is_done: bool,
}

impl Drop for Courier {
    fn drop(&mut self) {
        if !self.is_done {
            self.epoch.bus.lock().state = State::Idle;
        }
        self.session.changed.notify_waiters();
    }
}

impl Courier {
    async fn run(mut self) {
        self.is_done = self.epoch.closed.unless(self.deliver_all()).await.is_some();
    }

    async fn deliver_all(&self) {
        let mut running = FuturesUnordered::new();
        loop {
            let next = match &mut *self.epoch.bus.lock() {
                bus if bus.queue.is_empty() && running.is_empty() => {
                    return bus.state = State::Idle;
                }
                bus => bus.queue.pop_front(),
            };
            let Some(parcel) = next.map(Arc::new) else {
                tokio::select! {
                    _ = running.next() => {}
                    () = until(&self.session.changed, || !self.epoch.bus.lock().queue.is_empty()) => {}
                }
                continue;
            };
            for (instance, handler, payload) in self.addressees(&parcel).await {
                if running.len() >= LISTENERS_RUNNING {
                    running.next().await;
                }
                match instance.submit(handler.call(&BUS.into(), payload)) {
                    Ok(pending) => running.push(heard(instance, pending, Arc::clone(&parcel))),
                    Err(fault) => drop(instance.fail(BUS, fault)),
                }
            }
        }
    }

    async fn addressees(&self, parcel: &Parcel) -> Vec<(Arc<Instance>, Handler, Arc<str>)> {
        let (Parcel { channel, data, .. }, sender) =
            (parcel, parcel.sender.as_ref().map(|(sender, _)| sender));
        let (data, mut addressees) =
            (serde_json::from_str::<Value>(data).unwrap_or_default(), Vec::new());
        match sender {
            // It was left out.
            Some(sender) if !sender.has_started() && !sender.is_alive() => return addressees,
            Some(sender) if sender.extension().permissions.names_channel(channel) => {
                self.session.agent.room().await;
                self.session.agent.publish(sender.name(), channel, &data);
            }
            _ => {}
        }
        let (topic, sender) = (Topic::Channel(channel.clone()), sender.map(|sender| sender.name()));
        for slot in self.epoch.slots.iter().filter(|slot| slot.is_subscribed(&topic)) {
            if sender.is_none() && !slot.extension.permissions().names_channel(channel) {
                continue;
            }
            let Ok(instance) = self.session.ready(&self.epoch, slot, BUS).await else { continue };
            let own =
                parcel.sender.as_ref().is_some_and(|(sender, _)| Arc::ptr_eq(sender, &instance));
            let payload = json!({"type": BUS, "channel": channel, "data": data, "sender": sender, "own": own});
            let payload: Arc<str> = payload.to_string().into();
            let registry = instance.registry.lock();
            addressees.extend(
                registry
                    .handlers(&topic)
                    .map(|handler| (Arc::clone(&instance), handler, Arc::clone(&payload))),
            );
        }
        addressees
    }
}

/// Keeps the parcel, and so its sender's share of the queue, until the listener has returned.
async fn heard(instance: Arc<Instance>, pending: Pending, _parcel: Arc<Parcel>) {
    if let Err(fault) = pending.reply(None).await {
        instance.fail(BUS, fault);
    }
}
