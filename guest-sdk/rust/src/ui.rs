//! Speaking to the person.

use std::pin::Pin;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::host::ui::{self, Severity};
use crate::context::{milliseconds, parse_optional, to_json};
use crate::{Context, Error, Result, Value};

type Answer<T> = Pin<Box<dyn Future<Output = Result<T>>>>;

/// A question, which is asked when it is awaited.
///
/// If nobody can answer, or it is dismissed or times out, the answer is `false` or `None`. A
/// handler's clock stops while the question is open.
#[must_use = "a dialog is not shown until it is awaited"]
pub struct Dialog<T> {
    open: Box<dyn FnOnce(Option<u32>) -> Answer<T>>,
    timeout: Option<Duration>,
}

impl<T> Dialog<T> {
    fn new(open: impl AsyncFnOnce(Option<u32>) -> Result<T> + 'static) -> Dialog<T> {
        let open = move |timeout| Box::pin(async move { open(timeout).await }) as Answer<T>;
        Dialog { open: Box::new(open), timeout: None }
    }

    /// Dismisses the question after this long.
    pub fn timeout(self, timeout: Duration) -> Dialog<T> {
        Dialog { timeout: Some(timeout), ..self }
    }
}

impl<T> IntoFuture for Dialog<T> {
    type Output = Result<T>;
    type IntoFuture = Answer<T>;

    fn into_future(self) -> Answer<T> {
        (self.open)(self.timeout.map(milliseconds))
    }
}

/// Where a widget is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// Above the editor.
    #[default]
    AboveEditor,
    /// Below the editor.
    BelowEditor,
}

/// Dialogs, notices and status. Needs `ui`. The host labels everything with the extension's name,
/// and removes control sequences.
impl Context {
    /// Asks for a yes or no.
    pub fn confirm(&self, title: &str, message: &str) -> Dialog<bool> {
        let ctx = self.clone();
        let title = title.to_owned();
        let message = message.to_owned();
        Dialog::new(async move |timeout| {
            let answer = ui::confirm(ctx.raw(), ctx.origin(), title, message, timeout);
            answer.await.map_err(Error::refused)
        })
    }

    /// Asks for one of the options.
    pub fn select(
        &self,
        title: &str,
        options: impl IntoIterator<Item: Into<String>>,
    ) -> Dialog<Option<String>> {
        let ctx = self.clone();
        let title = title.to_owned();
        let options = options.into_iter().map(Into::into).collect();
        Dialog::new(async move |timeout| {
            let answer = ui::select(ctx.raw(), ctx.origin(), title, options, timeout);
            answer.await.map_err(Error::refused)
        })
    }

    /// Asks for a line of text.
    pub fn input(&self, title: &str, placeholder: Option<&str>) -> Dialog<Option<String>> {
        let ctx = self.clone();
        let title = title.to_owned();
        let placeholder = placeholder.map(str::to_owned);
        Dialog::new(async move |timeout| {
            let answer = ui::input(ctx.raw(), ctx.origin(), title, placeholder, timeout);
            answer.await.map_err(Error::refused)
        })
    }

    /// Lets the person edit a text of any length. `None` if they gave up, or nobody is there.
    pub async fn editor(&self, title: &str, text: &str) -> Result<Option<String>> {
        let edited = ui::editor(self.raw(), self.origin(), title.into(), Some(text.into()));
        edited.await.map_err(Error::refused)
    }

    /// Asks several things at once, as a flat JSON Schema describes them. `None` if the person gave up, or
    /// nobody is there.
    pub async fn form<T: DeserializeOwned>(
        &self,
        title: &str,
        schema: &Value,
    ) -> Result<Option<T>> {
        parse_optional(ui::form(self.raw(), self.origin(), title.into(), to_json(schema)?).await)
    }

    /// Shows a notice.
    pub fn notify(&self, text: &str) -> Result {
        ui::notify(self.raw(), text, Severity::Info).map_err(Error::refused)
    }

    /// Shows a warning.
    pub fn notify_warning(&self, text: &str) -> Result {
        ui::notify(self.raw(), text, Severity::Warning).map_err(Error::refused)
    }

    /// Shows an error.
    pub fn notify_error(&self, text: &str) -> Result {
        ui::notify(self.raw(), text, Severity::Error).map_err(Error::refused)
    }

    /// Shows text in the status line, in place of any earlier text of that key.
    pub fn set_status(&self, key: &str, text: &str) -> Result {
        ui::set_status(self.raw(), key, Some(text)).map_err(Error::refused)
    }

    /// Removes text from the status line.
    pub fn clear_status(&self, key: &str) -> Result {
        ui::set_status(self.raw(), key, None).map_err(Error::refused)
    }

    /// Shows lines by the editor, in place of any earlier ones of that key.
    pub fn set_widget(
        &self,
        key: &str,
        lines: impl IntoIterator<Item: Into<String>>,
        placement: Placement,
    ) -> Result {
        let lines: Vec<String> = lines.into_iter().map(Into::into).collect();
        let placement = match placement {
            Placement::AboveEditor => "aboveEditor",
            Placement::BelowEditor => "belowEditor",
        };
        ui::set_widget(self.raw(), key, Some(&lines), Some(placement)).map_err(Error::refused)
    }

    /// Removes a widget.
    pub fn clear_widget(&self, key: &str) -> Result {
        ui::set_widget(self.raw(), key, None, None).map_err(Error::refused)
    }

    /// Sets the window's title.
    pub fn set_title(&self, title: &str) -> Result {
        ui::set_title(self.raw(), title).map_err(Error::refused)
    }

    /// Drafts the person's next input.
    pub fn set_editor_text(&self, text: &str) -> Result {
        ui::set_editor_text(self.raw(), text).map_err(Error::refused)
    }

    /// Sets something cosmetic, which an agent may ignore: `workingMessage`, `workingVisible`,
    /// `workingIndicator`, `hiddenThinkingLabel` or `toolsExpanded`.
    pub fn set_hint(&self, name: &str, value: impl Serialize) -> Result {
        ui::set_hint(self.raw(), name, &to_json(&value)?).map_err(Error::refused)
    }
}
