//! The terms in which an event's payload and result are described.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::capability::Capability;
use crate::value::{Kind, SharedValue};

/// What a field of an event that you declare must hold. `null` counts as no field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JsonType {
    /// Any value.
    #[default]
    Any,
    /// `true` or `false`.
    Boolean,
    /// A number that is written without a fraction or an exponent.
    Integer,
    /// Any number.
    Number,
    /// Text.
    String,
    /// A list of any values.
    Array,
    /// An object with any fields.
    Object,
}

/// A field's type, in as much detail as the SDKs' types have.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    Json(JsonType),
    /// A boolean of which only `true` means anything.
    Flag,
    /// An integer that is not negative.
    Count,
    HttpStatus,
    ThinkingLevel,
    /// An object for which each SDK has a hand-written type of this name.
    Known(&'static str),
    /// A string, with the values that agents use today and what each means. Others are no error.
    Choice {
        name: &'static str,
        about: &'static str,
        values: &'static [(&'static str, &'static str)],
    },
    Record {
        name: &'static str,
        about: &'static str,
        fields: &'static [Field],
    },
    List(&'static Type),
    Map(&'static Type),
    /// In the SDKs, a missing value of this type reads as none, and one of any other type as empty.
    Optional(&'static Type),
}

impl Type {
    pub fn json(self) -> JsonType {
        match self {
            Type::Json(json) => json,
            Type::Flag => JsonType::Boolean,
            Type::Count | Type::HttpStatus => JsonType::Integer,
            Type::ThinkingLevel | Type::Choice { .. } => JsonType::String,
            Type::Known(_) | Type::Record { .. } | Type::Map(_) => JsonType::Object,
            Type::List(_) => JsonType::Array,
            Type::Optional(inner) => inner.json(),
        }
    }

    /// What `value` should have been, if it is not of this type. Its items are not looked at.
    pub(super) fn mismatch(self, value: &SharedValue) -> Option<&'static str> {
        let kind = value.kind();
        let (fits, wanted) = match (self, self.json()) {
            (Type::Optional(inner), _) => return inner.mismatch(value),
            (Type::Count, _) => (value.brief().is_u64(), "a whole number from 0 up"),
            (Type::HttpStatus, _) => (u16::deserialize(value.brief()).is_ok(), "an HTTP status"),
            (_, JsonType::Any) => (kind != Kind::Null, "a value"),
            (_, JsonType::Boolean) => (kind == Kind::Boolean, "true or false"),
            (_, JsonType::Integer) => (i128::deserialize(value.brief()).is_ok(), "a whole number"),
            (_, JsonType::Number) => (kind == Kind::Number, "a number"),
            (_, JsonType::String) => (kind == Kind::String, "a string"),
            (_, JsonType::Array) => (kind == Kind::List, "an array"),
            (_, JsonType::Object) => (kind == Kind::Object, "an object"),
        };
        (!fits).then_some(wanted)
    }
}

/// A field of a payload, or of a record in one.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: Cow<'static, str>,
    pub kind: Type,
    pub about: &'static str,
    pub is_required: bool,
}

impl Field {
    pub(super) const fn new(name: &'static str, kind: Type, about: &'static str) -> Field {
        Field { name: Cow::Borrowed(name), kind, about, is_required: false }
    }
}

#[derive(Clone, Debug)]
pub struct ResultField {
    pub name: Cow<'static, str>,
    pub kind: Type,
    pub about: &'static str,
    /// What it takes to change something with it.
    pub needs: Capability,
}
