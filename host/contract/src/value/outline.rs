//! What a guest is told of a value that it reads step by step. The WIT's `values` has the format.

use super::parts::{Parts, close, write_key};
use super::{FEW, Kind, SMALL, SharedValue};

/// In a collection, only what is as short as a name or an id comes unasked.
const SHORT: usize = 64;

const PRESENT: char = 'v';
const MISSING: char = '-';

#[doc(hidden)]
impl SharedValue {
    /// One level of a list or an object, without the members that are large. None for any other value.
    pub fn outline(&self) -> Option<String> {
        match &*self.parts() {
            Parts::None => None,
            Parts::List(items) => Some(list(items.iter().cloned().map(Some), items.len() > FEW)),
            Parts::Object(members) => Some(object(members)),
        }
    }

    /// The outline of the list that holds each item's member with this key. None if this is no list.
    pub fn column(&self, key: &str) -> Option<String> {
        let Parts::List(items) = &*self.parts() else { return None };
        Some(list(items.iter().map(|item| item.get(key)), true))
    }
}

fn list(items: impl Iterator<Item = Option<SharedValue>>, is_collection: bool) -> String {
    let mut text = String::from("[[");
    let mut kinds = String::new();
    for item in items {
        match item {
            Some(item) => kinds.push(write(&item, is_collection, &mut text)),
            None => {
                text.push_str("null,");
                kinds.push(MISSING);
            }
        }
    }
    close(&mut text, ']');
    text + ",\"" + &kinds + "\"]"
}

fn object(members: &[(Box<str>, SharedValue)]) -> String {
    let mut text = String::from("[{");
    let mut kinds = String::from("{");
    for (key, value) in members {
        write_key(key, &mut text);
        let kind = write(value, members.len() > FEW, &mut text);
        if kind != PRESENT {
            write_key(key, &mut kinds);
            kinds.extend(['"', kind, '"', ',']);
        }
    }
    close(&mut text, '}');
    close(&mut kinds, '}');
    text + "," + &kinds + "]"
}

/// Writes a member or a null in its place, and gives the letter that says which.
fn write(member: &SharedValue, in_collection: bool, text: &mut String) -> char {
    let kind = match member.kind() {
        _ if !in_collection && member.size() <= SMALL => PRESENT,
        Kind::String if member.size() > SHORT => 's',
        Kind::List => 'l',
        Kind::Object => 'o',
        _ => PRESENT,
    };
    if kind == PRESENT {
        member.write(text);
    } else {
        text.push_str("null");
    }
    text.push(',');
    kind
}
