//! JSON that costs the host more than its size suggests.

use carrel_host::{Compaction, Entry, Limit};
use serde_json::{Value, json};

use crate::support::*;

fn nested(depth: usize, inner: &str) -> String {
    format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth))
}

/// serde_json reads the string under this key as JSON, with a fresh allowance of depth.
#[tokio::test]
async fn nesting_cannot_be_hidden_in_strings() {
    let fixture = Probe::new().allow(["bus"]).open().await;
    for key in ["$serde_json::private::RawValue", r"\u0024serde_json::private::RawValu\u0065"] {
        let hidden = nested(120, &format!(r#"{{"{key}" : "{}"}}"#, nested(120, "0")));
        let step = json!(["bus.emit", "news", {"$raw": hidden}]);
        let result = beside_a_sibling(&fixture.setup, fixture.step(step)).await;
        assert_eq!(result["error"], "invalid");
    }
    fixture.ok(json!(["bus.emit", "news", ["$serde_json::private::RawValue"]])).await;
}

#[tokio::test]
async fn what_is_stored_leaves_room_for_whatever_will_carry_it() {
    let fixture = Probe::new().allow(["session.write", "agent.send"]).open().await;
    let message = format!(r#"{{"customType": "deep", "details": {}}}"#, nested(126, "0"));
    let steps = json!([
        ["history.append-entry", "deep", {"$raw": nested(127, "0")}],
        ["history.append-usage", {"$raw": format!(r#"{{"usage": {}}}"#, nested(126, "0"))}],
        ["messages.send-message", {"$raw": message}],
    ]);
    for result in fixture.run(steps).await {
        assert_eq!(result["name"], "json-depth", "{result}");
    }
    fixture.ok(json!(["history.append-entry", "deep", {"$raw": nested(100, "0")}])).await;
}

#[tokio::test]
async fn a_stored_entry_of_any_depth_can_be_compacted_and_left() {
    let entry = |id, parent: Value, data: &str| -> Entry {
        let text = format!(r#"{{"type":"custom","id":"{id}","parentId":{parent},"data":{data}}}"#);
        serde_json::from_str(&text).unwrap()
    };
    let history =
        vec![entry("root", json!(null), "0"), entry("deep", json!("root"), &nested(200, "0"))];
    let listen = |event| json!(["on-timing", event, [["log", event]]]);
    let events = ["session_before_compact", "session_before_tree"];
    let setup = Setup::new().probe(Probe::new().at_activation(json!(events.map(listen))));
    let fixture = setup.open_with(memory("first").with_entries(history)).await;
    assert!(soon(fixture.compact(Compaction::default())).await.unwrap().is_some());
    assert!(soon(fixture.navigate("root", json!({}))).await.unwrap());
    assert_eq!(fixture.agent.logged(), json!(events));
}

#[tokio::test]
async fn json_that_waits_in_the_host_is_counted_as_parsed() {
    let probe = Probe::new().allow(["model", "tools.control"]).limit(Limit::QueueSize, 500_000);
    let fixture = probe.open().await;
    let items = json!({"items": vec![0; 10_000]});
    let steps =
        json!([["models.call-model", {"input": items}], ["tools.execute-tool", "bash", items]]);
    for result in fixture.run(steps).await {
        assert_eq!(result["name"], "queue-size", "{result}");
    }
}
