//! Command-line flags.

use std::marker::PhantomData;
use std::rc::Rc;

use crate::bindings::host::registry::{self, FlagKind, FlagValue as Raw};
use crate::{Context, Error, Result};

/// A flag that the extension declared; see [`Context::flag`]. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Flag<T> {
    ctx: Context,
    name: Rc<str>,
    value: PhantomData<T>,
}

impl<T: FlagValue> Flag<T> {
    /// The value that the person gave, or the default. Some agents, Pi among them, know it only
    /// from `session_start` on, so read it in a handler and not in `activate`.
    pub fn get(&self) -> Result<T> {
        registry::get_flag(self.ctx.raw(), &self.name).map(T::from_raw).map_err(Error::refused)
    }
}

/// What a flag can hold: `bool`, `String`, or `Option<String>` for text without a default.
pub trait FlagValue: sealed::Convert {}

impl<T: sealed::Convert> FlagValue for T {}

mod sealed {
    use super::{FlagKind, Raw};

    pub trait Convert {
        const KIND: FlagKind = FlagKind::Text;
        fn into_raw(self) -> Option<Raw>;
        fn from_raw(raw: Option<Raw>) -> Self;
    }

    impl Convert for bool {
        const KIND: FlagKind = FlagKind::Boolean;

        fn into_raw(self) -> Option<Raw> {
            Some(Raw::Boolean(self))
        }

        fn from_raw(raw: Option<Raw>) -> bool {
            Option::<String>::from_raw(raw).is_some_and(|text| text == "true")
        }
    }

    impl Convert for String {
        fn into_raw(self) -> Option<Raw> {
            Some(Raw::Text(self))
        }

        fn from_raw(raw: Option<Raw>) -> String {
            Option::from_raw(raw).unwrap_or_default()
        }
    }

    impl Convert for Option<String> {
        fn into_raw(self) -> Option<Raw> {
            self.map(Raw::Text)
        }

        fn from_raw(raw: Option<Raw>) -> Option<String> {
            raw.map(|raw| match raw {
                Raw::Text(text) => text,
                Raw::Boolean(value) => value.to_string(),
            })
        }
    }
}

/// Flags. Needs only the baseline.
impl Context {
    /// Declares the command-line flag `name`, whose type is that of `default`.
    pub fn flag<T: FlagValue>(&self, name: &str, description: &str, default: T) -> Result<Flag<T>> {
        let flag = registry::Flag {
            name: name.to_owned(),
            description: description.to_owned(),
            kind: T::KIND,
            default_value: default.into_raw(),
        };
        registry::register_flag(self.raw(), &flag).map_err(Error::refused)?;
        Ok(Flag { ctx: self.clone(), name: name.into(), value: PhantomData })
    }
}
