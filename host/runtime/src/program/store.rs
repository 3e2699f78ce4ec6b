//! The inner layer of an instance's driver: the store, and the calls into the guest.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context as TaskContext, Poll, Waker};

use carrel_contract::limits::Limit;
use carrel_contract::report::FailureKind;
use futures::future::BoxFuture;
use wasmtime::Store;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Accessor, Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower,
    Resource, TypedFunc,
};

use super::plain::Functions;
use crate::artifact::Artifact;
use crate::checkpoint::{Consent, Guest, Linker, OWN_CONTEXT, Table};
use crate::engine::Room;
use crate::instance::{CpuMeter, Fault, Instance, Reply, Request};
use crate::wit::{ContextHandle, GuestFailure};

/// What Wasmtime may copy beyond the largest value, so that one a little too large is refused with
/// an error. One far too large stops the guest before the host has allocated for it.
const VALUE_MARGIN: usize = 2;

/// A linked component, and where its exports are: all the work that can be done once.
pub(super) struct Template<O: Consent> {
    linked: InstancePre<Guest<O>>,
    table: Arc<Table<O>>,
    exports: Exports,
}

enum Exports {
    Extension(GuestExports),
    Plain(Functions),
}

struct GuestExports {
    activate: ComponentExportIndex,
    handle_event: ComponentExportIndex,
    run_tool: ComponentExportIndex,
    run_command: ComponentExportIndex,
    run_hook: ComponentExportIndex,
}

impl<O: Consent> Template<O> {
    pub(super) fn new(
        linker: &Linker<O>,
        component: &Component,
        artifact: &Artifact,
    ) -> wasmtime::Result<Self> {
        let exports = match artifact.is_plain() {
            true => Exports::Plain(Functions::find(component)?),
            false => Exports::Extension(GuestExports::find(component, artifact.api_version())?),
        };
        Ok(Template { linked: linker.link(component)?, table: linker.table(), exports })
    }
}

impl GuestExports {
    fn find(component: &Component, version: &str) -> wasmtime::Result<Self> {
        let guest =
            component.get_export_index(None, format!("carrel:extension/guest@{version}").as_str());
        // Wasmtime checks the types themselves on each call.
        let export = |name: &str, parameters: usize| match guest
            .as_ref()
            .and_then(|guest| component.get_export(Some(guest), name))
        {
            Some((ComponentItem::ComponentFunc(function), index))
                if function.params().len() == parameters =>
            {
                Ok(index)
            }
            Some(_) => Err(wasmtime::format_err!("its export `{name}` has the wrong type")),
            None => Err(wasmtime::format_err!("it does not export `{name}`")),
        };
        Ok(GuestExports {
            activate: export("activate", 1)?,
            handle_event: export("handle-event", 4)?,
            run_tool: export("run-tool", 4)?,
            run_command: export("run-command", 3)?,
            run_hook: export("run-hook", 3)?,
        })
    }
}

/// Instantiates the component and serves calls. It returns only when the store is poisoned.
pub(super) async fn run<O: Consent>(
    instance: Arc<Instance<O>>,
    template: Arc<Template<O>>,
    meter: CpuMeter,
    room: Room,
) -> Fault {
    let mut store = new_store(&instance, &template, &meter, room);
    let served = async {
        let exports = Box::pin(template.linked.instantiate_async(&mut store)).await?;
        let places = match &template.exports {
            Exports::Extension(places) => places,
            Exports::Plain(functions) => {
                return Box::pin(functions.serve(&mut store, exports, &instance, &meter)).await;
            }
        };
        let serve = async |accessor: &Accessor<Guest<O>>| {
            serve(Caller::new(accessor, exports, places)?, &instance, &meter).await
        };
        store.run_concurrent(serve).await?
    };
    let Err(error) = served.await;
    Fault::of_trap(&error, instance.panic.lock().take(), instance.limits())
}

fn new_store<O: Consent>(
    instance: &Arc<Instance<O>>,
    template: &Template<O>,
    meter: &CpuMeter,
    room: Room,
) -> Store<Guest<O>> {
    let handles = instance.limits().count(Limit::Handles);
    let guest = Guest::new(instance, Arc::clone(&template.table), room);
    let mut store = Store::new(&instance.definition.engine.wasmtime, guest);
    store.limiter(|guest| &mut guest.memory);
    store.set_hostcall_fuel(instance.limits().count(Limit::ValueSize).saturating_mul(VALUE_MARGIN));
    store.set_max_component_handles(handles);
    if let Some(tasks) = store.concurrent_resource_table() {
        tasks.set_max_capacity(handles);
    }
    let meter = meter.clone();
    let instance = Arc::clone(instance);
    store.epoch_deadline_callback(move |_| Ok(meter.on_tick(&instance)?));
    store.set_epoch_deadline(1);
    store
}

type Running<'a> = BoxFuture<'a, wasmtime::Result<(u32, Reply)>>;

async fn serve<O: Consent>(
    caller: Caller<'_, O>,
    instance: &Instance<O>,
    meter: &CpuMeter,
) -> wasmtime::Result<std::convert::Infallible> {
    let mut running: Vec<Running<'_>> = Vec::new();
    // A call ends only by a step of the guest, after each of which Wasmtime polls this again. Were
    // it woken as well, every call would cost the driver a second poll.
    let unwoken =
        |call: &mut Running<'_>| call.as_mut().poll(&mut TaskContext::from_waker(Waker::noop()));
    poll_fn(|_| {
        meter.served(false);
        let mut index = 0;
        while let Some(call) = running.get_mut(index) {
            let Poll::Ready(finished) = unwoken(call) else {
                index += 1;
                continue;
            };
            drop(running.remove(index));
            let (id, reply) = finished?;
            meter.served(true);
            instance.finish(id, reply);
        }
        while let Some((id, request)) = instance.next_request() {
            running.push(caller.start(id, request)?);
        }
        Poll::Pending
    })
    .await
}

type Export<Parameters, Answer> = TypedFunc<Parameters, (Result<Answer, GuestFailure>,)>;

type HandleEvent = Export<(u32, u32, Arc<str>, Arc<str>), Option<String>>;

struct Caller<'a, O: Consent> {
    accessor: &'a Accessor<Guest<O>>,
    exports: wasmtime::component::Instance,
    places: &'a GuestExports,
    /// Looking an export up checks its type, which costs a tenth of a quick handler's call.
    handle_event: HandleEvent,
}

impl<'a, O: Consent> Caller<'a, O> {
    fn new(
        accessor: &'a Accessor<Guest<O>>,
        exports: wasmtime::component::Instance,
        places: &'a GuestExports,
    ) -> wasmtime::Result<Self> {
        let handle_event =
            accessor.with(|store| exports.get_typed_func(store, places.handle_event))?;
        Ok(Caller { accessor, exports, places, handle_event })
    }

    fn start(&self, id: u32, request: Request) -> wasmtime::Result<Running<'a>> {
        let places = self.places;
        match request {
            Request::Activate => {
                let context = Resource::<ContextHandle>::new_own(OWN_CONTEXT);
                self.call(self.find(places.activate)?, id, (context,), |()| None)
            }
            Request::Event { handler, name, payload } => {
                self.call(self.handle_event, id, (id, handler, name, payload), |answer| answer)
            }
            Request::Tool { name, id: tool_call_id, arguments } => self.call(
                self.find(places.run_tool)?,
                id,
                (id, name, tool_call_id, arguments),
                Some,
            ),
            Request::Command { name, arguments } => {
                self.call(self.find(places.run_command)?, id, (id, name, arguments), |()| None)
            }
            Request::Hook { name, payload } => {
                self.call(self.find(places.run_hook)?, id, (id, name, payload), |answer| answer)
            }
        }
    }

    fn find<Parameters, Answer>(
        &self,
        export: ComponentExportIndex,
    ) -> wasmtime::Result<Export<Parameters, Answer>>
    where
        Parameters: ComponentNamedList + Lower,
        Answer: Lift,
    {
        self.accessor.with(|store| self.exports.get_typed_func(store, export))
    }

    fn call<Parameters, Answer>(
        &self,
        function: Export<Parameters, Answer>,
        id: u32,
        parameters: Parameters,
        convert: fn(Answer) -> Option<String>,
    ) -> wasmtime::Result<Running<'a>>
    where
        Parameters: ComponentNamedList + Lower + 'static,
        Answer: Lift + 'static,
    {
        let accessor = self.accessor;
        let call = accessor.with(|store| function.start_call_concurrent(store, parameters))?;
        Ok(Box::pin(async move {
            let (answer,) = function.finish_call_concurrent(accessor, call).await?;
            let threw = |GuestFailure { message, trace }| Fault {
                kind: FailureKind::Threw,
                message,
                trace,
            };
            Ok((id, answer.map(convert).map_err(threw)))
        }))
    }
}
