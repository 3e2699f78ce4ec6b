//! WASI's way to the imports.

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
use carrel_contract::refusal::Refusal;
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::definition::Definition;
use crate::instance::WasiNotes;
use crate::wit::types::Error;

pub(crate) type Erased = Box<dyn Any + Send>;

/// The checkpoint, for one instance.
pub(crate) trait Gate: Send + Sync {
    /// Calls an import with the tuple of its arguments.
    fn start(
        &self,
        name: &'static str,
        arguments: Erased,
    ) -> BoxFuture<'static, Result<Erased, Refusal>>;
    /// Records a refusal, and puts it in the guest's terms.
    fn explain(&self, name: &'static str, refusal: Refusal) -> Error;
    /// Counts memory that the host holds for the guest, until the result is dropped.
    fn lease(&self, bytes: usize) -> Result<Erased, Refusal>;
    fn definition(&self) -> &Definition;
    fn notes(&self) -> &WasiNotes;
}

/// A fault of the host's own, which costs the guest one call.
pub(crate) fn mismatch(name: &str) -> Refusal {
    Refusal::Unsupported(format!("the host has no import `{name}` of the type that WASI needs"))
}

pub(crate) fn message_of(error: Error) -> String {
    match error {
        Error::Stale(_) => Refusal::Stale.to_string(),
        Error::Cancelled => Refusal::Cancelled.to_string(),
        Error::Denied(denied) => denied.message,
        Error::Limit(limit) => limit.message,
        Error::Failed(failed) => failed.message,
        Error::Invalid(message) | Error::Unsupported(message) | Error::Busy(message) => message,
    }
}

#[derive(Clone)]
pub(crate) struct Host(Arc<dyn Gate>);

impl Host {
    pub(super) fn new(gate: Arc<dyn Gate>) -> Host {
        Host(gate)
    }

    pub(super) fn definition(&self) -> &Definition {
        self.0.definition()
    }

    pub(super) fn notes(&self) -> &WasiNotes {
        self.0.notes()
    }

    pub(crate) fn call<Answer: 'static>(
        &self,
        name: &'static str,
        arguments: impl Any + Send,
    ) -> BoxFuture<'static, Result<Answer, Error>> {
        let work = self.0.start(name, Box::new(arguments));
        let host = self.clone();
        Box::pin(async move {
            let answer =
                work.await.and_then(|answer| answer.downcast().map_err(|_| mismatch(name)));
            answer.map(|answer| *answer).map_err(|refusal| host.refuse(name, refusal))
        })
    }

    /// For an import that answers at once, where WASI has no way to fail.
    pub(super) fn call_now<Answer: 'static>(
        &self,
        name: &'static str,
        arguments: impl Any + Send,
    ) -> Option<Answer> {
        let answer = self.0.start(name, Box::new(arguments)).now_or_never()?.ok()?;
        Some(*answer.downcast().ok()?)
    }

    pub(super) fn refuse(&self, name: &'static str, refusal: Refusal) -> Error {
        let error = self.0.explain(name, refusal);
        self.notes().keep_refusal(error.clone());
        error
    }

    pub(super) fn lease(&self, bytes: usize) -> Result<Erased, Error> {
        self.0.lease(bytes).map_err(|refusal| self.refuse("read", refusal))
    }

    /// Counts `data` against the guest's limit until it has taken the last of it.
    pub(super) fn hold(&self, data: Vec<u8>) -> Result<Bytes, Error> {
        Ok(Bytes::from_owner(Held { _lease: self.lease(data.len())?, data }))
    }

    /// `closer` is the import that frees `id`.
    pub(super) fn own(&self, id: u32, closer: &'static str) -> Arc<Owned> {
        Arc::new(Owned { host: self.clone(), id, closer })
    }
}

struct Held {
    data: Vec<u8>,
    _lease: Erased,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

/// An open file, body, socket or server, which is closed when this is dropped.
pub(super) struct Owned {
    pub(super) host: Host,
    pub(super) id: u32,
    closer: &'static str,
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.host.call_now::<()>(self.closer, (self.id,));
    }
}
