//! Turning an extension's source into a component. Everything here blocks.

#![allow(missing_docs, reason = "only the command uses this crate")]

pub mod bundle;
mod c;
pub mod cache;
pub mod fetch;
mod go;
mod inputs;
mod javascript;
mod language;
mod module;
mod python;
mod rust;
mod sections;
pub mod sources;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::inputs::{files_of, imports_of};
pub use self::javascript::{has_pi, run_with_pi};
pub use self::language::{Language, is_source, project_of};

/// Where a project keeps its copy of the SDK, for Cargo and for editors.
const PROJECT_SDK: &str = ".carrel/sdk";

/// Whether the user has vouched for a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// The user asked for a build, or named the source on the command line.
    MayRunCode,
    /// The same, for a source that is built at each save, which Python has a quicker way for.
    Watched,
    /// Only JavaScript and TypeScript are built, since that runs none of the author's code.
    MustNotRunCode,
}

/// What to build of a Pi package. By default, all of it.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    /// Its extensions' files, from its folder. With none, they are those that Pi would find.
    pub only: Vec<String>,
    /// Whether its skills, prompts and themes are left out.
    pub without_resources: bool,
}

pub struct Built {
    /// The component, in the cache.
    pub path: PathBuf,
    pub warnings: Vec<String>,
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        eprintln!("warning: {}", warning.replace(char::is_control, " "));
    }
}

/// Builds a source file or a project's folder.
pub fn component(source: &Path, trust: Trust, part: &Part) -> Result<Built> {
    let source = language::project_of(source);
    let language = Language::of(source)?;
    ensure!(
        trust != Trust::MustNotRunCode || language == Language::TypeScript,
        "{0} is {language} source, and building that can run its author's code outside the \
         sandbox; if you trust it, run `carrel build {0}` and use the .wasm file",
        source.display(),
    );
    let build = || {
        if trust != Trust::MustNotRunCode {
            supply_sdk(source, language)?;
        }
        let path = match language {
            Language::Rust => rust::component(source)?,
            Language::TypeScript => return javascript::component(source, part),
            Language::Python => python::component(source, trust == Trust::Watched)?,
            Language::Go => go::component(source)?,
            Language::C => c::component(source)?,
        };
        Ok(Built { path, warnings: Vec::new() })
    };
    build().with_context(|| format!("cannot build {}", source.display()))
}

/// Makes a component of a core module, and gives its path in the cache.
pub fn from_module(file: &Path) -> Result<PathBuf> {
    module::component(file).with_context(|| format!("cannot build {}", file.display()))
}

/// Brings a project's copy of the SDK up to date, if its settings refer to one.
pub fn supply_sdk(project: &Path, language: Language) -> Result<()> {
    let settings = sources::optional_text(&project.join(language.settings_file()))?;
    if !settings.is_some_and(|text| text.contains(PROJECT_SDK)) {
        return Ok(());
    }
    let folder = project.join(PROJECT_SDK);
    match language {
        Language::Rust => bundle::write("rust", &folder),
        // It is written against Pi's API, whose types are on npm.
        Language::TypeScript => Ok(()),
        Language::Python => bundle::write("python", &folder),
        Language::C => c::write_sdk(&folder),
        Language::Go => go::write_sdk(&folder),
    }
}
