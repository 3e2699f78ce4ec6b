//! What happens in a session, and what a handler may answer; start from [`Context::on`].
//!
//! Events have Pi's names and shapes. Fields that the SDK does not know are passed over, and
//! fields that the agent leaves out read as empty. Each event names the capability needed to see
//! it; [`Timing`] needs none. An answer carries only what was set on it, and each thing that can
//! be set names any further capability that it needs.
//!
//! These types hold a whole payload. For one that has the conversation in it, such as [`ModelContext`]
//! or [`TurnEnd`], [`Context::on_lazily`] costs only what the handler reads.

mod answers;
mod generated;
mod shell;

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use self::generated::*;
pub use self::shell::ShellJob;
use crate::bindings::host::registry::{self, Interest};
use crate::dispatch::{self, Callback, Key, json_callback};
use crate::{Context, Error, Result};

/// The payload of an event. Implement it for an event that an embedder adds.
///
/// ```
/// use carrel_guest::event::{Answer, Event};
///
/// #[derive(serde::Deserialize)]
/// struct BeforeDeploy {
///     target: String,
/// }
///
/// impl Event for BeforeDeploy {
///     const NAME: &'static str = "before_deploy";
/// }
///
/// #[derive(serde::Serialize)]
/// struct Hold {
///     cancel: bool,
/// }
///
/// impl Answer<BeforeDeploy> for Hold {}
/// ```
pub trait Event: DeserializeOwned + 'static {
    /// The event's name, such as `tool_call`.
    const NAME: &'static str;

    /// Whether to ask only that it happened, as [`Timing`] does.
    #[doc(hidden)]
    const TIMING_ONLY: bool = false;
}

/// What a handler of `E` may return. `()` and `None` say nothing, and a [`Value`] is sent as it is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an answer to the event `{E}`",
    note = "the event's documentation names its answer; `Ok(())` suits any event"
)]
pub trait Answer<E>: Serialize {}

impl<E> Answer<E> for () {}
impl<E> Answer<E> for Value {}
impl<E, A: Answer<E>> Answer<E> for Option<A> {}

/// Only the fact that `E` happened, with no content and no say. Needs only the baseline.
///
/// ```
/// # use carrel_guest::event::{AgentEnd, Timing};
/// # fn activate(ctx: carrel_guest::Context) -> carrel_guest::Result {
/// ctx.on(async |_: Timing<AgentEnd>, ctx| ctx.notify("Done"))?;
/// # Ok(()) }
/// ```
pub struct Timing<E>(PhantomData<E>);

impl<E: Event> Event for Timing<E> {
    const NAME: &'static str = E::NAME;
    const TIMING_ONLY: bool = true;
}

impl<'de, E> Deserialize<'de> for Timing<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Timing<E>, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Timing(PhantomData))
    }
}

impl<E: Event> fmt::Debug for Timing<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Timing").field(&E::NAME).finish()
    }
}

/// Reads `null` as it reads a missing field.
fn or_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(
    field: D,
) -> Result<T, D::Error> {
    Option::deserialize(field).map(Option::unwrap_or_default)
}

/// A handler or listener in place. It ends with the instance; dropping this does not end it.
#[derive(Debug)]
pub struct Subscription {
    ctx: Context,
    id: u32,
}

impl Subscription {
    pub(crate) fn new(ctx: &Context, id: u32, callback: Callback) -> Subscription {
        dispatch::insert(Key::Handler(id), callback);
        Subscription { ctx: ctx.clone(), id }
    }

    /// Ends it. A call that is under way finishes.
    pub fn cancel(self) -> Result {
        registry::unsubscribe(self.ctx.raw(), self.id).map_err(Error::refused)?;
        dispatch::remove(&Key::Handler(self.id));
        Ok(())
    }
}

/// Events.
impl Context {
    /// Has `handler` called for each event of the type that it takes. Fails if the extension may
    /// not see that event.
    ///
    /// ```
    /// # use carrel_guest::event::SessionStart;
    /// # fn activate(ctx: carrel_guest::Context) -> carrel_guest::Result {
    /// ctx.on(async |start: SessionStart, ctx| ctx.notify(&format!("Here: {}", start.reason)))?;
    /// # Ok(()) }
    /// ```
    pub fn on<E: Event, A: Answer<E>>(
        &self,
        handler: impl AsyncFn(E, Context) -> Result<A> + 'static,
    ) -> Result<Subscription> {
        let interest = if E::TIMING_ONLY { Interest::Timing } else { Interest::Content };
        self.subscribe(E::NAME, interest, json_callback("reading the event", handler))
    }

    /// As [`Context::on`], for an event named at run time, with any type of payload and answer.
    pub fn on_named<E: DeserializeOwned, A: Serialize>(
        &self,
        name: &str,
        handler: impl AsyncFn(E, Context) -> Result<A> + 'static,
    ) -> Result<Subscription> {
        self.subscribe(name, Interest::Content, json_callback("reading the event", handler))
    }

    fn subscribe(&self, name: &str, interest: Interest, handler: Callback) -> Result<Subscription> {
        let id = dispatch::next_id();
        registry::subscribe(self.raw(), name, id, interest).map_err(Error::refused)?;
        Ok(Subscription::new(self, id, handler))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::*;

    #[test]
    fn an_event_from_a_newer_agent_still_reads() {
        let start: SessionStart = from_value(json!({"reason": "thaw", "novel": [1]})).unwrap();
        assert_eq!((start.reason.as_str(), start.previous_session_file), ("thaw", None));
    }

    #[test]
    fn an_answer_holds_only_what_was_set() {
        assert_eq!(to_value(Verdict::allow()).unwrap(), Value::Null);
        assert_eq!(to_value(ResultEdit::new().error(true)).unwrap(), json!({"isError": true}));
    }
}
