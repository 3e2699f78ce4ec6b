//! OpenCode loads each file in its folder of plugins. Carrel's is a small one that loads the rest from the
//! data folder, and blocks if that fails.

use anyhow::{Context, Result, ensure};
use carrel_build::bundle;
use carrel_host::folders;
use serde_json::json;

use super::edit::Edit;
use super::launch::{self, Launch};

const PART: &str = "bridge";
const LOADER: &str = "src/opencode/loader.js";
const FIRST_WORDS: &str = "// Loads Carrel's plugin.";

pub(super) fn edits(launch: Option<&Launch>) -> Result<Vec<Edit>> {
    let settings = launch::place("XDG_CONFIG_HOME").unwrap_or(launch::home()?.join(".config"));
    let mut edit = Edit::of(settings.join("opencode/plugins/carrel.js"))?;
    let is_ours = edit.text.is_empty() || edit.text.starts_with(FIRST_WORDS);
    let Some(launch) = launch else {
        if is_ours {
            edit.text.clear();
        }
        return Ok(vec![edit]);
    };
    ensure!(is_ours, "{} is another plugin; rename it first", edit.path.display());

    let folder = folders::data()?.join("opencode-plugin");
    let installed = json!({
        "plugin": launch::text(&folder.join("src/opencode/plugin.ts"))?,
        "binary": launch.program,
        "config": launch.config,
    });
    let (_, loader) =
        bundle::files(PART).find(|(name, _)| *name == LOADER).context("no loader is built in")?;
    edit.text = str::from_utf8(loader)?.replace("\"@INSTALLED@\"", &installed.to_string());
    edit.bundle = Some((PART, folder));
    Ok(vec![edit])
}
