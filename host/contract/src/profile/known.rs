//! The tool maps of the agents that have a profile.

use std::sync::{Arc, LazyLock};

use super::{PI, PROFILES, Profile, ProfileError, ToolMap, ToolMapping};

/// The known agents' tools, but for those that have a name of Pi's.
static GUESSES: LazyLock<Vec<(String, ToolMapping)>> = LazyLock::new(|| {
    let maps = PROFILES.iter().map(|profile| Arc::unwrap_or_clone((profile.tool_map)().0));
    maps.flatten().filter(|(name, _)| !PI.tools.contains(&name.as_str())).collect()
});

impl ToolMap {
    /// The map of `pi`, `claude`, `codex`, `gemini` or `opencode`.
    pub fn of(agent: &str) -> Result<ToolMap, ProfileError> {
        Ok((Profile::named(agent)?.tool_map)())
    }

    /// What the known agents mean by a tool of this name.
    #[doc(hidden)]
    pub fn guesses(tool: &str) -> impl Iterator<Item = &'static ToolMapping> {
        GUESSES.iter().filter(move |(name, _)| name == tool).map(|(_, mapping)| mapping)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_profile_maps_just_its_own_tools_to_those_of_pi() {
        for profile in &PROFILES[1..] {
            let map = (profile.tool_map)();
            map.check().unwrap();
            let mut own = [profile.tools, profile.optional_tools].concat();
            let mut mapped: Vec<&str> = map.0.keys().map(String::as_str).collect();
            own.sort_unstable();
            mapped.sort_unstable();
            assert_eq!(mapped, own);
            for mapping in map.0.values() {
                assert!([PI.tools, PI.optional_tools].concat().contains(&mapping.name()));
            }
        }
    }
}
