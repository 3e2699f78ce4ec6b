//! The floor: bare Wasmtime, tuned, making the same calls into the same component. It has no
//! sessions, checks or limits, is handed its payloads as text, and parses no answer.

use std::path::Path;

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentExportIndex, InstancePre, Linker, Resource, ResourceTable, ResourceType,
    TypedFunc,
};
use wasmtime::error::Context as _;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Store};
use wasmtime::{Result, bail};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use self::wit::carrel::extension::registry::Interest;
use self::wit::carrel::extension::types::Error;
use self::wit::exports::carrel::extension::guest::Failure;

mod wit {
    wasmtime::component::bindgen!({ path: "../../wit", world: "extension" });
}

struct Context;

struct State {
    wasi: WasiCtx,
    table: ResourceTable,
    gate: u32,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

pub(crate) struct Floor {
    linked: InstancePre<State>,
    activate: ComponentExportIndex,
    handle_event: ComponentExportIndex,
}

pub(crate) struct Instance {
    store: Store<State>,
    handle_event: HandleEvent,
}

type HandleEvent =
    TypedFunc<(u32, u32, &'static str, &'static str), (Result<Option<String>, Failure>,)>;

impl Floor {
    pub(crate) fn new(path: &Path) -> Result<Floor> {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(1 << 20)
            .table_keep_resident(1 << 20)
            .pagemap_scan(Enabled::Auto);
        let mut config = Config::new();
        config.wasm_component_model_async(true).epoch_interruption(true).allocation_strategy(pool);
        let engine = Engine::new(&config)?;
        let component = Component::from_file(&engine, path)?;

        let mut linker = Linker::<State>::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        let interface = |name| format!("carrel:extension/{name}@{}", carrel_host::API_VERSION);
        stub_imports(&mut linker, &component)?;
        linker.instance(&interface("registry"))?.func_wrap(
            "subscribe",
            |mut store, (_, event, handler, _): (Resource<Context>, String, u32, Interest)| {
                if event == "tool_call" {
                    store.data_mut().gate = handler;
                }
                Ok((Ok::<(), Error>(()),))
            },
        )?;
        linker
            .instance(&interface("session"))?
            .func_wrap("is-idle", |_, (_,): (Resource<Context>,)| Ok((Ok::<_, Error>(false),)))?;
        // With no folders there is none to enter, and the SDK goes on without.
        linker
            .instance(&interface("wasi"))?
            .func_wrap("enter-folder", |_, (_,): (Resource<Context>,)| {
                Ok((Err::<String, _>(Error::Cancelled),))
            })?;

        let guest = component.get_export_index(None, interface("guest").as_str());
        let export = |name| {
            component.get_export_index(guest.as_ref(), name).context("it is not an extension")
        };
        Ok(Floor {
            activate: export("activate")?,
            handle_event: export("handle-event")?,
            linked: linker.instantiate_pre(&component)?,
        })
    }

    pub(crate) async fn instantiate(&self) -> Result<Instance> {
        let state =
            State { wasi: WasiCtx::builder().build(), table: ResourceTable::new(), gate: 0 };
        let mut store = Store::new(self.linked.engine(), state);
        store.set_epoch_deadline(1);
        let exports = self.linked.instantiate_async(&mut store).await?;
        let activate = exports.get_typed_func::<(Resource<Context>,), (Result<(), Failure>,)>(
            &mut store,
            self.activate,
        )?;
        if let (Err(failure),) = activate.call_async(&mut store, (Resource::new_own(0),)).await? {
            bail!("{}", failure.message);
        }
        Ok(Instance { handle_event: exports.get_typed_func(&mut store, self.handle_event)?, store })
    }
}

/// Makes each of Carrel's imports a trap, which a later definition may replace.
fn stub_imports(linker: &mut Linker<State>, component: &Component) -> Result<()> {
    let engine = component.engine();
    linker.allow_shadowing(true);
    for (name, import) in
        component.component_type().imports(engine).filter(|(name, _)| name.starts_with("carrel:"))
    {
        let ComponentItem::ComponentInstance(items) = import.ty else { continue };
        let mut interface = linker.instance(name)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    interface.resource(name, ResourceType::host::<Context>(), |_, _| Ok(()))?
                }
                ComponentItem::ComponentFunc(function) if function.async_() => {
                    interface.func_new_concurrent(name, |_, _, _, _| {
                        Box::pin(async { bail!("not in the floor") })
                    })?;
                }
                ComponentItem::ComponentFunc(_) => {
                    interface.func_new(name, |_, _, _, _| bail!("not in the floor"))?
                }
                _ => {}
            }
        }
    }
    Ok(())
}

impl Instance {
    /// Whether the gate had anything to say.
    pub(crate) async fn blocks(&mut self, payload: &'static str) -> Result<bool> {
        let parameters = (1, self.store.data().gate, "tool_call", payload);
        match self.handle_event.call_async(&mut self.store, parameters).await?.0 {
            Ok(answer) => Ok(answer.is_some_and(|answer| answer.contains(crate::ours::REASON))),
            Err(failure) => bail!("{}", failure.message),
        }
    }
}
