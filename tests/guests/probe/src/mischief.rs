//! What a broken or hostile guest does without the contract's imports.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wasip2::clocks::monotonic_clock;

use crate::arguments::Arguments;

pub(crate) async fn run(name: &str, given: &Arguments) -> Value {
    match name {
        "spin" => loop {
            black_box(());
        },
        "spin-for" => {
            let end = Instant::now() + Duration::from_millis(given.get(0));
            while Instant::now() < end {}
        }
        "yield-for-ever" => loop {
            wit_bindgen::yield_async().await;
        },
        // Waits on nothing that the host knows of, and so does not hear of an abort.
        "hang" => std::future::pending().await,
        "block" => std::thread::sleep(Duration::from_millis(given.get(0))),
        "trap" => std::process::abort(),
        "panic" => panic!("{}", given.text(0)),
        "exit" => std::process::exit(given.get(0)),
        "recurse" => return json!({"ok": recurse(0)}),
        "leak-memory" => loop {
            black_box(vec![1_u8; 1 << 20].leak());
        },
        "leak-handles" => loop {
            std::mem::forget(monotonic_clock::subscribe_duration(u64::MAX));
        },
        "leak-streams" => loop {
            std::mem::forget(wit_bindgen::UnitStreamOps::new());
        },
        "print" => println!("{}", given.text(0)),
        "print-error" => eprintln!("{}", given.text(0)),
        "random" => return json!({"ok": wasip2::random::random::get_random_bytes(given.get(0))}),
        "wasi-read" => return outcome(std::fs::read_to_string(given.text(0))),
        "wasi-variables" => return json!({"ok": std::env::vars().collect::<Vec<_>>()}),
        "wasi-udp" => return outcome(std::net::UdpSocket::bind("127.0.0.1:0").map(drop)),
        "wasi-link" => return outcome(std::fs::hard_link(given.text(0), given.text(1))),
        "wasi-connect" => return outcome(std::net::TcpStream::connect(given.text(0)).map(drop)),
        _ => panic!("the probe has no step `{name}`"),
    }
    json!({"ok": null})
}

/// Keeps nothing in linear memory, so that it is the host's stack that runs out.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).wrapping_mul(31) ^ depth }
}

fn outcome(result: std::io::Result<impl serde::Serialize>) -> Value {
    match result {
        Ok(value) => json!({"ok": value}),
        Err(error) => json!({"error": "wasi", "message": error.to_string()}),
    }
}
