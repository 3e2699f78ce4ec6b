//! A guest without an SDK or a manifest, which does what a JSON script says.
//!
//! A script is a list of steps, and a step is a list: a name, then its arguments. `activate` runs
//! the script in the flag `probe-script-0`. Without one it runs `[["tool", "probe"], ["command",
//! "probe"]]`, so that the tool `probe` runs its argument `steps` and `/probe` runs its text.
//!
//! | Steps | Are in |
//! |---|---|
//! | Any import, such as `["ui.notify", "hello", "Info"]` | `imports.rs` |
//! | Handlers, loops, answers and logging | `script.rs` |
//! | The same through WASI | `standard.rs` |
//! | Spinning, leaking and trapping | `mischief.rs` |
//!
//! Each step gives `{"ok": VALUE}` or `{"error": KIND, ...}`, and the script goes on either way. A
//! tool's `details` are the results of its steps.

mod arguments;
mod imports;
mod mischief;
mod script;
mod standard;
mod wasi_http;

use std::hint::black_box;
use std::rc::Rc;

use serde_json::{Value, json};

use self::carrel::extension::{registry, types};
use self::exports::carrel::extension::guest::{Failure, Guest};
use self::script::Run;

wit_bindgen::generate!({
    path: "../../../wit",
    world: "extension",
    additional_derives: [serde::Serialize, serde::Deserialize],
    additional_derives_ignore: ["outcome"],
});

/// Two extensions may not declare one flag, so tests make more probes by changing the last byte.
static SCRIPT_FLAG: &str = "probe-script-0";

struct Probe;

export!(Probe);

impl Guest for Probe {
    async fn activate(ctx: types::Context) -> Result<(), Failure> {
        let name = black_box(SCRIPT_FLAG);
        let flag = registry::Flag {
            name: name.to_owned(),
            description: "What the probe does".to_owned(),
            kind: registry::FlagKind::Text,
            default_value: None,
        };
        let given =
            registry::register_flag(&ctx, &flag).and_then(|()| registry::get_flag(&ctx, name));
        let steps = match given {
            Ok(Some(registry::FlagValue::Text(script))) => parse(&script),
            _ => json!([["tool", "probe"], ["command", "probe"]]),
        };
        script::ROOT.set(Some(Rc::new(ctx)));
        Run::new(0, Value::Null).steps(&steps).await
    }

    async fn handle_event(
        call: u32,
        handler: u32,
        _name: String,
        payload: String,
    ) -> Result<Option<String>, Failure> {
        let mut run = Run::new(call, parse(&payload));
        run.steps(&script::stored(&format!("handler {handler}"))).await?;
        Ok(run.answer)
    }

    async fn run_tool(
        call: u32,
        name: String,
        _tool_call_id: String,
        arguments: String,
    ) -> Result<String, Failure> {
        let arguments = parse(&arguments);
        let steps = match script::stored(&format!("tool {name}")) {
            Value::Null => arguments["steps"].clone(),
            steps => steps,
        };
        let mut run = Run::new(call, arguments);
        run.steps(&steps).await?;
        let content = json!([{"type": "text", "text": "done"}]);
        let results = || json!({"content": content, "details": run.scope["results"]}).to_string();
        Ok(run.answer.clone().unwrap_or_else(results))
    }

    async fn run_command(call: u32, name: String, arguments: String) -> Result<(), Failure> {
        let steps = match script::stored(&format!("command {name}")) {
            Value::Null => parse(&arguments),
            steps => steps,
        };
        Run::new(call, arguments.into()).steps(&steps).await
    }

    async fn run_hook(call: u32, hook: String, payload: String) -> Result<Option<String>, Failure> {
        let mut run = Run::new(call, parse(&payload));
        run.steps(&script::stored(&format!("hook {hook}"))).await?;
        Ok(run.answer)
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}
