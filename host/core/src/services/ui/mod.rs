//! Dialogs and notices. All text is bounded here, and cleaned of control sequences. A notice keeps its
//! colours if the agent lets extensions draw.

mod forms;

use std::time::Duration;

use carrel_contract::capability::Capability;
use carrel_contract::error::AgentError;
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::report::Level;
use carrel_contract::text::{
    bounded, may_hide_a_command, printable, printable_json, single_line, styled,
};
use carrel_runtime::checkpoint::{WaitKind, Weigh};
use carrel_runtime::wit::types::Origin;
use carrel_runtime::wit::ui::Severity;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::session::{self, Interface, Item, ServiceState, UsesAgent, UsesRegistry};
use crate::types::{Answer, Dialog, DialogKind, Notice};

pub(super) struct Ui {
    /// Places for open dialogs.
    dialogs: Semaphore,
}

impl ServiceState for Ui {}
impl UsesAgent for Ui {}
impl UsesRegistry for Ui {}

type Permit = session::Permit<Ui>;
type Needs<Arguments> = session::Needs<Ui, Arguments>;

const HINTS: &[&str] = &[
    "workingMessage",
    "workingVisible",
    "workingIndicator",
    "hiddenThinkingLabel",
    "toolsExpanded",
];

fn notice<Arguments>() -> Needs<Arguments> {
    Needs::capability(Capability::Ui).rate(Limit::UiRate)
}

fn dialog<Arguments>() -> Needs<Arguments> {
    notice().wait_kind(WaitKind::ForAnswer)
}

pub(super) fn link(mut interface: Interface<'_, Ui>) -> wasmtime::Result<()> {
    interface.waiting(
        "confirm",
        dialog(),
        |permit, _, (title, message, timeout): (String, String, _)| async move {
            let kind = DialogKind::Confirm { message: whole(&permit, &message)? };
            Ok(ask(&permit, &title, kind, timeout).await? == Answer::Confirmed(true))
        },
    )?;
    interface.waiting("select", dialog(), select)?;
    interface.waiting(
        "input",
        dialog(),
        |permit, _, (title, placeholder, timeout): (String, Option<String>, _)| async move {
            let kind = DialogKind::Input {
                placeholder: placeholder.map(|placeholder| line(&permit, &placeholder)),
            };
            ask(&permit, &title, kind, timeout).await.map(text_of)
        },
    )?;
    interface.waiting(
        "editor",
        dialog(),
        |permit, _, (title, prefill): (String, Option<String>)| async move {
            let kind = DialogKind::Editor {
                prefill: prefill.map(|prefill| printable(&prefill).into_owned()),
            };
            ask(&permit, &title, kind, None).await.map(text_of)
        },
    )?;
    interface.waiting(
        "form",
        dialog(),
        |permit, _, (title, schema): (String, String)| async move {
            forms::form(&permit, &title, &schema).await
        },
    )?;
    interface.immediate("notify", notice(), |permit, (text, severity): (String, Severity)| {
        let level = match severity {
            Severity::Info => Level::Info,
            Severity::Warning => Level::Warning,
            Severity::Error => Level::Error,
        };
        show(permit, Notice::Notify { text: coloured(permit, &text), level })
    })?;
    interface.immediate(
        "set-status",
        notice(),
        |permit, (key, text): (String, Option<String>)| {
            let key = line(permit, &key);
            let text = text.map(|text| coloured_line(permit, &text));
            keep(permit, "status", &key, text.as_ref().map(String::len))?;
            show(permit, Notice::Status { key, text })
        },
    )?;
    interface.immediate("set-widget", notice(), set_widget)?;
    interface.immediate("set-title", notice(), |permit, (title,): (String,)| {
        show(permit, Notice::Title { text: line(permit, &title) })
    })?;
    interface.immediate("set-editor-text", notice(), |permit, (text,): (String,)| {
        let text = whole(permit, &text)?;
        if may_hide_a_command(&text) {
            permit.require(Capability::UiKeys)?;
        }
        show(permit, Notice::EditorText { text })
    })?;
    interface.immediate("set-hint", notice(), |permit, (name, value): (String, String)| {
        if !HINTS.contains(&name.as_str()) {
            return Err(Refusal::Unsupported(format!(
                "there is no hint named `{}`",
                line(permit, &name)
            )));
        }
        check_size(permit, value.len())?;
        let value = hint(permit, json::parse(&value, permit.limits(), "the hint")?);
        show(permit, Notice::Hint { name, value })
    })
}

fn line(permit: &Permit, text: &str) -> String {
    single_line(&bounded(text, permit.limits().count(Limit::TextSize))).into_owned()
}

fn coloured(permit: &Permit, text: &str) -> String {
    let limit = permit.limits().count(Limit::TextSize);
    let agent = permit.agent();
    let has_colour = text.contains('\x1b') && text.len() <= limit;
    if has_colour && agent.terminal().is_some() && agent.info().mode == "tui" {
        styled(text)
    } else {
        bounded(text, limit)
    }
}

fn coloured_line(permit: &Permit, text: &str) -> String {
    coloured(permit, text).replace(['\n', '\t'], " ")
}

/// A hint's own text, and a spinner's frames, may have colours.
fn hint(permit: &Permit, value: Value) -> Value {
    let coloured_json = |value: &Value| value.as_str().map(|text| coloured(permit, text).into());
    let frames = value["frames"].as_array().map(|frames| frames.iter().filter_map(coloured_json));
    let frames: Option<Vec<Value>> = frames.map(Iterator::collect);
    let mut clean = coloured_json(&value).unwrap_or_else(|| printable_json(value));
    if let Some(frames) = frames {
        clean["frames"] = frames.into();
    }
    clean
}

/// Text that must not be cut, because a person decides or acts on all of it.
fn whole(permit: &Permit, text: &str) -> Result<String, Refusal> {
    check_size(permit, text.len())?;
    Ok(printable(text).into_owned())
}

fn check_size(permit: &Permit, size: usize) -> Result<(), Refusal> {
    if size > permit.limits().count(Limit::TextSize) {
        return Err(Refusal::limit(
            permit.limits(),
            Limit::TextSize,
            "the text to show is too long",
        ));
    }
    Ok(())
}

fn show(permit: &Permit, notice: Notice) -> Result<(), Refusal> {
    Ok(permit.agent().show(permit.extension(), notice)?)
}

/// Counts what the agent has to keep on the screen. A size of none means that it is removed.
fn keep(
    permit: &Permit,
    kind: &'static str,
    key: &str,
    size: Option<usize>,
) -> Result<(), Refusal> {
    let item = Item::Display { kind, key: key.to_owned(), size: size.unwrap_or_default() };
    if size.is_some() {
        return permit.register(item);
    }
    permit.unregister(&item);
    Ok(())
}

fn set_widget(
    permit: &Permit,
    (key, lines, placement): (String, Option<Vec<String>>, Option<String>),
) -> Result<(), Refusal> {
    if placement
        .as_deref()
        .is_some_and(|placement| !["aboveEditor", "belowEditor"].contains(&placement))
    {
        return Err(Refusal::invalid(
            "a widget's placement must be `aboveEditor` or `belowEditor`",
        ));
    }
    check_size(permit, lines.weight())?;
    let key = line(permit, &key);
    keep(permit, "widget", &key, lines.as_ref().map(Weigh::weight))?;
    let lines = lines.map(|lines| lines.iter().map(|text| coloured_line(permit, text)).collect());
    show(permit, Notice::Widget { key, lines, placement })
}

async fn select(
    permit: Permit,
    _: Origin,
    (title, options, timeout): (String, Vec<String>, Option<u32>),
) -> Result<Option<String>, Refusal> {
    check_size(&permit, options.iter().map(|option| option.len() + 1).sum())?;
    let kind = DialogKind::Select {
        options: options.iter().map(|option| line(&permit, option)).collect(),
    };
    // The guest gets its own text back, not the cleaned one.
    Ok(match ask(&permit, &title, kind, timeout).await? {
        Answer::Selected(index) => options.into_iter().nth(index),
        _ => None,
    })
}

async fn ask(
    permit: &Permit,
    title: &str,
    kind: DialogKind,
    timeout_ms: Option<u32>,
) -> Result<Answer, Refusal> {
    let dialog = Dialog {
        title: whole(permit, title)?,
        kind,
        timeout_ms: timeout_ms.filter(|timeout| *timeout > 0),
    };
    if !permit.agent().info().has_ui {
        return Ok(Answer::Dismissed);
    }
    let timeout = dialog.timeout_ms;
    let answer = in_turn(permit, permit.agent().ask(permit.extension(), dialog));
    let Some(timeout) = timeout else { return answer.await };
    let timeout = Duration::from_millis(timeout.into());
    tokio::time::timeout(timeout, answer).await.unwrap_or(Ok(Answer::Dismissed))
}

/// Puts a question once the extension has a place for it.
async fn in_turn<T>(
    permit: &Permit,
    question: impl Future<Output = Result<T, AgentError>>,
) -> Result<T, Refusal> {
    let most = permit.limits().count(Limit::Dialogs).min(Semaphore::MAX_PERMITS);
    if most == 0 {
        return Err(Refusal::limit(permit.limits(), Limit::Dialogs, "it may open no dialog"));
    }
    let ui = permit.state(|| Ui { dialogs: Semaphore::new(most) });
    let _open = ui.dialogs.acquire().await;
    Ok(question.await?)
}

fn text_of(answer: Answer) -> Option<String> {
    if let Answer::Text(text) = answer { Some(text) } else { None }
}
