//! The agent's configuration, with its secrets replaced.

use carrel_contract::capability::Capability::SessionRead;
use carrel_contract::error::AgentError;
use carrel_contract::json;
use carrel_contract::redact::redact;
use carrel_contract::refusal::Refusal;
use serde_json::Value;

use crate::session::{self, Interface, UsesAgent};

pub(super) struct Settings;

impl UsesAgent for Settings {}

type Permit = session::Permit<Settings>;
type Needs<Arguments> = session::Needs<Settings, Arguments>;

pub(super) fn link(mut interface: Interface<'_, Settings>) -> wasmtime::Result<()> {
    interface.blocking(
        "get-settings",
        Needs::capability(SessionRead),
        |permit, ()| async move { shown(&permit, settings(&permit)?.effective().await?) },
    )?;
    interface.blocking("get-mcp-servers", Needs::capability(SessionRead), |permit, ()| async move {
        shown(&permit, settings(&permit)?.mcp_servers().await?.into())
    })
}

fn settings(permit: &Permit) -> Result<&dyn session::Settings, AgentError> {
    permit.agent().settings().ok_or_else(|| AgentError::unsupported("reading its settings"))
}

fn shown(permit: &Permit, mut value: Value) -> Result<String, Refusal> {
    redact(&mut value);
    json::write(&value, permit.limits(), "the settings")
}
