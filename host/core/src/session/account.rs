//! What one extension has done in one session, over all its epochs and restarts.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Serialize, Serializer};
use tokio::time::Instant;

use super::{Session, Shared};
use crate::engine::MemoryShare;
use crate::limits::{Limit, Limits};

/// Each thing that the embedder asks for is worth this much time to a rate limit. So a replay that
/// runs a day's turns in a second is not throttled, and a loop that drives itself is.
const ERRAND: Duration = Duration::from_millis(50);

/// One extension's totals in one session.
#[derive(Clone, Debug, Default, Serialize)]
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
    pub time: Duration,
    /// The size of its memories and tables now. An interpreter's instances share most of theirs.
    pub memory: u64,
    /// The most that `memory` has been.
    pub peak_memory: u64,
}

fn milliseconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_micros() as f64 / 1000.0)
}

pub(crate) struct Account {
    extension: String,
    totals: Totals,
    /// These two are kept here so that an extension cannot renew them by crashing or reloading.
    buckets: Mutex<Vec<Bucket>>,
    pub(crate) history_size: AtomicUsize,
    /// What it has queued and added to the history, as a share of the process's memory.
    pub(crate) held: MemoryShare,
    /// Whether it had a guard when the last epoch ended.
    pub(crate) has_guarded: AtomicBool,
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
    errands: u64,
}

impl Account {
    pub(crate) fn count_call(&self) {
        self.totals.calls.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_denial(&self) {
        self.totals.denials.fetch_add(1, Relaxed);
    }

    pub(super) fn count_block(&self) {
        self.totals.blocks.fetch_add(1, Relaxed);
    }

    pub(super) fn count_error(&self) {
        self.totals.errors.fetch_add(1, Relaxed);
    }

    pub(super) fn count_restart(&self) {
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
    /// is one. `errands` is the session's count.
    pub(crate) fn take(&self, rate: Limit, limits: &Limits, errands: u64) -> Result<(), Duration> {
        let each_second = limits.get(rate) as f64;
        let now = Instant::now();
        let mut buckets = self.buckets.lock();
        let index = buckets.iter().position(|bucket| bucket.rate == rate).unwrap_or_else(|| {
            buckets.push(Bucket { rate, tokens: each_second, filled_at: now, errands });
            buckets.len() - 1
        });
        let bucket = &mut buckets[index];
        let earned = ERRAND.as_secs_f64() * errands.saturating_sub(bucket.errands) as f64;
        let seconds = now.duration_since(bucket.filled_at).as_secs_f64() + earned;
        let tokens = (bucket.tokens + seconds * each_second).min(each_second);
        *bucket = Bucket { rate, tokens, filled_at: now, errands };
        if tokens < 1.0 {
            return Err(
                Duration::try_from_secs_f64((1.0 - tokens) / each_second).unwrap_or(Duration::MAX)
            );
        }
        bucket.tokens -= 1.0;
        Ok(())
    }
}

impl Shared {
    pub(super) fn renew_history_quotas(&self) {
        for account in self.accounts.lock().iter() {
            account.history_size.store(0, Relaxed);
        }
    }

    /// Takes the history that the extensions added out of the process's budget.
    pub(super) fn release_memory(&self) {
        for account in self.accounts.lock().iter() {
            account.held.release(u64::MAX);
        }
    }

    pub(crate) fn account(&self, extension: &str) -> Arc<Account> {
        let mut accounts = self.accounts.lock();
        if let Some(account) = accounts.iter().find(|account| account.extension == extension) {
            return Arc::clone(account);
        }
        let account = Arc::new(Account {
            extension: extension.to_owned(),
            totals: Totals::default(),
            buckets: Mutex::default(),
            history_size: AtomicUsize::new(0),
            has_guarded: AtomicBool::new(false),
            held: MemoryShare::new(&self.host.engine.admission),
        });
        accounts.push(Arc::clone(&account));
        account
    }
}

impl Session {
    /// The totals of each extension that has run in this session. They outlast disposal.
    pub fn statistics(&self) -> Vec<ExtensionStatistics> {
        let read = |account: &Arc<Account>| ExtensionStatistics {
            extension: account.extension.clone(),
            calls: account.totals.calls.load(Relaxed),
            blocks: account.totals.blocks.load(Relaxed),
            denials: account.totals.denials.load(Relaxed),
            errors: account.totals.errors.load(Relaxed),
            restarts: account.totals.restarts.load(Relaxed),
            time: Duration::from_nanos(account.totals.nanoseconds.load(Relaxed)),
            memory: account.totals.memory.load(Relaxed),
            peak_memory: account.totals.peak_memory.load(Relaxed),
        };
        self.shared().accounts.lock().iter().map(read).collect()
    }
}
