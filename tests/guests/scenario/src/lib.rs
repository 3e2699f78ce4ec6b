//! The kind of extension that breaks on a host without epochs. It uses only what Pi offers too, and
//! speaks by printing lines, so that the tests can run the same extension in another language.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use carrel_guest::event::*;
use carrel_guest::{Context, ErrorKind, Result, Value, json};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "session.read": "", "session.write": "", "session.control": "", "tools.register": "",
        "tools.gate": "", "provider": "", "ui": "",
    },
}

const MOMENT: Duration = Duration::from_millis(1);

thread_local! {
    static FIRST: OnceCell<Context> = const { OnceCell::new() };
    static UNLOCKED: Cell<bool> = const { Cell::new(false) };
    static COUNT: Cell<u32> = const { Cell::new(0) };
}

/// The first context that a handler was given.
fn first(ctx: &Context) -> Context {
    FIRST.with(|first| first.get_or_init(|| ctx.clone()).clone())
}

async fn activate(ctx: Context) -> Result {
    let step = ctx.flag("step", "Names the session in what is printed", "none".to_owned())?;
    let state = move |ctx: &Context| -> Result<String> {
        Ok(format!("step={} idle={}", step.get()?, first(ctx).is_idle()?))
    };
    let state_at_end = state.clone();
    ctx.on(async move |start: SessionStart, ctx| {
        println!("start {} {}", start.reason, state(&ctx)?);
        Ok(())
    })?;
    ctx.on(async move |_: AgentEnd, ctx| {
        println!("end {}", state_at_end(&ctx)?);
        Ok(())
    })?;
    ctx.on(async |end: SessionShutdown, ctx| {
        println!("shutdown {} {}", end.reason, ctx.session()?.id);
        Ok(())
    })?;
    ctx.on(async |_: BeforeAgentStart, ctx| {
        println!("prompt {}", ctx.session()?.id);
        Ok(())
    })?;
    ctx.on(async |compact: SessionCompact, ctx| {
        ctx.sleep(MOMENT).await?;
        let session = ctx.session()?;
        println!("compacted {} {} {}", compact.reason, session.id, session.cwd.display());
        match compact.compaction_entry.summary() {
            Some("throw") => Err("the summary is unusable".into()),
            _ => Ok(()),
        }
    })?;
    guards(&ctx)?;
    tools(&ctx)?;
    commands(&ctx)
}

fn guards(ctx: &Context) -> Result {
    ctx.on(async |call: ToolCall, _| match call.tool_name.as_str() {
        "bash" if call.input["command"] == "throw" => Err("the gate broke".into()),
        "bash" if !UNLOCKED.get() => Ok(Verdict::block("locked")),
        _ => Ok(Verdict::allow()),
    })?;
    ctx.on(async |mut request: BeforeProviderRequest, ctx| {
        ctx.is_idle()?;
        if request.payload["model"] == "throw" {
            return Err("the cap broke".into());
        }
        request.payload["max_tokens"] = json!(100);
        Ok(request.payload)
    })?;
    Ok(())
}

fn tools(ctx: &Context) -> Result {
    ctx.tool("count", "Counts its calls").register(async |_: Value, _| {
        COUNT.set(COUNT.get() + 1);
        Ok(COUNT.get().to_string())
    })?;
    ctx.tool("hold", "Waits for the test").register(async |_: Value, ctx| {
        hold(&ctx).await?;
        Ok("held")
    })
}

async fn hold(ctx: &Context) -> Result {
    ctx.confirm("hold", "").await?;
    ctx.append_entry("held", ())
}

fn commands(ctx: &Context) -> Result {
    ctx.command("hold", "Waits for the test").register(async |_, ctx| hold(&ctx).await)?;
    ctx.command("allow", "Unlocks the gate").register(async |_, _| {
        UNLOCKED.set(true);
        Ok(())
    })?;
    ctx.command("rename", "Renames through the first context")
        .register(async |name, ctx| first(&ctx).set_session_name(&name))?;
    ctx.command("leave", "Starts a new session, then uses the old").register(async |_, ctx| {
        ctx.new_session(None).await?;
        // A stale instance cannot print, so the command's failure carries the news.
        Err(match ctx.set_session_name("late").map_err(|error| error.kind().clone()) {
            Err(ErrorKind::Stale { ended_by, .. }) => format!("stale after {ended_by}").into(),
            other => format!("{other:?}").into(),
        })
    })?;
    ctx.command("tick", "Writes entries for ever").register(async |_, ctx| {
        ctx.every(10 * MOMENT, async |ctx| ctx.append_entry("tick", ()));
        Ok(())
    })?;
    ctx.command("renames", "Subscribes handlers that rename").register(renames)
}

async fn renames(how: String, ctx: Context) -> Result {
    let waits = how == "await";
    let on_change = |suffix: &'static str| {
        ctx.on(async move |changed: SessionInfoChanged, ctx| {
            let name = changed.name.unwrap_or_default();
            println!("changed {name}");
            if waits {
                ctx.sleep(MOMENT).await?;
            }
            ctx.set_session_name(&format!("{name}{suffix}"))
        })
    };
    let propose = |suffix: &'static str| {
        ctx.on(async move |before: SessionBeforeMetadataChange, ctx| {
            let name = before.update.name.unwrap_or_default();
            println!("before {name} was {}", ctx.session_name()?.as_deref().unwrap_or("unnamed"));
            match name.as_str() {
                "cancel-a" => Ok(Rename::cancel()),
                "write" => ctx.set_session_name("written").map(|()| Rename::accept()),
                "write-cancel" => ctx.set_session_name("written").map(|()| Rename::cancel()),
                _ => Ok(Rename::to(&format!("{name}{suffix}"))),
            }
        })
    };
    match how.as_str() {
        "write" | "await" => on_change("-a").and(on_change("-b")).map(drop),
        "chain" => propose("-a").and(propose("-b")).map(drop),
        "timer" => {
            let name_again = async |changed: SessionInfoChanged, ctx: Context| {
                ctx.spawn(async move |ctx| {
                    // Writes until one lands outside a round of handlers, and so starts the next.
                    let mut name = changed.name.unwrap_or_default();
                    loop {
                        ctx.sleep(MOMENT).await?;
                        name.push('+');
                        ctx.set_session_name(&name)?;
                    }
                });
                Ok(())
            };
            ctx.on(name_again).map(drop)
        }
        _ => Err("say write, await, chain or timer".into()),
    }
}
