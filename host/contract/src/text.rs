//! Keeping an extension's text from being anything but text.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

use serde_json::Value;

const ESCAPE: char = '\u{1b}';

/// Removes what a terminal would obey: escape sequences, control characters other than line feed
/// and tab, and the marks that reorder text.
///
/// ```
/// assert_eq!(carrel_host::printable("\x1b[2Jrm\r -rf\n"), "rm -rf\n");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_obeyed) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        match character {
            ESCAPE => skip_sequence(&mut rest),
            character if is_obeyed(character) => {}
            character => clean.push(character),
        }
    }
    Cow::Owned(clean)
}

/// As [`printable`], with line feeds and tabs turned into spaces.
pub fn single_line(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.contains(['\n', '\t']) { Cow::Owned(text.replace(['\n', '\t'], " ")) } else { text }
}

/// As [`printable`], for every string in a value whose depth has been checked.
pub fn printable_json(value: Value) -> Value {
    match value {
        Value::String(text) => printable(&text).into(),
        Value::Array(items) => items.into_iter().map(printable_json).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (printable(&name).into_owned(), printable_json(value)))
            .collect(),
        value => value,
    }
}

/// As [`printable`], and cut to about `limit` bytes.
pub fn bounded(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    let mut clean = printable(kept).into_owned();
    if kept.len() < text.len() {
        clean.push_str(&format!("… ({} more bytes)", text.len() - kept.len()));
    }
    clean
}

/// The end of a sentence which says that `name` is not among `names`.
pub fn suggestion<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> String {
    let name = name.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(other, &name);
    let nearest = names.max_by(|left, right| likeness(left).total_cmp(&likeness(right)));
    nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

fn is_obeyed(character: char) -> bool {
    let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// Passes over the rest of an escape sequence. Only its tidiness depends on this: without its
/// escape character, what is left of a sequence is plain text.
fn skip_sequence(rest: &mut Peekable<Chars<'_>>) {
    match rest.next_if(|c| (' '..='~').contains(c)) {
        Some('[') => {
            while rest.next_if(|c| (' '..='?').contains(c)).is_some() {}
            rest.next_if(|c| ('@'..='~').contains(c));
        }
        Some(']' | 'P' | 'X' | '^' | '_') => while rest.next_if(|c| !c.is_control()).is_some() {},
        Some(' '..='/') => drop(rest.next_if(|c| ('0'..='~').contains(c))),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_go_and_their_text_stays() {
        assert_eq!(printable("\x1b[1;31mred\x1b[0m é\tb"), "red é\tb");
        assert_eq!(printable("a\x1b]0;title\x07b\x1b]8;;url\x1b\\c\x1b(Bd"), "abcd");
        assert_eq!(printable("a\u{9b}2J\u{202e}b\0\x1b"), "a2Jb");
        assert_eq!(single_line("a\r\nb"), "a b");
    }

    #[test]
    fn a_cut_falls_between_characters_and_says_what_is_missing() {
        assert_eq!(bounded("ééé", 3), "é… (4 more bytes)");
    }
}
