//! The entries that extensions have been told of, each kept once under a number that does not change.

use std::collections::HashMap;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use carrel_contract::value::SharedValue;
use carrel_runtime::wit::history::Run;

use crate::types::Entry;

#[derive(Default)]
pub(crate) struct Listed {
    entries: Vec<Entry>,
    /// By id. An entry that the agent has changed gets a new number.
    numbers: HashMap<Box<str>, usize>,
    size: usize,
    /// All of `entries`, unless they have changed since it was asked for.
    list: Option<SharedValue>,
}

impl Listed {
    /// The numbers of these entries.
    pub(crate) fn number(
        &mut self,
        entries: Vec<Entry>,
        limits: &Limits,
    ) -> Result<Vec<Run>, Refusal> {
        let mut runs: Vec<Run> = Vec::new();
        for entry in entries {
            let expected = runs.last().map_or(0, |run| run.end);
            let number = self.find_or_add(entry, expected as usize, limits)? as u32;
            match runs.last_mut() {
                Some(run) if number == expected => run.end += 1,
                _ => runs.push(Run { start: number, end: number + 1 }),
            }
        }
        Ok(runs)
    }

    pub(crate) fn list(&mut self) -> SharedValue {
        let entries = self.entries.iter().map(|entry| entry.shared().clone());
        self.list.get_or_insert_with(|| SharedValue::list(entries)).clone()
    }

    fn find_or_add(
        &mut self,
        entry: Entry,
        expected: usize,
        limits: &Limits,
    ) -> Result<usize, Refusal> {
        let known = match self.entries.get(expected) {
            Some(known) if known.shared().is(entry.shared()) => return Ok(expected),
            Some(known) if known.id() == entry.id() => Some(expected),
            _ => self.numbers.get(entry.id()).copied(),
        };
        if let Some(number) =
            known.filter(|number| self.entries[*number].shared() == entry.shared())
        {
            // The agent's own copy is the one to keep, so that there is only one.
            if !self.entries[number].shared().is(entry.shared()) {
                self.entries[number] = entry;
                self.list = None;
            }
            return Ok(number);
        }
        let size = self.size.saturating_add(entry.shared().size());
        if size > limits.count(Limit::SharedSize) {
            return Err(Refusal::limit(limits, Limit::SharedSize, "the history is too large"));
        }
        self.size = size;
        self.list = None;
        self.numbers.insert(entry.id().into(), self.entries.len());
        self.entries.push(entry);
        Ok(self.entries.len() - 1)
    }
}
