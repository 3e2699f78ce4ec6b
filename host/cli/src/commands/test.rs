//! `carrel test`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use carrel_build::{self as build, cache, sources};
use carrel_host::{Grant, Limit, printable};
use similar::TextDiff;

use crate::config::Config;
use crate::content::Content;
use crate::loading;
use crate::scenario::{ENDING, Runner, Scenario};
use crate::selection;

const EXAMPLES: &str = "\
Examples:
  carrel test                                   Each tests/*.scenario of the project in this folder
  carrel test gate tests/sudo.scenario --accept Write what happens into one scenario
  carrel test gate.wasm tests --allow exec=git  Test a component that runs a program

A scenario has inputs as for `carrel run`, the user's answers, and the expected output:
  > :tool bash {\"command\": \"sudo ls\"}
  confirm: Run as root?
  < no
  blocked: the user said no

The extension is granted whatever stays within the session and its temporary working folder.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A project's folder, a source file, or a .wasm file
    #[arg(default_value = ".")]
    path: PathBuf,

    /// Scenario files, or folders of them [default: tests, in the folder or beside the file]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,

    /// Write the output that differs into the scenarios
    #[arg(long)]
    accept: bool,

    /// Also grant this: a program, a host, another folder or one of your own variables
    #[arg(long, value_name = "CAP[=SCOPE]")]
    allow: Vec<Grant>,

    /// Set a limit, such as memory=256MiB or handler-time=5s
    #[arg(long, value_name = "NAME=VALUE", value_parser = selection::limit)]
    limit: Vec<(Limit, u64)>,

    /// How long one input may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Accepted,
    Differs,
    Broken,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { path, scenarios, accept, allow, limit, timeout } = arguments;
    ensure!(
        !sources::has_extension(&path, ENDING),
        "name the extension before its scenarios, as in `carrel test . {}`",
        path.display()
    );
    // The user's configuration is left unread, so that a test means the same on every machine.
    let limits = selection::limits(&limit);
    let config = Config { path: Config::locate(None)?, limits, ..Config::default() };
    let mut wanted = loading::resolve(&config, &path)?;
    wanted.named = true;
    let files = find(build::project_of(&path), scenarios)?;

    let artifact = Content::read(&config, &wanted).await?.artifact;
    let storage = tempfile::tempdir().context("cannot make a temporary folder")?;
    let runner = Runner {
        host: loading::host(&config)?.storage_folder(storage.path()).build()?,
        // A checkout may be in a folder of any name.
        name: artifact.manifest().map_or(wanted.name, |manifest| manifest.name.clone()),
        artifact,
        allowed: allow,
        timeout: Duration::from_secs(timeout.into()),
    };
    let mut verdicts = Vec::new();
    for file in &files {
        let checked = check(&runner, file, accept).await;
        let (verdict, details) =
            checked.unwrap_or_else(|why| (Verdict::Broken, format!("{why:#}")));
        show(file, verdict, &details)?;
        verdicts.push(verdict);
    }

    let tally = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
    let failed = tally(Verdict::Differs) + tally(Verdict::Broken);
    let mut summary = format!("\n{} passed, {failed} failed", tally(Verdict::Passed));
    if accept {
        summary += &format!(", {} accepted", tally(Verdict::Accepted));
    } else if tally(Verdict::Differs) > 0 {
        summary += ". If the new output (+) is right, run again with --accept";
    }
    super::print(format!("{summary}\n").as_bytes())?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn find(project: &Path, mut places: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    if places.is_empty() {
        let folder = if project.is_dir() { project } else { sources::folder_of(project) };
        places.push(folder.strip_prefix(".").unwrap_or(folder).join("tests"));
    }
    let mut files = Vec::new();
    for place in places {
        let mut found = match place.is_dir() {
            true => sources::list(&place)?.iter().map(|file| place.join(file)).collect(),
            false => Vec::from_iter(place.is_file().then(|| place.clone())),
        };
        found.retain(|file| sources::has_extension(file, ENDING));
        ensure!(
            !found.is_empty(),
            "there is no .{ENDING} file at {}; `carrel test --help` shows one",
            place.display()
        );
        files.extend(found);
    }
    Ok(files)
}

/// Also gives what to tell the author.
async fn check(runner: &Runner, file: &Path, accept: bool) -> Result<(Verdict, String)> {
    let saved = String::from_utf8(fs::read(file)?).ok().context("save it as UTF-8")?;
    let scenario = Scenario::parse(&saved)?;
    let played = runner.play(&scenario).await?;
    let revised = scenario.revised(&played.happened);
    if revised == scenario.lines && played.mistakes.is_empty() {
        return Ok((Verdict::Passed, String::new()));
    }
    let text = |lines: &[String]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
    let expected = text(&scenario.lines);
    let actual = text(&revised);
    let mut details = TextDiff::from_lines(&expected, &actual).unified_diff().to_string();
    if accept && played.mistakes.is_empty() {
        ensure!(fs::read(file)? == saved.as_bytes(), "it was edited during the test; run it again");
        let mark = if saved.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let actual = if saved.contains("\r\n") { actual.replace('\n', "\r\n") } else { actual };
        cache::replace(&file.canonicalize()?, format!("{mark}{actual}").as_bytes())?;
        return Ok((Verdict::Accepted, details));
    }
    details += &text(&played.diagnostics);
    details += &text(&played.mistakes);
    Ok((if played.mistakes.is_empty() { Verdict::Differs } else { Verdict::Broken }, details))
}

fn show(file: &Path, verdict: Verdict, details: &str) -> Result<()> {
    let word = match verdict {
        Verdict::Passed => "ok",
        Verdict::Accepted => "accepted",
        Verdict::Differs | Verdict::Broken => "FAILED",
    };
    let has_colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let mut shown = format!("{word:<8} {}\n", printable(&file.display().to_string()));
    for line in printable(details).trim_end().lines() {
        shown += &match line.chars().next().filter(|_| has_colour) {
            Some('-') => format!("    \x1b[31m{line}\x1b[0m\n"),
            Some('+') => format!("    \x1b[32m{line}\x1b[0m\n"),
            _ => format!("    {line}\n"),
        };
    }
    super::print(shown.as_bytes()).map(drop)
}
