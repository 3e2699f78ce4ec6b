//! Drawing in the agent's terminal. Every frame is bounded and cleaned here, whoever the agent is.

mod frame;
mod inbox;
mod input;
mod views;

use std::sync::Arc;
use std::time::Duration;

use carrel_contract::capability::Capability;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::text::{bounded, may_hide_a_command, printable, single_line};
use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::wit::types::Origin;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::frame::parse;
use self::views::{Role, Views};
use crate::session::{
    self, Interface, Item, ServiceState, UsesAgent, UsesAttention, UsesLog, UsesRegistry,
};
use crate::types::{RowKind, TerminalChange, TerminalQuestion, ViewKind};

/// The CPU time that an instance gets at full speed for each key, batch of rows, or frame of a screen
/// that has the keys. An interpreter lays out a long document in about a second.
const ATTENTION: Duration = Duration::from_secs(2);
/// More than any desktop shows of a notice, and than any key or name needs.
const LONGEST_LINE: usize = 1024;

pub(super) struct Drawing(Arc<Views>);

impl ServiceState for Drawing {
    fn close(&self) {
        self.0.detach();
    }
}

impl UsesAgent for Drawing {}
impl UsesAttention for Drawing {}
impl UsesLog for Drawing {}
impl UsesRegistry for Drawing {}

type Permit = session::Permit<Drawing>;
type Needs<Arguments> = session::Needs<Drawing, Arguments>;

fn status<Arguments>() -> Needs<Arguments> {
    Needs::capability(Capability::SessionStatus).before_start()
}

fn ui<Arguments>() -> Needs<Arguments> {
    Needs::capability(Capability::Ui).rate(Limit::UiRate)
}

pub(super) fn link(mut interface: Interface<'_, Drawing>) -> wasmtime::Result<()> {
    interface.blocking("describe", status().rate(Limit::UiRate), |permit, ()| async move {
        let Ok(views) = views(&permit) else { return Ok(None) };
        Ok(optional(&views.ask(TerminalQuestion::Describe).await?))
    })?;
    interface.waiting("receive", status(), receive)?;
    interface.immediate("open", ui(), |permit, (view, kind): (u32, String)| {
        open(permit, view, &kind, false)
    })?;
    // A resumed session's rows are drawn before it starts.
    interface.immediate("draw", ui().before_start(), draw)?;
    interface.blocking("arrange", ui(), arrange)?;
    interface.immediate("close", status().rate(Limit::UiRate), |permit, (view,): (u32,)| {
        if let Some(views) = attached(permit) {
            views.close(view);
        }
        Ok(())
    })?;
    interface.waiting(
        "wait-until-closed",
        ui().wait_kind(WaitKind::ForAnswer),
        |permit, _, (view,): (u32,)| async move {
            let views = views(&permit)?;
            if is_dialog(&views, view)? {
                views.until_closed(view).await;
            }
            Ok(())
        },
    )?;
    interface.immediate("add-renderer", status().registers(), add_renderer)?;
    input::link(&mut interface)?;
    link_surroundings(&mut interface)
}

/// The editor's text, themes and alerts, which belong to no view.
fn link_surroundings(interface: &mut Interface<'_, Drawing>) -> wasmtime::Result<()> {
    interface.blocking(
        "get-editor-text",
        Needs::capability(Capability::SessionRead).rate(Limit::UiRate),
        |permit, ()| ask::<String>(permit, TerminalQuestion::EditorText),
    )?;
    interface.immediate("paste", ui(), |permit, (text,): (String,)| {
        if text.len() > permit.limits().count(Limit::FrameSize) {
            return Err(Refusal::limit(permit.limits(), Limit::FrameSize, "the paste is too long"));
        }
        let text = printable(&text).into_owned();
        if may_hide_a_command(&text) {
            permit.require(Capability::UiKeys)?;
        }
        views(permit)?.tell(TerminalChange::Paste { text });
        Ok(())
    })?;
    interface.blocking("list-themes", ui(), |permit, ()| {
        ask::<Vec<String>>(permit, TerminalQuestion::Themes)
    })?;
    interface.blocking("get-theme", ui(), |permit, (name,): (String,)| async move {
        Ok(optional(&ask(permit, TerminalQuestion::Theme { name: line(&name) }).await?))
    })?;
    interface.blocking("set-theme", ui(), |permit, (name, remember): (String, bool)| {
        ask::<bool>(permit, TerminalQuestion::SetTheme { name: line(&name), remember })
    })?;
    interface.immediate("notify-desktop", ui(), notify_desktop)
}

/// The instance's views, if the agent ever has a terminal and the instance's epoch has not ended.
fn attached(permit: &Permit) -> Option<Arc<Views>> {
    let terminal = permit.agent().terminal()?;
    let drawing = permit.state(|| {
        let attend = permit.attention(ATTENTION);
        Drawing(Views::attach(terminal, permit.extension(), permit.limits(), attend))
    });
    drawing.0.is_attached().then(|| Arc::clone(&drawing.0))
}

/// The instance's views, if the session is in a terminal now.
fn views(permit: &Permit) -> Result<Arc<Views>, Refusal> {
    let agent = permit.agent();
    if agent.terminal().is_none() || agent.info().mode != "tui" {
        return Err(Refusal::Unsupported("this session is not in a terminal".to_owned()));
    }
    attached(permit).ok_or_else(|| {
        Refusal::Unsupported("a command cannot draw in the session that it has moved to".to_owned())
    })
}

fn line(text: &str) -> String {
    single_line(&bounded(text, LONGEST_LINE)).into_owned()
}

fn optional(answer: &Value) -> Option<String> {
    (!answer.is_null()).then(|| answer.to_string())
}

async fn ask<T: DeserializeOwned>(
    permit: Permit,
    question: TerminalQuestion,
) -> Result<T, Refusal> {
    serde_json::from_value(views(&permit)?.ask(question).await?).map_err(|error| Refusal::Failed {
        code: "agent",
        message: format!("the terminal's answer is wrong: {error}"),
    })
}

/// `is_input` says whether the import is the one that needs `ui.keys`.
fn open(permit: &Permit, view: u32, kind: &str, is_input: bool) -> Result<(), Refusal> {
    let views = views(permit)?;
    let mut kind = parse(kind, permit.limits(), "the kind of view")?;
    if Role::of(&kind).sees_all_typing() != is_input {
        return Err(Refusal::invalid(
            "`open-input` opens `editor`, `keys` and `completions`, and `open` the other kinds",
        ));
    }
    match &mut kind {
        ViewKind::Widget { key, .. } => *key = line(key),
        ViewKind::Overlay { layout, .. } => {
            layout.anchor = layout.anchor.as_deref().map(line);
            layout.margin.resize(4, 0);
        }
        // An editor that could not draw would leave the user typing blind.
        ViewKind::Editor => permit.require(Capability::Ui)?,
        _ => {}
    }
    views.open(view, kind, permit.limits())
}

fn draw(permit: &Permit, (view, lines, extras): (u32, Vec<String>, String)) -> Result<(), Refusal> {
    let views = views(permit)?;
    let frame = frame::clean(lines, &extras, permit.limits())?;
    if views.keep(view, frame::size(&frame), permit.limits())? {
        views.tell(TerminalChange::Draw { view, frame });
    }
    Ok(())
}

/// False if the view has closed.
fn is_dialog(views: &Views, view: u32) -> Result<bool, Refusal> {
    match views.role(view) {
        Some(Role::Dialog) => Ok(true),
        Some(_) => Err(Refusal::invalid("that view is not a screen or an overlay")),
        None => Ok(false),
    }
}

async fn arrange(permit: Permit, (view, change): (u32, String)) -> Result<String, Refusal> {
    let views = views(&permit)?;
    let change = parse(&change, permit.limits(), "the change")?;
    if !is_dialog(&views, view)? {
        return Ok("{}".to_owned());
    }
    Ok(views.ask(TerminalQuestion::Arrange { view, change }).await?.to_string())
}

fn add_renderer(permit: &Permit, (kind, custom_type): (String, String)) -> Result<(), Refusal> {
    let (name, kind) = match kind.as_str() {
        "message" => ("message renderer", RowKind::Message),
        "entry" => ("entry renderer", RowKind::Entry),
        _ => return Err(Refusal::invalid("a renderer's kind must be `message` or `entry`")),
    };
    let custom_type = line(&custom_type);
    permit.register(Item::Display { kind: name, key: custom_type.clone(), size: 0 })?;
    let Some(views) = attached(permit) else { return Ok(()) };
    // One that may not draw would keep the rows from an extension that may.
    if needed_for(kind).iter().all(|capability| permit.permissions().has(*capability)) {
        views.tell(TerminalChange::Renderer { kind, custom_type });
    } else {
        views.set_withheld_renderer(true);
    }
    Ok(())
}

async fn receive(
    permit: Permit,
    _: Origin,
    (view,): (Option<u32>,),
) -> Result<Option<String>, Refusal> {
    let Some(views) = attached(&permit) else { return Ok(None) };
    let mut texts = Vec::new();
    for letter in views.receive(view).await {
        if let (Some(kind), Some(row)) = (letter.row(), letter.view) {
            if !may_render(&permit, kind) {
                views.close(row);
                continue;
            }
            views.hand_over(row);
        }
        texts.push(letter.text);
    }
    if views.set_withheld_renderer(false) {
        may_render(&permit, RowKind::Message);
    }
    Ok(Some(format!("[{}]", texts.join(","))))
}

fn needed_for(kind: RowKind) -> &'static [Capability] {
    match kind {
        RowKind::ToolCall | RowKind::ToolResult => &[Capability::Ui],
        // Nothing says which extension wrote a message, so any type may be another's.
        RowKind::Message | RowKind::Entry => &[Capability::Ui, Capability::SessionRead],
    }
}

/// A renderer is offered before the session's mode is known. Speaking only once the terminal has sent
/// something keeps an extension quiet wherever nothing is drawn, and keeps a refusal from counting
/// against its guards.
fn may_render(permit: &Permit, kind: RowKind) -> bool {
    let needed = needed_for(kind);
    let Err(refusal) = needed.iter().try_for_each(|capability| permit.require(*capability)) else {
        return true;
    };
    permit.report_ignored("a renderer", &refusal.to_string());
    false
}

fn notify_desktop(
    permit: &Permit,
    (protocol, title, body): (String, String, String),
) -> Result<(), Refusal> {
    let views = views(permit)?;
    let protocol = serde_json::from_value(protocol.into()).map_err(|_| {
        Refusal::invalid("the protocol must be `osc777`, `osc9`, `osc99` or `bell`")
    })?;
    if views.take_alert() {
        views.tell(TerminalChange::Alert { protocol, title: line(&title), body: line(&body) });
    } else {
        permit.report_ignored("a desktop notice", "it sends them too often, so some are left out");
    }
    Ok(())
}
