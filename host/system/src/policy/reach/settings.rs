//! Reading the settings of other programs, which are lines of `KEY = VALUE` under `[SECTION]`s.

use std::fs::OpenOptions;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// A thousand times the usual size.
pub(crate) const LARGEST_SETTINGS: u64 = 4 << 20;

/// A key or section with one of these in its name holds a secret, or a way to get one.
const SECRET_WORDS: &[&str] = &[
    "_auth",
    "apikey",
    "api-key",
    "api_key",
    "cookie",
    "credential",
    "extraheader",
    "oauth",
    "passphrase",
    "passwd",
    "password",
    "secret",
    "token",
];

/// Gives nothing for what is missing or no regular file.
pub(super) fn read(path: &Path) -> String {
    let mut content = Vec::new();
    if path.is_file()
        && let Ok(file) = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)
    {
        _ = file.take(LARGEST_SETTINGS).read_to_end(&mut content);
    }
    String::from_utf8_lossy(&content).into_owned()
}

/// Each setting of a Git configuration as its section, key and value. The first two are in lower case.
pub(super) fn entries(text: &str) -> Vec<(String, String, String)> {
    let mut entries = Vec::new();
    let mut section = String::new();
    for line in text.lines() {
        let (header, rest) = split_header(line);
        if let Some(header) = header {
            section = header.split([' ', '\t']).next().unwrap_or_default().to_ascii_lowercase();
        }
        let Some((key, value)) = rest.split_once('=') else { continue };
        let value = match value.trim().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => value.split(['#', ';']).next().map(str::trim),
        };
        let value = value.unwrap_or_default().to_owned();
        entries.push((section.clone(), key.trim().to_ascii_lowercase(), value));
    }
    entries
}

/// `text` less its comments, its secret settings and the logins in its URLs. The lines keep their
/// numbers.
pub(crate) fn without_secrets(text: &str) -> String {
    // First, since a password can hold what would otherwise begin a comment.
    let text: String = text.lines().map(|line| without_logins(line) + "\n").collect();
    let mut unread = text.as_str();
    let mut kept = String::new();
    let mut is_in_secret_section = false;
    let mut is_secret = false;
    while !unread.is_empty() {
        let statement = take_statement(&mut unread);
        let (header, rest) = split_header(&statement);
        if let Some(header) = header {
            is_in_secret_section = is_secret_section(header);
            kept += &statement[..statement.len() - rest.len()];
        }
        // A line with no `=` is either a flag, or more of a value that is spread over several lines.
        is_secret = holds_a_secret(rest) || (is_secret && header.is_none() && !rest.contains('='));
        if is_secret || is_in_secret_section {
            kept.extend(rest.matches('\n'));
        } else {
            kept += rest;
        }
        kept.push('\n');
    }
    kept
}

/// Whether [`without_secrets`] would take away more than comments and the names of helpers.
#[cfg(any(not(target_os = "linux"), test))]
pub(super) fn has_secrets(text: &str) -> bool {
    text.lines().zip(without_secrets(text).lines()).any(|(line, kept)| {
        let names_helper =
            line.trim().strip_prefix("helper").is_some_and(|rest| !rest.contains('!'));
        let lost = line.strip_prefix(kept).unwrap_or(line).trim();
        !names_helper && !lost.is_empty() && !lost.starts_with(['#', ';'])
    })
}

/// Takes a line, and those that a `\`, a long string, a list or a table joins to it. Gives them
/// without their comments.
fn take_statement(text: &mut &str) -> String {
    let mut statement = String::new();
    let mut quote = None;
    let mut depth = 0_usize;
    while let Some(character) = text.chars().next() {
        let mut length = character.len_utf8();
        match (quote, character) {
            (None | Some("\"" | "'"), '\n') if depth == 0 => {
                *text = &text[length..];
                break;
            }
            (None | Some("\"" | "\"\"\""), '\\') => {
                length += text[length..].chars().next().map_or(0, char::len_utf8);
            }
            (Some(end), _) if text.starts_with(end) => {
                length = end.len();
                quote = None;
            }
            (None, '#' | ';') => {
                *text = &text[text.find('\n').unwrap_or(text.len())..];
                continue;
            }
            (None, '"' | '\'') => {
                quote = opening_quote(text);
                length = quote.map_or(length, str::len);
            }
            (None, '[' | '{') if depth > 0 || statement.trim_end().ends_with('=') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        statement += &text[..length];
        *text = &text[length..];
    }
    statement
}

/// An apostrophe that is not closed on its line is only part of a name.
fn opening_quote(text: &str) -> Option<&'static str> {
    ["\"\"\"", "'''", "\"", "'"].into_iter().find(|&quote| match text.strip_prefix(quote) {
        Some(rest) if quote == "'" => rest.matches(['\'', '\n']).next() == Some("'"),
        Some(rest) => quote == "\"" || rest.contains(quote),
        None => false,
    })
}

/// Looks at the keys inside the value too, as in a table or the query of a URL.
fn holds_a_secret(statement: &str) -> bool {
    let (key, value) = statement.split_once('=').unwrap_or((statement, ""));
    let mut inner_keys = value.rsplit('=').skip(1).filter_map(|before| {
        let is_in_key = |it: char| it.is_alphanumeric() || "_-.:".contains(it);
        before.rsplit(|it| !is_in_key(it)).find(|word| !word.is_empty())
    });
    // A bracket that is never closed takes the sections after it for part of its value.
    let mut headers = value.lines().skip(1).filter_map(|line| split_header(line).0);
    names_a_secret(key) || inner_keys.any(names_a_secret) || headers.any(is_secret_section)
}

fn is_secret_section(header: &str) -> bool {
    names_a_secret(header.split([' ', '"']).next().unwrap_or(""))
}

/// The section that a line begins, if any, and what follows that.
fn split_header(line: &str) -> (Option<&str>, &str) {
    let Some(inner) = line.trim_start().strip_prefix('[') else { return (None, line) };
    let mut is_quoted = false;
    let end = inner.find(|character| {
        is_quoted ^= character == '"';
        character == ']' && !is_quoted
    });
    end.map_or((None, line), |end| (Some(&inner[..end]), &inner[end + 1..]))
}

fn names_a_secret(key: &str) -> bool {
    let key = key.trim().to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| key.contains(word))
        || key.ends_with("pass")
        || key == "key"
        || key.ends_with(":key")
}

/// A user's name alone stays in an SSH address, where it is no secret. Elsewhere it is often a token.
fn without_logins(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once("://") {
        let host_end = after.find(['/', '"', '\'', ' ']).unwrap_or(after.len());
        let login = after[..host_end].rfind('@').map_or("", |at| &after[..=at]);
        kept += before;
        kept += "://";
        if before.ends_with("ssh") && !login.contains(':') {
            kept += login;
        }
        text = &after[login.len()..];
    }
    kept + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_lose_their_secrets_and_nothing_else() {
        let cases = [
            (
                "[user]\n\tname = Ada\n\tsigningKey = AB12",
                "[user]\n\tname = Ada\n\tsigningKey = AB12",
            ),
            (
                "[credential \"https://a\"]\nhelper = x\n[core]\nbare",
                "[credential \"https://a\"]\n\n[core]\nbare",
            ),
            ("[http] extraHeader = Bearer \\\nhush\nversion = 2", "[http]\n\nversion = 2"),
            (
                "[url \"https://hush@a/\"]\ninsteadOf = ssh://git@a/",
                "[url \"https://a/\"]\ninsteadOf = ssh://git@a/",
            ),
            ("//a/:_authToken=hush\nregistry=https://me:h@sh@a/b@c", "\nregistry=https://a/b@c"),
            ("# old = hush\n[sendemail]\nsmtpPass = hush", "\n[sendemail]\n"),
            (
                "[registry]\ntoken = \"\"\"\nhush\n\"\"\"\n[net]\nretry = 2",
                "[registry]\n\n\n\n[net]\nretry = 2",
            ),
            ("my = { index = \"a\", \"token\" = \"hush\" }\nb = { c = 1 }", "\nb = { c = 1 }"),
            ("my = [\n  { password = 'hush' },\n]\nb = [\n1, # hush\n]", "\n\n\nb = [\n1, \n]"),
            ("token = \"\"\"\nhush==\n[hush]\n\"\"\"\nb = 1", "\n\n\n\nb = 1"),
            ("secret = '''\nhush=\n'''\nb = 1", "\n\n\nb = 1"),
            ("[a] # hush\nname = O'Brien ; hush\nb = 1#hush", "[a] \nname = O'Brien \nb = 1"),
            (
                "a = \"!f() { b; \\\n c \\\"#\\\"; }\"\nd = '#'",
                "a = \"!f() { b; \\\n c \\\"#\\\"; }\"\nd = '#'",
            ),
            ("a = https://b/?token=hush\nc = https://me:h#sh@d/", "\nc = https://d/"),
            ("a = [b\n[credential]\nhelper = hush", "\n\n\n"),
        ];
        for (text, expected) in cases {
            assert_eq!(without_secrets(text), format!("{expected}\n"));
        }
    }
}
