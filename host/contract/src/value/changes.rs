//! Writing a value as JSON that refers to the parts which it shares with another, the *base*.
//!
//! A part of the base is referred to once in each of three ways at most: where it was, elsewhere in its
//! list, or as a large value that has moved. So short changes never stand for an enormous value.

use std::collections::{HashMap, VecDeque};

use super::SharedValue;
use super::parts::{Parts, close, write_key, write_string};
use super::places::step_into;

/// A part shorter than this is written out, since its place is no shorter.
const WORTH_A_PLACE: usize = 64;
/// A part as long as this, such as an image, is found wherever it has been moved to.
const WORTH_A_SEARCH: usize = 64 * 1024;

type Identity = (usize, usize);

/// A part of the base, and its place.
type Origin<'a> = Option<(&'a SharedValue, &'a str)>;

struct Writer<'a> {
    text: String,
    longest: usize,
    base: &'a SharedValue,
    place: &'a str,
    large: Option<HashMap<Identity, Vec<String>>>,
}

#[doc(hidden)]
impl SharedValue {
    /// This value, with places for what it shares with `base`, which is at `place`. None if that is
    /// longer than `longest`.
    pub fn changes_from(&self, base: &SharedValue, place: &str, longest: usize) -> Option<String> {
        let mut writer = Writer { text: String::new(), longest, base, place, large: None };
        writer.write(self, Some((base, place)))?;
        Some(writer.text)
    }
}

impl Writer<'_> {
    fn write(&mut self, value: &SharedValue, origin: Origin<'_>) -> Option<()> {
        if let Some((old, place)) = origin
            && old.is(value)
            && value.size() >= WORTH_A_PLACE
        {
            write_string(place, &mut self.text);
        } else if let Some(place) = self.moved_from(value) {
            write_string(&place, &mut self.text);
        } else if let Some(Parts::List(items)) = value.built_parts() {
            self.write_list(items, origin)?;
        } else if let Some(Parts::Object(members)) = value.built_parts() {
            self.write_object(members, origin)?;
        } else if self.text.len().saturating_add(value.size()) <= self.longest {
            value.write(&mut self.text);
        } else {
            return None;
        }
        (self.text.len() <= self.longest).then_some(())
    }

    fn write_object(
        &mut self,
        members: &[(Box<str>, SharedValue)],
        origin: Origin<'_>,
    ) -> Option<()> {
        let old = origin.map(|(old, _)| old.parts());
        let old = old.iter().flat_map(|parts| parts.members());
        let mut old: HashMap<_, _> = old.map(|(key, value)| (key, value)).collect();
        self.text.push('{');
        for (key, value) in members {
            write_key(key, &mut self.text);
            let place = origin.map(|(_, place)| step_into(place, key));
            self.write(value, old.remove(key).zip(place.as_deref()))?;
            self.text.push(',');
        }
        close(&mut self.text, '}');
        Some(())
    }

    fn write_list(&mut self, items: &[SharedValue], origin: Origin<'_>) -> Option<()> {
        let place = origin.map_or("", |(_, place)| place);
        let old = origin.map(|(old, _)| old.parts());
        let old = old.as_ref().map_or(&[][..], |parts| parts.items());
        let mut is_taken = vec![false; old.len()];
        let kept = positions(items, old, &mut is_taken);
        self.text.push('[');
        let mut index = 0;
        let mut next = 0;
        while index < items.len() {
            if let Some(start) = kept[index] {
                let follows = |(offset, position): &(usize, &Option<usize>)| {
                    **position == Some(start + offset)
                };
                let count = kept[index..].iter().enumerate().take_while(follows).count();
                next = start + count;
                index += count;
                write_string(&format!("{place}/{start}..{next}"), &mut self.text);
            } else {
                // An item that is not found was most likely made from the one that was next.
                let is_free =
                    is_taken.get_mut(next).is_some_and(|taken| !std::mem::replace(taken, true));
                let old_place = format!("{place}/{next}");
                self.write(&items[index], is_free.then(|| (&old[next], old_place.as_str())))?;
                next += usize::from(is_free);
                index += 1;
            }
            self.text.push(',');
        }
        close(&mut self.text, ']');
        Some(())
    }

    fn moved_from(&mut self, value: &SharedValue) -> Option<String> {
        if value.size() < WORTH_A_SEARCH {
            return None;
        }
        let large = self.large.get_or_insert_with(|| large_parts(self.base, self.place));
        large.get_mut(&value.identity())?.pop()
    }
}

/// Where each item was in the old list, if it was there.
fn positions(
    items: &[SharedValue],
    old: &[SharedValue],
    is_taken: &mut [bool],
) -> Vec<Option<usize>> {
    let same = items.iter().zip(old).take_while(|(item, old)| item.is(old)).count();
    is_taken[..same].fill(true);
    let mut rest: HashMap<Identity, VecDeque<usize>> = HashMap::new();
    let mut indexed = same;
    let mut found: Vec<_> = (0..same).map(Some).collect();
    for item in &items[same..] {
        let mut position = rest.get_mut(&item.identity()).and_then(VecDeque::pop_front);
        // Only what is passed over goes into the map, so a filter costs few look-ups.
        while position.is_none() && indexed < old.len() {
            if old[indexed].is(item) {
                position = Some(indexed);
            } else {
                rest.entry(old[indexed].identity()).or_default().push_back(indexed);
            }
            indexed += 1;
        }
        if let Some(position) = position {
            is_taken[position] = true;
        }
        found.push(position);
    }
    found
}

fn large_parts(base: &SharedValue, place: &str) -> HashMap<Identity, Vec<String>> {
    /// No payload has images deeper than this, and each level of plain text has to be scanned.
    const DEEPEST: usize = 12;
    let mut found: HashMap<Identity, Vec<String>> = HashMap::new();
    let mut open = vec![(base.clone(), place.to_owned(), 0)];
    while let Some((value, place, depth)) = open.pop() {
        let parts = value.parts();
        let is_wanted = |part: &SharedValue| part.size() >= WORTH_A_SEARCH && depth < DEEPEST;
        for (index, item) in parts.items().iter().enumerate().filter(|(_, item)| is_wanted(item)) {
            open.push((item.clone(), format!("{place}/{index}"), depth + 1));
        }
        for (key, member) in parts.members().iter().filter(|(_, member)| is_wanted(member)) {
            open.push((member.clone(), step_into(&place, key), depth + 1));
        }
        found.entry(value.identity()).or_default().push(place);
    }
    found
}
