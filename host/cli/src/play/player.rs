//! One played session.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, bail};
use carrel_host::{
    Compaction, Error, ForkPosition, Replaced, Replacement, Session, SessionOptions, ToolCall,
    ToolResult, WhenBusy,
};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::agent::StandIn;
use super::replay::Replay;
use super::{Line, Output, Stage, script};
use crate::text::suggestion;

/// How long bus messages and renames may keep the next input waiting. Two listeners that answer
/// each other never finish.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Player {
    session: Session,
    agent: Arc<StandIn>,
    interrupted: Notify,
    calls: AtomicU64,
    /// The last epoch that was sent `resources_discover`.
    discovered: AtomicU64,
}

impl Player {
    /// Opens a session, which the audience knows by `number`.
    pub(crate) async fn open(stage: Arc<Stage>, number: usize) -> Result<Player, Error> {
        let agent =
            StandIn::new(Arc::clone(&stage), number, |agent, session, turn, message, entry| {
                Box::pin(
                    async move { script::follow(&agent, &session, turn, &message, entry).await },
                )
            });
        for (extension, message) in stage.loaded.left_out.iter().cloned() {
            agent.tell(Output::Error { extension: Some(extension), message });
        }
        let mut options = SessionOptions::new()
            .extensions(&stage.loaded.extensions)
            .agent(agent.clone())
            .cwd(&stage.cwd)
            .audit(stage.audit);
        options = stage.variables.clone().into_iter().fold(options, SessionOptions::variables);
        options = stage.namespace.clone().into_iter().fold(options, SessionOptions::namespace);
        let session = stage.host.open(options).await?;
        let (interrupted, calls, discovered) = Default::default();
        let player = Player { session, agent, interrupted, calls, discovered };
        player.conclude(Ok(())).await;
        Ok(player)
    }

    pub(crate) fn session(&self) -> &Session {
        &self.session
    }

    /// Whether an extension has ended the session. It then ignores its input.
    pub(crate) fn has_quit(&self) -> bool {
        self.agent.has_quit.load(Relaxed)
    }

    /// Carries out a line, and waits for what that sets off. Only a mistake in the line is an
    /// error: what fails in the session goes to the audience.
    pub(crate) async fn play(&self, line: &Line) -> Result<()> {
        if self.has_quit() {
            return Ok(());
        }
        self.agent.initiative.renew();
        let outcome = match line {
            Line::Prompt(text) => script::prompt(&self.agent, &self.session, text).await,
            Line::Tool { name, input, result } => {
                self.call(name, input, result.as_deref().cloned()).await
            }
            Line::Command { name, arguments } => self.command(name, arguments).await?,
            Line::Name(name) => self.session.rename(name).await.map(drop),
            Line::Compact(instructions) => self.compact(instructions.clone()).await,
            Line::Reload => self.replace("reload", Replacement::Reload).await,
            Line::New => self.replace("new", Replacement::New { parent: None }).await,
            Line::Fork => {
                self.replace(
                    "fork",
                    Replacement::Fork { entry_id: None, position: ForkPosition::At },
                )
                .await
            }
            Line::Switch(target) => {
                self.agent.cues.lock().switch = Some(target.clone());
                self.replace("switch", Replacement::Switch { target: target.clone() }).await
            }
            Line::Wait(time) => self.unless_interrupted(tokio::time::sleep(*time)).await,
            Line::Help => Ok(()),
        };
        self.conclude(outcome).await;
        Ok(())
    }

    /// Plays the stage's recording, calling `advance` after each entry.
    pub(crate) async fn replay(&self, advance: impl Fn()) {
        let Some((_, recording)) = &self.agent.stage.recording else { return };
        let mut replay = Replay::new(&self.agent, &self.session);
        for (index, recorded) in recording.branch.iter().enumerate() {
            let next = recording.branch.get(index + 1).map(|next| &next.kind);
            if let Err(error) = replay.play(recorded, next).await {
                self.complain(error);
            }
            if replay.is_between_runs() {
                self.settle().await;
                if self.has_quit() {
                    return;
                }
                self.agent.initiative.renew();
            }
            advance();
            // With nobody subscribed, nothing above would let another task run.
            tokio::task::consume_budget().await;
        }
        self.conclude(replay.finish().await).await;
    }

    /// Aborts the line that is being played, and what extensions have started from it.
    pub(crate) fn interrupt(&self) {
        self.agent.initiative.exhaust();
        self.interrupted.notify_waiters();
        self.session.abort();
    }

    async fn call(
        &self,
        name: &str,
        input: &Value,
        result: Option<ToolResult>,
    ) -> Result<(), Error> {
        let id = format!("call-{}", self.calls.fetch_add(1, Relaxed) + 1);
        script::tool(&self.agent, &self.session, ToolCall::new(id, name, input.clone()), result)
            .await
    }

    async fn command(&self, name: &str, arguments: &str) -> Result<Result<(), Error>> {
        match self.unless_interrupted(self.session.run_command(name, arguments)).await.flatten() {
            Err(Error::NotFound { .. }) => {
                let commands = self.session.registrations().commands;
                let names: Vec<_> =
                    commands.iter().map(|command| format!("/{}", command.name)).collect();
                if names.is_empty() {
                    bail!(
                        "there is no command `/{name}`: no extension has added one, which takes the `ui` grant"
                    );
                }
                let name = format!("/{name}");
                bail!(
                    "there is no command `{name}`{}",
                    suggestion(&name, names.iter().map(String::as_str))
                )
            }
            // The host has reported it.
            Err(Error::Extension(_)) => Ok(Ok(())),
            outcome => Ok(outcome),
        }
    }

    async fn compact(&self, instructions: Option<String>) -> Result<(), Error> {
        let mut compaction = Compaction::default();
        compaction.instructions = instructions;
        if self.session.compact(compaction).await?.is_none() {
            self.agent.tell(Output::Cancelled("compact"));
        }
        Ok(())
    }

    async fn replace(
        &self,
        operation: &'static str,
        replacement: Replacement,
    ) -> Result<(), Error> {
        if self.session.replace(replacement, WhenBusy::Wait).await? == Replaced::Vetoed {
            self.agent.tell(Output::Cancelled(operation));
        }
        Ok(())
    }

    async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            output = work => Ok(output),
            () = self.interrupted.notified() => Err(Error::Aborted),
        }
    }

    async fn conclude(&self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.complain(error);
        }
        self.settle().await;
        self.agent.initiative.rest();
    }

    fn complain(&self, error: Error) {
        if !matches!(error, Error::Aborted) {
            self.agent.tell(Output::failure(&error));
        }
    }

    /// Waits for whatever extensions have set off, but not for their timers.
    async fn settle(&self) {
        let session = &self.session;
        let initiative = &self.agent.initiative;
        loop {
            initiative.finished().await;
            let has_settled = tokio::time::timeout(PATIENCE, session.settled()).await.is_ok();
            if initiative.is_busy() || (!has_settled && !session.is_idle()) {
                continue;
            }
            if !has_settled {
                let message = format!(
                    "extensions are still busy with each other after {PATIENCE:?}; going on"
                );
                return self.agent.tell(Output::Error { extension: None, message });
            }
            let epoch = session.epoch();
            let previous = self.discovered.swap(epoch, Relaxed);
            if previous == epoch || !session.is_subscribed("resources_discover") {
                return;
            }
            let reason = if previous == 0 { "startup" } else { "reload" };
            let payload = json!({"cwd": self.agent.stage.cwd.to_string_lossy(), "reason": reason});
            if let Err(error) = session.emit("resources_discover", &payload).await {
                return self.complain(error);
            }
        }
    }
}
