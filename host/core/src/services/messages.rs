//! Sending messages to the model.

use carrel_contract::capability::Capability::AgentSend;
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::text::single_line;
use carrel_runtime::instance::Quota;
use serde_json::{Map, Value};

use super::history::ENTRY_OVERHEAD;
use crate::session::{self, Interface, UsesAgent, UsesRegistry, UsesSchedule};
use crate::types::Message;

pub(super) struct Messages;

impl UsesAgent for Messages {}
impl UsesRegistry for Messages {}
impl UsesSchedule for Messages {}

type Permit = session::Permit<Messages>;
type Needs<Arguments> = session::Needs<Messages, Arguments>;

type Arguments = (u32, String, String);

pub(super) fn link(mut interface: Interface<'_, Messages>) -> wasmtime::Result<()> {
    interface.blocking(
        "send-message",
        Needs::capability(AgentSend).rate(Limit::MessageRate),
        send_message,
    )?;
    interface.blocking(
        "send-user-message",
        Needs::capability(AgentSend).rate(Limit::MessageRate),
        send_user_message,
    )
}

async fn send_message(permit: Permit, (call, text, options): Arguments) -> Result<(), Refusal> {
    json::check_storable(&text, permit.limits(), "the message")?;
    let mut fields = json::parse_object(&text, permit.limits(), "the message")?;
    let options = json::parse_object(&options, permit.limits(), "the options")?;
    let custom_type =
        fields.get("customType").and_then(Value::as_str).map(|name| single_line(name).into_owned());
    let message = Message {
        custom_type: Some(
            custom_type
                .ok_or_else(|| Refusal::invalid("the message needs a string `customType`"))?,
        ),
        display: fields.get("display").is_some_and(|display| display == true),
        details: fields.remove("details"),
        trigger_turn: options.get("triggerTurn").and_then(Value::as_bool),
        ..plain(fields.remove("content").unwrap_or_else(|| "".into()), &options)?
    };
    let starts_turn =
        message.trigger_turn == Some(true) && message.deliver_as.as_deref() != Some("nextTurn");
    send(&permit, call, message, starts_turn, text.len()).await
}

async fn send_user_message(
    permit: Permit,
    (call, text, options): Arguments,
) -> Result<(), Refusal> {
    let options = json::parse_object(&options, permit.limits(), "the options")?;
    json::check_storable(&text, permit.limits(), "the message")?;
    let mut message = plain(json::parse(&text, permit.limits(), "the message")?, &options)?;
    message.expand = options.get("expandPromptTemplates").is_some_and(|expand| expand == true);
    if message.expand
        && let Some(command) = message.text().trim_start().strip_prefix('/')
    {
        check_command(&permit, command.split(char::is_whitespace).next().unwrap_or_default())
            .await?;
    }
    send(&permit, call, message, true, text.len()).await
}

/// Another extension's command would run with that extension's rights, or with the user's.
async fn check_command(permit: &Permit, name: &str) -> Result<(), Refusal> {
    let is_foreign = match permit.commands().iter().find(|command| command.name == name) {
        Some(command) => command.extension != permit.extension(),
        None => {
            let is_text =
                |command: &Value| command["source"] == "prompt" || command["source"] == "skill";
            permit
                .agent()
                .commands()
                .await?
                .iter()
                .any(|command| command["name"] == name && !is_text(command))
        }
    };
    if is_foreign {
        return Err(Refusal::invalid(format!(
            "a message cannot run `/{name}`, which is another extension's command"
        )));
    }
    Ok(())
}

fn plain(content: Value, options: &Map<String, Value>) -> Result<Message, Refusal> {
    let is_part = |part: &Value| {
        (part["type"] == "text" && part["text"].is_string()) || part["type"] == "image"
    };
    if !content.is_string() && !content.as_array().is_some_and(|parts| parts.iter().all(is_part)) {
        return Err(Refusal::invalid(
            "a message's content must be a string, or an array of text and image parts",
        ));
    }
    let deliver_as = match options.get("deliverAs") {
        None | Some(Value::Null) => None,
        Some(Value::String(way)) if ["steer", "followUp", "nextTurn"].contains(&way.as_str()) => {
            Some(way.clone())
        }
        Some(_) => {
            return Err(Refusal::invalid("`deliverAs` must be `steer`, `followUp` or `nextTurn`"));
        }
    };
    Ok(Message {
        custom_type: None,
        content,
        display: true,
        details: None,
        deliver_as,
        trigger_turn: None,
        expand: false,
    })
}

async fn send(
    permit: &Permit,
    call: u32,
    message: Message,
    starts_turn: bool,
    size: usize,
) -> Result<(), Refusal> {
    let room = permit.lease(Quota::HistorySize, size + ENTRY_OVERHEAD)?;
    let turn = if starts_turn { Some(permit.queue_turn(call)?) } else { None };
    permit.agent().send_message(permit.extension(), message, turn).await?;
    room.spend();
    Ok(())
}
