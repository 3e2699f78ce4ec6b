//! Telling which language a source is in.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::{c, javascript, python, sources};

/// A language that has an SDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(name = "ts", aliases = ["typescript", "js", "javascript"])]
    TypeScript,
    #[value(alias = "py")]
    Python,
    C,
    #[value(alias = "golang")]
    Go,
}

/// Files that stand for the project which holds them.
const PROJECT_FILES: &[&str] = &["Cargo.toml", "go.mod", "pyproject.toml"];

/// Whether a path is something to build, rather than a component.
pub fn is_source(path: &Path) -> bool {
    project_of(path).is_dir() || Language::of_file(path).is_some()
}

/// The folder of the project that `source` stands for, or else `source` itself.
pub fn project_of(source: &Path) -> &Path {
    let names_project = PROJECT_FILES.iter().any(|name| source.ends_with(name));
    if names_project && source.is_file() { sources::folder_of(source) } else { source }
}

impl Language {
    pub fn of(source: &Path) -> Result<Language> {
        let shown = source.display();
        let metadata = source.metadata().with_context(|| format!("cannot read {shown}"))?;
        if !metadata.is_dir() {
            return Language::of_file(source).with_context(|| {
                format!("{shown} is not source that Carrel builds (.rs, .ts, .js, .py, .go or .c)")
            });
        }
        let has = |name: &str| source.join(name).is_file();
        // A Pi package may hold helpers in other languages; their projects have no such files.
        Ok(if has("package.json") {
            Language::TypeScript
        } else if has("Cargo.toml") {
            Language::Rust
        } else if python::ENTRIES.iter().any(|entry| has(entry)) || has("pyproject.toml") {
            Language::Python
        } else if has("go.mod") {
            Language::Go
        } else if !c::files(source)?.is_empty() {
            Language::C
        } else if javascript::has_scripts(source) {
            Language::TypeScript
        } else {
            bail!(
                "{shown} holds no extension: there is no Cargo.toml, package.json, index.ts, \
                 extension.py, go.mod or .c file; `carrel new` starts one"
            )
        })
    }

    pub(crate) fn of_file(file: &Path) -> Option<Language> {
        Some(match file.extension()?.to_str()? {
            "rs" => Language::Rust,
            "ts" | "mts" | "cts" | "js" | "mjs" | "cjs" => Language::TypeScript,
            "py" => Language::Python,
            "c" => Language::C,
            "go" => Language::Go,
            _ => return None,
        })
    }

    /// The file in which a project says where its SDK is.
    pub(crate) fn settings_file(self) -> &'static str {
        match self {
            Language::Rust => "Cargo.toml",
            Language::TypeScript => "tsconfig.json",
            Language::Python => "pyproject.toml",
            Language::C => "compile_flags.txt",
            Language::Go => "go.mod",
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Language::Rust => "Rust",
            Language::TypeScript => "TypeScript",
            Language::Python => "Python",
            Language::C => "C",
            Language::Go => "Go",
        })
    }
}
