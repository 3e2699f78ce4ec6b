//! What extensions offer.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{FlagValue, Offer};

/// What the extensions of a session offer now, in their order. Names are free of control sequences.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Registrations {
    /// The extensions that were not left out.
    pub extensions: Vec<String>,
    /// For the model.
    pub tools: Vec<RegisteredTool>,
    /// For [`Session::run_command`].
    pub commands: Vec<RegisteredCommand>,
    /// For the agent's command line.
    pub flags: Vec<RegisteredFlag>,
    /// For [`Session::run_shortcut`].
    pub shortcuts: Vec<RegisteredShortcut>,
    /// One for each handler of an event.
    pub events: Vec<Subscription>,
    /// The bus channels on which [`Session::publish`] is heard.
    pub channels: Vec<String>,
    /// Providers and virtual models, for [`Session::run_provider`], and pending namespaces.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<Offer>,
}

/// A tool that an extension provides.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RegisteredTool {
    /// The user's name for the extension.
    pub extension: String,
    /// What the model calls it.
    pub name: String,
    /// What a person sees.
    pub label: String,
    /// For the model.
    pub description: String,
    /// The JSON Schema of its arguments.
    #[schemars(extend("type" = "object"))]
    pub parameters: Value,
    /// The other data fields of Pi's tool definition, such as `promptSnippet`.
    #[schemars(extend("type" = "object"))]
    pub options: Value,
}

/// A command that an extension provides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegisteredCommand {
    /// The user's name for the extension.
    pub extension: String,
    /// Without the slash. Those that clash become `name:1` and `name:2`, as in Pi, except that one
    /// required extension keeps the plain name.
    pub name: String,
    /// For a person.
    pub description: String,
    /// Whether [`Session::complete_command`] is worth calling.
    pub completes_arguments: bool,
    #[serde(skip)]
    pub(crate) registered_as: String,
}

/// A command-line flag that an extension declared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegisteredFlag {
    /// The user's name for the extension.
    pub extension: String,
    /// Without the dashes.
    pub name: String,
    /// For a person.
    pub description: String,
    /// Whether it is on or off, rather than text.
    pub is_boolean: bool,
    /// Its value if the user gives none.
    pub default: Option<FlagValue>,
}

/// A key that an extension wants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RegisteredShortcut {
    /// The user's name for the extension.
    pub extension: String,
    /// Such as `ctrl+alt+p`.
    pub key: String,
    /// For a person.
    pub description: String,
}

/// A handler of an event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Subscription {
    /// The user's name for the extension.
    pub extension: String,
    /// The event, which may be one that this host does not know.
    pub event: String,
    /// False if it is told only that the event happened.
    pub content: bool,
    /// Whether it may block or edit what the event announces, which must then not go on without it.
    pub guard: bool,
}

/// Something that an agent cannot offer an extension. See [`Session::gaps`](crate::Session::gaps).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Gap {
    /// The user's name for the extension.
    pub extension: String,
    /// For a person.
    pub message: String,
    /// Whether it is a guard that cannot be enforced. The agent must then not go on with the extension.
    pub refused: bool,
}
