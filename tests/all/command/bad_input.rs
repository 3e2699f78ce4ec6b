//! Each mistake gets its own message, and a status that is not 0.

use std::fs;

use serde_json::json;

use super::User;
use crate::support::{self, assert_contains};

#[test]
fn mistakes_in_the_arguments_are_named() {
    let user = User::new();
    user.download("todo");
    user.download("probe");
    user.download("permission-gate");
    user.write("text.wasm", "hello");
    user.write("module.wasm", wat::parse_str("(module)").unwrap());
    user.write("other.wasm", wat::parse_str("(component)").unwrap());
    user.write("key.toml", "[extensions.a]\nsource = 'todo.wasm'\nalow = []");
    user.write("grant.toml", "[extensions.a]\nsource = 'todo.wasm'\n\nallow = ['tool.gate']");
    user.write("rust.toml", "[extensions.a]\nsource = 'crate'\nrequired = true");
    user.write("crate/Cargo.toml", "");
    user.write("full.toml", "max-instances = 3");
    let commands = [
        "run nothing.wasm",
        "run text.wasm",
        "run module.wasm",
        "inspect other.wasm",
        "inspect crate",
        "run todo.wasm --allow tool.gate",
        "run todo.wasm --limit memroy=1MiB",
        "run todo.wasm --limit component-size=1KiB",
        "run todo.wasm --cwd nowhere",
        "run todo.wasm --sessions 0",
        "run probe.wasm --flag probe-script=[]",
        "run probe.wasm --flag probe-script-0",
        "run --replay nothing.jsonl",
        "run --replay key.toml",
        "run --config nothing.toml",
        "run --config key.toml",
        "list --config grant.toml",
        "run --config rust.toml",
        "run permission-gate.wasm --allow tools.gate --limit memory=64KiB",
        "run todo.wasm --allow-all --config full.toml --sessions 5",
    ];
    let folder = format!("{}/", fs::canonicalize(user.path("")).unwrap().display());
    let complaint = |command: &str| {
        let ran = user.carrel(&command.split(' ').collect::<Vec<_>>(), "");
        let error = ran
            .complaint()
            .lines()
            .find(|line| line.starts_with("error: "))
            .unwrap()
            .replace(&folder, "");
        format!(
            "$ carrel {command}
{error}
"
        )
    };
    insta::assert_snapshot!(commands.map(complaint).join("\n"));
}

#[test]
fn a_mistaken_line_fails_the_run_but_does_not_stop_it() {
    let input = ":tool bash {oops}\n\n/todo\n:relaod\n:wait soon\n:name reached";
    let ran = User::new().examples(&["--json"], input);
    assert_eq!((ran.status, ran.each("name", "name")), (Some(1), json!(["reached"])));
    let expected = json!([
        r#"line 1 of the input: the arguments of `bash` are not JSON (key must be a string at their column 2); write it like `:tool bash {"command":"ls"}`"#,
        "line 3 of the input: there is no command `/todo`; did you mean `/todos`?",
        "line 4 of the input: there is no `:relaod`; did you mean `:reload`?",
        "line 5 of the input: `:wait` needs milliseconds, as in `:wait 500`",
    ]);
    assert_eq!(ran.each("error", "message"), expected);
}

#[test]
fn a_guard_that_cannot_start_fails_the_run_and_any_other_is_left_out() {
    let user = User::new();
    let ran = user.probe(json!([["fail", "no luck"]]), &[], ":name never");
    assert_contains(
        ran.complaint(),
        "the session cannot open: extension `probe` failed in activate: no luck",
    );
    assert_eq!((ran.each("error", "extension"), ran.lines().len()), (json!(["probe"]), 1));

    user.write("gone.toml", "[extensions.gone]\nsource = 'gone.wasm'\nallow = ['ui']");
    let ran = user.carrel(&["run", "--config=gone.toml", "--json"], ":name fine").succeeded();
    assert_eq!(
        [ran.each("error", "extension"), ran.each("name", "name")],
        [json!(["gone"]), json!(["fine"])]
    );
    assert_contains(
        user.carrel(&["run", "--config=gone.toml", "--allow=tools.gate"], "").complaint(),
        "`gone` is required",
    );
}

#[test]
fn compiling_is_held_to_its_limits_and_a_damaged_cache_is_rebuilt() {
    let user = User::new();
    let gate = user.download("permission-gate");
    let cache = user.path("cache");
    let run = |options: &[&str]| {
        let mut command = user.command(support::carrel());
        let output = command
            .args(["run", &gate, "--allow-all"])
            .args(options)
            .env("CARREL_CACHE_DIR", &cache)
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    assert_contains(run(&["--limit=compile-time=1ms"]).1, "`compile-time`");
    if cfg!(target_os = "linux") {
        assert_contains(run(&["--limit=compile-memory=4MiB"]).1, "`compile-memory`");
    }
    assert!(run(&[]).0);
    let is_compiled = || run(&["--limit=compile-time=1ms"]).0;
    assert!(is_compiled());

    let mut places = vec![cache.clone()];
    while let Some(place) = places.pop() {
        match fs::read_dir(&place) {
            Ok(entries) => places.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => fs::write(&place, "damaged").unwrap(),
        }
    }
    assert!(!is_compiled() && run(&[]).0 && is_compiled());
}
