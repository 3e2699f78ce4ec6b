//! The session's variables, and facts about the machine.

use std::path::PathBuf;

use crate::bindings::host::{assets, environment, shell};
use crate::{Context, Error, Result};

/// The machine that the host runs on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Platform {
    /// `linux` or `macos`.
    pub os: String,
    /// `x86_64` or `aarch64`.
    pub arch: String,
    /// The person's home folder.
    pub home: PathBuf,
    /// The folder for temporary files.
    pub temp: PathBuf,
}

/// The environment.
impl Context {
    /// Facts about the machine. Needs only the baseline.
    pub fn platform(&self) -> Result<Platform> {
        let environment::Platform { os, arch, home, temp } =
            environment::get_platform(self.raw()).map_err(Error::refused)?;
        Ok(Platform { os, arch, home: home.into(), temp: temp.into() })
    }

    /// One variable, if it is set. Needs `env` for its name.
    pub fn variable(&self, name: &str) -> Result<Option<String>> {
        environment::get_variable(self.raw(), name).map_err(Error::refused)
    }

    /// The name and value of every variable that is both set and granted. Needs `env`.
    pub fn variables(&self) -> Result<Vec<(String, String)>> {
        environment::get_variables(self.raw()).map_err(Error::refused)
    }

    /// Sets a variable for the agent's shell until the epoch ends, or with `None` removes it. It
    /// takes effect only with `tools.control`.
    pub fn set_shell_variable(&self, name: &str, value: Option<&str>) -> Result {
        let changes = [(name.to_owned(), value.map(str::to_owned))];
        shell::set_variables(self.raw(), &changes).map_err(Error::refused)
    }

    /// A read-only folder on the disk with the extension's embedded files, for its programs and for
    /// the agent. Needs only the baseline.
    pub fn own_folder(&self) -> Result<PathBuf> {
        assets::get_folder(self.raw()).map(PathBuf::from).map_err(Error::refused)
    }
}
