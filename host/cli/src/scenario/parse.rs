//! Reading a scenario file.

use std::path::{Component, Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use carrel_host::ToolResult;

use super::stand_ins::Setting;
use super::transcript::KINDS;
use super::{Reaction, Scenario, Settings, Step, WILDCARD};
use crate::play::Line;
use crate::text::suggestion;

const FORMAT: &str = "1";
const SETTINGS: [&str; 11] = [
    "@result", "@format", "@flag", "@env", "@file", "@http", "@program", "@model", "@deny",
    "@no-ui", "@logs",
];

/// What a line that starts with `|` adds to.
#[derive(Clone, Copy)]
enum Continued {
    Nothing,
    File,
    StandIn,
    Result,
    Answer,
    Output,
}

impl Scenario {
    /// An error starts with the number of its line.
    pub(crate) fn parse(text: &str) -> Result<Scenario> {
        let lines: Vec<String> =
            text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect();
        let start = lines.iter().take_while(|line| line.starts_with('#')).count();
        let opening = Step { start, ..Step::default() };
        let mut settings = Settings::default();
        let mut steps = vec![opening];
        let mut continued = Continued::Nothing;
        for (index, line) in lines.iter().enumerate() {
            continued = read(line.trim(), index, continued, &mut settings, &mut steps)
                .with_context(|| format!("line {}", index + 1))?;
        }
        Ok(Scenario { lines, settings, steps })
    }
}

fn read(
    line: &str,
    index: usize,
    continued: Continued,
    settings: &mut Settings,
    steps: &mut Vec<Step>,
) -> Result<Continued> {
    let step = steps.last_mut().expect("the opening is a step");
    let rest = line.get(1..).map_or("", |rest| rest.strip_prefix(' ').unwrap_or(rest));
    match (line.chars().next(), continued) {
        (None | Some('#'), _) => Ok(continued),
        (Some('>'), _) => {
            let input = Line::parse(rest).map_err(|error| anyhow!(error))?;
            ensure!(input.is_some(), "put an input after `>`, as in `> /hello`");
            steps.push(Step { input, number: index + 1, start: index + 1, ..Step::default() });
            Ok(Continued::Nothing)
        }
        (Some('@'), _) if line.split_whitespace().next() == Some("@result") => {
            let Some(Line::Tool { result, .. }) = &mut step.input else {
                bail!("put `@result` below a `> :tool` line");
            };
            *result = Some(Box::new(ToolResult::text(line["@result".len()..].trim())));
            step.start = index + 1;
            Ok(Continued::Result)
        }
        (Some('|'), Continued::Result) => {
            if let Some(Line::Tool { result: Some(result), .. }) = &mut step.input {
                **result = ToolResult::text(format!("{}\n{rest}", result.to_text()));
            }
            step.start = index + 1;
            Ok(continued)
        }
        (Some('@'), _) => {
            let is_early = step.input.is_none() && step.expected.is_empty();
            ensure!(is_early, "move this setting above the first input or output");
            step.start = index + 1;
            set(line, settings)
        }
        (Some('<'), _) => {
            step.expected.push(index);
            step.reactions.push(match rest.trim_start() {
                ":abort" => Reaction::Abort,
                ":dismiss" => Reaction::Dismiss,
                text => Reaction::Answer(text.to_owned()),
            });
            Ok(Continued::Answer)
        }
        (Some('|'), Continued::Nothing) => bail!("`|` continues an output, an answer or a `@file`"),
        (Some('|'), Continued::File) => {
            settings.files.last_mut().expect("a file is open").1 += &format!("{rest}\n");
            step.start = index + 1;
            Ok(continued)
        }
        (Some('|'), Continued::StandIn) => {
            settings.stand_ins.last_mut().expect("one is open").text += &format!("{rest}\n");
            step.start = index + 1;
            Ok(continued)
        }
        (Some('|'), _) => {
            if let (Continued::Answer, Some(Reaction::Answer(text))) =
                (continued, step.reactions.last_mut())
            {
                *text += &format!("\n{rest}");
            }
            step.expected.push(index);
            Ok(continued)
        }
        _ => {
            let kind = line.split([':', ' ']).next().unwrap_or_default();
            ensure!(
                KINDS.contains(&kind) || line.starts_with(WILDCARD),
                "no output starts with `{kind}`; put `>` before an input, and `#` before a comment"
            );
            step.expected.push(index);
            Ok(Continued::Output)
        }
    }
}

fn set(line: &str, settings: &mut Settings) -> Result<Continued> {
    let (name, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let value = value.trim();
    let pair = || match value.split_once('=') {
        Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
        None => Err(anyhow!("write it as `{name} NAME=VALUE`")),
    };
    match name {
        "@format" => ensure!(
            value == FORMAT,
            "this Carrel reads format {FORMAT}, not `{value}`; upgrade it to run this file"
        ),
        "@flag" => settings.flags.push(pair()?),
        "@env" => settings.variables.push(pair()?),
        "@deny" => settings.denied.push(value.parse()?),
        "@no-ui" | "@logs" if !value.is_empty() => bail!("`{name}` takes nothing after it"),
        "@no-ui" => settings.no_ui = true,
        "@logs" => settings.logs = true,
        "@file" => {
            let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            let path = Path::new(value);
            ensure!(
                path.file_name().is_some() && path.components().all(stays),
                "give a path inside the working folder, as in `@file src/notes.txt`"
            );
            settings.files.push((path.to_owned(), String::new()));
            return Ok(Continued::File);
        }
        "@http" | "@program" | "@model" => {
            settings.stand_ins.push(Setting::parse(name, value)?);
            return Ok(Continued::StandIn);
        }
        "@allow" => bail!("a scenario cannot grant anything; run `carrel test --allow {value}`"),
        _ => bail!("there is no setting `{name}`{}", suggestion(name, SETTINGS.into_iter())),
    }
    Ok(Continued::Nothing)
}
