//! The values that a client has sent once, so that its payloads and entries can refer to them.

use std::collections::HashMap;

use carrel_contract::refusal::Refusal;
use carrel_contract::value::{Kind, Places};
use carrel_host::{
    AgentError, Combine, Entry, Host, Limit, MemoryShare, Outcome, Selection, SharedValue,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{ErrorKind, RpcError};

/// What a value counts for beyond its text: its name, and its place in the table.
const OVERHEAD: usize = 128;
/// Enough for 64 random bits, which no text that passes through holds by chance.
const SHORTEST_MARKER: usize = 12;

/// A value that later ones may refer to.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Definition<'a> {
    name: u64,
    /// It may hold the places of earlier values.
    #[serde(borrow)]
    #[schemars(with = "Value")]
    value: &'a RawValue,
    /// The name of a string. `value` is then the text that follows it.
    extends: Option<u64>,
}

/// One session's.
pub(crate) struct Sharing {
    host: Host,
    /// What starts a place. Without one, all that crosses is plain JSON.
    marker: Option<String>,
    memory: MemoryShare,
    table: Mutex<Table>,
    /// The last answer for all entries, and for the branch. The next is mostly the same.
    last_entries: Mutex<[Vec<Entry>; 2]>,
}

#[derive(Default)]
struct Table {
    /// Each with the bytes that it counts for.
    values: HashMap<u64, (SharedValue, usize)>,
    size: usize,
    /// How many of the client's answers may have arrived, and not yet been resolved.
    questions: usize,
    /// It waits for those.
    released: Vec<u64>,
    /// Why a definition was refused, which explains a missing place until the client has begun again.
    refusal: Option<String>,
}

/// While this lives, no value is forgotten.
pub(crate) struct Question<'a>(&'a Sharing);

impl Sharing {
    pub(crate) fn new(host: &Host, marker: Option<String>) -> Result<Sharing, RpcError> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_:".contains(c);
        if marker
            .as_ref()
            .is_some_and(|text| text.len() < SHORTEST_MARKER || !text.chars().all(is_plain))
        {
            return Err(RpcError::invalid(format!(
                "`marker` must be {SHORTEST_MARKER} or more random letters, digits and `-_:`"
            )));
        }
        Ok(Sharing {
            host: host.clone(),
            marker,
            memory: host.memory_share(),
            table: Mutex::default(),
            last_entries: Mutex::default(),
        })
    }

    /// Takes the definitions in order, up to one that is refused, and then the releases.
    pub(crate) fn update(
        &self,
        define: &[Definition<'_>],
        release: Vec<u64>,
    ) -> Result<(), RpcError> {
        let marker = self.marker.as_deref().ok_or_else(|| RpcError::missing("marker"))?;
        let mut table = self.table.lock();
        if table.values.is_empty() {
            table.refusal = None;
        }
        let defined = define.iter().try_for_each(|each| self.define(&mut table, marker, each));
        if let Err(error) = &defined {
            table.refusal.get_or_insert_with(|| error.message.clone());
        }
        table.released.extend(release);
        self.forget_released(&mut table);
        defined
    }

    fn define(
        &self,
        table: &mut Table,
        marker: &str,
        definition: &Definition<'_>,
    ) -> Result<(), RpcError> {
        let Definition { name, value, extends } = *definition;
        if table.values.contains_key(&name) {
            return Err(RpcError::invalid(format!("the value {name} is defined already")));
        }
        let given = SharedValue::new(value);
        let (value, size) = match extends {
            None => {
                let (value, spent) = self.resolve_in(table, marker, &given)?;
                (value, given.size() + spent + OVERHEAD)
            }
            Some(start) => {
                let value = table.values.get(&start).and_then(|(start, _)| start.extended(&given));
                let rule =
                    || RpcError::invalid("`extends` must name a string, and `value` must be one");
                let value = value.ok_or_else(rule)?;
                let size = value.size() + OVERHEAD;
                (value, size)
            }
        };
        let limits = self.host.limits();
        if table.size + size > limits.count(Limit::SharedSize) {
            let message = limits.exceeded(Limit::SharedSize, "the session is too large");
            return Err(RpcError::new(ErrorKind::Full, message));
        }
        self.memory
            .charge(size as u64)
            .map_err(|message| RpcError::new(ErrorKind::Full, message))?;
        table.size += size;
        table.values.insert(name, (value, size));
        Ok(())
    }

    fn forget_released(&self, table: &mut Table) {
        if table.questions > 0 {
            return;
        }
        for name in std::mem::take(&mut table.released) {
            if let Some((_, size)) = table.values.remove(&name) {
                table.size -= size;
                self.memory.release(size as u64);
            }
        }
    }

    /// The value, and the memory that it takes beyond its text.
    fn resolve_in(
        &self,
        table: &Table,
        marker: &str,
        value: &SharedValue,
    ) -> Result<(SharedValue, usize), RpcError> {
        let named = |name: &str| Some(table.values.get(&name.parse().ok()?)?.0.clone());
        let mut places = Places::new(marker, &named, self.host.limits().count(Limit::SharedSize));
        let explain = |refusal: Refusal| match &table.refusal {
            Some(cause) => RpcError::invalid(cause),
            None => RpcError::invalid(refusal),
        };
        Ok((places.resolve(value).map_err(explain)?, places.spent()))
    }

    fn resolve(&self, json: &RawValue) -> Result<SharedValue, RpcError> {
        let value = SharedValue::new(json);
        let Some(marker) = &self.marker else { return Ok(value) };
        let (value, _) = self.resolve_in(&self.table.lock(), marker, &value)?;
        Ok(value)
    }

    /// Call it before the request first waits, since the client's next message may release what it names.
    pub(crate) fn payload(&self, json: Option<&RawValue>) -> Result<SharedValue, RpcError> {
        self.resolve(json.unwrap_or(RawValue::NULL))
    }

    /// For a client with a marker, the result refers to the payload wherever it repeats it.
    pub(crate) fn outcome(
        &self,
        event: &str,
        payload: &SharedValue,
        Outcome { result, failures, stopped, .. }: Outcome<SharedValue>,
    ) -> Outcome<SharedValue> {
        let (Some(marker), Some(result)) = (&self.marker, &result) else {
            return Outcome::new(result, failures, stopped);
        };
        let mut kinds = self.host.events();
        let changes = if kinds
            .any(|kind| kind.name() == event && kind.combine() == Combine::Replace)
        {
            result.changes_from(&payload.field("payload"), &format!("{marker}/payload"), usize::MAX)
        } else {
            result.changes_from(payload, marker, usize::MAX)
        };
        Outcome::new(changes.map(|text| SharedValue::of_text(text.into())), failures, stopped)
    }

    pub(crate) fn forget_entries(&self) {
        *self.last_entries.lock() = Default::default();
    }

    /// Take this before asking the client for what may hold places.
    pub(crate) fn question(&self) -> Question<'_> {
        self.table.lock().questions += 1;
        Question(self)
    }
}

impl Question<'_> {
    pub(crate) fn entries(
        self,
        selection: Selection,
        json: &RawValue,
    ) -> Result<Vec<Entry>, AgentError> {
        if self.0.marker.is_none() {
            // Each has its own copy, so that one which is kept does not keep the whole answer.
            return serde_json::from_str(json.get()).map_err(wrong_entries);
        }
        let list = self.0.resolve(json).map_err(|error| AgentError::failed(error.message))?;
        if list.kind() != Kind::List {
            return Err(wrong_entries("they must be an array"));
        }
        let last = &mut self.0.last_entries.lock()[usize::from(selection == Selection::All)];
        let items = list.items();
        let same =
            last.iter().zip(&items).take_while(|(entry, item)| entry.shared().is(item)).count();
        last.truncate(same);
        for item in items.into_iter().skip(same) {
            last.push(Entry::from_shared(item).map_err(wrong_entries)?);
        }
        Ok(last.clone())
    }

    pub(crate) fn entry(self, json: &RawValue) -> Result<Option<Entry>, AgentError> {
        let entry = self.0.resolve(json).map_err(|error| AgentError::failed(error.message))?;
        (!entry.is_null()).then(|| Entry::from_shared(entry).map_err(wrong_entries)).transpose()
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        let mut table = self.0.table.lock();
        table.questions -= 1;
        self.0.forget_released(&mut table);
    }
}

fn wrong_entries(cause: impl std::fmt::Display) -> AgentError {
    AgentError::failed(format!("the agent's answer with entries is wrong: {cause}"))
}
