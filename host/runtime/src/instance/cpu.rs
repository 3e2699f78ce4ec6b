//! CPU time: slices, the limit on a stretch, and the throttle on background work.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use carrel_contract::limits::Limit;
use carrel_contract::text::bounded;
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use wasmtime::UpdateDeadline;

use super::{Fault, Instance};
use crate::engine::TICK;
use crate::owner::Owner;

/// Background work may go on using one part in this many of a core.
const BACKGROUND_SHARE: u32 = 10;
/// What background work may use at once before it is throttled.
const BACKGROUND_BURST: Duration = Duration::from_millis(500);
/// The most that a poll can cost by the wall clock, which also counts time when the thread was not
/// running.
const LONGEST_ESTIMATE: Duration = Duration::from_millis(20);
/// The time that a call gets for each byte of a value that it may go through. An interpreter takes about
/// a quarter of it to match a pattern.
const READING_TIME: Duration = Duration::from_nanos(200);
/// Work that someone waits for goes on past `cpu-time` at half speed, up to this many times the limit.
/// An interpreter needs about that for what native code does within it.
const WAITED_FOR_STRETCHES: u32 = 10;
/// Slowed work computes and rests in turns of this length, which a timer can keep to.
const SLOWED_TURN: Duration = Duration::from_millis(20);

/// What the driver should do before it polls the store again.
pub(super) enum Rest {
    /// The guest was interrupted: let everything else run first.
    Slice,
    /// It has done too much in the background.
    Throttle(Duration),
    /// It is past `cpu-time`, and someone waits for it.
    Slowed(Duration),
}

/// Shared by the driver's two layers and the tick callback, which never run at the same time.
#[derive(Clone)]
pub(crate) struct CpuMeter(Arc<Mutex<State>>);

struct State {
    poll_began: Instant,
    /// The thread's CPU clock when the poll began. Reading it is a system call, so it is read only
    /// for a guest that has shown itself to be busy.
    cpu_at_start: Option<Duration>,
    was_interrupted: bool,
    was_served: bool,
    stretch: Duration,
    /// What it has computed past `cpu-time` since it last rested.
    overtime: Duration,
    background_debt: Duration,
    /// By Tokio's clock, on which the driver waits out a throttle.
    repaid_at: tokio::time::Instant,
}

impl CpuMeter {
    pub(super) fn new() -> CpuMeter {
        CpuMeter(Arc::new(Mutex::new(State {
            poll_began: Instant::now(),
            cpu_at_start: None,
            was_interrupted: false,
            was_served: false,
            stretch: Duration::ZERO,
            overtime: Duration::ZERO,
            background_debt: Duration::ZERO,
            repaid_at: tokio::time::Instant::now(),
        })))
    }

    pub(super) fn begin_poll(&self) {
        let state = &mut *self.0.lock();
        if !state.background_debt.is_zero() {
            let now = tokio::time::Instant::now();
            let repaid = now.duration_since(state.repaid_at) / BACKGROUND_SHARE;
            state.background_debt = state.background_debt.saturating_sub(repaid);
            state.repaid_at = now;
        }
        let is_busy = state.was_interrupted || state.background_debt > BACKGROUND_BURST / 8;
        state.cpu_at_start = is_busy.then(thread_cpu_time);
        state.poll_began = Instant::now();
        state.was_interrupted = false;
        state.was_served = false;
    }

    /// Gives whether the poll got anywhere, and what must come before the next.
    pub(super) fn end_poll<O: Owner>(
        &self,
        instance: &Instance<O>,
        is_background: bool,
    ) -> (bool, Option<Rest>) {
        let state = &mut *self.0.lock();
        let cost = match state.cpu_at_start {
            Some(start) => thread_cpu_time().saturating_sub(start),
            None => state.poll_began.elapsed().min(LONGEST_ESTIMATE),
        };
        instance.account.add_time(cost);
        instance.task.charge(cost);
        if is_background {
            if state.background_debt.is_zero() {
                state.repaid_at = tokio::time::Instant::now();
            }
            state.background_debt += cost;
        } else if instance.calls.lock().spend_cpu(cost) {
            let what = "a call has computed for long, and is slowed down from now on";
            instance.report_once("full speed", &instance.limits().exceeded(Limit::BurstTime, what));
        }
        // A position says where this stretch is, and nothing about any other.
        if state.stretch.is_zero() == state.was_interrupted {
            *instance.position.lock() = None;
        }
        state.stretch = if state.was_interrupted { state.stretch + cost } else { Duration::ZERO };
        let is_over = state.stretch > instance.limits().duration(Limit::CpuTime)
            && state.stretch > instance.time_at_full_speed();
        state.overtime = if is_over { state.overtime + cost } else { Duration::ZERO };
        // One that never waits is left to meet `cpu-time`. One whose next piece of work is always
        // ready is interrupted in every poll too, but lets its calls run in between.
        let has_waited = !state.was_interrupted || state.was_served;
        let rest = match state.background_debt.checked_sub(BACKGROUND_BURST) {
            Some(excess) if is_background && has_waited => {
                Some(Rest::Throttle(excess * BACKGROUND_SHARE))
            }
            _ if state.overtime >= SLOWED_TURN => {
                Some(Rest::Slowed(std::mem::take(&mut state.overtime)))
            }
            _ if state.was_interrupted => Some(Rest::Slice),
            _ => None,
        };
        (state.was_served || state.was_interrupted, rest)
    }

    /// The inner layer ran. A call that has returned ends a stretch, so that an instance which is
    /// kept busy by others is not taken for one that spins.
    pub(crate) fn served(&self, finished_a_call: bool) {
        let state = &mut *self.0.lock();
        state.was_served = true;
        if finished_a_call {
            state.stretch = Duration::ZERO;
        }
    }

    /// Runs inside the guest when a tick has passed.
    pub(crate) fn on_tick<O: Owner>(
        &self,
        instance: &Instance<O>,
    ) -> Result<UpdateDeadline, Fault> {
        instance.definition.engine.ticks.wanted();
        let state = &mut *self.0.lock();
        let limit = instance.limits().duration(Limit::CpuTime);
        if state.stretch > limit && state.stretch > instance.longest_stretch() {
            let what = "it computed for too long without waiting";
            return Err(instance.past_limit(Limit::CpuTime, what));
        }
        if state.poll_began.elapsed() < TICK / 2 {
            return Ok(UpdateDeadline::Continue(1));
        }
        state.was_interrupted = true;
        // This wakes nobody: the driver sees `was_interrupted` and chooses when to go on.
        let mut has_yielded = false;
        let pause = std::future::poll_fn(move |_| {
            if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
        });
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(pause)))
    }
}

impl<O: Owner> Instance<O> {
    /// Lets its calls compute for longer than `cpu-time`, since they have this many bytes to go through.
    pub fn allow_reading(&self, bytes: usize) {
        let time = READING_TIME * u32::try_from(bytes).unwrap_or(u32::MAX);
        let mut calls = self.calls.lock();
        calls.reading_time = calls.reading_time.max(time);
    }

    /// Lets it use this much CPU at full speed with no call under way, because the user waits for it.
    pub fn attend(&self, time: Duration) {
        self.calls.lock().attention = time;
        self.task.wake();
    }

    /// Keeps where a guest that has been computing for a while says it is, for the report of a time-out.
    pub fn note_position(&self, trace: &str) {
        *self.position.lock() = Some(bounded(trace, self.limits().count(Limit::TextSize)));
    }

    /// The fault of going past `limit`, with the guest's position if it is computing and has given one.
    pub(super) fn past_limit(&self, limit: Limit, what: &str) -> Fault {
        Fault { trace: self.position.lock().clone(), ..Fault::limit(self.limits(), limit, what) }
    }

    fn time_at_full_speed(&self) -> Duration {
        self.limits().duration(Limit::CpuTime).saturating_add(self.calls.lock().reading_time)
    }

    /// What is added to `cpu-time` ends with `burst-time`, and background work has none of it.
    fn longest_stretch(&self) -> Duration {
        let limit = self.limits().duration(Limit::CpuTime);
        let calls = self.calls.lock();
        if calls.is_background() {
            return limit;
        }
        limit.saturating_mul(WAITED_FOR_STRETCHES).saturating_add(calls.reading_time)
    }
}

fn thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}
