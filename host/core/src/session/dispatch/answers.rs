//! Checking a handler's result against its extension's grants.

use std::sync::Arc;

use carrel_contract::capability::{Capability, Denial, printable};
use carrel_contract::event::{Author, Fields, RENDERED, Round};
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use carrel_contract::value::SharedValue;
use carrel_system::unblock;
use serde_json::Value;

use crate::session::{Instance, consent, scope};

/// Its results are lists of paths, which the agent then reads with its own rights.
const NAMES_FILES: &str = "resources_discover";

pub(super) struct Answerer<'a> {
    pub(super) instance: &'a Arc<Instance>,
    pub(super) event: &'a str,
}

impl Answerer<'_> {
    /// The changes that a result makes, if its extension may make them all.
    pub(super) async fn judge(
        &self,
        answer: &str,
        round: &mut Round<'_>,
        verdict_only: bool,
    ) -> Result<Fields, Refusal> {
        let mut changes = loop {
            let version = self.instance.permissions.number();
            match round.judge(answer, self, verdict_only) {
                Err(Refusal::Denied(denial)) if self.ask(&denial, version).await => {}
                judged => break self.report(judged)?,
            }
        };
        if self.event == NAMES_FILES {
            let longest = self.limits().duration(Limit::HandlerTime);
            let checked = Box::pin(tokio::time::timeout(longest, self.check_paths(&changes))).await;
            let what = "its paths took too long to check";
            checked.map_err(|_| Refusal::limit(self.limits(), Limit::HandlerTime, what))??;
        }
        if let Some(options) = round.options_to_render(&changes)
            && let Some(prompt) = Box::pin(self.render_prompt(options)).await?
        {
            changes.insert(RENDERED.into(), Value::from(prompt).into());
        }
        Ok(changes)
    }

    async fn render_prompt(&self, options: SharedValue) -> Result<Option<String>, Refusal> {
        let options = options.to_value().map_err(Refusal::invalid)?;
        let longest = self.limits().duration(Limit::HandlerTime);
        let prompt = self.instance.session.agent.render_system_prompt(options);
        let what = "the agent took too long to build a prompt from its options";
        let prompt = tokio::time::timeout(longest, prompt).await;
        Ok(prompt.map_err(|_| Refusal::limit(self.limits(), Limit::HandlerTime, what))??)
    }

    async fn check_paths(&self, lists: &Fields) -> Result<(), Refusal> {
        for path in lists.values().flat_map(SharedValue::items) {
            let path = path
                .to_string_value()
                .ok_or_else(|| Refusal::invalid("its paths must be strings"))?;
            if !has_one_reading(&path) {
                return Err(Refusal::invalid(format_args!(
                    "an agent could read `{}` as another path; write it in full, with no `..` and \
                     no odd spaces",
                    printable(&path)
                )));
            }
            let system = scope::system(self.instance, &self.instance.context, self.event);
            self.report(unblock(move || system.check_readable(&path)).await)?;
        }
        Ok(())
    }

    async fn ask(&self, denial: &Denial, version: usize) -> bool {
        let is_possible = self.instance.session.agent.grantor().is_some();
        is_possible && consent::ask(self.instance, None, denial, version).await
    }

    fn report<T>(&self, mut verdict: Result<T, Refusal>) -> Result<T, Refusal> {
        if let Err(Refusal::Denied(denial)) = &mut verdict {
            consent::advise(self.instance, denial);
            self.instance.denied(self.event, denial);
        }
        verdict
    }
}

/// Pi trims a path, replaces unusual spaces, drops an `@`, and expands `~` and `file:`. The kernel
/// resolves `..` after a link otherwise than the grants do.
fn has_one_reading(path: &str) -> bool {
    let is_odd_space = |c: char| c != ' ' && (c.is_whitespace() || c == '\u{feff}');
    !["~", "@", "file:"].iter().any(|prefix| path.starts_with(prefix))
        && path.trim() == path
        && !path.contains(is_odd_space)
        && path.split('/').all(|name| name != "..")
}

impl Author for Answerer<'_> {
    fn name(&self) -> &str {
        self.instance.name()
    }

    fn limits(&self) -> &Limits {
        self.instance.limits()
    }

    fn has(&self, capability: Capability) -> bool {
        self.instance.permissions.has(capability)
    }

    fn resolve(
        &self,
        result: &SharedValue,
        payload: &SharedValue,
    ) -> Result<Option<SharedValue>, Refusal> {
        self.instance.given.resolve(result, payload, self.limits())
    }

    fn report_ignored(&self, message: &str) {
        self.instance.report_once(self.event, message);
    }

    fn require(&self, capability: Capability) -> Result<(), Refusal> {
        self.instance.permissions.require(capability)?;
        self.instance.used(self.event, || capability.into());
        Ok(())
    }
}
