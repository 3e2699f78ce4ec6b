//! `carrel serve`, where what matters is the server and not the client.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::User;
use crate::support::{self, assert_contains, probe_flag};

struct Server {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// What the server has sent that is no response, as text.
    heard: Vec<String>,
    /// The answer to each of its requests.
    answer: Value,
    _user: User,
}

impl Server {
    fn start(user: User, arguments: &[&str]) -> Server {
        let mut command = user.command(support::carrel());
        command.arg("serve").args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut server =
            Server { child, lines, heard: Vec::new(), answer: Value::Null, _user: user };
        server.call("initialize", json!({"protocol": 1}));
        server
    }

    /// A server in the turn `t` of the session `s`, whose probe was activated with this script.
    fn probe(script: Value, mut options: Value) -> Server {
        let user = User::new();
        let file = user.download("probe");
        let mut server = Server::start(user, &["--no-config", &file, "--allow-all"]);
        options["flags"] = json!({probe_flag(0): script.to_string()});
        assert_eq!(server.call("session/open", options)["epoch"], 1);
        server.call("turn/begin", json!({"turn": "t"}));
        server
    }

    /// Gives the response as it was written.
    fn call_raw(&mut self, method: &str, params: &str) -> String {
        self.send(&format!(
            r#"{{"jsonrpc":"2.0","id":"ours","method":"{method}","params":{params}}}"#
        ));
        loop {
            let line = self.lines.next().expect("the server has ended").unwrap();
            if line.contains(r#""id":"ours""#) {
                return line;
            }
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if let Some(id) = message.get("id") {
                self.send(&json!({"jsonrpc": "2.0", "id": id, "result": self.answer}).to_string());
            }
            self.heard.push(line);
        }
    }

    fn call(&mut self, method: &str, mut params: Value) -> Value {
        if method.starts_with("session/") || method.starts_with("turn/") {
            params["session"] = "s".into();
        }
        let mut response: Value =
            serde_json::from_str(&self.call_raw(method, &params.to_string())).unwrap();
        response.get_mut("error").map(Value::take).unwrap_or_else(|| response["result"].take())
    }

    fn send(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn tool(&mut self, method: &str, name: &str, input: Value) -> Value {
        let call = json!({"toolCallId": "c", "toolName": name, "input": input});
        self.call(method, json!({"turn": "t", "call": call}))
    }

    fn count(&self, text: &str) -> usize {
        self.heard.iter().filter(|line| line.contains(text)).count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}

#[test]
fn a_session_that_names_no_extensions_has_those_that_the_server_was_given() {
    let mut server =
        Server::probe(json!([["on", "tool_call", [["answer", {"block": true}]]]]), json!({}));
    for method in ["turn/gate", "session/gate"] {
        let verdict = json!({"block": true, "reason": "Tool execution was blocked"});
        assert_eq!(server.tool(method, "bash", json!({})), verdict);
    }

    server.call("session/dispose", json!({}));
    let opened = server.call("session/open", json!({"extensions": []}));
    assert_eq!(opened["registrations"]["extensions"], json!([]));
}

#[test]
fn a_call_whose_input_is_text_is_refused() {
    let mut server = Server::probe(json!([["tool", "probe"]]), json!({}));
    for method in ["turn/gate", "session/gate", "turn/runTool"] {
        let refusal = server.tool(method, "probe", json!(r#"{"command": "sudo ls"}"#));
        assert_contains(&refusal["message"], "must be an object");
    }
    assert_contains(
        &server.tool("turn/callTool", "probe", json!("{}"))["blocked"],
        "must be an object",
    );
}

#[test]
fn a_client_that_can_recover_is_asked_about_a_failed_guard() {
    let options = json!({"answers": ["recover"], "info": {"hasUI": true}});
    let mut server = Server::probe(json!([["on", "context", [["fail", "no rules"]]]]), options);
    let emit = json!({"event": "context", "payload": {"messages": ["the secret"]}});
    assert_contains(&server.call("session/emit", emit.clone())["stopped"], "no rules");
    server.answer = "without".into();
    assert_eq!(server.call("session/emit", emit).get("stopped"), None);
    assert_eq!(server.count("agent/recover"), 2);
}

#[test]
fn a_partial_load_names_the_required_extension_that_failed_and_keeps_the_rest() {
    let user = User::new();
    user.write("broken.wasm", "not a component");
    let probe = user.download("probe");
    let mut server = Server::start(user, &["--no-config", "broken.wasm", &probe]);
    assert_eq!(server.call("extension/loadConfigured", json!({}))["data"]["kind"], "load");
    let loaded = server.call("extension/loadConfigured", json!({"partial": true}));
    assert_eq!(
        [&loaded["leftOut"][0]["required"], &loaded["extensions"][0]["name"]],
        [&json!(true), &json!("probe")]
    );
    assert_eq!(server.call("session/open", json!({}))["data"]["kind"], "load");
}

#[test]
fn nothing_is_dropped_behind_a_large_progress_report() {
    let mut server = Server::probe(json!([["tool", "probe"]]), json!({}));
    let preview = json!(["calls.report-progress", {"data": {"$repeat": ["x", 4 << 20]}}]);
    let steps = json!([
        preview,
        ["log", "logged"],
        preview,
        ["ui.notify", "shown"],
        preview,
        ["control.abort"]
    ]);
    server.tool("turn/runTool", "probe", json!({"steps": steps}));
    let counts =
        ["agent/progress", "logged", "shown", "agent/abort"].map(|text| server.count(text));
    assert_eq!(counts, [3, 1, 1, 1]);
}

#[test]
fn registrations_that_keep_changing_are_announced_only_so_often() {
    let mut server = Server::probe(json!([["tool", "probe"]]), json!({}));
    let large = json!(["registry.register-tool", {"name": "large", "description": {"$repeat": ["x", 3 << 20]}}]);
    let churn = json!(["repeat", 100, [["tool", "again"], ["timers.sleep", 1]]]);
    server.tool("turn/runTool", "probe", json!({"steps": [large, churn]}));
    assert!(server.count("agent/registrationsChanged") < 20);
    assert_contains(server.heard.last().unwrap(), r#""name":"again""#);
}

#[test]
fn half_an_emoji_and_every_float_come_back_as_they_were() {
    let echo = json!([["answer", {"messages": ["$/event/messages", "more"]}]]);
    let mut server = Server::probe(json!([["on", "context", echo]]), json!({}));
    let messages = r#"["cut \ud83d","\ude00 😀"]"#;
    let params =
        format!(r#"{{"session":"s","event":"context","payload":{{"messages":{messages}}}}}"#);
    assert_contains(server.call_raw("session/emit", &params), r#"["cut \ud83d","\ude00 😀"]"#);

    let floats: Vec<f64> = (1..1000).map(|step| f64::from(step) * 0.000_003_1 / 7.0).collect();
    let emit = json!({"event": "context", "payload": {"messages": floats}});
    assert_eq!(server.call("session/emit", emit)["result"]["messages"][0], json!(floats));
}

#[test]
fn shutdown_names_the_file_that_the_client_moves_to() {
    let log = json!([["log", "$/event/targetSessionFile"]]);
    let mut server = Server::probe(json!([["on", "session_shutdown", log]]), json!({}));
    let replace = json!({"replacement": {"type": "new"}, "whenBusy": "follow", "targetSessionFile": "/next.jsonl"});
    assert_eq!(server.call("session/replace", replace), "done");
    assert_eq!(server.count("/next.jsonl"), 1);
}
