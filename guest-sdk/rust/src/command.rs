//! Slash commands and keyboard shortcuts.

use serde::{Deserialize, Serialize};

use crate::bindings::host::registry;
use crate::dispatch::{self, Callback, Key, json_callback, text_callback};
use crate::{Context, Error, Result};

/// One suggestion for a command's arguments. A `String` converts into one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Completion {
    value: String,
    label: String,
}

impl Completion {
    /// Suggests `value`, which is shown as `label`.
    pub fn new(value: impl Into<String>, label: impl Into<String>) -> Completion {
        Completion { value: value.into(), label: label.into() }
    }
}

impl From<String> for Completion {
    fn from(value: String) -> Completion {
        Completion::new(value.clone(), value)
    }
}

impl From<&str> for Completion {
    fn from(value: &str) -> Completion {
        Completion::new(value, value)
    }
}

/// A command being described; see [`Context::command`].
#[must_use = "the command does not exist until `register` is called"]
pub struct CommandBuilder {
    ctx: Context,
    name: String,
    description: String,
    complete: Option<Callback>,
}

impl CommandBuilder {
    /// Suggests arguments, given what has been typed so far.
    pub fn complete(
        self,
        suggest: impl AsyncFn(String, Context) -> Result<Vec<Completion>> + 'static,
    ) -> CommandBuilder {
        #[derive(Deserialize)]
        struct Payload {
            prefix: String,
        }
        let hook = async move |payload: Payload, ctx| suggest(payload.prefix, ctx).await;
        CommandBuilder { complete: Some(json_callback("reading what to complete", hook)), ..self }
    }

    /// Adds the command. `run` is given the text that followed its name.
    pub fn register(self, run: impl AsyncFn(String, Context) -> Result + 'static) -> Result {
        let options = if self.complete.is_some() { r#"{"completesArguments":true}"# } else { "{}" };
        let command = registry::Command {
            name: self.name,
            description: self.description,
            options: options.to_owned(),
        };
        registry::register_command(self.ctx.raw(), &command).map_err(Error::refused)?;
        if let Some(complete) = self.complete {
            dispatch::insert(Key::CompleteCommand(command.name.clone()), complete);
        }
        dispatch::insert(Key::Command(command.name), text_callback(run));
        Ok(())
    }
}

/// Commands and shortcuts. Needs `ui`.
impl Context {
    /// Starts to describe the command `/name`.
    ///
    /// ```
    /// # use carrel_guest::{Context, Result};
    /// async fn activate(ctx: Context) -> Result {
    ///     ctx.command("hello", "Says hello")
    ///         .register(async |name, ctx| ctx.notify(&format!("Hello, {name}!")))
    /// }
    /// ```
    pub fn command(&self, name: &str, description: &str) -> CommandBuilder {
        let name = name.to_owned();
        let description = description.to_owned();
        CommandBuilder { ctx: self.clone(), name, description, complete: None }
    }

    /// Has `run` called when a key such as `ctrl+alt+p` is pressed.
    pub fn on_shortcut(
        &self,
        key: &str,
        description: &str,
        run: impl AsyncFn(Context) -> Result + 'static,
    ) -> Result {
        registry::register_shortcut(self.raw(), key, description).map_err(Error::refused)?;
        let run = text_callback(async move |_, ctx| run(ctx).await);
        dispatch::insert(Key::Shortcut(key.to_owned()), run);
        Ok(())
    }
}
