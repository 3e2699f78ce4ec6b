//! A gated call through `carrel hook`, beside the same gate as a script that starts Node.
//!
//! Both run as Gemini CLI runs a hook, by `bash -c` with the call on standard input. Carrel's command and
//! server are those that `carrel setup gemini` writes.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use wasmtime::error::Context;
use wasmtime::{Result, ensure};

use crate::Inputs;
use crate::report::Figure;
use crate::sample::{ROUNDS, Samples, time};

pub(crate) fn measure(inputs: &Inputs) -> Result<Vec<Figure>> {
    let home = tempfile::tempdir()?;
    let program = std::env::current_exe()?.with_file_name("carrel");
    let carrel = || {
        let mut command = Command::new(&program);
        command.env_clear().env("HOME", home.path()).current_dir(home.path()).stdout(Stdio::null());
        command
    };
    let add = ["add", "--yes", "--allow", "tools.gate"];
    ensure!(carrel().args(add).arg(inputs.built.join("rust.wasm")).status()?.success());
    ensure!(carrel().args(["setup", "gemini", "--yes"]).status()?.success());
    let settings = std::fs::read(home.path().join(".gemini/settings.json"))?;
    let settings: Value = serde_json::from_slice(&settings)?;
    let ours =
        settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().context("no hook")?;
    let arguments: Vec<String> =
        serde_json::from_value(settings["mcpServers"]["carrel"]["args"].clone())?;
    let mut server = carrel().args(arguments).stdin(Stdio::piped()).spawn()?;

    let script = inputs.root.join("tests/bench/guests/hook.mjs");
    let theirs = format!("node '{}'", script.display());
    let mut rivals =
        [(ours, Samples::new("hook/carrel", 2)), (&theirs, Samples::new("hook/node", 2))];
    for _ in 0..ROUNDS {
        for (hook, samples) in &mut rivals {
            let blocks = |command| blocks(hook, home.path(), command);
            time!(samples, ensure!(!blocks("ls -la src")? && blocks("rm -rf build")?));
        }
    }
    drop(server.stdin.take());
    server.wait()?;
    Ok(rivals.into_iter().map(|(_, samples)| samples.figure()).collect())
}

fn blocks(hook: &str, cwd: &Path, command: &str) -> Result<bool> {
    let input = json!({
        "hook_event_name": "BeforeTool",
        "session_id": "bench",
        "cwd": cwd,
        "tool_name": "run_shell_command",
        "tool_input": {"command": command},
    });
    let mut shell = Command::new("bash")
        .args(["-c", hook])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    shell.stdin.take().context("no input")?.write_all(input.to_string().as_bytes())?;
    let output = shell.wait_with_output()?;
    ensure!(output.status.success(), "the hook failed");
    Ok(str::from_utf8(&output.stdout)?.contains(r#""decision":"deny""#))
}
