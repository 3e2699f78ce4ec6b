//! The configuration file: reading it, and changing it.

#![no_main]
#![allow(dead_code, unused_imports, reason = "only part of each included module is used")]

// The configuration takes these types from the library, which this crate stands in for.
extern crate self as carrel_host;

#[path = "../../../host/cli/src/config/mod.rs"]
mod config;
#[path = "../../../host/system/src/folders.rs"]
pub mod folders;
#[path = "../../../host/cli/src/saved_text.rs"]
mod saved_text;
#[path = "../../../host/cli/src/text.rs"]
mod text;

use std::fs;

pub use carrel_contract::capability::{Grant, Grants};
pub use carrel_contract::digest::Digest;
pub use carrel_contract::limits::{Limit, Limits};
pub use carrel_contract::text::single_line;
use config::{Config, ExtensionConfig};

const NAME: &str = "a new one";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("carrel.toml");
    let read = || Config::read(path.clone()).map_err(|error| error.to_string());
    let saved = |text: &str| fs::write(&path, text).map(|()| read()).unwrap();

    let on_windows = format!("\u{feff}{}", text.replace("\r\n", "\n").replace('\n', "\r\n"));
    let on_windows = saved(&on_windows);
    let plain = saved(text);
    assert_eq!(on_windows, plain);
    let before = match plain {
        Ok(config) if config.extension(NAME).is_none() => config,
        Ok(_) => return,
        Err(message) => return assert!(!message.contains(char::is_control), "{message:?}"),
    };

    // A change to one extension leaves everything else as it was, the order included.
    let digest = Digest::of(b"");
    let grants = Grants::parse(["ui", "env=FUZZ"]).unwrap();
    let source = folder.path().join("new.wasm");
    let new = ExtensionConfig {
        name: NAME.into(),
        source,
        digest: Some(digest),
        grants: grants.clone(),
        ..Default::default()
    };
    config::add(&path, &[new]).unwrap();
    assert_eq!(read().unwrap().extension(NAME).unwrap().grants, grants);
    config::remove(&path, NAME).unwrap();
    assert_eq!(read().unwrap(), before);

    let Some((first, rest)) = before.extensions.split_first() else { return };
    let again = ExtensionConfig { digest: Some(digest), grants, ..first.clone() };
    config::add(&path, &[again]).unwrap();
    assert_eq!(read().unwrap().extensions[0].digest, Some(digest));
    config::remove(&path, &first.name).unwrap();
    assert_eq!(read().unwrap().extensions, rest);
});
