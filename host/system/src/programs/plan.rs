//! What a platform is given in order to start a child, and what it tells of the child's end.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;

use carrel_contract::capability::toolkits::TOOLKITS;
use carrel_contract::refusal::Refusal;
use tokio::runtime::Handle;

use crate::errors::OrFail;
use crate::http::ChildProxy;
use crate::policy::files::text;
use crate::policy::programs::Command;
use crate::policy::reach::Reach;
use crate::{Allowed, System};

/// Programs differ in which of these they read.
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

/// A child connects to these by itself, since that needs no name server.
const LOOPBACK: &str = "localhost,127.0.0.1,::1";

pub(super) struct Plan<'a> {
    pub(super) system: &'a System,
    pub(super) command: &'a Allowed<Command>,
    pub(super) variables: BTreeMap<String, String>,
    /// Its input, output and errors.
    pub(super) streams: [OwnedFd; 3],
    /// `None` if the user has turned confinement off.
    pub(super) bounds: Option<(Reach, ChildProxy)>,
}

#[derive(Default)]
pub(super) struct Exit {
    pub(super) code: Option<i32>,
    pub(super) signal: Option<i32>,
    /// Whether something that it started is still running.
    pub(super) has_left_others: bool,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        system: &'a System,
        command: &'a Allowed<Command>,
        streams: [OwnedFd; 3],
        runtime: &Handle,
    ) -> Result<Plan<'a>, Refusal> {
        let variables = command.variables.clone();
        let mut plan = Plan { system, command, variables, streams, bounds: None };
        if !system.config.confine_children {
            return Ok(plan);
        }
        let program = &command.arguments[0];
        let proxy = ChildProxy::start(system, program, runtime).or_fail(program)?;
        for name in PROXY_VARIABLES {
            plan.set(name, &proxy.url);
        }
        plan.set("NO_PROXY", LOOPBACK);
        plan.set("no_proxy", LOOPBACK);
        plan.set("NODE_USE_ENV_PROXY", "1");
        let caches = system.temporary_path().join(".cache");
        for toolkit in TOOLKITS {
            let caches = toolkit.caches.iter().map(|&name| (name, text(&caches.join(name))));
            let switches = toolkit.switches.iter().map(|&(name, value)| (name, value.to_owned()));
            for (name, value) in caches.chain(switches) {
                plan.variables.entry(name.to_owned()).or_insert(value);
            }
        }
        let reach = Reach::new(system, &command.file, &command.cwd);
        if !reach.may_write_history() {
            plan.set("GIT_OPTIONAL_LOCKS", "0");
        }
        plan.bounds = Some((reach, proxy));
        Ok(plan)
    }

    fn set(&mut self, name: &str, value: &str) {
        if !self.command.chosen.contains(name) {
            self.variables.insert(name.to_owned(), value.to_owned());
        }
    }
}
