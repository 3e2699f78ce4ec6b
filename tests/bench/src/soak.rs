//! Whether anything grows over many sessions, some of which trap, reload or are never disposed.

use std::sync::Arc;
use std::time::Duration;

use carrel_host::{Extension, MemoryAgent, SessionOptions, ToolCall};
use serde_json::json;
use wasmtime::{Result, ensure};

use crate::ours::{Calls, Carrel, on_worker};
use crate::report::Figure;
use crate::{Inputs, process};

const CYCLES: u32 = 100_000;
/// By now the pool and the allocator have what they will keep.
const WARM_AFTER: u32 = 10_000;

pub(crate) fn measure(inputs: &Inputs) -> Result<Vec<Figure>> {
    let carrel = Carrel::new(inputs)?;
    on_worker(None, async move {
        let extensions = [carrel.load("rust").await?, carrel.load("workload").await?];
        let mut figures = Vec::new();
        for number in 1..=CYCLES {
            cycle(&carrel, &extensions, number).await?;
            if [WARM_AFTER, CYCLES].contains(&number) {
                // A dropped session's instances end a moment later.
                tokio::time::sleep(Duration::from_millis(100)).await;
                ensure!(carrel.host.statistics().instances == 0, "instances were left behind");
                let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
                let moment = if number == CYCLES { "end" } else { "warm" };
                let figure = |name, value: f64, unit| {
                    Figure::new(format!("soak/{name}-{moment}"), value, unit)
                };
                figures.extend([
                    figure("memory", process::memory()?, "KiB"),
                    figure("descriptors", process::descriptors()?, "descriptors"),
                    figure("mappings", process::mappings()?, "mappings"),
                    figure("tasks", tasks as f64, "tasks"),
                ]);
            }
        }
        Ok(figures)
    })
}

async fn cycle(carrel: &Carrel, extensions: &[Extension], number: u32) -> Result<()> {
    let options = SessionOptions::new().extensions(extensions).agent(Arc::new(MemoryAgent::new()));
    let session = carrel.host.open(options).await?;
    let order = |name| ToolCall::new("call-1", name, json!({}));
    session.turn().await?.gate(&mut order("timer")).await?;
    if number.is_multiple_of(7) {
        ensure!(session.turn().await?.gate(&mut order("trap")).await.is_err());
        // This restarts the gate, which then allows nothing until the reload below.
        ensure!(session.turn().await?.gate(&mut order("timer")).await.is_err());
    }
    if number.is_multiple_of(5) || number.is_multiple_of(7) {
        session.reload().await?;
    }
    Calls::new().pair(&session.turn().await?).await?;
    if !number.is_multiple_of(11) {
        session.dispose().await;
    }
    Ok(())
}
