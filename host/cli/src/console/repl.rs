//! A run from the first session's opening to the last one's close, with progress and signals.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{Console, Input};
use crate::play::{Frontend, HELP, Line, RunContext, SessionGroup, Update};
use crate::watch::Watch;

/// Reads lines, and plays each in every session.
pub(crate) struct Repl<'a> {
    console: &'a Console,
    shared: Arc<RunContext>,
    group: SessionGroup,
    watch: Watch,
    interrupt: Signal,
}

/// What a shell gives for a process that this signal ended.
fn status_for(signal: SignalKind) -> ExitCode {
    ExitCode::from(128 + signal.as_raw_value() as u8)
}

impl<'a> Repl<'a> {
    pub(crate) fn new(console: &'a Console, shared: Arc<RunContext>, watch: Watch) -> Result<Self> {
        let interrupt = signal(SignalKind::interrupt())?;
        Ok(Repl { console, shared, group: SessionGroup::default(), watch, interrupt })
    }

    /// Opens the sessions, replays the recording, and plays `input` to its end.
    pub(crate) async fn run(&mut self, sessions: usize, input: Option<Input>) -> Result<ExitCode> {
        // Sessions are disposed after these too, so that extensions' programs end with them.
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        let closed = self.console.printer.closed.clone();
        tokio::select! {
            outcome = self.open_and_play(sessions, input) => outcome,
            _ = terminate.recv() => Ok(status_for(SignalKind::terminate())),
            _ = hangup.recv() => Ok(status_for(SignalKind::hangup())),
            () = closed.cancelled() => Ok(status_for(SignalKind::pipe())),
        }
    }

    /// Disposes the sessions, whose statistics remain.
    pub(crate) async fn close(self) -> Result<SessionGroup> {
        let work = self.console.printer.work("Closing", Some(self.group.players().len()));
        self.group.close(|| work.bar.inc(1)).await?;
        Ok(self.group)
    }

    async fn open_and_play(&mut self, sessions: usize, input: Option<Input>) -> Result<ExitCode> {
        let printer = &self.console.printer;
        let shared = &self.shared;
        let group = &mut self.group;
        let beginning = async {
            let work = printer.work("Opening", Some(sessions));
            group.open(shared, sessions, || work.bar.inc(1)).await?;
            drop(work);
            if let Some(first) = group.players().first() {
                first.check_flags()?;
            }
            let Some((_, recording)) = &shared.recording else { return Ok(()) };
            let work = printer.work("Replaying", Some(sessions * recording.branch.len()));
            let bar = work.bar.clone();
            group.replay(move || bar.inc(1)).await
        };
        tokio::select! {
            outcome = beginning => outcome?,
            _ = self.interrupt.recv() => return Ok(status_for(SignalKind::interrupt())),
        }
        match input {
            Some(input) => self.play_lines(input).await,
            None => Ok(ExitCode::SUCCESS),
        }
    }

    /// A mistaken line does not stop the rest, but unless a person typed it, it fails the run.
    async fn play_lines(&mut self, mut input: Input) -> Result<ExitCode> {
        let mut status = ExitCode::SUCCESS;
        let is_typed = input.number().is_none();
        if is_typed {
            self.console.printer.note("Type a prompt, or :help for the rest. Ctrl-D ends the run.");
        }
        while !self.group.players().iter().all(|player| player.has_quit()) {
            let Some(text) = self.reload_until(input.next(), is_typed).await? else {
                return Ok(status_for(SignalKind::interrupt()));
            };
            let Some(text) = text else { break };
            let mistakes = match Line::parse(&text) {
                Ok(None) => continue,
                Ok(Some(Line::Help)) => {
                    self.help();
                    continue;
                }
                Ok(Some(line)) => match self.play(line, is_typed).await? {
                    Some(mistakes) => mistakes,
                    None => return Ok(status_for(SignalKind::interrupt())),
                },
                Err(mistake) => {
                    self.group.players().iter().map(|it| (it.number(), mistake.clone())).collect()
                }
            };
            let place = input.number().map(|number| format!("line {number} of the input: "));
            let _gathering = self.console.printer.work("", None);
            for (session, mistake) in mistakes {
                let message = place.clone().unwrap_or_default() + &mistake;
                self.console.show(session, Update::Error { extension: None, message });
                status = if is_typed { status } else { ExitCode::FAILURE };
            }
        }
        Ok(status)
    }

    /// Waits for input, and reloads after each save that comes before it. None if the run is to end.
    async fn reload_until<T>(
        &mut self,
        input: impl Future<Output = Result<T>>,
        is_typed: bool,
    ) -> Result<Option<T>> {
        // It stays alive through a reload, so that a line typed during one is kept.
        let mut input = std::pin::pin!(input);
        let mut given = None;
        loop {
            if given.is_none() {
                tokio::select! {
                    text = &mut input => given = Some(text?),
                    () = self.watch.saved() => {}
                    _ = self.interrupt.recv() => return Ok(None),
                }
            }
            if self.watch.take_save().await {
                self.console.printer.note("A file has changed; rebuilding");
                if self.play(Line::Reload, is_typed).await?.is_none() {
                    return Ok(None);
                }
                self.watch.add_imports();
            } else if given.is_some() {
                return Ok(given);
            }
        }
    }

    /// Gives each session's error for the line, or none if the run is to end. A person's first
    /// Ctrl-C aborts only the line.
    async fn play(&mut self, line: Line, is_typed: bool) -> Result<Option<Vec<(usize, String)>>> {
        self.console.next_input().await;
        let sessions = self.group.players().len();
        let work = self.console.printer.work("Running", (sessions > 1).then_some(sessions));
        let mut playing = std::pin::pin!(self.group.play(line, || work.bar.inc(1)));
        for _ in 0..=usize::from(is_typed) {
            tokio::select! {
                mistakes = &mut playing => return Ok(Some(mistakes?)),
                _ = self.interrupt.recv() => {
                    for player in self.group.players() {
                        player.interrupt();
                    }
                }
            }
        }
        Ok(None)
    }

    fn help(&self) {
        let mut text = HELP.to_owned();
        if let Some(player) = self.group.players().first() {
            let registered = player.session().registrations();
            let mut rows = Vec::new();
            for command in registered.commands {
                rows.push((format!("/{}", command.name), command.extension, command.description));
            }
            for tool in registered.tools {
                rows.push((format!(":tool {}", tool.name), tool.extension, tool.description));
            }
            for (index, (line, extension, description)) in rows.iter().enumerate() {
                let gap = if index == 0 { "\n" } else { "" };
                let summary = description.lines().next().unwrap_or_default();
                text += &format!("{gap}\n{line:<17} [{extension}] {summary}");
            }
        }
        self.console.printer.answer(&text);
    }
}
