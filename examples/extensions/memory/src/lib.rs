//! Keeps notes in front of the model, however often the history is compacted.
//!
//! The model adds a note with the `remember` tool, and the user with a prompt that starts with
//! "Remember". Notes go in the system prompt, which no summary replaces, and in the history as
//! entries, from which a new instance reads them back.

use std::cell::RefCell;

use carrel_guest::event::{
    BeforeAgentStart, SessionCompact, SessionStart, SessionTree, StartEdit, Timing,
};
use carrel_guest::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "tools.register": "to give the model the `remember` tool",
        "session.read": "to read its notes back, and to see prompts that start with \"Remember\"",
        "session.write": "to store its notes in the history",
        "context.edit": "to put its notes in the system prompt",
        "ui": "for /memory and /forget",
    },
}

const ENTRY_TYPE: &str = "memory";

thread_local! {
    // Each session has its own instance, and so its own notes.
    static NOTES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    Remember(String),
    Forget(String),
}

#[derive(Deserialize, JsonSchema)]
struct Remember {
    /// One fact or decision, in a sentence that makes sense alone.
    note: String,
}

async fn activate(ctx: Context) -> Result {
    ctx.on(async |_: SessionStart, ctx| restore(&ctx))?;
    ctx.on(async |_: Timing<SessionTree>, ctx| restore(&ctx))?;
    ctx.on(before_agent_start)?;
    ctx.on(async |_: Timing<SessionCompact>, ctx| match NOTES.with_borrow(Vec::len) {
        0 => Ok(()),
        1 => ctx.notify("Kept 1 note through the compaction"),
        count => ctx.notify(&format!("Kept {count} notes through the compaction")),
    })?;
    ctx.tool("remember", "Keeps a note for the rest of the session, even when older messages go")
        .register(async |remember: Remember, ctx| {
        record(&ctx, Change::Remember(remember.note))?;
        Ok("Noted.")
    })?;
    ctx.command("memory", "Shows the notes")
        .register(async |_, ctx| ctx.notify(list().as_deref().unwrap_or("There are no notes.")))?;
    ctx.command("forget", "Drops the note with this number").register(async |number, ctx| {
        let index = number.trim().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let note = index.and_then(|index| NOTES.with_borrow(|notes| notes.get(index).cloned()));
        record(&ctx, Change::Forget(note.ok_or("give the number that /memory shows for a note")?))
    })
}

async fn before_agent_start(start: BeforeAgentStart, ctx: Context) -> Result<Option<StartEdit>> {
    if let Some((first, note)) = start.prompt.trim().split_once(char::is_whitespace)
        && first.trim_end_matches([':', ',']).eq_ignore_ascii_case("remember")
        && !note.ends_with('?')
    {
        record(&ctx, Change::Remember(note.trim_start_matches("that ").trim().to_owned()))?;
    }
    let with_notes =
        |notes| format!("{}\n\nNotes from this session:\n{notes}", start.system_prompt);
    Ok(list().map(|notes| StartEdit::new().system_prompt(with_notes(notes))))
}

fn record(ctx: &Context, change: Change) -> Result {
    ctx.append_entry(ENTRY_TYPE, &change)?;
    apply(change);
    Ok(())
}

fn restore(ctx: &Context) -> Result {
    let changes = ctx.custom_entries(ENTRY_TYPE)?;
    NOTES.take();
    changes.into_iter().for_each(apply);
    Ok(())
}

fn apply(change: Change) {
    NOTES.with_borrow_mut(|notes| match change {
        Change::Remember(note) if notes.contains(&note) => {}
        Change::Remember(note) => notes.push(note),
        Change::Forget(note) => notes.retain(|kept| *kept != note),
    });
}

fn list() -> Option<String> {
    let line = |(number, note): (usize, &String)| format!("{number}. {note}");
    let lines: Vec<String> = NOTES.with_borrow(|notes| (1..).zip(notes).map(line).collect());
    (!lines.is_empty()).then(|| lines.join("\n"))
}
