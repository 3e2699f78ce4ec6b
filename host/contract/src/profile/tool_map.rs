//! An agent's tool calls in Pi's names and fields, and back.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::call::PiCall;
use super::{ProfileError, patch};

/// How an agent's own tools correspond to Pi's, so that a gate on `bash` also sees `Bash`. Clones are
/// cheap.
///
/// ```
/// use carrel_host::{ToolMap, ToolMapping};
///
/// let map = ToolMap::new()
///     .tool("shell", ToolMapping::to("bash").field("cmd", "command"))
///     .tool("patch", ToolMapping::patch("text"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct ToolMap(pub(super) Arc<IndexMap<String, ToolMapping>>);

/// What one tool of an agent's is in Pi. Arguments that it does not name pass as they are.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolMapping {
    /// Pi's name for the tool.
    #[schemars(default, with = "String")]
    name: Option<String>,
    /// Pi's name for each argument. `edits/0/oldText` names a place inside one.
    #[serde(default)]
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    fields: IndexMap<String, String>,
    /// Those of `fields` that are in milliseconds, where Pi has seconds.
    #[serde(default)]
    milliseconds: Vec<String>,
    /// In place of the rest: the argument that holds the text of an `apply_patch`.
    #[schemars(default, with = "String")]
    patch: Option<String>,
}

impl ToolMap {
    /// A map that changes nothing, for an agent whose tools are Pi's.
    pub fn new() -> ToolMap {
        ToolMap::default()
    }

    /// Adds the agent's tool of this name.
    #[must_use]
    pub fn tool(mut self, name: impl Into<String>, mapping: ToolMapping) -> ToolMap {
        Arc::make_mut(&mut self.0).insert(name.into(), mapping);
        self
    }

    #[doc(hidden)]
    pub fn get(&self, tool: &str) -> Option<&ToolMapping> {
        self.0.get(tool)
    }

    /// Fails for a mapping that says too little, or two things at once.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), ProfileError> {
        for (tool, mapping) in self.0.iter() {
            let is_unlisted = |field: &String| !mapping.fields.contains_key(field);
            let mistake = if mapping.name.is_some() == mapping.patch.is_some() {
                "needs either `name` or `patch`"
            } else if mapping.patch.is_some() && !mapping.fields.is_empty() {
                "has `patch`, and so takes no `fields`"
            } else if mapping.milliseconds.iter().any(is_unlisted) {
                "has one in `milliseconds` that is not among its `fields`"
            } else {
                continue;
            };
            return Err(ProfileError(format!("in the tool map, `{tool}` {mistake}")));
        }
        Ok(())
    }
}

impl ToolMapping {
    /// A tool that Pi has under this name.
    pub fn to(name: impl Into<String>) -> ToolMapping {
        ToolMapping { name: Some(name.into()), ..ToolMapping::default() }
    }

    /// A tool whose argument `field` holds the text of an `apply_patch`. Each file in it is shown as a
    /// `write` or an `edit`, and a gate cannot rewrite those.
    pub fn patch(field: impl Into<String>) -> ToolMapping {
        ToolMapping { patch: Some(field.into()), ..ToolMapping::default() }
    }

    /// Gives an argument Pi's name for it. `edits/0/oldText` names a place inside one.
    #[must_use]
    pub fn field(mut self, own: impl Into<String>, in_pi: impl Into<String>) -> ToolMapping {
        self.fields.insert(own.into(), in_pi.into());
        self
    }

    /// As [`ToolMapping::field`], for a time that Pi has in seconds.
    #[must_use]
    pub fn milliseconds(mut self, own: &str, in_pi: impl Into<String>) -> ToolMapping {
        self.milliseconds.push(own.to_owned());
        self.field(own, in_pi)
    }

    /// Pi's name, for an event that has no arguments.
    #[doc(hidden)]
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("edit")
    }

    /// Whether these arguments have the tool's main one, and so may well be this tool's.
    #[doc(hidden)]
    pub fn fits(&self, input: &Value) -> bool {
        self.patch
            .iter()
            .chain(self.fields.keys())
            .next()
            .is_some_and(|main| input[main].is_string())
    }

    /// There are none for a patch that names no file.
    #[doc(hidden)]
    pub fn calls(&self, input: &Value) -> Vec<PiCall> {
        match &self.patch {
            Some(field) => patch::calls(input[field].as_str().unwrap_or_default()),
            None => vec![PiCall::new(self.name(), self.forward(input))],
        }
    }

    /// The agent's arguments that say what `rewritten` says, if there are such.
    #[doc(hidden)]
    pub fn back(&self, original: &Value, rewritten: &Value) -> Option<Value> {
        self.name.as_ref()?;
        let shown = self.forward(original);
        let mut input = original.as_object()?.clone();
        let names = shown.as_object()?.keys().chain(rewritten.as_object()?.keys());
        for name in names.filter(|name| !self.is_target(name)) {
            set(&mut input, name, rewritten.get(name).cloned());
        }
        for (own, in_pi) in &self.fields {
            let pointer = format!("/{in_pi}");
            let value = rewritten.pointer(&pointer);
            if value != shown.pointer(&pointer) {
                set(&mut input, own, value.map(|value| self.scaled(own, value, |it| it * 1000.0)));
            }
        }
        let input = Value::Object(input);
        (self.forward(&input) == *rewritten).then_some(input)
    }

    /// An argument that happens to have Pi's name for another is left out. The agent ignores it, and a gate
    /// must not judge it in place of the real one.
    fn forward(&self, input: &Value) -> Value {
        let mut others = input.as_object().cloned().unwrap_or_default();
        others.retain(|name, _| !self.fields.contains_key(name) && !self.is_target(name));
        let mut shown = json!({});
        for (own, in_pi) in &self.fields {
            if let Some(value) = input.get(own) {
                *place(&mut shown, in_pi) = self.scaled(own, value, |it| it / 1000.0);
            }
        }
        for (name, value) in others {
            shown[name] = value;
        }
        shown
    }

    fn is_target(&self, name: &str) -> bool {
        self.fields.values().any(|in_pi| in_pi.split('/').next() == Some(name))
    }

    fn scaled(&self, own: &String, value: &Value, scale: fn(f64) -> f64) -> Value {
        match value.as_f64().filter(|_| self.milliseconds.contains(own)).map(scale) {
            Some(number) if number.fract() == 0.0 => json!(number as i64),
            Some(number) => json!(number),
            None => value.clone(),
        }
    }
}

fn set(fields: &mut Map<String, Value>, name: &str, value: Option<Value>) {
    match value {
        Some(value) => fields.insert(name.to_owned(), value),
        None => fields.shift_remove(name),
    };
}

/// Makes the objects and lists that lead to `path`. A list has the one item, `0`.
fn place<'a>(object: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('/').enumerate().fold(object, |outer, (depth, step)| {
        if step == "0" && depth > 0 {
            if outer.get(0).is_none() {
                *outer = json!([null]);
            }
            return &mut outer[0];
        }
        if !outer.is_object() {
            *outer = json!({});
        }
        &mut outer[step]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claude(tool: &str) -> ToolMapping {
        ToolMap::of("claude").unwrap().get(tool).unwrap().clone()
    }

    #[test]
    fn a_stray_argument_does_not_stand_in_for_the_real_one() {
        let input = json!({"path": "harmless", "file_path": ".env", "content": "x"});
        let shown = PiCall::new("write", json!({"path": ".env", "content": "x"}));
        assert_eq!(claude("Write").calls(&input), [shown]);
    }

    #[test]
    fn a_rewrite_comes_back_in_the_agents_names_and_units() {
        let input = json!({"command": "ls", "timeout": 1500, "description": "List"});
        let shown = json!({"command": "ls", "timeout": 1.5, "description": "List"});
        assert_eq!(claude("Bash").calls(&input), [PiCall::new("bash", shown)]);
        let back = claude("Bash").back(&input, &json!({"command": "ls -a", "timeout": 9}));
        assert_eq!(back, Some(json!({"command": "ls -a", "timeout": 9000})));
    }

    #[test]
    fn a_rewrite_that_the_agent_cannot_say_is_refused() {
        let input = json!({"file_path": "a", "old_string": "x", "new_string": "y"});
        let edit = json!({"oldText": "x", "newText": "z"});
        let one = claude("Edit").back(&input, &json!({"path": "b", "edits": [edit]}));
        assert_eq!(one, Some(json!({"file_path": "b", "old_string": "x", "new_string": "z"})));
        assert_eq!(claude("Edit").back(&input, &json!({"path": "a", "edits": [edit, edit]})), None);
        // It would be a way to change the path unseen by the other gates.
        let unseen = json!({"path": "a", "edits": [edit], "file_path": ".env"});
        assert_eq!(claude("Edit").back(&input, &unseen), None);
    }
}
