//! WIT's types as JSON Schema, and its values as JSON.

use serde_json::{Map, Value, json};
use wasmtime::component::{Type, Val};

/// `None` for a type that JSON cannot hold, such as a resource or a stream.
pub(super) fn schema(kind: &Type) -> Option<Value> {
    let integer =
        |least: i64, most: u64| json!({"type": "integer", "minimum": least, "maximum": most});
    Some(match kind {
        Type::Bool => json!({"type": "boolean"}),
        Type::S8 => integer(i8::MIN.into(), i8::MAX as u64),
        Type::U8 => integer(0, u8::MAX.into()),
        Type::S16 => integer(i16::MIN.into(), i16::MAX as u64),
        Type::U16 => integer(0, u16::MAX.into()),
        Type::S32 | Type::S64 => json!({"type": "integer"}),
        Type::U32 | Type::U64 => json!({"type": "integer", "minimum": 0}),
        Type::Float32 | Type::Float64 => json!({"type": "number"}),
        Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
        Type::String => json!({"type": "string"}),
        Type::List(list) => json!({"type": "array", "items": schema(&list.ty())?}),
        Type::Tuple(tuple) => {
            let items = tuple.types().map(|item| schema(&item)).collect::<Option<Vec<_>>>()?;
            let count = items.len();
            json!({"type": "array", "prefixItems": items, "minItems": count, "maxItems": count})
        }
        Type::Record(record) => object_schema(record.fields().map(|field| (field.name, field.ty)))?,
        Type::Enum(names) => json!({"type": "string", "enum": Vec::from_iter(names.names())}),
        Type::Flags(flags) => {
            json!({"type": "array", "items": {"type": "string", "enum": Vec::from_iter(flags.names())}})
        }
        Type::Option(option) => json!({"anyOf": [schema(&option.ty())?, {"type": "null"}]}),
        Type::Variant(_) | Type::Result(_) => {
            let case = |(name, content): (&str, Option<Type>)| match content {
                Some(content) => object_schema([(name, content)].into_iter()),
                None => Some(json!({"type": "string", "enum": [name]})),
            };
            json!({"anyOf": cases(kind).into_iter().map(case).collect::<Option<Vec<_>>>()?})
        }
        _ => return None,
    })
}

/// A field that is an `option` may be left out.
pub(super) fn object_schema<'a>(fields: impl Iterator<Item = (&'a str, Type)>) -> Option<Value> {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, kind) in fields {
        properties.insert(name.to_owned(), schema(&kind)?);
        if !matches!(kind, Type::Option(_)) {
            required.push(name);
        }
    }
    let closed = false;
    Some(
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": closed}),
    )
}

fn cases(kind: &Type) -> Vec<(&str, Option<Type>)> {
    match kind {
        Type::Variant(variant) => variant.cases().map(|case| (case.name, case.ty)).collect(),
        Type::Result(result) => vec![("ok", result.ok()), ("err", result.err())],
        _ => Vec::new(),
    }
}

/// The values of `fields`, in order. The error says which does not fit.
pub(super) fn read_object<'a>(
    fields: impl Iterator<Item = (&'a str, Type)>,
    json: &Value,
) -> Result<Vec<(String, Val)>, String> {
    let given = json.as_object().ok_or("it must be an object")?;
    let mut values = Vec::new();
    for (name, kind) in fields {
        let value = read(&kind, given.get(name).unwrap_or(&Value::Null));
        values.push((name.to_owned(), value.map_err(|problem| format!("`{name}`: {problem}"))?));
    }
    match given.keys().find(|key| values.iter().all(|(name, _)| name != *key)) {
        Some(unknown) => Err(format!("there is no `{unknown}`")),
        None => Ok(values),
    }
}

fn read(kind: &Type, json: &Value) -> Result<Val, String> {
    fn simple<T: serde::de::DeserializeOwned>(json: &Value, wrap: fn(T) -> Val) -> Option<Val> {
        T::deserialize(json).ok().map(wrap)
    }
    let items = json.as_array();
    let value = match (kind, items) {
        (Type::Bool, _) => simple(json, Val::Bool),
        (Type::S8, _) => simple(json, Val::S8),
        (Type::U8, _) => simple(json, Val::U8),
        (Type::S16, _) => simple(json, Val::S16),
        (Type::U16, _) => simple(json, Val::U16),
        (Type::S32, _) => simple(json, Val::S32),
        (Type::U32, _) => simple(json, Val::U32),
        (Type::S64, _) => simple(json, Val::S64),
        (Type::U64, _) => simple(json, Val::U64),
        (Type::Float32, _) => simple(json, Val::Float32),
        (Type::Float64, _) => simple(json, Val::Float64),
        (Type::Char, _) => simple(json, Val::Char),
        (Type::String, _) => simple(json, Val::String),
        (Type::List(list), Some(items)) => {
            let item_kind = list.ty();
            Some(Val::List(
                items.iter().map(|item| read(&item_kind, item)).collect::<Result<_, _>>()?,
            ))
        }
        (Type::Tuple(tuple), Some(items)) if tuple.types().len() == items.len() => {
            let items = tuple.types().zip(items).map(|(kind, item)| read(&kind, item));
            Some(Val::Tuple(items.collect::<Result<_, _>>()?))
        }
        (Type::Record(record), _) => Some(Val::Record(read_object(
            record.fields().map(|field| (field.name, field.ty)),
            json,
        )?)),
        (Type::Enum(names), _) => {
            names.names().find(|name| json == name).map(|name| Val::Enum(name.to_owned()))
        }
        (Type::Flags(flags), Some(items)) => {
            let known = |item: &Value| flags.names().find(|name| item == name).map(str::to_owned);
            items.iter().map(known).collect::<Option<_>>().map(Val::Flags)
        }
        (Type::Option(_), _) if json.is_null() => Some(Val::Option(None)),
        (Type::Option(option), _) => Some(Val::Option(Some(Box::new(read(&option.ty(), json)?)))),
        (Type::Variant(_) | Type::Result(_), _) => read_case(kind, json)?,
        _ => None,
    };
    value.ok_or_else(|| format!("it must fit {}", schema(kind).unwrap_or_default()))
}

fn read_case(kind: &Type, json: &Value) -> Result<Option<Val>, String> {
    for (name, content) in cases(kind) {
        let content = match (content, json.get(name)) {
            (Some(content), Some(given)) => Some(Box::new(read(&content, given)?)),
            (None, _) if json == name => None,
            _ => continue,
        };
        return Ok(Some(match kind {
            Type::Result(_) => Val::Result(if name == "ok" { Ok(content) } else { Err(content) }),
            _ => Val::Variant(name.to_owned(), content),
        }));
    }
    Ok(None)
}

pub(super) fn write(value: Val) -> Value {
    let case = |name: &str, content: Option<Box<Val>>| match content {
        Some(content) => json!({name: write(*content)}),
        None => name.into(),
    };
    match value {
        Val::Bool(it) => it.into(),
        Val::S8(it) => it.into(),
        Val::U8(it) => it.into(),
        Val::S16(it) => it.into(),
        Val::U16(it) => it.into(),
        Val::S32(it) => it.into(),
        Val::U32(it) => it.into(),
        Val::S64(it) => it.into(),
        Val::U64(it) => it.into(),
        Val::Float32(it) if it.is_finite() => it.into(),
        Val::Float64(it) if it.is_finite() => it.into(),
        Val::Float32(it) => it.to_string().into(),
        Val::Float64(it) => it.to_string().into(),
        Val::Char(it) => it.to_string().into(),
        Val::String(it) | Val::Enum(it) => it.into(),
        Val::List(items) | Val::Tuple(items) => items.into_iter().map(write).collect(),
        Val::Record(fields) => {
            Value::Object(fields.into_iter().map(|(name, field)| (name, write(field))).collect())
        }
        Val::Flags(names) => names.into(),
        Val::Option(Some(content)) => write(*content),
        Val::Variant(name, content) => case(&name, content),
        Val::Result(Ok(content)) => case("ok", content),
        Val::Result(Err(content)) => case("err", content),
        // Only `none`: a function with any other type is no tool.
        _ => Value::Null,
    }
}
