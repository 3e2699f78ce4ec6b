//! Linking imports, each behind the checkpoint.

use std::borrow::Cow;
use std::sync::Arc;

use carrel_contract::refusal::Refusal;
use wasmtime::component::{
    Component, ComponentNamedList, InstancePre, Lift, LinkerInstance, Lower, Resource, ResourceType,
};

use super::import::Import;
use super::table::Table;
use super::{Consent, Guest, Needs, Permit, Weigh, wasi};
use crate::artifact::API_VERSION;
use crate::engine::Engine;
use crate::wit::ContextHandle;
use crate::wit::types::Origin;

/// An import's parameters after the context, and after the origin if it waits.
pub trait Arguments: Weigh + Send + Sync + Sized + 'static {
    type Direct: ComponentNamedList + Lift + 'static;
    type Waiting: ComponentNamedList + Lift + 'static;
    fn direct(parameters: Self::Direct) -> (Resource<ContextHandle>, Self);
    fn waiting(parameters: Self::Waiting) -> (Resource<ContextHandle>, Origin, Self);
}

macro_rules! arguments {
    ($($kind:ident $name:ident),*) => {
        impl<$($kind: Lift + Weigh + 'static),*> Arguments for ($($kind,)*) {
            type Direct = (Resource<ContextHandle>, $($kind,)*);
            type Waiting = (Resource<ContextHandle>, Origin, $($kind,)*);

            fn direct((context, $($name,)*): Self::Direct) -> (Resource<ContextHandle>, Self) {
                (context, ($($name,)*))
            }

            fn waiting((context, origin, $($name,)*): Self::Waiting) -> (Resource<ContextHandle>, Origin, Self) {
                (context, origin, ($($name,)*))
            }
        }
    };
}

arguments!();
arguments!(A a);
arguments!(A a, B b);
arguments!(A a, B b, C c);

pub struct Linker<O: Consent> {
    linker: wasmtime::component::Linker<Guest<O>>,
    table: Arc<Table<O>>,
}

impl<O: Consent> Linker<O> {
    /// Starts with WASI, which reaches the machine only through the imports that are added later.
    pub fn new(engine: &Engine) -> wasmtime::Result<Self> {
        let mut linker = wasmtime::component::Linker::new(&engine.wasmtime);
        wasi::link(&mut linker, |guest: &mut Guest<O>| &mut guest.wasi)?;
        linker.instance(&interface_name("types"))?.resource(
            "context",
            ResourceType::host::<ContextHandle>(),
            |_, _| Ok(()),
        )?;
        Ok(Linker { linker, table: Arc::new(Table::new()) })
    }

    pub fn interface<P: Permit<Owner = O>>(
        &mut self,
        name: &'static str,
    ) -> wasmtime::Result<Interface<'_, P>> {
        let table = Arc::get_mut(&mut self.table)
            .ok_or_else(|| wasmtime::format_err!("`{name}` was linked after a component"))?;
        Ok(Interface { name, functions: self.linker.instance(&interface_name(name))?, table })
    }

    pub(crate) fn link(&self, component: &Component) -> wasmtime::Result<InstancePre<Guest<O>>> {
        self.linker.instantiate_pre(component)
    }

    pub(crate) fn table(&self) -> Arc<Table<O>> {
        Arc::clone(&self.table)
    }
}

fn interface_name(name: &str) -> String {
    format!("carrel:extension/{name}@{API_VERSION}")
}

/// One WIT interface, whose imports are all given the same kind of permit.
pub struct Interface<'a, P: Permit> {
    name: &'static str,
    functions: LinkerInstance<'a, Guest<P::Owner>>,
    table: &'a mut Table<P::Owner>,
}

impl<P: Permit> Interface<'_, P> {
    /// A `func` that answers at once, unless it has to wait for its rate or for a grant.
    pub fn immediate<A: Arguments, R: Lower + Send + 'static>(
        &mut self,
        name: &'static str,
        needs: Needs<P, A>,
        body: fn(&P, A) -> Result<R, Refusal>,
    ) -> wasmtime::Result<()> {
        if needs.pace().is_some() || needs.may_ask() {
            return self.blocking(name, needs, move |permit, arguments| async move {
                body(&permit, arguments)
            });
        }
        self.functions.func_wrap(name, move |mut store, parameters: A::Direct| {
            let (handle, arguments) = A::direct(parameters);
            let pass = store.data_mut().keyring.pass(&handle, name)?;
            let effect = (!needs.outlives_epoch).then(|| pass.context().enter()).transpose();
            let answer = effect.and_then(|_effect| {
                pass.check(&needs, &arguments)?;
                body(P::from_ref(&pass), arguments)
            });
            Ok((answer.map_err(|refusal| pass.explain(None, refusal)),))
        })
    }

    /// A `func` that may wait, holding the whole instance while it does.
    pub fn blocking<A: Arguments, R: Lower + Send + 'static, Work>(
        &mut self,
        name: &'static str,
        needs: Needs<P, A>,
        body: impl Fn(P, A) -> Work + Send + Sync + 'static,
    ) -> wasmtime::Result<()>
    where
        Work: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let body = Box::new(move |permit, _, arguments| Box::pin(body(permit, arguments)) as _);
        self.add_blocking(name, Arc::new(Import { needs, body }))
    }

    /// An `async func`, whose second parameter is its origin. Its future is dropped when that is
    /// cancelled or the epoch ends.
    pub fn waiting<A: Arguments, R: Lower + Send + 'static, Work>(
        &mut self,
        name: &'static str,
        needs: Needs<P, A>,
        body: fn(P, Origin, A) -> Work,
    ) -> wasmtime::Result<()>
    where
        Work: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let body =
            Box::new(move |permit, origin, given| Box::pin(body(permit, origin, given)) as _);
        self.add_waiting(name, Arc::new(Import { needs, body }))
    }

    /// As [`Interface::blocking`], for a function that is not in the WIT because only WASI needs it.
    pub fn for_wasi<A: Arguments, R: Send + 'static, Work>(
        &mut self,
        name: &'static str,
        needs: Needs<P, A>,
        body: fn(P, A) -> Work,
    ) where
        Work: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let body = Box::new(move |permit, _, arguments| Box::pin(body(permit, arguments)) as _);
        self.table.add(self.name, name, Arc::new(Import { needs, body }));
    }

    fn add_blocking<A: Arguments, R: Lower + Send + 'static>(
        &mut self,
        name: &'static str,
        import: Arc<Import<P, A, R>>,
    ) -> wasmtime::Result<()> {
        self.table.add(self.name, name, Arc::clone(&import));
        self.functions.func_wrap_async(name, move |mut store, parameters: A::Direct| {
            let (handle, arguments) = A::direct(parameters);
            let pass = store.data_mut().keyring.pass(&handle, name).map(Cow::into_owned);
            let import = Arc::clone(&import);
            Box::new(async move {
                let pass = pass?;
                let answer = import.block(&pass, arguments).await;
                Ok((answer.map_err(|refusal| pass.explain(None, refusal)),))
            })
        })
    }

    fn add_waiting<A: Arguments, R: Lower + Send + 'static>(
        &mut self,
        name: &'static str,
        import: Arc<Import<P, A, R>>,
    ) -> wasmtime::Result<()> {
        self.table.add(self.name, name, Arc::clone(&import));
        self.functions.func_wrap_concurrent(name, move |accessor, parameters: A::Waiting| {
            let (handle, origin, arguments) = A::waiting(parameters);
            let import = Arc::clone(&import);
            Box::pin(async move {
                let pass = accessor.with(|mut store| {
                    store.data_mut().keyring.pass(&handle, name).map(Cow::into_owned)
                })?;
                // For a guest that takes one call at a time, every wait holds the instance.
                let holds = !pass.instance().definition.overlaps_calls;
                let answer = import.wait(&pass, origin, holds, arguments).await;
                Ok((answer.map_err(|refusal| pass.explain(Some(origin.call), refusal)),))
            })
        })
    }
}
