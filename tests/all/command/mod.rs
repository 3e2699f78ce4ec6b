//! The `carrel` binary as a user runs it: `run`, `inspect`, `add`, `list` and `remove`.

mod bad_input;
mod grants;
mod lines;
#[cfg(target_os = "linux")]
mod programs;
mod replay;
mod serve;
mod terminal;

use std::fs;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{self, example, probe_component, probe_flag};

/// The examples that the demo runs.
const EXAMPLES: [&str; 5] =
    ["permission-gate", "secret-redactor", "session-namer", "todo", "memory"];

/// Someone with a configuration and a working folder of their own.
struct User(TempDir);

/// A command that has ended.
#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    err: String,
}

impl User {
    fn new() -> User {
        let user = User(tempfile::Builder::new().prefix("un été ").tempdir().unwrap());
        fs::create_dir(user.path("")).unwrap();
        user
    }

    /// A place in the working folder.
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    fn config(&self) -> PathBuf {
        self.0.path().join("config/carrel.toml")
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Puts an example, or the probe, in the working folder as `NAME.wasm`.
    fn download(&self, name: &str) -> String {
        let source = if name == "probe" { probe_component(0) } else { example(name) };
        let file = format!("{name}.wasm");
        fs::copy(source, self.path(&file)).unwrap();
        file
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_remove("CARREL_CONFIG")
            .env_remove("CARREL_LOG")
            .env("CARREL_CONFIG_DIR", self.config().parent().unwrap())
            .env("CARREL_DATA_DIR", self.0.path().join("data"))
            .env("CARREL_CACHE_DIR", support::cache());
        command
    }

    fn carrel(&self, arguments: &[&str], input: &str) -> Ran {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
        let output = self
            .command(support::carrel())
            .args(arguments)
            .stdin(Stdio::from(file))
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Runs the demo's examples with all that they request.
    fn examples(&self, options: &[&str], input: &str) -> Ran {
        let files = EXAMPLES.map(|name| self.download(name));
        let files: Vec<_> = files.iter().map(String::as_str).collect();
        self.carrel(&[&["run", "--allow-all"], &files[..], options].concat(), input)
    }

    /// Runs the probe, with every grant, on a script for its activation.
    fn probe(&self, script: Value, options: &[&str], input: &str) -> Ran {
        let file = self.download("probe");
        let flag = format!("--flag={}={script}", probe_flag(0));
        self.carrel(&[&["run", &file, &flag, "--allow-all", "--json"], options].concat(), input)
    }
}

impl Ran {
    #[track_caller]
    fn succeeded(self) -> Ran {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self
    }

    /// What it said on standard error, having failed without a panic.
    #[track_caller]
    fn complaint(&self) -> &str {
        assert!(matches!(self.status, Some(1 | 2)), "{self:#?}");
        self.err.trim_end()
    }

    fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    /// One field of each JSON line of this type.
    fn each(&self, kind: &str, field: &str) -> Value {
        self.lines()
            .iter()
            .filter(|line| line["type"] == kind)
            .map(|line| line[field].clone())
            .collect()
    }

    /// What the probe's `log` steps wrote.
    fn logged(&self) -> Vec<Value> {
        let parse = |text: &Value| serde_json::from_str(text.as_str().unwrap()).unwrap();
        self.each("log", "text").as_array().unwrap().iter().map(parse).collect()
    }
}

/// A script that logs the payload of each of these events.
fn logging(events: &[&str]) -> Value {
    events.iter().map(|event| json!(["on", event, [["log", "$/event"]]])).collect()
}
