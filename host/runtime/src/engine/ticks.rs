//! The clock that interrupts guests.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Thread};
use std::time::Duration;

/// How long a guest runs before the host gets to look at it.
pub(crate) const TICK: Duration = Duration::from_millis(1);
/// After this many ticks in which no guest ran, the clock rests.
const TICKS_BEFORE_REST: u32 = 20;
/// A resting clock still ticks this often, so that no missed wake-up can leave a guest spinning.
const RESTING_TICK: Duration = Duration::from_millis(250);

/// A thread that advances Wasmtime's interruption counter while guests run.
pub(crate) struct Ticks {
    flags: Arc<Flags>,
    thread: Thread,
}

#[derive(Default)]
struct Flags {
    wanted: AtomicBool,
    resting: AtomicBool,
}

impl Ticks {
    /// The thread ends soon after the engine is dropped.
    pub(super) fn start(engine: &wasmtime::Engine) -> std::io::Result<Ticks> {
        let engine = engine.weak();
        let flags = Arc::new(Flags::default());
        let shared = Arc::clone(&flags);
        let handle = thread::Builder::new().name("carrel-ticks".to_owned()).spawn(move || {
            let mut quiet = TICKS_BEFORE_REST;
            while let Some(engine) = engine.upgrade() {
                engine.increment_epoch();
                // Held through the sleep, it would keep the pool alive.
                drop(engine);
                shared.resting.store(quiet >= TICKS_BEFORE_REST, Relaxed);
                quiet =
                    if shared.wanted.swap(false, Relaxed) { 0 } else { quiet.saturating_add(1) };
                if quiet > TICKS_BEFORE_REST {
                    thread::park_timeout(RESTING_TICK);
                } else {
                    thread::sleep(TICK);
                }
            }
        })?;
        Ok(Ticks { flags, thread: handle.thread().clone() })
    }

    /// Says that a guest is running. Nearly always this is one read of a shared flag.
    pub(crate) fn wanted(&self) {
        if !self.flags.wanted.load(Relaxed) {
            self.flags.wanted.store(true, Relaxed);
            if self.flags.resting.load(Relaxed) {
                self.thread.unpark();
            }
        }
    }
}
