//! What the tests share.

mod build;

pub(crate) use self::build::*;
