//! Sessions that run at the same time.

use std::time::{Duration, Instant};

use carrel_host::{Extension, ToolCall};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::task::JoinSet;
use wasmtime::Result;

use crate::Inputs;
use crate::ours::{Calls, Carrel, on_worker};
use crate::report::Figure;
use crate::sample::Samples;

const SPINNERS_FOR_EACH_CORE: usize = 4;
const REQUESTS: usize = 3000;
/// Not a multiple of the tick, so that requests arrive at every point of a slice.
const BETWEEN_REQUESTS: Duration = Duration::from_micros(2370);
const THROUGHPUT_TIME: Duration = Duration::from_secs(1);
const THROUGHPUT_ROUNDS: usize = 5;

/// A thread outside the runtime asks over a socket, so its time includes the wait for a worker.
pub(crate) fn beside_spinners(inputs: &Inputs) -> Result<Vec<Figure>> {
    let carrel = Carrel::new(inputs)?;
    on_worker(None, async move {
        let gate = carrel.load("rust").await?;
        let workload = carrel.load("workload").await?;
        let turn = carrel.open(&gate).await?.turn().await?;
        let mut spinners = JoinSet::new();
        for _ in 0..SPINNERS_FOR_EACH_CORE * std::thread::available_parallelism()?.get() {
            spinners.spawn(spin(carrel.clone(), workload.clone()));
        }
        let (client, server) = std::os::unix::net::UnixStream::pair()?;
        server.set_nonblocking(true)?;
        let mut server = UnixStream::from_std(server)?;
        let mut calls = Calls::new();
        let client = tokio::task::spawn_blocking(move || ask(client));
        while server.read(&mut [0]).await? > 0 {
            turn.gate(&mut calls.safe).await?;
            server.write_all(&[0]).await?;
        }
        spinners.try_join_next().transpose()?.transpose()?;
        Ok(vec![client.await??.figure()])
    })
}

/// The CPU limit ends each spinner, and another takes its place.
async fn spin(carrel: Carrel, workload: Extension) -> Result<()> {
    loop {
        let turn = carrel.open(&workload).await?.turn().await?;
        drop(turn.gate(&mut ToolCall::new("call-1", "spin", json!({}))).await);
    }
}

fn ask(mut socket: std::os::unix::net::UnixStream) -> Result<Samples> {
    use std::io::{Read, Write};
    let mut samples = Samples::new("spinning/call", 1);
    for _ in 0..REQUESTS {
        std::thread::sleep(BETWEEN_REQUESTS);
        let began = Instant::now();
        socket.write_all(&[0])?;
        socket.read_exact(&mut [0])?;
        samples.push(began.elapsed());
    }
    Ok(samples)
}

#[derive(Clone, Copy)]
enum Work {
    Calls,
    Cycles,
}

pub(crate) fn threads(inputs: &Inputs) -> Result<Vec<Figure>> {
    let carrel = Carrel::new(inputs)?;
    let mut figures = Vec::new();
    for (name, work) in [("calls", Work::Calls), ("cycles", Work::Cycles)] {
        let mut rates = [Vec::new(), Vec::new()];
        for round in 0..2 * THROUGHPUT_ROUNDS {
            let threads = round % 2 + 1;
            rates[threads - 1].push(on_worker(Some(threads), throughput(carrel.clone(), work))?);
        }
        for (threads, mut rates) in (1..).zip(rates) {
            rates.sort_by(f64::total_cmp);
            let median = rates[rates.len() / 2];
            figures.push(Figure::new(format!("threads/{name}-{threads}"), median, "a second"));
        }
    }
    Ok(figures)
}

/// Eight clients, each with its own sessions.
async fn throughput(carrel: Carrel, work: Work) -> Result<f64> {
    let gate = carrel.load("rust").await?;
    let began = Instant::now();
    let mut clients = JoinSet::new();
    for _ in 0..8 {
        let carrel = carrel.clone();
        let gate = gate.clone();
        clients.spawn(async move {
            let turn = carrel.open(&gate).await?.turn().await?;
            let mut calls = Calls::new();
            let mut done = 0.0;
            while began.elapsed() < THROUGHPUT_TIME {
                done += match work {
                    Work::Calls => calls.pair(&turn).await.map(|()| 2.0)?,
                    Work::Cycles => carrel.cycle(&gate, &mut calls).await.map(|()| 1.0)?,
                };
            }
            wasmtime::error::Ok(done)
        });
    }
    Ok(clients.join_all().await.into_iter().sum::<Result<f64>>()? / began.elapsed().as_secs_f64())
}
