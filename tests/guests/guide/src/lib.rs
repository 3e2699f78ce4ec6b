#![doc = include_str!("../../../../docs/writing-extensions.md")]
