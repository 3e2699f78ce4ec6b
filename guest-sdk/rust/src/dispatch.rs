//! The component's exports, and the table of the callbacks that they run.

use std::cell::{Cell, OnceCell, RefCell};
use std::marker::PhantomData;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{Either, LocalBoxFuture, select};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::exports::carrel::extension::guest::{Failure, Guest};
use crate::bindings::host::{log, types};
use crate::context::{Call, from_json, to_json};
use crate::{Context, Error, ErrorKind, Result};

/// How long an aborted call has for an answer of its own: half of the default `grace-time`.
const DETACH_DELAY: Duration = Duration::from_secs(1);

/// What the host names a callback by.
#[derive(PartialEq)]
pub(crate) enum Key {
    Handler(u32),
    Tool(String),
    Command(String),
    PrepareArguments(String),
    CompleteCommand(String),
    Shortcut(String),
    Shell(u32),
}

/// Takes text and gives JSON, so that only the types which an extension uses are compiled in.
pub(crate) type Callback = Rc<dyn Fn(String, Context) -> LocalBoxFuture<'static, Result<String>>>;

thread_local! {
    static ROOT: OnceCell<Context> = const { OnceCell::new() };
    // An extension has a handful, which a list finds sooner than a map.
    static CALLBACKS: RefCell<Vec<(Key, Callback)>> = const { RefCell::new(Vec::new()) };
    static LAST_ID: Cell<u32> = const { Cell::new(0) };
}

/// The context that `activate` was given, once it has been called.
pub(crate) fn root() -> Option<Context> {
    ROOT.with(|root| root.get().cloned())
}

pub(crate) fn next_id() -> u32 {
    LAST_ID.set(LAST_ID.get() + 1);
    LAST_ID.get()
}

pub(crate) fn insert(key: Key, callback: Callback) {
    remove(&key);
    CALLBACKS.with_borrow_mut(|callbacks| callbacks.push((key, callback)));
}

/// Hands the callback back, so that what it captured is dropped with the table unborrowed.
pub(crate) fn remove(key: &Key) -> Option<Callback> {
    CALLBACKS.with_borrow_mut(|callbacks| {
        let index = callbacks.iter().position(|(known, _)| known == key)?;
        Some(callbacks.swap_remove(index).1)
    })
}

/// A callback that is given its input as it came.
pub(crate) fn text_callback<R: Serialize>(
    handler: impl AsyncFn(String, Context) -> Result<R> + 'static,
) -> Callback {
    let handler = Rc::new(handler);
    Rc::new(move |input, ctx| {
        let handler = Rc::clone(&handler);
        Box::pin(async move { to_json(&handler(input, ctx).await?) })
    })
}

/// A callback whose input is JSON. `what` names that input, should it not be a `T`.
pub(crate) fn json_callback<T: DeserializeOwned, R: Serialize>(
    what: &'static str,
    handler: impl AsyncFn(T, Context) -> Result<R> + 'static,
) -> Callback {
    text_callback(async move |text, ctx| {
        let input = from_json(&text).map_err(|error| error.context(what))?;
        // A payload can be megabytes, and the handler may wait for a long time.
        drop(text);
        handler(input, ctx).await
    })
}

async fn run(
    key: Key,
    id: u32,
    tool_call_id: Option<String>,
    input: String,
) -> Result<Option<String>, Failure> {
    let callback = match key {
        // Each answer to `user_bash` runs one command.
        Key::Shell(_) => remove(&key),
        _ => CALLBACKS.with_borrow(|callbacks| {
            callbacks.iter().find(|(known, _)| *known == key).map(|(_, found)| Rc::clone(found))
        }),
    };
    let call = Rc::new(Call { id: Cell::new(id), tool_call_id });
    let ctx = ROOT.with(|root| root.get().map(|root| root.with_call(Some(Rc::clone(&call)))));
    let answer = match (callback, ctx, key) {
        (Some(callback), Some(ctx), _) => {
            detach_after_abort(callback(input, ctx.clone()), ctx).await
        }
        // The event was already on its way when the subscription was cancelled.
        (None, _, Key::Handler(_)) => return Ok(None),
        _ => Err(unknown()),
    };
    call.id.set(0);
    answer.map(|json| Some(json).filter(|json| json != "null")).map_err(Error::into_failure)
}

/// Waits for `work`. If it is still waiting a moment after an abort, it goes on in the background,
/// because the host would end the instance over a call that does not return.
async fn detach_after_abort(
    mut work: LocalBoxFuture<'static, Result<String>>,
    ctx: Context,
) -> Result<String> {
    let abandoned = async {
        ctx.aborted().await?;
        // Without timers there is no moment to give.
        let _ = ctx.with_call(None).sleep(DETACH_DELAY).await;
        Ok::<(), Error>(())
    };
    match select(&mut work, pin!(abandoned)).await {
        Either::Left((answer, _)) => return answer,
        // A command that has outlived its epoch can no longer be told.
        Either::Right((Err(_), rest)) => return rest.await,
        Either::Right((Ok(()), _)) => {}
    }
    ctx.spawn(async move |_| match work.await {
        Err(error) if *error.kind() != ErrorKind::Cancelled => Err(error),
        _ => Ok(()),
    });
    let message = "it was aborted, and goes on in the background";
    Err(Error::new(ErrorKind::Cancelled, message.to_owned()))
}

fn unknown() -> Error {
    Error::new(ErrorKind::Unsupported, "the extension registered no such callback".to_owned())
}

fn hook_key(hook: &str, payload: &str) -> Result<Key> {
    let payload: Value = from_json(payload)?;
    let text = |field: &str| payload[field].as_str().unwrap_or_default().to_owned();
    match hook {
        "prepare-arguments" => Ok(Key::PrepareArguments(text("tool"))),
        "complete-command" => Ok(Key::CompleteCommand(text("command"))),
        "shortcut" => Ok(Key::Shortcut(text("key"))),
        "bash-operations" => {
            let id = payload["id"].as_u64().and_then(|id| u32::try_from(id).ok());
            id.map(Key::Shell).ok_or_else(unknown)
        }
        _ => Err(unknown()),
    }
}

fn report_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let text = panic.payload_as_str().unwrap_or("a value that is not text");
    let message = match panic.location() {
        Some(location) => format!("panicked at {location}: {text}"),
        None => format!("panicked: {text}"),
    };
    if let Some(root) = root() {
        // If this is refused, the trap that follows is still reported.
        let _ = log::report_panic(root.raw(), &message);
    }
}

/// Names the author's `activate` function.
pub trait Activate: 'static {
    /// Runs it.
    fn activate(ctx: Context) -> impl Future<Output = Result>;
}

/// The exports of the extension whose `activate` is `A`.
pub struct Exports<A>(PhantomData<A>);

impl<A: Activate> Guest for Exports<A> {
    async fn activate(raw: types::Context) -> Result<(), Failure> {
        let ctx = ROOT.with(|root| root.get_or_init(|| Context::new(raw)).clone());
        std::panic::set_hook(Box::new(report_panic));
        #[cfg(feature = "log")]
        crate::log::install();
        #[cfg(target_os = "wasi")]
        crate::library::enter_folder(&ctx).map_err(|error| Error::from(error).into_failure())?;
        A::activate(ctx).await.map_err(Error::into_failure)
    }

    async fn handle_event(
        call: u32,
        handler: u32,
        _name: String,
        payload: String,
    ) -> Result<Option<String>, Failure> {
        run(Key::Handler(handler), call, None, payload).await
    }

    async fn run_tool(
        call: u32,
        name: String,
        tool_call_id: String,
        arguments: String,
    ) -> Result<String, Failure> {
        let output = run(Key::Tool(name), call, Some(tool_call_id), arguments).await?;
        Ok(output.unwrap_or_default())
    }

    async fn run_command(call: u32, name: String, arguments: String) -> Result<(), Failure> {
        run(Key::Command(name), call, None, arguments).await?;
        Ok(())
    }

    async fn run_hook(call: u32, hook: String, payload: String) -> Result<Option<String>, Failure> {
        let key = hook_key(&hook, &payload).map_err(Error::into_failure)?;
        run(key, call, None, payload).await
    }
}
