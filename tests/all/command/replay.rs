//! `carrel run --replay`.

use std::fs;

use serde_json::{Value, json};

use super::{User, logging};
use crate::support::{assert_contains, root};

fn sample() -> String {
    fs::read_to_string(root().join("examples/sessions/checkout.jsonl")).unwrap()
}

/// A session file with these entries in one line of descent. An object with a role is a message.
fn recording(entries: Value) -> String {
    let mut text = json!({"type": "session", "version": 3, "id": "recorded"}).to_string();
    for (index, given) in entries.as_array().unwrap().iter().enumerate() {
        let mut entry = if given["role"].is_null() {
            given.clone()
        } else {
            json!({"type": "message", "message": given})
        };
        entry["id"] = index.to_string().into();
        entry["parentId"] = index.checked_sub(1).map(|parent| parent.to_string()).into();
        text += &format!("\n{entry}");
    }
    text
}

fn says(role: &str, text: &str) -> Value {
    json!({"role": role, "content": [{"type": "text", "text": text}]})
}

fn calls(tool: &str, ids: &[&str]) -> Value {
    let call = |id| json!({"type": "toolCall", "id": id, "name": tool, "arguments": {"command": "touch ran"}});
    json!({"role": "assistant", "stopReason": "toolUse", "content": ids.iter().map(call).collect::<Vec<_>>()})
}

fn result(id: &str, text: &str) -> Value {
    json!({"role": "toolResult", "toolCallId": id, "content": [{"type": "text", "text": text}], "isError": false})
}

fn replay(entries: Value, script: Value) -> super::Ran {
    let user = User::new();
    user.write("session.jsonl", recording(entries));
    let ran = user.probe(script, &["--replay=session.jsonl"], "").succeeded();
    assert!(!user.path("ran").exists());
    ran
}

#[test]
fn the_sample_goes_through_the_examples_however_it_was_saved() {
    let user = User::new();
    let on_windows = format!("\u{feff}\r\n{}", sample().replace('\n', "\r\n\r\n"));
    let [plain, other] = [sample(), on_windows].map(|text| {
        user.write("séance 1.jsonl", &text);
        let ran = user
            .examples(&["--replay", "séance 1.jsonl", "--sessions=20"], "/never read")
            .succeeded();
        assert_eq!(fs::read_to_string(user.path("séance 1.jsonl")).unwrap(), text);
        ran.out
    });
    assert_eq!(plain, other);
    // The `sudo` of the abandoned branch is not here.
    insta::assert_snapshot!(plain, @r#"
    20× session named "Fix the failing checkout test"
    20× [secret-redactor] Hid 2 secrets in the result of `read`
    20× tool read {"path":".env"}: result: DATABASE_URL=postgres://shop:[redacted]@localhost:5433/shop
            PAYMENT_SECRET=[redacted]
    20× tool bash {"command":"rm -rf public/uploads"}: blocked: `rm -r` needs the user's approval
    20× compacted: The checkout test failed on a wrong database port, which is fixed.
    20× [memory] Kept 1 note through the compaction
    "#);
}

/// Up to the rename, this is the order in which Pi 1.10.0 sends them for the same conversation.
#[test]
fn events_come_in_the_order_that_pi_sends_them() {
    let expected = "session_start resources_discover input before_agent_start agent_start turn_start \
        message_start:system message_end:system message_start:user message_end:user \
        context context_with_system message_start:assistant message_end:assistant \
        tool_execution_start tool_call tool_execution_start tool_call \
        tool_result tool_execution_end tool_result tool_execution_end \
        message_start:toolResult message_end:toolResult message_start:toolResult message_end:toolResult \
        turn_end:assistant turn_start context context_with_system message_start:assistant \
        message_end:assistant turn_end:assistant agent_end agent_before_settle agent_settled \
        session_info_changed model_select user_bash session_before_compact session_compact session_shutdown";
    let mut events: Vec<_> =
        expected.split(' ').map(|event| event.split(':').next().unwrap()).collect();
    events.sort_unstable();
    events.dedup();
    let model = |id| json!({"type": "model_change", "provider": "p", "modelId": id});
    let entries = json!([
        model("small"),
        says("system", "Be brief."),
        says("user", "Go."),
        calls("bash", &["a", "b"]),
        result("a", "one"),
        result("b", "two"),
        says("assistant", "Done."),
        {"type": "session_info", "name": "A name"},
        model("large"),
        {"role": "bashExecution", "command": "touch ran", "output": ""},
        {"type": "compaction", "summary": "Short.", "firstKeptEntryId": "6", "tokensBefore": 9},
    ]);
    let seen = replay(entries, logging(&events)).logged();
    let label = |event: &Value| {
        let parts = [&event["type"], &event["message"]["role"]];
        parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(":")
    };
    assert_eq!(seen.iter().map(label).collect::<Vec<_>>().join(" "), expected);

    let last = |name: &str| seen.iter().rfind(|event| event["type"] == name).unwrap();
    assert_eq!(last("before_agent_start")["systemPrompt"], "Be brief.");
    assert_eq!(last("tool_result")["content"][0]["text"], "two");
    assert_eq!(last("turn_end")["turnIndex"], 1);
    assert_eq!(last("agent_end")["messages"].as_array().unwrap().len(), 6);
    assert_eq!(last("model_select")["previousModel"]["id"], "small");
    assert_eq!(
        last("session_before_compact")["preparation"]["messagesToSummarize"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    assert_eq!(last("session_compact")["compactionEntry"]["summary"], "Short.");
}

#[test]
fn later_handlers_see_the_history_as_filters_and_compactions_left_it() {
    let filter = json!(["answer", {"content": [{"type": "text", "text": "hidden"}]}]);
    let script = json!([
        ["on", "tool_result", [filter]],
        ["on", "context", [["log", "$/event/messages"]]],
        ["tool", "mine", [["log", "ran"]]]
    ]);
    let entries = json!([
        says("user", "old"),
        calls("mine", &["a"]),
        result("a", "secret"),
        {"type": "compaction", "summary": "Short.", "firstKeptEntryId": "1"},
        says("assistant", "Done."),
    ]);
    let [first, second] = &replay(entries, script).logged()[..] else { panic!("the tool ran") };
    assert_eq!(*first, json!([says("user", "old")]));
    let summary = json!({"role": "compactionSummary", "summary": "Short.", "timestamp": 0});
    assert_eq!(*second, json!([summary, calls("mine", &["a"]), result("a", "hidden")]));
}

#[test]
fn a_call_with_no_result_is_still_gated_and_its_run_still_ends() {
    let entries = json!([
        says("user", "one"),
        calls("bash", &["a"]),
        says("user", "two"),
        calls("bash", &["b"])
    ]);
    let ran = replay(
        entries,
        json!([["on", "tool_call", [["answer", {"block": true}]]], ["on", "agent_end", [["log", 1]]]]),
    );
    assert_eq!((ran.each("tool", "blocked"), ran.logged().len()), (json!([true, true]), 2));
}

#[test]
fn an_extension_that_starts_a_turn_after_each_does_not_stop_the_replay() {
    let entries = json!([says("user", "one"), says("assistant", ""), {"type": "session_info", "name": "The end"}]);
    let ran =
        replay(entries, json!([["on", "agent_end", [["messages.send-user-message", "again"]]]]));
    assert_eq!(ran.each("message", "text").as_array().unwrap().len(), 50);
    assert_eq!(ran.each("name", "name"), json!(["The end"]));
}

#[test]
fn a_version_1_file_with_unknown_lines_and_a_cut_end_replays_with_warnings() {
    let user = User::new();
    let message = |message| json!({"type": "message", "message": message});
    let lines = [
        json!({"type": "session"}),
        json!({"type": "weather"}),
        message(says("oracle", "?")),
        message(says("user", "Remember this")),
    ];
    user.write("old.jsonl", lines.map(|line| format!("{line}\n")).concat() + "{\"type\":\"mess");
    let ran = user.examples(&["--replay=old.jsonl", "--continue", "--json"], "/memory").succeeded();
    assert_eq!(ran.each("notify", "text"), json!(["1. this"]));
    assert_contains(&ran.err, "warning: old.jsonl: line 5: skipped: the line is cut off");
    assert_contains(
        &ran.err,
        "passing over 2 lines of unknown type or role, such as `oracle`, `weather`",
    );
}

#[test]
fn torn_and_repeated_lines_change_nothing_and_are_named() {
    let user = User::new();
    let whole = sample();
    let mut lines: Vec<&str> = whole.lines().collect();
    lines.insert(3, lines[2]);
    lines.insert(6, r#"{"type":"message","id":"x","par"#);
    let [clean, damaged] = [whole.clone(), lines.join("\n")].map(|text| {
        user.write("session.jsonl", text);
        user.examples(&["--replay=session.jsonl"], "").succeeded()
    });
    assert_contains(&clean.out, "blocked");
    assert_eq!(damaged.out, clean.out);
    assert_contains(&damaged.err, "session.jsonl: line 3: skipped: line 4 has the same id");
    assert_contains(&damaged.err, "session.jsonl: line 7: skipped: the line is cut off");
}

#[test]
fn a_file_with_no_header_is_an_error_before_anything_runs() {
    let user = User::new();
    user.write("bad.jsonl", sample().split_once('\n').unwrap().1);
    let ran = user.examples(&["--replay=bad.jsonl"], "");
    assert_contains(ran.complaint(), "error: cannot replay bad.jsonl: line 1: expected the header");
    assert_eq!(ran.out, "");
}
