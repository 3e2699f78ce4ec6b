//! The gate as an Extism plug-in.

use extism_pdk::{FnResult, plugin_fn};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolCall {
    tool_name: String,
    input: Value,
}

#[plugin_fn]
pub fn tool_call(payload: String) -> FnResult<String> {
    let call: ToolCall = serde_json::from_str(&payload)?;
    let command = call.input["command"].as_str().unwrap_or_default();
    if call.tool_name == "bash" && command.contains("rm -rf") {
        return Ok(json!({"block": true, "reason": "rm -rf is not allowed"}).to_string());
    }
    Ok(String::new())
}
