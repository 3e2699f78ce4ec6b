//! Names a session after its first real prompt, so that it can be found again. It calls no model,
//! and leaves alone a session that has a name.

use carrel_guest::event::BeforeAgentStart;
use carrel_guest::{Context, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "session.read": "to see the first prompt",
        "session.write": "to name the session",
    },
}

/// What fits in a list of sessions, in characters.
const LONGEST: usize = 48;

/// Words that a request may open with, and that say nothing about it.
const COURTESIES: &[&str] = &["hi", "hey", "hello", "ok", "please", "can", "could", "would", "you"];

async fn activate(ctx: Context) -> Result {
    ctx.on(async |start: BeforeAgentStart, ctx| match title(&start.prompt) {
        Some(title) if ctx.session_name()?.is_none() => ctx.set_session_name(&title),
        _ => Ok(()),
    })?;
    Ok(())
}

/// None for a mere greeting, so that the next prompt gets its chance.
fn title(prompt: &str) -> Option<String> {
    let is_courtesy = |word: &&str| {
        let word = word.trim_end_matches([',', '.', '!']);
        COURTESIES.iter().any(|courtesy| courtesy.eq_ignore_ascii_case(word))
    };
    let mut title = String::new();
    for word in prompt.split_whitespace().skip_while(is_courtesy) {
        if !title.is_empty() && title.chars().count() + word.chars().count() > LONGEST {
            break;
        }
        title = title + word + " ";
        if word.ends_with(['.', '?', '!']) {
            break;
        }
    }
    let mut letters = title.trim_end_matches([' ', '.', '?', '!', ',', ':']).chars().take(LONGEST);
    Some(letters.next()?.to_uppercase().chain(letters).collect())
}
