//! In each language, an extension pays only for what it reads of a session, under the default limits.

use std::path::PathBuf;

use carrel_host::{Entry, Grants, SharedValue};
use serde_json::{Value, json};

use super::{Desk, compiled};
use crate::support::*;

const STEPS: usize = 600;
/// With this many, the session is larger than an instance's memory may be.
const IMAGES: usize = 8;
/// An image of 20 MiB in base64.
const IMAGE_LENGTH: usize = 28_000_000;
const MOST_MEMORY: u64 = 32 << 20;

fn message(role: &str, text: &str, image: Option<&SharedValue>) -> SharedValue {
    let text = SharedValue::from(json!({"type": "text", "text": text}));
    let content = SharedValue::list([text].into_iter().chain(image.cloned()));
    SharedValue::object([("role", json!(role).into()), ("content", content)])
}

/// Each step has a prompt, a reminder, and a long result with this word in it.
fn messages(word: &str, has_reminders: bool, image: &SharedValue) -> Vec<SharedValue> {
    let mut messages = Vec::new();
    for step in 0..STEPS {
        messages.push(message("user", &format!("step {step}"), (step < IMAGES).then_some(image)));
        if has_reminders {
            messages.push(message("custom", "a reminder", None));
        }
        let word = if step % 100 == 0 { word } else { "nothing" };
        messages.push(message(
            "toolResult",
            &format!("{word} é\n{}", "\"line\"\n".repeat(100)),
            None,
        ));
    }
    messages
}

fn history(messages: &[SharedValue]) -> Vec<Entry> {
    let entry = |(index, message): (usize, &SharedValue)| {
        let mut fields = match index % 1000 {
            999 => json!({"type": "custom", "customType": "note", "data": "hello"}),
            _ => json!({"type": "message"}),
        };
        fields["id"] = index.to_string().into();
        fields["parentId"] = index.checked_sub(1).map_or(Value::Null, |id| id.to_string().into());
        let mut members = SharedValue::from(fields).members();
        members.push(("message".into(), message.clone()));
        Entry::from_shared(SharedValue::object(members)).unwrap()
    };
    messages.iter().enumerate().map(entry).collect()
}

async fn reads_lazily(component: PathBuf) {
    let image = SharedValue::from(json!({"type": "image", "data": "A".repeat(IMAGE_LENGTH)}));
    let given = messages("SECRET", true, &image);
    let grants = Grants::parse(["session.read", "context.edit", "ui", "env"]).unwrap();
    let variables = [("CONFORMANCE_LAZY".to_owned(), "1".to_owned())];
    let setup =
        Setup::new().extension(component, grants).options(|options| options.variables(variables));
    let fixture = setup.open_with(memory("first").with_entries(history(&given))).await;

    fixture.run_command("scan", "").await.unwrap();
    assert_eq!(fixture.agent.notifications(), ["1800 entries: hello"]);

    let payload = SharedValue::object([("messages", SharedValue::list(given))]);
    let outcome = fixture.emit_shared("context", &payload).await.unwrap();
    assert_eq!(outcome.failures, []);
    let expected = SharedValue::list(messages("hidden", false, &image));
    assert!(outcome.result.unwrap().get("messages") == Some(expected));
    let memory = fixture.statistics()[0].peak_memory;
    assert!(memory < MOST_MEMORY, "it used {memory} bytes");
}

async fn reads_lazily_in(ending: &str) {
    let source = compiled(&format!("tests/guests/conformance/conformance.{ending}")).await;
    let desk = Desk::new();
    desk.succeeds(&format!("build {} -o built.wasm", source.display())).await;
    reads_lazily(desk.path("built.wasm")).await;
}

#[tokio::test]
async fn rust_conforms() {
    reads_lazily(guest("conformance")).await;
}

#[tokio::test]
async fn typescript_conforms() {
    reads_lazily_in("ts").await;
}

#[tokio::test]
async fn python_conforms() {
    reads_lazily_in("py").await;
}

#[tokio::test]
async fn go_conforms() {
    reads_lazily_in("go").await;
}

#[tokio::test]
async fn c_conforms() {
    reads_lazily_in("c").await;
}
