//! Reading a component's file without compiling or running it.

mod stacks;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use bytes::Bytes;
use carrel_contract::digest::Digest;
use carrel_contract::error::LoadErrorKind::{ApiVersion, NotAComponent, Unreadable, WrongWorld};
use carrel_contract::error::{LoadError, LoadErrorKind, Problem};
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::manifest::Manifest;
use semver::Version;
use wasmparser::{CanonicalFunction, CanonicalOption, Parser, Payload};

use self::stacks::StackCount;

/// The version of the WIT package that this host offers.
pub const API_VERSION: &str = "1.0.0";

/// Each is reserved from the pool for every instance. An SDK's component needs one.
const MOST_STACKS: u32 = 32;

/// What stands for the version in a component that knows nothing of Carrel.
const NO_VERSION: &str = "none";

const GUEST_EXPORT: &str = "carrel:extension/guest@";
const MANIFEST_SECTION: &str = "carrel:manifest";
const FILE_SECTION: &str = "carrel:file:";
const ROOT_SECTION: &str = "carrel:root:";

/// An extension's file, read and checked but not compiled. It is what a user looks at before
/// granting anything.
#[derive(Clone)]
pub struct Artifact {
    #[doc(hidden)]
    pub origin: String,
    pub(crate) wasm: Bytes,
    #[doc(hidden)]
    pub digest: Digest,
    api_version: String,
    manifest: Option<Manifest>,
    pub(crate) outline: Outline,
}

/// What one pass over the sections finds.
#[derive(Clone, Default)]
pub(crate) struct Outline {
    exports: Vec<String>,
    sections: BTreeMap<String, Bytes>,
    /// Whether any export is lifted asynchronously.
    pub overlaps_calls: bool,
    /// At most how many stacks an instance can hold: one for each part that can block by itself.
    pub(crate) stacks: u32,
    /// The size of its data sections.
    pub data: usize,
    /// Where the `carrel:` sections at its end begin.
    code_size: usize,
}

impl Artifact {
    /// Reads a file of at most [`Limit::ComponentSize`]. This blocks.
    pub fn read(path: impl AsRef<Path>, limits: &Limits) -> Result<Artifact, LoadError> {
        let origin = path.as_ref().display().to_string();
        let wasm = read_file(path.as_ref(), limits).map_err(|problem| problem.of(&origin))?;
        Artifact::new(origin, wasm)
    }

    /// Takes a component from memory. `origin` names it in errors.
    pub fn new(origin: impl Into<String>, wasm: Vec<u8>) -> Result<Artifact, LoadError> {
        let origin = origin.into();
        let wasm = Bytes::from(wasm);
        let examined = outline(&wasm).and_then(|outline| {
            Ok((api_version(&outline.exports)?, manifest(&outline.sections)?, outline))
        });
        let (api_version, manifest, outline) = examined.map_err(|problem| problem.of(&origin))?;
        Ok(Artifact { digest: Digest::of(&wasm), origin, wasm, api_version, manifest, outline })
    }

    /// The digest of the whole file.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The component itself.
    pub fn bytes(&self) -> &[u8] {
        &self.wasm
    }

    /// The version of the WIT package that it was built against, or `none` for a plain component.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// Whether it exports functions of its own, which become tools, in place of Carrel's interface.
    pub fn is_plain(&self) -> bool {
        self.api_version == NO_VERSION
    }

    /// Its manifest, if it has one.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// The size of the whole file in bytes.
    pub fn size(&self) -> usize {
        self.wasm.len()
    }

    /// A custom section whose name starts with `carrel:`.
    pub fn section(&self, name: &str) -> Option<&[u8]> {
        self.outline.sections.get(name).map(|data| &data[..])
    }

    /// Every event that its source subscribes to, if its builder could tell.
    #[doc(hidden)]
    pub fn declared_events(&self) -> Option<Vec<String>> {
        #[derive(serde::Deserialize)]
        struct Needs {
            events: Option<Vec<String>>,
        }
        serde_json::from_slice::<Needs>(self.section("carrel:needs")?).ok()?.events
    }

    /// The path and content of each embedded file.
    pub fn embedded_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let sections = self.outline.sections.iter();
        sections.filter_map(|(name, data)| Some((name.strip_prefix(FILE_SECTION)?, &data[..])))
    }

    pub(crate) fn root_files(&self) -> impl Iterator<Item = (String, Bytes)> {
        let sections = self.outline.sections.iter();
        sections.filter_map(|(name, data)| {
            Some((name.strip_prefix(ROOT_SECTION)?.into(), data.clone()))
        })
    }

    /// What is to be compiled, and its digest. An interpreter's source files are left out, so that a
    /// change to them alone needs no compiling.
    pub(crate) fn code(&self) -> (Bytes, Digest) {
        if self.root_files().next().is_none() {
            return (self.wasm.clone(), self.digest);
        }
        let code = self.wasm.slice(..self.outline.code_size);
        let digest = Digest::of(&code);
        (code, digest)
    }
}

impl std::fmt::Debug for Artifact {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Artifact({}, {})", self.origin, self.digest)
    }
}

pub fn check_size(size: u64, limits: &Limits) -> Result<(), Problem> {
    if size > limits.get(Limit::ComponentSize) {
        let message = limits.exceeded(Limit::ComponentSize, "it is too large");
        return Err(Problem(LoadErrorKind::Limit, message));
    }
    Ok(())
}

fn read_file(path: &Path, limits: &Limits) -> Result<Vec<u8>, Problem> {
    let unreadable = |error| Problem(Unreadable, format!("{error}; check the path"));
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        let message = "it is not a regular file; name a built `.wasm` file".to_owned();
        return Err(Problem(Unreadable, message));
    }
    check_size(metadata.len(), limits)?;
    let mut wasm = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default());
    File::open(path)
        .and_then(|file| file.take(metadata.len()).read_to_end(&mut wasm))
        .map_err(unreadable)?;
    Ok(wasm)
}

fn outline(wasm: &Bytes) -> Result<Outline, Problem> {
    if Parser::is_core_wasm(wasm) {
        let advice = "build it with `carrel build`, or in Rust for the target `wasm32-wasip2`";
        let message = format!("it is a core WebAssembly module, not a component; {advice}");
        return Err(Problem(NotAComponent, message));
    }
    if !Parser::is_component(wasm) {
        let message = "it is not a WebAssembly component; build one with `carrel build`".to_owned();
        return Err(Problem(NotAComponent, message));
    }
    let damaged = |error| {
        let message = format!("the component is damaged: {error}; build or fetch it again");
        Problem(NotAComponent, message)
    };
    let mut outline = Outline::default();
    let mut stacks = StackCount::default();
    let mut depth = 0_usize;
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload.map_err(damaged)?;
        stacks.read(&payload).map_err(damaged)?;
        let is_ours =
            matches!(&payload, Payload::CustomSection(it) if it.name().starts_with("carrel:"));
        if let Some((_, range)) = payload.as_section().filter(|_| depth == 1 && !is_ours) {
            outline.code_size = range.end;
        }
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth = depth.saturating_sub(1),
            Payload::ComponentExportSection(exports) if depth == 1 => {
                for export in exports {
                    outline.exports.push(export.map_err(damaged)?.name.name.to_owned());
                }
            }
            Payload::ComponentCanonicalSection(functions) => {
                for function in functions {
                    if let CanonicalFunction::Lift { options, .. } = function.map_err(damaged)? {
                        outline.overlaps_calls |= options.contains(&CanonicalOption::Async);
                    }
                }
            }
            Payload::DataSection(data) => outline.data += data.range().len(),
            Payload::CustomSection(section) if is_ours => {
                add_section(&mut outline.sections, section.name(), wasm.slice_ref(section.data()))?;
            }
            _ => {}
        }
    }
    outline.stacks = stacks.largest;
    if outline.stacks > MOST_STACKS {
        let rule = format!(
            "it has too many parts: at most {MOST_STACKS} may be composed into one extension"
        );
        return Err(Problem(LoadErrorKind::Limit, rule));
    }
    Ok(outline)
}

fn add_section(
    sections: &mut BTreeMap<String, Bytes>,
    name: &str,
    data: Bytes,
) -> Result<(), Problem> {
    let refuse = |cause| {
        Err(Problem(LoadErrorKind::Manifest, format!("{cause}; fix the source and build it again")))
    };
    let is_plain =
        |part: &str| !matches!(part, "" | "." | "..") && !part.contains(char::is_control);
    let path = name.strip_prefix(FILE_SECTION).or_else(|| name.strip_prefix(ROOT_SECTION));
    if let Some(path) = path.filter(|path| !path.split('/').all(is_plain)) {
        return refuse(format!("the embedded file `{path}` does not have a plain relative path"));
    }
    match sections.insert(name.to_owned(), data) {
        Some(_) => refuse(format!("it has two `{name}` sections")),
        None => Ok(()),
    }
}

fn api_version(exports: &[String]) -> Result<String, Problem> {
    let Some(wanted) = exports.iter().find_map(|name| name.strip_prefix(GUEST_EXPORT)) else {
        if exports.iter().any(|name| !name.starts_with("wasi:")) {
            return Ok(NO_VERSION.to_owned());
        }
        let found = exports.first().map_or("nothing".to_owned(), |name| format!("`{name}`"));
        let message = format!(
            "it is not a Carrel extension: it exports {found}, not `{GUEST_EXPORT}{API_VERSION}`; build it with a Carrel SDK"
        );
        return Err(Problem(WrongWorld, message));
    };
    let advice = match (Version::parse(wanted), Version::parse(API_VERSION)) {
        (Ok(version), Ok(offered)) if version > offered => "upgrade Carrel",
        (Ok(version), Ok(offered)) if version.major == offered.major && version.pre.is_empty() => {
            return Ok(wanted.to_owned());
        }
        _ => "build it again with a current SDK",
    };
    let message =
        format!("it wants API version {wanted}, and this host offers {API_VERSION}; {advice}");
    Err(Problem(ApiVersion, message))
}

fn manifest(sections: &BTreeMap<String, Bytes>) -> Result<Option<Manifest>, Problem> {
    let parsed = sections.get(MANIFEST_SECTION).map(|section| Manifest::parse(section));
    let advice = "fix it and build again, or upgrade Carrel";
    parsed.transpose().map_err(|cause| {
        Problem(LoadErrorKind::Manifest, format!("its manifest {cause}; {advice}"))
    })
}
