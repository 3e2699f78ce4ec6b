//! A working folder with a home folder beside it, and tables of what steps must give.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use carrel_host::Report;
use serde_json::{Value, json};

use crate::support::*;

pub(super) const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// Paths are from the working folder. The home folder is `../home`, and has the file `secret`.
pub(super) struct Machine {
    pub(super) setup: Setup,
}

impl Machine {
    pub(super) fn new() -> Machine {
        Machine::on(Setup::new())
    }

    pub(super) fn on(setup: Setup) -> Machine {
        Machine { setup: setup.through_wasi(super::THROUGH_WASI) }
            .variables(&[])
            .file("../home/secret", "hush")
    }

    /// For a test of something that WASI has no form of.
    pub(super) fn without_wasi(self) -> Machine {
        Machine { setup: self.setup.through_wasi(false) }
    }

    /// Sets the session's variables to `HOME`, `PATH` and these.
    pub(super) fn variables(self, added: &[(&str, &str)]) -> Machine {
        let home = self.home().display().to_string();
        let usual = [("HOME", home.as_str()), ("PATH", SYSTEM_PATH)];
        let all = usual.iter().chain(added).map(|&(name, value)| (name.into(), value.into()));
        Machine { setup: self.setup.options(|options| options.variables(all)) }
    }

    pub(super) fn home(&self) -> PathBuf {
        self.setup.cwd().with_file_name("home")
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        self.setup.cwd().join(path)
    }

    pub(super) fn file(self, path: &str, content: &str) -> Machine {
        fs::write(self.make_way(path), content).unwrap();
        self
    }

    pub(super) fn link(self, path: &str, target: &str) -> Machine {
        symlink(target, self.make_way(path)).unwrap();
        self
    }

    pub(super) fn fifo(self, path: &str) -> Machine {
        assert!(Command::new("mkfifo").arg(self.make_way(path)).status().unwrap().success());
        self
    }

    /// Another process writes it. A file that this one had open for writing while another test
    /// forked could not be run.
    pub(super) fn script(self, path: &str, body: &str) -> Machine {
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#]).arg(self.make_way(path));
        assert!(write.arg(body).status().unwrap().success());
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// None if there is no such file.
    pub(super) fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.path(path)).ok()
    }

    pub(super) async fn open(&self, probe: Probe) -> Fixture {
        self.setup.clone().probe(probe).open().await
    }

    pub(super) async fn allowing(&self, grants: &[&str]) -> Fixture {
        self.open(Probe::new().allow(grants)).await
    }

    fn make_way(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }
}

/// Runs rows of `[STEP, EXPECTED]` in order, while a sibling session keeps answering. What is
/// expected is `{"ok": VALUE}`, or a result as [`verdict`] gives it.
pub(super) async fn expect(fixture: &Fixture, table: Value) {
    let rows = table.as_array().unwrap();
    let steps = rows.iter().map(|row| row[0].clone()).collect();
    let results = beside_a_sibling(&fixture.setup, fixture.run(steps)).await;
    assert_eq!(results.len(), rows.len());
    for (row, result) in rows.iter().zip(results) {
        let found = if row[1].is_string() { verdict(&result).into() } else { result.clone() };
        assert_eq!(found, row[1], "{} gave {result}", row[0]);
    }
}

/// `ok`, or the kind of refusal with its grant, limit or code: `denied fs.read=.`, `failed ENOENT`.
/// A denial that no grant lifts is just `denied`.
pub(super) fn verdict(result: &Value) -> String {
    let kind = result["error"].as_str().unwrap_or("ok");
    let detail = ["grant", "name", "code"].into_iter().find_map(|field| result[field].as_str());
    format!("{kind} {}", detail.unwrap_or_default()).trim_end().to_owned()
}

/// The grant in each denial that has been reported, or else its message.
pub(super) fn denials(fixture: &Fixture) -> Vec<String> {
    let named = |report: &Report| match report {
        Report::Denied { denial, .. } => {
            Some(denial.grant.as_ref().map_or(denial.message.clone(), ToString::to_string))
        }
        _ => None,
    };
    fixture.agent.seen().reports.iter().filter_map(named).collect()
}

/// An invocation of the shell.
pub(super) fn shell(script: &str) -> Value {
    json!({"program": "sh", "arguments": ["-c", script]})
}

pub(super) fn get(url: &str) -> Value {
    json!(["http.send", {"url": url}])
}

/// Reads the rest of a response's body.
pub(super) async fn body_of(fixture: &Fixture, response: &Value) -> String {
    let mut body = String::new();
    while let Value::String(piece) = fixture.ok(json!(["http.read-body", response["body"]])).await {
        body += &piece;
    }
    body
}
