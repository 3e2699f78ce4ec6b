//! The tests of Carrel in other agents.

use anyhow::{Context, Result};

use crate::tools::{Run, Tools};

const SUITE: &str = "tests/agents";
const NODE_TEST: &str = "node --test --test-concurrency=1 --test-timeout=600000";

/// These play the agent's part, and so install none.
pub(crate) fn adapters(tools: &Tools) -> Result<()> {
    prepare(tools, "subject redactor")?;
    tools.command(SUITE, NODE_TEST).arg("adapters/*.test.ts").run()
}

/// The agents are other people's programs, so they get a network namespace with loopback alone.
pub(crate) fn real(tools: &Tools, words: &[String]) -> Result<()> {
    let alone = |line: &str| {
        let mut command = tools.command(SUITE, "unshare --map-root-user --net sh -c");
        let up = "PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec \"$@\"";
        command.args([up, "sh"]).args(line.split_whitespace());
        command
    };
    alone("true").read().context(
        "this needs Linux with user namespaces, `unshare` from util-linux, and `ip` from iproute2",
    )?;
    tools.python()?;
    tools.npm_packages(SUITE)?;
    prepare(tools, "")?;
    let only = (!words.is_empty()).then(|| format!("--test-name-pattern={}", words.join(" ")));
    alone(NODE_TEST).args(only).arg("real/*.test.ts").run()
}

/// Builds the extensions that are named, or all.
fn prepare(tools: &Tools, extensions: &str) -> Result<()> {
    tools.wasm_target()?;
    tools.carrel()?;
    // For Pi's examples.
    tools.npm_packages("guest-sdk/js")?;
    tools.command(SUITE, &format!("node extensions.ts {extensions}")).run()
}
