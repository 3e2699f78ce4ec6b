//! What a permit shows of the things that extensions have registered, and of the bus.

use std::sync::Arc;

use carrel_contract::event::Event;
use carrel_contract::refusal::Refusal;
use carrel_runtime::wit::registry::Flag;

use super::Permit;
use crate::session::epoch::BusMessage;
use crate::session::instance::Item;
use crate::session::{Lease, bus};
use crate::types::{RegisteredCommand, RegisteredTool};

/// The service adds to what its instance has registered, or lists what the session's extensions offer.
pub(crate) trait UsesRegistry {}

impl<Service: UsesRegistry> Permit<Service> {
    pub(crate) fn register(&self, item: Item) -> Result<(), Refusal> {
        let is_offered = item.is_offered();
        self.epoch().register(self.instance(), item)?;
        self.announce_change(is_offered);
        Ok(())
    }

    /// Removes whatever `item` would replace.
    pub(crate) fn unregister(&self, item: &Item) {
        self.instance().registry.lock().remove(item);
        self.announce_change(item.is_offered());
    }

    fn announce_change(&self, is_offered: bool) {
        if is_offered && self.instance().has_started() {
            self.session().agent.registrations_changed();
        }
    }

    /// A flag that this extension declared.
    pub(crate) fn flag(&self, name: &str) -> Option<Flag> {
        self.instance().registry.lock().flag(name).cloned()
    }

    /// An event that this host sends.
    pub(crate) fn event(&self, name: &str) -> Option<Event<'_>> {
        self.session().host.events.find(name).ok()
    }

    pub(crate) fn tools(&self) -> Vec<RegisteredTool> {
        self.epoch().registrations(&self.session().host.events).tools
    }

    pub(crate) fn commands(&self) -> Vec<RegisteredCommand> {
        self.epoch().commands()
    }
}

/// The service sends on the session's bus.
pub(crate) trait UsesBus {}

impl<Service: UsesBus> Permit<Service> {
    /// `data` is valid JSON. The sender's `share` of the queue is held until every listener has returned.
    pub(crate) fn post(&self, channel: String, data: String, share: [Lease; 2]) {
        let sender = Some((Arc::clone(self.instance()), share));
        bus::post(self.session(), self.epoch(), Some(BusMessage { channel, data, sender }));
    }
}
