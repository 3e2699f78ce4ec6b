//! Confined children on Linux. A kernel that cannot confine them fails these tests, and says why.

mod calls;
mod everyday;
mod files;
mod git;
mod installed;
mod limits;
mod links;
mod network;
mod verdicts;

use serde_json::{Value, json};

use super::machine::*;
use crate::support::*;

fn in_the_workspace() -> Probe {
    Probe::new().allow(["exec", "fs.read=.", "fs.write=."])
}

/// What a script that must succeed prints.
async fn printed(fixture: &Fixture, script: &str) -> String {
    let output = fixture.ok(json!(["programs.run", shell(script)])).await;
    assert_eq!(output["status"]["code"], 0, "{script}: {output} {:?}", denials(fixture));
    output["out"].as_str().unwrap().to_owned()
}

async fn succeeds(fixture: &Fixture, script: &str) -> bool {
    fixture.ok(json!(["programs.run", shell(script)])).await["status"]["code"] == 0
}

fn python(script: &str) -> Value {
    json!({"program": "python3", "arguments": ["-I", "-S", "-c", script]})
}

async fn printed_by_python(fixture: &Fixture, script: &str) -> String {
    let output = fixture.ok(json!(["programs.run", python(script)])).await;
    assert_eq!(output["status"]["code"], 0, "{script}: {output}");
    output["out"].as_str().unwrap().trim_end().to_owned()
}

/// Runs a Python statement in a child, and gives `ok` or the name of the error that it met.
async fn attempt(fixture: &Fixture, statement: &str) -> String {
    let script = format!(
        "import ctypes, errno, os\nfrom socket import *\n\
         def call(*numbers):\n \
           if ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, numbers)) < 0:\n  \
             raise OSError(ctypes.get_errno(), '')\n\
         try: {statement}; print('ok')\n\
         except OSError as error: print(errno.errorcode.get(error.errno, error))"
    );
    printed_by_python(fixture, &script).await
}

/// Runs a script outside any sandbox, in the working folder and with the machine's home.
fn prepare(machine: &Machine, script: &str) {
    let mut command = std::process::Command::new("sh");
    command.args(["-ec", script]).current_dir(machine.path(".")).env_clear();
    let output = command.env("HOME", machine.home()).env("PATH", SYSTEM_PATH).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}
