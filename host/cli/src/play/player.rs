//! One played session.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, bail};
use carrel_host::{
    Compaction, Error, FlagValue, ForkPosition, Replaced, Replacement, Session, SessionOptions,
    ToolCall, WhenBusy,
};
use serde_json::json;
use tokio::sync::Notify;

use super::replay::Replay;
use super::state::FakeAgent;
use super::{Line, RunContext, Update, script};
use crate::text::suggestion;

/// How long bus messages and renames may keep the next input waiting. Two listeners that answer
/// each other never finish.
const SETTLE_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Player {
    session: Session,
    agent: Arc<FakeAgent>,
    interrupted: Notify,
    calls: AtomicU64,
    /// The last epoch that was sent `resources_discover`.
    discovered: AtomicU64,
}

impl Player {
    /// Opens a session, which the frontend knows by `number`.
    pub(crate) async fn open(shared: Arc<RunContext>, number: usize) -> Result<Player, Error> {
        let agent = FakeAgent::new(Arc::clone(&shared), number);
        for (extension, message) in shared.loaded.left_out.iter().cloned() {
            agent.output(Update::Error { extension: Some(extension), message });
        }
        let mut options = SessionOptions::new()
            .extensions(&shared.loaded.extensions)
            .agent(agent.clone())
            .cwd(&shared.cwd)
            .tool_map(carrel_host::ToolMap::new())
            .stand_ins(shared.stand_ins.servers.clone())
            .audit(shared.audit);
        if let Some(variables) = &shared.variables {
            options = options.variables(variables.clone());
        }
        if let Some(namespace) = &shared.namespace {
            options = options.namespace(namespace.clone());
        }
        let player = Player {
            session: shared.host.open(options).await?,
            agent,
            interrupted: Notify::new(),
            calls: AtomicU64::new(0),
            discovered: AtomicU64::new(0),
        };
        player.finish_input(Ok(())).await;
        Ok(player)
    }

    pub(crate) fn number(&self) -> usize {
        self.agent.number
    }

    pub(crate) fn session(&self) -> &Session {
        &self.session
    }

    /// Whether an extension has ended the session. It then ignores its input.
    pub(crate) fn has_quit(&self) -> bool {
        self.agent.has_quit.load(Relaxed)
    }

    /// A flag that nothing reads is most likely misspelt, unless its extension has been left out.
    pub(crate) fn check_flags(&self) -> Result<()> {
        let shared = &self.agent.shared;
        let registered = self.session.registrations();
        let are_all_here = shared.loaded.left_out.is_empty()
            && registered.extensions.len() == shared.loaded.extensions.len();
        for (name, value) in &shared.flags {
            match (registered.flags.iter().find(|flag| flag.name == *name), value) {
                (None, _) if are_all_here => {
                    let names = registered.flags.iter().map(|flag| flag.name.as_str());
                    bail!("no extension has a flag named `{name}`{}", suggestion(name, names));
                }
                (Some(flag), FlagValue::Text(text))
                    if flag.is_boolean && text != "true" && text != "false" =>
                {
                    bail!(
                        "the flag `{name}` is on or off; write `--flag {name}` or `--flag {name}=false`"
                    );
                }
                (Some(flag), FlagValue::Boolean(_)) if !flag.is_boolean => {
                    bail!("the flag `{name}` needs a value; write `--flag {name}=VALUE`");
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Carries out a line, and waits for what that sets off. Only a mistake in the line is an
    /// error: what fails in the session goes to the frontend.
    pub(crate) async fn play(&self, line: &Line) -> Result<()> {
        if self.has_quit() {
            return Ok(());
        }
        self.agent.budget.reset();
        let outcome = match line {
            Line::Prompt(text) => script::prompt(&self.agent, &self.session, text).await,
            Line::Tool { name, input, result } => {
                let id = format!("call-{}", self.calls.fetch_add(1, Relaxed) + 1);
                let call = ToolCall::new(id, name, input.clone());
                script::tool(&self.agent, &self.session, call, result.as_deref().cloned()).await
            }
            Line::Command { name, arguments } => self.command(name, arguments).await?,
            Line::Name(name) => self.session.rename(name).await.map(drop),
            Line::Compact(instructions) => self.compact(instructions.clone()).await,
            Line::Reload => self.replace("reload", Replacement::Reload).await,
            Line::New => self.replace("new", Replacement::New { parent: None }).await,
            Line::Fork => {
                let fork = Replacement::Fork { entry_id: None, position: ForkPosition::At };
                self.replace("fork", fork).await
            }
            Line::Switch(target) => {
                self.agent.pending.lock().switch = Some(target.clone());
                self.replace("switch", Replacement::Switch { target: target.clone() }).await
            }
            Line::Wait(time) => self.unless_interrupted(tokio::time::sleep(*time)).await,
            Line::Help => Ok(()),
        };
        self.finish_input(outcome).await;
        Ok(())
    }

    /// Plays the recording, calling `advance` after each entry.
    pub(crate) async fn replay(&self, advance: impl Fn()) {
        let Some((_, recording)) = &self.agent.shared.recording else { return };
        let mut replay = Replay::new(&self.agent, &self.session);
        for (index, recorded) in recording.branch.iter().enumerate() {
            let next = recording.branch.get(index + 1).map(|next| &next.kind);
            if let Err(error) = replay.play(recorded, next).await {
                self.report_error(error);
            }
            if replay.is_between_runs() {
                self.settle().await;
                if self.has_quit() {
                    return;
                }
                self.agent.budget.reset();
            }
            advance();
            // With nobody subscribed, nothing above would let another task run.
            tokio::task::consume_budget().await;
        }
        self.finish_input(replay.finish().await).await;
    }

    /// Aborts the line that is being played, and what extensions have started from it.
    pub(crate) fn interrupt(&self) {
        self.agent.budget.exhaust();
        self.interrupted.notify_waiters();
        self.session.abort();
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
                let hint = suggestion(&name, names.iter().map(String::as_str));
                bail!("there is no command `{name}`{hint}")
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
            self.agent.output(Update::Cancelled("compact"));
        }
        Ok(())
    }

    async fn replace(&self, verb: &'static str, replacement: Replacement) -> Result<(), Error> {
        if self.session.replace(replacement, WhenBusy::Wait).await? == Replaced::Vetoed {
            self.agent.output(Update::Cancelled(verb));
        }
        Ok(())
    }

    async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            output = work => Ok(output),
            () = self.interrupted.notified() => Err(Error::Aborted),
        }
    }

    async fn finish_input(&self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.report_error(error);
        }
        self.settle().await;
        self.agent.budget.end_input();
    }

    fn report_error(&self, error: Error) {
        if !matches!(error, Error::Aborted) {
            self.agent.output(Update::failure(&error));
        }
    }

    /// Waits for whatever extensions have set off, but not for their timers.
    async fn settle(&self) {
        let session = &self.session;
        let budget = &self.agent.budget;
        loop {
            budget.finished().await;
            let has_settled = tokio::time::timeout(SETTLE_TIME, session.settled()).await.is_ok();
            if budget.is_busy() || (!has_settled && !session.is_idle()) {
                continue;
            }
            if !has_settled {
                let message = format!(
                    "extensions are still busy with each other after {SETTLE_TIME:?}; going on"
                );
                return self.agent.output(Update::Error { extension: None, message });
            }
            let epoch = session.epoch();
            let previous = self.discovered.swap(epoch, Relaxed);
            if previous == epoch || !session.is_subscribed("resources_discover") {
                return;
            }
            let reason = if previous == 0 { "startup" } else { "reload" };
            let payload = json!({"cwd": self.agent.shared.cwd.to_string_lossy(), "reason": reason});
            if let Err(error) = session.emit("resources_discover", &payload).await {
                return self.report_error(error);
            }
        }
    }
}
