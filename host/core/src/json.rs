//! Reading JSON from a guest, within the limits.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::limits::{Limit, Limits};
use crate::refusal::Refusal;

/// An object whose values stay as text, so that changing one field does not parse the rest.
pub(crate) type Fields = BTreeMap<String, Box<RawValue>>;

/// A parsed item takes dozens of bytes however short its text is. Counting each as this many keeps
/// `[0,0,0,…]` from costing the host forty times the limit.
const BYTES_PER_ITEM: usize = 32;

/// Parses a guest's JSON. `what` names it in the error.
pub(crate) fn parse(text: &str, limits: &Limits, what: &str) -> Result<Value, Refusal> {
    let size = limits.count(Limit::ValueSize);
    if text.len() > size {
        return Err(Refusal::limit(limits, Limit::ValueSize, format!("{what} is too large")));
    }
    let (depth, items) = measure(text);
    if depth >= limits.count(Limit::JsonDepth) {
        return Err(Refusal::limit(
            limits,
            Limit::JsonDepth,
            format!("{what} is nested too deeply"),
        ));
    }
    if items > size / BYTES_PER_ITEM {
        return Err(Refusal::limit(limits, Limit::ValueSize, format!("{what} has too many items")));
    }
    serde_json::from_str(text)
        .map_err(|error| Refusal::invalid(format!("{what} is not valid JSON: {error}")))
}

/// As [`parse`], for what must be an object. Empty text and null count as an empty one.
pub(crate) fn parse_object(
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
pub(crate) fn write(
    value: &impl Serialize,
    limits: &Limits,
    what: &str,
) -> Result<String, Refusal> {
    let text = serde_json::to_string(value).map_err(Refusal::invalid)?;
    if text.len() > limits.count(Limit::ValueSize) {
        return Err(Refusal::limit(limits, Limit::ValueSize, format!("{what} is too large")));
    }
    Ok(text)
}

/// The greatest nesting and the number of items, found without recursion or allocation.
fn measure(text: &str) -> (usize, usize) {
    let (mut depth, mut deepest, mut items) = (0_usize, 0, 0);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(b'\\') {
                    bytes.next();
                }
            }
            b'[' | b'{' => {
                depth += 1;
                items += 1;
                deepest = deepest.max(depth);
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => items += 1,
            _ => {}
        }
    }
    (deepest, items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_inside_strings_are_not_nesting() {
        assert_eq!(measure(r#"{"a":"[[\"[,\\","b":[1,2]}"#), (2, 4));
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
