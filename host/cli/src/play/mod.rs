//! Plays the agent's part without a model, from typed lines or a recorded session.
//!
//! A [`Player`] drives one session, and a [`SessionGroup`] gives many the same input. Neither prints: all
//! that happens goes to a [`Frontend`].

mod agent;
mod budget;
mod calls;
mod context;
mod group;
mod line;
mod player;
mod replay;
mod run;
mod script;
mod state;
mod transcript;
mod update;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use carrel_host::{FlagValue, Host};
use carrel_system::StandIn;

pub(crate) use self::group::SessionGroup;
pub(crate) use self::line::{HELP, Line};
pub(crate) use self::player::Player;
pub(crate) use self::update::{Frontend, ToolOutcome, Update};
use crate::loading::LoadedExtensions;
use crate::recording::Recording;

/// More than an extension that works through a plan asks for, and over in a moment if it is a loop.
pub(crate) const DEFAULT_MAX_TURNS: usize = 50;

/// What every session of a run has in common.
pub(crate) struct RunContext {
    pub(crate) host: Host,
    pub(crate) loaded: LoadedExtensions,
    pub(crate) frontend: Arc<dyn Frontend>,
    /// Absolute.
    pub(crate) cwd: PathBuf,
    pub(crate) flags: HashMap<String, FlagValue>,
    /// What `env` grants choose from, in place of the process's variables.
    pub(crate) variables: Option<HashMap<String, String>>,
    /// Gives extensions private folders apart from their usual ones.
    pub(crate) namespace: Option<String>,
    /// What [`Player::replay`] plays, and its file.
    pub(crate) recording: Option<(PathBuf, Recording)>,
    /// Whether the frontend is shown each use of a grant.
    pub(crate) audit: bool,
    /// Turns and session operations that extensions may start in a row.
    pub(crate) max_turns: usize,
    pub(crate) stand_ins: StandIns,
}

/// What a scenario answers in place of servers and the model.
#[derive(Default)]
pub(crate) struct StandIns {
    pub(crate) servers: Vec<StandIn>,
    /// Each call of the model takes the next.
    pub(crate) replies: Vec<String>,
}
