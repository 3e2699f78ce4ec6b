//! The types that the fields in the table have.

use super::schema::Type::{Choice, Count, Json, Known, List, Optional, Record};
use super::schema::{Field, JsonType, Type};

pub(super) const ANY: Type = Json(JsonType::Any);
pub(super) const BOOLEAN: Type = Json(JsonType::Boolean);
pub(super) const NUMBER: Type = Json(JsonType::Number);
pub(super) const TEXT: Type = Json(JsonType::String);
pub(super) const OBJECT: Type = Json(JsonType::Object);
pub(super) const OPTIONAL_TEXT: Type = Optional(&TEXT);
pub(super) const ENTRY: Type = Known("Entry");
pub(super) const MESSAGE: Type = Known("Message");
pub(super) const MODEL: Type = Known("Model");
pub(super) const PARTS: Type = List(&Known("Part"));

/// Those for which the SDKs get a generated type.
pub const NAMED_TYPES: &[Type] =
    &[SESSION_REASON, COMPACTION_REASON, INPUT_SOURCE, OUTCOME, UPDATE, COMPACTION, TREE_MOVE];

pub(super) const SESSION_REASON: Type = Choice {
    name: "SessionReason",
    about: "Why an instance starts or ends.",
    values: &[
        ("startup", "The session was opened."),
        ("reload", "The extensions were reloaded."),
        ("new", "An empty session took over."),
        ("resume", "A stored session took over."),
        ("fork", "A copy of the session took over."),
        ("restart", "The extension's earlier instance trapped, and its state is gone."),
        ("quit", "The session is being disposed."),
    ],
};

pub(super) const COMPACTION_REASON: Type = Choice {
    name: "CompactionReason",
    about: "Why the history is compacted.",
    values: &[
        ("manual", "Someone asked."),
        ("threshold", "The context is nearly full."),
        ("overflow", "The provider refused a request as too long."),
    ],
};

pub(super) const INPUT_SOURCE: Type = Choice {
    name: "InputSource",
    about: "Where a prompt came from.",
    values: &[
        ("interactive", "The person typed it."),
        ("rpc", "A program sent it."),
        ("extension", "An extension sent it."),
    ],
};

pub(super) const OUTCOME: Type = Choice {
    name: "Outcome",
    about: "How a turn or a run ended.",
    values: &[
        ("completed", "The model finished."),
        ("aborted", "It was aborted."),
        ("error", "It failed."),
    ],
};

pub(super) const UPDATE: Type = Record {
    name: "MetadataUpdate",
    about: "A change to what describes the session.",
    fields: &[Field::new("name", OPTIONAL_TEXT, "The name, unless it is being cleared.")],
};

pub(super) const COMPACTION: Type = Record {
    name: "CompactionPreparation",
    about: "What a compaction is about to replace.",
    fields: &[
        Field::new("firstKeptEntryId", OPTIONAL_TEXT, "The first entry that stays."),
        Field::new("messagesToSummarize", List(&MESSAGE), "What the summary will stand for."),
        Field::new("turnPrefixMessages", List(&MESSAGE), "The start of a turn that is cut."),
        Field::new("isSplitTurn", BOOLEAN, "Whether the cut falls within a turn."),
        Field::new("tokensBefore", Count, "The size of the context now."),
        Field::new("previousSummary", OPTIONAL_TEXT, "The summary of the compaction before."),
        Field::new("fileOps", ANY, "The files that those messages read and changed."),
        Field::new("settings", ANY, "The agent's compaction settings."),
    ],
};

pub(super) const TREE_MOVE: Type = Record {
    name: "TreePreparation",
    about: "The move in the tree that is about to be made.",
    fields: &[
        Field::new("targetId", TEXT, "The entry to move to."),
        Field::new("oldLeafId", OPTIONAL_TEXT, "The leaf now."),
        Field::new("commonAncestorId", OPTIONAL_TEXT, "Where the two branches part."),
        Field::new("entriesToSummarize", List(&ENTRY), "The entries being left."),
        Field::new("userWantsSummary", BOOLEAN, "Whether the person asked for a summary of them."),
        Field::new("customInstructions", OPTIONAL_TEXT, "Instructions for that summary."),
        Field::new("replaceInstructions", Optional(&BOOLEAN), "Whether they replace the agent's."),
        Field::new("label", OPTIONAL_TEXT, "The label for the new leaf."),
    ],
};
