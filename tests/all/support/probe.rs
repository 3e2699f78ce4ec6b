//! Describes one probe.

use carrel_host::{ExtensionOptions, Grants, Limit, Limits};
use serde_json::{Value, json};

use super::{Fixture, Setup};

/// It has a tool and a command of its own name, which run the steps that they are given. For those
/// it has `tools.register` and `ui` besides the baseline, unless they are denied.
#[derive(Clone)]
pub(crate) struct Probe {
    pub(super) name: String,
    steps: Vec<Value>,
    grants: Grants,
    limits: Limits,
    required: Option<bool>,
}

impl Probe {
    pub(crate) fn new() -> Probe {
        Probe::named("probe")
    }

    pub(crate) fn named(name: &str) -> Probe {
        Probe {
            name: name.to_owned(),
            steps: vec![json!(["tool", name]), json!(["command", name])],
            grants: Grants::parse(["tools.register", "ui"]).unwrap(),
            // A loaded machine must not make a well-behaved probe miss its shutdown.
            limits: Limits::new().with(Limit::ShutdownTime, 60_000).with(Limit::GraceTime, 60_000),
            required: None,
        }
    }

    pub(crate) fn allow(mut self, grants: impl IntoIterator<Item: AsRef<str>>) -> Probe {
        for grant in grants {
            self.grants = self.grants.allow(grant.as_ref().parse().unwrap());
        }
        self
    }

    /// As `--allow-all`.
    pub(crate) fn allow_all(self) -> Probe {
        self.allow(Grants::all().allowed().iter().map(ToString::to_string))
    }

    pub(crate) fn deny(mut self, grants: impl IntoIterator<Item: AsRef<str>>) -> Probe {
        for grant in grants {
            self.grants = self.grants.deny(grant.as_ref().parse().unwrap());
        }
        self
    }

    pub(crate) fn limit(self, limit: Limit, value: u64) -> Probe {
        Probe { limits: self.limits.with(limit, value), ..self }
    }

    pub(crate) fn required(self, required: bool) -> Probe {
        Probe { required: Some(required), ..self }
    }

    /// Adds steps to its activation.
    pub(crate) fn at_activation(mut self, steps: Value) -> Probe {
        self.steps.extend(steps.as_array().expect("a list of steps").iter().cloned());
        self
    }

    /// Its steps for files and the network go through WASI.
    pub(crate) fn through_wasi(mut self) -> Probe {
        self.steps.insert(0, json!(["through-wasi"]));
        self
    }

    /// Runs `steps` for each such event. Activation fails if the subscription is refused.
    pub(crate) fn on(self, event: &str, steps: Value) -> Probe {
        self.at_activation(json!([["on", event, steps], ["check"]]))
    }

    pub(crate) fn script(&self) -> Value {
        self.steps.clone().into()
    }

    pub(crate) fn options(&self) -> ExtensionOptions {
        let options =
            ExtensionOptions::new(self.grants.clone()).name(&self.name).limits(self.limits.clone());
        match self.required {
            Some(required) => options.required(required),
            None => options,
        }
    }

    /// Opens a session with only this probe.
    pub(crate) async fn open(self) -> Fixture {
        Setup::new().probe(self).open().await
    }
}
