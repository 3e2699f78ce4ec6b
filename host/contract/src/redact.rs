//! Replacing the secrets in an agent's configuration.
//!
//! A secret is known by its place (a header or a variable), by the name before it, or by looking
//! random. A reference such as `${TOKEN}` is kept, since reading that variable needs a grant.

use serde_json::Value;

/// What stands where a secret was.
pub const REPLACED: &str = "carrel-replaced-this-secret";

/// A name that ends in one of these, whatever its case and punctuation, is followed by a secret.
const SECRET_ENDINGS: &[&str] = &[
    "accesskey",
    "apikey",
    "apikeys",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "jwt",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "secrets",
    "token",
];

/// Shorter runs of letters and digits are common in the names of models and packages.
const SHORTEST_RANDOM: usize = 20;

/// Replaces the secrets at any depth.
pub fn redact(value: &mut Value) {
    walk(value, false);
}

fn walk(value: &mut Value, is_secret: bool) {
    match value {
        Value::String(text) if is_secret => *text = replace_whole(text),
        Value::Number(_) if is_secret => *value = REPLACED.into(),
        Value::String(text) => *text = replace_within(text, &mut false),
        Value::Array(items) => {
            // In a list of arguments, an option's value is the next item.
            let mut follows_name = false;
            for item in items {
                match item {
                    Value::String(text) if !is_secret => {
                        *text = replace_within(text, &mut follows_name);
                    }
                    _ => walk(item, is_secret),
                }
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let holds_secrets = matches!(name.as_str(), "env" | "headers");
                walk(field, is_secret || holds_secrets || names_secret(name));
            }
        }
        _ => {}
    }
}

/// Whether a setting or variable of this name is likely to hold a secret.
pub fn names_secret(name: &str) -> bool {
    let lowercase = name.to_ascii_lowercase();
    let letters: String = lowercase.chars().filter(char::is_ascii_alphabetic).collect();
    // `shortcutKey` is no secret, but `--key` and `STRIPE_KEY` are.
    lowercase.ends_with("-key")
        || name.ends_with("_KEY")
        || SECRET_ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

fn replace_whole(text: &str) -> String {
    let name = text.strip_prefix("Bearer ").unwrap_or(text).strip_prefix('$');
    let name = name.map(|name| name.trim_start_matches('{').trim_end_matches('}'));
    let is_variable = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let is_reference = name.is_some_and(|name| name.chars().all(is_variable));
    if is_reference || text.is_empty() { text.to_owned() } else { REPLACED.to_owned() }
}

/// Treats `text` as the words of a command. `follows_name` says that the next word is a secret.
fn replace_within(text: &str, follows_name: &mut bool) -> String {
    let mut replaced = String::new();
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        if !word.is_empty() {
            let is_secret = *follows_name;
            let is_scheme = match word.rsplit_once(':') {
                Some((name, scheme)) => names_secret(name) && names_scheme(scheme),
                None => matches!(word, "Bearer" | "Basic") || (is_secret && names_scheme(word)),
            };
            let is_label = word.starts_with('-') || word.ends_with(':');
            *follows_name = is_scheme || (is_label && !word.contains('=') && names_secret(word));
            replaced += &match (is_scheme, is_secret) {
                (true, _) => word.to_owned(),
                (false, true) => replace_whole(word),
                (false, false) => replace_in_word(word),
            };
        }
        replaced += &piece[word.len()..];
    }
    replaced
}

fn replace_in_word(word: &str) -> String {
    if let Some((scheme, rest)) = word.split_once("://") {
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let authority = address.split('/').next().unwrap_or_default();
        let mut replaced = match authority.rfind('@') {
            Some(at) if &address[..at] != "git" => {
                format!("{scheme}://{REPLACED}{}", replace_random(&address[at..]))
            }
            _ => format!("{scheme}://{}", replace_random(address)),
        };
        for (index, pair) in query.split_terminator('&').enumerate() {
            replaced.push(if index == 0 { '?' } else { '&' });
            replaced += &match pair.split_once('=') {
                Some((name, value)) => format!("{name}={}", replace_whole(value)),
                None => replace_whole(pair),
            };
        }
        return replaced;
    }
    match word.match_indices(['=', ':']).find(|(at, _)| names_secret(&word[..*at])) {
        Some((at, _)) => format!("{}{}", &word[..=at], replace_whole(&word[at + 1..])),
        None => replace_random(word),
    }
}

fn names_scheme(word: &str) -> bool {
    ["basic", "bearer", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// Replaces each part between slashes and dots that has a long run of letters and digits.
fn replace_random(text: &str) -> String {
    const SEPARATORS: [char; 6] = ['/', '.', ':', '=', '@', '#'];
    let looks_random = |run: &str| {
        run.len() >= SHORTEST_RANDOM
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    };
    let mut replaced = String::new();
    for piece in text.split_inclusive(SEPARATORS) {
        let part = piece.trim_end_matches(SEPARATORS);
        // A package may be pinned to a commit.
        let is_commit =
            replaced.ends_with(['@', '#']) && part.chars().all(|c| c.is_ascii_hexdigit());
        let is_random = part.split(|c: char| !c.is_ascii_alphanumeric()).any(looks_random);
        replaced += if is_random && !is_commit { REPLACED } else { part };
        replaced += &piece[part.len()..];
    }
    replaced
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redacted(mut value: Value) -> Value {
        redact(&mut value);
        serde_json::from_str(&value.to_string().replace(REPLACED, "X")).unwrap()
    }

    #[test]
    fn secrets_are_replaced_wherever_configurations_keep_them() {
        let given = json!({
            "search": {"braveApiKey": "hush", "client_secret": "!pass show it"},
            "env": {"DATABASE": "hush"},
            "headers": {"X-Custom": "hush"},
            "args": ["--token", "hush", "--api-key=hush", "-H", "Authorization: Bearer hush", "up"],
            "httpProxy": "http://me:hush@proxy.test:3128",
            "url": "https://mcp.test/s/a1b2c3d4e5f6a7b8c9d0e1f2/mcp?key=hush&b=2",
            "shellCommandPrefix": "export STRIPE_KEY=hush\nset -e",
            "more": ["Authorization:Bearer hush", "Authorization: token hush", "--env=A_TOKEN=hush"],
            "database": {"password": 1234, "source": "Server=db;Password=hush"},
            "note": "ghp_0123456789abcdefghijABCDEFGHIJ",
        });
        let expected = json!({
            "search": {"braveApiKey": "X", "client_secret": "X"},
            "env": {"DATABASE": "X"},
            "headers": {"X-Custom": "X"},
            "args": ["--token", "X", "--api-key=X", "-H", "Authorization: Bearer X", "up"],
            "httpProxy": "http://X@proxy.test:3128",
            "url": "https://mcp.test/s/X/mcp?key=X&b=X",
            "shellCommandPrefix": "export STRIPE_KEY=X\nset -e",
            "more": ["Authorization:Bearer X", "Authorization: token X", "--env=A_TOKEN=X"],
            "database": {"password": "X", "source": "Server=db;Password=X"},
            "note": "X",
        });
        assert_eq!(redacted(given), expected);
    }

    #[test]
    fn ordinary_settings_and_references_to_variables_are_kept() {
        let given = json!({
            "defaultModel": "claude-sonnet-4-5-20250929",
            "compaction": {"reserveTokens": 16384},
            "shortcutKey": "ctrl+x",
            "packages": ["npm:@a/b@1.2.3", "ssh://git@host.test/a/b@0123456789abcdef0123456789abcdef01234567"],
            "headers": {"Authorization": "Bearer ${JIRA_TOKEN}"},
            "apiKey": "$MY_KEY",
        });
        assert_eq!(redacted(given.clone()), given);
    }
}
