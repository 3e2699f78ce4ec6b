//! Showing extensions the agent's tool calls as Pi's.
//!
//! One call of the agent's may be several of Pi's, as a patch is. The event is then delivered for each in
//! turn: the first block stands, and each filter takes up the result as the last one left it.

use carrel_contract::error::Error;
use carrel_contract::event::{Event, Outcome, TOOL_CALL, TOOL_RESULT};
use carrel_contract::profile::{PiCall, ToolMap, ToolMapping};
use carrel_contract::value::SharedValue;
use serde_json::{Value, json};

use super::Dispatch;

impl Dispatch<'_> {
    /// Whether a call of this tool may have to be shown as another.
    pub(in crate::session) fn maps(&self, tool: &str) -> bool {
        match &self.session.tool_map {
            _ if self.keeps_names => false,
            Some(map) => map.get(tool).is_some(),
            None => ToolMap::guesses(tool).next().is_some(),
        }
    }

    /// The tool that an event is about, if it [may have to be shown as another](Dispatch::maps).
    pub(super) fn mapped_tool(&self, event: Event<'_>, payload: &SharedValue) -> Option<String> {
        let name = event.kind.name();
        let is_guard = name == TOOL_CALL || name == TOOL_RESULT;
        if !is_guard && (self.session.tool_map.is_none() || !name.starts_with("tool_execution_")) {
            return None;
        }
        payload.field("toolName").to_string_value().filter(|tool| self.maps(tool))
    }

    pub(super) async fn deliver_mapped(
        self,
        event: Event<'_>,
        tool: &str,
        payload: SharedValue,
    ) -> Result<Outcome<SharedValue>, Error> {
        self.checked(event, payload.clone())?;
        let mut payload = payload.to_value().map_err(|error| Error::Invalid(error.to_string()))?;
        let mapping = self.session.tool_map.as_ref().and_then(|map| map.get(tool));
        let outcome = match (event.kind.name(), mapping) {
            (TOOL_CALL, Some(mapping)) => self.gate_as(event, tool, &payload, mapping).await?,
            (TOOL_CALL, None) => self.gate_as_both(event, tool, payload).await?,
            (TOOL_RESULT, _) => self.filter_as(event, tool, payload, mapping).await?,
            (_, mapping) => {
                let first = mapping.and_then(|it| it.calls(&payload["args"]).into_iter().next());
                payload["toolName"] = mapping.map_or(tool, ToolMapping::name).into();
                if let Some(call) = first.filter(|_| payload["args"].is_object()) {
                    payload["toolName"] = call.name.into();
                    payload["args"] = call.input;
                }
                self.deliver_one(event, &payload).await?
            }
        };
        Ok(Outcome::new(outcome.result.map(SharedValue::from), outcome.failures, outcome.stopped))
    }

    async fn deliver_one(self, event: Event<'_>, payload: &Value) -> Result<Outcome, Error> {
        let round = self.checked(event, event.kind.payload(payload)?)?;
        self.deliver(event, round, &|_| {}).await?.parsed()
    }

    async fn gate_as(
        self,
        event: Event<'_>,
        tool: &str,
        payload: &Value,
        mapping: &ToolMapping,
    ) -> Result<Outcome, Error> {
        let calls = mapping.calls(&payload["input"]);
        let mut outcome = Outcome::default();
        if calls.is_empty() {
            outcome.result = block(format!("no file could be found in this `{tool}` call"));
        }
        for call in calls {
            follow(&mut outcome, self.deliver_one(event, &shown_as(payload, &call)).await?);
            if is_block(&outcome) {
                break;
            }
            let rewritten = outcome.take("input").filter(|input| *input != call.input);
            let Some(rewritten) = rewritten else { continue };
            outcome.result = match mapping.back(&payload["input"], &rewritten) {
                Some(input) => Some(json!({"input": input})),
                None => block(format!(
                    "an extension changed this call in a way that `{tool}` has no arguments for"
                )),
            };
            break;
        }
        Ok(outcome)
    }

    /// Without a map, gates may have been written for either name, so they are shown both.
    async fn gate_as_both(
        self,
        event: Event<'_>,
        tool: &str,
        mut payload: Value,
    ) -> Result<Outcome, Error> {
        let mut outcome = self.deliver_one(event, &payload).await?;
        if let Some(input) = outcome.result.as_ref().and_then(|result| result.get("input")) {
            payload["input"] = input.clone();
        }
        for call in guessed(tool, &payload["input"]) {
            if is_block(&outcome) {
                break;
            }
            let mut second = self.deliver_one(event, &shown_as(&payload, &call)).await?;
            if !is_block(&second) && second.take("input").is_some_and(|input| input != call.input) {
                let name = &call.name;
                second.result = block(format!(
                    "an extension rewrites calls of `{name}`, and the session has no tool map for `{tool}`"
                ));
            }
            second.result = is_block(&second).then(|| second.result.take()).flatten();
            follow(&mut outcome, second);
        }
        Ok(outcome)
    }

    async fn filter_as(
        self,
        event: Event<'_>,
        tool: &str,
        mut payload: Value,
        mapping: Option<&ToolMapping>,
    ) -> Result<Outcome, Error> {
        let input = &payload["input"];
        let mut calls = mapping.map_or_else(|| guessed(tool, input), |it| it.calls(input));
        if mapping.is_none() || calls.is_empty() {
            calls.insert(0, PiCall::new(tool, input.clone()));
        }
        let mut outcome = Outcome::default();
        for call in calls {
            if let (Some(Value::Object(result)), Some(fields)) =
                (&outcome.result, payload.as_object_mut())
            {
                fields.retain(|name, _| event.kind.fields().all(|(field, _)| field != name));
                fields.extend(result.clone());
            }
            follow(&mut outcome, self.deliver_one(event, &shown_as(&payload, &call)).await?);
            if outcome.stopped.is_some() {
                break;
            }
        }
        Ok(outcome)
    }
}

fn guessed(tool: &str, input: &Value) -> Vec<PiCall> {
    let mapping = ToolMap::guesses(tool).find(|mapping| mapping.fits(input));
    mapping.map(|mapping| mapping.calls(input)).unwrap_or_default()
}

fn shown_as(payload: &Value, call: &PiCall) -> Value {
    let mut shown = payload.clone();
    shown["toolName"] = call.name.as_str().into();
    shown["input"] = call.input.clone();
    shown
}

/// Adds a later delivery to those before it.
fn follow(outcome: &mut Outcome, later: Outcome) {
    outcome.result = later.result.or(outcome.result.take());
    outcome.failures.extend(later.failures);
    outcome.stopped = later.stopped;
}

fn is_block(outcome: &Outcome) -> bool {
    outcome.result.as_ref().is_some_and(|result| result["block"] == true)
}

fn block(cause: String) -> Option<Value> {
    Some(json!({"block": true, "reason": format!("Blocked: {cause}")}))
}
