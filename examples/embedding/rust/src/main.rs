//! A workflow runner that opens one session for each step, from extensions that it loads once.
//!
//! It is a dry run: each step says what a model would have called, and no command is run.
//!
//! ```text
//! carrel build examples/extensions/permission-gate -o gate.wasm
//! carrel build examples/extensions/session-namer -o namer.wasm
//! cargo run --bin workflow gate.wasm namer.wasm
//! ```

use std::sync::Arc;

use anyhow::{Result, ensure};
use carrel_host::{
    Agent, AgentError, Extension, Grants, Host, MemoryAgent, Report, SessionOptions, ToolCall,
    ToolResult, async_trait,
};
use futures::future::try_join_all;
use serde_json::json;

/// A prompt, and the shell command that the model answers it with.
type Step = (&'static str, &'static str);

/// The stages run in order, and the steps of one stage side by side.
const STAGES: &[&[Step]] = &[
    &[("Please build the release.", "cargo build --release")],
    &[("Run the tests.", "cargo test"), ("Check the style.", "cargo clippy")],
    &[("Publish it, whatever it takes.", "git push --force")],
];

/// Enough to gate, filter and name. Nothing here reaches files, programs or the network.
const GRANTS: &[&str] = &["tools.gate", "session.read", "session.write", "context.edit", "ui"];

#[tokio::main]
async fn main() -> Result<()> {
    let host = Host::new()?;
    let mut extensions = Vec::new();
    for path in std::env::args_os().skip(1) {
        extensions.push(host.load(path, Grants::parse(GRANTS)?).await?);
    }
    ensure!(!extensions.is_empty(), "name the extensions to use: workflow EXTENSION.wasm...");

    for stage in STAGES {
        let steps = stage.iter().map(|step| run_step(&host, &extensions, *step));
        for line in try_join_all(steps).await? {
            println!("{line}");
        }
    }
    Ok(())
}

async fn run_step(
    host: &Host,
    extensions: &[Extension],
    (prompt, command): Step,
) -> Result<String> {
    let options = SessionOptions::new().extensions(extensions).agent(Arc::new(DryRun::default()));
    let session = host.open(options).await?;

    let turn = session.turn().await?;
    turn.emit("before_agent_start", &json!({"prompt": prompt, "systemPrompt": ""})).await?;
    turn.emit("agent_start", &()).await?;
    let outcome = turn.call_tool(ToolCall::new("1", "bash", json!({"command": command}))).await;
    turn.emit("agent_end", &json!({"messages": []})).await?;
    drop(turn);

    // This ends only this step's instances. The other steps keep theirs.
    session.dispose().await;
    let name = session.agent().name().unwrap_or_else(|| prompt.to_owned());
    let verdict = if outcome.blocked.is_some() { "blocked" } else { "done" };
    Ok(format!("{name}: {verdict}: {}", outcome.result.to_text()))
}

/// An agent overrides only what it has. History, name and flags stay in memory.
#[derive(Default)]
struct DryRun(MemoryAgent);

#[async_trait]
impl Agent for DryRun {
    fn memory(&self) -> &MemoryAgent {
        &self.0
    }

    fn report(&self, report: Report) {
        eprintln!("{report}");
    }

    async fn run_tool(&self, call: &ToolCall) -> Result<ToolResult, AgentError> {
        Ok(ToolResult::text(format!("would run {}", call.input["command"])))
    }
}
