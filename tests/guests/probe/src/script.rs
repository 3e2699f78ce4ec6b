//! Runs steps.
//!
//! | Step | Does |
//! |---|---|
//! | `["on", EVENT, STEPS]`, `["on-timing", ...]`, `["on-lazily", ...]`, `["listen", CHANNEL, STEPS]` | Subscribes, and gives the handler's number |
//! | `["tool", NAME, STEPS?]`, `["command", NAME, STEPS?]` | Registers; without steps, it runs those that it is called with |
//! | `["hook", NAME, STEPS]` | Says what `run-hook` does |
//! | `["spawn", STEPS]` | Runs them in the background |
//! | `["repeat", N, STEPS]` | Runs them until the last one is refused, and gives its result with `rounds` |
//! | `["race", N, STEPS]` | Runs N copies at once, gives the result of the first to end, and drops the rest |
//! | `["if", A, B, STEPS]` | Runs them if A equals B |
//! | `["with-next", STEPS]` | Runs them on the context that the last new, fork or switch gave |
//! | `["origin", {"call": N, "ticket": N}]` | Changes the origin of later imports |
//! | `["through-wasi"]` | Sends the later steps for files and the network through WASI |
//! | `["count"]` | Gives how often this instance has run this step |
//! | `["log", VALUE]` | Logs it as JSON |
//! | `["answer", VALUE]` | Sets what the call returns |
//! | `["fail", VALUE]`, `["check"]` | Ends the call with that error; with the last result, if that was refused |

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::{Value, json};

use crate::arguments::{Arguments, plain, resolve};
use crate::carrel::extension::types::{Context, Origin};
use crate::{Failure, imports, mischief, standard};

thread_local! {
    pub(crate) static ROOT: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) };
    pub(crate) static NEXT: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) };
    static STORED: RefCell<BTreeMap<String, Value>> = const { RefCell::new(BTreeMap::new()) };
    static HANDLERS: Cell<u32> = const { Cell::new(0) };
    static COUNT: Cell<u32> = const { Cell::new(0) };
}

pub(crate) fn stored(key: &str) -> Value {
    STORED.with_borrow(|stored| stored.get(key).cloned().unwrap_or_default())
}

fn store(key: String, steps: &Value) {
    STORED.with_borrow_mut(|stored| stored.insert(key, steps.clone()));
}

/// One call from the host, or one piece of background work.
#[derive(Clone)]
pub(crate) struct Run {
    ctx: Rc<Context>,
    origin: Origin,
    pub(crate) scope: Value,
    pub(crate) answer: Option<String>,
}

impl Run {
    pub(crate) fn new(call: u32, event: Value) -> Run {
        let ctx = ROOT.with_borrow(Clone::clone).expect("`activate` comes first");
        let scope = json!({"event": event, "results": [], "last": null, "round": 0});
        Run { ctx, origin: Origin { call, ticket: 0 }, scope, answer: None }
    }

    pub(crate) fn steps<'a>(
        &'a mut self,
        steps: &'a Value,
    ) -> LocalBoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            for step in steps.as_array().into_iter().flatten() {
                if let Some(result) = self.step(step).await? {
                    self.scope["last"] = result.clone();
                    self.scope["results"].as_array_mut().expect("a list").push(result);
                }
            }
            Ok(())
        })
    }

    /// Steps that only steer the script give no result.
    async fn step(&mut self, step: &Value) -> Result<Option<Value>, Failure> {
        let name = step[0].as_str().unwrap_or_else(|| panic!("{step} is not a step"));
        let first = || resolve(&step[1], &self.scope);
        match name {
            "on" | "on-timing" | "on-lazily" | "listen" => {
                return Ok(Some(self.subscribe(name, step).await));
            }
            "tool" | "command" => {
                store(format!("{name} {}", plain(&first())), &step[2]);
                let import = format!("registry.register-{name}");
                return Ok(Some(self.call(&import, &[json!({"name": step[1]})]).await));
            }
            "hook" => store(format!("hook {}", plain(&first())), &step[2]),
            "spawn" => self.spawn(step[1].clone()),
            "repeat" => return self.repeat(number(&step[1]), &step[2]).await.map(Some),
            "race" => return self.race(number(&step[1]), &step[2]).await.map(Some),
            "if" if first() == resolve(&step[2], &self.scope) => self.steps(&step[3]).await?,
            "if" => {}
            "with-next" => {
                let next = NEXT.with_borrow(Clone::clone).expect("no context has been given");
                let own = std::mem::replace(&mut self.ctx, next);
                self.steps(&step[1]).await?;
                self.ctx = own;
            }
            "origin" => {
                let written = Arguments::new(&[step[1].clone()], &self.scope);
                self.origin = written.record(0, json!(self.origin));
            }
            "count" => {
                COUNT.set(COUNT.get() + 1);
                return Ok(Some(json!({"ok": COUNT.get()})));
            }
            "log" => {
                drop(self.call("log.write", &["Info".into(), first().to_string().into()]).await)
            }
            "answer" => self.answer = Some(Arguments::new(&[step[1].clone()], &self.scope).json(0)),
            "fail" => return Err(failure(&first())),
            "check" if self.is_refused() => return Err(failure(&self.scope["last"])),
            "check" => {}
            "through-wasi" => standard::turn_on(&self.ctx),
            _ => return Ok(Some(self.call(name, &step.as_array().expect("a list")[1..]).await)),
        }
        Ok(None)
    }

    async fn call(&self, name: &str, written: &[Value]) -> Value {
        let arguments = Arguments::new(written, &self.scope);
        // WASI knows only the instance's own context.
        let is_own =
            ROOT.with_borrow(|root| root.as_ref().is_some_and(|it| Rc::ptr_eq(it, &self.ctx)));
        if name.contains('.') && is_own && standard::is_on() {
            standard::call(&self.ctx, self.origin, name, arguments).await
        } else if name.contains('.') {
            imports::call(&self.ctx, self.origin, name, &arguments).await
        } else {
            mischief::run(name, &arguments).await
        }
    }

    fn is_refused(&self) -> bool {
        self.scope["last"].get("error").is_some()
    }

    async fn subscribe(&self, how: &str, step: &Value) -> Value {
        HANDLERS.set(HANDLERS.get() + 1);
        let handler = HANDLERS.get();
        store(format!("handler {handler}"), &step[2]);
        let (import, interest) = match how {
            "listen" => ("bus.listen", Value::Null),
            "on-lazily" => ("registry.subscribe-lazily", 0.into()),
            "on" => ("registry.subscribe", "Content".into()),
            _ => ("registry.subscribe", "Timing".into()),
        };
        let result = self.call(import, &[step[1].clone(), handler.into(), interest]).await;
        if result.get("ok").is_some() { json!({"ok": handler}) } else { result }
    }

    fn spawn(&self, steps: Value) {
        let mut run = Run { origin: Origin { call: 0, ..self.origin }, ..self.fresh() };
        wit_bindgen::spawn_local(async move {
            if let Err(failure) = run.steps(&steps).await {
                run.call("log.report-error", &[failure.message.into()]).await;
            }
        });
    }

    async fn repeat(&self, rounds: u64, steps: &Value) -> Result<Value, Failure> {
        let mut run = self.fresh();
        let mut done = 0;
        while done < rounds {
            (run.scope["round"], run.scope["results"]) = (done.into(), json!([]));
            run.steps(steps).await?;
            if run.is_refused() {
                break;
            }
            done += 1;
        }
        run.scope["last"]["rounds"] = done.into();
        Ok(run.scope["last"].take())
    }

    async fn race(&self, copies: u64, steps: &Value) -> Result<Value, Failure> {
        let copy = async |round: u64| {
            let mut run = self.fresh();
            run.scope["round"] = round.into();
            run.steps(steps).await.map(|()| run.scope["last"].take())
        };
        let mut racing: FuturesUnordered<_> = (0..copies).map(copy).collect();
        racing.next().await.expect("a race needs a runner")
    }

    fn fresh(&self) -> Run {
        let mut run = self.clone();
        run.scope["results"] = json!([]);
        run
    }
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a count"))
}

fn failure(message: &Value) -> Failure {
    Failure { message: plain(message), trace: Some("at the probe".to_owned()) }
}
