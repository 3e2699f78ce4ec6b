//! A run from the first session's opening to the last one's close, with progress and signals.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{Console, Input};
use crate::play::{Audience, Cast, HELP, Line, Output, Stage, check_flags};
use crate::watch::Watch;

pub(crate) struct Performance<'a> {
    show: Show<'a>,
    /// Sessions are disposed after these too, so that extensions' programs end with them.
    terminate: Signal,
    hangup: Signal,
}

struct Show<'a> {
    console: &'a Console,
    stage: Arc<Stage>,
    cast: Cast,
    watch: Watch,
    interrupt: Signal,
}

/// What a shell gives for a process that this signal ended.
fn status_for(signal: SignalKind) -> ExitCode {
    ExitCode::from(128 + signal.as_raw_value() as u8)
}

impl<'a> Performance<'a> {
    pub(crate) fn new(
        console: &'a Console,
        stage: Arc<Stage>,
        watch: Watch,
    ) -> Result<Performance<'a>> {
        let show = Show {
            console,
            stage,
            cast: Cast::default(),
            watch,
            interrupt: signal(SignalKind::interrupt())?,
        };
        Ok(Performance {
            show,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    /// Opens the sessions, replays the stage's recording, and plays `input` to its end.
    pub(crate) async fn give(&mut self, sessions: usize, input: Option<Input>) -> Result<ExitCode> {
        let closed = self.show.console.printer.closed.clone();
        tokio::select! {
            outcome = self.show.give(sessions, input) => outcome,
            _ = self.terminate.recv() => Ok(status_for(SignalKind::terminate())),
            _ = self.hangup.recv() => Ok(status_for(SignalKind::hangup())),
            () = closed.cancelled() => Ok(status_for(SignalKind::pipe())),
        }
    }

    /// Disposes the sessions, whose statistics remain.
    pub(crate) async fn close(self) -> Result<Cast> {
        let Show { console, cast, .. } = self.show;
        let work = console.printer.work("Closing", Some(cast.players().count()));
        cast.close(|| work.bar.inc(1)).await?;
        Ok(cast)
    }
}

impl Show<'_> {
    async fn give(&mut self, sessions: usize, input: Option<Input>) -> Result<ExitCode> {
        let printer = &self.console.printer;
        let stage = &self.stage;
        let cast = &mut self.cast;
        let beginning = async {
            let work = printer.work("Opening", Some(sessions));
            cast.open(stage, sessions, || work.bar.inc(1)).await?;
            drop(work);
            cast.players().take(1).try_for_each(|(_, player)| check_flags(stage, player))?;
            let Some((_, recording)) = &stage.recording else { return Ok(()) };
            let work = printer.work("Replaying", Some(sessions * recording.branch.len()));
            let bar = work.bar.clone();
            cast.replay(move || bar.inc(1)).await
        };
        tokio::select! {
            outcome = beginning => outcome?,
            _ = self.interrupt.recv() => return Ok(status_for(SignalKind::interrupt())),
        }
        match input {
            Some(input) => self.converse(input).await,
            None => Ok(ExitCode::SUCCESS),
        }
    }

    /// A mistaken line does not stop the rest, but unless a person typed it, it fails the run.
    async fn converse(&mut self, mut input: Input) -> Result<ExitCode> {
        let mut status = ExitCode::SUCCESS;
        let is_typed = input.number().is_none();
        if is_typed {
            self.console.printer.note("Type a prompt, or :help for the rest. Ctrl-D ends the run.");
        }
        while !self.cast.players().all(|(_, player)| player.has_quit()) {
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
                    self.cast.players().map(|(session, _)| (session, mistake.clone())).collect()
                }
            };
            let place = input
                .number()
                .map(|number| format!("line {number} of the input: "))
                .unwrap_or_default();
            let _gathering = self.console.printer.work("", None);
            for (session, mistake) in mistakes {
                self.console.hear(
                    session,
                    Output::Error { extension: None, message: format!("{place}{mistake}") },
                );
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
                self.watch.learn();
            } else if given.is_some() {
                return Ok(given);
            }
        }
    }

    /// Gives each session's complaint about the line, or none if the run is to end. A person's first
    /// Ctrl-C aborts only the line.
    async fn play(&mut self, line: Line, is_typed: bool) -> Result<Option<Vec<(usize, String)>>> {
        self.console.next_input().await;
        let sessions = self.cast.players().count();
        let work = self.console.printer.work("Running", (sessions > 1).then_some(sessions));
        let mut playing = std::pin::pin!(self.cast.play(line, || work.bar.inc(1)));
        for _ in 0..=usize::from(is_typed) {
            tokio::select! {
                mistakes = &mut playing => {
                    return Ok(Some(mistakes?.into_iter().map(|(session, error)| (session, error.to_string())).collect()));
                }
                _ = self.interrupt.recv() => {
                    for (_, player) in self.cast.players() {
                        player.interrupt();
                    }
                }
            }
        }
        Ok(None)
    }

    fn help(&self) {
        let mut text = HELP.to_owned();
        if let Some((_, player)) = self.cast.players().next() {
            let registered = player.session().registrations();
            let commands = registered
                .commands
                .into_iter()
                .map(|it| (format!("/{}", it.name), it.extension, it.description));
            let tools = registered
                .tools
                .into_iter()
                .map(|it| (format!(":tool {}", it.name), it.extension, it.description));
            for (index, (line, extension, description)) in commands.chain(tools).enumerate() {
                let gap = if index == 0 { "\n" } else { "" };
                let summary = description.lines().next().unwrap_or_default();
                text += &format!("{gap}\n{line:<17} [{extension}] {summary}");
            }
        }
        self.console.printer.answer(&text);
    }
}
