//! Running one import: its checks, a question to the user, its rate, and its wait.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use futures::future::BoxFuture;
use tokio::time::Instant;

use super::{Consent, Needs, Pass, Permit, WaitKind, Weigh};
use crate::instance::{Awaited, Lease, Quota};
use crate::wit::types::Origin;

/// How long a stale `park` takes. The WIT promises it.
const STALE_PARK: Duration = Duration::from_millis(10);

/// Boxed, so that what follows is compiled once for each type of answer and not for each import.
pub(super) type Work<R> = BoxFuture<'static, Result<R, Refusal>>;

type Body<P, A, R> = Box<dyn Fn(P, Origin, A) -> Work<R> + Send + Sync>;

/// An import that may wait.
pub(super) struct Import<P, A, R> {
    pub(super) needs: Needs<P, A>,
    pub(super) body: Body<P, A, R>,
}

impl<P: Permit, A: Weigh + Send + Sync + 'static, R: Send + 'static> Import<P, A, R> {
    /// Runs it while it holds the whole instance.
    pub(super) async fn block(
        self: &Arc<Self>,
        pass: &Pass<P::Owner>,
        arguments: A,
    ) -> Result<R, Refusal> {
        let work = self.checked(pass, Origin { call: 0, ticket: 0 }, arguments)?;
        while_blocking(pass, pin!(in_epoch(pass, work))).await
    }

    /// Runs it until `origin` is cancelled. `holds` says whether the guest can do nothing else meanwhile.
    pub(super) async fn wait(
        self: &Arc<Self>,
        pass: &Pass<P::Owner>,
        origin: Origin,
        holds: bool,
        arguments: A,
    ) -> Result<R, Refusal> {
        let weight = arguments.weight();
        let work = self.checked(pass, origin, arguments);
        wait(pass, self.needs.wait_kind, origin, holds, weight, work).await
    }

    fn checked(
        self: &Arc<Self>,
        pass: &Pass<P::Owner>,
        origin: Origin,
        arguments: A,
    ) -> Result<Work<R>, Refusal> {
        let _effect = pass.context().enter()?;
        match pass.check(&self.needs, &arguments) {
            Ok(()) => return Ok(self.start(pass, origin, arguments)),
            Err(Refusal::Denied(_)) if self.needs.explain.is_some() || pass.may_ask() => {}
            Err(refusal) => return Err(refusal),
        }
        let pass = pass.clone();
        let import = Arc::clone(self);
        Ok(Box::pin(async move {
            ask_until_passed(&pass, &import.needs, &arguments).await?;
            let effect = pass.context().enter()?;
            let work = import.start(&pass, origin, arguments);
            drop(effect);
            work.await
        }))
    }

    fn start(&self, pass: &Pass<P::Owner>, origin: Origin, arguments: A) -> Work<R> {
        let mut work = (self.body)(P::new(pass.clone()), origin, arguments);
        if self.needs.wait_kind == WaitKind::AcrossEpochs {
            work = Box::pin(across_epochs(pass.clone(), work));
        }
        let Some(rate) = self.needs.pace() else { return work };
        let pass = pass.clone();
        Box::pin(async move {
            pass.take_turn(rate).await;
            work.await
        })
    }
}

async fn ask_until_passed<P: Permit, A: Weigh>(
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

/// Each poll of `work` enters the context, so no part of it runs after the epoch has ended.
async fn in_epoch<O: Consent, R>(pass: &Pass<O>, mut work: Work<R>) -> Result<R, Refusal> {
    let context = pass.context();
    let guarded = poll_fn(|waker| {
        let _effect = context.enter()?;
        work.as_mut().poll(waker)
    });
    context.closed.unless(guarded).await.unwrap_or(Err(Refusal::Stale))
}

/// Only the first poll of `work` enters the context.
async fn across_epochs<O: Consent, R>(pass: Pass<O>, mut work: Work<R>) -> Result<R, Refusal> {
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

async fn while_blocking<O: Consent, R>(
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

async fn wait<O: Consent, R: Send>(
    pass: &Pass<O>,
    wait_kind: WaitKind,
    origin: Origin,
    holds: bool,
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
            WaitKind::Plain | WaitKind::ForMachine if holds => {
                while_blocking(pass, pin!(in_epoch(pass, work))).await
            }
            _ => in_epoch(pass, work).await,
        }
    });
    answer.await.unwrap_or(Err(Refusal::Cancelled))
}
