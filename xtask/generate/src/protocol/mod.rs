//! The protocol's schema, and from it the Node client's types and the tables of docs/protocol.md.

pub(crate) mod notation;

use anyhow::Result;
use carrel_contract::capability::{Capability, Risk};
use carrel_contract::profile::PI;
use heck::ToLowerCamelCase;
use serde_json::{Value, json};

use self::notation::{Style, comment, description, fields, list, notation};
use crate::output::{NOTICE, Output};

const MANUAL: &str = "docs/protocol.md";
/// The parameters that say where a message goes, which a client adds and reads in one place.
pub(crate) const ADDRESS: [&str; 2] = ["session", "turn"];

pub(crate) fn schema() -> Value {
    let mut schema = carrel_server::schema();
    schema["$comment"] = NOTICE.into();
    reword(&mut schema);
    schema
}

pub(crate) fn generate() -> Result<Vec<Output>> {
    let schema = schema();
    let document = format!("{schema:#}\n");

    let mut methods = list(&schema["methods"]).to_vec();
    for method in &mut methods {
        if let Value::Object(params) = &mut method["params"]["properties"] {
            params.retain(|name, _| !ADDRESS.contains(&name.as_str()));
        }
    }
    let under = |prefixes: &[&str]| -> Vec<&Value> {
        let is_under = |method: &&Value| prefixes.iter().any(|it| name(method).starts_with(it));
        methods.iter().filter(is_under).collect()
    };
    let (requests, news): (Vec<_>, Vec<_>) =
        under(&["agent/"]).into_iter().partition(|method| method.get("result").is_some());
    let tools = json!([PI.tools, PI.optional_tools].concat());
    let leaving = Capability::ALL.iter().filter(|it| it.risk_level() == Risk::LeavesSandbox);
    let leaving = Value::from_iter(leaving.map(|capability| capability.name()));
    Ok(vec![
        Output::file("docs/protocol.schema.json", document),
        Output::file("host/node/src/generated/shapes.ts", shapes(&schema["$defs"])),
        Output::file("host/node/src/generated/methods.ts", interfaces(&methods, &requests, &news)),
        Output::file(
            "host/node/src/generated/pi.ts",
            format!(
                "/** Pi's own tools. */\nexport const PI_TOOLS: readonly string[] = {tools};\n\n\
                 /** The capabilities that can lead outside the sandbox. */\n\
                 export const LEAVING_SANDBOX: readonly string[] = {leaving};"
            ),
        ),
        Output::section(MANUAL, "host", table(&under(&["initialize", "host/", "extension/"]))),
        Output::section(MANUAL, "session", table(&under(&["session/", "terminal/"]))),
        Output::section(MANUAL, "turn", table(&under(&["turn/"]))),
        Output::section(MANUAL, "requests", table(&requests)),
        Output::section(MANUAL, "notifications", table(&news)),
        Output::section(MANUAL, "shapes", shape_table(&schema["$defs"])),
    ])
}

pub(crate) fn name(method: &Value) -> &str {
    method["name"].as_str().unwrap_or_default()
}

/// The descriptions are Rust's doc comments, whose links and paths mean nothing in another language.
fn reword(schema: &mut Value) {
    if let Some(Value::String(text)) = schema.get_mut("description") {
        while let Some((before, rest)) = text.split_once("](") {
            *text = [before, rest.split_once(')').unwrap_or_default().1].concat();
        }
        let plain =
            text.replace(['[', ']'], "").replace("`None`", "null").replace("None ", "Null ");
        let parts = plain.split('`').map(|part| match part.rsplit_once("::") {
            Some((_, name)) => name.to_lower_camel_case(),
            None => part.to_owned(),
        });
        *text = parts.collect::<Vec<_>>().join("`");
    }
    let children: Vec<_> = match schema {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    for child in children {
        reword(child);
    }
}

fn shapes(definitions: &Value) -> String {
    let mut source = "/** A JSON object in the shape that Pi gives it. */
        export type Fields = Record<string, unknown>;\n\n"
        .to_owned();
    for (name, schema) in definitions.as_object().into_iter().flatten() {
        let is_struct = schema["type"] == "object" && schema.get("oneOf").is_none();
        let head = if is_struct { format!("interface {name}") } else { format!("type {name} =") };
        let body = notation(schema, Style::Shape);
        source += &format!("{}export {head} {body}\n\n", comment(schema));
    }
    source
}

fn interfaces(methods: &[Value], requests: &[&Value], news: &[&Value]) -> String {
    let short = |method: &Value| name(method).trim_start_matches("agent/").to_owned();
    let params = |method: &Value| notation(&method["params"], Style::Method);
    let mut source = r#"import type * as shapes from "./shapes.ts";

        /** `signal` fires when the answer is no longer wanted. A dialog should then be withdrawn. */
        export type Handler<Params, Result> = (params: Params, signal: AbortSignal) => Result | Promise<Result>;

        /** What the client may call. */
        export interface Methods {
        "#
    .to_owned();
    for method in methods.iter().filter(|method| method["sender"] == "client") {
        let result = notation(&method["result"], Style::Method);
        let body = format!("{{ params: {}; result: {result} }}", params(method));
        source += &format!("{}{}: {body};\n", comment(method), method["name"]);
    }
    source += "}\n\n/** What the server asks, and waits for. */\nexport interface Questions {\n";
    for method in requests {
        let result = notation(&method["result"], Style::Answer);
        let handler = format!("Handler<{}, {result}>", params(method));
        source += &format!("{}{}: {handler};\n", comment(method), short(method));
    }
    source +=
        "}\n\n/** What the server tells, and does not wait for. */\nexport interface News {\n";
    for method in news {
        source +=
            &format!("{}{}(params: {}): void;\n", comment(method), short(method), params(method));
    }
    let declared = methods.iter().filter(|method| method["declared"] == true);
    let unanswered = requests.iter().filter(|method| method["result"]["type"] == "null");
    let declared: Value = declared.map(short).collect();
    let unanswered: Value = unanswered.map(|method| short(method)).collect();
    format!(
        "{source}}}

        /** The methods that the server must be told an agent has. */
        export const DECLARED = {declared} as const;

        /** Whatever an agent happens to return from these is not sent. */
        export const WITHOUT_ANSWER: ReadonlySet<string> = new Set({unanswered});"
    )
}

fn table(methods: &[&Value]) -> String {
    let mut table =
        "| Method | What it does | Parameters | Result |\n|---|---|---|---|\n".to_owned();
    for method in methods {
        let mut params = Vec::new();
        for (field, schema) in fields(&method["params"], Style::Manual) {
            // The page says once that a parameter which may be left out may be null.
            let field =
                if field.contains("?:") { field.trim_end_matches(" | null") } else { &field };
            params.push(format!("`{field}` {}", description(schema)));
        }
        let result = match method.get("result") {
            Some(result) => format!("`{}`", notation(result, Style::Manual)),
            None => String::new(),
        };
        table += &row(&[
            &format!("`{}`", name(method)),
            description(method),
            &params.join("<br>"),
            &result,
        ]);
    }
    table
}

fn shape_table(definitions: &Value) -> String {
    let mut table = "| Shape | Definition |\n|---|---|\n".to_owned();
    for (name, schema) in definitions.as_object().into_iter().flatten() {
        table += &row(&[&format!("`{name}`"), &format!("`{}`", notation(schema, Style::Manual))]);
    }
    table
}

fn row(cells: &[&str]) -> String {
    let cells = cells.iter().map(|cell| cell.trim().replace('\n', " ").replace('|', "\\|"));
    format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
}
