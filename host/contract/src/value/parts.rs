//! One level of a value, cut from its text without copying.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::Arc;

use serde::Deserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::SharedValue;
use crate::surrogates;

/// A stretch of text that others share.
#[derive(Clone)]
pub(super) struct Slice {
    source: Arc<str>,
    range: Range<usize>,
}

impl Slice {
    pub(super) fn whole(source: Arc<str>) -> Slice {
        Slice { range: 0..source.len(), source }
    }

    pub(super) fn as_whole(&self) -> Option<Arc<str>> {
        (self.range.len() == self.source.len()).then(|| Arc::clone(&self.source))
    }

    /// As [`Parts::member`], with nothing made of the other members. A column does this for every item.
    pub(super) fn member(&self, key: &str) -> Option<SharedValue> {
        let found = serde_json::Deserializer::from_str(self).deserialize_map(Finder(key));
        Some(self.share(found.ok()??))
    }

    /// `part` was borrowed from this text.
    fn share(&self, part: &RawValue) -> SharedValue {
        let start = part.get().as_ptr().addr() - self.source.as_ptr().addr();
        let range = start..start + part.get().len();
        SharedValue::of_slice(Slice { source: Arc::clone(&self.source), range })
    }
}

impl Deref for Slice {
    type Target = str;

    fn deref(&self) -> &str {
        &self.source[self.range.clone()]
    }
}

#[derive(Clone)]
pub(super) enum Parts {
    None,
    List(Vec<SharedValue>),
    Object(Vec<(Box<str>, SharedValue)>),
}

impl Parts {
    pub(super) fn of(slice: &Slice) -> Parts {
        if !slice.starts_with(['[', '{']) {
            return Parts::None;
        }
        let parts = serde_json::Deserializer::from_str(slice).deserialize_any(Cutter(slice));
        // The text is valid, and reading a part as raw text has no limit of depth.
        parts.unwrap_or(Parts::None)
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Parts::None => 0,
            Parts::List(items) => items.len(),
            Parts::Object(members) => members.len(),
        }
    }

    pub(super) fn items(&self) -> &[SharedValue] {
        if let Parts::List(items) = self { items } else { &[] }
    }

    pub(super) fn members(&self) -> &[(Box<str>, SharedValue)] {
        if let Parts::Object(members) = self { members } else { &[] }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &SharedValue> {
        self.items().iter().chain(self.members().iter().map(|(_, value)| value))
    }

    /// The last with this key, which is the one that a parser keeps.
    pub(super) fn member(&self, key: &str) -> Option<&SharedValue> {
        self.members().iter().rfind(|(name, _)| **name == *key).map(|(_, value)| value)
    }

    /// Its length as text, if no key needs an escape.
    pub(super) fn size(&self) -> usize {
        let keys: usize = self.members().iter().map(|(key, _)| key.len() + r#""":"#.len()).sum();
        let punctuation = "[]".len() + self.len().saturating_sub(1);
        self.values().map(SharedValue::size).fold(keys + punctuation, usize::saturating_add)
    }

    pub(super) fn write(&self, text: &mut String) {
        let is_list = matches!(self, Parts::List(_));
        text.push(if is_list { '[' } else { '{' });
        for item in self.items() {
            item.write(text);
            text.push(',');
        }
        for (key, value) in self.members() {
            write_key(key, text);
            value.write(text);
            text.push(',');
        }
        close(text, if is_list { ']' } else { '}' });
    }
}

/// Ends a list or object in which every member is followed by a comma.
pub(super) fn close(text: &mut String, bracket: char) {
    if text.ends_with(',') {
        text.pop();
    }
    text.push(bracket);
}

pub(super) fn write_key(key: &str, text: &mut String) {
    write_string(key, text);
    text.push(':');
}

pub(super) fn write_string(string: &str, text: &mut String) {
    text.push_str(&serde_json::to_string(string).unwrap_or_default());
}

/// The text that a valid JSON string stands for.
pub(super) fn unquote(json: &str) -> Cow<'_, str> {
    if !json.contains('\\') {
        return Cow::Borrowed(&json[1..json.len() - 1]);
    }
    let text =
        serde_json::from_str(json).or_else(|_| serde_json::from_str(&surrogates::encode(json)));
    Cow::Owned(text.unwrap_or_default())
}

struct Cutter<'a>(&'a Slice);

impl<'a> Visitor<'a> for Cutter<'a> {
    type Value = Parts;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Parts, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(self.0.share(item));
        }
        Ok(Parts::List(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Parts, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = object.next_entry::<&RawValue, _>()? {
            members.push((unquote(key.get()).into(), self.0.share(value)));
        }
        Ok(Parts::Object(members))
    }
}

struct Finder<'a>(&'a str);

impl<'a> Visitor<'a> for Finder<'_> {
    type Value = Option<&'a RawValue>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((key, value)) = object.next_entry::<&RawValue, _>()? {
            if unquote(key.get()) == self.0 {
                found = Some(value);
            }
        }
        Ok(found)
    }
}
