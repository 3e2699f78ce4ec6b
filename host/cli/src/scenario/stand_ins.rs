//! The settings that stand in for servers, programs and the model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use carrel_host::{Capability, Grant};
use carrel_system::StandIn;
use url::Url;

use crate::play::StandIns;

pub(super) struct Setting {
    kind: Kind,
    /// The `|` lines below it.
    pub(super) text: String,
}

enum Kind {
    Server { method: String, url: Url, status: u16 },
    Program { name: String, arguments: Option<String>, status: u8 },
    Model,
}

impl Setting {
    /// `value` is what follows the setting's name.
    pub(super) fn parse(name: &str, value: &str) -> Result<Setting> {
        let (value, status) = match value.rsplit_once(" => ") {
            Some((value, status)) => (value.trim_end(), Some(status.trim())),
            None => (value, None),
        };
        let (first, rest) = value.split_once(' ').unwrap_or((value, ""));
        let kind = match name {
            "@http" => {
                let url =
                    Url::parse(rest.trim()).ok().filter(|url| url.scheme().starts_with("http"));
                let status =
                    status.unwrap_or("200").parse().ok().filter(|it| (200..600).contains(it));
                let (Some(url), Some(status)) = (url, status) else {
                    bail!("write it as `@http GET https://example.com/path => 200`");
                };
                Kind::Server { method: first.to_owned(), url, status }
            }
            "@program" => {
                let is_name = !first.starts_with('.')
                    && !first.is_empty()
                    && first.chars().all(|it| it.is_ascii_alphanumeric() || "-_.+".contains(it));
                let status = status.unwrap_or("0").parse().ok().filter(|_| is_name);
                let status =
                    status.context("write it as `@program git status => 0`, with no path")?;
                let arguments = Some(rest.trim().to_owned()).filter(|words| !words.is_empty());
                Kind::Program { name: first.to_owned(), arguments, status }
            }
            _ => {
                ensure!(value.is_empty(), "put the reply in `|` lines below `@model`");
                Kind::Model
            }
        };
        Ok(Setting { kind, text: String::new() })
    }

    /// What the extension would need for the real thing.
    pub(super) fn grant(&self) -> Option<Grant> {
        match &self.kind {
            Kind::Server { url, .. } => {
                let endpoint = format!("{}:{}", url.host_str()?, url.port_or_known_default()?);
                Grant::exactly(Capability::Net, &endpoint)
            }
            Kind::Program { name, .. } => Grant::exactly(Capability::Exec, name),
            Kind::Model => Some(Capability::Model.into()),
        }
    }
}

/// Writes a script into `folder` for each program.
pub(super) fn prepare(settings: &[Setting], folder: &Path) -> Result<StandIns> {
    let mut stand_ins = StandIns::default();
    for Setting { kind, text } in settings {
        let body = text.strip_suffix('\n').unwrap_or(text).to_owned();
        match kind {
            Kind::Server { method, url, status } => {
                let server =
                    StandIn { method: method.clone(), url: url.clone(), status: *status, body };
                stand_ins.servers.push(server);
            }
            Kind::Model => stand_ins.replies.push(body),
            Kind::Program { name, .. } => {
                fs::create_dir_all(folder)?;
                fs::write(folder.join(name), script(settings, name))?;
                fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o755))?;
            }
        }
    }
    Ok(stand_ins)
}

/// Answers as the first of the settings for this program that fits its arguments.
fn script(settings: &[Setting], program: &str) -> String {
    let mut script = "#!/bin/sh\ncase \"$*\" in\n".to_owned();
    for Setting { kind, text } in settings {
        if let Kind::Program { name, arguments, status } = kind
            && name == program
        {
            let pattern = arguments.as_deref().map_or("*".to_owned(), literal);
            script += &format!("({pattern}) printf %s {}; exit {status};;\n", literal(text));
        }
    }
    script + &format!("esac\necho \"no @program answers {program} $*\" >&2\nexit 127\n")
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
