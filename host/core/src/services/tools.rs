//! The tools and commands of the whole session.

use carrel_contract::capability::Capability::{SessionStatus, ToolsControl};
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::instance::Quota;
use carrel_runtime::wit::types::Origin;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::session::{self, Interface, UsesAgent, UsesRegistry, UsesSchedule};
use crate::types::{Request, ToolCall};

pub(super) struct Tools;

impl UsesAgent for Tools {}
impl UsesRegistry for Tools {}
impl UsesSchedule for Tools {}

type Permit = session::Permit<Tools>;
type Needs<Arguments> = session::Needs<Tools, Arguments>;

pub(super) fn link(mut interface: Interface<'_, Tools>) -> wasmtime::Result<()> {
    interface.blocking(
        "get-active-tools",
        Needs::capability(SessionStatus),
        |permit, ()| async move {
            if let Some(names) = permit.agent().active_tools().await? {
                return Ok(names);
            }
            let active =
                all_tools(&permit).await?.into_iter().filter(|tool| tool["defaultActive"] != false);
            Ok(active.filter_map(|tool| tool["name"].as_str().map(str::to_owned)).collect())
        },
    )?;
    interface.blocking(
        "get-all-tools",
        Needs::capability(SessionStatus),
        |permit, ()| async move {
            json::write(&all_tools(&permit).await?, permit.limits(), "the list of tools")
        },
    )?;
    interface.blocking("get-commands", Needs::capability(SessionStatus), get_commands)?;
    interface.blocking(
        "set-active-tools",
        Needs::capability(ToolsControl).rate(Limit::MessageRate),
        |permit, (names,)| async move { Ok(permit.agent().set_active_tools(names).await?) },
    )?;
    interface.waiting("execute-tool", Needs::capability(ToolsControl), execute_tool)
}

/// The agent's records, and ours for those that it does not list.
fn merge(mut listed: Vec<Value>, ours: impl Iterator<Item = Value>) -> Vec<Value> {
    for record in ours {
        match listed.iter_mut().find(|other| other["name"] == record["name"]) {
            Some(other) if other["description"] == record["description"] => {}
            Some(replaced) => *replaced = record,
            None => listed.push(record),
        }
    }
    listed
}

async fn all_tools(permit: &Permit) -> Result<Vec<Value>, Refusal> {
    let ours = permit.tools().into_iter().map(|tool| {
        let mut record = if tool.options.is_object() { tool.options } else { json!({}) };
        record["name"] = tool.name.into();
        record["description"] = tool.description.into();
        record["parameters"] = tool.parameters;
        record["sourceInfo"] = source(&tool.extension);
        record
    });
    Ok(merge(permit.agent().tools().await?, ours))
}

async fn get_commands(permit: Permit, (): ()) -> Result<String, Refusal> {
    let ours = permit.commands().into_iter().map(|command| {
        json!({"name": command.name, "description": command.description, "source": "extension", "sourceInfo": source(&command.extension)})
    });
    json::write(
        &merge(permit.agent().commands().await?, ours),
        permit.limits(),
        "the list of commands",
    )
}

/// Pi's `sourceInfo`, with the extension's name for its path.
fn source(extension: &str) -> Value {
    json!({"path": extension, "source": "carrel", "scope": "temporary", "origin": "top-level"})
}

async fn execute_tool(
    permit: Permit,
    origin: Origin,
    (name, arguments): (String, String),
) -> Result<String, Refusal> {
    permit.require_overlap()?;
    let parent = permit
        .running_tool(origin.call)
        .ok_or_else(|| Refusal::invalid("only a running tool can call another"))?;
    let _parsed = permit.lease(Quota::QueueSize, json::overhead(&arguments))?;
    let input = json::parse_object(&arguments, permit.limits(), "the arguments")?.into();
    let call = ToolCall {
        id: Uuid::new_v4().to_string(),
        name,
        input,
        parent_id: Some(parent.id.clone()),
    };
    if let Some(result) = permit
        .agent()
        .take_over(permit.extension(), &Request::CallTool { call: call.clone() })
        .await?
    {
        return json::write(&result, permit.limits(), "the tool's result");
    }
    json::write(&parent.call(call).await, permit.limits(), "the tool's result")
}
