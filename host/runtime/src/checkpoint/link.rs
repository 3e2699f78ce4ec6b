//! Linking imports, each behind the checkpoint.

use std::borrow::Cow;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use futures::future::BoxFuture;
use tokio::time::Instant;
use wasmtime::component::{
    Component, ComponentNamedList, InstancePre, Lift, LinkerInstance, Lower, Resource, ResourceType,
};

use super::{Guest, Needs, Pass, Permit, WaitKind, Weigh};
use crate::artifact::API_VERSION;
use crate::engine::Engine;
use crate::instance::{Awaited, Lease, Quota};
use crate::owner::Owner;
use crate::wit::ContextHandle;
use crate::wit::types::Origin;

/// How long a stale `park` takes. The WIT promises it.
const STALE_PARK: Duration = Duration::from_millis(10);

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

pub struct Linker<O: Owner>(wasmtime::component::Linker<Guest<O>>);

impl<O: Owner> Linker<O> {
    /// Starts with WASI, to which each store gives only clocks, randomness and captured output.
    pub fn new(engine: &Engine) -> wasmtime::Result<Self> {
        let mut linker = Linker(wasmtime::component::Linker::new(&engine.wasmtime));
        wasmtime_wasi::p2::add_to_linker_async(&mut linker.0)?;
        linker.0.instance(&interface_name("types"))?.resource(
            "context",
            ResourceType::host::<ContextHandle>(),
            |_, _| Ok(()),
        )?;
        Ok(linker)
    }

    pub fn interface<P: Permit<Owner = O>>(
        &mut self,
        name: &str,
    ) -> wasmtime::Result<Interface<'_, P>> {
        self.0.instance(&interface_name(name)).map(Interface)
    }

    pub(crate) fn link(&self, component: &Component) -> wasmtime::Result<InstancePre<Guest<O>>> {
        self.0.instantiate_pre(component)
    }
}

fn interface_name(name: &str) -> String {
    format!("carrel:extension/{name}@{API_VERSION}")
}

/// One WIT interface, whose imports are all given the same kind of permit.
pub struct Interface<'a, P: Permit>(LinkerInstance<'a, Guest<P::Owner>>);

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
        self.0.func_wrap(name, move |mut store, parameters: A::Direct| {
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
    pub fn blocking<A: Arguments, R: Lower + 'static, Work>(
        &mut self,
        name: &'static str,
        needs: Needs<P, A>,
        body: impl Fn(P, A) -> Work + Copy + Send + Sync + 'static,
    ) -> wasmtime::Result<()>
    where
        Work: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let needs = Arc::new(needs);
        self.0.func_wrap_async(name, move |mut store, parameters: A::Direct| {
            let (handle, arguments) = A::direct(parameters);
            let pass = store.data_mut().keyring.pass(&handle, name).map(Cow::into_owned);
            let needs = Arc::clone(&needs);
            Box::new(async move {
                let pass = pass?;
                let work = checked(&pass, &needs, arguments, move |permit, arguments| {
                    Box::pin(body(permit, arguments))
                });
                let answer = match work {
                    Ok(work) => while_blocking(&pass, pin!(in_epoch(&pass, work))).await,
                    Err(refusal) => Err(refusal),
                };
                Ok((answer.map_err(|refusal| pass.explain(None, refusal)),))
            })
        })
    }

    /// An `async func`, whose second parameter is its origin. Its future is dropped when that is
    /// cancelled or the epoch ends.
    pub fn waiting<A: Arguments, R: Lower + 'static, Work>(
        &mut self,
        name: &'static str,
        needs: Needs<P, A>,
        body: fn(P, Origin, A) -> Work,
    ) -> wasmtime::Result<()>
    where
        Work: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let needs = Arc::new(needs);
        self.0.func_wrap_concurrent(name, move |accessor, parameters: A::Waiting| {
            let (handle, origin, arguments) = A::waiting(parameters);
            let needs = Arc::clone(&needs);
            Box::pin(async move {
                let pass = accessor.with(|mut store| {
                    store.data_mut().keyring.pass(&handle, name).map(Cow::into_owned)
                })?;
                let weight = arguments.weight();
                let work = checked(&pass, &needs, arguments, move |permit, arguments| {
                    Box::pin(body(permit, origin, arguments))
                });
                let answer = wait(&pass, needs.wait_kind, origin, weight, work).await;
                Ok((answer.map_err(|refusal| pass.explain(Some(origin.call), refusal)),))
            })
        })
    }
}

/// Boxed, so that what follows is compiled once for each type of answer and not for each import.
type Work<R> = BoxFuture<'static, Result<R, Refusal>>;

fn checked<P: Permit, A: Arguments, R: 'static>(
    pass: &Pass<P::Owner>,
    needs: &Arc<Needs<P, A>>,
    arguments: A,
    start: impl FnOnce(P, A) -> Work<R> + Send + 'static,
) -> Result<Work<R>, Refusal> {
    let _effect = pass.context().enter()?;
    match pass.check(needs, &arguments) {
        Ok(()) => return Ok(paced(pass, needs, start(P::new(pass.clone()), arguments))),
        Err(Refusal::Denied(_)) if needs.explain.is_some() || pass.may_ask() => {}
        Err(refusal) => return Err(refusal),
    }
    let pass = pass.clone();
    let needs = Arc::clone(needs);
    Ok(Box::pin(async move {
        ask_until_passed(&pass, &needs, &arguments).await?;
        let effect = pass.context().enter()?;
        let work = paced(&pass, &needs, start(P::new(pass.clone()), arguments));
        drop(effect);
        work.await
    }))
}

async fn ask_until_passed<P: Permit, A: Arguments>(
    pass: &Pass<P::Owner>,
    needs: &Needs<P, A>,
    arguments: &A,
) -> Result<(), Refusal> {
    loop {
        let version = pass.context().permissions.number();
        let checked = pass.context().enter().and_then(|_effect| pass.check(needs, arguments));
        let Err(mut refusal) = checked else { return Ok(()) };
        if let Some(explain) = &needs.explain {
            let explained = explain(P::from_ref(pass), arguments, refusal);
            refusal = explained.await;
        }
        let Refusal::Denied(denial) = &refusal else { return Err(refusal) };
        if !pass.may_ask() || !P::Owner::ask(pass.instance(), denial, version).await {
            return Err(refusal);
        }
    }
}

fn paced<P: Permit, A, R: 'static>(
    pass: &Pass<P::Owner>,
    needs: &Needs<P, A>,
    mut work: Work<R>,
) -> Work<R> {
    if needs.wait_kind == WaitKind::AcrossEpochs {
        work = Box::pin(across_epochs(pass.clone(), work));
    }
    let Some(rate) = needs.pace() else { return work };
    let pass = pass.clone();
    Box::pin(async move {
        pass.take_turn(rate).await;
        work.await
    })
}

/// Each poll of `work` enters the context, so no part of it runs after the epoch has ended.
async fn in_epoch<O: Owner, R>(pass: &Pass<O>, mut work: Work<R>) -> Result<R, Refusal> {
    let context = pass.context();
    let guarded = poll_fn(|waker| {
        let _effect = context.enter()?;
        work.as_mut().poll(waker)
    });
    context.closed.unless(guarded).await.unwrap_or(Err(Refusal::Stale))
}

/// Only the first poll of `work` enters the context.
async fn across_epochs<O: Owner, R>(pass: Pass<O>, mut work: Work<R>) -> Result<R, Refusal> {
    let mut has_begun = false;
    poll_fn(|waker| {
        let _effect = if std::mem::replace(&mut has_begun, true) {
            None
        } else {
            Some(pass.context().enter()?)
        };
        work.as_mut().poll(waker)
    })
    .await
}

async fn while_blocking<O: Owner, R>(
    pass: &Pass<O>,
    mut work: Pin<&mut (dyn Future<Output = Result<R, Refusal>> + Send + '_)>,
) -> Result<R, Refusal> {
    if let Poll::Ready(answer) = futures::poll!(work.as_mut()) {
        return answer;
    }
    let _blocking = pass.instance().block();
    let longest = pass.limits().duration(Limit::BlockingTime);
    loop {
        let began = Instant::now();
        if let Ok(answer) = Box::pin(tokio::time::timeout(longest, work.as_mut())).await {
            return answer;
        }
        // The time that a person takes to answer is not the import's.
        if !pass.instance().has_asked_since(began) {
            let what = format!("`{}` held the instance for too long", pass.operation);
            return Err(Refusal::limit(pass.limits(), Limit::BlockingTime, what));
        }
    }
}

async fn wait<O: Owner, R: Send>(
    pass: &Pass<O>,
    wait_kind: WaitKind,
    origin: Origin,
    weight: usize,
    work: Result<Work<R>, Refusal>,
) -> Result<R, Refusal> {
    let instance = pass.instance();
    if wait_kind == WaitKind::Park {
        let answer = async { in_epoch(pass, work?).await }.await;
        if matches!(answer, Err(Refusal::Stale)) {
            tokio::time::sleep(STALE_PARK).await;
        }
        return answer;
    }
    let work = work?;
    let _in_flight = Lease::take(instance, Quota::QueueSize, weight)?;
    let awaited = match wait_kind {
        WaitKind::ForAnswer => Awaited::Answer,
        WaitKind::ForMachine => Awaited::Machine,
        _ => Awaited::Other,
    };
    let waiting = instance.begin_wait(origin, awaited)?;
    let answer = waiting.cancelled.unless(async {
        match wait_kind {
            WaitKind::AcrossEpochs => work.await,
            // For a guest that takes one call at a time, every wait holds the instance.
            WaitKind::Plain | WaitKind::ForMachine if !instance.definition.overlaps_calls => {
                while_blocking(pass, pin!(in_epoch(pass, work))).await
            }
            _ => in_epoch(pass, work).await,
        }
    });
    answer.await.unwrap_or(Err(Refusal::Cancelled))
}
