//! What an event costs when nobody, or many, listen.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use carrel_host::SessionOptions;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use wasmtime::{Result, ensure};

use crate::Inputs;
use crate::ours::Carrel;
use crate::report::Figure;
use crate::sample::{ROUNDS, Samples, time};

const OBSERVERS: usize = 5;
const BATCH: u32 = 100;

thread_local! {
    static ALLOCATIONS: Cell<u32> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes each request to the system's allocator as it came, and the counter allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get().wrapping_add(1));
        // SAFETY: the caller keeps this method's contract, which is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get().wrapping_add(1));
        // SAFETY: as above.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get().wrapping_add(1));
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A payload that counts how often it is serialised.
struct Counted(Value, AtomicU32);

impl Serialize for Counted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.1.fetch_add(1, Relaxed);
        self.0.serialize(serializer)
    }
}

pub(crate) fn measure(inputs: &Inputs) -> Result<Vec<Figure>> {
    // One thread, so that its count is everything.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let carrel = Carrel::new(inputs)?;
        let mut options = SessionOptions::new();
        for number in 0..OBSERVERS {
            options = options
                .extension(&carrel.load_as("workload", &format!("observer-{number}")).await?);
        }
        let session = carrel.host.open(options).await?;
        let turn = session.turn().await?;
        let message =
            json!({"role": "user", "content": "a line of text\n".repeat(256), "timestamp": 0});
        let payload = Counted(json!({"messages": vec![message; 256]}), AtomicU32::new(0));

        let before = ALLOCATIONS.get();
        session.emit("message_update", &payload).await?;
        turn.emit("message_update", &payload).await?;
        let allocations = ALLOCATIONS.get().wrapping_sub(before);
        let mut figures = vec![
            Figure::new("unheard/allocations", allocations, "times"),
            Figure::new("unheard/serialised", payload.1.swap(0, Relaxed), "times"),
        ];
        ensure!(turn.emit("context", &payload).await?.failures.is_empty());
        figures.push(Figure::new("context/serialised", payload.1.load(Relaxed), "times"));

        let mut unheard = Samples::new("unheard/time", BATCH);
        let mut observed = Samples::new("context/time", 1);
        for _ in 0..ROUNDS {
            time!(
                unheard,
                for _ in 0..BATCH {
                    turn.emit("message_update", &payload).await?;
                }
            );
            time!(observed, ensure!(turn.emit("context", &payload).await?.failures.is_empty()));
        }
        figures.extend([unheard.figure(), observed.figure()]);
        Ok(figures)
    })
}
