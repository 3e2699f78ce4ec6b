//! Opening, calling and importing, against the floor and Extism.

use carrel_host::ToolCall;
use serde_json::json;
use wasmtime::{Result, ensure};

use crate::Inputs;
use crate::extism::Extism;
use crate::floor::Floor;
use crate::ours::{Calls, Carrel, on_worker};
use crate::report::Figure;
use crate::sample::{ROUNDS, Samples, time};

/// Imports in one call, so that the call itself is under a percent of the time.
const IMPORTS: u32 = 4000;

pub(crate) fn measure(inputs: &Inputs) -> Result<Vec<Figure>> {
    let built = |name| inputs.built.join(name);
    let floor = Floor::new(&built("rust.wasm"))?;
    let floor_workload = Floor::new(&built("workload.wasm"))?;
    let extism = Extism::new(&built("extism.library"), &built("extism.wasm"))?;
    let carrel = Carrel::new(inputs)?;
    on_worker(None, async move {
        let mut figures = cycles(&carrel, &floor, &extism).await?;
        figures.extend(calls(&carrel, &floor, &extism).await?);
        figures.extend(imports(&carrel, &floor_workload).await?);
        Ok(figures)
    })
}

async fn cycles(carrel: &Carrel, floor: &Floor, extism: &Extism) -> Result<Vec<Figure>> {
    let gates = [
        carrel.load("rust").await?,
        carrel.load("typescript").await?,
        carrel.load("python").await?,
        carrel.load("go").await?,
    ];
    let mut ours = ["cycle/rust", "cycle/typescript", "cycle/python", "cycle/go"]
        .map(|name| Samples::new(name, 1));
    let [mut bare, mut rival] = ["cycle/floor", "cycle/extism"].map(|name| Samples::new(name, 1));
    let mut calls = Calls::new();
    let [_, risky] = calls.payloads();
    for _ in 0..ROUNDS {
        for (samples, gate) in ours.iter_mut().zip(&gates) {
            time!(samples, carrel.cycle(gate, &mut calls).await?);
        }
        time!(bare, ensure!(floor.instantiate().await?.blocks(risky).await?));
        time!(rival, ensure!(extism.instantiate()?.blocks(risky)?));
    }
    Ok(ours.into_iter().chain([bare, rival]).map(Samples::figure).collect())
}

async fn calls(carrel: &Carrel, floor: &Floor, extism: &Extism) -> Result<Vec<Figure>> {
    let mut turns = Vec::new();
    for guest in ["rust", "typescript", "python", "go"] {
        turns.push(carrel.open(&carrel.load(guest).await?).await?.turn().await?);
    }
    let mut ours = ["call/rust", "call/typescript", "call/python", "call/go"]
        .map(|name| Samples::new(name, 2));
    let [mut bare, mut rival] = ["call/floor", "call/extism"].map(|name| Samples::new(name, 2));
    let mut instance = floor.instantiate().await?;
    let mut plugin = extism.instantiate()?;
    let mut calls = Calls::new();
    let [safe, risky] = calls.payloads();
    for _ in 0..ROUNDS {
        for (samples, turn) in ours.iter_mut().zip(&turns) {
            time!(samples, calls.pair(turn).await?);
        }
        time!(bare, ensure!(!instance.blocks(safe).await? && instance.blocks(risky).await?));
        time!(rival, ensure!(!plugin.blocks(safe)? && plugin.blocks(risky)?));
    }
    Ok(ours.into_iter().chain([bare, rival]).map(Samples::figure).collect())
}

async fn imports(carrel: &Carrel, floor: &Floor) -> Result<Vec<Figure>> {
    let turn = carrel.open(&carrel.load("workload").await?).await?.turn().await?;
    let mut call = ToolCall::new("call-1", "ask", json!({"count": IMPORTS}));
    let mut instance = floor.instantiate().await?;
    let payload = &*json!(call).to_string().leak();
    let [mut checked, mut unchecked] =
        ["import/checked", "import/floor"].map(|name| Samples::new(name, IMPORTS));
    for _ in 0..ROUNDS {
        time!(checked, turn.gate(&mut call).await?);
        time!(unchecked, instance.blocks(payload).await?);
    }
    Ok(vec![checked.figure(), unchecked.figure()])
}
