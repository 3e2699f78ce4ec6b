//! Carries text that was cut inside an emoji.
//!
//! JavaScript's strings are UTF-16, so `text.slice(0, 100)` can leave half of a surrogate pair. JSON
//! writes that as `"\ud83d"`, which no Rust string can hold. Inside Carrel each such half is a
//! *stand-in*: the private-use character at the same offset from U+10E000. Call [`encode`] on JSON text
//! that comes from JavaScript, and [`decode`] on JSON text that goes to it.
//!
//! ```
//! use carrel_host::surrogates::{decode, encode};
//!
//! let value: serde_json::Value = serde_json::from_str(&encode(r#""cut \ud83d""#))?;
//! assert_eq!(decode(&value.to_string()), r#""cut \ud83d""#);
//! # Ok::<(), serde_json::Error>(())
//! ```

use std::borrow::Cow;
use std::ops::Range;

const HIGH: Range<u32> = 0xD800..0xDC00;
const LOW: Range<u32> = 0xDC00..0xE000;
/// No font or protocol that we know of gives these a meaning.
const STAND_INS: Range<u32> = 0x10_E000..0x10_E800;
/// The first byte of every stand-in in UTF-8.
const FIRST_BYTE: u8 = 0xF4;
/// The length of `\uXXXX`.
const ESCAPE: usize = 6;

/// Replaces each escape of half a surrogate pair in JSON text by its stand-in.
pub fn encode(json: &str) -> Cow<'_, str> {
    // Much sooner than a search that gives a position.
    if !json.contains("\\u") {
        return Cow::Borrowed(json);
    }
    let mut encoded = String::new();
    let mut copied = 0;
    let mut position = 0;
    while let Some(offset) = json[position..].find("\\u") {
        let start = position + offset;
        position = start + "\\u".len();
        let backslashes = json[..start].bytes().rev().take_while(|byte| *byte == b'\\').count();
        let Some(unit) = escaped_unit(json, start).filter(|_| backslashes % 2 == 0) else {
            continue;
        };
        let next = escaped_unit(json, start + ESCAPE);
        if HIGH.contains(&unit) && next.is_some_and(|next| LOW.contains(&next)) {
            position = start + 2 * ESCAPE;
        } else if HIGH.contains(&unit) || LOW.contains(&unit) {
            encoded.push_str(&json[copied..start]);
            encoded.extend(char::from_u32(STAND_INS.start + unit - HIGH.start));
            copied = start + ESCAPE;
        }
    }
    finish(encoded, json, copied)
}

/// Replaces each stand-in in JSON text by the escape that it stands for.
pub fn decode(json: &str) -> Cow<'_, str> {
    if !json.as_bytes().contains(&FIRST_BYTE) {
        return Cow::Borrowed(json);
    }
    let mut decoded = String::new();
    let mut copied = 0;
    for (start, character) in json.char_indices() {
        let code = u32::from(character);
        if STAND_INS.contains(&code) {
            decoded.push_str(&json[copied..start]);
            decoded.push_str(&format!("\\u{:04x}", code - STAND_INS.start + HIGH.start));
            copied = start + character.len_utf8();
        }
    }
    finish(decoded, json, copied)
}

/// The character that these are the two halves of, if they are.
pub(crate) fn join(first: char, second: char) -> Option<char> {
    let unit = |stand_in: char| {
        let code = u32::from(stand_in);
        STAND_INS.contains(&code).then(|| (code - STAND_INS.start + HIGH.start) as u16)
    };
    char::decode_utf16([unit(first)?, unit(second)?]).next()?.ok()
}

fn escaped_unit(json: &str, start: usize) -> Option<u32> {
    let digits = json.get(start..start + ESCAPE)?.strip_prefix("\\u")?;
    u32::from_str_radix(digits, 16).ok()
}

fn finish(changed: String, json: &str, copied: usize) -> Cow<'_, str> {
    if copied == 0 { Cow::Borrowed(json) } else { Cow::Owned(changed + &json[copied..]) }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn half_a_pair_comes_back_as_it_was() {
        for json in [r#""\ud83d""#, r#""\ude00 \ud83d""#, r#"{"\ud83d":"\\\ud83dé\ud800"}"#] {
            let value: Value = serde_json::from_str(&encode(json)).unwrap();
            assert_eq!(decode(&value.to_string()), json);
        }
    }

    #[test]
    fn whole_pairs_and_text_that_only_looks_like_an_escape_are_left_alone() {
        for json in [r#""\ud83d\ude00""#, r#""\\ud83d""#, r#""\u00e9 \ué \u""#, "\"\u{10FFFF}\""] {
            assert_eq!(encode(json), json);
            assert_eq!(decode(json), json);
        }
    }

    #[test]
    fn a_half_before_a_whole_pair_does_not_split_it() {
        let text: String = serde_json::from_str(&encode(r#""\ud83d\ud83d\ude00""#)).unwrap();
        assert_eq!(text, "\u{10E03D}😀");
    }
}
