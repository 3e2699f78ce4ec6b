//! What the JavaScript SDK takes from the WIT: the types of its imports, and what each one needs.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use carrel_contract::capability::Capability;
use heck::{ToLowerCamelCase, ToUpperCamelCase};
use wit_parser::{
    Docs, Function, Handle, InterfaceId, Resolve, Type, TypeDefKind, TypeOwner, WorldItem,
};

use crate::output::Output;

const TYPES_HEADING: &str = "\
// The imports as componentize-qjs presents them. A refusal is thrown as an `Error` whose `payload`
// is a `Refusal`. An argument of the wrong type traps, so convert values from an extension first.
";

pub(crate) fn generate() -> Result<Vec<Output>> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir("guest-sdk/js/wit")?;
    let world = resolve.select_world(&[package], Some("javascript"))?;
    let mut interfaces = Vec::new();
    for item in resolve.worlds[world].imports.values() {
        if let WorldItem::Interface { id, .. } = item {
            interfaces.push(*id);
        }
    }
    let mut types = TYPES_HEADING.to_owned();
    for id in &interfaces {
        types += &module(&resolve, *id)?;
    }
    Ok(vec![
        Output::file("guest-sdk/js/src/runtime/wit.d.ts", types),
        Output::file("guest-sdk/js/builder/generated/imports.ts", needs(&resolve, &interfaces)?),
    ])
}

/// Lists the imports under the capability that their comment names, or else their interface's.
fn needs(resolve: &Resolve, interfaces: &[InterfaceId]) -> Result<String> {
    let mut imports = BTreeMap::<_, Vec<_>>::new();
    for id in interfaces {
        if !specifier(resolve, *id).starts_with("carrel:") {
            continue;
        }
        let interface = &resolve.interfaces[*id];
        for (name, function) in &interface.functions {
            let owner = interface.name.as_deref().unwrap_or_default();
            let path = format!("{owner}.{}", name.to_lower_camel_case());
            let capability: Capability = needed(&function.docs)
                .or(needed(&interface.docs))
                .with_context(|| format!("write \"Needs `CAPABILITY`\" in the comment of {path}"))?
                .parse()
                .with_context(|| format!("the comment of {path} names no capability"))?;
            if !capability.is_baseline() && !capability.takes_scope() {
                imports.entry(capability.name()).or_default().push(path);
            }
        }
    }
    Ok(format!(
        "/** The imports that need a grant without a scope, by capability. */\n\
         export const IMPORTS_NEEDING: Record<string, string[]> = {};",
        serde_json::to_string(&imports)?
    ))
}

/// The name in a comment's first "Needs `NAME`".
fn needed(docs: &Docs) -> Option<&str> {
    let (_, rest) = docs.contents.as_deref()?.split_once("Needs")?;
    Some(rest.trim_start().strip_prefix('`')?.split_once('`')?.0)
}

fn specifier(resolve: &Resolve, interface: InterfaceId) -> String {
    resolve.id_of(interface).unwrap_or_default()
}

fn module(resolve: &Resolve, id: InterfaceId) -> Result<String> {
    let mut text = format!("\ndeclare module {:?} {{\n", specifier(resolve, id));
    let interface = &resolve.interfaces[id];
    for (name, id) in &interface.types {
        let definition = definition(resolve, &resolve.types[*id].kind)?;
        text += &format!("export type {} = {definition};\n", type_name(name));
    }
    for function in interface.functions.values() {
        text += &signature(resolve, function)?;
    }
    Ok(text + "}\n")
}

/// `Error` would hide JavaScript's own.
fn type_name(name: &str) -> String {
    if name == "error" { "Refusal".to_owned() } else { name.to_upper_camel_case() }
}

fn signature(resolve: &Resolve, function: &Function) -> Result<String> {
    let mut parameters = String::new();
    for parameter in &function.params {
        let name = if parameter.name == "arguments" { "args" } else { &parameter.name };
        parameters += &format!("{}: {},", name.to_lower_camel_case(), of(resolve, &parameter.ty)?);
    }
    // The error of a `result` is thrown.
    let returned = match function.result {
        Some(Type::Id(id)) => match &resolve.types[id].kind {
            TypeDefKind::Result(result) => result.ok,
            _ => function.result,
        },
        other => other,
    };
    let mut returned = returned.map_or(Ok("void".to_owned()), |ty| of(resolve, &ty))?;
    if function.kind.is_async() {
        returned = format!("Promise<{returned}>");
    }
    let name = function.name.to_lower_camel_case();
    Ok(format!("export function {name}({parameters}): {returned};\n"))
}

/// TypeScript's type for a WIT type.
fn of(resolve: &Resolve, ty: &Type) -> Result<String> {
    Ok(match ty {
        Type::Bool => "boolean".to_owned(),
        Type::String | Type::Char => "string".to_owned(),
        Type::U64 | Type::S64 => "bigint".to_owned(),
        Type::Id(id) => match &resolve.types[*id].name {
            Some(name) => type_name(name),
            None => definition(resolve, &resolve.types[*id].kind)?,
        },
        _ => "number".to_owned(),
    })
}

fn definition(resolve: &Resolve, kind: &TypeDefKind) -> Result<String> {
    let case = |tag: &str, ty: &Option<Type>| match ty {
        Some(ty) => of(resolve, ty).map(|value| format!("{{ tag: {tag:?}; val: {value} }}")),
        None => Ok(format!("{{ tag: {tag:?} }}")),
    };
    Ok(match kind {
        TypeDefKind::Type(ty @ Type::Id(id)) => match resolve.types[*id].owner {
            TypeOwner::Interface(owner) => {
                format!("import({:?}).{}", specifier(resolve, owner), of(resolve, ty)?)
            }
            _ => of(resolve, ty)?,
        },
        TypeDefKind::Type(ty) => of(resolve, ty)?,
        TypeDefKind::Resource => "{ readonly resource: unique symbol }".to_owned(),
        TypeDefKind::Handle(Handle::Own(id) | Handle::Borrow(id)) => of(resolve, &Type::Id(*id))?,
        TypeDefKind::Option(ty) => format!("{} | null", of(resolve, ty)?),
        TypeDefKind::List(Type::U8) => "Uint8Array".to_owned(),
        TypeDefKind::List(ty) => format!("({})[]", of(resolve, ty)?),
        TypeDefKind::Tuple(tuple) => {
            format!("[{}]", join(&tuple.types, ",", |ty| of(resolve, ty))?)
        }
        TypeDefKind::Record(record) => {
            let fields = join(&record.fields, ";", |field| {
                Ok(format!("{}: {}", field.name.to_lower_camel_case(), of(resolve, &field.ty)?))
            })?;
            format!("{{ {fields} }}")
        }
        TypeDefKind::Enum(names) => join(&names.cases, "|", |each| Ok(format!("{:?}", each.name)))?,
        TypeDefKind::Variant(variant) => {
            join(&variant.cases, "|", |each| case(&each.name, &each.ty))?
        }
        TypeDefKind::Result(result) => {
            [case("ok", &result.ok)?, case("err", &result.err)?].join("|")
        }
        other => bail!("xtask/generate has no TypeScript for WIT's `{}`; add it", other.as_str()),
    })
}

fn join<T>(items: &[T], separator: &str, show: impl Fn(&T) -> Result<String>) -> Result<String> {
    Ok(items.iter().map(show).collect::<Result<Vec<_>>>()?.join(separator))
}
