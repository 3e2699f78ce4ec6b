//! What confinement costs the programs that an extension runs.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use carrel_host::{ExtensionOptions, Grants, Host, SessionOptions, ToolCall, Turn};
use serde_json::json;
use wasmtime::{Result, ensure};

use crate::Inputs;
use crate::ours::on_worker;
use crate::report::Figure;
use crate::sample::{ROUNDS, Samples, time};

const FOLDERS: usize = 100;
const FILES_IN_A_FOLDER: usize = 30;
/// About 6 KB, as a source file of middling size.
const LINES: usize = 140;

/// Git reads a file again for as long as it is no older than the index.
const SETTLING: Duration = Duration::from_millis(1100);

/// Each job's figures, its command, and what it must print.
const JOBS: [([&str; 3], &str, &str); 3] = [
    (["start/confined", "start/free", "start/denying"], "true", ""),
    (["status/confined", "status/free", "status/denying"], "git status --short", "?? draft"),
    (["search/confined", "search/free", "search/denying"], "grep -r needle .", "./draft:needle"),
];

pub(crate) fn measure(inputs: &Inputs) -> Result<Vec<Figure>> {
    let folder = tempfile::tempdir()?;
    let home = folder.path().canonicalize()?;
    let cwd = home.join("project");
    make_repository(&cwd)?;
    let workload = inputs.built.join("workload.wasm");
    on_worker(None, async move {
        let host = Host::new()?;
        let mut sessions = Vec::new();
        // With a deny rule, the kernel cannot be left to open any file.
        for (confine, rule) in [(true, None), (false, None), (true, Some("fs.read=.env*".parse()?))]
        {
            let grants = Grants::parse(["tools.gate", "session.read", "exec", "fs.read=."])?;
            let options = ExtensionOptions::new(rule.into_iter().fold(grants, Grants::deny));
            let extension = host.load(&workload, options.confine_programs(confine)).await?;
            let variables =
                [("HOME", home.display().to_string()), ("PATH", std::env::var("PATH")?)];
            let variables = variables.map(|(name, value)| (name.to_owned(), value));
            let options =
                SessionOptions::new().cwd(&cwd).variables(variables).extension(&extension);
            sessions.push(host.open(options).await?);
        }
        let turns =
            [sessions[0].turn().await?, sessions[1].turn().await?, sessions[2].turn().await?];
        let mut figures = Vec::new();
        for (names, line, expected) in JOBS {
            let mut samples = names.map(|name| Samples::new(name, 1));
            for _ in 0..ROUNDS {
                for (samples, turn) in samples.iter_mut().zip(&turns) {
                    time!(samples, run(turn, line, expected).await?);
                }
            }
            figures.extend(samples.map(Samples::figure));
        }
        figures.push(Figure::new("start/added", figures[0].value - figures[1].value, "µs"));
        Ok(figures)
    })
}

async fn run(turn: &Turn, line: &str, expected: &str) -> Result<()> {
    let verdict = turn.gate(&mut ToolCall::new("call-1", "run", json!({"line": line}))).await;
    let reason = verdict.err().map(|blocked| blocked.reason).unwrap_or_default();
    ensure!(reason.strip_prefix("printed").map(str::trim) == Some(expected), "`{line}`: {reason}");
    Ok(())
}

fn make_repository(top: &Path) -> Result<()> {
    for folder in 0..FOLDERS {
        let folder = top.join(format!("src/part{folder}"));
        fs::create_dir_all(&folder)?;
        for file in 0..FILES_IN_A_FOLDER {
            let line = format!("    let value{file} = compute(&input, {file})?; // step\n");
            fs::write(folder.join(format!("file{file}.rs")), line.repeat(LINES))?;
        }
    }
    std::thread::sleep(SETTLING);
    for line in
        ["init -q", "add .", "-c user.name=A -c user.email=a@example.invalid commit -qm first"]
    {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(top).env("GIT_CONFIG_GLOBAL", "/dev/null");
        ensure!(git.status()?.success(), "`git {line}` failed");
    }
    Ok(fs::write(top.join("draft"), "needle\n")?)
}
