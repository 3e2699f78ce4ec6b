//! JSON that is shared and not copied, so that a conversation costs only what is read and changed.
//!
//! A [`SharedValue`] stays text until someone looks inside it. A *place* names a part of one, and JSON
//! that holds places is resolved to a value that shares those parts. The reverse is to write a value as
//! its *changes* from another. An *outline* is one level of a value, for a reader that goes step by step.

mod changes;
mod compare;
mod outline;
mod parts;
mod places;

use std::borrow::Cow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use self::parts::{Parts, Slice};
pub use self::places::Places;
use crate::surrogates;

/// Text up to this long is scanned again at each look, which costs less than keeping its parts.
const SMALL: usize = 512;
/// A list or object with more members than this is a collection, and not a record.
const FEW: usize = 32;

/// An immutable JSON value. Its clones share its memory, and so do lists and objects that are made of it.
///
/// ```
/// use carrel_host::SharedValue;
/// use serde_json::json;
///
/// let message = SharedValue::from(json!({"role": "user", "content": "hello"}));
/// let payload = SharedValue::object([("messages", SharedValue::list([message.clone()]))]);
/// assert_eq!(payload.get("messages").unwrap().items(), [message]);
/// ```
#[derive(Clone)]
pub struct SharedValue(Repr);

#[derive(Clone)]
enum Repr {
    Small(Slice),
    Large(Arc<Node>),
}

struct Node {
    /// Its length as JSON text.
    size: usize,
    /// How deep [`Body::Built`] goes, which bounds every recursion over it.
    height: usize,
    /// Its own memory, until [`SharedValue::take_weight`] has counted that.
    uncounted: AtomicUsize,
    body: Body,
}

enum Body {
    Text(Slice, OnceLock<Parts>),
    Built(Parts),
    /// A string, as the start of a buffer to which longer strings add. It is escaped, and has no quotes.
    Growing(Arc<Mutex<String>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    List,
    Object,
}

impl SharedValue {
    /// Keeps JSON as text.
    pub fn new(json: &RawValue) -> SharedValue {
        SharedValue::of_text(json.get().into())
    }

    /// A list of these.
    pub fn list(items: impl IntoIterator<Item = SharedValue>) -> SharedValue {
        SharedValue::built(Parts::List(items.into_iter().collect()))
    }

    /// An object with these members.
    pub fn object<Key: Into<Box<str>>>(
        members: impl IntoIterator<Item = (Key, SharedValue)>,
    ) -> SharedValue {
        let members = members.into_iter().map(|(key, value)| (key.into(), value));
        SharedValue::built(Parts::Object(members.collect()))
    }

    /// The member with this key, if it is an object that has one.
    pub fn get(&self, key: &str) -> Option<SharedValue> {
        match &self.0 {
            Repr::Small(slice) => slice.member(key),
            Repr::Large(_) => self.parts().member(key).cloned(),
        }
    }

    /// Its items, or none if it is no list.
    pub fn items(&self) -> Vec<SharedValue> {
        match self.parts().into_owned() {
            Parts::List(items) => items,
            _ => Vec::new(),
        }
    }

    /// Its keys and their values, or none if it is no object.
    pub fn members(&self) -> Vec<(Box<str>, SharedValue)> {
        match self.parts().into_owned() {
            Parts::Object(members) => members,
            _ => Vec::new(),
        }
    }

    /// Its length in bytes as JSON text.
    pub fn size(&self) -> usize {
        match &self.0 {
            Repr::Small(slice) => slice.len(),
            Repr::Large(node) => node.size,
        }
    }

    /// A parsed copy. It fails for what is nested more deeply than `serde_json` reads.
    pub fn to_value(&self) -> Result<Value, serde_json::Error> {
        match self.built_parts() {
            Some(Parts::Object(members)) => {
                members.iter().map(|(key, value)| Ok((&**key, value.to_value()?))).collect()
            }
            _ => serde_json::from_str(&surrogates::encode(&self.text())),
        }
    }
}

#[doc(hidden)]
impl SharedValue {
    /// `text` is valid JSON, with no space around it.
    pub fn of_text(text: Arc<str>) -> SharedValue {
        SharedValue::of_slice(Slice::whole(text))
    }

    pub fn null() -> SharedValue {
        SharedValue::of_text("null".into())
    }

    pub fn kind(&self) -> Kind {
        match (self.slice(), self.built_parts()) {
            (Some(slice), _) => match slice.as_bytes().first() {
                Some(b'"') => Kind::String,
                Some(b'[') => Kind::List,
                Some(b'{') => Kind::Object,
                Some(b't' | b'f') => Kind::Boolean,
                Some(b'n') | None => Kind::Null,
                Some(_) => Kind::Number,
            },
            (_, Some(Parts::List(_))) => Kind::List,
            (_, Some(_)) => Kind::Object,
            (None, None) => Kind::String,
        }
    }

    pub fn is_null(&self) -> bool {
        self.kind() == Kind::Null
    }

    /// The member with this key, or null.
    pub fn field(&self, key: &str) -> SharedValue {
        self.get(key).unwrap_or_else(SharedValue::null)
    }

    /// How many items or members it has.
    pub fn count(&self) -> usize {
        self.parts().len()
    }

    /// Itself if it is a short string or no container, and otherwise an empty value of its kind.
    pub fn brief(&self) -> Value {
        match self.kind() {
            Kind::List => Value::Array(Vec::new()),
            Kind::Object => Value::Object(Default::default()),
            Kind::String if self.size() > SMALL => Value::String(String::new()),
            _ => self.to_value().unwrap_or_default(),
        }
    }

    pub fn to_string_value(&self) -> Option<String> {
        (self.kind() == Kind::String).then(|| parts::unquote(&self.text()).into_owned())
    }

    /// Whether both are the same part of memory, and not only equal.
    pub fn is(&self, other: &SharedValue) -> bool {
        self.identity() == other.identity()
    }

    pub fn text(&self) -> Cow<'_, str> {
        if let Some(slice) = self.slice() {
            return Cow::Borrowed(slice);
        }
        let mut text = String::with_capacity(self.size());
        self.write(&mut text);
        Cow::Owned(text)
    }

    pub fn shared_text(&self) -> Arc<str> {
        self.slice().and_then(Slice::as_whole).unwrap_or_else(|| self.text().into())
    }

    /// This string with another after it. A string that grows piece by piece is not copied each time.
    pub fn extended(&self, ending: &SharedValue) -> Option<SharedValue> {
        if self.kind() != Kind::String || ending.kind() != Kind::String {
            return None;
        }
        let ending = ending.text();
        let ending = &ending[1..ending.len() - 1];
        let length = self.size() - 2;
        let pair =
            |start: &str| surrogates::join(start.chars().next_back()?, ending.chars().next()?);
        if let Repr::Large(node) = &self.0
            && let Body::Growing(buffer) = &node.body
            && let mut text = buffer.lock()
            && text.len() == length
            && pair(&text).is_none()
        {
            text.push_str(ending);
            let body = Body::Growing(Arc::clone(buffer));
            return Some(SharedValue::large(text.len() + 2, 0, ending.len(), body));
        }
        let mut text = self.text()[1..=length].to_owned();
        let mut rest = ending.chars();
        if let Some(whole) = pair(&text) {
            text.pop();
            text.push(whole);
            rest.next();
        }
        text.push_str(rest.as_str());
        let size = text.len() + 2;
        let buffer = Mutex::new(text);
        Some(SharedValue::large(size, 0, size, Body::Growing(Arc::new(buffer))))
    }

    /// About how much memory it has that no value which was weighed before it has.
    pub fn take_weight(&self) -> usize {
        let Repr::Large(node) = &self.0 else { return self.size() };
        let mut weight = node.uncounted.swap(0, Relaxed);
        if weight > 0
            && let Body::Built(parts) = &node.body
        {
            let is_record = parts.len() <= FEW;
            for part in parts.values().filter(|part| is_record || matches!(part.0, Repr::Large(_)))
            {
                weight += part.take_weight();
            }
        }
        weight
    }
}

impl SharedValue {
    fn of_slice(slice: Slice) -> SharedValue {
        match slice.len() {
            ..=SMALL => SharedValue(Repr::Small(slice)),
            size => SharedValue::large(size, 0, size, Body::Text(slice, OnceLock::new())),
        }
    }

    fn built(parts: Parts) -> SharedValue {
        let height = 1 + parts.values().map(SharedValue::height).max().unwrap_or_default();
        let own = parts.len() * size_of::<SharedValue>();
        SharedValue::large(parts.size(), height, own, Body::Built(parts))
    }

    fn large(size: usize, height: usize, own: usize, body: Body) -> SharedValue {
        let uncounted = AtomicUsize::new(own + size_of::<Node>());
        SharedValue(Repr::Large(Arc::new(Node { size, height, uncounted, body })))
    }

    fn height(&self) -> usize {
        if let Repr::Large(node) = &self.0 { node.height } else { 0 }
    }

    fn identity(&self) -> (usize, usize) {
        match &self.0 {
            Repr::Small(slice) => (slice.as_ptr().addr(), slice.len()),
            Repr::Large(node) => (Arc::as_ptr(node).addr(), 0),
        }
    }

    fn slice(&self) -> Option<&Slice> {
        match &self.0 {
            Repr::Small(slice) => Some(slice),
            Repr::Large(node) => match &node.body {
                Body::Text(slice, _) => Some(slice),
                _ => None,
            },
        }
    }

    fn built_parts(&self) -> Option<&Parts> {
        let Repr::Large(node) = &self.0 else { return None };
        if let Body::Built(parts) = &node.body { Some(parts) } else { None }
    }

    fn parts(&self) -> Cow<'_, Parts> {
        match &self.0 {
            Repr::Small(slice) => Cow::Owned(Parts::of(slice)),
            Repr::Large(node) => match &node.body {
                Body::Text(slice, parts) => Cow::Borrowed(parts.get_or_init(|| Parts::of(slice))),
                Body::Built(parts) => Cow::Borrowed(parts),
                Body::Growing(_) => Cow::Owned(Parts::None),
            },
        }
    }

    fn write(&self, text: &mut String) {
        match &self.0 {
            Repr::Small(slice) => text.push_str(slice),
            Repr::Large(node) => match &node.body {
                Body::Text(slice, _) => text.push_str(slice),
                Body::Built(parts) => parts.write(text),
                Body::Growing(buffer) => text.extend(["\"", &buffer.lock()[..node.size - 2], "\""]),
            },
        }
    }
}

impl From<Value> for SharedValue {
    fn from(value: Value) -> SharedValue {
        let of = |value: Value| {
            SharedValue::of_text(serde_json::to_string(&value).unwrap_or_default().into())
        };
        match value {
            // Most objects are looked into next.
            Value::Object(members) => {
                SharedValue::object(members.into_iter().map(|(key, value)| (key, of(value))))
            }
            value => of(value),
        }
    }
}

impl Serialize for SharedValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.text();
        let json: &RawValue = serde_json::from_str(&text).map_err(serde::ser::Error::custom)?;
        json.serialize(serializer)
    }
}

impl std::fmt::Debug for SharedValue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.text())
    }
}

#[cfg(test)]
mod tests;
