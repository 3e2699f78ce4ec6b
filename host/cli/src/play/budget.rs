//! Work that extensions start: knowing when it is over, and ending it if it feeds itself.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

/// After a pause this long between inputs, what an extension starts does not count as a loop.
const PAUSE: Duration = Duration::from_secs(1);

/// Counts the turns and session operations that extensions start in a row.
pub(super) struct TurnBudget {
    most: usize,
    /// How many have been asked for in a row, and when the last was.
    streak: Mutex<(usize, Instant)>,
    is_between_inputs: AtomicBool,
    /// Has a receiver for each piece of work that is under way.
    busy: watch::Sender<()>,
}

/// Why an extension may start nothing more.
pub(super) struct Exhausted {
    /// Whether this is the first refusal since the last input.
    pub(super) is_first: bool,
}

impl TurnBudget {
    pub(super) fn new(most: usize) -> TurnBudget {
        TurnBudget {
            most,
            streak: Mutex::new((0, Instant::now())),
            is_between_inputs: AtomicBool::new(false),
            busy: watch::Sender::new(()),
        }
    }

    /// Counts one more turn or session operation.
    pub(super) fn take(&self) -> Result<(), Exhausted> {
        let (count, last) = &mut *self.streak.lock();
        if self.is_between_inputs.load(Relaxed) && last.elapsed() > PAUSE && !self.is_busy() {
            *count = 0;
        }
        *count = count.saturating_add(1);
        *last = Instant::now();
        if *count > self.most {
            return Err(Exhausted { is_first: *count - 1 == self.most });
        }
        Ok(())
    }

    /// There has been input.
    pub(super) fn reset(&self) {
        self.streak.lock().0 = 0;
        self.is_between_inputs.store(false, Relaxed);
    }

    /// The input has been played, so a slow loop would hold nothing up.
    pub(super) fn end_input(&self) {
        self.is_between_inputs.store(true, Relaxed);
    }

    /// Quietly refuses everything until there is input or a pause.
    pub(super) fn exhaust(&self) {
        *self.streak.lock() = (usize::MAX, Instant::now());
    }

    /// Counts as busy until what this gives is dropped.
    pub(super) fn busy_guard(&self) -> impl Send + use<> {
        self.busy.subscribe()
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.busy.is_closed()
    }

    pub(super) async fn finished(&self) {
        self.busy.closed().await;
    }
}
