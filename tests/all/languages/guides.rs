//! The code on each guide makes one extension, which must pass the scenarios on that page.

use std::fs;

use tokio::process::Command;

use super::{Desk, finish};
use crate::support::{cache, root};

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(root().join("docs").join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    let blocks: Vec<_> = fenced
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect();
    assert!(!blocks.is_empty(), "{page} has no {language}");
    blocks
}

/// `files` names the file that the blocks of each language go into.
fn copy_out(desk: &Desk, page: &str, files: &[(&str, &str)]) {
    for (language, file) in files {
        desk.write(file, &blocks(page, language).join("\n"));
    }
    for (number, scenario) in blocks(page, "scenario").iter().enumerate() {
        desk.write(&format!("tests/{number}.scenario"), scenario);
    }
}

#[tokio::test]
async fn the_python_guide_works() {
    let desk = Desk::new();
    copy_out(&desk, "python.md", &[("python", "extension.py"), ("toml", "pyproject.toml")]);
    desk.succeeds("test").await;
}

#[tokio::test]
async fn the_go_guide_works() {
    let desk = Desk::new();
    desk.succeeds("new . --lang go").await;
    fs::remove_dir_all(desk.path("tests")).unwrap();
    copy_out(&desk, "go.md", &[("go", "extension.go"), ("json", "manifest.json")]);
    desk.succeeds("test").await;
}

#[tokio::test]
async fn the_c_guide_works() {
    let desk = Desk::new();
    copy_out(&desk, "c.md", &[("c", "extension.c"), ("json", "manifest.json")]);
    desk.succeeds("test").await;
}

#[tokio::test]
async fn the_scenario_on_the_page_about_the_loop_passes() {
    let desk = Desk::new();
    desk.succeeds("new . --lang c").await;
    copy_out(&desk, "author-loop.md", &[]);
    desk.succeeds("test").await;
}

#[tokio::test]
async fn the_guide_for_other_languages_works() {
    let desk = Desk::new();
    // With no other compiler named, building C installs Zig.
    desk.write("empty.c", "void carrel_activate(void) {}");
    let mut install = desk.command("build empty.c");
    finish(install.env_remove("CARREL_CC").env_remove("WASI_SDK_PATH"), "").await.expect(true);

    let page = "other-languages.md";
    copy_out(&desk, page, &[("zig", "gate.zig")]);
    for line in blocks(page, "sh").concat().lines() {
        if let Some(arguments) = line.strip_prefix("carrel ") {
            desk.succeeds(arguments).await;
            continue;
        }
        let mut zig = Command::new(cache().join("tools/ziglang-0.17.1/ziglang/zig"));
        zig.args(line.strip_prefix("zig ").unwrap().split(' ')).current_dir(desk.path("."));
        assert!(
            zig.env("ZIG_GLOBAL_CACHE_DIR", desk.path(".zig")).status().await.unwrap().success()
        );
    }
}
