//! What an extension says about itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::capability::Grant;
use crate::text::single_line;

/// The newest manifest format that this host reads.
const FORMAT: u64 = 1;
/// A manifest is a few lines; this keeps a hostile one from flooding whoever inspects it.
const LARGEST: usize = 64 * 1024;

/// The `carrel:manifest` section. Its text is free of control sequences. It is the author's word:
/// nothing is granted, or kept apart, by what it says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Manifest {
    /// The author's name for it.
    pub name: String,
    /// Its own version.
    #[serde(default)]
    pub version: String,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// What it asks for. It gets nothing else but the baseline, whatever is granted.
    #[serde(default)]
    pub capabilities: Vec<Requested>,
}

/// One thing that a [`Manifest`] asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Requested {
    /// The capability, with its scope.
    #[schemars(with = "String")]
    pub grant: Grant,
    /// Why, in the author's words.
    #[serde(default)]
    pub reason: String,
}

#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

impl Manifest {
    /// The error completes the sentence "its manifest …".
    #[doc(hidden)]
    pub fn parse(section: &[u8]) -> Result<Manifest, String> {
        if section.len() > LARGEST {
            return Err(format!("is larger than {} KiB", LARGEST / 1024));
        }
        let section = section.strip_prefix("\u{feff}".as_bytes()).unwrap_or(section);
        let malformed = |error| format!("is malformed: {error}");
        let Versioned { format } = serde_json::from_slice(section).map_err(malformed)?;
        if format != FORMAT {
            return Err(format!("has format {format}, and this host reads format {FORMAT}"));
        }
        let mut manifest: Manifest = serde_json::from_slice(section).map_err(malformed)?;
        let reasons = manifest.capabilities.iter_mut().map(|requested| &mut requested.reason);
        for text in
            reasons.chain([&mut manifest.name, &mut manifest.version, &mut manifest.description])
        {
            *text = single_line(text).trim().to_owned();
        }
        if manifest.name.is_empty() {
            return Err("has an empty `name`".to_owned());
        }
        Ok(manifest)
    }

    /// The grants that it asks for, as [`Permissions::new`](crate::Permissions::new) takes them.
    pub fn requested(&self) -> Vec<Grant> {
        self.capabilities.iter().map(|requested| requested.grant.clone()).collect()
    }
}
