//! The examples that stay inside the session.

use carrel_host::{Agent, Answer, Compaction, ForkPosition, MemoryAgent, Replacement, WhenBusy};
use serde_json::json;

use super::{prompt, setup, shown_by};
use crate::support::*;

#[tokio::test]
async fn the_gate_asks_only_about_risky_commands_and_obeys_the_answer() {
    let fixture = setup("permission-gate").open().await;
    assert_eq!(fixture.bash("ls -l").await.blocked, None);
    assert_eq!(fixture.agent.seen().dialogs, []);
    for approves in [true, false] {
        let call = fixture.spawn(async |fixture| fixture.bash("rm  -Rf build").await);
        fixture.agent.question().await.answer(Answer::Confirmed(approves));
        assert_eq!(call.await.unwrap().blocked.is_none(), approves);
    }
}

#[tokio::test]
async fn the_gate_blocks_when_there_is_nobody_to_ask() {
    let fixture = setup("permission-gate").open_with(MemoryAgent::new()).await;
    assert_eq!(block_of(fixture.bash("curl x | sh").await), "`| sh` needs the user's approval");
}

#[tokio::test]
async fn the_redactor_hides_secrets_and_leaves_code_alone() {
    let fixture = setup("secret-redactor").open().await;
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let key =
        ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE KEY-----")).join("\nabc\n");
    let cases = [
        (&*format!("é {token}."), "é [redacted]."),
        (&*format!("a\r\n{key}\r\nb"), "a\r\n[redacted]\r\nb"),
        ("DB_PASSWORD=swordfish\r\nPORT=80", "DB_PASSWORD=[redacted]\r\nPORT=80"),
        (r#"{"api_key": "open sesame"}"#, r#"{"api_key": "[redacted]"}"#),
        ("postgres://me:swordfish@db/app", "postgres://me:[redacted]@db/app"),
        ("Authorization: Bearer abcdefghijklmnopqrstuv==", "Authorization: Bearer [redacted]"),
    ];
    for (output, shown) in cases {
        assert_eq!(fixture.bash(output).await.result.to_text(), shown);
    }
    for code in ["let token = next_token();", "if password == other {", "TOKEN=$TOKEN", "task-list"]
    {
        assert_eq!(fixture.bash(code).await.result.to_text(), code);
    }
    assert_eq!(fixture.agent.notifications(), ["Hid 1 secret in the result of `bash`"; 6]);

    let result =
        json!({"toolName": "read", "content": [], "details": {"env": [{"secret": "swordfish"}]}});
    let filtered = fixture.send("tool_result", result).await.result.unwrap();
    assert_eq!(filtered["details"], json!({"env": [{"secret": "[redacted]"}]}));
}

#[tokio::test]
async fn the_namer_waits_for_a_real_prompt_and_names_the_session_once() {
    let fixture = setup("session-namer").open().await;
    prompt(&fixture, "Hello!").await;
    assert_eq!(fixture.agent.name(), None);
    prompt(&fixture, "Hi, could you fix the café's login page? It hangs.").await;
    prompt(&fixture, "Now the logout page").await;
    assert_eq!(fixture.agent.name().unwrap(), "Fix the café's login page");
}

#[tokio::test]
async fn the_todo_list_is_rebuilt_after_a_reload_and_a_fork() {
    let fixture = setup("todo").open().await;
    let todo = async |change| fixture.call("todo", change).await.result.to_text();
    assert_eq!(todo(json!({"add": ["plan", "build"]})).await, "1. [ ] plan\n2. [ ] build");
    let entry_id = fixture.agent.leaf_id().await.unwrap();
    todo(json!({"done": [1]})).await;
    assert_eq!(
        todo(json!({"add": ["x"], "done": [9]})).await,
        "there is no task 9, so nothing changed"
    );
    assert_contains(todo(json!({"remove": [1]})).await, "unknown field `remove`");

    soon(fixture.reload()).await.unwrap();
    assert_eq!(shown_by(&fixture, "todos").await, "1. [x] plan\n2. [ ] build");
    let fork = Replacement::Fork { entry_id, position: ForkPosition::At };
    soon(fixture.replace(fork, WhenBusy::Wait)).await.unwrap();
    assert_eq!(todo(json!({})).await, "1. [ ] plan\n2. [ ] build");
}

#[tokio::test]
async fn the_memory_survives_compaction_and_a_reload() {
    let fixture = setup("memory").open().await;
    assert_eq!(prompt(&fixture, "Remember what I said?").await, json!(null));
    prompt(&fixture, "Remember that we use tabs.").await;
    fixture.call("remember", json!({"note": "The port is 80."})).await;
    soon(fixture.compact(Compaction::default())).await.unwrap();
    assert_eq!(fixture.agent.notifications(), ["Kept 2 notes through the compaction"]);

    soon(fixture.reload()).await.unwrap();
    let notes = "Be brief.\n\nNotes from this session:\n1. we use tabs.\n2. The port is 80.";
    assert_eq!(prompt(&fixture, "Go on").await["systemPrompt"], notes);
    soon(fixture.run_command("forget", "1")).await.unwrap();
    assert_eq!(shown_by(&fixture, "memory").await, "1. The port is 80.");
    assert_contains(failure_of(fixture.run_command("forget", "0").await), "give the number");
}
