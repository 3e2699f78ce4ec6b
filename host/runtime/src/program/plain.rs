//! A component that knows nothing of Carrel. Each function that it exports is a tool, and the host
//! plays the part of its SDK.

use std::future::poll_fn;
use std::task::Poll;

use carrel_contract::report::FailureKind;
use serde_json::{Value, json};
use wasmtime::Store;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, Val};

use super::schema::{object_schema, read_object, schema, write};
use crate::checkpoint::{Consent, Guest};
use crate::instance::{CpuMeter, Fault, Instance, Reply, Request};
use crate::wit::registry::Tool;

pub(super) struct Functions {
    tools: Vec<Function>,
    /// Those whose types JSON cannot hold.
    left_out: Vec<String>,
}

struct Function {
    tool: Tool,
    export: ComponentExportIndex,
    kind: ComponentFunc,
}

impl Functions {
    pub(super) fn find(component: &Component) -> wasmtime::Result<Functions> {
        let engine = component.engine();
        let mut found = Vec::new();
        for (name, export) in component.component_type().exports(engine) {
            match export.ty {
                ComponentItem::ComponentFunc(kind) => found.push((None, name.to_owned(), kind)),
                ComponentItem::ComponentInstance(interface) if !name.starts_with("wasi:") => {
                    for (function, export) in interface.exports(engine) {
                        if let ComponentItem::ComponentFunc(kind) = export.ty {
                            found.push((Some(name.to_owned()), function.to_owned(), kind));
                        }
                    }
                }
                _ => {}
            }
        }
        let mut functions = Functions { tools: Vec::new(), left_out: Vec::new() };
        for (interface, name, kind) in &found {
            let is_shared = found.iter().filter(|(_, other, _)| other == name).count() > 1;
            let parent = interface.as_deref().and_then(|it| component.get_export_index(None, it));
            let export = component.get_export_index(parent.as_ref(), name.as_str());
            match export.zip(describe(interface.as_deref(), name, is_shared, kind)) {
                Some((export, tool)) => {
                    functions.tools.push(Function { tool, export, kind: kind.clone() });
                }
                None => functions.left_out.push(format!("`{name}`")),
            }
        }
        wasmtime::ensure!(
            !functions.tools.is_empty(),
            "it exports no function that could be a tool, which takes and gives no resource or stream"
        );
        Ok(functions)
    }

    /// Serves one call at a time, until the store is poisoned.
    pub(super) async fn serve<O: Consent>(
        &self,
        store: &mut Store<Guest<O>>,
        exports: wasmtime::component::Instance,
        instance: &Instance<O>,
        meter: &CpuMeter,
    ) -> wasmtime::Result<std::convert::Infallible> {
        loop {
            // Whoever submits a call sees that the driver is polled.
            let next = poll_fn(|_| {
                meter.served(false);
                instance.next_request().map_or(Poll::Pending, Poll::Ready)
            });
            let (id, request) = next.await;
            let reply = match request {
                Request::Activate => self.register(store, instance).await,
                Request::Tool { name, arguments, .. } => {
                    let function = self.tools.iter().find(|function| function.tool.name == name);
                    let function = function.ok_or_else(|| wasmtime::format_err!("no `{name}`"))?;
                    function.call(store, exports, &arguments).await?
                }
                _ => Ok(None),
            };
            meter.served(true);
            instance.finish(id, reply);
        }
    }

    async fn register<O: Consent>(
        &self,
        store: &mut Store<Guest<O>>,
        instance: &Instance<O>,
    ) -> Reply {
        if !self.left_out.is_empty() {
            let names = self.left_out.join(", ");
            instance.report_once("a tool", &format!("JSON cannot hold the types of {names}"));
        }
        for function in &self.tools {
            let registering = store.data().register_tool(function.tool.clone());
            registering.await.map_err(|message| Fault::new(FailureKind::Threw, message))?;
        }
        Ok(None)
    }
}

/// A name that several interfaces share gets its interface's before it.
fn describe(
    interface: Option<&str>,
    name: &str,
    is_shared: bool,
    kind: &ComponentFunc,
) -> Option<Tool> {
    let parameters = object_schema(kind.params())?;
    let results = kind.results().map(|result| schema(&result)).collect::<Option<Vec<_>>>()?;
    let short =
        interface.and_then(|it| it.split('@').next()?.rsplit('/').next()).filter(|_| is_shared);
    let mut description = format!("Calls the function `{name}`");
    description.extend(interface.map(|interface| format!(" of `{interface}`")));
    description.extend(results.first().map(|result| format!(", which gives {result}")));
    Some(Tool {
        name: short
            .map_or_else(|| name.to_owned(), |short| format!("{short}-{name}"))
            .replace('-', "_"),
        label: name.to_owned(),
        description,
        parameters: parameters.to_string(),
        options: "{}".to_owned(),
    })
}

impl Function {
    async fn call<O: Consent>(
        &self,
        store: &mut Store<Guest<O>>,
        exports: wasmtime::component::Instance,
        arguments: &str,
    ) -> wasmtime::Result<Reply> {
        let arguments: Vec<Val> =
            match read_object(self.kind.params(), &serde_json::from_str(arguments)?) {
                Ok(arguments) => arguments.into_iter().map(|(_, value)| value).collect(),
                Err(problem) => {
                    return Ok(answer(format!("Invalid arguments: {problem}").into(), true));
                }
            };
        let function = exports.get_func(&mut *store, self.export);
        let function = function.ok_or_else(|| wasmtime::format_err!("an export has gone"))?;
        let mut results = vec![Val::Bool(false); self.kind.results().len()];
        function.call_async(store, &arguments, &mut results).await?;
        let content =
            |content: Option<Box<Val>>, none: &str| content.map_or(none.into(), |it| write(*it));
        Ok(match results.pop() {
            Some(Val::Result(Ok(value))) => answer(content(value, "Done"), false),
            Some(Val::Result(Err(error))) => answer(content(error, "Failed"), true),
            result => answer(content(result.map(Box::new), "Done"), false),
        })
    }
}

fn answer(value: Value, is_error: bool) -> Reply {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(Some(json!({"content": [{"type": "text", "text": text}], "isError": is_error}).to_string()))
}
