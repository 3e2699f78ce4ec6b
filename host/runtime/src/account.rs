//! What one extension has done in one session, over all its epochs and restarts.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use carrel_contract::limits::{Limit, Limits};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use tokio::time::Instant;

use crate::engine::{Engine, MemoryShare};

/// Each thing that the embedder asks for is worth this much time to a rate limit. So a replay that
/// runs a day's turns in a second is not throttled, and a loop that drives itself is.
const REQUEST_WORTH: Duration = Duration::from_millis(50);

/// One extension's totals in one session.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExtensionStatistics {
    /// The user's name for it.
    pub extension: String,
    /// Calls into it, activation included.
    pub calls: u64,
    /// Tool calls that it blocked, by its verdict or by failing.
    pub blocks: u64,
    /// Refusals for lack of a capability.
    pub denials: u64,
    /// Failures reported.
    pub errors: u64,
    /// Times that its instance was replaced after a trap.
    pub restarts: u64,
    /// Time spent running it, without its waits.
    #[serde(rename = "timeMs", serialize_with = "milliseconds")]
    #[schemars(with = "f64")]
    pub time: Duration,
    /// The size of its memories and tables now. An interpreter's instances share most of theirs.
    pub memory: u64,
    /// The most that `memory` has been.
    pub peak_memory: u64,
}

fn milliseconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_micros() as f64 / 1000.0)
}

pub struct Account {
    pub extension: String,
    totals: Totals,
    /// These two are kept here so that an extension cannot renew them by crashing or reloading.
    buckets: Mutex<Vec<Bucket>>,
    pub(crate) history_size: AtomicUsize,
    /// What it has queued and added to the history, as a share of the process's memory.
    pub held: MemoryShare,
}

#[derive(Default)]
struct Totals {
    calls: AtomicU64,
    blocks: AtomicU64,
    denials: AtomicU64,
    errors: AtomicU64,
    restarts: AtomicU64,
    nanoseconds: AtomicU64,
    memory: AtomicU64,
    peak_memory: AtomicU64,
}

struct Bucket {
    rate: Limit,
    tokens: f64,
    filled_at: Instant,
    requests: u64,
}

impl Account {
    pub fn new(extension: &str, engine: &Engine) -> Account {
        Account {
            extension: extension.to_owned(),
            totals: Totals::default(),
            buckets: Mutex::default(),
            history_size: AtomicUsize::new(0),
            held: MemoryShare::new(&engine.admission),
        }
    }

    pub fn statistics(&self) -> ExtensionStatistics {
        let totals = &self.totals;
        ExtensionStatistics {
            extension: self.extension.clone(),
            calls: totals.calls.load(Relaxed),
            blocks: totals.blocks.load(Relaxed),
            denials: totals.denials.load(Relaxed),
            errors: totals.errors.load(Relaxed),
            restarts: totals.restarts.load(Relaxed),
            time: Duration::from_nanos(totals.nanoseconds.load(Relaxed)),
            memory: totals.memory.load(Relaxed),
            peak_memory: totals.peak_memory.load(Relaxed),
        }
    }

    /// Lets it add `history-size` to the session again.
    pub fn renew_history_quota(&self) {
        self.history_size.store(0, Relaxed);
    }

    /// Takes what it added to the session out of the process's budget.
    pub fn release_memory(&self) {
        self.held.release(u64::MAX);
    }

    pub(crate) fn count_call(&self) {
        self.totals.calls.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_denial(&self) {
        self.totals.denials.fetch_add(1, Relaxed);
    }

    pub fn count_block(&self) {
        self.totals.blocks.fetch_add(1, Relaxed);
    }

    pub fn count_error(&self) {
        self.totals.errors.fetch_add(1, Relaxed);
    }

    pub fn count_restart(&self) {
        self.totals.restarts.fetch_add(1, Relaxed);
    }

    pub(crate) fn add_time(&self, time: Duration) {
        self.totals
            .nanoseconds
            .fetch_add(u64::try_from(time.as_nanos()).unwrap_or_default(), Relaxed);
    }

    pub(crate) fn add_memory(&self, bytes: u64) {
        self.totals
            .peak_memory
            .fetch_max(self.totals.memory.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    pub(crate) fn remove_memory(&self, bytes: u64) {
        self.totals.memory.fetch_sub(bytes, Relaxed);
    }

    /// Takes one from a bucket that holds a second's worth, or says how long it will be until there
    /// is one. `requests` is the session's count.
    pub fn take(&self, rate: Limit, limits: &Limits, requests: u64) -> Result<(), Duration> {
        let each_second = limits.get(rate) as f64;
        let now = Instant::now();
        let mut buckets = self.buckets.lock();
        let index = buckets.iter().position(|bucket| bucket.rate == rate).unwrap_or_else(|| {
            buckets.push(Bucket { rate, tokens: each_second, filled_at: now, requests });
            buckets.len() - 1
        });
        let bucket = &mut buckets[index];
        let earned = REQUEST_WORTH.as_secs_f64() * requests.saturating_sub(bucket.requests) as f64;
        let seconds = now.duration_since(bucket.filled_at).as_secs_f64() + earned;
        let tokens = (bucket.tokens + seconds * each_second).min(each_second);
        *bucket = Bucket { rate, tokens, filled_at: now, requests };
        if tokens < 1.0 {
            return Err(
                Duration::try_from_secs_f64((1.0 - tokens) / each_second).unwrap_or(Duration::MAX)
            );
        }
        bucket.tokens -= 1.0;
        Ok(())
    }
}
