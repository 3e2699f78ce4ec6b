//! The custom sections that make an extension one file: its manifest and its embedded files.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use wasm_encoder::{CustomSection, Section};
use wasmparser::{Parser, Payload};

use crate::sources;

/// The folder of a project whose files the extension reads at `/.carrel/embedded`.
pub(crate) const EMBEDDED: &str = "embedded";

/// Adds `manifest`, which is JSON text.
pub(crate) fn add_manifest(component: &mut Vec<u8>, manifest: &str) {
    add(component, "carrel:manifest", manifest.as_bytes());
}

/// Adds the project's `manifest.json` and embedded files, if it has them.
pub(crate) fn add_project_files(component: &mut Vec<u8>, project: &Path) -> Result<()> {
    let path = project.join("manifest.json");
    sources::check_within(project, &path)?;
    if let Some(text) = sources::optional_text(&path)? {
        let manifest: Value = serde_json::from_str(&text)
            .with_context(|| format!("{} is not JSON", path.display()))?;
        ensure!(manifest.is_object(), "{} must hold a JSON object", path.display());
        add_manifest(component, &manifest.to_string());
    }
    add_embedded(component, project)
}

/// Adds the files in the project's [`EMBEDDED`] folder, if it has one.
pub(crate) fn add_embedded(component: &mut Vec<u8>, project: &Path) -> Result<()> {
    let folder = project.join(EMBEDDED);
    if !folder.is_dir() {
        return Ok(());
    }
    for path in sources::walk_within(project, &folder, &|_| true)? {
        let name =
            path.to_str().with_context(|| format!("{} needs a UTF-8 name", path.display()))?;
        add(component, &format!("carrel:file:{name}"), &sources::read(&folder.join(&path))?);
    }
    Ok(())
}

/// Adds a file of the language's runtime, which WASI reads at `/PATH`.
pub(crate) fn add_root_file(component: &mut Vec<u8>, path: &Path, content: &[u8]) -> Result<()> {
    let name = path.to_str().with_context(|| format!("{} needs a UTF-8 name", path.display()))?;
    add(component, &format!("carrel:root:{name}"), content);
    Ok(())
}

/// The component as far as the end of the section that holds this file.
pub(crate) fn up_to_root_file<'a>(component: &'a [u8], path: &str) -> Result<&'a [u8]> {
    for payload in Parser::new(0).parse_all(component) {
        if let Payload::CustomSection(section) = payload?
            && section.name().strip_prefix("carrel:root:") == Some(path)
        {
            return Ok(&component[..section.range().end]);
        }
    }
    bail!("the component has no /{path}")
}

/// A custom section may follow any other, so it is enough to append one.
fn add(component: &mut Vec<u8>, name: &str, content: &[u8]) {
    CustomSection { name: name.into(), data: content.into() }.append_to(component);
}
