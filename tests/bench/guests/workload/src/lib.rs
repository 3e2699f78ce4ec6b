//! Whatever the benchmarks need of a guest besides gating.

use std::time::Duration;

use carrel_guest::event::{ModelContext, ToolCall, Verdict};
use carrel_guest::{Context, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "tools.gate": "to be told what to do",
        "session.read": "to observe the context",
        "exec": "to time programs",
        "fs.read": "for those programs",
    },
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
            "run" => {
                let mut words = call.input["line"].as_str().unwrap_or_default().split(' ');
                let program = ctx.program(words.next().unwrap_or_default()).args(words);
                return Ok(Verdict::block(format!("printed {}", program.output().await?.text()?)));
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
