//! A reload must not kill the running turn.

use carrel_host::{Error, ExtensionOptions, Grants, Replacement, ToolCall, WhenBusy};
use futures::future::join_all;
use futures::poll;
use serde_json::json;

use super::{command, count, open, prompt};
use crate::support::*;

scenarios![
    the_turn_finishes_and_then_one_reload_happens,
    a_reload_waits_for_a_command,
    a_caller_that_would_rather_be_refused_gets_busy,
    a_prompt_during_a_reload_runs_on_the_new_epoch,
    a_broken_build_leaves_the_old_one_working,
];

const RELOADED: [&str; 3] =
    ["start startup step=one idle=true", "shutdown reload one", "start reload step=one idle=true"];

async fn the_turn_finishes_and_then_one_reload_happens(setup: Setup) {
    let fixture = open(&setup, "one").await;
    let sibling = open(&setup, "two").await;
    assert_eq!(count(&sibling).await, "1");
    let turn = fixture.spawn(async |fixture| {
        let turn = fixture.turn().await.unwrap();
        let outcome = turn.call_tool(ToolCall::new("call", "hold", json!({}))).await;
        (outcome.result.to_text(), fixture.epoch())
    });
    let question = fixture.agent.question().await;
    let mut reloads = join_all((0..5).map(|_| fixture.reload()));
    assert!(poll!(&mut reloads).is_pending());
    pause().await;
    assert_eq!(fixture.epoch(), 1);

    question.approve();
    assert_eq!(turn.await.unwrap(), ("held".to_owned(), 1));
    assert!(soon(reloads).await.iter().all(Result::is_ok));
    assert_eq!(fixture.epoch(), 2);
    assert_eq!(fixture.agent.lines(), RELOADED);
    assert_eq!(fixture.agent.history().await[0]["customType"], "held");
    assert_eq!(fixture.agent.failures(), []);

    assert_eq!((sibling.epoch(), count(&sibling).await.as_str()), (1, "2"));
    assert_eq!(sibling.agent.lines(), ["start startup step=two idle=true"]);
}

async fn a_reload_waits_for_a_command(setup: Setup) {
    let fixture = open(&setup, "one").await;
    let held = fixture.spawn(async |fixture| fixture.run_command("hold", "").await);
    let question = fixture.agent.question().await;
    let reload = fixture.spawn(async |fixture| fixture.reload().await);
    pause().await;
    assert_eq!(fixture.epoch(), 1);

    question.approve();
    held.await.unwrap().unwrap();
    reload.await.unwrap().unwrap();
    assert_eq!(fixture.agent.lines(), RELOADED);
    assert_eq!(fixture.agent.history().await[0]["customType"], "held");
}

async fn a_caller_that_would_rather_be_refused_gets_busy(setup: Setup) {
    let fixture = open(&setup, "one").await;
    let reload = || soon(fixture.replace(Replacement::Reload, WhenBusy::Refuse));
    let turn = fixture.turn().await.unwrap();
    assert!(matches!(reload().await, Err(Error::Busy(_))));
    drop(turn);
    soon(fixture.settled()).await;
    assert_eq!(fixture.epoch(), 1);

    reload().await.unwrap();
    assert_eq!(fixture.epoch(), 2);
}

async fn a_prompt_during_a_reload_runs_on_the_new_epoch(setup: Setup) {
    let fixture = open(&setup, "one").await;
    assert_eq!(count(&fixture).await, "1");
    // The first poll starts the reload, and it cannot finish before the prompt has arrived.
    let (reloaded, ()) = tokio::join!(biased; fixture.reload(), prompt(&fixture));
    reloaded.unwrap();
    assert_eq!(fixture.agent.lines(), [&RELOADED[..], &["prompt one"]].concat());
    assert_eq!(count(&fixture).await, "1");
}

async fn a_broken_build_leaves_the_old_one_working(setup: Setup) {
    let fixture = open(&setup, "one").await;
    command(&fixture, "allow", "").await;
    assert_eq!(count(&fixture).await, "1");
    let options = ExtensionOptions::new(Grants::all()).name("scenario");
    let broken = setup.host.load(guest("probe"), options).await.unwrap();
    fixture.agent.set_next_build(vec![broken]);

    for step in ["fail", "trap"] {
        fixture.agent.set_script("scenario", json!([[step, "a typo"]]));
        let failure = failure_of(soon(fixture.reload()).await);
        assert_eq!((&*failure.extension, &*failure.event), ("scenario", "activate"));
    }
    assert_eq!((fixture.epoch(), count(&fixture).await.as_str()), (1, "2"));
    assert_eq!(fixture.bash("ls").await.blocked, None);
    assert_eq!(fixture.agent.lines(), RELOADED[..1]);
}
