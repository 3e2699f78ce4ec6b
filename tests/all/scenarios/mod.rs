//! The failures that Carrel exists to prevent. Those of `tests/guests/scenario` run once for each
//! language that it is written in.

/// Makes tests of functions that take a [`Setup`] with the scenario extension.
macro_rules! scenarios {
    ($($name:ident),* $(,)?) => {
        scenarios!(@in rust, crate::support::guest("scenario"), $($name)*);
        scenarios!(@in typescript, crate::support::typescript_scenario(), $($name)*);
    };
    (@in $language:ident, $component:expr, $($name:ident)*) => {
        mod $language {$(
            #[tokio::test]
            async fn $name() {
                super::$name(crate::scenarios::setup($component)).await;
            }
        )*}
    };
}

mod compaction;
mod disposal;
mod reload;
mod renaming;
mod resuming;

use std::path::PathBuf;

use carrel_host::{ExtensionOptions, FlagValue, Grants, Limit, Limits};
use serde_json::json;

use crate::support::*;

fn options() -> ExtensionOptions {
    // A loaded machine must not make it miss its shutdown.
    let limits = Limits::new().with(Limit::ShutdownTime, 60_000);
    ExtensionOptions::new(Grants::all()).name("scenario").limits(limits)
}

fn setup(component: PathBuf) -> Setup {
    Setup::new().extension(component, options())
}

/// Opens a session whose id, and whose flag `step`, are `step`.
async fn open(setup: &Setup, step: &str) -> Fixture {
    setup.open_with(memory(step).with_flag("step", FlagValue::Text(step.to_owned()))).await
}

async fn command(fixture: &Fixture, name: &str, arguments: &str) {
    soon(fixture.run_command(name, arguments)).await.unwrap();
}

/// How often the tool `count` has now been called in this instance.
async fn count(fixture: &Fixture) -> String {
    fixture.call("count", json!({})).await.result.to_text()
}

async fn prompt(fixture: &Fixture) {
    let payload = json!({"prompt": "hi", "systemPrompt": ""});
    assert_eq!(fixture.send("before_agent_start", payload).await.failures, []);
}
