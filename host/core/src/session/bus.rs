//! The session's event bus: JSON, in order.

use std::sync::Arc;

use carrel_contract::error::Error;
use carrel_contract::event::BUS;
use carrel_contract::limits::Limit;
use carrel_contract::value::SharedValue;
use carrel_runtime::instance::Fault;
use carrel_runtime::signal::until;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};

use super::epoch::{BusMessage, BusState, Epoch};
use super::instance::{Handler, Topic};
use super::role::handler_call;
use super::{Instance, Pending, Session, Shared, restart};

/// Listeners start in order and then overlap, since one may be waiting for a later message. This
/// leaves most of an instance's calls for its gates and tools.
const LISTENERS_RUNNING: usize = 64;

impl Session {
    /// Queues a bus message from the agent, for the extensions whose grants name this channel.
    pub fn publish(&self, channel: &str, data: &Value) -> Result<(), Error> {
        let shared = self.shared();
        let epoch = self.shared().epoch();
        if shared.is_disposed() {
            return Err(Error::Disposed);
        }
        if epoch.bus.lock().queue.len() >= shared.host.limits.count(Limit::Queue) {
            return Err(Error::Busy("its bus has too many messages queued"));
        }
        post(
            shared,
            &epoch,
            Some(BusMessage { channel: channel.to_owned(), data: data.to_string(), sender: None }),
        );
        Ok(())
    }
}

pub(super) fn open(session: &Arc<Shared>, epoch: &Arc<Epoch>) {
    epoch.bus.lock().state = BusState::Idle;
    post(session, epoch, None);
}

/// Queues the message, if there is one, and sees to it that the queue is being delivered.
pub(super) fn post(session: &Arc<Shared>, epoch: &Arc<Epoch>, message: Option<BusMessage>) {
    let mut bus = epoch.bus.lock();
    if epoch.closed.has_fired() {
        return;
    }
    bus.queue.extend(message);
    if bus.state == BusState::Idle && !bus.queue.is_empty() {
        bus.state = BusState::Delivering;
        drop(bus);
        session.runtime.spawn(
            Delivery { session: Arc::clone(session), epoch: Arc::clone(epoch), is_done: false }
                .run(),
        );
    } else {
        drop(bus);
        session.changed.notify_waiters();
    }
}

struct Delivery {
    session: Arc<Shared>,
    epoch: Arc<Epoch>,
    is_done: bool,
}

impl Drop for Delivery {
    fn drop(&mut self) {
        if !self.is_done {
            self.epoch.bus.lock().state = BusState::Idle;
        }
        self.session.changed.notify_waiters();
    }
}

impl Delivery {
    async fn run(mut self) {
        self.is_done = self.epoch.closed.unless(self.deliver_all()).await.is_some();
    }

    async fn deliver_all(&self) {
        let mut running = FuturesUnordered::new();
        loop {
            let next = match &mut *self.epoch.bus.lock() {
                bus if bus.queue.is_empty() && running.is_empty() => {
                    bus.state = BusState::Idle;
                    return;
                }
                bus => bus.queue.pop_front(),
            };
            let Some(message) = next.map(Arc::new) else {
                tokio::select! {
                    _ = running.next() => {}
                    () = until(&self.session.changed, || !self.epoch.bus.lock().queue.is_empty()) => {}
                }
                continue;
            };
            for (instance, handler, payload) in self.listeners(&message).await {
                if running.len() >= LISTENERS_RUNNING {
                    running.next().await;
                }
                let call = handler_call(&instance, handler, &BUS.into(), payload, || 0);
                match call.map_err(Fault::from).and_then(|call| instance.submit(call)) {
                    Ok(pending) => running.push(heard(instance, pending, Arc::clone(&message))),
                    Err(fault) => drop(instance.fail(BUS, fault)),
                }
            }
        }
    }

    async fn listeners(&self, message: &BusMessage) -> Vec<(Arc<Instance>, Handler, SharedValue)> {
        let BusMessage { channel, data, .. } = message;
        let sender = message.sender.as_ref().map(|(sender, _)| sender);
        let data = serde_json::from_str::<Value>(data).unwrap_or_default();
        let mut listeners = Vec::new();
        match sender {
            // It was left out.
            Some(sender) if !sender.has_started() && !sender.is_alive() => return listeners,
            Some(sender) if sender.permissions.names_channel(channel) => {
                self.session.agent.room().await;
                self.session.agent.publish(sender.name(), channel, &data);
            }
            _ => {}
        }
        let topic = Topic::Channel(channel.clone());
        let sender = sender.map(|sender| sender.name());
        for slot in self.epoch.slots.iter().filter(|slot| slot.is_subscribed(&topic)) {
            if sender.is_none() && !slot.with_permissions(|it| it.names_channel(channel)) {
                continue;
            }
            let Ok(instance) = restart::ready(&self.session, &self.epoch, slot, BUS).await else {
                continue;
            };
            let own =
                message.sender.as_ref().is_some_and(|(sender, _)| Arc::ptr_eq(sender, &instance));
            let payload = json!({"type": BUS, "channel": channel, "data": data, "sender": sender, "own": own});
            let payload = SharedValue::of_text(payload.to_string().into());
            let registry = instance.registry.lock();
            listeners.extend(
                registry
                    .handlers(&topic)
                    .map(|handler| (Arc::clone(&instance), handler, payload.clone())),
            );
        }
        listeners
    }
}

/// Keeps the message, and so its sender's share of the queue, until the listener has returned.
async fn heard(instance: Arc<Instance>, pending: Pending, _message: Arc<BusMessage>) {
    if let Err(fault) = pending.reply(None).await {
        instance.fail(BUS, fault);
    }
}
