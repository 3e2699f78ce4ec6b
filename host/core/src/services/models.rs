//! Choosing and calling models. Keys stay with the agent.

use carrel_contract::capability::Capability::{Model, SessionStatus};
use carrel_contract::capability::printable;
use carrel_contract::event::without_secrets;
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::instance::Quota;
use carrel_runtime::wit::models::{Catalogue, ModelRequest};
use carrel_runtime::wit::types::Origin;
use serde_json::{Map, Value, json};

use super::names::check_name;
use crate::session::{self, Interface, UsesAgent};
use crate::types;

pub(super) struct Models;

impl UsesAgent for Models {}

type Permit = session::Permit<Models>;
type Needs<Arguments> = session::Needs<Models, Arguments>;

/// The options of Pi's providers that only shape an answer or time a request. Any other might carry
/// a key, or send the request elsewhere.
const SAMPLING_OPTIONS: &[&str] = &[
    "aspectRatio",
    "cacheRetention",
    "disableContinuation",
    "effort",
    "interleavedThinking",
    "maxRetries",
    "maxRetryDelayMs",
    "maxTokens",
    "metadata",
    "promptMode",
    "reasoning",
    "reasoningEffort",
    "reasoningSummary",
    "serviceTier",
    "sessionId",
    "simple",
    "size",
    "temperature",
    "textVerbosity",
    "thinking",
    "thinkingBudgetTokens",
    "thinkingBudgets",
    "thinkingDisplay",
    "thinkingEnabled",
    "thinkingLevel",
    "timeoutMs",
    "toolChoice",
    "topP",
    "transport",
    "websocketConnectTimeoutMs",
];

fn choose<Arguments>() -> Needs<Arguments> {
    Needs::capability(Model).rate(Limit::MessageRate)
}

pub(super) fn link(mut interface: Interface<'_, Models>) -> wasmtime::Result<()> {
    interface.blocking("get-model", Needs::capability(SessionStatus), |permit, ()| async move {
        Ok(permit.agent().model().await?.map(|model| without_secrets(model).to_string()))
    })?;
    interface.blocking(
        "list-models",
        Needs::capability(SessionStatus),
        |permit, (catalogue,)| async move {
            let catalogue = match catalogue {
                Catalogue::All => types::Catalogue::All,
                Catalogue::Available => types::Catalogue::Available,
                Catalogue::Scoped => types::Catalogue::Scoped,
            };
            json::write(
                &without_secrets(permit.agent().models(catalogue).await?.into()),
                permit.limits(),
                "the list of models",
            )
        },
    )?;
    interface.blocking(
        "get-thinking-level",
        Needs::capability(SessionStatus),
        |permit, ()| async move { Ok(permit.agent().thinking_level().await?) },
    )?;
    interface.waiting(
        "set-model",
        choose(),
        |permit, _, (provider, id): (String, String)| async move {
            Ok(permit.agent().set_model(&provider, &id).await?)
        },
    )?;
    interface.blocking(
        "set-thinking-level",
        choose(),
        |permit, (level,): (String,)| async move {
            check_name("a thinking level", &level, "only letters", char::is_alphanumeric)?;
            Ok(permit.agent().set_thinking_level(level).await?)
        },
    )?;
    interface.waiting("call-model", choose().wait_kind(WaitKind::ForAnswer), call_model)
}

/// Leaves out the options that the agent must not be given, and tells the user of them.
fn sampling_options<Service>(
    permit: &session::Permit<Service>,
    options: Map<String, Value>,
) -> Map<String, Value> {
    let mut kept = Map::new();
    let mut left_out = Vec::new();
    for (name, value) in options {
        if SAMPLING_OPTIONS.contains(&name.as_str()) {
            kept.insert(name, value);
        } else if !value.is_null() && value != json!({}) {
            left_out.push(format!("`{}`", printable(&name)));
        }
    }
    if !left_out.is_empty() {
        let message = format!(
            "a model was called without {}: the agent chooses a request's key, headers and address, \
             and takes only the options that shape the answer",
            left_out.join(", ")
        );
        permit.report_unsupported("models.call-model", message);
    }
    kept
}

/// What a request takes beyond its text, once it is parsed.
pub(super) fn overhead(request: &ModelRequest) -> usize {
    json::overhead(&request.input) + json::overhead(&request.options)
}

/// A guest's request, as the agent may have it.
pub(super) fn checked_request<Service>(
    permit: &session::Permit<Service>,
    request: ModelRequest,
) -> Result<types::ModelRequest, Refusal> {
    let options = json::parse_object(&request.options, permit.limits(), "the options")?;
    let options = sampling_options(permit, options);
    Ok(types::ModelRequest {
        input: json::parse(&request.input, permit.limits(), "the input")?,
        options: options.into(),
        operation: request.operation,
        provider: request.provider,
        id: request.id,
    })
}

async fn call_model(
    permit: Permit,
    _: Origin,
    (request,): (ModelRequest,),
) -> Result<String, Refusal> {
    let _parsed = permit.lease(Quota::QueueSize, overhead(&request))?;
    let request = checked_request(&permit, request)?;
    json::write(
        &permit.agent().call_model(permit.extension(), request).await?,
        permit.limits(),
        "the model's answer",
    )
}
