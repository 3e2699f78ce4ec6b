//! Changing an agent's JSON settings, and leaving the user's comments and layout as they are.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::edit::Edit;
use super::launch::{self, SERVER};

pub(super) struct Settings {
    edit: Edit,
    root: CstRootNode,
    top: CstObject,
    /// As they were read.
    pub(super) value: Value,
}

/// A hook that was taken out of the settings.
pub(super) struct Removed {
    pub(super) event: String,
    /// Its group's place among the event's.
    pub(super) place: usize,
    /// Its place in that group, unless the group went with it.
    pub(super) handler: Option<usize>,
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

    /// Sets Carrel's entry in `mcpServers`, or removes it. What the user has added to it stays until then.
    pub(super) fn set_server(&self, server: Option<Value>) -> Result<()> {
        let old = &self.value["mcpServers"][SERVER];
        let is_ours = old["args"][0] == "mcp" && old["args"][1] == "--agent";
        let Some(server) = server else {
            if let Some(entry) = self.top.object_value("mcpServers").and_then(|all| all.get(SERVER))
                && is_ours
            {
                entry.remove();
                remove_if_empty(&self.top, "mcpServers");
            }
            return Ok(());
        };
        if !old.is_null() && !is_ours {
            let path = self.edit.path.display();
            bail!("{path} has another MCP server named `{SERVER}`; rename or remove it first");
        }
        let entry = self.object("mcpServers")?.object_value_or_set(SERVER);
        if let Some(variables) = entry.object_value("env") {
            let unwanted =
                launch::FOLDERS.iter().filter(|(name, ..)| server["env"][name].is_null());
            for variable in unwanted.filter_map(|(name, ..)| variables.get(name)) {
                variable.remove();
            }
        }
        merge(&entry, &server);
        Ok(())
    }

    /// Makes `wanted`, a group of one hook for each event, the only hooks of Carrel's. Each keeps its place, by
    /// which Codex knows it. Gives those that were removed, the last first.
    pub(super) fn set_hooks(
        &self,
        wanted: Vec<(&str, Value)>,
        is_ours: fn(&Value) -> bool,
    ) -> Result<Vec<Removed>> {
        let mut missing = wanted;
        let mut removed = Vec::new();
        for (event, place, handler) in self.places(is_ours).into_iter().rev() {
            let hooks = self.object("hooks")?;
            let node =
                hooks.array_value(event).and_then(|list| list.elements().get(place)?.as_object());
            let node = node.context("the settings changed as they were read")?;
            let handlers = node.array_value_or_set("hooks").elements();
            // One that shares a group with the user's own hooks may share a matcher too, and so moves out.
            if handlers.len() > 1 {
                handlers[handler].clone().remove();
                removed.push(Removed { event: event.to_owned(), place, handler: Some(handler) });
                continue;
            }
            match missing.extract_if(.., |(name, _)| *name == event).next() {
                Some((_, group)) if node.to_serde_value().as_ref() == Some(&group) => {}
                Some((_, group)) => drop(node.replace_with(input(group))),
                None => {
                    node.remove();
                    remove_if_empty(&hooks, event);
                    removed.push(Removed { event: event.to_owned(), place, handler: None });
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

    /// The event, the group and the position in it of each such hook.
    fn places(&self, is_wanted: fn(&Value) -> bool) -> Vec<(&str, usize, usize)> {
        let mut places = Vec::new();
        for (event, groups) in self.value["hooks"].as_object().into_iter().flatten() {
            for (place, group) in groups.as_array().into_iter().flatten().enumerate() {
                let handlers = group["hooks"].as_array().into_iter().flatten().enumerate();
                let wanted = handlers.filter(|(_, handler)| is_wanted(handler));
                places.extend(wanted.map(|(handler, _)| (event.as_str(), place, handler)));
            }
        }
        places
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

/// Sets each field of `fields`, in objects too, and leaves the others.
fn merge(object: &CstObject, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        match object.get(name) {
            _ if value.is_object() => merge(&object.object_value_or_set(name), value),
            Some(old) if old.to_serde_value().as_ref() == Some(value) => {}
            Some(old) => old.set_value(input(value.clone())),
            None => drop(object.append(name, input(value.clone()))),
        }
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
