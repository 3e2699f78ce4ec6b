//! One entry of a session's history.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// An entry in the shape of a line of Pi's session file. It is kept as text, and its clones share
/// that text, so many sessions can hold one long history.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(inline, with = "serde_json::Map<String, serde_json::Value>")]
pub struct Entry(Arc<(Links, Box<RawValue>)>);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Links {
    #[serde(rename = "type")]
    kind: Box<str>,
    id: Box<str>,
    parent_id: Option<Box<str>>,
}

impl Entry {
    /// Takes a JSON object that has `type` and `id`, and `parentId` unless it is a root.
    pub fn new(json: Box<RawValue>) -> Result<Entry, serde_json::Error> {
        let links = serde_json::from_str(json.get())?;
        Ok(Entry(Arc::new((links, json))))
    }

    /// Its `type`.
    pub fn kind(&self) -> &str {
        &self.0.0.kind
    }

    /// Its `id`.
    pub fn id(&self) -> &str {
        &self.0.0.id
    }

    /// Its `parentId`.
    pub fn parent_id(&self) -> Option<&str> {
        self.0.0.parent_id.as_deref()
    }

    /// The whole entry.
    pub fn json(&self) -> &RawValue {
        &self.0.1
    }

    pub(crate) fn with_parent(&self, parent_id: Option<&str>) -> Result<Entry, serde_json::Error> {
        let mut fields: carrel_contract::json::Fields = serde_json::from_str(self.json().get())?;
        fields.insert("parentId".to_owned(), serde_json::value::to_raw_value(&parent_id)?);
        Entry::new(serde_json::value::to_raw_value(&fields)?)
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Entry, D::Error> {
        Entry::new(Box::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
