//! What one extension has done in one session, over all its epochs and restarts.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Serialize, Serializer};
use tokio::time::Instant;

use super::{Session, Shared};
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

#[derive(Default)]
pub(crate) struct Account {
    extension: String,
    calls: AtomicU64,
    blocks: AtomicU64,
    denials: AtomicU64,
    errors: AtomicU64,
    restarts: AtomicU64,
    nanoseconds: AtomicU64,
    memory: AtomicU64,
    peak_memory: AtomicU64,
    /// These two are kept here so that an extension cannot renew them by crashing or reloading.
    buckets: Mutex<Vec<Bucket>>,
    pub(crate) history_size: AtomicUsize,
}

struct Bucket {
    rate: Limit,
    tokens: f64,
    filled_at: Instant,
    errands: u64,
}

impl Account {
    pub(crate) fn count_call(&self) {
        self.calls.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_denial(&self) {
        self.denials.fetch_add(1, Relaxed);
    }

    pub(super) fn count_block(&self) {
        self.blocks.fetch_add(1, Relaxed);
    }

    pub(super) fn count_error(&self) {
        self.errors.fetch_add(1, Relaxed);
    }

    pub(super) fn count_restart(&self) {
        self.restarts.fetch_add(1, Relaxed);
    }

    pub(crate) fn add_time(&self, time: Duration) {
        self.nanoseconds.fetch_add(u64::try_from(time.as_nanos()).unwrap_or_default(), Relaxed);
    }

    pub(crate) fn add_memory(&self, bytes: u64) {
        self.peak_memory.fetch_max(self.memory.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    pub(crate) fn remove_memory(&self, bytes: u64) {
        self.memory.fetch_sub(bytes, Relaxed);
    }

    /// Takes one from a bucket that holds a second's worth. `errands` is the session's count.
    pub(crate) fn take(&self, rate: Limit, limits: &Limits, errands: u64) -> bool {
        let (each_second, now) = (limits.get(rate) as f64, Instant::now());
        let mut buckets = self.buckets.lock();
        let index = buckets.iter().position(|bucket| bucket.rate == rate).unwrap_or_else(|| {
            buckets.push(Bucket { rate, tokens: each_second, filled_at: now, errands });
            buckets.len() - 1
        });
        let bucket = &mut buckets[index];
        let earned = ERRAND.as_secs_f64() * errands.saturating_sub(bucket.errands) as f64;
        let seconds = now.duration_since(bucket.filled_at).as_secs_f64() + earned;
        let tokens = (bucket.tokens + seconds * each_second).min(each_second);
        let is_allowed = tokens >= 1.0;
        *bucket = Bucket { rate, tokens: tokens - f64::from(is_allowed), filled_at: now, errands };
        is_allowed
    }
}

impl Shared {
    pub(super) fn renew_history_quotas(&self) {
        self.accounts.lock().iter().for_each(|account| account.history_size.store(0, Relaxed));
    }

    pub(crate) fn account(&self, extension: &str) -> Arc<Account> {
        let mut accounts = self.accounts.lock();
        accounts.iter().find(|account| account.extension == extension).cloned().unwrap_or_else(
            || {
                let account =
                    Arc::new(Account { extension: extension.to_owned(), ..Account::default() });
                accounts.push(Arc::clone(&account));
                account
            },
        )
    }
}

impl Session {
    /// The totals of each extension that has run in this session. They outlast disposal.
    pub fn statistics(&self) -> Vec<ExtensionStatistics> {
        let read = |account: &Arc<Account>| ExtensionStatistics {
            extension: account.extension.clone(),
            calls: account.calls.load(Relaxed),
            blocks: account.blocks.load(Relaxed),
            denials: account.denials.load(Relaxed),
            errors: account.errors.load(Relaxed),
            restarts: account.restarts.load(Relaxed),
            time: Duration::from_nanos(account.nanoseconds.load(Relaxed)),
            memory: account.memory.load(Relaxed),
            peak_memory: account.peak_memory.load(Relaxed),
        };
        self.shared().accounts.lock().iter().map(read).collect()
    }
}
