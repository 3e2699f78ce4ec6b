//! Finds secrets in text, in one pass. A regular expression engine would be several times the size
//! of the whole extension.

use std::ops::Range;

pub(crate) const MASK: &str = "[redacted]";

/// How the tokens of well-known services begin.
const PREFIXES: &[&str] = &[
    "AIza",
    "AKIA",
    "ASIA",
    "eyJ",
    "gho_",
    "ghp_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "hf_",
    "npm_",
    "pypi-",
    "rk_live_",
    "sk-",
    "sk_live_",
    "sk_test_",
    "xoxb-",
    "xoxp-",
];

/// An AWS key id, the shortest of them.
const SHORTEST_TOKEN: usize = 20;

/// How the names of settings that hold a secret end.
const NAMES: &[&str] =
    &["password", "passwd", "secret", "token", "api_key", "apikey", "access_key", "secret_key"];

/// Shorter values are mostly `true`, `null` and the like.
const SHORTEST_VALUE: usize = 6;

/// Masks each secret, and says how many there were.
pub(crate) fn redact(text: &mut String) -> usize {
    let mut clean = String::new();
    let mut found = 0;
    let mut copied = 0;
    let mut position = 0;
    while let Some(offset) = text[position..].find(is_word) {
        let start = position + offset;
        let rest = &text[start..];
        let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        position = start + word.len();
        if let Some(secret) = secret_at(rest, word, after) {
            clean += &text[copied..start + secret.start];
            clean += MASK;
            (found, copied, position) = (found + 1, start + secret.end, start + secret.end);
        }
    }
    if found > 0 {
        *text = clean + &text[copied..];
    }
    found
}

/// Whether a setting of this name and value is a secret.
pub(crate) fn is_secret(name: &str, value: &str) -> bool {
    is_secret_name(name)
        && value.len() >= SHORTEST_VALUE
        && !value.starts_with(['$', '<', '[', '{'])
}

fn is_secret_name(name: &str) -> bool {
    let ends_with = |end: &&str| {
        let tail = name.get(name.len().saturating_sub(end.len())..);
        tail.is_some_and(|tail| tail.eq_ignore_ascii_case(end))
    };
    NAMES.iter().any(ends_with)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// Where in `rest`, which is `word` and then `after`, the secret is that `word` is or announces.
fn secret_at(rest: &str, word: &str, after: &str) -> Option<Range<usize>> {
    let past_word = |range: Range<usize>| word.len() + range.start..word.len() + range.end;
    if is_token(word) {
        Some(0..word.trim_end_matches('.').len())
    } else if word.ends_with("-----BEGIN") {
        private_key(rest)
    } else if word == "Bearer" {
        let token = after.strip_prefix(' ')?;
        let length = token.find(|c| !is_word(c) && !"+/=".contains(c)).unwrap_or(token.len());
        (length >= SHORTEST_TOKEN).then(|| past_word(1..1 + length))
    } else if let Some(address) = after.strip_prefix("://") {
        password(address).map(|range| past_word(range.start + 3..range.end + 3))
    } else if is_secret_name(word) {
        setting(word, after).map(past_word)
    } else {
        None
    }
}

fn is_token(word: &str) -> bool {
    word.len() >= SHORTEST_TOKEN
        && PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
}

/// To the end of the text if the key is cut off.
fn private_key(rest: &str) -> Option<Range<usize>> {
    const EDGE: &str = "PRIVATE KEY";
    const LONGEST_HEADER: usize = 64;
    let body = rest[..rest.floor_char_boundary(LONGEST_HEADER)].find(EDGE)? + EDGE.len();
    let Some(footer) = rest[body..].find(EDGE) else { return Some(0..rest.len()) };
    let tail = rest[body + footer + EDGE.len()..].trim_start_matches(" BLOCK");
    Some(0..rest.len() - tail.trim_start_matches('-').len())
}

/// The password in `user:password@host`.
fn password(address: &str) -> Option<Range<usize>> {
    let authority = address.split(|c: char| c == '/' || c.is_whitespace()).next()?;
    let credentials = &authority[..authority.rfind('@')?];
    let start = credentials.find(':')? + 1;
    (start < credentials.len()).then_some(start..credentials.len())
}

/// The value in `NAME=value`, `name: "value"` or `"name": "value"`.
fn setting(name: &str, after: &str) -> Option<Range<usize>> {
    let sign = after.trim_start_matches(['"', '\'']).trim_start_matches(' ');
    let value = sign.strip_prefix(['=', ':'])?.trim_start_matches(' ');
    let (value, length) = match value.chars().next()? {
        quote @ ('"' | '\'') => (&value[1..], value[1..].find([quote, '\n'])?),
        '=' | ':' => return None,
        _ => {
            let bare = value.split(|c: char| c.is_whitespace() || "\"'&".contains(c)).next()?;
            // `token = next_token` is source code, which the model must be able to read.
            let is_variable = !name.contains(char::is_lowercase) && after.starts_with('=');
            let is_code = bare.contains(['(', '<', '[', ';']) || !bare.contains(char::is_numeric);
            (value, if is_variable || !is_code { bare.len() } else { 0 })
        }
    };
    let start = after.len() - value.len();
    is_secret(name, &value[..length]).then_some(start..start + length)
}
