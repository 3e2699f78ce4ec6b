//! The session's event bus.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bindings::host::bus;
use crate::context::to_json;
use crate::dispatch::{self, json_callback};
use crate::event::Subscription;
use crate::{Context, Error, Result};

/// What a listener is given.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct BusMessage<T = Value> {
    /// The channel that it was sent on.
    pub channel: String,
    /// What was sent.
    pub data: T,
    /// The extension that sent it, or `None` for the agent.
    pub sender: Option<String>,
    /// Whether this extension sent it.
    pub own: bool,
}

/// The bus, on which the extensions of one session talk. Needs `bus` for the channel.
impl Context {
    /// Queues a message and returns. Messages arrive in order, at the sender's own listeners too.
    pub fn emit(&self, channel: &str, data: impl Serialize) -> Result {
        bus::emit(self.raw(), channel, &to_json(&data)?).map_err(Error::refused)
    }

    /// Has `listener` called with each message on a channel.
    pub fn listen<T: DeserializeOwned>(
        &self,
        channel: &str,
        listener: impl AsyncFn(BusMessage<T>, Context) -> Result + 'static,
    ) -> Result<Subscription> {
        let id = dispatch::next_id();
        bus::listen(self.raw(), channel, id).map_err(Error::refused)?;
        Ok(Subscription::new(self, id, json_callback("reading the bus message", listener)))
    }
}
