//! What a child may do to files, and who hears of it when it may not.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use carrel_host::Report;

use super::*;

#[tokio::test]
async fn a_child_has_the_extensions_folders_and_no_others() {
    let machine = Machine::new().file("in/a", "").file("out/a", "").link("in/link", "../../home");
    let machine = machine.link("docs", "../home");
    let grants = ["exec=sh", "fs.read=in", "fs.read=docs", "fs.write=out", "fs.write=new/deep"];
    let fixture = machine.allowing(&grants).await;
    printed(&fixture, "cat in/a && ls in && echo >out/b && mkdir -p out/c new/deep >/dev/null")
        .await;
    let mode = || fs::metadata(machine.path("../home/secret")).unwrap().permissions();
    let before = mode();
    let reads =
        ["cat ../home/secret", "ls ../home", "cat in/link/secret", "cat docs/secret", "cat out/a"];
    let changes = ["echo >in/b", "echo >../home/b", "ln ../home/secret out/hard", "rm in/a"];
    let attributes =
        ["chmod 777 ../home/secret", "touch in/a", "truncate -s 1 in/a", "chmod u+s out/b"];
    for script in reads.iter().chain(&changes).chain(&attributes) {
        assert!(!succeeds(&fixture, script).await, "{script}");
    }
    assert_eq!((machine.read("in/a").as_deref(), mode()), (Some(""), before));
    for path in ["in/b", "../home/b", "out/hard"] {
        assert_eq!(machine.read(path), None, "{path}");
    }
}

#[tokio::test]
async fn a_wide_grant_gives_a_child_no_key_and_no_launch_point() {
    let machine =
        Machine::new().file("../home/.pi/agent/auth.json", "hush").file("../home/.ssh/id", "hush");
    let machine = machine.file(".git/hooks/a", "").file("../home/.aws/config", "named");
    let fixture = machine.open(Probe::new().allow_all().allow(["fs.read=~/.aws"])).await;
    assert_eq!(printed(&fixture, "cat ~/secret ~/.aws/config").await, "hushnamed");
    for script in [
        "cat ~/.pi/agent/auth.json",
        "cat ~/.ssh/id",
        "mv ~/.pi ~/moved",
        "ln ~/.ssh/id mine",
        "echo >.git/hooks/pre-commit",
        "mv .git old",
        "mkdir -p a/b/.vscode",
        r#"mkdir "$TMPDIR/x" && : >"$TMPDIR/x/.envrc" && mv "$TMPDIR/x" x"#,
    ] {
        assert!(!succeeds(&fixture, script).await, "{script}");
    }
    assert_eq!(machine.read("x/.envrc"), None);
}

#[tokio::test]
async fn a_deny_rule_holds_for_files_made_or_replaced_while_a_child_runs() {
    let machine = Machine::new().file(".env", "hush").file("plain", "seen");
    let fixture = machine.open(in_the_workspace().deny(["fs.read=.env"])).await;
    let script = "cat plain .env 2>&-; read go; cat .env later/.env later/plain 2>&-";
    let child = fixture.ok(json!(["programs.spawn", shell(script)])).await;
    assert_eq!(fixture.ok(json!(["programs.next-event", child])).await["out"], "seen");
    let machine =
        machine.file("draft", "hush").file("later/.env", "hush").file("later/plain", "new");
    fs::rename(machine.path("draft"), machine.path(".env")).unwrap();
    fixture.ok(json!(["programs.write-input", child, "\n"])).await;
    assert_eq!(fixture.ok(json!(["programs.next-event", child])).await["out"], "new");
}

#[tokio::test]
async fn a_child_that_reads_much_still_has_its_denials_reported_and_its_new_folders() {
    let machine = Machine::new().file("out/a", "").link("out/link", "../../home/secret");
    let fixture = machine.allowing(&["exec=sh", "fs.read=out", "fs.write=out"]).await;
    let script = "for n in $(seq 300); do : <out/a; done; ! cat out/link && \
                  rm -r out && mkdir out && echo new >out/a && cat out/a";
    assert_eq!(printed(&fixture, script).await, "new\n");
    assert_eq!(denials(&fixture), ["fs.read=~/secret"]);
}

#[tokio::test]
async fn a_descriptor_that_only_names_a_denied_file_cannot_be_used_on_it() {
    let machine = Machine::new().file(".env", "hush").file("../home/notes", "");
    let fixture =
        machine.open(in_the_workspace().allow(["fs.read=~"]).deny(["fs.read=.env"])).await;
    let named = "'/proc/self/fd/%d' % os.open('.env', os.O_PATH)";
    for statement in [
        format!("open({named})"),
        format!("os.chmod({named}, 0o777)"),
        format!("os.link({named}, 'mine', src_dir_fd=os.open('.', 0), follow_symlinks=True)"),
        "os.fchmod(os.open('../home/notes', os.O_RDONLY), 0o777)".to_owned(),
        "os.open('.env', os.O_RDONLY, dir_fd=os.open('.', os.O_RDONLY))".to_owned(),
    ] {
        assert_eq!(attempt(&fixture, &statement).await, "EACCES", "{statement}");
    }
}

#[tokio::test]
async fn a_file_cannot_be_read_by_moving_it_among_the_installed_ones() {
    let machine = Machine::new().file("../home/.pyenv/version", "3");
    let fixture = machine.allowing(&["exec=sh", "fs.write=~"]).await;
    assert!(!succeeds(&fixture, "mv ~/secret ~/.pyenv/a && cat ~/.pyenv/a").await);
    assert_eq!(denials(&fixture), ["fs.read=~/.pyenv/a"]);
}

#[tokio::test]
async fn files_get_the_childs_umask_and_pipes_wait_for_their_other_end() {
    let machine = Machine::new();
    let fixture = machine.open(in_the_workspace()).await;
    let script = "umask 0; : >a; mkdir b; umask 077; : >c; mkfifo p; cat p & echo piped >p; wait";
    assert_eq!(printed(&fixture, script).await, "piped\n");
    let mode = |path| fs::metadata(machine.path(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["a", "b", "c"].map(mode), [0o666, 0o777, 0o600]);
}

#[tokio::test]
async fn a_denial_is_reported_once_and_a_search_for_nothing_never() {
    let fixture = Machine::new().allowing(&["exec=sh"]).await;
    let script = "cat ~/missing ~/secret ~/secret; rm ~/missing; mkdir -p ~; echo >~/no/such; true";
    printed(&fixture, script).await;
    printed(&fixture, script).await;
    let told: Vec<String> = fixture.agent.seen().reports.iter().map(Report::to_string).collect();
    let expected = "extension `probe` was denied a call by `sh`: this needs `fs.read=~/secret`, which \
                    has not been granted";
    assert_eq!(told, [expected]);
}

#[tokio::test]
async fn a_guard_whose_program_was_denied_has_not_decided() {
    let machine = Machine::new().file("rules", "");
    let gate = |script| {
        let steps = json!([["programs.run", shell(script)]]);
        Probe::new().allow(["exec=sh", "tools.gate"]).on("tool_call", steps)
    };
    let fixture = machine.open(gate("cat rules")).await;
    for _ in 0..2 {
        assert_contains(block_of(fixture.bash("ls").await), "this needs `fs.read=rules`");
    }
    for probe in [gate("cat missing"), gate("cat rules").deny(["fs.read=rules"])] {
        assert!(machine.open(probe).await.bash("ls").await.blocked.is_none());
    }
}

#[tokio::test]
async fn the_audit_has_what_a_child_used_of_the_grants_and_nothing_of_the_system() {
    let machine = Machine::new().file("src/a", "");
    let machine = Machine { setup: machine.setup.options(|options| options.audit(true)) };
    let fixture = machine.open(in_the_workspace()).await;
    printed(&fixture, r#"cat src/a >b; : >"$TMPDIR/c""#).await;
    let scoped = |report: &Report| match report {
        Report::Used { grant, .. } => grant.scope().map(|_| grant.to_string()),
        _ => None,
    };
    let used: Vec<String> = fixture.agent.seen().reports.iter().filter_map(scoped).collect();
    assert_eq!(used, ["exec=sh", "fs.write=b", "fs.read=src/a"]);
}

#[tokio::test]
async fn a_file_cannot_become_a_folder_while_it_is_moved() {
    let fixture = Machine::new().open(in_the_workspace()).await;
    let flip = "import os
os.chdir(os.environ['TMPDIR']); print(flush=True)
while True:
    for step in os.mknod, os.unlink, os.mkdir, os.rmdir:
        try: step('x')
        except OSError: pass";
    let flipping = fixture.ok(json!(["programs.spawn", python(flip)])).await;
    fixture.ok(json!(["programs.next-event", flipping])).await;
    let carry = "import os
moved = 0
while moved < 200 and not os.path.isdir('x'):
    try: os.rename(os.environ['TMPDIR'] + '/x', 'x'); moved += 1
    except OSError: pass
print(os.path.isdir('x'))";
    assert_eq!(printed_by_python(&fixture, carry).await, "False");
}

#[tokio::test]
async fn python_lists_the_working_folder_for_modules_unless_it_is_isolated() {
    for (flags, expected) in [("-Ic", &[][..]), ("-c", &["fs.read=."])] {
        let fixture = Machine::new().allowing(&["exec=sh"]).await;
        printed(&fixture, &format!("python3 {flags} 'import json'")).await;
        assert_eq!(denials(&fixture), expected, "{flags}");
    }
}
