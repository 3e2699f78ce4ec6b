//! Seeing, giving and taking back grants.

use std::fs;

use serde_json::{Value, json};

use super::User;
use crate::support::{assert_contains, example};

const RISKY: &str = ":tool bash {\"command\":\"sudo ls\"}";

/// The probe with a manifest that requests these.
fn requesting(user: &User, grants: &[&str]) {
    let requests: Vec<_> =
        grants.iter().map(|grant| json!({"grant": grant, "reason": "to \u{1b}[2Jwork"})).collect();
    let manifest =
        json!({"format": 1, "name": "helper", "version": "1.0.0", "capabilities": requests});
    let section = format!("\x0fcarrel:manifest{manifest}");
    let length = [0x80 | (section.len() & 0x7f) as u8, (section.len() >> 7) as u8];
    let probe = fs::read(user.path(&user.download("probe"))).unwrap();
    user.write("helper.wasm", [&probe[..], &[0], &length, section.as_bytes()].concat());
}

fn steps(steps: Value) -> String {
    format!(":tool probe {}", json!({"steps": steps}))
}

#[test]
fn inspect_explains_each_request_and_its_risk() {
    let user = User::new();
    requesting(&user, &["fs.read=.", "exec=git"]);
    let digest = carrel_host::Digest::of(&fs::read(user.path("helper.wasm")).unwrap()).to_string();
    let shown = user.carrel(&["inspect", "helper.wasm"], "").succeeded().out;
    let confinement = carrel_host::Confinement::new(true).to_string();
    let words = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "manifest helper 1.0.0",
        &digest,
        carrel_host::API_VERSION,
        "exec=git [high risk]",
        &confinement,
        "Its reason: to work",
    ] {
        assert_contains(&words, part);
    }
    let object =
        user.carrel(&["inspect", "helper.wasm", "--json"], "").succeeded().lines().remove(0);
    assert_eq!(
        (&object["digest"], &object["capabilities"][0]["grant"]),
        (&json!(digest), &json!("fs.read=."))
    );
    assert!(!user.config().exists());
}

#[test]
fn add_asks_first_and_what_it_adds_is_run_until_it_is_removed() {
    let user = User::new();
    let gate = user.download("permission-gate");
    for refusal in ["n\n", ""] {
        assert_contains(user.carrel(&["add", &gate], refusal).complaint(), "nothing was added");
        assert!(!user.config().exists());
    }
    assert_contains(
        user.carrel(&["add", &gate, "--name=ma porte"], "y\n").succeeded().out,
        "tools.gate",
    );
    let listed = user.carrel(&["list", "--json"], "").succeeded().lines().remove(0);
    assert_eq!(
        [&listed["name"], &listed["state"], &listed["allow"]],
        [&json!("ma porte"), &json!("pinned"), &json!(["tools.gate", "ui"])]
    );

    let blocked = |options: &[&str]| {
        user.carrel(&[&["run", "--json"], options].concat(), RISKY)
            .succeeded()
            .each("tool", "blocked")
    };
    assert_eq!([blocked(&[]), blocked(&["--no-config"])], [json!([true]), json!([false])]);
    assert_contains(
        user.carrel(&["remove", "ma port"], "").complaint(),
        "did you mean `ma porte`?",
    );
    user.carrel(&["remove", "ma porte"], "").succeeded();
    assert_eq!(blocked(&[]), json!([false]));
}

#[test]
fn changed_content_does_not_run_until_it_is_added_again() {
    let user = User::new();
    requesting(&user, &["tools.gate"]);
    user.carrel(&["add", "helper.wasm", "--yes"], "").succeeded();
    let commented = format!("# Mine.\n{}", fs::read_to_string(user.config()).unwrap());
    fs::write(user.config(), commented).unwrap();

    requesting(&user, &["tools.gate", "net=example.com"]);
    let remedy = "run `carrel update helper`";
    assert_contains(user.carrel(&["run", "helper.wasm", "--allow-all"], "").complaint(), remedy);
    assert_contains(user.carrel(&["run"], "").succeeded().err, "runs as you last approved it");
    fs::remove_dir_all(user.0.path().join("data/approved")).unwrap();
    assert_contains(user.carrel(&["run"], "").complaint(), remedy);
    assert_contains(user.carrel(&["list"], "").succeeded().out, "changed");
    let prompt = user.carrel(&["add", "helper"], "y\n").succeeded().out;
    let (kept, new) = prompt.split_once("Newly requested:").unwrap();
    assert!(
        kept.contains("tools.gate")
            && !new.contains("tools.gate")
            && new.contains("net=example.com"),
        "{prompt}"
    );
    user.carrel(&["run"], "").succeeded();
    assert!(fs::read_to_string(user.config()).unwrap().starts_with("# Mine.\n"));
}

#[test]
fn nothing_unbounded_is_offered_and_an_update_does_not_offer_what_was_revoked() {
    let user = User::new();
    let allowed = || user.carrel(&["list", "--json"], "").lines()[0]["allow"].clone();
    requesting(&user, &["fs.read", "env", "exec", "net", "net=example.com"]);
    user.carrel(&["add", "helper.wasm", "--yes"], "").succeeded();
    assert_eq!(allowed(), json!(["fs.read=.", "net=example.com"]));

    user.carrel(&["revoke", "helper", "net"], "").succeeded();
    requesting(&user, &["fs.read", "net=example.com", "exec=git"]);
    user.carrel(&["update", "--yes"], "").succeeded();
    assert_eq!(allowed(), json!(["fs.read=.", "exec=git"]));
}

#[test]
fn granting_and_revoking_edit_the_file_and_keep_its_comments() {
    let user = User::new();
    let file = format!("[extensions.probe]\nsource = \"../work/{}\"\n", user.download("probe"));
    fs::create_dir(user.config().parent().unwrap()).unwrap();
    fs::write(user.config(), format!("{file}allow = [\"exec=git\", \"fs.read=.\"] # Mine.\n"))
        .unwrap();
    let carrel = |line: &str| user.carrel(&Vec::from_iter(line.split(' ')), "");
    for line in [
        "grant probe env=A net=example.com",
        "revoke probe exec env=A fs.read=.env",
        "grant probe ui --project",
    ] {
        carrel(line).succeeded();
    }
    let project = user.path("").canonicalize().unwrap();
    let expected = format!(
        "{file}allow = [\"fs.read=.\", \"net=example.com\"] # Mine.\ndeny = [\"fs.read=.env\"]\n\n\
         [extensions.probe.allow-in]\n{project:?} = [\"ui\"]\n"
    );
    assert_eq!(fs::read_to_string(user.config()).unwrap(), expected);

    assert_contains(carrel("revoke probe exec").complaint(), "has no grant of `exec`");
    assert_contains(carrel("grant probe fs.read=.env/a").complaint(), "`fs.read=.env` is denied");
    assert_contains(carrel("grant prob ui").complaint(), "did you mean `probe`");
    assert_eq!(fs::read_to_string(user.config()).unwrap(), expected);

    assert!(!carrel("run").succeeded().err.contains("needs `ui`"));
    assert_contains(
        carrel("run --cwd /").succeeded().err,
        "to allow it, run `carrel grant probe ui`",
    );
}

#[test]
fn what_the_user_withheld_is_not_granted_by_adding_the_same_content_again() {
    let user = User::new();
    requesting(&user, &["ui", "exec=git"]);
    user.carrel(&["add", "helper.wasm", "--allow=ui", "--yes"], "").succeeded();
    assert_contains(
        user.carrel(&["add", "helper", "--yes"], "").succeeded().out,
        "not granted in full: exec=git",
    );
    assert_eq!(user.carrel(&["list", "--json"], "").lines()[0]["allow"], json!(["ui"]));
}

#[test]
fn the_configuration_is_the_option_or_the_variable_and_never_the_workspace() {
    let user = User::new();
    user.write("mes réglages/la porte.wasm", fs::read(example("permission-gate")).unwrap());
    let text = "\u{feff}\r\n[extensions.gate]\r\nsource = \"la porte.wasm\"\r\n\r\nallow = [\"tools.gate\", \"ui\"]\r\n";
    user.write("mes réglages/carrel.toml", text);
    user.write("carrel.toml", text.replace("la porte", "mes réglages/la porte"));
    assert_eq!(user.carrel(&["run", "--json"], RISKY).each("tool", "blocked"), json!([false]));
    let chosen = user.carrel(&["run", "--json", "--config=mes réglages/carrel.toml"], RISKY);
    assert_eq!(chosen.each("tool", "blocked"), json!([true]));
    let mut list = user.command(crate::support::carrel());
    let listed =
        list.arg("list").env("CARREL_CONFIG", "mes réglages/carrel.toml").output().unwrap();
    assert!(listed.stdout.starts_with(b"gate\n"));
}

#[test]
fn allow_reaches_only_what_is_named_and_no_grant_reaches_the_configuration_or_the_log() {
    let user = User::new();
    let todo = user.download("todo");
    user.download("probe");
    user.write(
        "mine.toml",
        "[extensions.other]\nsource = 'probe.wasm'\nallow = ['tools.register', 'fs.write=.']",
    );
    let input = steps(json!([
        ["session.get-session-name"],
        ["files.write", "mine.toml", ""],
        ["files.write", "log", ""],
        ["files.write", "free", ""]
    ]));
    let ran = user
        .carrel(
            &["run", &todo, "--allow-all", "--config=mine.toml", "--audit=log", "--json"],
            &input,
        )
        .succeeded();
    let errors: Value = ran.each("tool", "result")[0]["details"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["error"].clone())
        .collect();
    assert_eq!(errors, json!(["denied", "denied", "denied", null]));
}

#[test]
fn a_run_logs_uses_and_denials_and_the_grants_that_it_prints_suffice() {
    let user = User::new();
    let probe = user.download("probe");
    user.write("notes/a.txt", "text");
    let input = steps(json!([
        ["files.read", "notes/a.txt"],
        ["check"],
        ["environment.get-variable", "PATH"],
        ["check"]
    ]));
    let options =
        ["run", &probe, "--allow=tools.register", "--allow=ui", "--allow=fs.read=.", "--allow=net"];
    assert_contains(
        user.carrel(&options, &input).succeeded().err,
        "`probe` was denied what these would grant: --allow env=PATH",
    );

    let ran = user
        .carrel(&[&options[..], &["--needs", "--audit=log.jsonl"]].concat(), &input)
        .succeeded();
    let log = fs::read_to_string(user.path("log.jsonl")).unwrap();
    let log: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (kind, grant) in [("used", "fs.read=notes/a.txt"), ("denied", "env=PATH")] {
        assert!(
            log.iter().any(|line| line["type"] == kind
                && line["grant"] == grant
                && line["extension"] == "probe"),
            "{log:?}"
        );
    }
    let needed = ran.out.lines().find_map(|line| line.strip_prefix("`probe` needed: ")).unwrap();
    assert_eq!(
        needed,
        "--allow tools.register --allow ui --allow fs.read=notes/a.txt --allow env=PATH"
    );
    let again: Vec<_> = ["run", &probe, "--json"].into_iter().chain(needed.split(' ')).collect();
    let ran = user.carrel(&again, &input).succeeded();
    assert_eq!(
        (ran.each("denied", "grant"), &ran.each("tool", "result")[0]["isError"]),
        (json!([]), &json!(false))
    );
}

#[test]
fn nothing_is_built_of_source_that_has_taken_a_pinned_extensions_place() {
    let user = User::new();
    user.write("helper/Cargo.toml", "");
    user.write(
        "mine.toml",
        format!("[extensions.a]\nsource = 'helper'\ndigest = 'sha256:{:064}'", 0),
    );
    let ran = user.carrel(&["run", "a", "--config=mine.toml"], "");
    assert_contains(ran.complaint(), "building that can run its author's code");
}
