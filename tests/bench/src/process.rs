//! What this process holds, from Linux's `/proc`.

use std::fs;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasmtime::Result;
use wasmtime::error::Context as _;

/// Proportional set size plus page tables, in KiB.
pub(crate) fn memory() -> Result<f64> {
    Ok(kibibytes("smaps_rollup", "Pss:")? + kibibytes("status", "VmPTE:")?)
}

pub(crate) fn mappings() -> Result<f64> {
    Ok(read("maps")?.lines().count() as f64)
}

pub(crate) fn descriptors() -> Result<f64> {
    Ok(fs::read_dir("/proc/self/fd")?.count() as f64)
}

pub(crate) fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}

fn kibibytes(file: &str, label: &str) -> Result<f64> {
    let text = read(file)?;
    let line = text.lines().find_map(|line| line.strip_prefix(label));
    let line = line.with_context(|| format!("{file} has no {label}"))?;
    Ok(line.trim().trim_end_matches(" kB").parse()?)
}

fn read(file: &str) -> Result<String> {
    fs::read_to_string(format!("/proc/self/{file}")).context("this part needs Linux's /proc")
}
