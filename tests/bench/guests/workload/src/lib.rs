//! Whatever the benchmarks need of a guest besides gating.

use std::time::Duration;

use carrel_guest::event::{ModelContext, ToolCall, Verdict};
use carrel_guest::{Context, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: { "tools.gate": "to be told what to do", "session.read": "to observe the context" },
}

async fn activate(ctx: Context) -> Result {
    ctx.on(async |_: ModelContext, _| Ok(()))?;
    ctx.on(async |call: ToolCall, ctx| {
        match call.tool_name.as_str() {
            "ask" => {
                for _ in 0..call.input["count"].as_u64().unwrap_or_default() {
                    ctx.is_idle()?;
                }
            }
            "spin" => loop {
                std::hint::spin_loop();
            },
            "timer" => drop(ctx.every(Duration::from_secs(60), async |_| Ok(()))),
            "trap" => panic!("asked to"),
            _ => {}
        }
        Ok(Verdict::allow())
    })?;
    Ok(())
}
