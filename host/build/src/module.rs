//! Making a component from a core module that follows the canonical ABI for Carrel's world.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as ADAPTER_NAME,
    WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_bindgen_core::wit_parser::{Resolve, WorldId};
use wit_component::{ComponentEncoder, StringEncoding};

use crate::{bundle, cache, sections, sources};

/// The magic number and the version. A component has another version.
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

/// Builds from a module that the author compiled, in a language for which there is no SDK.
pub(crate) fn component(file: &Path) -> Result<PathBuf> {
    let module = sources::read(file)?;
    ensure!(
        module.starts_with(CORE_MODULE),
        "it is not a core WebAssembly module; a component needs no building"
    );
    let mut component = wrap(&module)?;
    sections::add_project_files(&mut component, sources::folder_of(file))?;
    cache::component(&cache::key([&component]), || Ok(component))
}

pub(crate) fn wrap(module: &[u8]) -> Result<Vec<u8>> {
    let mut module = without_debugging(module)?;
    let (resolve, world) = world()?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|encoder| encoder.adapter(ADAPTER_NAME, ADAPTER)?.encode())
        .context("the module's imports and exports do not match the WIT that `carrel wit` shows")
}

/// The host reads no DWARF, which holds the paths of the author's machine. Functions keep their names.
fn without_debugging(module: &[u8]) -> Result<Vec<u8>> {
    let mut kept = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let is_debugging =
            matches!(&payload, Payload::CustomSection(it) if it.name().starts_with(".debug"));
        if let Some((id, range)) = payload.as_section().filter(|_| !is_debugging) {
            kept.section(&wasm_encoder::RawSection { id, data: &module[range] });
        }
    }
    Ok(kept.finish())
}

pub(crate) fn world() -> Result<(Resolve, WorldId)> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(bundle::unpack("wit")?)?;
    let world = resolve.select_world(&[package], Some("extension"))?;
    Ok((resolve, world))
}
