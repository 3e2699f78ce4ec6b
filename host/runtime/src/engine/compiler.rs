//! Turning a component into native code, in this process or in a limited child.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;

use bytes::Bytes;
use carrel_contract::digest::Digest;
use carrel_contract::error::{LoadErrorKind, Problem};
use carrel_contract::limits::{Limit, Limits};
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use wasmtime::component::Component;

use super::cache::CacheEntry;
use super::{Cache, Engine, Layout};

const MEMORY_VARIABLE: &str = "CARREL_COMPILE_MEMORY";
const SECONDS_VARIABLE: &str = "CARREL_COMPILE_SECONDS";
const DENSE_VARIABLE: &str = "CARREL_COMPILE_DENSE";
/// The child's exit status when the fault is the component's.
const INVALID_COMPONENT: u8 = 65;

pub struct Compiler {
    pub engine: Arc<Engine>,
    pub cache: Option<Cache>,
    pub child: Option<(PathBuf, Vec<OsString>)>,
}

impl Compiler {
    pub async fn compile(
        &self,
        wasm: Bytes,
        digest: Digest,
        limits: &Limits,
    ) -> Result<Component, Problem> {
        let cache = self.cache.clone();
        let engine = self.engine.wasmtime.clone();
        let timeout = limits.duration(Limit::CompileTime);
        let (entry, cached) = off_thread(move || {
            let entry = cache.and_then(|cache| cache.entry(&digest).inspect_err(cache_failed).ok());
            let Some(mut entry) = entry else { return Ok((None, None)) };
            let stored = |entry: &CacheEntry| link(&engine, &entry.read()?).ok();
            let cached = stored(&entry).or_else(|| {
                entry.lock(timeout).inspect_err(cache_failed).ok()?;
                stored(&entry)
            });
            Ok((Some(entry), cached))
        })
        .await?;
        if let Some(component) = cached {
            return Ok(component);
        }
        let engine = self.engine.wasmtime.clone();
        let code = match &self.child {
            Some((program, arguments)) => {
                let is_dense = (self.engine.layout == Layout::Dense).to_string();
                let mut command = Command::new(program);
                in_child(command.args(arguments).env(DENSE_VARIABLE, is_dense), &wasm, limits)
                    .await?
            }
            None => off_thread(move || engine.precompile_component(&wasm).map_err(invalid)).await?,
        };
        let engine = self.engine.wasmtime.clone();
        off_thread(move || {
            let component = link(&engine, &code)?;
            if let Some(Err(error)) = entry.map(|entry| entry.write(&code)) {
                cache_failed(&error);
            }
            Ok(component)
        })
        .await
    }
}

fn link(engine: &wasmtime::Engine, code: &[u8]) -> Result<Component, Problem> {
    // SAFETY: `code` is the output of `precompile_component`. It comes from this process, from the
    // child that the embedder named, or with a matching checksum from a folder that only this user
    // can write to and that no grant reaches. It never comes from an extension's author.
    unsafe { Component::deserialize(engine, code) }.map_err(|error| {
        Problem(LoadErrorKind::Limit, format!("it does not fit this host: {error:#}"))
    })
}

/// Without its cache the host is slower to start and otherwise the same.
fn cache_failed(error: &io::Error) {
    tracing::warn!("not using the compile cache: {error}");
}

fn invalid(cause: impl std::fmt::Display) -> Problem {
    let message = format!("it is not a valid component: {cause:#}; build it again");
    Problem(LoadErrorKind::NotAComponent, message)
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let failed = |error| Problem(LoadErrorKind::Compiler, format!("the compiler failed: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}

async fn in_child(command: &mut Command, wasm: &[u8], limits: &Limits) -> Result<Vec<u8>, Problem> {
    let broken =
        |error| Problem(LoadErrorKind::Compiler, format!("cannot run the compiler: {error}"));
    let time = limits.duration(Limit::CompileTime);
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    let mut child = command
        .env(MEMORY_VARIABLE, limits.get(Limit::CompileMemory).to_string())
        // Printing a backtrace allocates, which hangs a child that has run out of memory.
        .env("RUST_BACKTRACE", "0")
        .env(SECONDS_VARIABLE, ((time.as_secs() + 1) * cores).to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(broken)?;
    let input = child.stdin.take();
    let feed = async move {
        // If the child stops reading, its exit status says why.
        drop(input?.write_all(wasm).await);
        Some(())
    };
    let finished =
        tokio::time::timeout(time, async { tokio::join!(feed, child.wait_with_output()).1 });
    let past = |limit, what| Problem(LoadErrorKind::Limit, limits.exceeded(limit, what));
    let output = finished.await.map_err(|_| past(Limit::CompileTime, "compiling took too long"))?;
    let output = output.map_err(broken)?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(code) if code == i32::from(INVALID_COMPONENT) => Err(invalid(stderr.trim())),
        _ if ["memory", "temporarily unavailable"].iter().any(|sign| stderr.contains(sign)) => {
            Err(past(Limit::CompileMemory, "compiling took too much memory"))
        }
        _ => Err(broken(io::Error::other(format!("{}: {}", output.status, stderr.trim())))),
    }
}

/// The body of the child that `HostBuilder::compile_in_child`
/// starts. It limits this process's memory and CPU time, reads a component from standard input, and
/// writes native code to standard output. Return its result from `main`.
pub fn run_compiler() -> ExitCode {
    compile_standard_input().unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

fn compile_standard_input() -> wasmtime::Result<ExitCode> {
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    // The parent keeps the time. The CPU limit is for a child whose parent has died.
    for (variable, resource) in
        [(MEMORY_VARIABLE, Resource::Data), (SECONDS_VARIABLE, Resource::Cpu)]
    {
        let wanted: u64 = std::env::var(variable)?.parse()?;
        let limit =
            Some(wanted.min(rustix::process::getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        let limited = setrlimit(resource, Rlimit { current: limit, maximum: limit });
        // macOS refuses a data limit below the address space that it has already reserved.
        if cfg!(target_os = "linux") {
            limited?;
        }
    }
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let layout =
        if std::env::var(DENSE_VARIABLE)?.parse()? { Layout::Dense } else { Layout::Pooled };
    match wasmtime::Engine::new(&super::config(layout))?.precompile_component(&wasm) {
        Ok(code) => {
            let mut output = io::stdout().lock();
            output.write_all(&code).and_then(|()| output.flush())?;
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => {
            eprintln!("{error:#}");
            Ok(ExitCode::from(INVALID_COMPONENT))
        }
    }
}
