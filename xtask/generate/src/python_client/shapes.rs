//! A JSON Schema, written as Python's types.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use heck::ToUpperCamelCase;
use serde_json::Value;

use super::text::{docstring, is_identifier};
use crate::protocol::notation::{description, list};

const HEAD: &str = r#""""The values that cross the protocol. Later versions may add fields and cases."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Fields: TypeAlias = dict[str, Any]
"""A JSON object in the shape that Pi gives it."""
"#;

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) schema: &'a Value,
    pub(super) is_required: bool,
}

/// The properties that a schema lists itself.
pub(super) fn fields(schema: &Value) -> Vec<Field<'_>> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let is_required = |name: &str| list(&schema["required"]).iter().any(|each| each == name);
    properties
        .map(|(name, schema)| Field { name, schema, is_required: is_required(name) })
        .collect()
}

/// The module `shapes`. Python has no anonymous `TypedDict`, so writing a hint may add to it. Each
/// type is defined after those that it uses.
pub(super) struct Shapes<'a> {
    definitions: &'a Value,
    referred: BTreeSet<&'a str>,
    /// The name and the code of each.
    defined: Vec<(String, String)>,
}

impl<'a> Shapes<'a> {
    pub(super) fn new(definitions: &'a Value) -> Shapes<'a> {
        let mut shapes = Shapes { definitions, referred: BTreeSet::new(), defined: Vec::new() };
        for (name, _) in definitions.as_object().into_iter().flatten() {
            shapes.define(name);
        }
        shapes
    }

    pub(super) fn module(self) -> Result<String> {
        let mut names = BTreeSet::new();
        let mut source = HEAD.to_owned();
        for (name, code) in &self.defined {
            ensure!(names.insert(name), "two Python types would be named `{name}`; rename one");
            source += &format!("\n{code}");
        }
        Ok(source)
    }

    /// For a module that imports this one. An object without a name of its own gets `name`.
    pub(super) fn hint(&mut self, schema: &'a Value, name: &str) -> String {
        union(self.cases(schema, name, "shapes."))
    }

    fn define(&mut self, name: &'a str) {
        if !self.referred.insert(name) {
            return;
        }
        let schema = &self.definitions[name];
        let hint = union(self.cases(schema, name, ""));
        if hint != name {
            let about = docstring(description(schema), 0);
            self.defined.push((name.to_owned(), format!("{name}: TypeAlias = {hint}\n{about}")));
        }
    }

    fn cases(&mut self, schema: &'a Value, name: &str, module: &str) -> Vec<Case> {
        let values: Vec<_> = list(&schema["const"]).iter().chain(list(&schema["enum"])).collect();
        if !values.is_empty() {
            return values.into_iter().map(literal).collect();
        }
        let alternatives = list(schema.get("oneOf").unwrap_or(&schema["anyOf"]));
        let mut cases = Vec::new();
        for (index, alternative) in alternatives.iter().enumerate() {
            let name = format!("{name}{}", case_name(alternative, index));
            if schema.get("properties").is_some() {
                self.class(&name, &[schema, alternative]);
                cases.push(Case::Type(format!("{module}{name}")));
            } else {
                cases.extend(self.cases(alternative, &name, module));
            }
        }
        if !cases.is_empty() {
            return cases;
        }
        if let Some(target) = reference(schema).filter(|_| schema.get("properties").is_none()) {
            self.define(target);
            return vec![Case::Type(format!("{module}{target}"))];
        }
        let kinds = list(&schema["type"]).iter().filter_map(Value::as_str);
        kinds.map(|kind| Case::Type(self.plain(kind, schema, name, module))).collect()
    }

    fn plain(&mut self, kind: &str, schema: &'a Value, name: &str, module: &str) -> String {
        let mut inner = |schema| union(self.cases(schema, &format!("{name}Item"), module));
        let values = &schema["additionalProperties"];
        match kind {
            "null" => "None".to_owned(),
            "boolean" => "bool".to_owned(),
            "integer" => "int".to_owned(),
            "number" => "float".to_owned(),
            "string" => "str".to_owned(),
            "array" => format!("list[{}]", inner(&schema["items"])),
            _ if schema.get("properties").is_some() => {
                self.class(name, &[schema]);
                format!("{module}{name}")
            }
            _ if values.is_object() => format!("dict[str, {}]", inner(values)),
            _ => format!("{module}Fields"),
        }
    }

    /// A `TypedDict` with the fields of all the `parts`, of which a later one may narrow a field.
    fn class(&mut self, name: &str, parts: &[&'a Value]) {
        let mut merged: Vec<Field> = Vec::new();
        for part in parts {
            let inherited = reference(part).map(|target| fields(&self.definitions[target]));
            for field in inherited.into_iter().flatten().chain(fields(part)) {
                merged.retain(|earlier| earlier.name != field.name);
                merged.push(field);
            }
        }
        let about = parts.last().map_or("", |part| description(part));
        let mut class = format!("class {name}(TypedDict):\n{}", docstring(about, 1));
        let mut entries = String::new();
        for Field { name: key, schema, is_required } in &merged {
            let hint =
                union(self.cases(schema, &format!("{name}{}", key.to_upper_camel_case()), ""));
            let hint = if *is_required { hint } else { format!("NotRequired[{hint}]") };
            class += &format!("    {key}: {hint}\n{}", docstring(description(schema), 1));
            entries += &format!("{key:?}: {hint},");
        }
        if !merged.iter().all(|field| is_identifier(field.name)) {
            class = format!("{name} = TypedDict({name:?}, {{{entries}}})\n{}", docstring(about, 0));
        }
        self.defined.push((name.to_owned(), class));
    }
}

enum Case {
    Literal(String),
    Type(String),
}

fn literal(value: &Value) -> Case {
    match value {
        Value::Null => Case::Type("None".to_owned()),
        Value::Bool(true) => Case::Literal("True".to_owned()),
        Value::Bool(false) => Case::Literal("False".to_owned()),
        other => Case::Literal(other.to_string()),
    }
}

/// A schema with no cases allows anything.
fn union(cases: Vec<Case>) -> String {
    let mut literals = Vec::new();
    let mut types = Vec::new();
    for case in cases {
        match case {
            Case::Literal(value) => literals.push(value),
            Case::Type(hint) => types.push(hint),
        }
    }
    if !literals.is_empty() {
        types.insert(0, format!("Literal[{}]", literals.join(", ")));
    }
    types.sort_by_key(|hint| hint == "None");
    if types.is_empty() { "Any".to_owned() } else { types.join(" | ") }
}

fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

/// After its tag, or else its first field, or else its place.
fn case_name(case: &Value, index: usize) -> String {
    let fields = fields(case);
    let tag = fields.iter().find(|field| field.schema.get("const").is_some());
    let Some(field) = tag.or(fields.first()) else { return format!("Case{index}") };
    match &field.schema["const"] {
        Value::String(tag) => tag.to_upper_camel_case(),
        Value::Bool(false) => format!("No{}", field.name.to_upper_camel_case()),
        _ => field.name.to_upper_camel_case(),
    }
}
