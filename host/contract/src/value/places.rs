//! Places, and JSON that refers to them.
//!
//! A place is a marker, the name of a value, and a JSON Pointer into that value: `MARKER7/messages/3`.
//! In a list, the step `2..5` stands for those items. The marker is random, so that no text which merely
//! passes through is taken for a place.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::parts::{Parts, unquote};
use super::{Kind, SharedValue};
use crate::refusal::Refusal;
use crate::text::{bounded, printable};

/// The most steps in a place, and the most levels of a value that is put together. It is the depth of a
/// guest's JSON twice over, and bounds every recursion over a value.
const DEEPEST: usize = 256;
/// Text is scanned once for each level that has a place in it. This many times the allowance is enough for
/// the largest answer, with its text as deep as a message has it.
const SCANS: usize = 8;
/// How much of a place an error shows.
const SHOWN: usize = 200;

/// The values that one party has names for.
pub struct Places<'a> {
    marker: &'a str,
    named: &'a dyn Fn(&str) -> Option<SharedValue>,
    is_copied: &'a dyn Fn(&str) -> bool,
    /// A short text can refer to a long list again and again, so the work is counted, in bytes.
    spent: usize,
    scanned: usize,
    allowance: usize,
    has_references: bool,
}

struct Found {
    value: SharedValue,
    is_range: bool,
}

impl<'a> Places<'a> {
    pub fn new(
        marker: &'a str,
        named: &'a dyn Fn(&str) -> Option<SharedValue>,
        allowance: usize,
    ) -> Places<'a> {
        let is_copied = &|_: &str| false;
        Places { marker, named, is_copied, spent: 0, scanned: 0, allowance, has_references: false }
    }

    /// What is taken from a value with such a name is copied, since a shared part keeps all of its text alive.
    #[must_use]
    pub fn copying(self, is_copied: &'a dyn Fn(&str) -> bool) -> Places<'a> {
        Places { is_copied, ..self }
    }

    /// About how much memory what has been resolved takes, beyond its own text.
    pub fn spent(&self) -> usize {
        self.spent
    }

    /// Whether anything that has been resolved referred to a place.
    pub fn has_references(&self) -> bool {
        self.has_references
    }

    /// What is at a place, or none if the value has no such part.
    pub fn find(&mut self, place: &str) -> Result<Option<SharedValue>, Refusal> {
        Ok(self.follow(place)?.map(|found| found.value))
    }

    /// Replaces each string that is a place by what is there. In a list, a range gives its items. A key
    /// that is a place gives the members of the object there, which later keys replace.
    pub fn resolve(&mut self, value: &SharedValue) -> Result<SharedValue, Refusal> {
        Ok(self.resolve_at(value, 0)?.value)
    }

    fn resolve_at(&mut self, value: &SharedValue, depth: usize) -> Result<Found, Refusal> {
        let unchanged = || Ok(Found { value: value.clone(), is_range: false });
        if value.kind() == Kind::String {
            let text = value.text();
            let is_place = text[1..].starts_with(self.marker);
            return if is_place { self.referred(&unquote(&text)) } else { unchanged() };
        }
        if value.slice().is_some_and(|text| !text.contains(self.marker)) {
            return unchanged();
        }
        let too_deep = || Refusal::invalid("a value that refers to others is nested too deeply");
        self.scanned += value.slice().map_or(0, |text| text.len());
        if depth == DEEPEST || self.scanned / SCANS > self.allowance {
            return Err(too_deep());
        }
        let value = match &*value.parts() {
            Parts::None => return unchanged(),
            Parts::List(items) => self.resolve_list(items, depth)?,
            Parts::Object(members) => self.resolve_object(members, depth)?,
        };
        if value.height() > DEEPEST {
            return Err(too_deep());
        }
        Ok(Found { value, is_range: false })
    }

    fn resolve_list(
        &mut self,
        items: &[SharedValue],
        depth: usize,
    ) -> Result<SharedValue, Refusal> {
        let mut resolved = Vec::with_capacity(items.len());
        for item in items {
            match self.resolve_at(item, depth + 1)? {
                Found { value, is_range: true } => {
                    resolved.extend_from_slice(value.parts().items())
                }
                Found { value, is_range: false } => resolved.push(value),
            }
        }
        Ok(SharedValue::built(Parts::List(resolved)))
    }

    fn resolve_object(
        &mut self,
        members: &[(Box<str>, SharedValue)],
        depth: usize,
    ) -> Result<SharedValue, Refusal> {
        let mut resolved = Vec::with_capacity(members.len());
        let mut has_spread = false;
        for (key, value) in members {
            if !key.starts_with(self.marker) {
                resolved.push((key.clone(), self.resolve_at(value, depth + 1)?.value));
                continue;
            }
            let object = self.referred(key)?.value;
            if object.kind() != Kind::Object {
                return Err(self.wrong(key, "is used as a key, so it must hold an object"));
            }
            let spread = object.members();
            self.spend(spread.iter().map(|member| size_of_val(member) + member.0.len()).sum())?;
            resolved.extend(spread);
            has_spread = true;
        }
        if has_spread {
            resolved = IndexMap::<_, _>::from_iter(resolved).into_iter().collect();
        }
        Ok(SharedValue::built(Parts::Object(resolved)))
    }

    fn referred(&mut self, place: &str) -> Result<Found, Refusal> {
        self.has_references = true;
        let mut found = self.follow(place)?.ok_or_else(|| self.wrong(place, "holds nothing"))?;
        if place[self.marker.len()..].split('/').next().is_some_and(self.is_copied) {
            self.spend(found.value.size())?;
            found.value = SharedValue::of_text(found.value.text().into());
        }
        Ok(found)
    }

    fn follow(&mut self, place: &str) -> Result<Option<Found>, Refusal> {
        let mut steps =
            place.strip_prefix(self.marker).into_iter().flat_map(|rest| rest.split('/'));
        let Some(value) = steps.next().and_then(self.named) else {
            return Err(
                self.wrong(place, "is in no value that was given, or that has been released")
            );
        };
        let mut found = Found { value, is_range: false };
        for (count, step) in steps.enumerate() {
            if count == DEEPEST {
                return Err(self.wrong(place, "has too many steps"));
            }
            match self.step(&found.value, step)? {
                Some(next) => found = next,
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    fn step(&mut self, value: &SharedValue, step: &str) -> Result<Option<Found>, Refusal> {
        let parts = value.parts();
        let part = match (&*parts, step.split_once("..")) {
            (Parts::List(items), Some((start, end))) => {
                let (Ok(start), Ok(end)) = (start.parse::<usize>(), end.parse::<usize>()) else {
                    return Ok(None);
                };
                let items = items.get(start..end.min(items.len())).unwrap_or_default();
                self.spend(size_of_val(items))?;
                return Ok(Some(Found {
                    value: SharedValue::list(items.to_vec()),
                    is_range: true,
                }));
            }
            (Parts::List(items), None) => {
                step.parse().ok().and_then(|index: usize| items.get(index))
            }
            (parts, _) => {
                self.spend(parts.len())?;
                parts.member(&unescape(step))
            }
        };
        Ok(part.map(|value| Found { value: value.clone(), is_range: false }))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > self.allowance {
            return Err(Refusal::invalid("a value refers to too many parts of others"));
        }
        Ok(())
    }

    /// The marker is left out, since the error may reach someone who must not know it.
    fn wrong(&self, place: &str, how: &str) -> Refusal {
        let place = bounded(place.strip_prefix(self.marker).unwrap_or(place), SHOWN);
        Refusal::invalid(format!("the place `…{}` {how}", printable(&place)))
    }
}

fn unescape(step: &str) -> Cow<'_, str> {
    if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
}

pub(super) fn step_into(place: &str, key: &str) -> String {
    format!("{place}/{}", key.replace('~', "~0").replace('/', "~1"))
}
