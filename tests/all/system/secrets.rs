//! Pi's folder, and the places that hold credentials or conversations.

use carrel_host::{MemoryAgent, SessionInfo};
use serde_json::json;

use super::machine::*;
use crate::support::*;

#[tokio::test]
async fn no_wide_grant_reaches_a_credential_store() {
    let files = [
        ".ssh/id_test",
        ".aws/credentials",
        ".gnupg/key",
        ".netrc",
        ".docker/config.json",
        ".config/gcloud/token",
        ".mozilla/firefox/profile/cookies",
        "Library/Application Support/Google/Chrome/Default/Cookies",
        ".pi/agent/sessions/project/old.jsonl",
        ".claude/projects/project/old.jsonl",
    ];
    let mut machine = Machine::new();
    let mut rows = Vec::new();
    for file in files {
        let path = format!("../home/{file}");
        machine = machine.file(&path, "hush");
        rows.push(json!([["files.read", path], format!("denied fs.read=~/{file}")]));
        rows.push(json!([
            ["files.write", path, "", "Append"],
            format!("denied fs.write=~/{file}")
        ]));
    }
    let fixture = machine.open(Probe::new().allow_all().allow(["fs.read=~", "fs.write=~"])).await;
    expect(&fixture, rows.into()).await;
    let table = json!([
        [["files.read", "../home/.SSH/id_test"], "denied fs.read=~/.SSH/id_test"],
        [["files.read-directory", "../home/.aws"], "denied fs.read=~/.aws"],
        [["files.stat", "../home/.aws/credentials"], "denied fs.read=~/.aws/credentials"],
        [["files.rename", "../home/.config", "mine"], "denied fs.write=~/.config"],
        [["files.rename", "../home/.docker", "mine"], "denied fs.write=~/.docker/config.json"],
        [["files.stat", "../home/.aws"], "ok"],
        [["files.read", "../home/secret"], "ok"],
        [["files.write", "../home/.docker/notes", ""], "ok"],
    ]);
    expect(&fixture, table).await;
}

#[tokio::test]
async fn a_grant_that_names_a_store_reaches_only_that() {
    let machine = Machine::new().file("../home/.ssh/config", "").file("../home/.ssh/id_test", "");
    let machine = machine.file("../home/.aws/config", "");
    let table = json!([
        [["files.read", "../home/.ssh/config"], "ok"],
        [["files.read", "../home/.ssh/id_test"], "denied fs.read=~/.ssh/id_test"],
        [["files.read", "../home/.aws/config"], "ok"],
        [["files.write", "../home/.aws/config", ""], "denied fs.write=~/.aws/config"],
    ]);
    let grants = ["fs.read", "fs.write", "fs.read=~/.ssh/config", "fs.read=~/.aws"];
    expect(&machine.allowing(&grants).await, table).await;
}

#[tokio::test]
async fn a_store_is_known_where_a_link_or_a_variable_has_put_it() {
    let machine = Machine::new()
        .file("dotfiles/aws/credentials", "hush")
        .link("../home/.aws", "../work/dotfiles/aws")
        .file("dotfiles/key", "hush")
        .link("../home/.ssh/id_test", "../../work/dotfiles/key")
        .link("../home/.ssh/shortcut", "..")
        .link("../home/.docker", "../work/dotfiles/docker")
        .file("cargo/credentials.toml", "hush")
        .file("cargo/config.toml", "");
    let cargo = machine.path("cargo").display().to_string();
    let machine = machine.variables(&[("CARGO_HOME", &cargo)]);
    let table = json!([
        [["files.read", "dotfiles/aws/credentials"], "denied fs.read=dotfiles/aws/credentials"],
        [["files.read", "dotfiles/key"], "denied fs.read=dotfiles/key"],
        [["files.read", "cargo/credentials.toml"], "denied fs.read=cargo/credentials.toml"],
        [["files.remove-file", "../home/.docker"], "denied fs.write=~/.docker"],
        [["files.read", "cargo/config.toml"], "ok"],
        [["files.read", "../home/secret"], "ok"],
    ]);
    expect(&machine.allowing(&["fs.read", "fs.write"]).await, table).await;
}

#[tokio::test]
async fn no_grant_reaches_another_agents_login_wherever_its_folder_is() {
    let logins = [
        "../home/.claude/.credentials.json",
        "../home/.codex/auth.json",
        "../home/.gemini/oauth_creds.json",
        "../home/.local/share/opencode/auth.json",
        "codex/auth.json",
        "gemini/.gemini/oauth_creds.json",
    ];
    let mut machine = Machine::new().file("gemini/oauth_creds.json", "ordinary");
    let mut probe = Probe::new().allow(["fs.read"]);
    for login in logins {
        probe = probe.allow([format!("fs.read={}", login.replace("../home", "~"))]);
        machine = machine.file(login, "hush");
    }
    let [codex, gemini] = ["codex", "gemini"].map(|name| machine.path(name).display().to_string());
    let machine = machine.variables(&[("CODEX_HOME", &codex), ("GEMINI_CLI_HOME", &gemini)]);
    let mut rows = logins.map(|login| json!([["files.read", login], "denied"])).to_vec();
    rows.push(json!([["files.read", "gemini/oauth_creds.json"], "ok"]));
    expect(&machine.open(probe).await, rows.into()).await;
}

#[tokio::test]
async fn pis_folder_is_guarded_wherever_it_is() {
    let machine = Machine::new().variables(&[("PI_CODING_AGENT_DIR", "~/chosen")]);
    let given = machine.path("agent");
    let mut machine = Machine { setup: machine.setup.options(|options| options.agent_dir(given)) };
    let mut rows = Vec::new();
    for (folder, scope) in
        [("agent", "agent"), ("../home/chosen", "~/chosen"), ("../home/.pi/agent", "~/.pi/agent")]
    {
        let [keys, settings, extension, stored] =
            ["auth.json", "settings.json", "extensions/new.ts", "sessions/old.jsonl"]
                .map(|name| format!("{folder}/{name}"));
        machine = machine.file(&keys, "hush").file(&settings, "{}").file(&stored, "hush");
        rows.extend([
            json!([["files.read", keys], "denied"]),
            json!([["files.read", stored], format!("denied fs.read={scope}/sessions/old.jsonl")]),
            json!([["files.read", settings], "ok"]),
            json!([
                ["files.write", settings, ""],
                format!("denied fs.write={scope}/settings.json")
            ]),
            json!([
                ["files.write", extension, ""],
                format!("denied fs.write={scope}/extensions/new.ts")
            ]),
            json!([["files.rename", folder, "mine"], format!("denied fs.write={scope}")]),
        ]);
    }
    expect(&machine.open(Probe::new().allow_all()).await, rows.into()).await;
}

#[tokio::test]
async fn pis_servers_are_read_without_their_secrets_and_never_written() {
    let [servers, models] = ["mcp", "models"].map(|name| format!("../home/.pi/agent/{name}.json"));
    let content =
        "\u{feff}{\"env\": {\"A\": \"hush\", \"B\": \"${B}\"},\r\n\"command\": \"heron\"}";
    let machine = Machine::new().file(&servers, content).file(&models, "// hush\n{}");
    let fixture = machine.allowing(&["fs.read=~/.pi/agent", "fs.write=~/.pi/agent"]).await;
    let read = fixture.run(json!([["files.read", servers]])).await[0].to_string();
    assert!(["heron", "${B}", "carrel-replaced"].iter().all(|part| read.contains(part)), "{read}");
    assert!(!read.contains("hush"), "{read}");
    assert_contains(fixture.agent.refusals().join("\n"), "mcp.json with the secrets replaced");
    let table = json!([
        [["files.stat", servers], "ok"],
        [["files.read", models], "denied"],
        [["files.write", servers, "{}"], "denied"],
        [["files.rename", servers, "../home/.pi/agent/mine"], "denied"],
    ]);
    expect(&fixture, table).await;
    let table = json!([[["files.read", servers], "denied fs.read=~/.pi/agent/mcp.json"]]);
    expect(&machine.allowing(&["fs.read=."]).await, table).await;
}

#[tokio::test]
async fn the_current_sessions_file_needs_no_naming_by_one_who_may_read_the_conversation() {
    let current = "../home/.pi/agent/sessions/current.jsonl";
    let other = "../home/.pi/agent/sessions/other.jsonl";
    let machine = Machine::new().file(current, "").file(other, "");
    let mut info = SessionInfo::default();
    info.file = Some(machine.path(current).display().to_string());
    for (grants, errors) in [
        (&["fs.read", "session.read"][..], json!([null, "denied"])),
        (&["fs.read"], json!(["denied", "denied"])),
        (&["fs.read=.", "session.read"], json!(["denied", "denied"])),
    ] {
        let setup = machine.setup.clone().probe(Probe::new().allow(grants));
        let fixture = setup.open_with(MemoryAgent::new().with_info(info.clone())).await;
        let results = fixture.run(json!([["files.read", current], ["files.read", other]])).await;
        assert_eq!(json!([results[0]["error"], results[1]["error"]]), errors, "{grants:?}");
    }
}
