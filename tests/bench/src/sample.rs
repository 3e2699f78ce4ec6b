//! Timing.

use std::time::Duration;

use crate::report::Figure;

/// Rivals take turns this many times, so that a slow moment of the machine falls on all of them.
pub(crate) const ROUNDS: usize = 20;
/// How long each runs in a round.
pub(crate) const TURN: Duration = Duration::from_millis(50);

/// The times of one piece of work, in microseconds.
pub(crate) struct Samples {
    name: &'static str,
    /// How many operations the work does.
    operations: f64,
    times: Vec<f64>,
}

impl Samples {
    pub(crate) fn new(name: &'static str, operations: u32) -> Samples {
        Samples { name, operations: operations.into(), times: Vec::new() }
    }

    pub(crate) fn push(&mut self, time: Duration) {
        self.times.push(time.as_secs_f64() * 1e6 / self.operations);
    }

    pub(crate) fn figure(mut self) -> Figure {
        self.times.sort_by(f64::total_cmp);
        let at = |share: f64| self.times[((self.times.len() - 1) as f64 * share) as usize];
        Figure { p99: Some(at(0.99)), ..Figure::new(self.name, at(0.5), "µs") }
    }
}

/// One turn of `work`. Its first run is not counted: it refills the caches that the last rival emptied.
/// It is a macro because the future of an async closure cannot be shown to be `Send`.
macro_rules! time {
    ($samples:expr, $work:expr) => {{
        $work;
        let turn = std::time::Instant::now();
        while turn.elapsed() < crate::sample::TURN {
            let began = std::time::Instant::now();
            $work;
            $samples.push(began.elapsed());
        }
    }};
}

pub(crate) use time;
