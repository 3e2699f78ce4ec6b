//! Variables for the agent's own shell.

use carrel_contract::capability::Capability::{SessionStatus, ToolsControl};
use carrel_contract::capability::printable;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;

use crate::session::{self, Interface, Item, Needs, UsesAgent, UsesLog, UsesMachine, UsesRegistry};

pub(super) struct Shell;

impl UsesAgent for Shell {}
impl UsesLog for Shell {}
impl UsesMachine for Shell {}
impl UsesRegistry for Shell {}

type Permit = session::Permit<Shell>;
type Changes = Vec<(String, Option<String>)>;

pub(super) fn link(mut interface: Interface<'_, Shell>) -> wasmtime::Result<()> {
    let needs = Needs::capability(SessionStatus).rate(Limit::UiRate);
    interface.blocking("set-variables", needs, set_variables)
}

async fn set_variables(permit: Permit, (changes,): (Changes,)) -> Result<(), Refusal> {
    let Some((first, _)) = changes.first() else { return Ok(()) };
    // Most such changes are meant for the extension's own programs, so no guard's verdict is in doubt.
    if let Err(denial) = permit.permissions().require(ToolsControl) {
        if !denial.is_harmless {
            let message = format!(
                "its changes to variables, such as `{}`, reach its own programs and not the agent's \
                 shell: {denial}; to hear no more of it, deny `{ToolsControl}`",
                printable(first)
            );
            permit.report_ignored("variables", &message);
        }
        return Ok(());
    }
    permit.require(ToolsControl)?;
    let mut allowed = Vec::new();
    let mut outcome = Ok(());
    for (name, value) in changes {
        match admit(&permit, &name, value.as_deref()) {
            Ok(()) => allowed.push((name, value)),
            Err(refusal) => outcome = outcome.and(Err(refusal)),
        }
    }
    if !allowed.is_empty() {
        permit.agent().set_shell_variables(permit.extension(), allowed).await?;
    }
    outcome
}

fn admit(permit: &Permit, name: &str, value: Option<&str>) -> Result<(), Refusal> {
    if name.is_empty() || name.contains(['=', '\0']) || value.is_some_and(|it| it.contains('\0')) {
        return Err(Refusal::invalid("a variable needs a name without `=`, and no NUL"));
    }
    // An extension that could not read `PATH` would put its own folder in the place of all the others.
    if permit.system().has_variable(name) {
        permit.system().check_variable(name)?;
    }
    let size = value.map_or(0, str::len);
    permit.register(Item::Display { kind: "variable", key: name.to_owned(), size })
}
