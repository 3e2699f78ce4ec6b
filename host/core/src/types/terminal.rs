//! What passes between an extension's views and the agent's [`Terminal`](crate::Terminal).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The first number of a row. The agent numbers rows from here, and an extension its own views below.
pub const FIRST_ROW: u32 = 1 << 30;

/// Where a view is, and what it is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum ViewKind {
    /// It takes the editor's place and the keys, as a dialog does.
    Screen {
        /// What it keeps the agent waiting for, if anything.
        waits_for: Option<WaitsFor>,
    },
    /// It lies over everything else.
    Overlay {
        /// Where. The agent must keep it, and its label, within the terminal.
        #[serde(default)]
        layout: Box<OverlayLayout>,
        /// Whether it is only a part of another view, and no question of its own.
        #[serde(default)]
        auxiliary: bool,
        /// What it keeps the agent waiting for, if anything.
        waits_for: Option<WaitsFor>,
    },
    /// Lines by the editor. It replaces this extension's widget with the same key.
    Widget {
        /// One line.
        key: String,
        /// By default it is above.
        #[serde(default)]
        below_editor: bool,
    },
    /// It replaces the agent's header.
    Header,
    /// It replaces the agent's footer.
    Footer,
    /// It replaces the agent's editor.
    Editor,
    /// It is asked about each key before anything else gets it, and draws nothing.
    Keys,
    /// It is asked for the editor's suggestions, and draws nothing.
    Completions {
        /// The characters that ask for them, besides the agent's own.
        #[serde(default)]
        triggers: Vec<char>,
    },
}

/// Why a screen has stopped the agent's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum WaitsFor {
    /// Leave to do something.
    Permission,
    /// An answer.
    Question,
    /// A login.
    Auth,
}

/// An overlay's place, as in Pi. No number in it has been checked against the terminal's size.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct OverlayLayout {
    /// By default 80 columns.
    pub width: Option<Extent>,
    /// In columns.
    pub min_width: Option<i32>,
    /// Lines beyond it are cut.
    pub max_height: Option<Extent>,
    /// `center`, `top-left`, `bottom-center`, `right-center` and so on.
    pub anchor: Option<String>,
    /// Columns to the right of the anchor.
    pub offset_x: i32,
    /// Rows below the anchor.
    pub offset_y: i32,
    /// In place of the anchor's row.
    pub row: Option<Extent>,
    /// In place of the anchor's column.
    pub col: Option<Extent>,
    /// What to keep free at the top, right, bottom and left.
    pub margin: Vec<i32>,
    /// Whether it opens without taking the keys.
    pub non_capturing: bool,
    /// Whether it opens unseen, because the terminal is too small for it.
    pub too_small: bool,
}

/// A length or a position.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Extent {
    /// Rows or columns.
    Cells(i32),
    /// A share of the terminal.
    Share {
        /// From 0 to 100.
        percent: f64,
    },
}

/// All that a view shows. A line's only control sequences are SGR, which it may leave on, and OSC 8
/// links, which it closes. It may be wider than the view.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Frame {
    /// From the top.
    pub lines: Vec<String>,
    /// Where the terminal's cursor goes while the view has the keys.
    pub cursor: Option<FrameCursor>,
    /// Each lies over lines that are there.
    pub images: Vec<FrameImage>,
    /// Whether it wants to hear of keys being released.
    pub key_releases: bool,
    /// Whether it wants the keys that would scroll the conversation.
    pub scroll_keys: bool,
    /// Whether it wants the mouse.
    pub mouse: bool,
}

/// A place in a frame's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FrameCursor {
    /// Counted from 0.
    pub line: usize,
    /// How many of the line's characters come before it, those of sequences included.
    pub offset: usize,
}

/// A picture in a frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FrameImage {
    /// The line of its top edge.
    pub line: usize,
    /// The column of its left edge.
    #[serde(default)]
    pub column: u16,
    /// The most rows that it may take.
    pub rows: u16,
    /// The most columns that it may take.
    pub columns: u16,
    /// A PNG, JPEG, GIF or WebP file in base64.
    pub data: String,
    /// What the data's first bytes say that it is.
    #[serde(default)]
    pub mime_type: String,
}

/// What a row of the conversation shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum RowKind {
    /// A call of one of the extension's own tools.
    ToolCall,
    /// That call's result.
    ToolResult,
    /// A custom message.
    Message,
    /// A custom entry.
    Entry,
}

/// How a terminal is asked to alert its user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum AlertProtocol {
    /// As in Ghostty, WezTerm and rxvt.
    Osc777,
    /// As in iTerm2.
    Osc9,
    /// As in Kitty.
    Osc99,
    /// The bell, which has no text.
    Bell,
}

/// Something that an extension does to the terminal. Its text is free of control sequences.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum TerminalChange {
    /// A client's first change.
    Attach,
    /// A client's last change: its instance has ended. Remove all that it shows.
    Detach,
    /// Show a view, and say whose it is. Send it `resize`, and it draws.
    Open {
        /// Below [`FIRST_ROW`].
        view: u32,
        /// Where it goes.
        kind: ViewKind,
    },
    /// Replace what a view or row shows.
    Draw {
        /// One that is open.
        view: u32,
        /// All that it shows.
        frame: Frame,
    },
    /// Remove a view, or give a row the agent's own look.
    Close {
        /// One that is open.
        view: u32,
    },
    /// It offers to draw messages or entries.
    Renderer {
        /// Which of the two.
        kind: RowKind,
        /// Their type.
        custom_type: String,
    },
    /// What an `editor`, `keys` or `completions` view has made of its input.
    Input {
        /// One that is open, and of the kind that makes such a report.
        view: u32,
        /// What happened.
        report: InputReport,
    },
    /// Insert text at the editor's cursor.
    Paste {
        /// It may have several lines.
        text: String,
    },
    /// Alert the user, and say who does.
    Alert {
        /// What the extension takes the terminal to understand.
        protocol: AlertProtocol,
        /// One line.
        title: String,
        /// One line.
        body: String,
    },
}

/// What a view that sees the user's typing has made of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum InputReport {
    /// An editor's text has changed.
    Text {
        /// As it is shown.
        text: String,
        /// With what was pasted in place of its markers, if that differs.
        expanded: Option<String>,
    },
    /// The user sends what is in an editor.
    Submit {
        /// A prompt or a command.
        text: String,
    },
    /// The user has pressed a key that is the agent's.
    Action {
        /// The keybinding, such as `app.interrupt`.
        name: String,
    },
    /// The answer of a `keys` view to its oldest unanswered `key`.
    Verdict {
        /// The input to go on with, which may hold any sequence. None if the key is used up.
        data: Option<String>,
    },
    /// The answer to `suggest`.
    Suggestions {
        /// That event's.
        id: u32,
        /// `{items, prefix}` or null, of unchecked shape. An item's `applied` is what choosing it gives.
        suggestions: Value,
    },
}

/// A change to a screen or overlay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Arrangement {
    /// Nothing; only the answer is wanted.
    Look,
    /// Give it the keys.
    Focus,
    /// Take the keys from it.
    Unfocus {
        /// Another view of the same extension's to give them to.
        target: Option<u32>,
    },
    /// Hide an overlay for now, or show it again.
    Hide {
        /// Which of the two.
        hidden: bool,
    },
    /// The terminal has become too small for an overlay, or large enough.
    Fit {
        /// Which of the two.
        fits: bool,
    },
}

/// Something that an extension asks of the terminal. docs/terminal.md has the answers' shapes.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum TerminalQuestion {
    /// Answer `{columns, rows, theme, keybindings, ...}`, or null.
    Describe,
    /// Answer what the editor holds.
    EditorText,
    /// Answer the themes' names.
    Themes,
    /// Answer a theme's colours, or null.
    Theme {
        /// Any text, which must not be taken for a path.
        name: String,
    },
    /// Change the theme. Answer whether there is such a one.
    SetTheme {
        /// Any text, which must not be taken for a path.
        name: String,
        /// Whether to store the choice.
        remember: bool,
    },
    /// Answer `{focused, bounds}`: which of the client's views has the keys now, and where this one is.
    Arrange {
        /// A screen or overlay that is open.
        view: u32,
        /// What to do first.
        change: Arrangement,
    },
    /// Answer the agent's own suggestions, `{items, prefix}`, or null.
    Suggest {
        /// An `editor` or `completions` view.
        view: u32,
        /// `{lines, line, column, force}`, of unchecked shape.
        draft: Value,
    },
    /// Answer `{lines, line, column}` with the item put in. With no item, whether Tab would complete a file.
    Complete {
        /// An `editor` or `completions` view.
        view: u32,
        /// `{lines, line, column, item, prefix}`, of unchecked shape.
        draft: Value,
    },
}

/// Something that the agent tells an extension's views.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum TerminalEvent {
    /// The terminal's size, theme or settings have changed.
    Changed {
        /// As for `describe`.
        description: Value,
    },
    /// The agent has drawn, so whatever the views show of it may have changed.
    Refresh,
    /// A view has a width, or another one.
    Resize {
        /// Which.
        view: u32,
        /// In columns.
        width: u32,
    },
    /// A view has got the keys, or lost them.
    Focus {
        /// Which.
        view: u32,
        /// Whether it has them.
        focused: bool,
    },
    /// A key or a paste.
    Key {
        /// The view that has the keys, or a `keys` view.
        view: u32,
        /// As the terminal sent it.
        data: String,
    },
    /// The mouse, over a view that wants it.
    Mouse {
        /// Which.
        view: u32,
        /// `{type, button, x, y, ...}`, as in Pi.
        mouse: Value,
    },
    /// Asks for a row, or says that its content or width has changed. The answer is `draw` or `close`.
    Row {
        /// From [`FIRST_ROW`].
        view: u32,
        /// What it shows.
        kind: RowKind,
        /// A tool of this extension's, or a custom type that it has offered to draw.
        name: String,
        /// In columns.
        width: u32,
        /// What Pi gives a renderer.
        data: Value,
    },
    /// What a footer or an editor should know: the branch, a new text, the border's colour.
    Set {
        /// Which.
        view: u32,
        /// What is set.
        name: String,
        /// Its value.
        value: Value,
    },
    /// Asks a `completions` view for suggestions.
    Suggest {
        /// Which.
        view: u32,
        /// For the answer.
        id: u32,
        /// `{lines, line, column, force}`.
        draft: Value,
    },
    /// The agent has removed a view or forgotten a row.
    Closed {
        /// Which.
        view: u32,
        /// Whether the user left it by force.
        #[serde(default)]
        by_user: bool,
    },
}
