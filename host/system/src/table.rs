//! The numbers by which a guest names its open files, children and response bodies.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;

/// Entries by id. An id is never used twice, so a late call cannot reach a newer entry.
pub(crate) struct Table<T> {
    noun: &'static str,
    /// `None` once closed.
    entries: Mutex<Option<HashMap<u32, Arc<T>>>>,
    last_id: AtomicU64,
}

impl<T> Table<T> {
    pub(crate) fn new(noun: &'static str) -> Table<T> {
        Table { noun, entries: Mutex::new(Some(HashMap::new())), last_id: AtomicU64::new(0) }
    }

    pub(crate) fn insert(&self, entry: T) -> Result<u32, Refusal> {
        let id = u32::try_from(self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let id = id.map_err(|_| Refusal::invalid("every id has been used"))?;
        self.entries.lock().as_mut().ok_or(Refusal::Stale)?.insert(id, Arc::new(entry));
        Ok(id)
    }

    pub(crate) fn get(&self, id: u32) -> Result<Arc<T>, Refusal> {
        let entry = self.entries.lock().as_ref().ok_or(Refusal::Stale)?.get(&id).cloned();
        entry.ok_or_else(|| self.unknown(id))
    }

    pub(crate) fn remove(&self, id: u32) -> Result<Arc<T>, Refusal> {
        let entry = self.entries.lock().as_mut().ok_or(Refusal::Stale)?.remove(&id);
        entry.ok_or_else(|| self.unknown(id))
    }

    pub(crate) fn close(&self) {
        let entries = self.entries.lock().take();
        drop(entries);
    }

    fn unknown(&self, id: u32) -> Refusal {
        Refusal::invalid(format_args!("there is no {} {id}; it may have ended", self.noun))
    }
}
