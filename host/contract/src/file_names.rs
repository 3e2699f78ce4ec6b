//! Comparing the names of files.

use icu_normalizer::DecomposingNormalizerBorrowed;

/// One spelling for the names that a case-insensitive file system takes to be the same. HFS+ also
/// ignores some invisible characters.
pub fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let is_ignored = |character: &char| matches!(character, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name = DecomposingNormalizerBorrowed::new_nfd().normalize(name);
    let visible = name.chars().filter(|character| !is_ignored(character));
    // Going through upper case also joins `ſ` with `s`, and `ß` with `ss`.
    visible
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .collect()
}
