//! `carrel run --watch`.

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use super::Desk;
use crate::support::{assert_contains, soon};

struct Watching {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Watching {
    /// Builds first, since no deadline should cover installing a compiler.
    async fn start(desk: &Desk, source: &str) -> Watching {
        desk.succeeds(&format!("build {source}")).await;
        let line = format!("run {source} --allow-all --watch --json");
        let mut child = desk.command(&line).spawn().unwrap();
        Watching { output: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    async fn send(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    /// The next output must be of this type, and hold `part`.
    async fn expect(&mut self, kind: &str, part: &str) {
        let line = soon(self.output.next_line()).await.unwrap().expect("it is still running");
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["type"], kind, "{line}");
        assert_contains(line, part);
    }

    async fn greets(&mut self, greeting: &str) {
        self.send("/hello").await;
        self.expect("notify", greeting).await;
    }
}

#[tokio::test]
async fn a_save_reloads_and_a_broken_one_leaves_the_old_build_running() {
    let desk = Desk::new();
    desk.succeeds("new gate --lang c").await;
    let mut run = Watching::start(&desk, "gate").await;
    run.greets("Hello").await;

    desk.edit("gate/extension.c", "Hello,", "Howdy,");
    run.expect("replace", "reload").await;
    run.greets("Howdy").await;

    desk.edit("gate/extension.c", "carrel_notify", "carrel_notifi");
    run.expect("error", "extension.c:").await;
    run.greets("Howdy").await;

    desk.edit("gate/extension.c", "carrel_notifi(\"Howdy", "carrel_notify(\"Ahoy");
    run.send("/hello").await;
    run.expect("replace", "reload").await;
    run.expect("notify", "Ahoy").await;
}

#[tokio::test]
async fn a_save_to_an_import_during_a_command_reloads_after_it() {
    let desk = Desk::new();
    desk.write(
        "gate/main.ts",
        "import { existsSync } from 'node:fs';
        import { greeting } from './parts/greeting.ts';
        export default (pi) => pi.registerCommand('hello', { async handler(_, ctx) {
            ctx.ui.notify(greeting);
            while (!existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 20));
            ctx.ui.notify(`still ${greeting}`);
        }});",
    );
    desk.write("gate/parts/greeting.ts", "export const greeting = 'Hello';");
    let mut run = Watching::start(&desk, "gate/main.ts").await;
    run.greets("Hello").await;
    desk.edit("gate/parts/greeting.ts", "Hello", "Howdy");
    desk.write("go", "");
    run.expect("notify", "still Hello").await;
    run.expect("replace", "reload").await;
    run.greets("Howdy").await;
}

#[tokio::test]
async fn python_is_imported_anew_from_the_saved_files() {
    let desk = Desk::new();
    desk.succeeds("new gate --lang python").await;
    desk.succeeds("test gate").await;
    let mut run = Watching::start(&desk, "gate").await;
    run.greets("Hello").await;
    desk.edit("gate/extension.py", "Hello,", "Howdy,");
    run.expect("replace", "reload").await;
    run.greets("Howdy").await;
}
