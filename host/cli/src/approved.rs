//! A copy of each build that the user has approved. It runs while its source is something else, as after
//! `pi update`, so that an update neither runs unseen nor takes a guard away.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use carrel_build::cache::replace;
use carrel_host::{Artifact, Digest, Grant, Limits, folders};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// The digest of the component, where the pin may be of its source.
    component: String,
    /// What the user was offered, and so has accepted, withheld or since revoked.
    offered: Vec<Grant>,
}

pub(crate) fn keep(pin: Digest, artifact: &Artifact, offered: Vec<Grant>) -> Result<()> {
    folders::ensure_private(&folder()?)?;
    replace(&file(pin, "wasm")?, artifact.bytes())?;
    let record = Record { format: FORMAT, component: artifact.digest().to_string(), offered };
    replace(&file(pin, "json")?, &serde_json::to_vec(&record)?)
}

pub(crate) fn is_kept(pin: Digest) -> bool {
    record(pin).is_some() && file(pin, "wasm").is_ok_and(|file| file.exists())
}

/// `None` if there is no copy, or it is damaged.
pub(crate) fn read(pin: Digest, limits: &Limits) -> Option<Artifact> {
    let expected = record(pin)?.component;
    let artifact = Artifact::read(file(pin, "wasm").ok()?, limits).ok()?;
    (artifact.digest().to_string() == expected).then_some(artifact)
}

pub(crate) fn offered(pin: Digest) -> Vec<Grant> {
    record(pin).map(|record| record.offered).unwrap_or_default()
}

/// What cannot be removed only takes up room.
pub(crate) fn forget(pin: Digest) {
    for file in ["json", "wasm"].into_iter().flat_map(|ending| file(pin, ending)) {
        _ = fs::remove_file(file);
    }
}

fn record(pin: Digest) -> Option<Record> {
    let record: Record = serde_json::from_slice(&fs::read(file(pin, "json").ok()?).ok()?).ok()?;
    (record.format == FORMAT).then_some(record)
}

fn file(pin: Digest, ending: &str) -> Result<PathBuf> {
    Ok(folder()?.join(format!("{}.{ending}", pin.hex())))
}

fn folder() -> Result<PathBuf> {
    Ok(folders::data()?.join("approved"))
}
