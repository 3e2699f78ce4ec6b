//! `carrel run` on a pseudo-terminal.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use super::User;
use crate::support::{self, probe_flag};

/// Gives a program a controlling terminal, which takes unsafe code in Rust.
const RELAY: &str =
    "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
/// What the line editor sends when it starts to read.
const READING: &str = "\x1b[?2004h";

struct Terminal {
    child: Child,
    screen: Receiver<Vec<u8>>,
    unread: String,
    _user: User,
}

impl Terminal {
    fn probe(script: Value, options: &[&str]) -> Terminal {
        let user = User::new();
        let file = user.download("probe");
        let flag = format!("--flag={}={script}", probe_flag(0));
        let mut command = user.command("python3");
        command
            .args(["-c", RELAY])
            .arg(support::carrel())
            .args(["run", &file, &flag, "--allow-all"])
            .args(options);
        let mut child = command
            .env("TERM", "xterm")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = child.stdout.take().unwrap();
        let (sender, screen) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                sender.send(buffer[..length].to_vec()).ok();
            }
        });
        Terminal { child, screen, unread: String::new(), _user: user }
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Terminal {
        while !self.unread.contains(text) {
            let Ok(more) = self.screen.recv_timeout(Duration::from_secs(90)) else {
                panic!("{text:?} never followed {:?}", self.unread);
            };
            self.unread += &String::from_utf8_lossy(&more);
        }
        self.unread = self.unread.split_once(text).unwrap().1.to_owned();
        self
    }

    fn presses(&mut self, keys: &str) -> &mut Terminal {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn types(&mut self, keys: &str) -> &mut Terminal {
        self.shows(READING).presses(keys)
    }

    #[track_caller]
    fn ends(&mut self) {
        self.types("\x04").shows("session");
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// A command that asks, and shows the answer.
fn asking(name: &str, dialog: Value) -> Value {
    json!(["command", name, [dialog, ["ui.notify", {"$join": ["got ", "$/last/ok", "."]}]]])
}

#[test]
fn dialogs_are_asked_and_lines_can_be_edited() {
    let script = json!([
        asking("sure", json!(["ui.confirm", "Sure?", "It \x1b[2Jmatters"])),
        asking("pick", json!(["ui.select", "Which?", ["red", "green"]])),
        asking("say", json!(["ui.input", "What?"])),
    ]);
    let mut terminal = Terminal::probe(script, &[]);
    terminal
        .types("/sure\r")
        .shows("[probe] asks: Sure?\r\n    It matters")
        .types("perhaps\r")
        .types("y\r")
        .shows("got true.");
    // The up arrow brings back the command, and not the answers.
    terminal.types("\x1b[A\r").shows("Sure?").types("n\r").shows("got false.");
    terminal.types("pick\x01/\r").shows("2. green").types("2\r").shows("got green.");
    terminal.types("/say\r").shows("What?").types("\x03").shows("got null.");
    terminal.types("/sya\r").shows("did you mean `/say`?").ends();
}

#[test]
fn a_dialog_that_times_out_gives_the_prompt_back() {
    let mut terminal =
        Terminal::probe(json!([asking("sure", json!(["ui.confirm", "Sure?", "", 300]))]), &[]);
    terminal.types("/sure\r").shows("[probe] no longer asks").shows("got false.");
    terminal.presses(":name next\r").shows("session named \"next\"").ends();
}

#[test]
fn one_answer_serves_every_session() {
    let mut terminal = Terminal::probe(
        json!([asking("sure", json!(["ui.confirm", "Sure?", ""]))]),
        &["--sessions=3"],
    );
    terminal.types("/sure\r").shows("Sure?").types("y\r").shows(" [probe] got true.").ends();
}

#[test]
fn long_work_shows_progress_and_ctrl_c_aborts_only_that() {
    let slow = json!([["timers.sleep", 600_000]]);
    let mut terminal =
        Terminal::probe(json!([["command", "slow", slow], ["tool", "slow", slow]]), &[]);
    for line in ["/slow\r", ":tool slow\r", ":wait 600000\r"] {
        terminal.types(line).shows("Running").presses("\x03");
        terminal.types(&format!(":name after {}", &line[1..])).shows("session named");
    }
    terminal.ends();
}

#[test]
fn carrel_asks_what_to_do_about_a_gate_that_fails() {
    let mut terminal = Terminal::probe(json!([["on", "tool_call", [["fail", "no rules"]]]]), &[]);
    terminal
        .types(":tool bash {}\r")
        .shows("Carrel asks: extension `probe` failed in tool_call: no rules");
    terminal.shows("2. Go on without `probe`").types("2\r").shows("allowed");
}
