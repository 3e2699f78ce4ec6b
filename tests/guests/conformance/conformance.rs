//! The extension that `tests/conformance` describes. The files beside this one are the same
//! extension in the other languages.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use carrel_guest::event::*;
use carrel_guest::{BusMessage, Context, Delivery, ErrorKind, Result, Value, json};
use futures_channel::oneshot;

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "session.read": "", "session.write": "", "session.control": "", "agent.send": "",
        "tools.register": "", "tools.gate": "", "ui": "", "bus": "", "env": "",
        "fs.read": "", "fs.write": "", "context.edit": "",
    },
}

thread_local! {
    static VISITS: Cell<u32> = const { Cell::new(0) };
    static SLEEPER: RefCell<Option<oneshot::Sender<String>>> = const { RefCell::new(None) };
    static ALARM: RefCell<Option<oneshot::Receiver<u32>>> = const { RefCell::new(None) };
}

async fn activate(ctx: Context) -> Result {
    // In one session, the tools and flags of the five would clash.
    if ctx.variable("CONFORMANCE_RELAY")?.is_some() {
        return relay(&ctx);
    }
    if ctx.variable("CONFORMANCE_LAZY")?.is_some() {
        return lazy(&ctx);
    }
    state(&ctx)?;
    naming(&ctx)?;
    tools(&ctx)?;
    commands(&ctx)?;
    overlapping(&ctx)
}

fn relay(ctx: &Context) -> Result {
    ctx.command("relay", "Starts a message round")
        .register(async |text, ctx| ctx.emit("to-ts", json!({"text": text, "via": "rust"})))?;
    let last = async |message: BusMessage, ctx: Context| ctx.notify(&message.data.to_string());
    ctx.listen("to-rust", last).map(drop)
}

fn lazy(ctx: &Context) -> Result {
    ctx.command("scan", "Reads a little of each entry").register(async |_, ctx| {
        let notes = ctx.custom_entries::<String>("note")?;
        ctx.notify(&format!("{} entries: {}", ctx.lazy_branch()?.count(), notes.join(" ")))
    })?;
    ctx.on_lazily("context", async |event, _| {
        let mut messages = Vec::new();
        for message in event.get("messages").items()? {
            if message.get("role").text()?.as_deref() == Some("custom") {
                continue;
            }
            let mut parts = Vec::new();
            for part in message.get("content").items()? {
                parts.push(match part.get("text").text()? {
                    Some(text) if text.contains("SECRET") => {
                        part.with("text", text.replace("SECRET", "hidden"))
                    }
                    _ => part.unchanged(),
                });
            }
            messages.push(message.with("content", parts));
        }
        Ok(json!({"messages": messages}))
    })
    .map(drop)
}

fn state(ctx: &Context) -> Result {
    let greeting = ctx.flag("greeting", "What to say", "Hello".to_owned())?;
    let loud = ctx.flag("loud", "Whether to shout", false)?;
    ctx.on(async |start: SessionStart, ctx| ctx.notify(&format!("start {}", start.reason)))?;
    ctx.command("flags", "Shows the flags").register(async move |_, ctx| {
        ctx.notify(&format!("greeting={} loud={}", greeting.get()?, loud.get()?))
    })?;
    ctx.command("idle", "Shows the idle state")
        .register(async |_, ctx| ctx.notify(&format!("idle={}", ctx.is_idle()?)))?;
    ctx.command("visit", "Counts its calls").register(async |_, ctx| {
        VISITS.set(VISITS.get() + 1);
        ctx.notify(&format!("visit {}", VISITS.get()))
    })
}

fn naming(ctx: &Context) -> Result {
    ctx.on(async |before: SessionBeforeMetadataChange, _| {
        Ok(match before.update.name.as_deref() {
            Some("secret") => Rename::cancel(),
            Some("wip") => Rename::to("draft"),
            _ => Rename::accept(),
        })
    })?;
    ctx.on(async |changed: SessionInfoChanged, ctx| match changed.name {
        Some(name) if name.starts_with("echo") => ctx.set_session_name(&format!("{name}!")),
        _ => Ok(()),
    })?;
    ctx.command("rename", "Renames").register(async |name, ctx| ctx.set_session_name(&name))?;
    ctx.command("name", "Shows the name")
        .register(async |_, ctx| ctx.notify(ctx.session_name()?.as_deref().unwrap_or("unnamed")))
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Count {
    to: u32,
}

fn tools(ctx: &Context) -> Result {
    ctx.on(async |call: ToolCall, ctx| {
        Ok(match call.input["command"].as_str().unwrap_or_default() {
            "throw" => return Err("the gate broke".into()),
            "crash" => panic!("the gate crashed"),
            command if command.starts_with("peek ") => {
                drop(ctx.files().read_to_string(&command["peek ".len()..]));
                Verdict::allow()
            }
            command if command.contains("rm -rf") => Verdict::block(format!("not {command}")),
            command if command.starts_with("sudo") && !ctx.confirm("As root?", command).await? => {
                Verdict::block("declined")
            }
            _ => Verdict::allow(),
        })
    })?;
    ctx.tool("count", "Counts aloud").register(async |count: Count, ctx| {
        for number in 1..=count.to {
            ctx.report_progress(format!("at {number}"))?;
        }
        Ok(format!("counted to {}, idle={}", count.to, ctx.is_idle()?))
    })?;
    let background = ctx.clone();
    ctx.tool("linger", "Ignores an abort").register(async move |_: Value, ctx| {
        ctx.report_progress("waiting")?;
        background.sleep(Duration::from_secs(600)).await?;
        Ok("late")
    })?;
    ctx.tool("stall", "Waits to be aborted").register(async |_: Value, ctx| {
        ctx.report_progress("waiting")?;
        match ctx.sleep(Duration::from_secs(600)).await {
            Err(error) if *error.kind() == ErrorKind::Cancelled => ctx.notify("tidied up")?,
            other => other?,
        }
        Ok("stopped")
    })
}

fn commands(ctx: &Context) -> Result {
    ctx.command("order", "Asks twice").register(async |_, ctx| {
        let Some(drink) = ctx.select("Which drink?", ["tea", "coffee"]).await? else {
            return ctx.notify("nothing");
        };
        let name = ctx.input("For whom?", None).await?;
        ctx.notify(&format!("{drink} for {}", name.as_deref().unwrap_or("nobody")))
    })?;
    ctx.command("save", "Writes saved.txt")
        .register(async |text, ctx| ctx.files().write("saved.txt", text))?;
    ctx.command("read", "Shows a file").register(async |path, ctx| {
        ctx.notify(&match ctx.files().read_to_string(path) {
            Ok(text) => text.trim_end().to_owned(),
            Err(error) if error.code() == Some("ENOENT") => "no such file".to_owned(),
            Err(error) if matches!(error.kind(), ErrorKind::Denied { .. }) => "denied".to_owned(),
            Err(error) => return Err(error),
        })
    })?;
    ctx.command("leave", "Starts a new session, then writes to the old").register(
        async |how, ctx| {
            ctx.new_session(None).await?;
            match ctx.append_entry("late", ()).map_err(|error| error.kind().clone()) {
                Err(ErrorKind::Stale { ended_by, .. }) if how == "aloud" => {
                    Err(format!("stale after {ended_by}").into())
                }
                _ => Ok(()),
            }
        },
    )?;
    ctx.command("late", "Counts what was written late").register(async |_, ctx| {
        ctx.notify(&format!("{} late", ctx.custom_entries::<Value>("late")?.len()))
    })?;
    ctx.command("crash", "Traps").register(async |_, _| panic!("the command crashed"))
}

fn overlapping(ctx: &Context) -> Result {
    ctx.on(async |start: BeforeAgentStart, _| {
        SLEEPER.take().map(|sleeper| sleeper.send(start.prompt));
        Ok(())
    })?;
    ctx.command("prompt", "Starts a turn, and waits for it").register(async |text, ctx| {
        ctx.send_user_message(&text, Delivery::default())?;
        ctx.wait_for_idle().await?;
        ctx.notify("idle again")
    })?;
    ctx.command("sleep", "Starts a turn, whose handler wakes it").register(async |text, ctx| {
        let (sleeper, woken) = oneshot::channel();
        SLEEPER.set(Some(sleeper));
        ctx.send_user_message(&text, Delivery::default())?;
        ctx.notify(&format!("woken by {}", woken.await.map_err(|_| "never woken")?))
    })?;
    ctx.command("wind", "Sets a timer that outlasts this call").register(async |_, ctx| {
        let (bell, alarm) = oneshot::channel();
        ALARM.set(Some(alarm));
        ctx.spawn(async move |ctx| {
            ctx.sleep(Duration::from_millis(20)).await?;
            bell.send(20).map_err(|_| "nobody listens".into())
        });
        Ok(())
    })?;
    ctx.command("alarm", "Waits for that timer").register(async |_, ctx| {
        let alarm = ALARM.take().ok_or("not wound")?;
        ctx.notify(&format!("rang after {} ms", alarm.await.map_err(|_| "never rang")?))
    })
}
