//! The payloads and histories that one instance may read part by part, and refer to in its answers.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use carrel_contract::value::{Places, SharedValue};
use carrel_runtime::engine::{Admission, MemoryShare};
use parking_lot::Mutex;
use uuid::Uuid;

/// What even the smallest payload counts for, so that their number is bounded too.
const OVERHEAD: usize = 256;
/// What the name of a history starts with. A payload's is a number.
const HISTORY: &str = "history";

#[derive(Default)]
pub(crate) struct Given(Mutex<State>);

#[derive(Default)]
struct State {
    /// Most instances are never given anything.
    table: Option<Box<Table>>,
    /// The handlers' calls whose answers have yet to be judged, oldest first.
    answering: Vec<u64>,
    last_call: u64,
}

struct Table {
    marker: String,
    values: HashMap<String, Kept>,
    last_name: u64,
    /// The newest payload, and its weight. It counts only if it is still kept when the next one comes.
    newest: Option<(String, usize)>,
    /// What the guest has released, and the newest call whose answer may still refer to it.
    released: VecDeque<(u64, String)>,
    charged: usize,
    memory: MemoryShare,
}

struct Kept {
    value: SharedValue,
    charged: usize,
    is_releasable: bool,
}

/// While this lives, what the guest releases stays for the call's answer to refer to.
pub(crate) struct Answering<'a> {
    given: &'a Given,
    call: u64,
}

impl Given {
    /// Keeps a payload until the guest releases it, and gives its place.
    pub(crate) fn payload(
        &self,
        value: SharedValue,
        weight: usize,
        limits: &Limits,
        admission: &Arc<Admission>,
    ) -> Result<String, Refusal> {
        let mut state = self.0.lock();
        let table = state.table(admission);
        table.charge_newest(limits)?;
        table.last_name += 1;
        let name = table.last_name.to_string();
        table.values.insert(name.clone(), Kept { value, charged: 0, is_releasable: true });
        let place = [&*table.marker, &name].concat();
        table.newest = Some((name, weight + OVERHEAD));
        Ok(place)
    }

    /// Keeps the entries that an epoch has listed, in place of its shorter list, and gives their place.
    pub(crate) fn history(
        &self,
        epoch: u64,
        value: SharedValue,
        admission: &Arc<Admission>,
    ) -> String {
        let mut state = self.0.lock();
        let table = state.table(admission);
        let name = format!("{HISTORY}{epoch}");
        let place = [&*table.marker, &name].concat();
        table.values.insert(name, Kept { value, charged: 0, is_releasable: false });
        place
    }

    pub(crate) fn find(
        &self,
        place: &str,
        limits: &Limits,
    ) -> Result<Option<SharedValue>, Refusal> {
        let state = self.0.lock();
        let never_given = || Refusal::invalid("there is no such place: it was given no value");
        let table = state.table.as_ref().ok_or_else(never_given)?;
        let named = |name: &str| table.value(name);
        Places::new(&table.marker, &named, limits.count(Limit::ValueSize)).find(place)
    }

    /// An answer to `payload` with what it refers to, or none if it refers to nothing.
    pub(crate) fn resolve(
        &self,
        answer: &SharedValue,
        payload: &SharedValue,
        limits: &Limits,
    ) -> Result<Option<SharedValue>, Refusal> {
        let state = self.0.lock();
        let Some(table) = &state.table else { return Ok(None) };
        let named = |name: &str| table.value(name);
        // A part of an earlier payload would keep that alive after its release, and so uncounted.
        let is_earlier = |name: &str| {
            !name.starts_with(HISTORY) && named(name).is_some_and(|value| !value.is(payload))
        };
        let mut places =
            Places::new(&table.marker, &named, limits.count(Limit::ValueSize)).copying(&is_earlier);
        let resolved = places.resolve(answer)?;
        Ok(places.has_references().then_some(resolved))
    }

    pub(crate) fn release(&self, place: &str) -> Result<(), Refusal> {
        let unknown =
            || Refusal::invalid("only the place of a payload can be released, and only once");
        let state = &mut *self.0.lock();
        let table = state.table.as_mut().ok_or_else(unknown)?;
        let name = place.strip_prefix(&table.marker).ok_or_else(unknown)?;
        let kept = table.values.get_mut(name).filter(|kept| kept.is_releasable);
        kept.ok_or_else(unknown)?.is_releasable = false;
        table.released.push_back((state.last_call, name.to_owned()));
        state.forget_released();
        Ok(())
    }

    pub(crate) fn answering(&self) -> Answering<'_> {
        let state = &mut *self.0.lock();
        state.last_call += 1;
        state.answering.push(state.last_call);
        Answering { given: self, call: state.last_call }
    }
}

impl State {
    fn table(&mut self, admission: &Arc<Admission>) -> &mut Table {
        self.table.get_or_insert_with(|| {
            Box::new(Table {
                marker: format!("carrel:{:016x}:", Uuid::new_v4().as_u64_pair().1),
                values: HashMap::new(),
                last_name: 0,
                newest: None,
                released: VecDeque::new(),
                charged: 0,
                memory: MemoryShare::new(admission),
            })
        })
    }

    fn forget_released(&mut self) {
        let Some(table) = &mut self.table else { return };
        let oldest = self.answering.first().copied().unwrap_or(u64::MAX);
        while let Some((_, name)) = table.released.pop_front_if(|(call, _)| *call < oldest) {
            if let Some(Kept { charged, .. }) = table.values.remove(&name) {
                table.charged -= charged;
                table.memory.release(charged as u64);
            }
        }
    }
}

impl Table {
    fn value(&self, name: &str) -> Option<SharedValue> {
        self.values.get(name).map(|kept| kept.value.clone())
    }

    fn charge_newest(&mut self, limits: &Limits) -> Result<(), Refusal> {
        let Some((name, weight)) = &self.newest else { return Ok(()) };
        let Some(kept) = self.values.get_mut(name) else { return Ok(()) };
        if self.charged + weight > limits.count(Limit::SharedSize) {
            let what = "it keeps too many of the payloads that it was given";
            return Err(Refusal::limit(limits, Limit::SharedSize, what));
        }
        let charged = self.memory.charge(*weight as u64);
        charged.map_err(|message| Refusal::Limit { limit: Limit::SharedSize, message })?;
        kept.charged = *weight;
        self.charged += weight;
        Ok(())
    }
}

impl Drop for Answering<'_> {
    fn drop(&mut self) {
        let mut state = self.given.0.lock();
        state.answering.retain(|call| *call != self.call);
        state.forget_released();
    }
}
