//! Adds the Markdown files in the project's `.rules` folder to the system prompt. They are read for
//! each prompt, so an edit applies at once. `/rules-init` starts the folder from a built-in file.

use carrel_guest::event::{BeforeAgentStart, StartEdit};
use carrel_guest::files::{EMBEDDED, Files};
use carrel_guest::{Context, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "fs.read=.rules": "to read the project's rules",
        "fs.write=.rules": "for /rules-init",
        "session.read": "to see the system prompt",
        "context.edit": "to add the rules to it",
        "ui": "for /rules-init",
    },
    files: { "starter.md": "../starter.md" },
}

const FOLDER: &str = ".rules";

async fn activate(ctx: Context) -> Result {
    ctx.on(async |start: BeforeAgentStart, ctx| {
        let rules = read_rules(&ctx.files())?;
        Ok((!rules.is_empty())
            .then(|| StartEdit::new().system_prompt(start.system_prompt + &rules)))
    })?;
    ctx.command("rules-init", "Starts a .rules folder").register(async |_, ctx| {
        let files = ctx.files();
        let path = format!("{FOLDER}/general.md");
        files.create_dir_all(FOLDER)?;
        files.create_new(&path, files.read(format!("{EMBEDDED}/starter.md"))?)?;
        ctx.notify(&format!("Wrote {path}"))
    })
}

fn read_rules(files: &Files) -> Result<String> {
    let mut rules = String::new();
    if !files.exists(FOLDER)? {
        return Ok(rules);
    }
    for entry in files.read_dir(FOLDER)?.iter().filter(|entry| entry.name.ends_with(".md")) {
        let path = format!("{FOLDER}/{}", entry.name);
        let text = files.read_to_string(&path)?.replace("\r\n", "\n");
        rules += &format!("\n\nRules from {path}:\n{}", text.trim_start_matches('\u{feff}').trim());
    }
    Ok(rules)
}
