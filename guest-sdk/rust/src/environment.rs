//! The session's variables, and facts about the machine.

use std::path::PathBuf;

use crate::bindings::host::environment;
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
}
