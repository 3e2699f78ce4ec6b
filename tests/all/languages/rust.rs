//! Rust's own library, and crates that know nothing of Carrel.

use super::Desk;

const SOURCE: &str = r#"
use std::fs;

use carrel_guest::{Context, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: { "ui": "", "fs.read": "", "fs.write": "", "env": "", "net": "" },
}

async fn activate(ctx: Context) -> Result {
    ctx.command("walk", "").register(async |_, ctx| {
        fs::create_dir_all("src/deep")?;
        fs::copy("notes.txt", "src/deep/copy.txt")?;
        let found = walkdir::WalkDir::new(".").sort_by_file_name().into_iter().flatten();
        let names: Vec<_> = found.map(|entry| entry.path().display().to_string()).collect();
        fs::remove_dir_all("src")?;
        log::warn!("walked in {}", std::env::current_dir()?.display());
        ctx.notify(&names.join(" "))
    })?;
    ctx.command("variable", "").register(async |name: String, ctx| {
        ctx.notify(&format!("{:?}", std::env::var(name).ok()))
    })?;
    ctx.command("get", "").register(async |url: String, ctx| {
        let response = waki::Client::new().get(&url).send()?;
        ctx.notify(&format!("{} {}", response.status_code(), String::from_utf8(response.body()?)?))
    })?;
    Ok(())
}"#;

const SCENARIO: &str = "\
@logs
@env MOOD=calm
@env TOKEN=hush
@deny env=TOKEN
@file notes.txt
@file .env
@http GET https://example.com/rules => 404
| none here

> /walk
log: walked in [cwd]
notify: . ./.env ./notes.txt ./src ./src/deep ./src/deep/copy.txt

> /variable MOOD
notify: Some(\"calm\")

> /variable TOKEN
denied: [..]
notify: None

> /get https://example.com/rules
notify: 404 none here
";

#[tokio::test]
async fn files_variables_requests_and_the_log_work() {
    let desk = Desk::new();
    desk.succeeds("new libraries --lang rust").await;
    let crates =
        "[dependencies]\nwalkdir = \"2\"\nwaki = { version = \"0.5\", default-features = false }";
    desk.edit("libraries/Cargo.toml", "[dependencies]", crates);
    desk.write("libraries/src/lib.rs", SOURCE);
    desk.write("libraries/tests/basics.scenario", SCENARIO);
    desk.succeeds("test libraries").await;
}
