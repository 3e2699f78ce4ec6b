//! `carrel run` on lines from a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{User, logging};
use crate::support::{self, assert_contains, probe_flag};

#[test]
fn a_person_reads_what_the_examples_did() {
    let input = "\u{feff}Please fix the login page.\r\n\r\n:tool bash {\"command\": \"sudo ls\"}\r\n\
                 :tool bash {\"command\":\"ls\"}\n:tool todo {\"add\":[\"a\",\"b\"]}\n:reload\n/todos\n\
                 Remember the tests\n:compact\n:name  Été ";
    let ran = User::new().examples(&[], input).succeeded();
    insta::assert_snapshot!(ran.out, @r#"
    session named "Fix the login page"
    tool bash {"command":"sudo ls"}: blocked: `sudo` needs the user's approval
    tool bash {"command":"ls"}: allowed; no extension provides it, so nothing ran
    tool todo {"add":["a","b"]}: result: 1. [ ] a
        2. [ ] b
    reloaded
    [todo] 1. [ ] a
        2. [ ] b
    compacted: Earlier messages were dropped: this agent has no model to summarise them.
    [memory] Kept 1 note through the compaction
    session named "Été"
    "#);
    let rows: Vec<Vec<_>> = ran.err.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows[1], ["extension", "calls", "blocks", "denials", "errors", "time", "memory"]);
    assert_eq!(rows[2][..5], ["permission-gate", "5", "1", "0", "0"]);
}

#[test]
fn each_session_gets_the_input_and_has_its_own_state() {
    let input =
        ":tool todo {\"add\":[\"a\"]}\n:tool bash {\"command\":\"rm -r x\"}\n/todos\n:name one";
    let ran = User::new().examples(&["--json", "--sessions=3"], input).succeeded();
    for session in 1..=3 {
        let mut lines: Vec<Value> =
            ran.lines().into_iter().filter(|line| line["session"] == session).collect();
        assert_eq!(lines.pop().unwrap()["extensions"][0]["blocks"], 1);
        let result = json!({"content": [{"type": "text", "text": "1. [ ] a"}], "isError": false});
        let expected = json!([
            {"type": "tool", "session": session, "name": "todo", "input": {"add": ["a"]}, "blocked": false, "reason": null, "result": result},
            {"type": "tool", "session": session, "name": "bash", "input": {"command": "rm -r x"}, "blocked": true, "reason": "`rm -r` needs the user's approval", "result": null},
            {"type": "notify", "session": session, "extension": "todo", "text": "1. [ ] a", "level": "info"},
            {"type": "name", "session": session, "name": "one"},
        ]);
        assert_eq!(json!(lines), expected);
    }
    assert_eq!((ran.lines().len(), &*ran.err), (15, ""));
    assert_eq!(
        User::new().examples(&["--sessions=3"], "/todos").out,
        " 3× [todo] The list is empty.\n"
    );
}

#[test]
fn history_follows_fork_new_and_switch() {
    let input = ":switch first\n:tool todo {\"add\":[\"a\"]}\n:fork\n/todos\n:new\n/todos\n:switch first\n/todos";
    let ran = User::new().examples(&["--json"], input).succeeded();
    assert_eq!(ran.each("replace", "reason"), json!(["resume", "fork", "new", "resume"]));
    assert_eq!(ran.each("notify", "text"), json!(["1. [ ] a", "The list is empty.", "1. [ ] a"]));
}

#[test]
fn a_failure_is_reported_and_leaves_the_status_alone() {
    let script = json!([
        ["command", "bad", [["fail", "no \u{1b}[2Jgood"]]],
        ["command", "good", [["ui.notify", "fine"]]]
    ]);
    let ran = User::new().probe(script, &[], "/bad\n/good").succeeded();
    assert_eq!(ran.each("error", "extension"), json!(["probe"]));
    assert_contains(&ran.each("error", "message")[0], "no good");
    assert_eq!(ran.each("notify", "text"), json!(["fine"]));
}

#[test]
fn without_a_terminal_there_is_no_ui_and_timers_run_during_a_wait() {
    let later = json!(["spawn", [["timers.sleep", 20], ["ui.notify", "rang"]]]);
    let steps = json!([
        ["session.get-info"],
        ["log", "$/last/ok/has_ui"],
        ["ui.confirm", "Sure?", ""],
        ["log", "$/last/ok"],
        later
    ]);
    let ran =
        User::new().probe(json!([["command", "go", steps]]), &[], "/go\n:wait 1500").succeeded();
    assert_eq!(ran.logged(), [false, false]);
    assert_eq!(ran.each("notify", "text"), json!(["rang"]));
}

#[test]
fn a_turn_that_an_extension_starts_is_played_before_the_next_line() {
    let mut script = logging(&["before_agent_start"]);
    script.as_array_mut().unwrap().push(json!([
        "command",
        "go",
        [["messages.send-user-message", "first"]]
    ]));
    let ran = User::new().probe(script, &[], "/go\nsecond").succeeded();
    assert_eq!(
        ran.logged().iter().map(|event| &event["prompt"]).collect::<Vec<_>>(),
        ["first", "second"]
    );
}

#[test]
fn an_extension_that_feeds_itself_cannot_make_the_run_endless() {
    let again = json!(["messages.send-user-message", "again"]);
    let loops = [
        ("agent_end", again.clone(), "go"),
        ("agent_settled", again, "go"),
        ("turn_end", json!(["answer", {"continue": true}]), "go"),
        ("agent_before_settle", json!(["answer", {"continue": true}]), "go"),
        ("session_compact", json!(["control.compact"]), ":compact"),
    ];
    for (event, step, line) in loops {
        let script = json!([["on", event, [["log", 1], step]]]);
        let ran =
            User::new().probe(script, &["--max-turns=3"], &format!("{line}\n{line}")).succeeded();
        assert_eq!(ran.logged().len(), 2 * (1 + 3), "{event}");
        assert_contains(&ran.each("error", "message")[1], "raise --max-turns");
    }
}

#[test]
fn an_extension_can_end_the_run() {
    let script = json!([
        ["command", "bye", [["control.shutdown"]]],
        ["on", "session_shutdown", [["log", "down"]]]
    ]);
    let ran = User::new().probe(script, &[], "/bye\n:name too late").succeeded();
    assert_eq!(
        ran.lines().iter().map(|line| &line["type"]).collect::<Vec<_>>(),
        ["quit", "log", "summary"]
    );
}

#[test]
fn a_reload_takes_up_a_new_build_but_not_a_broken_one() {
    let user = User::new();
    let script = json!([["command", "ping", [["ui.notify", "old"]]]]);
    let file = user.download("probe");
    let flag = format!("--flag={}={script}", probe_flag(0));
    let mut command = user.command(support::carrel());
    command.args(["run", &file, &flag, "--allow-all"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut exchange = |lines: &str| {
        writeln!(input, "{lines}").unwrap();
        output.next().unwrap().unwrap()
    };
    assert_eq!(exchange("/ping"), "[probe] old");
    user.write(&file, "half a file");
    assert_eq!(exchange(":reload\n/ping"), "[probe] old");
    user.write(&file, std::fs::read(support::example("todo")).unwrap());
    assert_eq!(
        [exchange(":reload"), exchange("/todos")],
        ["reloaded", "[probe] The list is empty."]
    );
    drop(input);
    let ended = child.wait_with_output().unwrap();
    assert_contains(
        String::from_utf8_lossy(&ended.stderr),
        "error: nothing was reloaded: cannot load ",
    );
    assert!(ended.status.success());
}

#[test]
fn a_signal_ends_the_run_after_shutdown_handlers() {
    let script = json!([
        ["command", "hang", [["ui.notify", "up"], ["timers.sleep", 600_000]]],
        ["on", "session_shutdown", [["ui.notify", "down"]]]
    ]);
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let user = User::new();
        let file = user.download("probe");
        let flag = format!("--flag={}={script}", probe_flag(0));
        let mut command = user.command(support::carrel());
        command
            .args(["run", &file, &flag, "--allow-all"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        writeln!(child.stdin.as_mut().unwrap(), "/hang").unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(output.next().unwrap(), "[probe] up");
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(output.collect::<Vec<_>>(), ["[probe] down"]);
        assert_eq!(child.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn a_prompt_or_request_that_a_failed_guard_stops_is_said_to_be_cancelled() {
    for (event, operation) in [("input", "prompt"), ("context", "request")] {
        let script = json!([["on", event, [["fail", "no rules"]]]]);
        let ran = User::new().probe(script, &[], "hello\n");
        assert_eq!(ran.each("cancelled", "operation"), json!([operation]));
    }
}
