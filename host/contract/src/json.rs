//! Reading JSON from a guest, within the limits.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::limits::{Limit, Limits};
use crate::refusal::Refusal;
use crate::surrogates;

/// An object whose values stay as text, so that changing one field does not parse the rest.
pub type Fields = BTreeMap<String, Box<RawValue>>;

/// A parsed item takes dozens of bytes however short its text is. Counting each as this many keeps
/// `[0,0,0,…]` from costing the host forty times the limit.
const BYTES_PER_ITEM: usize = 32;

/// About what an item takes once it is parsed.
const PARSED_ITEM: usize = 128;

/// What is stored comes back inside lists and payloads, which others must still be able to parse.
const WRAPPING_DEPTH: usize = 8;

/// serde_json reads the string under this key as JSON, which would hide its depth and its items.
const RESERVED_KEY: &str = "$serde_json::private::RawValue";

/// Parses a guest's JSON. `what` names it in the error.
pub fn parse(text: &str, limits: &Limits, what: &str) -> Result<Value, Refusal> {
    check_parsable(text, limits, what)?;
    serde_json::from_str(&surrogates::encode(text))
        .map_err(|error| Refusal::invalid(format!("{what} is not valid JSON: {error}")))
}

/// Refuses what is too deep to go into the session's history.
pub fn check_storable(text: &str, limits: &Limits, what: &str) -> Result<(), Refusal> {
    check(text, limits, what, WRAPPING_DEPTH)
}

/// Refuses what is too large or too deep to be parsed.
pub fn check_parsable(text: &str, limits: &Limits, what: &str) -> Result<(), Refusal> {
    check(text, limits, what, 0)
}

/// The memory that `text` takes once parsed, beyond its length.
pub fn overhead(text: &str) -> usize {
    measure(text).items.saturating_mul(PARSED_ITEM)
}

fn check(text: &str, limits: &Limits, what: &str, wrapping: usize) -> Result<(), Refusal> {
    let past = |limit, how| Err(Refusal::limit(limits, limit, format!("{what} {how}")));
    let size = limits.count(Limit::ValueSize);
    if text.len() > size {
        return past(Limit::ValueSize, "is too large");
    }
    let Shape { depth, items, has_reserved_key } = measure(text);
    if depth + wrapping >= limits.count(Limit::JsonDepth) {
        return past(Limit::JsonDepth, "is nested too deeply");
    }
    if items > size / BYTES_PER_ITEM {
        return past(Limit::ValueSize, "has too many items");
    }
    if has_reserved_key {
        return Err(Refusal::invalid(format!("{what} has the reserved key `{RESERVED_KEY}`")));
    }
    Ok(())
}

/// As [`parse`], for what must be an object. Empty text and null count as an empty one.
pub fn parse_object(
    text: &str,
    limits: &Limits,
    what: &str,
) -> Result<Map<String, Value>, Refusal> {
    if text.is_empty() {
        return Ok(Map::new());
    }
    match parse(text, limits, what)? {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Map::new()),
        _ => Err(Refusal::invalid(format!("{what} must be a JSON object"))),
    }
}

/// Serialises a value for a guest.
pub fn write(value: &impl Serialize, limits: &Limits, what: &str) -> Result<String, Refusal> {
    let text = serde_json::to_string(value).map_err(Refusal::invalid)?;
    if text.len() > limits.count(Limit::ValueSize) {
        return Err(Refusal::limit(limits, Limit::ValueSize, format!("{what} is too large")));
    }
    Ok(text)
}

#[derive(Default)]
struct Shape {
    depth: usize,
    items: usize,
    has_reserved_key: bool,
}

/// Looks at JSON without recursion.
fn measure(text: &str) -> Shape {
    let mut shape = Shape::default();
    let mut depth = 0_usize;
    let mut last_string = "";
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                let start = text.len() - bytes.len() - 1;
                while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(b'\\') {
                    bytes.next();
                }
                last_string = &text[start..text.len() - bytes.len()];
            }
            b':' => shape.has_reserved_key |= is_reserved(std::mem::take(&mut last_string)),
            b'[' | b'{' => {
                depth += 1;
                shape.items += 1;
                shape.depth = shape.depth.max(depth);
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => shape.items += 1,
            _ => {}
        }
    }
    shape
}

/// `key` is as it was written, with its quotes and escapes.
fn is_reserved(key: &str) -> bool {
    key.len() > RESERVED_KEY.len()
        && serde_json::from_str::<String>(key).is_ok_and(|key| key == RESERVED_KEY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_inside_strings_are_not_nesting() {
        let shape = measure(r#"{"a":"[[\"[,\\","b":[1,2]}"#);
        assert_eq!((shape.depth, shape.items), (2, 4));
    }

    #[test]
    fn each_way_of_being_too_big_names_its_limit() {
        let limits = Limits::new().with(Limit::ValueSize, 6400).with(Limit::JsonDepth, 8);
        let limit = |text: String| match parse(&text, &limits, "it") {
            Err(Refusal::Limit { limit, .. }) => limit,
            other => panic!("{other:?}"),
        };
        assert_eq!(limit("[".repeat(9)), Limit::JsonDepth);
        assert_eq!(limit(format!("[{}0]", "0,".repeat(300))), Limit::ValueSize);
        assert_eq!(limit(format!("\"{}\"", "a".repeat(6400))), Limit::ValueSize);
    }
}
