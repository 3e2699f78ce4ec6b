//! A step's arguments, which may refer to what the script has seen.
//!
//! | Written | Stands for |
//! |---|---|
//! | `"$/event/input"` | That JSON pointer into `{event, results, last, round}` |
//! | `{"$join": [A, B]}` | The texts of A and B, joined |
//! | `{"$repeat": [A, N]}` | The text of A, N times |
//! | `{"$raw": A}` | Where JSON is wanted: the text of A as it is, valid or not |

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) struct Arguments(Vec<Value>);

impl Arguments {
    pub(crate) fn new(written: &[Value], scope: &Value) -> Arguments {
        Arguments(written.iter().map(|value| resolve(value, scope)).collect())
    }

    /// One that is left out is null.
    pub(crate) fn value(&self, index: usize) -> &Value {
        self.0.get(index).unwrap_or(&Value::Null)
    }

    pub(crate) fn replace_first(&mut self, value: Value) {
        self.0[0] = value;
    }

    pub(crate) fn optional(&self, index: usize) -> Option<&str> {
        self.value(index).as_str()
    }

    pub(crate) fn text(&self, index: usize) -> &str {
        self.optional(index).unwrap_or_default()
    }

    pub(crate) fn json(&self, index: usize) -> String {
        json_text(self.value(index))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, index: usize) -> T {
        read(self.value(index).clone())
    }

    /// A WIT record, whose fields are in snake case, and are those of `defaults` if left out. One
    /// whose default is an object crosses as JSON text.
    pub(crate) fn record<T: DeserializeOwned>(&self, index: usize, mut defaults: Value) -> T {
        for (name, field) in defaults.as_object_mut().into_iter().flatten() {
            let given = self.value(index).get(name).unwrap_or(field);
            *field = if field.is_object() { json_text(given).into() } else { given.clone() };
        }
        read(defaults)
    }
}

fn read<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap_or_else(|error| panic!("a step is malformed: {error}"))
}

fn json_text(value: &Value) -> String {
    value.get("$raw").map_or_else(|| value.to_string(), plain)
}

/// A string as it is, and anything else as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(crate) fn resolve(value: &Value, scope: &Value) -> Value {
    let again = |value| resolve(value, scope);
    if let Some(parts) = value["$join"].as_array() {
        return parts.iter().map(|part| plain(&again(part))).collect::<String>().into();
    }
    if let Some([text, times]) = value["$repeat"].as_array().map(Vec::as_slice) {
        return plain(&again(text)).repeat(read(again(times))).into();
    }
    match value {
        Value::String(text) if text.starts_with("$/") => {
            scope.pointer(&text[1..]).cloned().unwrap_or_default()
        }
        Value::Array(items) => items.iter().map(again).collect(),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(name, field)| (name.clone(), again(field))).collect())
        }
        other => other.clone(),
    }
}
