//! The Python client's types and methods, from the protocol's schema.
//!
//! A new method of a session, a turn or the agent becomes a Python method, and a new parameter
//! becomes a keyword. The tables here name the exceptions, which host/python writes by hand.

mod shapes;
mod text;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use heck::ToUpperCamelCase;
use serde_json::Value;

use self::shapes::{Field, Shapes, fields};
use self::text::{docstring, identifier};
use crate::output::Output;
use crate::protocol::notation::{description, list};
use crate::protocol::{self, ADDRESS, name};

const PACKAGE: &str = "host/python/carrel_host";

/// The methods that change what the client keeps, or that it has no use for.
const BY_HAND: &[&str] = &[
    "session/abort",
    "session/dispose",
    "session/open",
    "session/registrations",
    "session/replace",
    "session/share",
    "session/update",
    "turn/aborted",
    "turn/begin",
    "turn/end",
];

/// The keywords that a hand-written method passes on: their type's name, the protocol's method,
/// and its parameters that the client deals with itself.
const OPTIONS: &[(&str, &str, &[&str])] = &[
    ("HostOptions", "initialize", &["protocol"]),
    ("LoadOptions", "extension/load", &["source", "configured"]),
    ("ConfiguredOptions", "extension/loadConfigured", &["cwd"]),
    ("SessionOptions", "session/open", &["extensions", "answers", "marker", "cwd", "agentDir"]),
    ("StateOptions", "session/update", &[]),
    ("ReplaceOptions", "session/replace", &["replacement", "extensions", "variables"]),
];

/// The agent's parameters that are objects of the client's: the method, the protocol's parameter,
/// and what Python has in its place.
const OBJECTS: &[(&str, &str, &str)] = &[
    ("agent/beforeStart", "session", r#"session: "Session""#),
    ("agent/sendMessage", "queuedTurn", r#"turn: "QueuedTurn | None""#),
];

const AGENT_HEAD: &str = r#"from carrel_host import shapes
from carrel_host._error import CarrelError

if TYPE_CHECKING:
    from carrel_host._session import Session
    from carrel_host._turn import QueuedTurn

class Agent:
    """What extensions may ask of you. Override only what you have.

    An agent in the server's memory answers the rest. A coroutine is cancelled when its answer is
    no longer wanted, and a dialog should then be withdrawn. The plain methods are notifications.
    """
"#;

const AGENT_METHOD: &str = r#"
class AgentMethod(NamedTuple):
    name: str
    params: tuple[str, ...]
    is_declared: bool
    """Whether the server must be told that an agent has it."""
    has_answer: bool
"#;

const REQUEST: &str = "
    @abstractmethod
    async def _request(self, method: str, params: shapes.Fields) -> Any:
        \"\"\"Adds the address to `params`, and waits for the result.\"\"\"
";

pub(crate) fn generate() -> Result<Vec<Output>> {
    let schema = protocol::schema();
    let methods = list(&schema["methods"]);
    let mut shapes = Shapes::new(&schema["$defs"]);
    let calls = [
        options(methods, &mut shapes)?,
        calls("SessionMethods", "session/", methods, &mut shapes),
        calls("TurnMethods", "turn/", methods, &mut shapes),
    ]
    .concat();
    let calls = format!(
        "from abc import ABC, abstractmethod\n{}\nfrom carrel_host import shapes\n{calls}",
        typing_imports(&calls)
    );
    let agent = agent(methods, &mut shapes);
    let agent = format!("{}\n{agent}", typing_imports(&agent));
    Ok(vec![
        Output::file(format!("{PACKAGE}/_generated/agent.py"), agent),
        Output::file(format!("{PACKAGE}/_generated/methods.py"), calls),
        Output::file(format!("{PACKAGE}/shapes.py"), shapes.module()?),
    ])
}

fn options<'a>(methods: &'a [Value], shapes: &mut Shapes<'a>) -> Result<String> {
    let mut source = String::new();
    let mut wire_names = BTreeMap::new();
    for (class, wanted, own) in OPTIONS {
        let method = methods.iter().find(|method| name(method) == *wanted);
        let method = method.with_context(|| format!("the protocol has no `{wanted}`"))?;
        source += &format!("class {class}(TypedDict, total=False):\n");
        for param in params(method).into_iter().filter(|param| !own.contains(&param.name)) {
            let keyword = identifier(param.name);
            let hint = param_hint(method, param, shapes);
            source +=
                &format!("    {keyword}: {hint}\n{}", docstring(description(param.schema), 1));
            wire_names.insert(keyword, param.name);
        }
    }
    wire_names.retain(|keyword, name| keyword != name);
    Ok(format!("{source}WIRE_NAMES = {wire_names:?}\n"))
}

/// A base class with a method for each of the protocol's under `prefix`.
fn calls<'a>(class: &str, prefix: &str, methods: &'a [Value], shapes: &mut Shapes<'a>) -> String {
    let mut source = format!("class {class}(ABC):{REQUEST}");
    for method in methods.iter().filter(|method| !BY_HAND.contains(&name(method))) {
        let Some(short) = name(method).strip_prefix(prefix) else { continue };
        let mut params = params(method);
        params.sort_by_key(|param| !param.is_required);
        let mut signature = vec!["self".to_owned()];
        let mut entries = Vec::new();
        for param in &params {
            let keyword = identifier(param.name);
            let hint = param_hint(method, *param, shapes);
            signature.push(match hint {
                _ if param.is_required => format!("{keyword}: {hint}"),
                _ if hint == "Any" || hint.ends_with("None") => format!("{keyword}: {hint} = None"),
                _ => format!("{keyword}: {hint} | None = None"),
            });
            entries.push(format!("{:?}: {keyword}", param.name));
        }
        let result = result_hint(method, shapes);
        let request = format!("await self._request({:?}, {{{}}})", name(method), entries.join(","));
        let body = match result.as_str() {
            "None" => request,
            "Any" => format!("return {request}"),
            _ => format!("response: {result} = {request}\n        return response"),
        };
        source += &format!(
            "    async def {}({}) -> {result}:\n{}        {body}\n",
            identifier(short),
            signature.join(","),
            about(method, &params),
        );
    }
    source
}

fn agent<'a>(methods: &'a [Value], shapes: &mut Shapes<'a>) -> String {
    let mut class = AGENT_HEAD.to_owned();
    let mut table = String::new();
    for method in methods {
        let Some(short) = name(method).strip_prefix("agent/") else { continue };
        let mut signature = vec!["self".to_owned()];
        let mut keys = String::new();
        let mut plain = Vec::new();
        for param in fields(&method["params"]) {
            if let Some(object) =
                OBJECTS.iter().find(|it| (it.0, it.1) == (name(method), param.name))
            {
                signature.push(object.2.to_owned());
            } else if ADDRESS.contains(&param.name) {
                continue;
            } else {
                let hint = param_hint(method, param, shapes);
                signature.push(format!("{}: {hint}", identifier(param.name)));
                plain.push(param);
            }
            keys += &format!("{:?},", param.name);
        }
        let function = identifier(short);
        let result = result_hint(method, shapes);
        let head = format!("def {function}({}) -> {result}:\n", signature.join(","));
        let about = about(method, &plain);
        class += &match method.get("result") {
            Some(_) => format!(
                "    async {head}{about}        raise CarrelError(\"unsupported\", {short:?})\n"
            ),
            None if about.is_empty() => format!("    {head}        pass\n"),
            None => format!("    {head}{about}"),
        };
        // A comma after the last of several would spread them over as many lines.
        let keys = if signature.len() > 2 { keys.trim_end_matches(',') } else { &keys };
        table += &format!(
            "{short:?}: AgentMethod({function:?}, ({keys}), {}, {}),",
            boolean(method["declared"] == true),
            boolean(result != "None"),
        );
    }
    format!("{class}{AGENT_METHOD}\nAGENT_METHODS = {{{table}}}\n")
}

fn params(method: &Value) -> Vec<Field<'_>> {
    let mut params = fields(&method["params"]);
    params.retain(|param| !ADDRESS.contains(&param.name));
    params
}

fn param_hint<'a>(method: &Value, param: Field<'a>, shapes: &mut Shapes<'a>) -> String {
    shapes.hint(param.schema, &format!("{} {}", name(method), param.name).to_upper_camel_case())
}

fn result_hint<'a>(method: &'a Value, shapes: &mut Shapes<'a>) -> String {
    match method.get("result") {
        Some(result) => shapes.hint(result, &(name(method).to_upper_camel_case() + "Result")),
        None => "None".to_owned(),
    }
}

fn about(method: &Value, params: &[Field]) -> String {
    let mut text = description(method).to_owned();
    for param in params.iter().filter(|param| !description(param.schema).is_empty()) {
        text += &format!("\n\n`{}`: {}", identifier(param.name), description(param.schema));
    }
    docstring(&text, 2)
}

/// Only what `source` uses, since an unused import fails the lints.
fn typing_imports(source: &str) -> String {
    let code: String = source.split(r#"""""#).step_by(2).collect();
    let mut names = vec!["TYPE_CHECKING", "Any", "Literal", "NamedTuple", "TypedDict"];
    names.retain(|name| code.contains(name));
    format!("from typing import {}\n", names.join(", "))
}

fn boolean(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}
