//! Changing an agent's JSON settings, and leaving the user's comments and layout as they are.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::edit::Edit;
use super::launch::SERVER;

pub(super) struct Settings {
    edit: Edit,
    root: CstRootNode,
    top: CstObject,
    /// As they were read.
    pub(super) value: Value,
}

impl Settings {
    pub(super) fn read(path: PathBuf) -> Result<Settings> {
        let edit = Edit::of(path)?;
        let path = edit.path.display();
        let root = CstRootNode::parse(&edit.text, &ParseOptions::default())
            .with_context(|| format!("{path} is not JSON; mend it first"))?;
        let top = root.object_value_or_create();
        let top = top.with_context(|| format!("{path} is not a JSON object; mend it first"))?;
        let value = top.to_serde_value().unwrap_or_default();
        Ok(Settings { edit, root, top, value })
    }

    /// Fails if the setting at `pointer` has the value with which the agent runs no hooks.
    pub(super) fn forbid(&self, pointer: &str, value: bool) -> Result<()> {
        if self.value.pointer(pointer).is_some_and(|found| *found == value) {
            let (name, path) = (pointer[1..].replace('/', "."), self.edit.path.display());
            bail!("`{name}` in {path} turns hooks off, so no gate would run; remove it first");
        }
        Ok(())
    }

    /// Sets Carrel's entry in `mcpServers`, or removes it.
    pub(super) fn set_server(&self, server: Option<Value>) -> Result<()> {
        let old = &self.value["mcpServers"][SERVER];
        let is_ours = old["args"][0] == "mcp";
        if server.is_some() && !old.is_null() && !is_ours {
            bail!(
                "{} has another MCP server named `{SERVER}`; rename it first",
                self.edit.path.display()
            );
        }
        if server.as_ref().map_or(!is_ours || old["args"][1] != "--agent", |server| server == old) {
            return Ok(());
        }
        let servers = self.object("mcpServers")?;
        match (servers.get(SERVER), server) {
            (Some(entry), Some(server)) => entry.set_value(input(server)),
            (None, Some(server)) => drop(servers.append(SERVER, input(server))),
            (entry, None) => entry.into_iter().for_each(|entry| entry.remove()),
        }
        remove_if_empty(&self.top, "mcpServers");
        Ok(())
    }

    /// Makes `wanted`, a group of hooks for each event, the only ones of Carrel's. Each keeps its place, by
    /// which Codex knows it. Gives the event and the place of each that was removed.
    pub(super) fn set_hooks(
        &self,
        wanted: Vec<(&str, Value)>,
        is_ours: fn(&Value) -> bool,
    ) -> Result<Vec<(String, usize)>> {
        let mut missing = wanted;
        let mut removed = Vec::new();
        for (event, groups) in self.value["hooks"].as_object().into_iter().flatten() {
            let Some(list) = self.object("hooks")?.array_value(event) else { continue };
            let groups = groups.as_array().into_iter().flatten().zip(list.elements());
            for (place, (old, node)) in groups.enumerate().collect::<Vec<_>>().into_iter().rev() {
                let hooks = old["hooks"].as_array().map_or(&[][..], Vec::as_slice);
                if hooks.is_empty() || !hooks.iter().all(is_ours) {
                    continue;
                }
                match missing.extract_if(.., |(name, _)| name == event).next() {
                    Some((_, group)) if group == *old => {}
                    Some((_, group)) => {
                        drop(node.as_object().map(|it| it.replace_with(input(group))))
                    }
                    None => {
                        node.remove();
                        removed.push((event.clone(), place));
                        remove_if_empty(&self.object("hooks")?, event);
                    }
                }
            }
        }
        for (event, group) in missing {
            let list = self.object("hooks")?.array_value_or_create(event);
            let path = self.edit.path.display();
            list.with_context(|| format!("`hooks.{event}` in {path} is not a list"))?
                .append(input(group));
        }
        if !removed.is_empty() {
            remove_if_empty(&self.top, "hooks");
        }
        Ok(removed)
    }

    fn object(&self, name: &str) -> Result<CstObject> {
        let object = self.top.object_value_or_create(name);
        object.with_context(|| format!("`{name}` in {} is not an object", self.edit.path.display()))
    }

    /// A file that held nothing but Carrel's parts is removed.
    pub(super) fn finish(mut self) -> Edit {
        if self.top.to_serde_value().is_some_and(|now| now != self.value) {
            self.edit.text = self.root.to_string();
            if self.edit.text.split_whitespace().collect::<String>() == "{}" {
                self.edit.text.clear();
            }
        }
        self.edit
    }
}

fn remove_if_empty(object: &CstObject, name: &str) {
    let Some(entry) = object.get(name) else { return };
    let text = entry.value().map(|value| value.to_string()).unwrap_or_default();
    if ["{}", "[]"].contains(&text.split_whitespace().collect::<String>().as_str()) {
        entry.remove();
    }
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(name, it)| (name, input(it))).collect())
        }
    }
}
