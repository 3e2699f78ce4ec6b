//! What a grant allows, in plain words.

use std::path::Path;

use super::pattern::is_bare;
use super::{Capability, Grant, address, credential_stores, scope, suggestion};

impl Grant {
    /// What it allows, in plain words.
    pub fn description(&self) -> String {
        let summary = self.capability().summary();
        let prefix = self.scope().and_then(|scope| scope.strip_suffix('*'));
        match (self.capability(), self.scope(), prefix) {
            (Capability::FsRead | Capability::FsWrite, scope, _) => self.describe_files(scope),
            (Capability::Net | Capability::NetTcp, Some(scope), _) => {
                format!("{summary} to {}", describe_endpoint(scope))
            }
            (Capability::Net | Capability::NetTcp, None, _) => {
                format!("{summary} to any public host")
            }
            (Capability::NetListen, None, _) => format!("{summary}, on any port"),
            (Capability::NetListen, Some("0"), _) => {
                format!("{summary}, on a port that the system picks")
            }
            (Capability::NetListen, Some(port), _) => format!("{summary}, on port {port}"),
            (Capability::NetUnix, None, _) => format!("{summary} in its own temporary folder"),
            (Capability::NetUnix, Some(path), _) => format!("{summary} at `{path}`"),
            (Capability::Key, scope, _) => match scope.and_then(scope::split_key) {
                Some((variable, host, header)) => {
                    let header =
                        header.map_or("a credential header".into(), |it| format!("`{it}`"));
                    format!("Send `{variable}` to `{host}` in {header}, without seeing it")
                }
                None => "Nothing, until a grant names a variable and a host".to_owned(),
            },
            (Capability::Exec, Some(program), _) => format!("Run `{program}`, with any arguments"),
            (Capability::Exec, None, _) => "Run any program, shells included".to_owned(),
            (Capability::Env, _, Some(prefix)) => format!("{summary} that begin with `{prefix}`"),
            (Capability::Env, Some(name), _) => format!("Read the environment variable `{name}`"),
            (Capability::Env, None, _) => "Read every environment variable".to_owned(),
            (Capability::Bus, _, Some(prefix)) => {
                format!("Use bus channels that begin with `{prefix}`")
            }
            (Capability::Bus, Some(name), _) => {
                format!("Use the bus channel `{name}`, which the agent's own extensions also hear")
            }
            _ => summary.to_owned(),
        }
    }

    fn describe_files(&self, scope: Option<&str>) -> String {
        let place = match scope {
            None | Some("/") => "anywhere".to_owned(),
            Some(".") => "in the session's folder".to_owned(),
            Some("~") => "in your home folder".to_owned(),
            Some(path) if path.contains('*') && is_bare(path) => {
                format!("that match `{path}`, at any depth of the session's folder")
            }
            Some(path) if path.starts_with(['/', '~']) => format!("at `{path}`"),
            Some(path) => format!("at `{path}`, from the session's folder"),
        };
        let launches = self.capability() == Capability::FsWrite
            && scope.is_some_and(|path| suggestion::may_run_code(Path::new(path)));
        let is_store =
            scope.and_then(|path| credential_stores::enclosing(Path::new(path))).is_some();
        let warning = if launches {
            "; code there is run outside the sandbox"
        } else if is_store {
            ", which holds credentials or conversations"
        } else {
            ""
        };
        format!("{} {place}{warning}", self.capability().summary())
    }
}

fn describe_endpoint(scope: &str) -> String {
    let (host, port) = scope::split_port(scope);
    let port = port.map_or("any port".to_owned(), |port| format!("port {port}"));
    let host = match host.strip_prefix("*.") {
        Some(domain) => format!("any host under `{domain}`"),
        None if host == "*" => "any public host".to_owned(),
        None if address::must_be_named(host) => format!("`{host}`, a private address"),
        None => format!("`{host}`"),
    };
    format!("{host}, on {port}")
}
