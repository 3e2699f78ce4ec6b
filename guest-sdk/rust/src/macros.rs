//! The two ways in which the SDK stays open to an agent that is newer than it is.

/// An enum for a set of strings that the agent may add to.
macro_rules! open_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
        #[serde(from = "String")]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant,)*
            /// A value without a variant. A later version may give it one, so compare with
            /// [`as_str`](Self::as_str) and do not match on this.
            #[non_exhaustive]
            Other(String),
        }

        impl $name {
            /// The value as the agent spells it.
            pub fn as_str(&self) -> &str {
                match self {
                    $($name::$variant => $text,)*
                    $name::Other(text) => text,
                }
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> $name {
                match text {
                    $($text => $name::$variant,)*
                    _ => $name::Other(text.to_owned()),
                }
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> $name {
                $name::from(text.as_str())
            }
        }

        /// What a missing field reads as: the empty string.
        impl Default for $name {
            fn default() -> $name {
                $name::Other(String::new())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    };
}

/// A typed view of a JSON object. It keeps the fields that it does not know, so that a value
/// which a handler hands back has lost nothing.
macro_rules! json_record {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(serde_json::Value);

        impl $name {
            /// Every field, including those without a method.
            pub fn as_json(&self) -> &serde_json::Value {
                &self.0
            }

            /// Every field, to be changed.
            pub fn as_json_mut(&mut self) -> &mut serde_json::Value {
                &mut self.0
            }
        }

        impl From<serde_json::Value> for $name {
            fn from(value: serde_json::Value) -> $name {
                $name(value)
            }
        }

        impl From<$name> for serde_json::Value {
            fn from(record: $name) -> serde_json::Value {
                record.0
            }
        }
    };
}
