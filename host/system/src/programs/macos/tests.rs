//! Profiles for a user who does not exist, so that no disk shapes them.

use std::path::Path;
use std::sync::Arc;

use carrel_contract::capability::{Grant, Grants, Permissions};

use carrel_contract::versions::Versions;

use super::seatbelt::{Ports, profile};
use crate::policy::files::{Act, Clause, Place, Rules};
use crate::policy::reach::Reach;
use crate::{Environment, System, SystemConfig};

const HOME: &str = "/Users/ada";

fn system(cwd: &str, allowed: &[&str], denied: &[&str], requested: Option<&[&str]>) -> System {
    let parse = |text: &&str| text.parse::<Grant>().unwrap();
    let grants = denied.iter().map(parse).fold(Grants::parse(allowed).unwrap(), Grants::deny);
    let requested = requested.map(|list| list.iter().map(parse).collect::<Vec<_>>());
    let variables = [("HOME", HOME), ("PATH", "/Users/ada/bin"), ("TMPDIR", "/Users/ada/tmp")];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let environment = Environment {
        cwd: cwd.into(),
        variables: Some(variables.into()),
        ..Environment::default()
    };
    let protected = [Path::new(HOME).join(".config/carrel")].into();
    let config = SystemConfig { protected, ..SystemConfig::default() };
    let permissions = Permissions::new(&grants, requested.as_deref());
    System::new(
        Arc::new(config),
        Arc::new(environment),
        Arc::new(Versions::new(permissions)),
        Arc::default(),
    )
}

/// Leaves out the places of whoever runs the test, which are guarded too, and shortens the long lists.
fn shown(system: &System, mut clauses: Vec<Clause>, ports: &Ports) -> String {
    for clause in &mut clauses {
        clause.places.retain_mut(|place| match place {
            Place::Inside(top, names) | Place::Anywhere(top, names) => {
                names.truncate(2);
                top.starts_with(HOME) || *top == Path::new("/")
            }
            Place::Tree(path) | Place::Entry(path) => path.starts_with(HOME),
            _ => true,
        });
    }
    clauses.retain(|clause| !clause.places.is_empty());
    profile(&clauses, ports, &system.scopes().temporary).replace(system.temporary.name(), "OWN")
}

#[test]
fn a_profile_has_the_grants_less_what_is_denied_or_must_be_named() {
    let allowed = ["fs.read=~", "fs.write=.", "fs.write=.vscode", "fs.read=~/.ssh/config"];
    let denied = ["fs.read=.env*", "fs.read=./private", "fs.write=src/**/*.[!ch]"];
    let requested = ["fs.read", "fs.write=."];
    let system = system("/Users/ada/work", &allowed, &denied, Some(&requested));
    let history = Clause::allow(Act::Write, vec![Place::History("/Users/ada/work/.git".into())]);
    let clauses = Rules::new(&system).outline(vec![history], Vec::new());
    let ports = Ports { proxy: 50_000, granted: vec![Some(3000), None], denied: vec![22] };
    insta::assert_snapshot!(shown(&system, clauses, &ports));
}

#[test]
fn git_gets_the_users_settings_and_no_name_can_end_a_string() {
    let cwd = r#"/Users/ada/a") (allow default) ("\+"#;
    let system = system(cwd, &["exec=git", "fs.read=*.md"], &[], None);
    let clauses = Reach::new(&system, Path::new("/Users/ada/bin/git"), cwd.as_ref()).outline("git");
    let ports = Ports { proxy: 50_000, granted: Vec::new(), denied: Vec::new() };
    insta::assert_snapshot!(shown(&system, clauses, &ports));
}
