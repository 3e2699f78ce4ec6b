//! Bad input gets an error that names the file or the extension, and the cause.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use carrel_host::{
    Artifact, Digest, ExtensionOptions, FailureKind, Grants, Limit, Limits, LoadErrorKind,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::*;

fn with_manifest(manifest: &str) -> Vec<u8> {
    minimal(&[(";; COMPONENT", &format!("(@custom \"carrel:manifest\" {manifest:?})"))])
}

fn asking_for(grant: &str) -> Vec<u8> {
    with_manifest(
        &json!({"format": 1, "name": "x", "capabilities": [{"grant": grant}]}).to_string(),
    )
}

fn bad_files() -> Vec<(&'static str, Vec<u8>)> {
    let wat = |text: &str| wat::parse_str(text).unwrap();
    let importing = |interface: &str| {
        let import = format!(r#"(import "{interface}" (instance (export "novel" (func))))"#);
        minimal(&[(";; COMPONENT", &import)])
    };
    let manifest = r#"(@custom "carrel:manifest" "{}")"#;
    vec![
        ("empty", Vec::new()),
        ("text", b"export default function () {}".to_vec()),
        ("core-module", wat("(module)")),
        ("cut-off", minimal(&[])[..200].to_vec()),
        ("invalid-code", minimal(&[(";; ACTIVATE", "i32.add")])),
        ("no-exports", wat("(component)")),
        (
            "other-world",
            wat(r#"(component (instance $i) (export "wasi:cli/run@0.2.0" (instance $i)))"#),
        ),
        ("missing-export", minimal(&[(r#"(export "run-hook" (func $hook))"#, "")])),
        (
            "mistyped-export",
            minimal(&[(r#""run-tool" (func $tool)"#, r#""run-tool" (func $hook)"#)]),
        ),
        ("unknown-import", importing("acme:gpu/render@1.0.0")),
        ("newer-minor", minimal(&[("@1.0.0", "@1.1.0")])),
        ("newer-major", minimal(&[("@1.0.0", "@2.0.0")])),
        ("older-major", minimal(&[("@1.0.0", "@0.9.0")])),
        ("manifest-not-json", with_manifest("name = x")),
        ("manifest-nameless", with_manifest(r#"{"format": 1}"#)),
        ("manifest-newer", with_manifest(r#"{"format": 2, "title": "x"}"#)),
        ("manifest-twice", minimal(&[(";; COMPONENT", &manifest.repeat(2))])),
        ("manifest-misspelt", asking_for("tools.gates")),
        ("manifest-bad-scope", asking_for("ui=all")),
        ("file-outside", minimal(&[(";; COMPONENT", r#"(@custom "carrel:file:../x" "")"#)])),
    ]
}

#[tokio::test]
async fn each_bad_file_gets_its_own_error() {
    let setup = Setup::new();
    let mut errors = String::new();
    let mut paths = vec![setup.cwd().join("missing.wasm"), setup.cwd().join("folder")];
    fs::create_dir(&paths[1]).unwrap();
    paths.extend(bad_files().iter().map(|(name, wasm)| setup.write(&format!("{name}.wasm"), wasm)));
    for path in paths {
        let error = setup.host.load(&path, Grants::new()).await.expect_err(path.to_str().unwrap());
        errors += &format!("{:?}: {error}\n", error.kind);
    }
    insta::assert_snapshot!(errors.replace(&format!("{}/", setup.cwd().display()), ""));
}

#[tokio::test]
async fn the_smallest_extension_runs_though_it_lifts_its_exports_synchronously() {
    let setup = Setup::new();
    let path = setup.write("tiny é.wasm", minimal(&[]));
    let fixture = setup.extension(path, Grants::new()).open().await;
    assert_eq!(
        (fixture.registrations().extensions, fixture.agent.failures()),
        (vec!["tiny é".to_owned()], vec![])
    );
}

#[tokio::test]
async fn an_extension_has_only_what_it_both_requested_and_was_granted() {
    let setup = Setup::new();
    let path = setup.write("x.wasm", asking_for("ui"));
    for (grants, has_ui) in [(Grants::all(), true), (Grants::new(), false)] {
        let extension = setup.host.load(&path, grants).await.unwrap();
        let has = |name: &str| extension.permissions().has(name.parse().unwrap());
        assert_eq!([has("ui"), has("exec"), has("timers")], [has_ui, false, true]);
    }
}

#[tokio::test]
async fn a_file_that_is_too_large_or_not_what_was_pinned_is_refused() {
    let setup = Setup::new();
    let path = setup.write("x.wasm", minimal(&[]));
    let load = |options| setup.host.load(&path, options);
    let small = ExtensionOptions::default().limits(Limits::new().with(Limit::ComponentSize, 100));
    assert_contains(load(small).await.unwrap_err(), "raise `limits.component-size`");

    let pinned = |wasm: &[u8]| ExtensionOptions::default().pin(Digest::of(wasm));
    assert_eq!(load(pinned(b"other")).await.unwrap_err().kind, LoadErrorKind::Changed);
    load(pinned(&minimal(&[]))).await.unwrap();
}

#[tokio::test]
async fn a_damaged_cache_entry_is_rebuilt() {
    let cache = tempfile::tempdir().unwrap();
    let setup = Setup::with_host(|host| host.cache_folder(cache.path()));
    let path = setup.write("x.wasm", minimal(&[]));
    setup.host.load(&path, Grants::new()).await.unwrap();
    let mut files =
        fs::read_dir(cache.path().join("compiled")).unwrap().map(|it| it.unwrap().path());
    let entry =
        files.find(|file| file.extension().is_some_and(|ending| ending == "cwasm")).unwrap();
    let whole = fs::read(&entry).unwrap();

    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&[][..], &whole[..whole.len() / 2], &flipped] {
        fs::write(&entry, damaged).unwrap();
        let fixture = setup.clone().extension(&path, Grants::new()).open().await;
        assert_eq!(fixture.agent.failures(), []);
        let rebuilt = fs::read(&entry).unwrap();
        assert!(rebuilt != damaged && rebuilt.len() == whole.len());
    }
}

#[tokio::test]
async fn a_cache_that_is_shared_or_stays_locked_is_done_without() {
    let cache = tempfile::tempdir().unwrap();
    let setup = Setup::with_host(|host| host.cache_folder(cache.path()));
    let path = setup.write("x.wasm", minimal(&[]));
    let load = async || {
        let limits = Limits::new().with(Limit::CompileTime, 50);
        let options = ExtensionOptions::new(Grants::new()).limits(limits);
        soon(setup.host.load(&path, options)).await.unwrap();
    };
    load().await;
    let compiled = cache.path().join("compiled");
    let file = fs::read_dir(&compiled).unwrap().next().unwrap().unwrap().path();
    let entry = file.with_extension("cwasm");
    fs::remove_file(&entry).unwrap();

    for folder in [cache.path(), &compiled] {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
        load().await;
        assert!(!entry.exists(), "{}", folder.display());
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).unwrap();
    }

    let held = fs::File::open(file.with_extension("lock")).unwrap();
    held.lock().unwrap();
    load().await;
    assert!(entry.exists());
}

#[tokio::test]
async fn malformed_json_from_a_guest_is_refused_and_the_instance_lives_on() {
    let cut = json!({"$raw": "{\"a\": [1,"});
    let probe = Probe::new().allow_all().on("context", json!([["answer", cut]]));
    let fixture = probe.at_activation(json!([["count"]])).open().await;
    let imports = json!([
        ["history.append-entry", "x", cut],
        ["messages.send-message", cut],
        ["messages.send-user-message", "x", cut],
        ["bus.emit", "x", cut],
        ["registry.register-tool", {"name": "x", "parameters": cut}],
        ["tools.execute-tool", "bash", cut],
        ["models.call-model", {"input": cut}],
        ["calls.report-progress", cut],
        ["ui.set-hint", "workingMessage", cut],
    ]);
    for result in fixture.run(imports).await {
        assert_eq!(result["error"], "invalid");
        assert_contains(&result["message"], "is not valid JSON: EOF while parsing");
    }

    let failure = fixture.send("context", json!({"messages": []})).await.failures.remove(0);
    assert_eq!(failure.kind, FailureKind::Malformed);
    assert_contains(failure, "extension `probe` failed in context: its result is not valid JSON");
    for (answer, cause) in [
        (cut, "not valid JSON"),
        (json!(7), "a JSON object"),
        (json!({"content": 7}), "`{content, details}`"),
    ] {
        let result = fixture.try_run(json!([["answer", answer]])).await;
        assert_contains(result.to_text(), "extension `probe` failed in tool probe");
        assert_contains(result.to_text(), cause);
    }
    assert_eq!(fixture.ok(json!(["count"])).await, 2);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_damage_to_a_file_makes_reading_it_panic(edits: Vec<(prop::sample::Index, u8)>) {
        let mut wasm = asking_for("fs.read=.");
        for (place, byte) in edits.into_iter().take(4) {
            *place.get_mut(&mut wasm) = byte;
        }
        if let Err(error) = Artifact::new("x.wasm", wasm) {
            prop_assert!(error.to_string().starts_with("cannot load x.wasm: "));
        }
    }
}
