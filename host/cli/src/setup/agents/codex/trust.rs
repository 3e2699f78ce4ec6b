//! Codex skips a hook, in silence, until its settings hold that hook's digest. How that is made is Codex's
//! own business, so Codex is asked for it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use carrel_contract::profile::CODEX;
use carrel_server::hooks::{self, Dialect};
use heck::ToSnakeCase;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, value};

use super::{Edit, remove_at, table};
use crate::setup::agents::json::Removed;

/// It answers within a second.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Trusts Carrel's hooks in the file that `hooks` will write, and no others.
pub(super) fn grant(document: &mut DocumentMut, hooks: &Edit) -> Result<()> {
    let mut listed = list(&hooks.text).context("cannot ask Codex about its hooks")?;
    listed.retain(|hook| hook["tool"] == hooks::TOOL);
    ensure!(
        listed.len() == Dialect::Codex.hooks().len(),
        "this Codex does not take all of Carrel's hooks; update it to 0.177 or later"
    );
    let states = table(table(document.as_table_mut(), "hooks")?, "state")?;
    for hook in listed {
        let place = hook["key"].as_str().and_then(|key| key.rsplit_once("hooks.json:"));
        let ((_, place), digest) =
            place.zip(hook["currentHash"].as_str()).context("Codex gave no digest")?;
        let state = table(states, &format!("{}:{place}", hooks.path.display()))?;
        if state.get("trusted_hash").and_then(Item::as_str) != Some(digest) {
            state.insert("trusted_hash", value(digest));
        }
        state.remove("enabled");
    }
    Ok(())
}

/// Drops the trust in the hooks that were removed. Those after each have moved up, and keep theirs.
pub(super) fn forget(document: &mut DocumentMut, file: &Path, removed: &[Removed]) {
    for Removed { event, place, handler } in removed {
        let start = format!("{}:{}:", file.display(), event.to_snake_case());
        let position = |key: &str| {
            let (group, hook) = key.strip_prefix(&start)?.split_once(':')?;
            Some((group.parse::<usize>().ok()?, hook.parse::<usize>().ok()?))
        };
        let states = document.get("hooks").and_then(|hooks| hooks.get("state")?.as_table_like());
        let keys = states.into_iter().flat_map(|states| states.iter());
        let mut positions: Vec<_> = keys.filter_map(|(key, _)| position(key)).collect();
        positions.sort();
        for (group, hook) in positions {
            let moved_to = match *handler {
                None if group == *place => None,
                None if group > *place => Some((group - 1, hook)),
                Some(gone) if (group, hook) == (*place, gone) => None,
                Some(gone) if group == *place && hook > gone => Some((group, hook - 1)),
                _ => continue,
            };
            let key = format!("{start}{group}:{hook}");
            if let Some((group, hook)) = moved_to {
                let state = document["hooks"]["state"][&key].clone();
                document["hooks"]["state"][&format!("{start}{group}:{hook}")] = state;
            }
            remove_at(document.as_table_mut(), &["hooks", "state", &key]);
        }
    }
}

/// The hooks in this text, as Codex reads them in a scratch folder, where it has no login and runs nothing.
fn list(text: &str) -> Result<Vec<Value>> {
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("hooks.json"), text)?;
    let mut server = Command::new("codex")
        .arg("app-server")
        .env(CODEX.folder_variable, scratch.path())
        .current_dir(scratch.path())
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context("`codex` does not start; put it on the PATH")?;
    let client = json!({"clientInfo": {"name": "carrel", "version": env!("CARGO_PKG_VERSION")}});
    let messages = [
        json!({"id": 1, "method": "initialize", "params": client}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {}}),
    ];
    let (mut input, output) =
        server.stdin.take().zip(server.stdout.take()).context("it has no pipes")?;
    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || {
        messages.iter().try_for_each(|message| writeln!(input, "{message}")).ok();
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let mut all = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        sender.send(all.find(|message| message["id"] == 2))
    });
    let answer = answer.recv_timeout(LONGEST_WAIT).ok().flatten();
    kill_process_group(Pid::from_child(&server), Signal::KILL).ok();
    server.wait()?;
    let hooks = answer.and_then(|answer| answer["result"]["data"][0]["hooks"].as_array().cloned());
    hooks.context("`codex app-server` did not list them; update Codex to 0.177 or later")
}
