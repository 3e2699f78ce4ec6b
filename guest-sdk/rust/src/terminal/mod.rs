//! Drawing in the agent's terminal.
//!
//! A [`View`] is told its width and its keys, and draws whole frames. The agent clips each frame, and
//! labels it with the extension's name.
//!
//! ```no_run
//! use carrel_guest::terminal::{Input, Key, Place};
//!
//! # async fn example(ctx: carrel_guest::Context) -> carrel_guest::Result {
//! let mut view = ctx.open_view(Place::Screen)?;
//! view.draw(["Press Enter"])?;
//! while let Some(input) = view.next().await? {
//!     if input == Input::Key(Key::Enter) {
//!         break;
//!     }
//! }
//! # Ok(())
//! # }
//! ```

mod key;

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::pin::pin;

use futures_util::future::{Either, select};
use serde::Deserialize;
use serde_json::json;

pub use self::key::Key;
use crate::bindings::host::terminal;
use crate::context::parse_optional;
use crate::{Context, Error, Placement, Result};

/// Put it in a line where the terminal's cursor should be.
pub const CURSOR: &str = "\x1b_pi:c\x07";

thread_local! {
    static LAST_VIEW: Cell<u32> = const { Cell::new(0) };
}

/// The agent's terminal, as it is now.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Terminal {
    /// Its width.
    pub columns: usize,
    /// Its height.
    pub rows: usize,
    /// Its colours.
    pub theme: Theme,
}

/// The colours that the user has chosen.
#[derive(Clone, Debug, Deserialize)]
pub struct Theme {
    foregrounds: HashMap<String, String>,
}

impl Theme {
    /// The text in the colour of a token, such as `accent`, `muted` or `error`. It stays plain if the
    /// theme has no such token.
    pub fn paint(&self, token: &str, text: &str) -> String {
        match self.foregrounds.get(token) {
            Some(colour) => format!("{colour}{text}\x1b[22;39m"),
            None => text.to_owned(),
        }
    }
}

/// Where a view is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place<'a> {
    /// In the editor's place. It has the keys.
    Screen,
    /// In the middle, over everything else. It has the keys.
    Overlay {
        /// Its width.
        columns: u16,
    },
    /// By the editor, under a key as for [`Context::set_widget`].
    Widget(&'a str, Placement),
    /// In place of the agent's header.
    Header,
    /// In place of the agent's footer.
    Footer,
}

/// What happens to a view.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// It has this width now. One comes when it is first shown.
    Resize(usize),
    /// It has got the keys, or lost them.
    Focus(bool),
    /// The user has pressed a key.
    Key(Key),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Event {
    Resize {
        width: usize,
    },
    Focus {
        focused: bool,
    },
    Key {
        data: String,
    },
    Closed,
    #[serde(other)]
    Other,
}

/// A part of the terminal that this extension draws. Dropping it takes it off the screen.
#[derive(Debug)]
pub struct View {
    ctx: Context,
    id: u32,
    has_keys: bool,
    is_closed: bool,
    inputs: VecDeque<Input>,
}

impl View {
    /// Replaces all that it shows. A line may have colours, links to the web and a [`CURSOR`].
    pub fn draw(&self, lines: impl IntoIterator<Item: Into<String>>) -> Result {
        let lines: Vec<String> = lines.into_iter().map(Into::into).collect();
        terminal::draw(self.ctx.raw(), self.id, &lines, "{}").map_err(Error::refused)
    }

    /// Waits for what happens next. It gives none once the user or the agent has closed the view. While
    /// a screen or overlay waits, its handler's clock stops.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future may lose an input that was on its way.
    pub async fn next(&mut self) -> Result<Option<Input>> {
        while self.inputs.is_empty() && !self.is_closed {
            let events = self.receive().await?;
            self.is_closed = events.is_empty();
            for event in events {
                match event {
                    Event::Resize { width } => self.inputs.push_back(Input::Resize(width)),
                    Event::Focus { focused } => self.inputs.push_back(Input::Focus(focused)),
                    Event::Key { data } => self.inputs.push_back(Input::Key(Key::parse(&data))),
                    Event::Closed => self.is_closed = true,
                    Event::Other => {}
                }
            }
        }
        Ok(self.inputs.pop_front())
    }

    async fn receive(&self) -> Result<Vec<Event>> {
        let ctx = &self.ctx;
        let received = pin!(terminal::receive(ctx.raw(), ctx.origin(), Some(self.id)));
        let answer = if self.has_keys {
            let closed = pin!(terminal::wait_until_closed(ctx.raw(), ctx.origin(), self.id));
            match select(received, closed).await {
                Either::Left((answer, _)) => answer,
                Either::Right((closed, _)) => closed.map(|()| None),
            }
        } else {
            received.await
        };
        Ok(parse_optional(answer)?.unwrap_or_default())
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // It fails only when the epoch has ended, which has closed the view already.
        drop(terminal::close(self.ctx.raw(), self.id));
    }
}

impl Context {
    /// The agent's terminal, or none if the session is not in one.
    pub fn terminal(&self) -> Result<Option<Terminal>> {
        parse_optional(terminal::describe(self.raw()))
    }

    /// Opens a view. Needs `ui`, and a [`Context::terminal`].
    pub fn open_view(&self, place: Place<'_>) -> Result<View> {
        let kind = match place {
            Place::Screen => json!({"type": "screen"}),
            Place::Overlay { columns } => json!({"type": "overlay", "layout": {"width": columns}}),
            Place::Widget(key, placement) => {
                let is_below = placement == Placement::BelowEditor;
                json!({"type": "widget", "key": key, "belowEditor": is_below})
            }
            Place::Header => json!({"type": "header"}),
            Place::Footer => json!({"type": "footer"}),
        };
        let id = LAST_VIEW.get() + 1;
        LAST_VIEW.set(id);
        terminal::open(self.raw(), id, &kind.to_string()).map_err(Error::refused)?;
        let has_keys = matches!(place, Place::Screen | Place::Overlay { .. });
        Ok(View { ctx: self.clone(), id, has_keys, is_closed: false, inputs: VecDeque::new() })
    }

    /// What the user has typed and not yet sent. Needs `session.read`, and a terminal.
    pub fn editor_text(&self) -> Result<String> {
        terminal::get_editor_text(self.raw()).map_err(Error::refused)
    }

    /// Inserts text at the editor's cursor. Needs `ui`, and a terminal.
    pub fn paste(&self, text: &str) -> Result {
        terminal::paste(self.raw(), text).map_err(Error::refused)
    }

    /// Has the terminal show a notice on the desktop, by OSC 777. Needs `ui`, and a terminal.
    pub fn notify_desktop(&self, title: &str, body: &str) -> Result {
        terminal::notify_desktop(self.raw(), "osc777", title, body).map_err(Error::refused)
    }
}
