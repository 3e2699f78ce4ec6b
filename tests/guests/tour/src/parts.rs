//! The methods of a context, a few at a time.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use carrel_guest::event::{AgentEnd, Timing};
use carrel_guest::files::{EMBEDDED, STORAGE};
use carrel_guest::program::ChildEvent;
use carrel_guest::*;
use futures_util::future::{AbortHandle, Abortable, pending};

use crate::{events, network};

const MOMENT: Duration = Duration::from_millis(1);
const AGES: Duration = Duration::from_secs(3600);

pub(crate) async fn visit(ctx: &Context, part: &str, with: &str) -> Result<Value> {
    match part {
        "events" => events::print_all(ctx).map(Value::from),
        "answers" => events::answer_all(ctx).map(Value::from),
        "session" => session(ctx),
        "history" => history(ctx),
        "dialogs" => dialogs(ctx).await,
        "models" => models(ctx).await,
        "tools" => tools(ctx).await,
        "messages" => messages(ctx).map(Value::from),
        "bus" => bus(ctx).await,
        "tasks" => tasks(ctx).await,
        "files" => files(ctx),
        "programs" => programs(ctx).await,
        "http" => http(ctx, with).await,
        "servers" => network::servers(ctx).await,
        "web-socket" => network::web_socket(ctx, with).await,
        "fork" => fork(ctx).await.map(Value::from),
        "timing" => {
            let subscription = Cell::new(None);
            let subscription = Rc::new(subscription);
            let own = Rc::clone(&subscription);
            subscription.set(Some(ctx.on(async move |event: Timing<AgentEnd>, _| {
                println!("{event:?}");
                own.take().map_or(Ok(()), event::Subscription::cancel)
            })?));
            Ok(Value::Null)
        }
        "denied" => Ok(json!(format!("{:?}", ctx.variable("HOME").unwrap_err().kind()))),
        "error" => Ok(with.parse::<u8>()?.into()),
        _ => panic!("there is no part {part}"),
    }
}

fn session(ctx: &Context) -> Result<Value> {
    let loud = ctx.flag("loud", "", false)?.get()?;
    let word = ctx.flag("word", "", "hi".to_owned())?;
    let unset = ctx.flag("unset", "", None)?;
    let info = ctx.session()?;
    ctx.set_session_name("toured")?;
    ctx.log(Level::Warning, "logged");
    Ok(json!({
        "flags": [loud, word.get()?, unset.get()?],
        "info": [info.id, info.cwd, info.mode, info.has_ui],
        "state": [ctx.is_idle()?, ctx.has_pending_messages()?, ctx.context_usage()?.is_some()],
        "name": ctx.session_name()?,
        "os": ctx.platform()?.os,
    }))
}

fn history(ctx: &Context) -> Result<Value> {
    ctx.append_entry("tour", [1, 2])?;
    let id = ctx.leaf_id()?.ok_or("no leaf")?;
    ctx.append_entry("other", "text")?;
    ctx.set_label(&id, Some("here"))?;
    let entry = ctx.entry(&id)?.ok_or("no entry")?;
    let messages = ctx.branch()?.into_iter().filter_map(Entry::into_message);
    Ok(json!({
        "kinds": ctx.entries()?.iter().map(Entry::kind).collect::<Vec<_>>(),
        "texts": messages.map(|message| message.text()).collect::<Vec<_>>(),
        "data": [entry.custom_data("tour"), ctx.custom_entries::<Vec<u8>>("tour")?],
        "header": ctx.header()?["type"],
        "prompt": ctx.system_prompt()?,
    }))
}

async fn dialogs(ctx: &Context) -> Result<Value> {
    ctx.notify_warning("careful")?;
    ctx.set_status("key", "busy").and(ctx.clear_status("key"))?;
    ctx.set_widget("key", ["line"], Placement::BelowEditor).and(ctx.clear_widget("key"))?;
    ctx.set_title("title").and(ctx.set_editor_text("draft"))?;
    ctx.set_hint("workingMessage", "touring")?;
    Ok(json!([
        ctx.confirm("sure?", "").await?,
        ctx.select("which?", ["a", "b"]).await?,
        ctx.input("what?", Some("hint")).await?,
        ctx.editor("edit", "text").await?,
        ctx.confirm("timed", "").timeout(MOMENT).await?,
        ctx.timeout(MOMENT, ctx.confirm("dropped", "")).await.unwrap_err().code(),
    ]))
}

async fn models(ctx: &Context) -> Result<Value> {
    let other = ctx.models(Catalogue::All)?.pop().ok_or("no models")?;
    let changed = ctx.set_model(other.provider(), other.id()).await?;
    ctx.set_thinking_level(ThinkingLevel::ExtraHigh)?;
    let model = ctx.model()?.ok_or("no model")?;
    let request =
        ModelRequest::new([Message::user("hello")]).system_prompt("be brief").max_tokens(9);
    let answer = ctx.complete(&model, request).await?;
    Ok(json!([changed, model.name(), ctx.thinking_level()?, answer.role(), answer.text()]))
}

async fn tools(ctx: &Context) -> Result<Value> {
    let output = ctx.execute_tool("bash", json!({"command": "ls"})).await?;
    ctx.set_active_tools(["visit"])?;
    Ok(json!({
        "tools": ctx.tools()?.iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        "commands": ctx.commands()?.iter().map(|command| &command.name).collect::<Vec<_>>(),
        "active": ctx.active_tools()?,
        "output": output.content[0].as_text(),
    }))
}

fn messages(ctx: &Context) -> Result {
    ctx.send_message(CustomMessage::new("tour", "one"), Delivery::next_turn())?;
    ctx.send_user_message("two", Delivery::steer())?;
    ctx.send_user_parts(&[Part::text("three")], Delivery::follow_up())
}

/// The tool waits on nothing of the host's, and another call wakes it.
async fn bus(ctx: &Context) -> Result<Value> {
    let (wake, woken) = AbortHandle::new_pair();
    let heard = Rc::new(Cell::new(Value::Null));
    let slot = Rc::clone(&heard);
    ctx.listen("tour", async move |message: BusMessage<u8>, _| {
        slot.set(json!([message.channel, message.data, message.sender, message.own]));
        wake.abort();
        Ok(())
    })?;
    ctx.emit("tour", 7)?;
    Abortable::new(pending::<()>(), woken).await.unwrap_err();
    Ok(heard.take())
}

async fn tasks(ctx: &Context) -> Result<Value> {
    let rounds = Rc::new(Cell::new(0));
    let counter = Rc::clone(&rounds);
    let task = ctx.every(MOMENT, async move |_| {
        counter.set(counter.get() + 1);
        Ok(())
    });
    while rounds.get() < 2 {
        ctx.sleep(MOMENT).await?;
    }
    task.cancel();
    let at_cancel = rounds.get();
    // More than an instance may have waiting, were a dropped timer not given back.
    for _ in 0..1100 {
        ctx.timeout(AGES, ctx.sleep(Duration::ZERO)).await?;
    }
    ctx.spawn(async |ctx| {
        ctx.wait_for_idle().await?;
        Err("late news".into())
    });
    Ok(json!(rounds.get() == at_cancel))
}

fn files(ctx: &Context) -> Result<Value> {
    let files = ctx.files();
    files.create_dir_all("a/b").and(files.create_dir("a/c"))?;
    files.write("a/one", "hello").and(files.append("a/one", " world"))?;
    files.write_at("a/one", 0, "J").and(files.set_len("a/one", 7))?;
    files.set_mode("a/one", 0o600).and(files.rename("a/one", "a/two"))?;
    files.remove_dir("a/c").and(files.write(format!("{STORAGE}/kept"), [0xff]))?;
    let metadata = files.metadata("a/two")?;
    let seen = json!({
        "text": [files.read_to_string("a/two")?, String::from_utf8(files.read_at("a/two", 1, 2)?)?],
        "metadata": [metadata.size, metadata.mode & 0o777],
        "names": files.read_dir("a")?.iter().map(|entry| &entry.name).collect::<Vec<_>>(),
        "again": files.create_new("a/two", "").unwrap_err().code(),
        "binary": files.read_to_string(format!("{STORAGE}/kept")).unwrap_err().code(),
        "embedded": files.read_to_string(format!("{EMBEDDED}/notes/manifest.toml"))?.lines().nth(1),
    });
    files.remove_file("a/two").and(files.remove_dir_all("a"))?;
    Ok(json!([seen, files.exists("a")?]))
}

async fn programs(ctx: &Context) -> Result<Value> {
    let shell = |script: &str| ctx.program("sh").arg("-c").arg(script);
    let child = ctx.program("cat").spawn()?;
    child.write("streamed").await?;
    child.close_input()?;
    let mut streamed = Vec::new();
    while let Some(event) = child.next_event().await? {
        match event {
            ChildEvent::Stdout(bytes) => streamed.extend(bytes),
            ChildEvent::Exited(status) => streamed.extend(format!(", {status}").bytes()),
            other => panic!("{other:?}"),
        }
    }
    Ok(json!([
        shell("echo $WORD").env("WORD", "set").output().await?.text()?,
        ctx.program("cat").output_blocking("blocking")?.text()?,
        shell("echo oh >&2; exit 3").output().await?.text().unwrap_err().to_string(),
        shell("sleep 600").timeout(MOMENT).output().await?.status.to_string(),
        String::from_utf8(streamed)?,
    ]))
}

async fn http(ctx: &Context, url: &str) -> Result<Value> {
    let response = ctx.request("POST", url).header("x-tour", "1").json([1, 2]).send().await?;
    let head = json!([response.status(), response.header("Content-Type")]);
    Ok(json!([head, response.error_for_status()?.json::<Value>().await?]))
}

async fn fork(ctx: &Context) -> Result {
    let Replacement::Done(Some(next)) = ctx.fork(ForkPoint::Leaf).await? else {
        return Err("the fork gave no context".into());
    };
    next.notify(&format!("{:?}", ctx.is_idle().unwrap_err().kind()))
}
