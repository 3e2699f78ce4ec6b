//! `/recall` finds an earlier prompt as you type, and puts it in the editor. It draws a screen of its
//! own in the agent's terminal.

use carrel_guest::terminal::{CURSOR, Input, Key, Place, Theme};
use carrel_guest::{Context, Entry, Result, Role};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "ui": "to add /recall, and draw its list",
        "session.read": "to read your earlier prompts",
    },
}

const MOST_SHOWN: usize = 8;

async fn activate(ctx: Context) -> Result {
    ctx.command("recall", "Find an earlier prompt").register(async |query, ctx| {
        let Some(terminal) = ctx.terminal()? else {
            return ctx.notify_warning("/recall needs a terminal");
        };
        let messages = ctx.branch()?.into_iter().rev().filter_map(Entry::into_message);
        let prompts = messages.filter(|message| message.role() == Role::User);
        let prompts: Vec<String> = prompts.map(|message| message.text()).collect();
        match choose(&ctx, &terminal.theme, &prompts, query).await? {
            Some(prompt) => ctx.set_editor_text(prompt),
            None => Ok(()),
        }
    })
}

async fn choose<'a>(
    ctx: &Context,
    theme: &Theme,
    prompts: &'a [String],
    mut query: String,
) -> Result<Option<&'a String>> {
    let mut view = ctx.open_view(Place::Screen)?;
    let mut chosen = 0;
    loop {
        let wanted = query.to_lowercase();
        let matching = prompts.iter().filter(|prompt| prompt.to_lowercase().contains(&wanted));
        let found: Vec<&String> = matching.take(MOST_SHOWN).collect();
        chosen = chosen.min(found.len().saturating_sub(1));

        let mut lines = vec![format!("Recall: {query}{CURSOR}")];
        for (index, prompt) in found.iter().enumerate() {
            let line = prompt.replace('\n', " ");
            lines.push(if index == chosen {
                theme.paint("accent", &format!("→ {line}"))
            } else {
                format!("  {line}")
            });
        }
        view.draw(lines)?;

        match view.next().await? {
            None | Some(Input::Key(Key::Escape | Key::Control('c'))) => return Ok(None),
            Some(Input::Key(Key::Enter)) => return Ok(found.get(chosen).copied()),
            Some(Input::Key(Key::Up)) => chosen = chosen.saturating_sub(1),
            Some(Input::Key(Key::Down)) => chosen += 1,
            Some(Input::Key(Key::Backspace)) => drop(query.pop()),
            Some(Input::Key(Key::Text(text))) => query.push_str(&text),
            Some(_) => {}
        }
    }
}
