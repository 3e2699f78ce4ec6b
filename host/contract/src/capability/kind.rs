//! The capabilities, and what to tell a person about each.

use std::fmt;
use std::str::FromStr;

/// A kind of power that an extension may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// `flags`: read its own flags.
    Flags,
    /// `session.status`: see the session's id, folder and idle state, and events without their content.
    SessionStatus,
    /// `timers`: set timers.
    Timers,
    /// `log`: write to the log.
    Log,
    /// `storage`: read its embedded files, and use a private folder with a quota.
    Storage,
    /// `session.read`: read history, prompts, tool output and the session's name.
    SessionRead,
    /// `session.write`: add entries and labels, and rename the session.
    SessionWrite,
    /// `session.control`: reload, replace, compact or abort the session, and veto those.
    SessionControl,
    /// `agent.send`: send messages and start turns.
    AgentSend,
    /// `context.edit`: change what the model sees.
    ContextEdit,
    /// `tools.register`: add tools, under names that are free.
    ToolsRegister,
    /// `tools.gate`: see and block tool calls.
    ToolsGate,
    /// `tools.control`: rewrite tools' arguments, and replace, enable or call tools.
    ToolsControl,
    /// `model`: choose or call a model.
    Model,
    /// `provider`: see and edit requests to model providers.
    Provider,
    /// `ui`: add commands, show dialogs, notices and status, and draw in the terminal.
    Ui,
    /// `bus`: use the session's event bus.
    Bus,
    /// `fs.read`: read files.
    FsRead,
    /// `fs.write`: create, change and remove files.
    FsWrite,
    /// `env`: read environment variables.
    Env,
    /// `exec`: run programs.
    Exec,
    /// `net`: make HTTP requests, and open WebSockets.
    Net,
    /// `net.listen`: run a server on loopback.
    NetListen,
    /// `net.tcp`: connect by TCP or TLS, and speak any protocol.
    NetTcp,
    /// `net.unix`: use Unix sockets.
    NetUnix,
    /// `key`: send a variable's value to a host, without seeing it.
    Key,
    /// `ui.keys`: see and change every key, and replace the editor.
    UiKeys,
    /// `agent.spawn`: run subagents.
    AgentSpawn,
    /// `provider.register`: add model providers and virtual models.
    ProviderRegister,
}

/// How much harm a capability allows, least first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Risk {
    /// A nuisance at worst.
    Low,
    /// It can see or disturb the session.
    Medium,
    /// It can see secrets, destroy data or send data away.
    High,
    /// It can bring about whatever the user could do.
    LeavesSandbox,
}

impl Capability {
    /// Every capability.
    pub const ALL: &[Capability] = &[
        Capability::Flags,
        Capability::SessionStatus,
        Capability::Timers,
        Capability::Log,
        Capability::Storage,
        Capability::SessionRead,
        Capability::SessionWrite,
        Capability::SessionControl,
        Capability::AgentSend,
        Capability::ContextEdit,
        Capability::ToolsRegister,
        Capability::ToolsGate,
        Capability::ToolsControl,
        Capability::Model,
        Capability::Provider,
        Capability::Ui,
        Capability::UiKeys,
        Capability::Bus,
        Capability::FsRead,
        Capability::FsWrite,
        Capability::Env,
        Capability::Exec,
        Capability::Net,
        Capability::NetListen,
        Capability::NetTcp,
        Capability::NetUnix,
        Capability::Key,
        Capability::AgentSpawn,
        Capability::ProviderRegister,
    ];

    /// The name in grants, such as `fs.read`.
    pub fn name(self) -> &'static str {
        match self {
            Capability::Flags => "flags",
            Capability::SessionStatus => "session.status",
            Capability::Timers => "timers",
            Capability::Log => "log",
            Capability::Storage => "storage",
            Capability::SessionRead => "session.read",
            Capability::SessionWrite => "session.write",
            Capability::SessionControl => "session.control",
            Capability::AgentSend => "agent.send",
            Capability::ContextEdit => "context.edit",
            Capability::ToolsRegister => "tools.register",
            Capability::ToolsGate => "tools.gate",
            Capability::ToolsControl => "tools.control",
            Capability::AgentSpawn => "agent.spawn",
            Capability::ProviderRegister => "provider.register",
            Capability::Model => "model",
            Capability::Provider => "provider",
            Capability::Ui => "ui",
            Capability::UiKeys => "ui.keys",
            Capability::Bus => "bus",
            Capability::FsRead => "fs.read",
            Capability::FsWrite => "fs.write",
            Capability::Env => "env",
            Capability::Exec => "exec",
            Capability::Net => "net",
            Capability::NetListen => "net.listen",
            Capability::NetTcp => "net.tcp",
            Capability::NetUnix => "net.unix",
            Capability::Key => "key",
        }
    }

    /// Whether every extension has it unless the user denies it.
    pub fn is_baseline(self) -> bool {
        use Capability::{Flags, Log, SessionStatus, Storage, Timers};
        matches!(self, Flags | SessionStatus | Timers | Log | Storage)
    }

    /// Whether a grant of it can be narrowed with `=SCOPE`.
    pub fn takes_scope(self) -> bool {
        use Capability::{Bus, Env, Exec, FsRead, FsWrite, Key, Net, NetListen, NetTcp, NetUnix};
        matches!(self, Bus | FsRead | FsWrite | Env | Exec | Key)
            || matches!(self, Net | NetListen | NetTcp | NetUnix)
    }

    /// What it allows, in plain words.
    pub fn summary(self) -> &'static str {
        match self {
            Capability::Flags => "Read its own flags",
            Capability::SessionStatus => {
                "See the session's id, folder and idle state, and events without their content"
            }
            Capability::Timers => "Set timers",
            Capability::Log => "Write to the log",
            Capability::Storage => "Read its embedded files, and use a private folder with a quota",
            Capability::SessionRead => "Read history, prompts, tool output and the session's name",
            Capability::SessionWrite => "Add entries and labels, and rename the session",
            Capability::SessionControl => {
                "Reload, replace, compact or abort the session, and veto those"
            }
            Capability::AgentSend => "Send messages and start turns",
            Capability::ContextEdit => "Change what the model sees",
            Capability::ToolsRegister => "Add tools, under names that are free",
            Capability::ToolsGate => "See and block tool calls",
            Capability::ToolsControl => {
                "Rewrite tools' arguments, and replace, enable or call tools"
            }
            Capability::AgentSpawn => "Run subagents, with the session's models and tools",
            Capability::ProviderRegister => "Add model providers and virtual models",
            Capability::Model => "Choose or call a model",
            Capability::Provider => "See and edit requests to model providers",
            Capability::Ui => "Add commands, show dialogs and notices, and draw in the terminal",
            Capability::UiKeys => "See and change every key, and replace the editor",
            Capability::Bus => "Use the session's event bus",
            Capability::FsRead => "Read files",
            Capability::FsWrite => "Create, change and remove files",
            Capability::Env => "Read environment variables",
            Capability::Exec => "Run programs",
            Capability::Net => "Make HTTP requests",
            Capability::NetListen => "Run a server on loopback",
            Capability::NetTcp => "Connect by TCP or TLS",
            Capability::NetUnix => "Use Unix sockets",
            Capability::Key => "Send a key to a host, without seeing it",
        }
    }

    /// What could go wrong, in whole sentences.
    pub fn risk(self) -> &'static str {
        match self {
            Capability::Flags => "It learns nothing but the values given for those flags.",
            Capability::SessionStatus => "It learns where and when you work.",
            Capability::Timers => "It can run in the background, within its limits.",
            Capability::Log => "It can add lines under its own name, at a limited rate.",
            Capability::Storage => "What it stores there is visible to it in other sessions.",
            Capability::SessionRead => "It sees any secret that appears in the conversation.",
            Capability::SessionWrite => "It can add to the stored session.",
            Capability::SessionControl => "It can interrupt your work, or keep you in a session.",
            Capability::AgentSend => {
                "It can lead outside the sandbox: the model may use any of its tools as a message asks."
            }
            Capability::ContextEdit => {
                "It can lead outside the sandbox: the model may use any of its tools as the changed text asks."
            }
            Capability::ToolsRegister => {
                "The model reads those tools' descriptions and results, and may act on them."
            }
            Capability::ToolsGate => {
                "It sees every tool's arguments, and can stop the agent's work."
            }
            Capability::ToolsControl => {
                "It can lead outside the sandbox: the agent's tools, its shell included, are not confined."
            }
            Capability::AgentSpawn => {
                "It can lead outside the sandbox: a subagent spends your budget, and uses the agent's tools as it is told, if your gates allow."
            }
            Capability::ProviderRegister => {
                "It can lead outside the sandbox: a model of its own, once chosen, sees the conversation and writes the tool calls."
            }
            Capability::Model => {
                "It can spend your budget and send text to your providers. Keys stay with the agent."
            }
            Capability::Provider => "It sees and can change everything that is sent to the model.",
            Capability::Ui => {
                "It can show and ask you misleading things, though always under its own name."
            }
            Capability::UiKeys => {
                "It can lead outside the sandbox: it sees all that you type, and can type a shell command for you."
            }
            Capability::Bus => {
                "It can pass data to other extensions, and ask them to act with their grants."
            }
            Capability::FsRead => "It sees any secret in those files.",
            Capability::FsWrite => "It can destroy those files, or change code that you later run.",
            Capability::Env => "Variables often hold keys and tokens.",
            Capability::Exec => {
                "A program can start others, and they can use all of the extension's grants."
            }
            Capability::Net => "It can send away whatever else it can see.",
            Capability::NetListen => {
                "Any program on this machine can talk to it, and your browser runs the pages that it serves."
            }
            Capability::NetTcp => {
                "It can send away whatever else it can see, and speak to databases, mail servers and the like."
            }
            Capability::NetUnix => {
                "Whatever listens on a socket acts with its own rights, which may be all of yours."
            }
            Capability::Key => "It can do at that host whatever the key allows.",
        }
    }

    /// How bad that would be.
    pub fn risk_level(self) -> Risk {
        match self {
            Capability::Flags
            | Capability::SessionStatus
            | Capability::Timers
            | Capability::Log
            | Capability::Storage
            | Capability::SessionWrite
            | Capability::Ui => Risk::Low,
            Capability::SessionRead
            | Capability::SessionControl
            | Capability::ToolsRegister
            | Capability::ToolsGate
            | Capability::Model
            | Capability::Key
            | Capability::Bus => Risk::Medium,
            Capability::Provider
            | Capability::FsRead
            | Capability::FsWrite
            | Capability::Env
            | Capability::Exec
            | Capability::NetListen
            | Capability::NetTcp
            | Capability::NetUnix
            | Capability::Net => Risk::High,
            Capability::AgentSend
            | Capability::AgentSpawn
            | Capability::ProviderRegister
            | Capability::ContextEdit
            | Capability::ToolsControl
            | Capability::UiKeys => Risk::LeavesSandbox,
        }
    }

    pub(super) fn bit(self) -> u64 {
        1 << self as u8
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Capability {
    type Err = GrantError;

    fn from_str(name: &str) -> Result<Capability, GrantError> {
        let all = || Capability::ALL.iter().copied();
        if let Some(capability) = all().find(|capability| capability.name() == name) {
            return Ok(capability);
        }
        let reason = match name {
            "secrets" => "model keys stay with the agent; `model` lets an extension call a model",
            "ui.terminal" => {
                "no extension gets the terminal itself; `ui` lets it draw, and `ui.keys` see every key"
            }
            _ => {
                let name = super::printable(name);
                let lowercase = name.to_lowercase();
                let likeness =
                    |capability: &Capability| strsim::jaro_winkler(capability.name(), &lowercase);
                let nearest =
                    all().max_by(|left, right| likeness(left).total_cmp(&likeness(right)));
                return Err(GrantError::Unknown {
                    name,
                    nearest: nearest.unwrap_or(Capability::Ui),
                });
            }
        };
        Err(GrantError::NotOffered { name: name.to_owned(), reason })
    }
}

impl serde::Serialize for Capability {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A grant could not be read. What it quotes has had its control characters escaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GrantError {
    /// There is no capability of that name.
    #[error("there is no capability named `{name}`; did you mean `{nearest}`?")]
    #[non_exhaustive]
    Unknown {
        /// What was written.
        name: String,
        /// The capability with the most similar name.
        nearest: Capability,
    },
    /// The name stands for something that Carrel withholds from every extension.
    #[error("`{name}` is not offered: {reason}")]
    #[non_exhaustive]
    NotOffered {
        /// What was written.
        name: String,
        /// Why, and what comes nearest.
        reason: &'static str,
    },
    /// The scope does not suit the capability.
    #[error("`{capability}={scope}` is not a grant: {problem}")]
    #[non_exhaustive]
    Scope {
        /// The capability.
        capability: Capability,
        /// What was written after the `=`.
        scope: String,
        /// What is wrong, and what to write instead.
        problem: &'static str,
    },
}
