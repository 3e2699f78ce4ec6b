//! What a child and all that it starts may use up.

use std::fs;

use carrel_host::Limit;

use super::*;

#[tokio::test]
async fn a_family_that_passes_a_limit_is_killed_and_the_user_is_told() {
    let hold = "python3 -Ic 'import time; held = b\"x\" * (40 << 20); time.sleep(600)'";
    for (limit, value, script) in [
        (Limit::ProgramProcesses, 8, "for n in 1 2 3 4 5 6 7 8 9; do sleep 600 & done; wait"),
        (Limit::ProgramMemory, 64 << 20, &format!("{hold} & {hold}")),
        (Limit::ProgramCpuTime, 300, "while :; do sh -c :; done"),
    ] {
        let fixture =
            Machine::new().open(Probe::new().allow(["exec=sh"]).limit(limit, value)).await;
        let output = soon(fixture.ok(json!(["programs.run", shell(script)]))).await;
        assert_eq!(output["status"]["signal"], "SIGKILL", "{script}");
        assert_contains(fixture.agent.refusals().concat(), &format!("raise `limits.{limit}`"));
    }
}

#[tokio::test]
async fn children_and_their_extension_share_the_limit_on_writing() {
    const MOST: u64 = 1 << 20;
    for script in [
        "head -c 50000000 /dev/zero >a",
        "for n in $(seq 100); do head -c 500000 /dev/zero >$n; done",
    ] {
        let machine = Machine::new();
        let probe = Probe::new().allow(["exec=sh", "fs.read=.", "fs.write=."]);
        let fixture = machine.open(probe.limit(Limit::WriteSize, MOST)).await;
        assert!(!succeeds(&fixture, script).await, "{script}");
        assert_contains(fixture.agent.refusals().concat(), "raise `limits.write-size`");
        assert!(!succeeds(&fixture, script).await, "{script}");
        assert_eq!(
            verdict(&fixture.step(json!(["files.write", "b", "x"])).await),
            "limit write-size"
        );
        let sizes = fs::read_dir(machine.path("."))
            .unwrap()
            .map(|it| it.unwrap().metadata().unwrap().len());
        let written: u64 = sizes.sum();
        assert!(written <= 2 * MOST, "{script} wrote {written}");
    }
}

#[tokio::test]
async fn files_that_a_child_has_closed_count_against_nothing() {
    let probe = Probe::new().allow(["exec=sh"]).limit(Limit::OpenFiles, 4);
    let fixture = Machine::new().open(probe).await;
    printed(&fixture, r#"cd "$TMPDIR"; for n in $(seq 500); do : >$n; done"#).await;
}
