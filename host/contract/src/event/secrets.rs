//! Keeping credentials out of what guests see.

use serde_json::{Map, Value};

/// A header with any of these in its name is taken for a credential.
const CREDENTIAL_WORDS: &[&str] =
    &["auth", "key", "secret", "cookie", "credential", "password", "signature", "jwt"];

pub(super) fn is_credential(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    // `tokens` is how providers name their rate limits.
    let is_token = header.contains("token") && !header.contains("ratelimit");
    is_token || CREDENTIAL_WORDS.iter().any(|word| header.contains(word))
}

/// Takes the credentials out of a map of headers, and returns them.
pub(super) fn take_credentials(headers: &mut Map<String, Value>) -> Map<String, Value> {
    let (credentials, rest) =
        std::mem::take(headers).into_iter().partition(|(name, _)| is_credential(name));
    *headers = rest;
    credentials
}

/// A model record with no headers or keys at any depth, and no credentials in its address.
pub fn without_secrets(mut model: Value) -> Value {
    scrub(&mut model);
    model
}

fn scrub(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| {
                !matches!(name.as_str(), "headers" | "apiKey" | "auth" | "oauth" | "env")
            });
            if let Some(Value::String(address)) = fields.get_mut("baseUrl")
                && let Ok(mut url) = url::Url::parse(address)
                && (url.query().is_some() || url.password().is_some() || !url.username().is_empty())
            {
                url.set_query(None);
                let cleared = url.set_username("").and(url.set_password(None));
                *address = cleared.map(|()| url.into()).unwrap_or_default();
            }
            for value in fields.values_mut() {
                scrub(value);
            }
        }
        Value::Array(items) => {
            for item in items {
                scrub(item);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_model_record_loses_every_way_of_carrying_a_key() {
        let record = json!({"model": {"id": "m", "apiKey": "k", "headers": {"a": "k"}, "baseUrl": "https://u:k@example.com/v1?key=k"}});
        assert_eq!(
            without_secrets(record),
            json!({"model": {"id": "m", "baseUrl": "https://example.com/v1"}})
        );
    }

    #[test]
    fn rate_limit_headers_are_not_credentials() {
        assert!(
            ["Authorization", "x-api-key", "X-Amz-Security-Token", "set-cookie"]
                .into_iter()
                .all(is_credential)
        );
        assert!(!["x-ratelimit-remaining-tokens", "user-agent"].into_iter().any(is_credential));
    }
}
