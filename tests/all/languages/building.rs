//! What `carrel build` says when it cannot, when source is not built at all, and what its cache trusts.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use super::{Desk, finish};
use crate::support::{assert_contains, cache};

#[tokio::test]
async fn a_missing_tool_is_named_with_how_to_get_it() {
    let desk = Desk::new();
    let cases = [
        ("a.rs", "install Rust from https://rustup.rs"),
        ("a.ts", "install Node 20 or later"),
        ("a.py", "install Python 3.9 or later with pip"),
        ("a.c", "set WASI_SDK_PATH"),
    ];
    for (file, advice) in cases {
        desk.write(file, "");
        let mut build = desk.command(&format!("build {file}"));
        build.env("PATH", desk.path("nothing")).env("CARREL_CACHE_DIR", desk.path(".cache"));
        build.env_remove("CARREL_CC").env_remove("WASI_SDK_PATH");
        assert_contains(finish(&mut build, "").await.expect(false), advice);
    }
}

#[tokio::test]
async fn source_that_runs_code_when_built_is_never_built_unasked() {
    let desk = Desk::new();
    for language in ["rust", "python", "c"] {
        desk.succeeds(&format!("new {language} --lang {language}")).await;
        let advice = "if you trust it, run `carrel build";
        assert_contains(desk.fails(&format!("add {language} --yes")).await, advice);
        assert_contains(desk.fails(&format!("inspect {language}")).await, advice);
        desk.write(
            "carrel.toml",
            &format!("[extensions.a]\nsource = '{language}'\nrequired = true"),
        );
        assert_contains(desk.fails("run --config carrel.toml").await, advice);
    }
}

#[tokio::test]
async fn no_language_follows_a_link_out_of_its_project() {
    let cases = [
        ("python", "embedded/key"),
        ("python", "embedded"),
        ("python", "settings.py"),
        ("c", "more.c"),
        ("c", "embedded/key"),
        ("c", "manifest.json"),
    ];
    for (language, link) in cases {
        let desk = Desk::new();
        desk.write("outside/key", "hush");
        desk.succeeds(&format!("new project --lang {language}")).await;
        let path = desk.path("project").join(link);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        _ = fs::remove_file(&path);
        symlink(desk.path(if link == "embedded" { "outside" } else { "outside/key" }), path)
            .unwrap();
        let printed = desk.fails("build project").await;
        assert_contains(&printed, &format!("project/{link} is a link to "));
        assert_contains(&printed, "outside the project");
    }
}

#[tokio::test]
async fn a_link_within_a_project_is_embedded() {
    let desk = Desk::new();
    desk.succeeds("new project --lang c").await;
    desk.write("project/notes/today.md", "a note of its own");
    symlink("notes", desk.path("project/embedded")).unwrap();
    desk.succeeds("build project").await;
    let component = fs::read(desk.path("project/project.wasm")).unwrap();
    assert!(String::from_utf8_lossy(&component).contains("today.mda note of its own"));
}

/// A desk with a script, and a cache of its own that borrows the tools.
async fn with_own_cache() -> Desk {
    let desk = Desk::new();
    desk.write("hi.ts", "export default () => console.log('INTACT');");
    fs::create_dir_all(cache().join("tools")).unwrap();
    fs::create_dir(desk.path("cache")).unwrap();
    symlink(cache().join("tools"), desk.path("cache/tools")).unwrap();
    in_own_cache(&desk, "add hi.ts --yes").await.expect(true);
    desk
}

async fn in_own_cache(desk: &Desk, line: &str) -> super::Ended {
    finish(desk.command(line).env("CARREL_CACHE_DIR", desk.path("cache")), "").await
}

fn cached(desk: &Desk, folder: &str, ending: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(desk.path("cache").join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let found: Vec<_> = paths.filter(|path| path.to_string_lossy().ends_with(ending)).collect();
    assert!(!found.is_empty(), "{folder} holds no {ending}");
    found
}

#[tokio::test]
async fn a_damaged_component_or_record_is_built_again() {
    let desk = with_own_cache().await;
    let holds = |file: &str, word: &str| {
        String::from_utf8_lossy(&fs::read(desk.path(file)).unwrap()).contains(word)
    };
    let component = cached(&desk, "components", ".wasm").remove(0);
    let mut altered = fs::read(&component).unwrap();
    while let Some(at) = altered.windows(6).position(|word| word == b"INTACT") {
        altered[at..at + 6].copy_from_slice(b"BROKEN");
    }
    for damaged in [altered, Vec::new()] {
        fs::write(&component, damaged).unwrap();
        in_own_cache(&desk, "build hi.ts").await.expect(true);
        assert!(holds("hi.wasm", "INTACT") && !holds("hi.wasm", "BROKEN"));
    }

    let record = cached(&desk, "javascript", ".json").remove(0);
    let text = fs::read_to_string(&record).unwrap();
    assert_contains(&text, r#""warnings":[]"#);
    fs::write(&record, text.replace(r#""warnings":[]"#, r#""warnings":["BROKEN"]"#)).unwrap();
    let listed = in_own_cache(&desk, "list").await.expect(true);
    assert!(listed.contains("  pinned") && !listed.contains("BROKEN"), "{listed}");
}

#[tokio::test]
async fn a_cache_folder_that_others_can_write_to_is_refused() {
    let desk = with_own_cache().await;
    for folder in ["cache", "cache/components", "cache/javascript"] {
        fs::set_permissions(desk.path(folder), Permissions::from_mode(0o777)).unwrap();
        let printed = in_own_cache(&desk, "inspect hi").await.expect(false);
        assert_contains(
            printed,
            &format!("other users can write to {};", desk.path(folder).display()),
        );
        fs::set_permissions(desk.path(folder), Permissions::from_mode(0o755)).unwrap();
    }
    in_own_cache(&desk, "inspect hi").await.expect(true);
}

#[tokio::test]
async fn what_is_already_built_waits_for_no_lock() {
    let desk = with_own_cache().await;
    let locks = [cached(&desk, "components", ".lock"), cached(&desk, "javascript", ".lock")];
    let held: Vec<File> = locks.concat().iter().map(|path| File::open(path).unwrap()).collect();
    for lock in &held {
        lock.lock().unwrap();
    }
    assert_contains(
        crate::support::soon(in_own_cache(&desk, "list")).await.expect(true),
        "  pinned",
    );
}

#[tokio::test]
async fn a_python_error_at_the_top_level_shows_only_the_authors_lines() {
    let desk = Desk::new();
    desk.write(
        "broken.py",
        "\u{feff}import carrel\r\n\r\ncarrel.Extension('a').tool(lambda: 1)\r\n",
    );
    let printed = desk.fails("build broken.py").await;
    assert_contains(&printed, "File \"broken.py\", line 3");
    assert_contains(&printed, "give the tool `<lambda>` a docstring");
    assert_eq!(printed.matches("File \"").count(), 1, "{printed}");
}

#[tokio::test]
async fn c_reads_any_json_and_sends_only_valid_text() {
    let desk = Desk::new();
    desk.write(
        "json.c",
        r#"
        #include <carrel.h>
        static void parse(const char *text) {
            const carrel_json *json = carrel_parse(text);
            const char *found = carrel_quote(carrel_text(json, "a.1"));
            carrel_notify("%s %g %s", json ? "read" : "refused", carrel_number(json, "a.0", -1), found);
        }
        static void bytes(const char *_) { carrel_notify("a\xff\xed\xa0\x80z"); }
        static void deep(const char *text) { volatile char pad[999] = {1}; deep(text); (void)pad[0]; }
        void carrel_activate(void) {
            carrel_command("parse", "", parse);
            carrel_command("bytes", "", bytes);
            carrel_command("deep", "", deep);
        }"#,
    );
    desk.write(
        "tests/json.scenario",
        r#"
        > /parse { "b": {}, "a" : [1.5e2, "\ud83c\udf0d \u00e9\t\"\\"] }
        notify: read 150 "🌍 é[..]\"\\"
        > /parse {"a": [null, "x\u0000y\ud800"]}
        notify: read -1 "x�y�"
        > /parse {"a": [1,]}
        notify: refused -1 ""
        > /parse {"a": "\u12
        notify: refused -1 ""
        > /parse [] []
        notify: refused -1 ""
        > /bytes
        notify: a�[..]z
        > /deep
        error in command deep: [..]
        "#,
    );
    desk.succeeds("test json.c").await;
}
