//! The cap on an instance's memory, and its share of the process's.

use std::sync::Arc;

use carrel_contract::limits::Limit;
use carrel_contract::report::FailureKind;
use wasmtime::ResourceLimiter;

use super::{Fault, Instance};
use crate::engine::{MEMORIES_IN_A_COMPONENT, MODULES_IN_A_COMPONENT, Room, TABLES_IN_A_COMPONENT};
use crate::owner::Owner;

/// An interpreter's initial memory is an image that all its instances share, and each dirties about
/// a sixteenth of it. Initial memory beyond what any interpreter has is counted in full.
const SHARED_IMAGE: usize = 32 << 20;
const DIRTIED_SHARE: usize = 16;

/// Sums every memory and table. Going past the cap stops the guest, rather than failing the
/// allocation, so that every language ends the same way and the report can name the limit.
pub(crate) struct MemoryLimiter<O: Owner> {
    instance: Arc<Instance<O>>,
    room: Room,
    total: usize,
}

impl<O: Owner> MemoryLimiter<O> {
    pub(crate) fn new(instance: &Arc<Instance<O>>, room: Room) -> Self {
        MemoryLimiter { instance: Arc::clone(instance), room, total: 0 }
    }

    fn grow(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool, Fault> {
        let limits = self.instance.limits();
        let growth = desired.saturating_sub(current);
        if self.total.saturating_add(growth) > limits.count(Limit::Memory) {
            return Err(self.instance.past_limit(Limit::Memory, "it ran out of memory"));
        }
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        let shared =
            if current == 0 { growth.min(SHARED_IMAGE.saturating_sub(self.total)) } else { 0 };
        let copied = if self.total == 0 { self.instance.definition.copied_data } else { 0 };
        let charge = growth - shared + shared / DIRTIED_SHARE + copied;
        self.room
            .memory
            .charge(charge as u64)
            .map_err(|cause| Fault::new(FailureKind::Limit, cause))?;
        self.total += growth;
        self.instance.account.add_memory(growth as u64);
        Ok(true)
    }
}

impl<O: Owner> ResourceLimiter for MemoryLimiter<O> {
    fn instances(&self) -> usize {
        MODULES_IN_A_COMPONENT as usize
    }

    fn memories(&self) -> usize {
        MEMORIES_IN_A_COMPONENT as usize
    }

    fn tables(&self) -> usize {
        TABLES_IN_A_COMPONENT as usize
    }

    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.grow(current, desired, maximum)?)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let bytes = |elements: usize| elements.saturating_mul(size_of::<usize>());
        Ok(self.grow(bytes(current), bytes(desired), maximum.map(bytes))?)
    }
}

impl<O: Owner> Drop for MemoryLimiter<O> {
    fn drop(&mut self) {
        self.instance.account.remove_memory(self.total as u64);
    }
}
