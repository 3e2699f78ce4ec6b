//! One extension in five languages, and the same scenarios for all.

use std::path::PathBuf;

use super::{Desk, compiled, finish};
use crate::support::{assert_contains, guest, root};

async fn source(ending: &str) -> PathBuf {
    compiled(&format!("tests/guests/conformance/conformance.{ending}")).await
}

async fn conforms(extension: PathBuf, manner: &str) {
    let places = ["all", manner].map(|folder| root().join("tests/conformance").join(folder));
    Desk::new().passes(&extension, &places, "").await;
}

#[tokio::test]
async fn rust_conforms() {
    conforms(guest("conformance"), "overlapping").await;
}

#[tokio::test]
async fn typescript_conforms() {
    conforms(source("ts").await, "overlapping").await;
}

#[tokio::test]
async fn python_conforms() {
    conforms(source("py").await, "overlapping").await;
}

#[tokio::test]
async fn go_conforms() {
    conforms(source("go").await, "overlapping").await;
}

/// The host takes memory from Go at moments when neither its collector nor its poller may run.
#[tokio::test]
async fn go_goes_on_through_many_collections() {
    let desk = Desk::new();
    let call = format!(
        "> :tool bash {{\"command\": \"peek notes\", \"more\": \"{}\"}}\nallowed\n",
        "x".repeat(20_000)
    );
    desk.write(
        "many.scenario",
        &format!("@file notes\n| text\nnotify: start startup\n{}", call.repeat(500)),
    );
    desk.passes(&source("go").await, &["many.scenario".into()], "").await;
}

#[tokio::test]
async fn c_conforms() {
    conforms(source("c").await, "serial").await;
}

#[tokio::test]
async fn a_message_goes_round_all_five_in_one_session() {
    let desk = Desk::new();
    let mut run = desk.command("run --allow bus --allow ui --allow env=CONFORMANCE_RELAY");
    run.arg(guest("conformance"))
        .args([source("ts").await, source("py").await, source("go").await, source("c").await])
        .env("CONFORMANCE_RELAY", "1");
    let printed = finish(&mut run, "/relay \"héllo\" 🌍\n").await.expect(true);
    assert_contains(&printed, r#"{"text":"\"héllo\" 🌍","via":"rust ts python go c"}"#);
}
