//! Checking a payload against its schema, so that no typed guest fails on it and no guard misreads it.
//!
//! A payload may hold the whole conversation, so it stays text. A value's first byte tells its type,
//! and a value is skipped over only if a field that has yet to be checked may come after it.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

use super::schema::{Field, JsonType, Type};

/// A field that is missing or has the wrong type.
pub(super) struct Mismatch {
    pub(super) path: String,
    pub(super) wanted: &'static str,
}

impl Mismatch {
    fn within(self, name: &str) -> Mismatch {
        let dot = if self.path.is_empty() { "" } else { "." };
        Mismatch { path: format!("{name}{dot}{}", self.path), ..self }
    }
}

/// `object` starts with a valid JSON object. Fields that are not among `fields` pass.
pub(super) fn check_fields(fields: &[Field], object: &str) -> Result<(), Mismatch> {
    let is_checked = |field: &&Field| field.is_required || field.kind.json() != JsonType::Any;
    let mut unseen: Vec<_> = fields.iter().filter(is_checked).collect();
    let mut members = Members::of(object);
    while !unseen.is_empty()
        && let Some((name, value)) = members.next()
    {
        if let Some(index) = unseen.iter().position(|field| field.name == name) {
            check_field(unseen.remove(index), value)?;
        }
    }
    for field in unseen {
        check_field(field, "null")?;
    }
    Ok(())
}

fn check_field(field: &Field, value: &str) -> Result<(), Mismatch> {
    if !field.is_required && value.starts_with("null") {
        return Ok(());
    }
    check_value(field.kind, value).map_err(|mismatch| mismatch.within(&field.name))
}

/// `text` starts with the value.
fn check_value(kind: Type, text: &str) -> Result<(), Mismatch> {
    if let Some(wanted) = kind.mismatch(&outline(text)) {
        return Err(Mismatch { path: String::new(), wanted });
    }
    match kind {
        Type::Record { fields, .. } => check_fields(fields, text)?,
        Type::Map(item) => {
            for (name, value) in Members::of(text) {
                if !matches!(item, Type::Optional(_)) || !value.starts_with("null") {
                    check_value(*item, value).map_err(|mismatch| mismatch.within(&name))?;
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// The value at the start of `text`, but empty if it is a string, an array or an object.
fn outline(text: &str) -> Value {
    match text.bytes().next() {
        Some(b'"') => Value::String(String::new()),
        Some(b'[') => Value::Array(Vec::new()),
        Some(b'{') => Value::Object(Map::new()),
        _ => serde_json::from_str(split_value(text).0).unwrap_or_default(),
    }
}

/// The value at the start of `text`, and what follows it.
fn split_value(text: &str) -> (&str, &str) {
    let mut values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next();
    text.split_at(values.byte_offset())
}

/// The name of each member of an object, with the text from the start of its value on.
struct Members<'a> {
    rest: &'a str,
    is_at_value: bool,
}

impl<'a> Members<'a> {
    fn of(object: &'a str) -> Members<'a> {
        Members { rest: object, is_at_value: false }
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (Cow<'a, str>, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let rest = if self.is_at_value { split_value(self.rest).1 } else { self.rest };
        let (key, rest) = split_value(rest.trim_start().strip_prefix(['{', ','])?.trim_start());
        self.rest = rest.trim_start().strip_prefix(':')?.trim_start();
        self.is_at_value = true;
        // Only a name with an escape in it has to be copied.
        let name = serde_json::from_str(key).map(Cow::Borrowed);
        let name = name.unwrap_or_else(|_| serde_json::from_str(key).unwrap_or_default());
        Some((name, self.rest))
    }
}
