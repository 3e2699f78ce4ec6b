//! The user's configuration: which extensions to load, and what each may do.
//!
//! It is never looked for in the working folder, so nothing in a workspace grants anything.

mod edit;
mod parse;
#[cfg(test)]
mod tests;

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use carrel_contract::profile::Profile;
use carrel_host::{Digest, Grants, Limits, folders};

pub(crate) use self::edit::{add, change_grants, remove};
use crate::saved_text::SavedText;
use crate::text::suggestion;

/// The version of the file's format. A file that gives none has this one.
const FORMAT: i64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Config {
    /// Absolute. The file need not exist.
    pub(crate) path: PathBuf,
    /// For the host, and for each extension that does not set its own.
    pub(crate) limits: Limits,
    pub(crate) max_instances: Option<u32>,
    pub(crate) memory_budget: Option<u64>,
    pub(crate) cache_size: Option<u64>,
    /// In the file's order, which is the order of their handlers.
    pub(crate) extensions: Vec<ExtensionConfig>,
}

/// One extension to load.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ExtensionConfig {
    /// The user's name for it, which also names its private folder.
    pub(crate) name: String,
    /// Absolute.
    pub(crate) source: PathBuf,
    pub(crate) grants: Grants,
    /// Unless this is set, it follows from what the extension may do.
    pub(crate) required: Option<bool>,
    /// Any other content is refused.
    pub(crate) digest: Option<Digest>,
    pub(crate) limits: Limits,
    /// Whether the programs that it runs are left unconfined.
    pub(crate) unconfined: bool,
    /// The folder outside which sessions do not have it.
    pub(crate) project: Option<PathBuf>,
    /// The names of the agents that do not have it.
    pub(crate) not_in: Vec<String>,
    /// Where Carrel fetched it from, as in `npm:NAME`.
    pub(crate) origin: Option<String>,
    /// The version, commit or digest that was approved.
    pub(crate) version: Option<String>,
    /// The files of a package to run, if not all of its extensions.
    pub(crate) only: Vec<String>,
    /// Whether a package's skills, prompts and themes are left to the agent.
    pub(crate) without_resources: bool,
    /// Whether it is in the file.
    pub(crate) is_stored: bool,
    /// Whether the user named it on the command line, and so wants it built and loaded or else an
    /// error. Never set by the file.
    pub(crate) named: bool,
    /// Whether it is built again at each save. Never set by the file.
    pub(crate) is_watched: bool,
}

impl ExtensionConfig {
    pub(crate) fn is_for(&self, agent: &Profile) -> bool {
        !self.not_in.iter().any(|name| name == agent.name)
    }
}

impl Config {
    /// Reads the file that the user chose with `--config` or `$CARREL_CONFIG`, which must exist, or
    /// else the one in their configuration folder, which need not.
    pub(crate) fn load(option: Option<&Path>) -> Result<Config> {
        let path = Config::locate(option)?;
        if chosen(option).is_some() && !path.try_exists().unwrap_or(true) {
            bail!("the configuration file {} does not exist", path.display());
        }
        Config::read(path)
    }

    /// Where the configuration is, or would be.
    pub(crate) fn locate(option: Option<&Path>) -> Result<PathBuf> {
        match chosen(option) {
            Some(path) => Ok(path::absolute(path)?),
            None => Config::usual_place(),
        }
    }

    pub(crate) fn usual_place() -> Result<PathBuf> {
        Ok(folders::configuration()?.join("carrel.toml"))
    }

    /// Reads the file at an absolute `path`. One that does not exist counts as empty.
    pub(crate) fn read(path: PathBuf) -> Result<Config> {
        parse::config(&SavedText::read(&path)?.text, path)
    }

    pub(crate) fn extension(&self, name: &str) -> Option<&ExtensionConfig> {
        self.extensions.iter().find(|extension| extension.name == name)
    }

    pub(crate) fn require(&self, name: &str) -> Result<&ExtensionConfig> {
        self.extension(name).with_context(|| {
            let hint = suggestion(name, self.extensions.iter().map(|extension| &*extension.name));
            format!("{} has no extension named `{name}`{hint}", self.path.display())
        })
    }

    /// Leaves out the extensions of projects that `cwd` is not in, and gives all the projects.
    pub(crate) fn narrow_to(&mut self, cwd: &Path) -> Vec<PathBuf> {
        let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let mut projects = Vec::new();
        self.extensions.retain(|extension| {
            let Some(project) = extension.project.as_deref().map(real) else { return true };
            let is_here = real(cwd).starts_with(&project);
            projects.push(project);
            is_here || extension.named
        });
        projects.sort();
        projects.dedup();
        projects
    }

    /// The position of the extension that `argument` stands for: by its source, or, if there is no
    /// such file, by its name.
    pub(crate) fn position(&self, argument: &Path) -> Option<usize> {
        let file = fs::canonicalize(argument).ok();
        self.extensions.iter().position(|extension| match &file {
            Some(file) => fs::canonicalize(&extension.source).is_ok_and(|source| source == *file),
            None => argument == Path::new(&extension.name),
        })
    }
}

fn chosen(option: Option<&Path>) -> Option<PathBuf> {
    let variable = || env::var_os("CARREL_CONFIG").filter(|value| !value.is_empty());
    option.map(Path::to_owned).or_else(|| variable().map(PathBuf::from))
}

/// Says what is wrong with a name for an extension, if anything is.
pub(crate) fn check_name(name: &str) -> Result<(), &'static str> {
    let is_tidy = name.trim() == name && !name.starts_with('.') && (1..=100).contains(&name.len());
    if is_tidy && name.chars().all(is_in_names) {
        return Ok(());
    }
    Err(
        "a name is up to 100 letters, digits, spaces, `-`, `_` and `.`, and does not start with `.`",
    )
}

/// A name for the extension at an absolute path: its file's, or its folder's where that says more.
pub(crate) fn name_for(source: &Path) -> String {
    const GENERIC: [&str; 7] = ["index", "main", "lib", "src", "dist", "extension", "Cargo"];
    let first = if source.is_dir() { source.file_name() } else { source.file_stem() };
    let names = first.into_iter().chain(source.ancestors().skip(1).filter_map(Path::file_name));
    let name = names.map(|name| name.to_string_lossy()).find(|name| !GENERIC.contains(&&**name));
    let name = name.unwrap_or_default().replace(|character| !is_in_names(character), "-");
    let name = name[..name.floor_char_boundary(90)].trim_matches(['.', ' ']);
    match name {
        "" => "extension".to_owned(),
        // That is the label of what Carrel itself says.
        _ if name.eq_ignore_ascii_case("carrel") => format!("{name}-extension"),
        _ => name.to_owned(),
    }
}

fn is_in_names(character: char) -> bool {
    // The range is of accents, which macOS stores apart from their letters.
    character.is_alphanumeric()
        || matches!(character, '-' | '_' | '.' | ' ' | '\u{300}'..='\u{36f}')
}
