//! Providers, virtual models and pending namespaces.

use carrel_contract::capability::Capability::{ProviderRegister, ToolsRegister};
use carrel_contract::error::AgentError;
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::text::printable_json;
use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::instance::Quota;
use carrel_runtime::wit::types::Origin;

use super::names::check_name;
use crate::session::{self, Interface, Item, UsesAgent, UsesRegistry};
use crate::types::OfferKind;

pub(super) struct Offers;

impl UsesAgent for Offers {}
impl UsesRegistry for Offers {}

type Permit = session::Permit<Offers>;
type Needs<Arguments> = session::Needs<Offers, Arguments>;

pub(super) fn link_providers(mut interface: Interface<'_, Offers>) -> wasmtime::Result<()> {
    let registers = || Needs::capability(ProviderRegister).registers();
    interface.immediate("set-provider", registers(), |permit, given| {
        set(permit, OfferKind::Provider, given)
    })?;
    interface.immediate("set-virtual-model", registers(), |permit, given| {
        set(permit, OfferKind::VirtualModel, given)
    })?;
    let needs = Needs::capability(ProviderRegister).rate(Limit::UiRate).before_start();
    interface.waiting("reply-to-agent", needs.wait_kind(WaitKind::ForAnswer), reply)
}

pub(super) fn link_namespaces(mut interface: Interface<'_, Offers>) -> wasmtime::Result<()> {
    let needs = Needs::capability(ToolsRegister).registers();
    interface.immediate("set-pending-namespace", needs, |permit, given| {
        set(permit, OfferKind::PendingNamespace, given)
    })
}

fn set(
    permit: &Permit,
    kind: OfferKind,
    (name, definition): (String, Option<String>),
) -> Result<(), Refusal> {
    let what = format!("the name of a {}", kind.noun());
    if kind == OfferKind::VirtualModel {
        check_name(&what, &name, "no spaces", |_| true)?;
        if name.split_once('/').is_none_or(|(provider, id)| provider.is_empty() || id.is_empty()) {
            return Err(Refusal::invalid(format!("{what} must be PROVIDER/ID")));
        }
    } else {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        check_name(&what, &name, "only letters, digits, `_`, `-` and `.`", is_plain)?;
    }
    let Some(definition) = definition else {
        permit.unregister(&Item::Offer { kind, name, definition: String::new() });
        return Ok(());
    };
    let _parsed = permit.lease(Quota::QueueSize, json::overhead(&definition))?;
    let definition = json::parse_object(&definition, permit.limits(), "the definition")?;
    let definition = printable_json(definition.into()).to_string();
    permit.register(Item::Offer { kind, name, definition })
}

async fn reply(
    permit: Permit,
    _: Origin,
    (request, message): (String, String),
) -> Result<String, Refusal> {
    let providers = permit.agent().providers();
    let providers = providers.ok_or_else(|| AgentError::unsupported("providers"))?;
    let _parsed = permit.lease(Quota::QueueSize, json::overhead(&message))?;
    let message = json::parse_object(&message, permit.limits(), "the message")?.into();
    let answer = providers.reply(permit.extension(), &request, message).await?;
    json::write(&answer, permit.limits(), "the agent's answer")
}
