//! What a child may run and read as installed software, or as the program that was granted.

use super::*;

#[tokio::test]
async fn a_grant_of_part_of_a_folder_lets_nothing_else_in_it_be_an_interpreter() {
    let machine = Machine::new().file("../home/notes.md", "");
    prepare(&machine, r#"cp /bin/sh ~/sh; printf '#!%s\n' ~/sh >true; chmod +x true"#);
    for (grant, runs) in [
        ("fs.read=~/sh", true),
        ("fs.read=~/notes.md", false),
        ("fs.read=~/missing/a", false),
        ("fs.read=~/*.md", false),
    ] {
        let fixture = machine.allowing(&["exec=sh", "fs.read=.", grant]).await;
        assert_eq!(succeeds(&fixture, "./true").await, runs, "{grant}");
    }
}

#[tokio::test]
async fn the_settings_inside_an_installation_lose_their_secrets() {
    let folder = ".nvm/versions/node/v1/etc";
    let machine = Machine::new().file(&format!("../home/{folder}/plain"), "");
    let machine = machine.file(&format!("../home/{folder}/npmrc"), "_auth=hush\nfund=false\n");
    let script =
        format!("cd ~/{folder}; cat npmrc; for n in $(seq 300); do : <plain; done; cat npmrc");
    let fixture = machine.allowing(&["exec=sh"]).await;
    assert_eq!(printed(&fixture, &script).await, "\nfund=false\n".repeat(2));
    assert_eq!(denials(&fixture), [""; 0]);
    let fixture = machine.allowing(&["exec=sh", &format!("fs.read=~/{folder}/npmrc")]).await;
    assert_eq!(printed(&fixture, &script).await, "_auth=hush\nfund=false\n".repeat(2));
}

#[tokio::test]
async fn a_granted_link_makes_no_private_file_readable() {
    let show = r#"cat "$0""#;
    let machine = Machine::new().script("../home/deploy", show).script("private", show);
    let machine = machine.script("plain", show).link("out", "../home/deploy");
    let machine = machine.link("denied", "private").link("fine", "plain");
    for (link, is_shown) in [("./fine", true), ("./out", false), ("./denied", false)] {
        let probe = Probe::new().allow([format!("exec={link}")]).deny(["fs.read=private"]);
        let outcome =
            machine.open(probe).await.step(json!(["programs.run", {"program": link}])).await;
        assert_eq!(outcome.to_string().contains("#!/bin/sh"), is_shown, "{link}: {outcome}");
    }
}

#[tokio::test]
async fn the_user_is_told_of_a_readable_file_that_cannot_be_run() {
    let machine = Machine::new().script("a.sh", "echo ran");
    let fixture = machine.allowing(&["exec=sh", "fs.read=*.sh"]).await;
    assert_eq!(printed(&fixture, "sh a.sh && ! ./a.sh").await, "ran\n");
    assert_contains(fixture.agent.refusals().concat(), "can run it only if `fs.read` names it");
}

#[tokio::test]
async fn the_systems_folders_can_be_listed() {
    let fixture = Machine::new().allowing(&["exec=sh"]).await;
    assert_contains(printed(&fixture, "ls /usr").await, "bin\n");
}
