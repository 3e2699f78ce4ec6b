//! Uses each part of the Rust SDK. The tool `visit` runs one part, and gives what it saw as details.

mod events;
mod network;
mod parts;

use std::time::Duration;

use carrel_guest::{Completion, Context, Result, ToolOutput, Value, json};
use schemars::JsonSchema;
use serde::Deserialize;

carrel_guest::extension! {
    activate: activate,
    name: "The \"tour\"",
    version: "2.0.0",
    capabilities: {
        "session.read": "to \\ read", "session.write": "", "session.control": "", "agent.send": "",
        "context.edit": "", "tools.register": "", "tools.gate": "", "tools.control": "",
        "model": "", "provider": "", "ui": "", "bus": "", "fs.read": "", "fs.write": "",
        "env": "", "exec": "", "net": "", "net.listen": "",
    },
    files: { "notes/manifest.toml": "../Cargo.toml" },
}

#[derive(Deserialize, JsonSchema)]
struct Visit {
    /// Which part of the SDK to use.
    part: String,
    #[serde(default)]
    with: String,
}

async fn activate(ctx: Context) -> Result {
    ctx.tool("visit", "Uses one part of the SDK")
        .label("Visit")
        .prepare_arguments(|arguments| match arguments.get("old-part") {
            Some(part) => json!({"part": part}),
            None => arguments,
        })
        .register(async |visit: Visit, ctx| {
            let seen = parts::visit(&ctx, &visit.part, &visit.with).await?;
            Ok(ToolOutput::text("visited").with_details(seen))
        })?;
    ctx.tool("wait", "Reports progress, then waits to be aborted").register(
        async |_: Value, ctx| {
            ctx.report_progress(format!(
                "{} {}",
                ctx.tool_call_id().unwrap_or("?"),
                ctx.is_aborted()?
            ))?;
            ctx.aborted().await?;
            println!("aborted {}", ctx.is_aborted()?);
            Ok("stopped")
        },
    )?;
    ctx.command("visit", "Uses one part of the SDK")
        .complete(async |prefix, _| Ok(vec![Completion::new(prefix + "ing", "more")]))
        .register(async |part, ctx| parts::visit(&ctx, &part, "").await.map(drop))?;
    ctx.on_shortcut("ctrl+alt+t", "Says so", async |ctx| {
        ctx.sleep(Duration::ZERO).await?;
        ctx.notify("pressed")
    })
}
