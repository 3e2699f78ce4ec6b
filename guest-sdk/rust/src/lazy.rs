//! Payloads and entries that are read part by part.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

use crate::bindings::host::history::{self, Selection};
use crate::bindings::host::{registry, values};
use crate::context::{from_json, parse_optional};
use crate::dispatch::{self, json_callback};
use crate::event::Subscription;
use crate::{Context, Error, Result};

/// A field is fetched for this many items at once, which makes the cost of the call itself small.
const PAGE: usize = 256;

/// A part of a payload or of the history, which stays in the host until it is read. So it costs the same
/// however long the conversation is, and whatever images it has.
///
/// ```
/// # use carrel_guest::json;
/// # fn activate(ctx: carrel_guest::Context) -> carrel_guest::Result {
/// ctx.on_lazily("context", async |event, _| {
///     let mut kept = Vec::new();
///     for message in event.get("messages").items()? {
///         if message.get("customType").text()?.as_deref() != Some("reminder") {
///             kept.push(message.unchanged());
///         }
///     }
///     Ok(json!({"messages": kept}))
/// })?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Lazy {
    source: Rc<Source>,
    place: String,
    shortcut: Option<Shortcut>,
}

/// The host keeps a payload until this is dropped. It keeps the history for good.
struct Source {
    ctx: Context,
    payload: Option<String>,
}

/// An item of a page or, with a key, that item's field.
#[derive(Clone)]
struct Shortcut {
    page: Rc<Page>,
    index: usize,
    key: Option<String>,
}

struct Page {
    place: String,
    columns: RefCell<Vec<Column>>,
}

struct Column {
    key: String,
    values: Vec<Value>,
    kinds: String,
}

impl Lazy {
    /// Its member with this key. What does not exist reads as null.
    #[must_use]
    pub fn get(&self, key: &str) -> Lazy {
        let step =
            if key.contains(['~', '/']) { &key.replace('~', "~0").replace('/', "~1") } else { key };
        let item = self.shortcut.clone().filter(|shortcut| shortcut.key.is_none());
        let shortcut = item.map(|item| Shortcut { key: Some(key.to_owned()), ..item });
        Lazy { source: Rc::clone(&self.source), place: [&self.place, "/", step].concat(), shortcut }
    }

    /// Its items. It has none unless it is a list.
    pub fn items(&self) -> Result<impl DoubleEndedIterator<Item = Lazy> + use<>> {
        // The empty range is there only in a list.
        let is_list = values::outline(self.raw(), &format!("{}/0..0", self.place));
        let count = match is_list.map_err(Error::refused)? {
            Some(_) => values::count(self.raw(), &self.place).map_err(Error::refused)?,
            None => 0,
        };
        Ok(self.clone().range(0..count as usize))
    }

    /// Its keys. It has none unless it is an object.
    pub fn keys(&self) -> Result<Vec<String>> {
        Ok(match parse_optional(values::outline(self.raw(), &self.place))? {
            Some((Value::Object(members), IgnoredAny)) => {
                members.into_iter().map(|(key, _)| key).collect()
            }
            _ => Vec::new(),
        })
    }

    /// The text, if it is a string.
    pub fn text(&self) -> Result<Option<String>> {
        match self.at_hand()? {
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Ok(None),
            None => values::read_text(self.raw(), &self.place).map_err(Error::refused),
        }
    }

    /// All of it, as any type that it fits, such as a [`Message`](crate::Message).
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let json = match self.at_hand()? {
            Some(value) => Some(value.to_string()),
            None => values::read(self.raw(), &self.place).map_err(Error::refused)?,
        };
        from_json(json.as_deref().unwrap_or("null"))
    }

    /// Stands for it in a handler's answer, without reading it. Anywhere else it is a meaningless string.
    pub fn unchanged(&self) -> Value {
        self.place.as_str().into()
    }

    /// As [`Lazy::unchanged`], for an object in which one member is replaced or added.
    pub fn with(&self, key: &str, value: impl Into<Value>) -> Value {
        Map::from_iter([(self.place.clone(), Value::Null), (key.to_owned(), value.into())]).into()
    }

    fn raw(&self) -> &crate::bindings::host::types::Context {
        self.source.ctx.raw()
    }

    fn range(self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Lazy> {
        range.clone().step_by(PAGE).flat_map(move |start| {
            let end = range.end.min(start + PAGE);
            let place = format!("{}/{start}..{end}", self.place);
            let page = Rc::new(Page { place, columns: RefCell::default() });
            let list = self.clone();
            (start..end).map(move |index| Lazy {
                source: Rc::clone(&list.source),
                place: format!("{}/{index}", list.place),
                shortcut: Some(Shortcut {
                    page: Rc::clone(&page),
                    index: index - start,
                    key: None,
                }),
            })
        })
    }

    /// Its value, if it is a short field of an item. Those come a page at a time.
    fn at_hand(&self) -> Result<Option<Value>> {
        let Some(Shortcut { page, index, key: Some(key) }) = &self.shortcut else {
            return Ok(None);
        };
        let mut columns = page.columns.borrow_mut();
        if !columns.iter().any(|column| column.key == *key) {
            let column = parse_optional(values::column(self.raw(), &page.place, key))?;
            let (values, kinds) = column.unwrap_or_default();
            columns.push(Column { key: key.clone(), values, kinds });
        }
        let column = columns.iter().find(|column| column.key == *key);
        let is_here =
            |column: &&Column| matches!(column.kinds.as_bytes().get(*index), Some(b'v' | b'-'));
        Ok(column.filter(is_here).map(|column| column.values[*index].clone()))
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if let Some(place) = &self.payload {
            // If this is refused, the host keeps the payload until the instance ends.
            let _ = values::release(self.ctx.raw(), place);
        }
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Lazy").field(&self.place).finish()
    }
}

/// Reading lazily.
impl Context {
    /// As [`Context::on_named`], with a payload that is read part by part. Use it for an event that holds
    /// the conversation or a stream, such as `context`, `turn_end` or `message_update`.
    pub fn on_lazily<A: Serialize>(
        &self,
        name: &str,
        handler: impl AsyncFn(Lazy, Context) -> Result<A> + 'static,
    ) -> Result<Subscription> {
        let id = dispatch::next_id();
        registry::subscribe_lazily(self.raw(), name, id, 0).map_err(Error::refused)?;
        let callback = async move |(place, ..): (String, IgnoredAny, IgnoredAny), ctx: Context| {
            let source = Rc::new(Source { ctx: ctx.clone(), payload: Some(place.clone()) });
            handler(Lazy { source, place, shortcut: None }, ctx).await
        };
        Ok(Subscription::new(self, id, json_callback("reading the event", callback)))
    }

    /// As [`Context::branch`], for a history of any length. Needs `session.read`.
    pub fn lazy_branch(&self) -> Result<impl DoubleEndedIterator<Item = Lazy> + use<>> {
        self.list(Selection::Branch)
    }

    /// As [`Context::entries`], for a history of any length. Needs `session.read`.
    pub fn lazy_entries(&self) -> Result<impl DoubleEndedIterator<Item = Lazy> + use<>> {
        self.list(Selection::All)
    }

    fn list(&self, selection: Selection) -> Result<impl DoubleEndedIterator<Item = Lazy> + use<>> {
        let listing = history::list_entries(self.raw(), selection).map_err(Error::refused)?;
        let source = Rc::new(Source { ctx: self.clone(), payload: None });
        let list = Lazy { source, place: listing.entries, shortcut: None };
        let runs = listing.runs.into_iter();
        Ok(runs.flat_map(move |run| list.clone().range(run.start as usize..run.end as usize)))
    }
}
