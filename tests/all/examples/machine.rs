//! The examples that reach files, programs, HTTP and variables.

use std::process::Command;

use carrel_host::{Answer, FlagValue, Grants};
use serde_json::json;

use super::{prompt, setup, shown_by};
use crate::support::*;

#[tokio::test]
async fn project_rules_are_read_for_each_prompt_however_they_were_saved() {
    let fixture = setup("project-rules").open().await;
    assert_eq!(prompt(&fixture, "hi").await, json!(null));
    fixture.setup.write(".rules/mes règles.md", "\u{feff}Use tabs.\r\nBe kind.\r\n\r\n");
    fixture.setup.write(".rules/notes.txt", "Not a rule.");
    let rules = "Be brief.\n\nRules from .rules/mes règles.md:\nUse tabs.\nBe kind.";
    assert_eq!(prompt(&fixture, "hi").await["systemPrompt"], rules);
}

#[tokio::test]
async fn project_rules_start_from_the_embedded_file_and_overwrite_nothing() {
    let fixture = setup("project-rules").open().await;
    assert_eq!(shown_by(&fixture, "rules-init").await, "Wrote .rules/general.md");
    let read = |path: std::path::PathBuf| std::fs::read_to_string(path).unwrap();
    let starter = read(root().join(EXAMPLES).join("project-rules/starter.md"));
    assert_eq!(read(fixture.setup.cwd().join(".rules/general.md")), starter);

    let edited = fixture.setup.write(".rules/general.md", "Mine.");
    assert_contains(failure_of(soon(fixture.run_command("rules-init", "")).await), "exists");
    assert_eq!(read(edited), "Mine.");
}

#[tokio::test]
async fn git_context_speaks_only_when_the_status_is_news() {
    let fixture = setup("git-context").open().await;
    assert_eq!(prompt(&fixture, "hi").await, json!(null));
    let mut git = Command::new("git");
    git.args(["init", "--quiet", "--initial-branch=topic"]).current_dir(fixture.setup.cwd());
    assert!(git.status().unwrap().success());
    fixture.setup.write("new.txt", "");

    let status = "git status:\n## No commits yet on topic\n?? new.txt";
    assert_eq!(prompt(&fixture, "hi").await["messages"][0]["content"][0]["text"], status);
    assert_eq!(prompt(&fixture, "hi").await, json!(null));
}

#[tokio::test]
async fn the_webhook_is_told_of_a_finished_run_but_not_of_an_aborted_one() {
    let server = Server::start(|_| Reply::text(200, "")).await;
    let setup =
        Setup::new().extension(example("webhook"), Grants::parse([server.grant()]).unwrap());
    let memory = memory("first").with_flag("webhook", FlagValue::Text(server.url("/hook")));
    let fixture =
        setup.open_with(memory.with_flag("webhook-after", FlagValue::Text("0".into()))).await;
    for aborted in [true, false] {
        fixture.send("agent_start", json!({})).await;
        assert_eq!(fixture.send("agent_settled", json!({"aborted": aborted})).await.failures, []);
    }
    let [request] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert_eq!((&*request.method, &*request.path), ("POST", "/hook"));
    assert_contains(&request.body, r#"{"text":"The agent in work finished after "#);
}

#[tokio::test]
async fn the_production_guard_asks_only_in_production() {
    let open = async |name: &str, value: &str| {
        let variables = [(name.to_owned(), value.to_owned())];
        setup("production-guard").options(|options| options.variables(variables)).open().await
    };
    for (name, value) in [("AWS_PROFILE", "products-dev"), ("NOT_GRANTED", "prod")] {
        assert_eq!(open(name, value).await.bash("aws s3 ls").await.blocked, None);
    }
    let fixture = open("AWS_PROFILE", "acme-prod").await;
    assert_eq!(fixture.bash("ls laws").await.blocked, None);
    let call = fixture.spawn(async |fixture| fixture.bash("aws s3 ls").await);
    fixture.agent.question().await.answer(Answer::Confirmed(false));
    assert_contains(block_of(call.await.unwrap()), "AWS_PROFILE=acme-prod is production");
    assert_contains(json!(fixture.agent.seen().notices), "production: AWS_PROFILE=acme-prod");
}
