//! The one screen that says what `carrel setup pi` would do.

use carrel_host::Capability::{Env, Exec, FsRead, FsWrite, Net, NetListen, NetTcp, NetUnix};
use carrel_host::{Capability, Grant, Risk, single_line};

use super::Plan;
use crate::adding::Candidate;
use crate::review;
use crate::text::{count, wrapped};

/// More names would not fit on a line.
const NAMES_SHOWN: usize = 2;

/// A builder's error can go on for pages.
const LONGEST_REASON: usize = 240;

pub(super) fn summary(plan: &Plan) -> String {
    let mut rows: Vec<_> = plan.ready.iter().map(|(candidate, _)| candidate).collect();
    rows.sort_by_cached_key(|candidate| {
        let mut risks: Vec<_> =
            candidate.grants().iter().map(|it| it.capability().risk_level()).collect();
        risks.sort_by(|left, right| right.cmp(left));
        std::cmp::Reverse(risks)
    });
    let names = rows.iter().map(|it| &it.entry.name).chain(plan.unfit.iter().map(|it| &it.name));
    let width = names.map(|name| name.chars().count()).max().unwrap_or_default();
    let mut lines = Vec::new();
    if !rows.is_empty() {
        let all = count(rows.len(), "extension");
        lines.push(format!(
            "Pi runs {all} with all of your rights. In the sandbox, each starts with this:\n"
        ));
    }
    for candidate in &rows {
        let mark = if leaves(&candidate.grants()).is_empty() { ' ' } else { '!' };
        lines.push(format!("{mark} {:width$}  {}", candidate.entry.name, powers(candidate)));
    }
    if rows.iter().any(|candidate| !leaves(&candidate.grants()).is_empty()) {
        lines.push("\n! These can steer the agent, whose own tools are not confined.".to_owned());
    }
    if !rows.is_empty() {
        lines.push("Carrel asks you when one of them reaches for more.".to_owned());
    }
    for (candidate, _) in plan.ready.iter().filter(|(_, native)| native.is_in_project_settings) {
        let name = &candidate.entry.name;
        lines.push(format!(
            "`{name}` is turned off in this project's .pi/settings.json. Do not commit that."
        ));
    }
    if !plan.unfit.is_empty() {
        lines.push("\nThese cannot run in the sandbox:\n".to_owned());
    }
    for unfit in &plan.unfit {
        let reason = single_line(unfit.reason.trim());
        let reason = &reason[..reason.floor_char_boundary(LONGEST_REASON)];
        lines.push(format!("  {:width$}  {reason}", unfit.name));
    }
    for package in &plan.missing {
        let package = single_line(package);
        lines.push(format!("\nPi has yet to install {package}. Run this again once it has."));
    }
    lines.join("\n")
}

pub(super) fn details(plan: &Plan) -> String {
    let mut parts = Vec::new();
    for (candidate, _) in &plan.ready {
        let Candidate { entry, content, .. } = candidate;
        parts.push(format!("{}\n{}", review::identity(entry, content), candidate.details()));
        parts.extend(
            content.warnings.iter().map(|it| wrapped(&format!("Warning: {}", single_line(it)), 2)),
        );
    }
    for unfit in &plan.unfit {
        parts.push(format!("{}\n{}", unfit.name, carrel_host::printable(&unfit.reason)));
    }
    parts.join("\n\n") + "\n"
}

fn leaves(grants: &[Grant]) -> Vec<&'static str> {
    let capabilities = grants.iter().map(Grant::capability);
    capabilities.filter(|it| it.risk_level() == Risk::LeavesSandbox).map(Capability::name).collect()
}

/// What it may do, worst first. What stays within the session is named only if there is nothing else.
fn powers(candidate: &Candidate) -> String {
    let grants = candidate.grants();
    let scopes = |capabilities: &[Capability]| -> Vec<&str> {
        let chosen = grants.iter().filter(|grant| capabilities.contains(&grant.capability()));
        chosen.map(|grant| grant.scope().unwrap_or("any")).collect()
    };
    let written = scopes(&[FsWrite]);
    let mut read = scopes(&[FsRead]);
    read.retain(|place| !written.contains(place));
    let mut parts = Vec::from_iter(Some(leaves(&grants).join(", ")).filter(|it| !it.is_empty()));
    parts.extend(named("runs", &scopes(&[Exec])));
    parts.extend(named("contacts", &scopes(&[Net, NetTcp])));
    parts.extend(named(
        "sees",
        &scopes(&[Env]).iter().map(|name| format!("${name}")).collect::<Vec<_>>(),
    ));
    parts.extend(places("changes", &written));
    parts.extend(places("reads", &read));
    parts.extend((!scopes(&[NetListen, NetUnix]).is_empty()).then(|| "serves locally".to_owned()));
    parts.extend(
        (!scopes(&[Capability::Provider]).is_empty()).then(|| "edits model requests".to_owned()),
    );
    if parts.is_empty() {
        parts.push("no files, programs or hosts".to_owned());
    }
    parts.extend(candidate.entry.project.is_some().then(|| "only in this project".to_owned()));
    parts.extend((!candidate.content.warnings.is_empty()).then(|| "has a warning".to_owned()));
    parts.join("; ")
}

fn named(verb: &str, names: &[impl AsRef<str>]) -> Option<String> {
    let shown: Vec<_> = names.iter().take(NAMES_SHOWN).map(AsRef::as_ref).collect();
    let more = names.len() - shown.len();
    let more = if more > 0 { format!(" +{more}") } else { String::new() };
    (!names.is_empty()).then(|| format!("{verb} {}{more}", shown.join(", ")))
}

/// Places of Pi's go under one word. Any other is one that the user should see.
fn places(verb: &str, scopes: &[&str]) -> Option<String> {
    let mut names = Vec::new();
    for scope in scopes {
        let name = match *scope {
            "." => "the project",
            _ if scope.starts_with(".pi/") => "the project",
            _ if scope.starts_with("~/.pi/") => "part of ~/.pi",
            other => other,
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.sort_by_key(|name| *name == "part of ~/.pi");
    named(verb, &names)
}
