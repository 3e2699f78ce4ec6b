//! A task for each session, on which its requests go on once they have had to wait.
//!
//! A request begins on the task that reads it. So requests begin in the order sent, and one that is
//! answered at once, as most gated calls are, costs no change of thread. Whoever polls a session's
//! requests holds its lock, so they never run in parallel with each other.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tokio::task::JoinSet;

#[derive(Default)]
pub(crate) struct Tasks {
    /// By the session's name. The requests that name none share a task.
    sessions: HashMap<Option<String>, Weak<Mutex<Waiting>>>,
    running: JoinSet<()>,
}

/// Its task ends when it finds no requests here.
struct Waiting {
    requests: FuturesUnordered<BoxFuture<'static, ()>>,
    task: Waker,
}

impl Waiting {
    /// Polls the requests that have been woken. It is ready when none are left.
    fn advance(&mut self) -> Poll<()> {
        let mut context = Context::from_waker(&self.task);
        while std::task::ready!(self.requests.poll_next_unpin(&mut context)).is_some() {}
        Poll::Ready(())
    }
}

impl Tasks {
    pub(crate) fn begin(&mut self, session: Option<String>, mut request: BoxFuture<'static, ()>) {
        let waiting = self.sessions.get(&session).and_then(Weak::upgrade);
        // What earlier messages have set going comes first, such as the end of a turn's requests.
        let mut locked = waiting.as_ref().map(|waiting| waiting.lock());
        let has_task = locked.as_mut().is_some_and(|waiting| waiting.advance().is_pending());
        if request.poll_unpin(&mut Context::from_waker(Waker::noop())).is_ready() {
            return;
        }
        match locked {
            Some(waiting) if has_task => {
                waiting.requests.push(request);
                waiting.task.wake_by_ref();
            }
            _ => self.spawn(session, request),
        }
    }

    fn spawn(&mut self, session: Option<String>, request: BoxFuture<'static, ()>) {
        while self.running.try_join_next().is_some() {}
        self.sessions.retain(|_, waiting| waiting.strong_count() > 0);
        let requests = FuturesUnordered::from_iter([request]);
        let waiting = Arc::new(Mutex::new(Waiting { requests, task: Waker::noop().clone() }));
        self.sessions.insert(session, Arc::downgrade(&waiting));
        self.running.spawn(poll_fn(move |context| {
            let mut waiting = waiting.lock();
            waiting.task.clone_from(context.waker());
            waiting.advance()
        }));
    }

    /// Waits until every request has been answered.
    pub(crate) async fn finish(self) {
        self.running.join_all().await;
    }
}
