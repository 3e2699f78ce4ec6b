//! Text for people.

/// `text` with everything that could act on a terminal, or reorder what is around it, escaped.
/// Line breaks and tabs stay.
pub(crate) fn printable(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

/// As [`printable`], on one line.
pub(crate) fn one_line(text: &str) -> String {
    escape(text, &[])
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (character.is_control() || reorders) && !kept.contains(&character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The one of `names` that is most like `name`.
pub(crate) fn nearest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(other, &name);
    names.max_by(|left, right| likeness(left).total_cmp(&likeness(right)))
}

/// The end of a sentence that says `name` is not among `names`.
pub(crate) fn suggestion<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> String {
    nearest(name, names).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
