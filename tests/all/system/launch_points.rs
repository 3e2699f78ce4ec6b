//! Places from which other programs run code.

use serde_json::json;

use super::machine::*;
use crate::support::*;

fn repository() -> Machine {
    Machine::new()
        .file(".git/config", "")
        .file(".git/hooks/sample", "")
        .file("vendor/.git/HEAD", "")
}

#[tokio::test]
async fn no_wide_grant_writes_where_code_is_run_from() {
    let machine = repository().link("innocent", ".git/hooks").file("payload", "");
    let table = json!([
        [["files.write", ".git/hooks/pre-commit", ""], "denied fs.write=.git/hooks/pre-commit"],
        [["files.write", ".git/config", "", "Append"], "denied fs.write=.git/config"],
        [["files.write", ".GIT/config", ""], "denied fs.write=.GIT/config"],
        [["files.write", "innocent/pre-push", ""], "denied fs.write=.git/hooks/pre-push"],
        [["files.write", "vendor/.git/config", ""], "denied fs.write=vendor/.git/config"],
        [["files.write", "../home/.bashrc", ""], "denied fs.write=~/.bashrc"],
        [["files.create-directory", ".pi/extensions", true], "denied fs.write=.pi/extensions"],
        [["files.set-mode", ".git/hooks/sample", 0o755], "denied fs.write=.git/hooks/sample"],
        [["files.rename", "payload", ".envrc"], "denied fs.write=.envrc"],
        [["files.read", ".git/config"], "ok"],
        [["files.write", ".gitignore", ""], "ok"],
    ]);
    expect(&machine.open(Probe::new().allow_all().allow(["fs.write=."])).await, table).await;
}

#[tokio::test]
async fn one_cannot_be_assembled_elsewhere_and_moved_into_place() {
    let machine = repository().file("staged/workflows/run.yml", "");
    let table = json!([
        [["files.rename", "staged", ".github"], "denied fs.write=.github"],
        [["files.rename", "staged", ".pi"], "denied fs.write=.pi"],
        [["files.rename", ".git", "plain"], "denied fs.write=.git"],
        [["files.rename", "vendor", "moved"], "denied fs.write=vendor/.git/HEAD"],
        [["files.remove-directory", "vendor", true], "denied fs.write=vendor/.git/HEAD"],
    ]);
    expect(&machine.allowing(&["fs.write=."]).await, table).await;
}

#[tokio::test]
async fn a_grant_that_names_one_reaches_only_that() {
    let table = json!([
        [["files.write", ".git/hooks/pre-commit", ""], "ok"],
        [["files.write", ".git/config", ""], "denied fs.write=.git/config"],
    ]);
    expect(&repository().allowing(&["fs.write=.", "fs.write=.git/hooks"]).await, table).await;
}

#[tokio::test]
async fn folders_on_the_path_and_the_targets_of_linked_dotfiles_count_too() {
    let machine = Machine::new().file("../home/tools/a", "").file("dotfiles/bashrc", "");
    let path = format!("{}/tools:{SYSTEM_PATH}", machine.home().display());
    let machine =
        machine.link("../home/.bashrc", "../work/dotfiles/bashrc").variables(&[("PATH", &path)]);
    let table = json!([
        [["files.write", "../home/tools/git", ""], "denied fs.write=~/tools/git"],
        [["files.write", "dotfiles/bashrc", ""], "denied fs.write=dotfiles/bashrc"],
        [["files.write", "dotfiles/notes", ""], "ok"],
    ]);
    expect(&machine.allowing(&["fs.write=.", "fs.write=~"]).await, table).await;
}
