//! Declaring the protocol's methods. One declaration gives a method's Rust types, its schema and its
//! row in the manual, and `cargo xtask generate` writes the clients' types from that schema.
//!
//! A declaration reads like a function. Its doc comments are for the authors of clients, and its
//! parameters are in camel case on the wire. `Value as Object` is a `Value` to Rust and an object
//! in the schema, for JSON that the server only passes on.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use futures::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Reply, RpcError};

/// A JSON object in the shape that Pi gives it.
pub(crate) type Object = serde_json::Map<String, Value>;

/// A method's name, and how to make its schemas.
pub(crate) struct Signature {
    pub(crate) name: &'static str,
    /// Its `description` is the method's.
    pub(crate) params: fn(&mut SchemaGenerator) -> Schema,
    /// None for a notification.
    pub(crate) result: Option<fn(&mut SchemaGenerator) -> Schema>,
}

/// A method that the client calls on a `Receiver`, such as a turn.
pub(crate) struct Method<Receiver> {
    pub(crate) signature: Signature,
    pub(crate) run: for<'a> fn(&'a Receiver, &'a RawValue) -> BoxFuture<'a, Reply>,
}

/// A message for the client, which answers with an `Answer` unless it is a notification.
pub(crate) struct Call<Params, Answer> {
    pub(crate) method: &'static str,
    pub(crate) params: Params,
    pub(crate) answer: PhantomData<Answer>,
}

pub(crate) fn find<'a, Receiver>(
    methods: &'a [Method<Receiver>],
    name: &str,
) -> Option<&'a Method<Receiver>> {
    methods.iter().find(|method| method.signature.name == name)
}

/// Reads parameters. The error names the one that is wrong.
pub(crate) fn parse<'a, Params: Deserialize<'a>>(params: &'a RawValue) -> Result<Params, RpcError> {
    // Keeping track of the path allocates for each field, so it is left to a second try.
    let parsed = serde_json::from_str(params.get());
    parsed.or_else(|_| serde_path_to_error::deserialize(params)).map_err(|error| {
        let cause = error.inner().to_string();
        let path = error.path().to_string();
        match cause.strip_prefix("missing field `").and_then(|rest| rest.split('`').next()) {
            Some(field) => RpcError::missing(format!("{path}.{field}").trim_start_matches('.')),
            None => RpcError::invalid(format!("the parameter `{path}` is wrong: {cause}")),
        }
    })
}

/// The names of the parameters that were given.
#[derive(Deserialize, JsonSchema)]
#[schemars(inline, with = "Object")]
pub(crate) struct Given(BTreeMap<String, IgnoredAny>);

impl Given {
    /// Refuses any but these.
    pub(crate) fn only(&self, known: &[String]) -> Result<(), RpcError> {
        match self.0.keys().find(|name| !known.contains(name)) {
            Some(name) => {
                Err(RpcError::misspelt("parameter", name, known.iter().map(String::as_str)))
            }
            None => Ok(()),
        }
    }
}

/// The names of a method's parameters, if its schema forbids any other.
pub(crate) fn only_names(schema: &Schema) -> Option<Vec<String>> {
    let is_closed = schema.get("additionalProperties") == Some(&Value::Bool(false));
    is_closed.then(|| properties(schema).map(|(name, _)| name.clone()).collect())
}

fn properties(schema: &Schema) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

/// Adds a struct's fields to a method's parameters. Clients get a type with its name too.
pub(crate) fn include<Group: JsonSchema>(params: &mut Schema, generator: &mut SchemaGenerator) {
    generator.subschema_for::<Group>();
    let own = params.ensure_object().entry("properties").or_insert(Object::new().into());
    for (name, schema) in properties(&Group::json_schema(generator)) {
        own[name] = schema.clone();
    }
}

/// The second of two, if there is one.
macro_rules! last {
    ($only:tt) => {
        $only
    };
    ($first:tt $second:tt) => {
        $second
    };
}

/// Declares a method's parameters as the struct `Params`, which is generic over the type of each, so
/// that they can borrow and can have other types in the schema.
macro_rules! params {
    ($serde:ident, $(#[$meta:meta])* ($($(#[$field_meta:meta])* $field:ident),*)) => {
        #[derive(serde::$serde, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $(#[$meta])*
        pub(crate) struct Params<$($field),*> {
            $($(#[$field_meta])* pub(crate) $field: $field,)*
        }
    };
}

/// Declares methods that the client calls, each with its body. `; ..name: Type` takes the fields of a
/// struct as more parameters. Mark a method `#[schemars(deny_unknown_fields)]` if a misspelt parameter
/// would grant too much.
macro_rules! methods {
    ($list:ident for $receiver:ident: $receiver_type:ty; $(
        $(#[$meta:meta])*
        $name:literal(
            $($(#[$field_meta:meta])* $field:ident: $type:ty $(as $shape:ty)?),* $(,)?
            $(; $(..$group:ident: $group_type:ty),+ $(,)?)?
        ) -> $result:ty $(as $result_shape:ty)? $body:block
    )*) => {
        #[allow(non_camel_case_types, reason = "each type in `Params` is named after its field")]
        pub(crate) const $list: &[$crate::method::Method<$receiver_type>] = &[$({
            use std::sync::LazyLock;

            use schemars::{JsonSchema, Schema, SchemaGenerator};
            use $crate::method::{self, Method, Signature};

            method::params!(Deserialize, $(#[$meta])* ($($(#[$field_meta])* $field),*));
            fn schema(generator: &mut SchemaGenerator) -> Schema {
                #[allow(unused_mut, reason = "most methods include no struct")]
                let mut schema = Params::<$(method::last!($type $($shape)?)),*>::json_schema(generator);
                $($(method::include::<$group_type>(&mut schema, generator);)+)?
                schema
            }
            static ONLY: LazyLock<Option<Vec<String>>> =
                LazyLock::new(|| method::only_names(&schema(&mut Default::default())));
            let result = SchemaGenerator::subschema_for::<method::last!($result $($result_shape)?)>;
            Method {
                signature: Signature { name: $name, params: schema, result: Some(result) },
                run: |$receiver, params| Box::pin(async move {
                    if let Some(names) = &*ONLY {
                        method::parse::<method::Given>(params)?.only(names)?;
                    }
                    let Params::<$($type),*> { $($field),* } = method::parse(params)?;
                    $($(let $group: $group_type = method::parse(params)?;)+)?
                    let result: $result = $body;
                    serde_json::value::to_raw_value(&result)
                        .map_err(|error| RpcError::new($crate::error::ErrorKind::Internal, error))
                }),
            }
        }),*];
    };
}

/// Declares messages for the client, as a module with a function that makes each [`Call`]. One
/// without a result is a notification.
macro_rules! calls {
    (mod $module:ident; $(
        $(#[$meta:meta])*
        $name:literal => $function:ident(
            $($(#[$field_meta:meta])* $field:ident: $type:ty $(as $shape:ty)?),* $(,)?
        ) $(-> $result:ty $(as $result_shape:ty)?)?;
    )*) => {
        #[allow(non_camel_case_types, reason = "each type in `Params` is named after its field")]
        pub(crate) mod $module {
            use schemars::JsonSchema as _;
            use $crate::method::{Call, Signature, last};

            #[allow(unused_imports, reason = "some declarations name no type of their module")]
            use super::*;

            pub(crate) const ALL: &[Signature] = &[$(Signature {
                name: $name,
                params: $function::Params::<$(last!($type $($shape)?)),*>::json_schema,
                result: last!(None $({
                    Some(schemars::SchemaGenerator::subschema_for::<last!($result $($result_shape)?)>)
                })?),
            }),*];
            $(
                mod $function {
                    $crate::method::params!(Serialize, $(#[$meta])* ($($(#[$field_meta])* $field),*));
                }
                pub(crate) fn $function(
                    $($field: $type),*
                ) -> Call<impl serde::Serialize, last!(() $($result)?)> {
                    let params = $function::Params { $($field),* };
                    Call { method: $name, params, answer: std::marker::PhantomData }
                }
            )*
        }
    };
}

pub(crate) use {calls, last, methods, params};
