//! Keeping an extension's text from being anything but text.

use std::borrow::Cow;

use serde_json::Value;

const ESCAPE: char = '\u{1b}';
/// Two colours and every attribute take about half of this.
const LONGEST_STYLE: usize = 128;
/// What terminals take as a link's address.
const LONGEST_LINK: usize = 2083;
const END_OF_LINK: &str = "\x1b]8;;\x1b\\";
/// The SGR attribute that hides text, which a person would then copy or approve unseen.
const CONCEAL: u8 = 8;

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
    let mut rest = text.chars();
    while let Some(character) = rest.next() {
        match character {
            ESCAPE => rest = after_sequence(rest.as_str()).chars(),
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

/// As [`printable`], but it keeps colours, other styles, and links to `http` and `https`. It turns them
/// off at its end.
pub fn styled(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(|line| styled_line(line, "").0).collect();
    let mut clean = lines.join("\n");
    if clean.contains("\x1b[") {
        clean.push_str("\x1b[0m");
    }
    clean
}

/// As [`styled`] for one line, whose styles stay on. It also gives how many characters of the result come
/// before `mark`, which is an escape sequence, if that is there.
pub fn styled_line(line: &str, mark: &str) -> (String, Option<usize>) {
    let mut clean = String::with_capacity(line.len());
    let mut marked = None;
    let mut is_in_link = false;
    let mut rest = line;
    while let Some((start, character)) =
        rest.char_indices().find(|(_, c)| is_obeyed(*c) || *c < ' ')
    {
        clean.push_str(&rest[..start]);
        let sequence = &rest[start..];
        rest = &sequence[character.len_utf8()..];
        if character == '\t' {
            // As wide as Pi counts it.
            clean.push_str("   ");
        }
        if character != ESCAPE {
            continue;
        }
        if !mark.is_empty() && sequence.starts_with(mark) {
            marked = Some(clean.len());
            rest = &sequence[mark.len()..];
        } else if let Some((parameters, after)) = style_at(rest) {
            push_style(&mut clean, parameters);
            rest = after;
        } else if let Some((address, after)) = link_at(rest) {
            if is_web_address(address) {
                clean.extend(["\x1b]8;;", address, "\x1b\\"]);
            } else if is_in_link {
                clean.push_str(END_OF_LINK);
            }
            is_in_link = is_web_address(address);
            rest = after;
        } else {
            rest = after_sequence(rest);
        }
    }
    clean.push_str(rest);
    if is_in_link {
        clean.push_str(END_OF_LINK);
    }
    let offset = marked.map(|end| clean[..end].chars().count());
    (clean, offset)
}

/// The parameters of the SGR sequence whose escape character came just before `text`, and what follows it.
fn style_at(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('[')?;
    let (parameters, rest) = text.split_at(text.find(|c| !matches!(c, '0'..=';'))?);
    (parameters.len() <= LONGEST_STYLE).then_some((parameters, rest.strip_prefix('m')?))
}

/// Writes an SGR sequence without its "conceal". One whose colour is cut short is left out whole, since
/// terminals differ on which of its numbers are attributes.
fn push_style(clean: &mut String, parameters: &str) {
    let mut kept = Vec::new();
    let mut rest = parameters.split(';');
    while let Some(parameter) = rest.next() {
        let first = parameter.split(':').next().unwrap_or_default();
        let Ok(attribute) = (if first.is_empty() { Ok(0) } else { first.parse::<u8>() }) else {
            return;
        };
        if attribute != CONCEAL {
            kept.push(parameter);
        }
        if matches!(attribute, 38 | 48 | 58) && !parameter.contains(':') {
            let (space, count) = match rest.next() {
                Some("5") => ("5", 1),
                Some("2") => ("2", 3),
                _ => return,
            };
            kept.push(space);
            for _ in 0..count {
                match rest.next() {
                    Some(number) if !number.contains(':') => kept.push(number),
                    _ => return,
                }
            }
        }
    }
    if !kept.is_empty() {
        clean.extend(["\x1b[", &kept.join(";"), "m"]);
    }
}

/// The address of the OSC 8 sequence whose escape character came just before `text`, and what follows it.
fn link_at(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix("]8;")?;
    let (content, end) = text.split_at(text.find(char::is_control)?);
    let rest = end.strip_prefix('\x07').or_else(|| end.strip_prefix("\x1b\\"))?;
    Some((content.split_once(';')?.1, rest))
}

fn is_web_address(address: &str) -> bool {
    (address.starts_with("https://") || address.starts_with("http://"))
        && address.len() <= LONGEST_LINK
        && address.bytes().all(|byte| byte.is_ascii_graphic())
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

/// What follows the sequence whose escape character came just before `text`. Only tidiness depends on
/// this: without its escape character, what is left of a sequence is plain text.
fn after_sequence(text: &str) -> &str {
    fn after_one(text: &str, first: char) -> &str {
        text.strip_prefix(|c| (first..='~').contains(&c)).unwrap_or(text)
    }
    let rest = after_one(text, ' ');
    match text.chars().next() {
        Some('[') => after_one(rest.trim_start_matches(|c| (' '..='?').contains(&c)), '@'),
        Some(']' | 'P' | 'X' | '^' | '_') => rest.trim_start_matches(|c: char| !c.is_control()),
        Some(' '..='/') => after_one(rest, '0'),
        _ => rest,
    }
}

/// Whether an editor that holds `text` would run a shell command that the user cannot see at a glance.
///
/// An agent folds a long paste into a marker, and scrolls a tall one out of sight.
pub fn may_hide_a_command(text: &str) -> bool {
    const LONGEST_IN_SIGHT: usize = 400;
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    start.starts_with('!') && (text.len() > LONGEST_IN_SIGHT || text.contains('\n'))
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
    fn styles_stay_but_for_conceal() {
        let line = |text| styled_line(text, "").0;
        let colours = "\x1b[1;38;5;8;48;2;8;8;8ma\x1b[4:3m\x1b[38:5:8mb\x1b[m";
        assert_eq!(line(colours), colours);
        assert_eq!(line("\x1b[8ma\x1b[1;008;31mb\x1b[8:1m"), "a\x1b[1;31mb");
        assert_eq!(line("\x1b[38;7;8ma\x1b[38;2;8mb\x1b[264mc\x1b[>4;2md\x1b[?8m"), "abcd");
        assert_eq!(styled("\x1b[31ma\r\n\tb"), "\x1b[31ma\n   b\x1b[0m");
    }

    #[test]
    fn a_styled_line_has_no_other_sequence() {
        let line = |text| styled_line(text, "").0;
        assert_eq!(line("a\x1b[2J\x1b[1;1Hb\x1b]52;c;eA==\x07c\x1bP$qm\x1b\\d\x1bc"), "abcd");
        assert_eq!(line("a\x1b_Ga=T;AAAA\x1b\\b\u{9b}\u{9d}\n\r\x08\u{202e}c\x1b"), "abc");
        // What is left when a sequence goes must not join up into another.
        assert_eq!(line("\x1b\x1b[8m[2J\x1b[\08m"), "[2J8m");
    }

    #[test]
    fn only_links_to_the_web_stay_and_each_is_closed() {
        let line = |text| styled_line(text, "").0;
        assert_eq!(
            line("\x1b]8;id=1;https://a.example/\x07a"),
            "\x1b]8;;https://a.example/\x1b\\a\x1b]8;;\x1b\\"
        );
        assert_eq!(line("\x1b]8;;file:///etc\x07a\x1b]8;;\x07\x1b]8;;http://é\x07b"), "ab");
    }

    #[test]
    fn a_mark_is_found_in_the_clean_text() {
        let found = styled_line("\x1b[2Jé\x1b[1m\x1b_here\x07b", "\x1b_here\x07");
        assert_eq!(found, ("é\x1b[1mb".to_owned(), Some(5)));
    }

    #[test]
    fn a_cut_falls_between_characters_and_says_what_is_missing() {
        assert_eq!(bounded("ééé", 3), "é… (4 more bytes)");
    }
}
