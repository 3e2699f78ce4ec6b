//! Subscribing, and registering tools, commands, shortcuts and flags.

use carrel_contract::capability::{Capability, Grant};
use carrel_contract::event::WITHHELD;
use carrel_contract::json;
use carrel_contract::refusal::Refusal;
use carrel_contract::text::{printable, printable_json, single_line};
use carrel_runtime::wit::registry::{self, Command, Flag, FlagKind, FlagValue, Tool};
use serde_json::Value;

use super::names::check_name;
use crate::session::{
    self, Handler, Interest, Interface, Item, Topic, UsesAgent, UsesLog, UsesRegistry,
};
use crate::types;

pub(super) struct Registry;

impl UsesAgent for Registry {}
impl UsesLog for Registry {}
impl UsesRegistry for Registry {}

type Permit = session::Permit<Registry>;
type Needs<Arguments> = session::Needs<Registry, Arguments>;

pub(super) fn link(mut interface: Interface<'_, Registry>) -> wasmtime::Result<()> {
    interface.immediate(
        "subscribe",
        Needs::scoped(|permit, (event, _, interest): &(String, u32, registry::Interest)| {
            may_subscribe(permit, event, *interest == registry::Interest::Content)
        })
        .registers(),
        |permit, (event, id, interest)| {
            let interest = match interest {
                registry::Interest::Content => Interest::Content,
                registry::Interest::Timing => Interest::Timing,
            };
            subscribe(permit, event, Handler { id, interest })
        },
    )?;
    interface.immediate(
        "subscribe-lazily",
        Needs::scoped(|permit, (event, ..): &(String, u32, u32)| {
            may_subscribe(permit, event, true)
        })
        .registers(),
        |permit, (event, id, whole_below)| {
            subscribe(permit, event, Handler { id, interest: Interest::Lazy { whole_below } })
        },
    )?;
    interface.immediate(
        "unsubscribe",
        Needs::capability(Capability::SessionStatus).registers(),
        |permit, (id,): (u32,)| {
            let handler = Item::Handler(
                Topic::Unknown(String::new()),
                Handler { id, interest: Interest::Timing },
            );
            permit.unregister(&handler);
            Ok(())
        },
    )?;
    interface.immediate(
        "register-tool",
        Needs::scoped(may_register_tool).registers(),
        register_tool,
    )?;
    interface.immediate(
        "register-command",
        Needs::capability(Capability::Ui).registers(),
        register_command,
    )?;
    interface.immediate(
        "register-shortcut",
        Needs::capability(Capability::Ui).registers(),
        |permit, (key, description): (String, String)| {
            check_name("a shortcut's key", &key, "no spaces", |_| true)?;
            permit.register(Item::Shortcut {
                key,
                description: single_line(&description).into_owned(),
            })
        },
    )?;
    interface.immediate(
        "register-flag",
        Needs::capability(Capability::Flags).registers(),
        register_flag,
    )?;
    interface.immediate("get-flag", Needs::capability(Capability::Flags).before_start(), get_flag)
}

fn may_subscribe(
    permit: &Permit,
    event: &str,
    sees_content: bool,
) -> Result<Option<Grant>, Refusal> {
    let needs = match permit.event(event) {
        Some(event) if sees_content => event.kind.needs(),
        _ => &[Capability::SessionStatus],
    };
    for &capability in needs {
        permit.permissions().require(capability)?;
    }
    for &capability in needs {
        permit.used(capability.into());
    }
    Ok(None)
}

fn subscribe(permit: &Permit, event: String, handler: Handler) -> Result<(), Refusal> {
    if let Some((_, reason)) = WITHHELD.iter().find(|(name, _)| *name == event) {
        let message = format!("no extension may handle `{event}`, because {reason}");
        return Err(Refusal::Unsupported(message));
    }
    let topic = match permit.event(&event) {
        Some(event) => Topic::Event(event.id),
        None => {
            check_name("an event's name", &event, "no spaces", |_| true)?;
            permit.warn(&format!("it handles `{event}`, an event that this host never sends"));
            Topic::Unknown(event)
        }
    };
    permit.register(Item::Handler(topic, handler))
}

fn may_register_tool(permit: &Permit, (tool,): &(Tool,)) -> Result<Option<Grant>, Refusal> {
    permit.permissions().require(Capability::ToolsRegister)?;
    if permit.agent().has_tool(&tool.name) {
        permit.require(Capability::ToolsControl)?;
    }
    Ok(Some(Capability::ToolsRegister.into()))
}

fn register_tool(permit: &Permit, (tool,): (Tool,)) -> Result<(), Refusal> {
    let rule = "only letters, digits, `_`, `-` and `.`";
    check_name("a tool's name", &tool.name, rule, |c| {
        c.is_ascii_alphanumeric() || "_-.".contains(c)
    })?;
    let object = |text: &str, what| {
        Ok::<_, Refusal>(Value::Object(json::parse_object(text, permit.limits(), what)?))
    };
    let tool = Tool {
        label: single_line(&tool.label).into_owned(),
        description: printable(&tool.description).into_owned(),
        parameters: object(&tool.parameters, "the tool's schema")?.to_string(),
        options: printable_json(object(&tool.options, "the tool's options")?).to_string(),
        name: tool.name,
    };
    permit.register(Item::Tool(Box::new(tool)))
}

fn register_command(permit: &Permit, (command,): (Command,)) -> Result<(), Refusal> {
    check_name("a command's name", &command.name, "no spaces", |_| true)?;
    let is_numbered =
        command.name.rsplit_once(':').is_some_and(|(_, suffix)| suffix.parse::<u64>().is_ok());
    if is_numbered || command.name.starts_with('/') {
        return Err(Refusal::invalid(
            "a command's name must not start with `/`, or end with `:` and a number",
        ));
    }
    let options = json::parse_object(&command.options, permit.limits(), "the command's options")?;
    let command = session::Command {
        name: command.name,
        description: single_line(&command.description).into_owned(),
        completes_arguments: options
            .get("completesArguments")
            .is_some_and(|completes| completes == true),
    };
    permit.register(Item::Command(Box::new(command)))
}

fn register_flag(permit: &Permit, (mut flag,): (Flag,)) -> Result<(), Refusal> {
    check_name("a flag's name", &flag.name, "no spaces or `=`", |c| c != '=')?;
    flag.description = single_line(&flag.description).into_owned();
    if let Some(FlagValue::Text(text)) = &mut flag.default_value {
        *text = printable(text).into_owned();
    }
    permit.register(Item::Flag(Box::new(flag)))
}

fn get_flag(permit: &Permit, (name,): (String,)) -> Result<Option<FlagValue>, Refusal> {
    let Some(Flag { kind, default_value, .. }) = permit.flag(&name) else { return Ok(None) };
    Ok(match permit.agent().flag(permit.extension(), &name) {
        Some(types::FlagValue::Boolean(value)) => Some(FlagValue::Boolean(value)),
        Some(types::FlagValue::Text(text)) => match (kind, text.parse()) {
            (FlagKind::Boolean, Ok(value)) => Some(FlagValue::Boolean(value)),
            _ => Some(FlagValue::Text(text)),
        },
        None => default_value,
    })
}

impl From<FlagValue> for types::FlagValue {
    fn from(value: FlagValue) -> types::FlagValue {
        match value {
            FlagValue::Boolean(value) => types::FlagValue::Boolean(value),
            FlagValue::Text(text) => types::FlagValue::Text(text),
        }
    }
}
