//! One entry of a session's history.

use std::sync::{Arc, OnceLock};

use carrel_contract::value::SharedValue;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// An entry in the shape of a line of Pi's session file. It is kept as text, and its clones share
/// that text, so many sessions can hold one long history.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(inline, with = "serde_json::Map<String, serde_json::Value>")]
pub struct Entry(Arc<Stored>);

#[derive(Debug)]
struct Stored {
    links: Links,
    value: SharedValue,
    /// For a value that is made of others, this is a copy, so it is made only when asked for.
    text: OnceLock<Arc<str>>,
}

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
        Ok(Entry::of(links, SharedValue::new(&json)))
    }

    /// As [`Entry::new`], for an object that shares its parts with others, such as a payload.
    pub fn from_shared(value: SharedValue) -> Result<Entry, serde_json::Error> {
        let mut members = value.members();
        members.retain(|(name, _)| matches!(&**name, "type" | "id" | "parentId"));
        let links = serde_json::from_str(&SharedValue::object(members).text())?;
        Ok(Entry::of(links, value))
    }

    fn of(links: Links, value: SharedValue) -> Entry {
        Entry(Arc::new(Stored { links, value, text: OnceLock::new() }))
    }

    /// Its `type`.
    pub fn kind(&self) -> &str {
        &self.0.links.kind
    }

    /// Its `id`.
    pub fn id(&self) -> &str {
        &self.0.links.id
    }

    /// Its `parentId`.
    pub fn parent_id(&self) -> Option<&str> {
        self.0.links.parent_id.as_deref()
    }

    /// The whole entry.
    pub fn json(&self) -> &RawValue {
        let text = self.0.text.get_or_init(|| self.0.value.shared_text());
        serde_json::from_str(text).unwrap_or(RawValue::NULL)
    }

    /// The whole entry, to be put in a payload without a copy.
    pub fn shared(&self) -> &SharedValue {
        &self.0.value
    }

    pub(crate) fn with_parent(&self, parent_id: Option<&str>) -> Result<Entry, serde_json::Error> {
        let mut fields: carrel_contract::json::Fields = serde_json::from_str(self.json().get())?;
        fields.insert("parentId".to_owned(), serde_json::value::to_raw_value(&parent_id)?);
        Entry::new(serde_json::value::to_raw_value(&fields)?)
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.shared().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Entry, D::Error> {
        Entry::new(Box::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
