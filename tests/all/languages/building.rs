//! What `carrel build` says when it cannot, and when source is not built at all.

use super::{Desk, finish};
use crate::support::assert_contains;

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
