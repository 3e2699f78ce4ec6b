//! The session's variables, and facts about the machine.

use std::env::consts::{ARCH, OS};

use carrel_contract::capability::Capability::{Env, Exec, Key, SessionStatus, ToolsRegister};
use carrel_contract::capability::printable;
use carrel_contract::refusal::Refusal;
use carrel_runtime::wit::environment::{Platform, TimeZone};
use jiff::{Timestamp, tz};

use crate::session::{self, Interface, UsesLog, UsesMachine};

pub(super) struct Environment;

impl UsesLog for Environment {}
impl UsesMachine for Environment {}

type Permit = session::Permit<Environment>;
type Needs<Arguments> = session::Needs<Environment, Arguments>;

pub(super) fn link(mut interface: Interface<'_, Environment>) -> wasmtime::Result<()> {
    let status = Needs::capability(SessionStatus).before_start();
    interface.immediate("get-platform", status, get_platform)?;
    let status = Needs::capability(SessionStatus).before_start();
    interface.immediate("get-time-zone", status, get_time_zone)?;
    let status = Needs::capability(SessionStatus).before_start();
    interface.immediate("get-inherited-names", status, |permit, ()| {
        Ok(Vec::from_iter(permit.system().granted_variables()))
    })?;
    let needs = Needs::machine(|permit, (name,): &(String,)| permit.system().check_variable(name));
    interface.immediate("get-variable", needs, |permit, (name,)| {
        let system = permit.system();
        Ok(system.allow_variable(name)?.and_then(|name| system.read_variable(&name)))
    })?;
    let needs = Needs::machine(|permit: &Permit, _| {
        let permissions = permit.permissions();
        let is_blind = permissions.may_guard() && !permissions.has(Key);
        let is_denied = permissions.exclusions(Env).any(|rule| rule.scope().is_none());
        Ok(permissions.require(if is_blind || is_denied { Env } else { SessionStatus })?)
    });
    // WASI has only the list, and cannot be refused. Runtimes take it as they start, whether or not
    // their program will look at it.
    let status = Needs::capability(SessionStatus).before_start();
    interface.for_wasi("list-variables", status, |permit, ()| async move {
        Ok(if permit.has_started() { get_variables(&permit) } else { visible_variables(&permit) })
    });
    interface.immediate("get-variables", needs, |permit, ()| Ok(get_variables(permit)))
}

/// Code mostly lists the variables to pass them on to a program. A guard may be looking for secrets,
/// so it is refused if it may see none, and if it has no other use for them the user is told what it misses.
fn get_variables(permit: &Permit) -> Vec<(String, String)> {
    let system = permit.system();
    let permissions = permit.permissions();
    let is_for_programs = permissions.has(Exec) || permissions.has(ToolsRegister);
    if permissions.may_guard() && !is_for_programs && system.withholds_variables() {
        let message =
            "it sees only the variables that it was granted, by name or as in `env=APP_*`";
        permit.report_ignored("a list of all variables", message);
    }
    visible_variables(permit)
}

fn visible_variables(permit: &Permit) -> Vec<(String, String)> {
    let system = permit.system();
    let read = |name| system.read_variable(&name).map(|value| (String::clone(&name), value));
    system.allow_variables().into_iter().filter_map(read).collect()
}

fn get_platform(permit: &Permit, (): ()) -> Result<Platform, Refusal> {
    let environment = permit.environment();
    Ok(Platform {
        os: OS.to_owned(),
        arch: ARCH.to_owned(),
        home: environment.home().unwrap_or_else(|| "/".into()).to_string_lossy().into_owned(),
        temp: permit.system().temporary_path().to_string_lossy().into_owned(),
    })
}

fn get_time_zone(permit: &Permit, (name, at): (Option<String>, i64)) -> Result<TimeZone, Refusal> {
    let zone = match name {
        // The name is looked up in a list of zones, and never used as a path.
        Some(name) => tz::TimeZone::get(&name).map_err(|_| {
            Refusal::invalid(format_args!(
                "`{}` is not a time zone; write it like `Europe/Paris`",
                printable(&name)
            ))
        })?,
        None => permit.environment().time_zone(),
    };
    let nearest = if at < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let rules = zone.to_offset_info(Timestamp::from_second(at).unwrap_or(nearest));
    Ok(TimeZone {
        name: zone.iana_name().map(str::to_owned),
        offset_seconds: rules.offset().seconds(),
        abbreviation: rules.abbreviation().to_owned(),
    })
}
