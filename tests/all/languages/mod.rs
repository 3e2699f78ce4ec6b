//! Each language's SDK, and the author's loop, through the real binary.

mod authoring;
mod building;
mod conformance;
mod guides;
mod imports;
mod large_sessions;
mod plain;
mod python;
mod rust;
mod stand_ins;
mod watching;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::support::{cache, carrel, root, target};

/// An author's folder.
struct Desk(TempDir);

/// What a command printed, standard output first.
struct Ended {
    succeeded: bool,
    printed: String,
}

impl Desk {
    fn new() -> Desk {
        Desk(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{old:?} is not in {name}");
        self.write(name, &self.read(name).replace(old, new));
    }

    /// `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(carrel());
        command.args(line.split_whitespace()).current_dir(&self.0).kill_on_drop(true);
        if line.starts_with("test") || line.starts_with("run") {
            // A debug build on a busy machine is slow to compile a Python interpreter.
            command.arg("--limit=compile-time=30min");
        }
        command.env("CARREL_CACHE_DIR", cache()).env("CARGO_TARGET_DIR", target().join("authors"));
        command.env("CARREL_DATA_DIR", self.path(".data")).env_remove("CARREL_CONFIG");
        command.env("CARREL_CONFIG_DIR", self.path(".configuration"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    async fn succeeds(&self, line: &str) -> String {
        finish(&mut self.command(line), "").await.expect(true)
    }

    async fn fails(&self, line: &str) -> String {
        finish(&mut self.command(line), "").await.expect(false)
    }

    /// Checks that there are scenarios at each of `places`, and that all of them pass.
    async fn passes(&self, extension: &Path, places: &[PathBuf], options: &str) {
        let mut command = self.command(&format!("test {options}"));
        finish(command.arg(extension).args(places), "").await.expect(true);
    }
}

/// A source in the checkout, compiled once however many tests want it at the same time.
async fn compiled(path: &str) -> PathBuf {
    static COMPILING: Mutex<()> = Mutex::const_new(());
    let _alone = COMPILING.lock().await;
    let desk = Desk::new();
    let source = root().join(path);
    finish(desk.command("run").arg(&source), "").await.expect(true);
    source
}

async fn finish(command: &mut Command, input: &str) -> Ended {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Ended { succeeded: output.status.success(), printed }
}

impl Ended {
    #[track_caller]
    fn expect(self, success: bool) -> String {
        assert!(self.succeeded == success, "it printed:\n{}", self.printed);
        self.printed
    }
}
