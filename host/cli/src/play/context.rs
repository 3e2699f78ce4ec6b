//! What the model would see of a branch.

use std::collections::HashMap;

use carrel_host::Entry;
use serde_json::{Value, json};

/// The messages of a branch: its last compaction, what that kept, and everything since.
pub(super) fn messages(branch: &[Entry]) -> Vec<Value> {
    let (summary, rest) = since_compaction(branch);
    summary.into_iter().chain(project(rest)).collect()
}

/// The end of a branch that [`messages`] depends on.
pub(super) fn window(branch: &[Entry]) -> &[Entry] {
    since_compaction(branch).1
}

/// What `session_before_compact` shows, for a compaction that keeps `first_kept` and what follows.
pub(super) fn preparation(branch: &[Entry], first_kept: &str, tokens: &Value) -> Value {
    let (summary, rest) = since_compaction(branch);
    let end = rest.iter().rposition(|entry| entry.id() == first_kept).unwrap_or(rest.len());
    let mut summarised = project(&rest[..end]);
    summarised.retain(|message| message["role"] != "system");
    let mut preparation = json!({
        "firstKeptEntryId": first_kept,
        "messagesToSummarize": summarised,
        "turnPrefixMessages": [],
        "isSplitTurn": false,
        "tokensBefore": tokens,
    });
    if let Some(previous) = summary.last() {
        preparation["previousSummary"] = previous["summary"].clone();
    }
    preparation
}

/// The messages that stand for the last compaction, and the entries from the first that it kept.
fn since_compaction(branch: &[Entry]) -> (Vec<Value>, &[Entry]) {
    let Some(at) = branch.iter().rposition(|entry| entry.kind() == "compaction") else {
        return (Vec::new(), branch);
    };
    let compaction = fields(&branch[at]);
    let is_first = |entry: &Entry| compaction["firstKeptEntryId"] == entry.id();
    let start = branch[..at].iter().rposition(is_first).unwrap_or(at);
    let summary = message_from(&compaction, "compactionSummary", &["summary", "tokensBefore"]);
    let system = compaction.get("systemMessage").cloned();
    (system.into_iter().chain([summary]).collect(), &branch[start..])
}

fn project(entries: &[Entry]) -> Vec<Value> {
    let edits: HashMap<String, Value> = entries
        .iter()
        .filter(|entry| entry.kind() == "context_edit")
        .map(fields)
        .filter_map(|mut edit| {
            Some((edit["targetId"].as_str()?.into(), edit["replacement"].take()))
        })
        .collect();
    let edited = |entry: &Entry| {
        let mut message = message(entry)?;
        if let Some(replacement) = edits.get(entry.id()) {
            let takes_parts = message["role"] == "assistant" || message["role"] == "toolResult";
            message["content"] = match replacement.get("content")? {
                text @ Value::String(_) if takes_parts => json!([{"type": "text", "text": text}]),
                content => content.clone(),
            };
        }
        Some(message)
    };
    entries.iter().filter_map(edited).collect()
}

/// The message that an entry adds, if it adds one.
pub(super) fn message(entry: &Entry) -> Option<Value> {
    let from = |role, names: &[&str]| message_from(&fields(entry), role, names);
    let message = match entry.kind() {
        "message" => fields(entry)["message"].take(),
        "custom_message" => from("custom", &["customType", "content", "display", "details"]),
        "branch_summary" => from("branchSummary", &["summary", "fromId"]),
        _ => return None,
    };
    message.is_object().then_some(message)
}

/// An entry as an object, which is empty if the entry is nested too deeply to be read.
pub(super) fn fields(entry: &Entry) -> Value {
    entry.shared().to_value().unwrap_or_else(|_| json!({}))
}

fn message_from(entry: &Value, role: &str, names: &[&str]) -> Value {
    let mut message = json!({"role": role});
    for (name, value) in names.iter().filter_map(|name| Some((name, entry.get(name)?))) {
        message[name] = value.clone();
    }
    let time = entry["timestamp"].as_str().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    message["timestamp"] = time.map_or(0, |time| time.as_millisecond()).into();
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    fn branch() -> Vec<Entry> {
        let said = |id: &str, role: &str| json!({"type": "message", "id": id, "message": {"role": role, "content": id}});
        serde_json::from_str(
            &json!([
                said("a", "user"),
                said("b", "assistant"),
                {"type": "compaction", "id": "c", "summary": "short", "firstKeptEntryId": "b"},
                said("d", "user"),
                {"type": "custom_message", "id": "e", "content": "e"},
                {"type": "context_edit", "id": "f", "targetId": "d", "replacement": null},
                {"type": "context_edit", "id": "g", "targetId": "b", "replacement": {"content": "B"}},
            ])
            .to_string(),
        )
        .unwrap()
    }

    #[test]
    fn the_model_sees_the_summary_then_what_was_kept_as_edited() {
        let expected = json!([
            {"role": "compactionSummary", "summary": "short", "timestamp": 0},
            {"role": "assistant", "content": [{"type": "text", "text": "B"}]},
            {"role": "custom", "content": "e", "timestamp": 0},
        ]);
        assert_eq!(json!(messages(&branch())), expected);
    }

    #[test]
    fn a_second_compaction_covers_what_the_first_left() {
        let preparation = preparation(&branch(), "d", &json!(7));
        assert_eq!(preparation["previousSummary"], "short");
        let summarised = json!([{"role": "assistant", "content": "b"}]);
        assert_eq!(preparation["messagesToSummarize"], summarised);
    }
}
