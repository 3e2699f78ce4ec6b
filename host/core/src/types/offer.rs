//! What extensions add to the agent's catalogues.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// A provider, a virtual model, or a namespace whose tools are still coming.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Offer {
    /// The user's name for the extension.
    pub extension: String,
    /// What it is.
    pub kind: OfferKind,
    /// No other extension in the session has one of this kind and name. The agent may.
    pub name: String,
    /// As `wit/models.wit` describes it. Its text is free of control sequences, and otherwise unchecked.
    #[schemars(extend("type" = "object"))]
    pub definition: Value,
}

/// The kinds of [`Offer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum OfferKind {
    /// Models that the extension serves.
    Provider,
    /// A model that chooses another for each request.
    VirtualModel,
    /// Tools that are not registered yet.
    PendingNamespace,
}

impl OfferKind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            OfferKind::Provider => "provider",
            OfferKind::VirtualModel => "virtual model",
            OfferKind::PendingNamespace => "namespace",
        }
    }
}
