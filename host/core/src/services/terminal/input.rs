//! The views that see whatever the user types: an editor, a listener for keys, and completions.

use carrel_contract::capability::Capability;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::text::{printable, printable_json, single_line};
use carrel_runtime::wit::types::Origin;
use serde_json::Value;

use super::frame::parse;
use super::views::Role;
use super::{Drawing, Needs, Permit, open, views};
use crate::session::Interface;
use crate::types::{InputReport, TerminalChange, TerminalQuestion};

fn keys<Arguments>() -> Needs<Arguments> {
    Needs::capability(Capability::UiKeys).rate(Limit::UiRate)
}

pub(super) fn link(interface: &mut Interface<'_, Drawing>) -> wasmtime::Result<()> {
    interface.immediate("open-input", keys(), |permit, (view, kind): (u32, String)| {
        open(permit, view, &kind, true)
    })?;
    interface.immediate("report-input", keys(), report_input)?;
    interface.waiting("suggest", keys(), |permit, _: Origin, (view, draft): (u32, String)| {
        consult(permit, view, draft, |view, draft| TerminalQuestion::Suggest { view, draft })
    })?;
    interface.blocking("complete", keys(), |permit, (view, draft): (u32, String)| {
        consult(permit, view, draft, |view, draft| TerminalQuestion::Complete { view, draft })
    })
}

fn report_input(permit: &Permit, (view, report): (u32, String)) -> Result<(), Refusal> {
    let views = views(permit)?;
    let clean = |text: String| printable(&text).into_owned();
    let (needed, report) = match parse(&report, permit.limits(), "the report")? {
        InputReport::Text { text, expanded } => {
            (Role::Editor, InputReport::Text { text: clean(text), expanded: expanded.map(clean) })
        }
        InputReport::Submit { text } => (Role::Editor, InputReport::Submit { text: clean(text) }),
        InputReport::Action { name } => {
            (Role::Editor, InputReport::Action { name: single_line(&name).into_owned() })
        }
        verdict @ InputReport::Verdict { .. } => (Role::Keys, verdict),
        InputReport::Suggestions { id, suggestions } => {
            let suggestions = printable_json(suggestions);
            (Role::Completions, InputReport::Suggestions { id, suggestions })
        }
    };
    match views.role(view) {
        Some(role) if role == needed => views.tell(TerminalChange::Input { view, report }),
        Some(_) => return Err(Refusal::invalid("a view of that kind makes no such report")),
        None => {}
    }
    Ok(())
}

/// Asks the agent's own completions. The answer is null for a view that has closed.
async fn consult(
    permit: Permit,
    view: u32,
    draft: String,
    question: fn(u32, Value) -> TerminalQuestion,
) -> Result<String, Refusal> {
    let views = views(&permit)?;
    let draft = printable_json(parse(&draft, permit.limits(), "the draft")?);
    match views.role(view) {
        Some(Role::Editor | Role::Completions) => {
            Ok(views.ask(question(view, draft)).await?.to_string())
        }
        Some(_) => Err(Refusal::invalid("only an `editor` or `completions` view has completions")),
        None => Ok(Value::Null.to_string()),
    }
}
