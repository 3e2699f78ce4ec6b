//! Carrel's own question about a grant, and its answers.

use std::path::PathBuf;

use carrel_contract::capability::{Capability, Grant, Risk, Suggestion};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Dialog};

/// An extension has reached for something that it was not granted, and waits for the user's word.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct GrantQuestion {
    /// The user's name for it.
    pub extension: String,
    /// The narrowest grant for what it tried.
    #[schemars(with = "String")]
    pub needed: Grant,
    /// What a yes allows.
    #[schemars(with = "Vec<String>")]
    pub grants: Vec<Grant>,
    /// Whether those reach credentials, or a place from which code is run outside the sandbox.
    pub delicate: bool,
    /// The whole question in Carrel's words, on several lines, and free of control sequences.
    pub text: String,
    /// What can be answered. The first is harmless, and should be the one that a stray key picks.
    pub choices: Vec<GrantChoice>,
    /// The folder that [`GrantAnswer::Project`] is about.
    pub project: Option<PathBuf>,
}

/// One answer, and the words for it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct GrantChoice {
    /// The answer.
    pub answer: GrantAnswer,
    /// What to show.
    pub label: &'static str,
}

/// What the user says to a [`GrantQuestion`]. One that was not among its choices counts as no.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum GrantAnswer {
    /// It is denied, and not asked for again until the next epoch.
    No,
    /// It is allowed for the calls that are under way.
    Once,
    /// It is allowed until a new, fork or switch.
    Session,
    /// It is allowed in this working folder and those inside it, and that is stored.
    Project,
    /// It is allowed everywhere, and that is stored.
    Always,
    /// It is denied everywhere, and that is stored.
    Never,
}

impl GrantQuestion {
    /// `program` is the extension's child that reached for it, if one did. Every answer is offered that
    /// suits the capability.
    pub(crate) fn new(
        extension: &str,
        program: Option<&str>,
        needed: Grant,
        Suggestion { grants, caution }: Suggestion,
        project: Option<PathBuf>,
        is_stored: bool,
    ) -> GrantQuestion {
        let capability = needed.capability();
        let through = program.map(|it| format!(", through `{it}`,")).unwrap_or_default();
        let mut lines = vec![format!("`{extension}`{through} needs `{needed}`. Allow this?")];
        lines.extend(grants.iter().map(|grant| format!("  {}", grant.description())));
        let risk = (capability.risk_level() > Risk::Low).then(|| capability.risk());
        lines.extend(caution.or(risk).map(str::to_owned));

        let choices = [
            (GrantAnswer::No, "Not now", true),
            (GrantAnswer::Once, "Allow once", can_be_lent(capability)),
            (GrantAnswer::Session, "Allow for this session", true),
            (GrantAnswer::Project, "Allow for this project", is_stored && project.is_some()),
            (GrantAnswer::Always, "Always allow", is_stored),
            (GrantAnswer::Never, "Never", is_stored),
        ];
        let offered = choices.into_iter().filter(|(.., is_offered)| *is_offered);
        GrantQuestion {
            extension: extension.to_owned(),
            needed,
            grants,
            delicate: caution.is_some(),
            text: lines.join("\n"),
            choices: offered.map(|(answer, label, _)| GrantChoice { answer, label }).collect(),
            project,
        }
    }

    pub(crate) fn without(mut self, answer: GrantAnswer) -> GrantQuestion {
        self.choices.retain(|choice| choice.answer != answer);
        self
    }

    /// The question as a list to choose from, for an agent that shows it as it shows dialogs.
    pub fn dialog(&self) -> Dialog {
        Dialog::choice(self.text.clone(), self.choices.iter().map(|choice| choice.label))
    }

    /// What this says as an answer to [`GrantQuestion::dialog`].
    pub fn answer(&self, answer: &Answer) -> GrantAnswer {
        let Answer::Selected(index) = answer else { return GrantAnswer::No };
        self.choices.get(*index).map_or(GrantAnswer::No, |choice| choice.answer)
    }
}

/// The others are for registering or serving, which would go on after the call.
fn can_be_lent(capability: Capability) -> bool {
    use Capability::{AgentSend, ContextEdit, Env, Exec, FsRead, FsWrite};
    use Capability::{Net, NetTcp, SessionWrite};
    matches!(capability, FsRead | FsWrite | Env | Exec | Net | NetTcp)
        || matches!(capability, AgentSend | ContextEdit | SessionWrite)
}
