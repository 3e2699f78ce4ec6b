//! Running an extension's commands, shortcuts and hooks.

use std::sync::Arc;

use carrel_contract::error::Error;
use carrel_runtime::instance::Request;
use serde_json::{Value, json};

use super::dispatch::Dispatch;
use super::epoch::Slot;
use super::role::{Progress, Role};
use super::schedule::Kind;
use super::{Call, Session};
use crate::types::RegisteredCommand;

impl Session {
    /// Runs the command with this name, as [`Session::registrations`] gives it, and waits for it. It
    /// holds the epoch unless it asks for a replacement, and runs beside any turn. A failure is both
    /// reported and returned.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future aborts the command.
    pub async fn run_command(&self, name: &str, arguments: &str) -> Result<(), Error> {
        let hold = self.shared().hold(Kind::Concurrent).await?;
        let claim = Arc::clone(&hold.claim);
        let dispatch = Dispatch::held(self.shared(), &claim)?;
        let (slot, command) = dispatch.command(name)?;
        let event = format!("command {name}");
        let instance = dispatch.ready(slot, &event, dispatch.abort()).await;
        let instance = instance.map_err(|failure| dispatch.error(failure))?;
        let request =
            Request::Command { name: command.registered_as, arguments: arguments.to_owned() };
        match instance.call(Call { request, role: Role::Command(hold) }, dispatch.abort()).await {
            Ok(_) => Ok(()),
            Err(fault) => Err(dispatch.error(instance.fail(&event, fault))),
        }
    }

    /// Completions for a command's arguments, each `{value, label}`.
    pub async fn complete_command(&self, name: &str, prefix: &str) -> Result<Vec<Value>, Error> {
        let hold = self.shared().hold(Kind::Concurrent).await?;
        let dispatch = Dispatch::held(self.shared(), &hold.claim)?;
        let (slot, command) = dispatch.command(name)?;
        if !command.completes_arguments {
            return Ok(Vec::new());
        }
        let payload = json!({"command": command.registered_as, "prefix": prefix});
        let answer = dispatch.call_hook(slot, "complete-command", &payload, Role::Handler).await?;
        let items = answer.as_ref().and_then(Value::as_array).into_iter().flatten();
        Ok(items
            .filter(|item| item["value"].is_string())
            .cloned()
            .map(carrel_contract::text::printable_json)
            .collect())
    }

    /// Runs the handler of a shortcut. Of two for one key, the later extension's runs.
    pub async fn run_shortcut(&self, key: &str) -> Result<(), Error> {
        let hold = self.shared().hold(Kind::Concurrent).await?;
        let dispatch = Dispatch::held(self.shared(), &hold.claim)?;
        let shortcuts = dispatch.epoch.registrations(&self.shared().host.events).shortcuts;
        let slot = shortcuts
            .iter()
            .rfind(|shortcut| shortcut.key == key)
            .and_then(|found| dispatch.epoch.slot(&found.extension));
        dispatch.check_live()?;
        let role = Role::Job(Progress { id: String::new(), updates: None });
        let slot = slot.ok_or_else(|| Error::not_found("shortcut", key))?;
        dispatch.call_hook(slot, "shortcut", &json!({"key": key}), role).await.map(drop)
    }

    /// Runs a user's shell command through the `operations` of a `user_bash` result. `request` is
    /// `{command, cwd, timeout}`, and the answer `{exitCode}`. Output goes to
    /// [`Agent::progress`](crate::Agent::progress) as `{output}`, under `call_id`.
    pub async fn run_bash(
        &self,
        operations: &Value,
        call_id: &str,
        mut request: Value,
    ) -> Result<Value, Error> {
        let hold = self.shared().hold(Kind::Concurrent).await?;
        let dispatch = Dispatch::held(self.shared(), &hold.claim)?;
        let extension = operations["extension"].as_str().unwrap_or_default();
        let slot = dispatch
            .epoch
            .slot(extension)
            .ok_or_else(|| Error::not_found("extension", extension))?;
        let fields = request
            .as_object_mut()
            .ok_or_else(|| Error::Invalid("the request must be a JSON object".to_owned()))?;
        fields.insert("id".to_owned(), operations["id"].clone());
        let role = Role::Job(Progress { id: call_id.to_owned(), updates: None });
        Ok(dispatch.call_hook(slot, "bash-operations", &request, role).await?.unwrap_or_default())
    }
}

impl<'a> Dispatch<'a> {
    fn command(self, name: &str) -> Result<(&'a Slot, RegisteredCommand), Error> {
        let command = self.epoch.commands().into_iter().find(|command| command.name == name);
        self.check_live()?;
        let found =
            command.and_then(|command| Some((self.epoch.slot(&command.extension)?, command)));
        found.ok_or_else(|| Error::not_found("command", name))
    }
}
