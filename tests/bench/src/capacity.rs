//! How many sessions fit, and what each costs while it is idle.

use std::time::{Duration, Instant};

use carrel_host::{Error, Host};
use wasmtime::Result;

use crate::ours::{Calls, Carrel, on_worker};
use crate::report::Figure;
use crate::sample::{ROUNDS, Samples, time};
use crate::{Inputs, process};

/// Enough to divide by. Filling the host with Python or Go would take more memory than many machines have.
const LARGE_SESSIONS: usize = 1000;
const DENSE_SESSIONS: u32 = 100_000;
const REST: Duration = Duration::from_secs(5);

pub(crate) fn measure(inputs: &Inputs, guest: &'static str) -> Result<Vec<Figure>> {
    fill(Carrel::new(inputs)?, guest, guest)
}

/// The one part that is not on the default configuration.
pub(crate) fn dense(inputs: &Inputs) -> Result<Vec<Figure>> {
    let carrel = Carrel::with(Host::builder().max_instances(DENSE_SESSIONS).build()?, inputs);
    let mut figures = fill(carrel.clone(), "rust", "dense")?;
    figures.extend(on_worker(None, async move {
        let gate = carrel.load("rust").await?;
        let mut calls = Calls::new();
        let turn = carrel.open(&gate).await?.turn().await?;
        let mut cycle = Samples::new("cycle/dense", 1);
        let mut call = Samples::new("call/dense", 2);
        for _ in 0..ROUNDS {
            time!(cycle, carrel.cycle(&gate, &mut calls).await?);
            time!(call, calls.pair(&turn).await?);
        }
        Ok([cycle.figure(), call.figure()])
    })?);
    Ok(figures)
}

/// Opens sessions until the host refuses one. Each has gated two calls by the time it is measured.
fn fill(carrel: Carrel, guest: &'static str, label: &'static str) -> Result<Vec<Figure>> {
    on_worker(None, async move {
        let gate = carrel.load(guest).await?;
        let mut calls = Calls::new();
        carrel.cycle(&gate, &mut calls).await?;
        let memory = process::memory()?;
        let mappings = process::mappings()?;
        let is_small = !matches!(guest, "python" | "go");
        let mut sessions = Vec::new();
        while is_small || sessions.len() < LARGE_SESSIONS {
            let session = match carrel.open(&gate).await {
                Err(Error::Full(_)) => break,
                opened => opened?,
            };
            calls.pair(&session.turn().await?).await?;
            sessions.push(session);
        }
        let count = sessions.len() as f64;
        let figure = |name, value: f64, unit| Figure::new(format!("{name}/{label}"), value, unit);
        let mut figures = vec![
            figure("memory", (process::memory()? - memory) / count, "KiB"),
            figure("mappings", (process::mappings()? - mappings) / count, "mappings"),
        ];
        if is_small {
            let began = Instant::now();
            let used = process::cpu_time();
            tokio::time::sleep(REST).await;
            let share = (process::cpu_time() - used).div_duration_f64(began.elapsed());
            figures.push(figure("instances", count, "instances"));
            figures.push(figure("idle", share * 100.0, "% of a core"));
        }
        // Every one must still answer.
        for session in sessions {
            calls.pair(&session.turn().await?).await?;
            session.dispose().await;
        }
        Ok(figures)
    })
}
