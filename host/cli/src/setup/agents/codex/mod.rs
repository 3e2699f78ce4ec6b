//! Codex keeps its hooks in one file, and its MCP servers and its trust in those hooks in another.

mod trust;

use anyhow::{Context, Result, bail};
use carrel_contract::capability::credential_stores::MOVED_BY;
use carrel_contract::profile::{CODEX, PROFILES};
use carrel_server::hooks::Dialect;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::edit::Edit;
use super::json::Settings;
use super::launch::{self, Launch, SERVER};

/// Text that is typed into a command's terminal passes no hook, so `bash` there would be an ungated shell.
const TERMINALS: &str = "unified_exec_tty";
/// Follows that setting, so that `--undo` knows to remove it, or with [`WAS_ON`] to put it back.
const MARK: &str = " # set by `carrel setup codex`";
const WAS_ON: &str = ", was true";

/// Codex gives a server next to no variables unless they are named. Carrel itself reads these.
const OWN_VARIABLES: &[&str] = &[
    "CARREL_PI",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
];
/// Room for a first build of the extensions.
const START_SECONDS: i64 = 300;

pub(super) fn edits(launch: Option<&Launch>) -> Result<Vec<Edit>> {
    let mut folder = launch::folder_of(&CODEX)?;
    // Codex knows a hook by its file's path, which it resolves only in this case.
    if launch::place(CODEX.folder_variable).is_some() {
        folder = folder.canonicalize().unwrap_or(folder);
    }
    let hooks = Settings::read(folder.join("hooks.json"))?;
    let removed =
        hooks.set_hooks(launch::mcp_hooks(Dialect::Codex, launch), launch::is_mcp_hook)?;
    let hooks = hooks.finish();

    let mut config = Edit::of(folder.join("config.toml"))?;
    let mut change = || {
        let mut document: DocumentMut = config.text.parse()?;
        trust::forget(&mut document, &hooks.path, &removed);
        match launch {
            Some(launch) => add(&mut document, launch, &hooks)?,
            None => remove(&mut document),
        }
        config.text = document.to_string();
        anyhow::Ok(())
    };
    change().with_context(|| format!("cannot set up {}", folder.join("config.toml").display()))?;
    Ok(vec![config, hooks])
}

fn add(document: &mut DocumentMut, launch: &Launch, hooks: &Edit) -> Result<()> {
    let features = table(document.as_table_mut(), "features")?;
    if features.get("hooks").and_then(Item::as_bool) == Some(false) {
        bail!("`features.hooks` turns hooks off, so no gate would run; remove it first");
    }
    let old = features.get(TERMINALS).and_then(Item::as_value).cloned();
    if old.as_ref().and_then(toml_edit::Value::as_bool) != Some(false) {
        let comment = old.as_ref().map(|old| old.decor().suffix().and_then(|it| it.as_str()));
        let mark =
            comment.map_or(MARK.to_owned(), |it| format!("{MARK}{WAS_ON}{}", it.unwrap_or("")));
        // An inline table can hold no comment.
        let features = std::mem::take(&mut document["features"]).into_table();
        document["features"] = Item::Table(features.unwrap_or_default());
        document["features"][TERMINALS] = value(toml_edit::Value::from(false).decorated(" ", mark));
    }

    let servers = table(document.as_table_mut(), "mcp_servers")?;
    if servers.get(SERVER).is_some_and(|server| argument(server, 1) != Some("--agent")) {
        bail!("it has another MCP server named `{SERVER}`; rename or remove that first");
    }
    let server = table(servers, SERVER)?;
    let mut variables = launch.granted.clone();
    let named = server.get("env_vars").and_then(Item::as_array).into_iter().flatten();
    variables.extend(named.filter_map(|name| Some(name.as_str()?.to_owned())));
    let folders =
        MOVED_BY.iter().map(|(name, _)| *name).chain(PROFILES.iter().map(|it| it.folder_variable));
    let wanted = OWN_VARIABLES.iter().copied().chain(folders);
    variables.extend(wanted.map(str::to_owned));
    for (key, item) in [
        ("command", value(&launch.program)),
        ("args", value(Array::from_iter(&launch.arguments))),
        // Otherwise the first request may go out before the tools are known.
        ("required", value(true)),
        ("env_vars", value(Array::from_iter(variables))),
        ("startup_timeout_sec", value(START_SECONDS)),
        ("tool_timeout_sec", value(launch::FOR_EVER)),
    ] {
        if server.get(key).is_none_or(|old| old.to_string().trim() != item.to_string()) {
            server.insert(key, item);
        }
    }
    server.remove("enabled");
    for (name, ..) in launch::FOLDERS {
        let old = server.get("env").and_then(|variables| variables.get(name)?.as_str());
        match launch.folders.get(name) {
            Some(folder) if old == Some(folder) => {}
            Some(folder) => drop(table(server, "env")?.insert(name, value(folder))),
            None => drop(remove_at(server, &["env", name])),
        }
    }
    trust::grant(document, hooks)
}

fn remove(document: &mut DocumentMut) {
    let server = document.get("mcp_servers").and_then(|servers| servers.get(SERVER));
    if server.is_some_and(|server| argument(server, 1) == Some("--agent")) {
        remove_at(document.as_table_mut(), &["mcp_servers", SERVER]);
    }
    let setting = document.get("features").and_then(|features| features.get(TERMINALS)?.as_value());
    match setting.and_then(|it| it.decor().suffix()?.as_str()?.strip_prefix(MARK)) {
        Some("") => drop(remove_at(document.as_table_mut(), &["features", TERMINALS])),
        Some(rest) => {
            let was = toml_edit::Value::from(true).decorated(" ", rest.trim_start_matches(WAS_ON));
            document["features"][TERMINALS] = value(was);
        }
        None => {}
    }
}

fn argument(server: &Item, position: usize) -> Option<&str> {
    server.get("args")?.get(position)?.as_str()
}

fn table<'a>(outer: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike> {
    if !outer.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        outer.insert(name, Item::Table(table));
    }
    let inner = outer.get_mut(name).and_then(Item::as_table_like_mut);
    inner.with_context(|| format!("`{name}` is not a table"))
}

/// Also removes the tables that this leaves empty, unless the user has written a comment on them.
fn remove_at(outer: &mut dyn TableLike, path: &[&str]) -> Option<Item> {
    let (first, rest) = path.split_first()?;
    if rest.is_empty() {
        return outer.remove(first);
    }
    let inner = outer.get_mut(first)?;
    let removed = remove_at(inner.as_table_like_mut()?, rest)?;
    let above = inner.as_table().and_then(|table| table.decor().prefix()?.as_str());
    if inner.as_table_like()?.is_empty() && above.is_none_or(|text| text.trim().is_empty()) {
        outer.remove(first);
    }
    Some(removed)
}
