//! Checking the flags that the user set against those that extensions declare.

use anyhow::{Result, bail};
use carrel_host::FlagValue;

use super::{Player, Stage};
use crate::text::suggestion;

/// A flag that nothing reads is most likely misspelt, unless its extension has been left out.
pub(crate) fn check_flags(stage: &Stage, player: &Player) -> Result<()> {
    let registered = player.session().registrations();
    let are_all_here = stage.loaded.left_out.is_empty()
        && registered.extensions.len() == stage.loaded.extensions.len();
    for (name, value) in &stage.flags {
        match (registered.flags.iter().find(|flag| flag.name == *name), value) {
            (None, _) if are_all_here => {
                let names = registered.flags.iter().map(|flag| flag.name.as_str());
                bail!("no extension has a flag named `{name}`{}", suggestion(name, names));
            }
            (Some(flag), FlagValue::Text(text))
                if flag.is_boolean && text != "true" && text != "false" =>
            {
                bail!(
                    "the flag `{name}` is on or off; write `--flag {name}` or `--flag {name}=false`"
                );
            }
            (Some(flag), FlagValue::Boolean(_)) if !flag.is_boolean => {
                bail!("the flag `{name}` needs a value; write `--flag {name}=VALUE`");
            }
            _ => {}
        }
    }
    Ok(())
}
