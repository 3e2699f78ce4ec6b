//! Wall time: each call's budget, and its grace time after an abort.
//!
//! Time is charged in beats, and a beat that comes very late counts only as a short one. So a
//! process that was suspended, as when a laptop sleeps, does not wake to find every handler overdue.

use std::pin::Pin;
use std::task::Context;
use std::time::Duration;

use carrel_contract::limits::Limit;
use tokio::time::{Instant, Sleep};

use super::records::{Calls, Excuse};
use super::{Fault, Instance};
use crate::owner::{Owner, Role};

/// While a budget is running.
const BEAT: Duration = Duration::from_millis(50);
/// While calls are under way with no budget running, only to notice a guest that is stuck.
const SLOW_BEAT: Duration = Duration::from_secs(1);
/// The most that a beat can count for, in beats.
const LATEST_BEAT: u32 = 4;

#[derive(Default)]
pub(super) struct Clocks {
    /// The timer, when it was set, and for how long. An idle instance has none.
    next: Option<(Pin<Box<Sleep>>, Instant, Duration)>,
    /// How long the guest has held the store while waiting in something that is no import of ours,
    /// such as a WASI sleep.
    stuck: Duration,
}

impl Clocks {
    /// Call after each poll of the store. `is_responsive` says whether that poll got anywhere.
    pub(super) fn poll<O: Owner>(
        &mut self,
        instance: &Instance<O>,
        is_responsive: bool,
        context: &mut Context<'_>,
    ) -> Result<(), Fault> {
        if is_responsive {
            self.stuck = Duration::ZERO;
        }
        loop {
            if let Some((timer, since, period)) = &mut self.next
                && timer.as_mut().poll(context).is_ready()
            {
                let elapsed = since.elapsed().min(*period * LATEST_BEAT);
                self.next = None;
                self.charge(instance, elapsed, is_responsive)?;
            }
            let Some(wanted) = period(instance, &instance.calls.lock()) else { return Ok(()) };
            if self.next.as_ref().is_some_and(|(_, _, period)| *period <= wanted) {
                return Ok(());
            }
            self.next = Some((Box::pin(tokio::time::sleep(wanted)), Instant::now(), wanted));
        }
    }

    fn charge<O: Owner>(
        &mut self,
        instance: &Instance<O>,
        elapsed: Duration,
        is_responsive: bool,
    ) -> Result<(), Fault> {
        let limits = instance.limits();
        let mut calls = instance.calls.lock();
        let is_asking = calls.waits.question.is_some();
        if !is_responsive && !is_asking && calls.waits.blocking == 0 && !calls.records.is_empty() {
            self.stuck += elapsed;
            if self.stuck > limits.duration(Limit::BlockingTime) {
                return Err(Fault::limit(
                    limits,
                    Limit::BlockingTime,
                    "it slept without letting its calls run",
                ));
            }
        }
        let is_blocked = calls.waits.blocking > 0;
        for index in 0..calls.records.len() {
            let Some(limit) = running_limit(instance, &calls, index) else { continue };
            let is_excused = calls.excuse(&calls.records[index]) == Some(Excuse::Limited);
            let record = &mut calls.records[index];
            let clock = &mut record.clock;
            if !std::mem::replace(&mut clock.is_counting, true) || (is_asking && !clock.is_aborted)
            {
                continue;
            }
            // These excuses are bounded, so that a loop of such imports cannot last for ever.
            if is_blocked
                && limit != Limit::ToolTime
                && clock.blocked < limits.duration(Limit::BlockingTime)
            {
                clock.blocked += elapsed;
                // It cannot hear of an abort until the import returns, but its caller need not wait.
                if clock.is_aborted
                    && clock.blocked >= limits.duration(Limit::GraceTime)
                    && let Some(reply) = record.reply.take()
                {
                    drop(reply.send(Fault::aborted("it was aborted").into()));
                }
                continue;
            }
            // `tool-time` is there to end a tool whose program hangs.
            if is_excused
                && limit == Limit::HandlerTime
                && clock.excused < limits.duration(Limit::RequestTime)
            {
                clock.excused += elapsed;
                continue;
            }
            clock.spent += elapsed;
            if clock.spent < limits.duration(limit) {
                continue;
            }
            if clock.is_aborted {
                let what = "it did not return after it was told to stop";
                return Err(instance.past_limit(limit, what));
            }
            if let Some(reply) = record.reply.take() {
                drop(reply.send(instance.past_limit(limit, "it took too long").into()));
            }
            calls.signal_abort(index);
        }
        Ok(())
    }
}

/// The limit that this call is using up now, if any.
fn running_limit<O: Owner>(
    instance: &Instance<O>,
    calls: &Calls<O>,
    index: usize,
) -> Option<Limit> {
    let record = &calls.records[index];
    let is_waiting_its_turn = index > 0 && !instance.definition.overlaps_calls;
    if record.clock.is_aborted {
        return Some(Limit::GraceTime);
    }
    let limit = if record.role.is_handler() { Limit::HandlerTime } else { Limit::ToolTime };
    if is_waiting_its_turn || (limit == Limit::ToolTime && instance.limits().get(limit) == 0) {
        return None;
    }
    (calls.excuse(record) != Some(Excuse::Unlimited)).then_some(limit)
}

fn period<O: Owner>(instance: &Instance<O>, calls: &Calls<O>) -> Option<Duration> {
    let beat =
        |index| if running_limit(instance, calls, index).is_some() { BEAT } else { SLOW_BEAT };
    (0..calls.records.len()).map(beat).min()
}
