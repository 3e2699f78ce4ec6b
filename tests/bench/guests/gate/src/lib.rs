//! The gate that is measured. Its twins are `extism-gate`, `gate.ts` and `python`.

use carrel_guest::event::{ToolCall, Verdict};
use carrel_guest::{Context, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: { "tools.gate": "to block rm -rf" },
}

async fn activate(ctx: Context) -> Result {
    ctx.on(async |call: ToolCall, _| {
        let command = call.input["command"].as_str().unwrap_or_default();
        if call.tool_name == "bash" && command.contains("rm -rf") {
            return Ok(Verdict::block("rm -rf is not allowed"));
        }
        Ok(Verdict::allow())
    })?;
    Ok(())
}
