//! Whether `carrel run` takes time in proportion to its work.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;
use wasmtime::{Result, ensure};

use crate::Inputs;
use crate::report::Figure;

const RUNS: usize = 3;

pub(crate) fn scaling(inputs: &Inputs) -> Result<Vec<Figure>> {
    let folder = tempfile::tempdir()?;
    let cases = [
        ("sessions-1", 1000, 10),
        ("sessions-10", 10_000, 10),
        ("replay-1", 1, 5000),
        ("replay-10", 1, 50_000),
    ];
    let measure = |(name, sessions, turns)| {
        let file = folder.path().join(format!("{turns}.jsonl"));
        std::fs::write(&file, recording(turns))?;
        let mut times =
            (0..RUNS).map(|_| replay(inputs, &file, sessions)).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        Ok(Figure::new(format!("scaling/{name}"), times[RUNS / 2] * 1000.0, "ms"))
    };
    cases.into_iter().map(measure).collect()
}

fn replay(inputs: &Inputs, file: &Path, sessions: u32) -> Result<f64> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("carrel"));
    command.arg("run").arg(inputs.built.join("rust.wasm")).arg(format!("--sessions={sessions}"));
    command.args(["--allow", "tools.gate", "--json", "--replay"]).arg(file);
    let began = Instant::now();
    let output = command.stdin(Stdio::null()).stdout(Stdio::null()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(began.elapsed().as_secs_f64())
}

/// A Pi session in which each prompt leads to one tool call.
fn recording(turns: usize) -> String {
    const TIME: &str = "2026-01-01T00:00:00.000Z";
    let header =
        json!({"type": "session", "version": 3, "id": "bench", "timestamp": TIME, "cwd": "/"});
    let mut text = format!("{header}\n");
    let say = |text| json!([{"type": "text", "text": text}]);
    let call =
        json!([{"type": "toolCall", "id": "call", "name": "bash", "arguments": {"command": "ls"}}]);
    let messages = [
        json!({"role": "user", "content": say("What is here?")}),
        json!({"role": "assistant", "content": call, "stopReason": "toolUse"}),
        json!({"role": "toolResult", "toolCallId": "call", "toolName": "bash", "content": say("src"), "isError": false}),
        json!({"role": "assistant", "content": say("One folder."), "stopReason": "stop"}),
    ];
    for (index, message) in messages.iter().cycle().take(turns * messages.len()).enumerate() {
        let parent = index.checked_sub(1).map(|parent| parent.to_string());
        let entry = json!({"type": "message", "id": index.to_string(), "parentId": parent, "timestamp": TIME, "message": message});
        text += &format!("{entry}\n");
    }
    text
}
