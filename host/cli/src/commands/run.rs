//! `carrel run`.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use carrel_host::{FlagValue, single_line};

use crate::console::{Console, Input, Log, Printer, Repl, Terminal};
use crate::loading::{self, Rebuilder};
use crate::play::{DEFAULT_MAX_TURNS, HELP, RunContext};
use crate::recording::Recording;
use crate::selection::ExtensionArguments;
use crate::text::count;
use crate::watch::Watch;

const EXAMPLES: &str = r#"Examples:
  carrel run gate.ts --allow tools.gate --allow ui
  echo ':tool bash {"command":"rm -rf /"}' | carrel run gate.wasm --allow tools.gate --json
  carrel run my-extension --allow-all --watch
  carrel run --replay session.jsonl --sessions 1000"#;

#[derive(clap::Args)]
#[command(after_help = format!("Lines of input:\n  {}\n\n{EXAMPLES}", HELP.replace('\n', "\n  ")))]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: ExtensionArguments,
    /// Set a flag that an extension declares. With no value, turn it on
    #[arg(long, value_name = "NAME[=VALUE]")]
    flag: Vec<String>,
    /// The sessions' working folder, to which folder scopes are relative
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Play a session file that Pi wrote, in place of reading lines. No recorded tool is run
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// After the replay, go on to read lines
    #[arg(long = "continue", requires = "replay")]
    goes_on: bool,
    /// Open this many sessions at once, and give each the same input
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    sessions: u32,
    /// Rebuild and reload when a file is saved. After a broken build, the old one goes on
    #[arg(long)]
    watch: bool,
    /// Print one JSON object for each thing that happens
    #[arg(long)]
    json: bool,
    /// Add a JSON line to this file for each use of a grant and each denial
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// At the end, print the smallest grants that each extension needed
    #[arg(long)]
    needs: bool,
    /// How many turns and session operations extensions may start in a row
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_TURNS)]
    max_turns: usize,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut config = arguments.selection.config()?;
    let cwd = working_folder(&arguments.cwd)?;
    config.narrow_to(&cwd);
    for extension in &mut config.extensions {
        extension.is_watched = arguments.watch;
    }
    let follower = arguments.selection.follower(&config);
    let terminal = Terminal::open();
    let sessions = arguments.sessions as usize;
    let printer = Printer::new(arguments.json, sessions, terminal.clone());
    let recording = match &arguments.replay {
        Some(file) => Some((path::absolute(file)?, read_recording(file, &printer)?)),
        None => None,
    };
    let mut host = loading::host(&config)?;
    let mut log = None;
    if let Some(file) = &arguments.audit {
        let is_the_recording =
            |replay: &PathBuf| fs::canonicalize(replay).ok() == fs::canonicalize(file).ok();
        ensure!(!arguments.replay.iter().any(is_the_recording), "--audit needs a file of its own");
        log = Some(Log::open(file)?);
        host = host.protect(file);
    }
    let host = host.build()?;
    if config.extensions.is_empty() {
        printer.note("warning: there are no extensions; name one, or add one with `carrel add`");
    }
    let mut watch = if arguments.watch { Watch::new(&config) } else { Watch::default() };
    let loading = printer.work("Loading", None);
    let loaded = loading::extensions(&host, &config, &follower).await?;
    drop(loading);
    watch.add_imports();

    let rebuilder = Rebuilder::new(host.clone(), config.clone(), follower, &loaded);
    let console = Arc::new(Console::new(printer, terminal.clone(), rebuilder, log));
    let shared = RunContext {
        flags: arguments.flag.iter().map(|text| flag(text)).collect(),
        audit: arguments.audit.is_some() || arguments.needs,
        max_turns: arguments.max_turns,
        recording,
        host,
        loaded,
        frontend: console.clone(),
        cwd,
        variables: None,
        namespace: None,
        stand_ins: Default::default(),
    };
    let input = (arguments.replay.is_none() || arguments.goes_on || arguments.watch)
        .then(|| Input::new(terminal.clone()));

    let began = Instant::now();
    let mut repl = Repl::new(&console, Arc::new(shared), watch)?;
    let outcome = repl.run(sessions, input).await;
    if let Some(terminal) = &terminal {
        terminal.restore();
    }
    let group = repl.close().await?;
    if outcome.is_ok() {
        console.summarise(&group, began.elapsed());
    }
    console.advise(&config.extensions, arguments.needs);
    console.finish()?;
    outcome
}

fn working_folder(folder: &Path) -> Result<PathBuf> {
    let real =
        fs::canonicalize(folder).with_context(|| format!("cannot work in {}", folder.display()))?;
    ensure!(real.is_dir(), "cannot work in {}: it is not a folder", folder.display());
    Ok(real)
}

fn flag(text: &str) -> (String, FlagValue) {
    match text.trim_start_matches('-').split_once('=') {
        Some((name, value)) => (name.to_owned(), FlagValue::Text(value.to_owned())),
        None => (text.trim_start_matches('-').to_owned(), FlagValue::Boolean(true)),
    }
}

fn read_recording(file: &Path, printer: &Printer) -> Result<Recording> {
    let name = file.display();
    let read = || {
        let file = File::open(file)?;
        let reading = printer.work("Reading", usize::try_from(file.metadata()?.len()).ok());
        Recording::read(BufReader::with_capacity(1 << 16, reading.bar.wrap_read(file)))
    };
    let recording = read().with_context(|| format!("cannot replay {name}"))?;
    for (line, warning) in &recording.warnings.listed {
        printer.note(&format!("warning: {name}: line {line}: {}", single_line(warning)));
    }
    if recording.warnings.unlisted > 0 {
        let lines = count(recording.warnings.unlisted, "more line");
        printer.note(&format!("warning: {name}: skipped {lines}"));
    }
    let unknown = recording.unknown();
    if !unknown.is_empty() {
        let names: Vec<_> =
            unknown.keys().take(8).map(|name| format!("`{}`", single_line(name))).collect();
        let lines = count(unknown.values().sum(), "line");
        let names = names.join(", ");
        let passed = format!("{lines} of unknown type or role, such as {names}");
        printer.note(&format!("note: {name}: passing over {passed}"));
    }
    Ok(recording)
}
