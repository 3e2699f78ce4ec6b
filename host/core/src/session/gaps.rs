//! What an agent other than Pi cannot offer a session's extensions.

use carrel_contract::capability::{Capability, Permissions};
use carrel_contract::error::Error;
use carrel_contract::profile::{PI, Profile};

use super::Session;
use crate::types::{Gap, Registrations};

/// What only Pi's bridge can serve, and the words for it.
const ONLY_IN_PI: &[(Capability, &str)] = &[
    (Capability::Model, "choose or call a model"),
    (Capability::AgentSpawn, "start subagents"),
    (Capability::ProviderRegister, "add a provider"),
    (Capability::SessionControl, "reload, fork or compact the conversation"),
    (Capability::UiKeys, "read the keyboard"),
];

impl Session {
    /// What `claude`, `codex`, `gemini` or `opencode` cannot offer the extensions, as they are registered
    /// now. For `pi` there is nothing.
    pub fn gaps(&self, agent: &str) -> Result<Vec<Gap>, Error> {
        let profile = Profile::named(agent)?;
        let Some(delivered) = profile.events else { return Ok(Vec::new()) };
        let registrations = self.registrations();
        let mut gaps = Vec::new();
        for slot in self.shared().epoch().slots.iter() {
            let extension = slot.extension.name();
            let survey = Survey { profile, delivered, registrations: &registrations, extension };
            let gap = |refused, message| Gap { extension: extension.to_owned(), message, refused };
            gaps.extend(survey.refusal().map(|message| gap(true, message)));
            let lacks = survey.lacks(slot.extension.permissions());
            gaps.extend(lacks.into_iter().map(|message| gap(false, message)));
        }
        Ok(gaps)
    }
}

/// One extension in one agent.
struct Survey<'a> {
    profile: &'a Profile,
    delivered: &'a [&'a str],
    registrations: &'a Registrations,
    extension: &'a str,
}

impl Survey<'_> {
    /// The events that it guards, or else those that it only listens to.
    fn events(&self, guard: bool) -> impl Iterator<Item = &str> {
        let own = self.registrations.events.iter().filter(|it| it.extension == self.extension);
        own.filter(move |it| it.guard == guard).map(|it| it.event.as_str())
    }

    fn undelivered(&self, guard: bool) -> Option<String> {
        listed(self.events(guard).filter(|event| !self.delivered.contains(event)))
    }

    fn refusal(&self) -> Option<String> {
        let Survey { extension, profile: Profile { name, title, .. }, .. } = self;
        Some(format!(
            "`{extension}` guards {}, which {title} cannot enforce; to go on without it there, run `carrel setup {name} --leave-out`",
            self.undelivered(true)?
        ))
    }

    fn lacks(&self, permissions: &Permissions) -> Vec<String> {
        let Survey { extension, profile, registrations, .. } = *self;
        let mut lacks = Vec::new();
        lacks.extend(self.undelivered(false).map(|events| format!("it never gets {events}")));
        for (event, caveat) in profile.caveats {
            if self.events(true).any(|guarded| guarded == *event) {
                lacks.push((*caveat).to_owned());
            }
        }

        let commands = registrations.commands.iter().filter(|it| it.extension == extension);
        let commands = commands.map(|it| format!("/{}", it.name));
        let flags = registrations.flags.iter().filter(|it| it.extension == extension);
        let keys = registrations.shortcuts.iter().filter(|it| it.extension == extension);
        let typed = commands
            .chain(flags.map(|it| format!("--{}", it.name)))
            .chain(keys.map(|it| it.key.clone()));
        lacks.extend(listed(typed).map(|all| format!("you cannot use {all}")));

        let tools = registrations.tools.iter().filter(|it| it.extension == extension);
        let replaced = tools.map(|it| it.name.as_str()).filter(|name| PI.tools.contains(name));
        lacks.extend(
            listed(replaced)
                .map(|all| format!("its {all} cannot take the place of the agent's own")),
        );

        let unserved = ONLY_IN_PI.iter().filter(|(capability, _)| permissions.has(*capability));
        let unserved: Vec<&str> = unserved.map(|(_, words)| *words).collect();
        if !unserved.is_empty() {
            lacks.push(format!("it cannot {}", unserved.join(", nor ")));
        }
        if permissions.has(Capability::Ui) {
            let shown = if profile.has_dialogs { "notices and dialogs" } else { "notices" };
            let asks = if profile.has_dialogs { "" } else { ", and cannot ask you anything" };
            lacks.push(format!("it can show only {shown}{asks}"));
        }
        lacks
    }
}

/// Each name once, in backquotes. None if there are none.
fn listed(names: impl Iterator<Item = impl std::fmt::Display>) -> Option<String> {
    let mut names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    names.sort();
    names.dedup();
    (!names.is_empty()).then(|| names.join(", "))
}
