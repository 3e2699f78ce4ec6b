//! From what a guest asked to run to what will run.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use carrel_contract::capability::{Capability, Denial, Grant, printable};
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::Allowed;
use super::files::{SYSTEM_PATH, normalize, text};
use super::variables::{check_name, inherited};
use crate::System;
use crate::errors::{failed, failure};

/// Variables that make a program load or start code that is not its own. `*` ends a prefix.
const CODE_LOADING_VARIABLES: &[&str] = &[
    "PATH",
    "LD_*",
    "DYLD_*",
    "GCONV_PATH",
    "GLIBC_TUNABLES",
    "OPENSSL_CONF",
    "OPENSSL_ENGINES",
    "OPENSSL_MODULES",
    "BASH_ENV",
    "BASH_FUNC_*",
    "ENV",
    "PS4",
    "SHELL",
    "SHELLOPTS",
    "ZDOTDIR",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PYTHONHOME",
    "PYTHONPATH",
    "PYTHONSTARTUP",
    "PYTHONUSERBASE",
    "PYTHONWARNINGS",
    "PERL5*",
    "PERLLIB",
    "RUBYLIB",
    "RUBYOPT",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
    "GIT_CONFIG*",
    "GIT_EXEC_PATH",
    "GIT_EXTERNAL_DIFF",
    "GIT_PROXY_COMMAND",
    "GIT_SSH*",
    "GIT_TEMPLATE_DIR",
];

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub program: String,
    pub arguments: Vec<String>,
    pub cwd: Option<String>,
    pub variables: Vec<(String, String)>,
    pub timeout: Option<Duration>,
}

/// An invocation with its program, folder and variables worked out.
pub(crate) struct Command {
    pub(crate) file: PathBuf,
    /// The first is the program's name, which some programs go by.
    pub(crate) arguments: Vec<String>,
    pub(crate) cwd: PathBuf,
    pub(crate) variables: BTreeMap<String, String>,
    /// The variables that the extension set itself, which the host leaves alone.
    pub(crate) chosen: BTreeSet<String>,
}

impl System {
    /// Refuses an extension that may run no program, before it is given a thread or a descriptor.
    /// Which programs the others may run takes a look at the disk, in [`System::allow_program`].
    pub fn check_any_program(&self, program: &str, cwd: Option<&str>) -> Result<(), Denial> {
        if self.permissions.has(Capability::Exec) {
            return Ok(());
        }
        let folder = if program.contains('/') { cwd.unwrap_or(".") } else { "" };
        let program = Path::new(folder).join(program);
        let program = self.config.unpacked.portable(&program).unwrap_or(program);
        let wanted = Grant::exactly(Capability::Exec, &program.to_string_lossy());
        let spelling = wanted.and_then(|grant| grant.scope().map(str::to_owned));
        self.permissions.check_program(spelling.as_slice())?;
        self.permissions.require(Capability::Exec)
    }

    /// Blocks.
    pub(crate) fn allow_program(
        &self,
        invocation: Invocation,
    ) -> Result<Allowed<Command>, Refusal> {
        let Invocation { program, mut arguments, cwd, variables, .. } = invocation;
        let has_nul = arguments
            .iter()
            .chain(variables.iter().map(|(_, value)| value))
            .any(|text| text.contains('\0'));
        if program.is_empty() || has_nul {
            return Err(Refusal::invalid(
                "a program needs a name, and no NUL in its arguments or variables",
            ));
        }
        // For its checks of length and content.
        self.absolute(&program)?;
        let cwd = cwd.as_deref().unwrap_or(".");
        let (file, spellings) = self.find_program(&program, &self.absolute(cwd)?);
        self.note_use(self.permissions.check_program(&spellings)?);
        self.temporary_folder()?;
        // Only now, or an extension with no grant at all could learn which folders exist.
        let cwd = self.child_folder(cwd)?;
        let file = file.ok_or_else(|| {
            failed("ENOENT", &program, "there is no such program on the session's PATH")
        })?;
        if !file.exists() {
            return Err(failure(Errno::NOENT, &program));
        }
        let added = self.without_keys(&program, &arguments, variables)?;
        let mut variables = self.inherited_variables(&file);
        let chosen = self.add_variables(&mut variables, added)?;
        arguments.insert(0, program);
        Ok(Allowed(Command { file, arguments, cwd, variables, chosen }))
    }

    /// The file to run, and each way in which a grant could name it.
    fn find_program(&self, program: &str, cwd: &Path) -> (Option<PathBuf>, Vec<String>) {
        let scopes = self.scopes();
        let search = |name: &str| {
            scopes
                .program_folders()
                .map(|folder| folder.join(name))
                .find(|file| is_executable(file))
        };
        let (name, file) = if program.contains('/') {
            let file = normalize(&cwd.join(program));
            // `/bin/sh` is `sh` if the search finds it in that very folder. The same file under a
            // link elsewhere is not, since the link could be changed before it is run.
            let is_same = |found: PathBuf| {
                let folder =
                    |file: &Path| file.parent().and_then(|folder| folder.canonicalize().ok());
                (folder(&found) == folder(&file)).then_some(found)
            };
            let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            match search(name).and_then(is_same) {
                Some(found) => (Some(name.to_owned()), Some((found, file))),
                None => (None, Some((file.clone(), file))),
            }
        } else {
            (Some(program.to_owned()), search(program).map(|found| (found.clone(), found)))
        };
        let paths = file.iter().flat_map(|(_, spelled)| {
            let own = self.config.unpacked.portable(spelled);
            own.into_iter().chain([scopes.abbreviate(spelled), spelled.clone()])
        });
        let paths = paths.filter_map(|path| {
            let grant = Grant::exactly(Capability::Exec, path.to_str()?)?;
            grant.scope().map(str::to_owned)
        });
        let spellings = name.into_iter().chain(paths).collect();
        (file.map(|(found, _)| found), spellings)
    }

    fn inherited_variables(&self, file: &Path) -> BTreeMap<String, String> {
        let harmless = inherited().filter(|name| !self.is_denied(name)).map(str::to_owned);
        let mut variables = BTreeMap::new();
        for name in self.granted_variables().into_iter().chain(harmless) {
            if let Some(value) = self.environment.variable(&name) {
                variables.insert(name, value);
            }
        }
        // The child's own searches must not find the workspace either. If it may not see the
        // session's PATH, it still needs one to find its interpreter and helpers.
        let mut folders: Vec<&Path> = self.scopes().program_folders().collect();
        if self.is_denied("PATH") || folders.is_empty() {
            folders.retain(|folder| Some(*folder) == file.parent());
            folders.extend(SYSTEM_PATH.split(':').map(Path::new));
        }
        let folders: Vec<String> = folders.into_iter().map(text).collect();
        variables.insert("PATH".to_owned(), folders.join(":"));
        variables.insert("TMPDIR".to_owned(), text(&self.temporary_path()));
        variables
    }

    /// Gives the names of those that differ from what the child would have had.
    fn add_variables(
        &self,
        variables: &mut BTreeMap<String, String>,
        added: Vec<(String, String)>,
    ) -> Result<BTreeSet<String>, Refusal> {
        let mut chosen = BTreeSet::new();
        for (name, value) in added {
            check_name(&name)?;
            // An extension often passes on all that it has read.
            let is_the_sessions = self.permissions.check_variable(&name).is_ok()
                && self.environment.variable(&name).as_ref() == Some(&value);
            if is_the_sessions {
                continue;
            }
            if loads_code(&name) {
                self.check_any_code(&name)?;
            }
            chosen.insert(name.clone());
            variables.insert(name, value);
        }
        Ok(chosen)
    }

    /// Whoever may run a shell can run anything already.
    fn check_any_code(&self, variable: &str) -> Result<(), Denial> {
        let check = |shell: &str| self.permissions.check_program(&[shell.to_owned()]);
        match check("sh").or_else(|denial| check("bash").map_err(|_| denial)) {
            Ok(grant) => {
                self.note_use(grant);
                Ok(())
            }
            Err(mut denial) => {
                denial.message = format!(
                    "setting `{}` can make a program run any code, so {}",
                    printable(variable),
                    denial.message
                );
                Err(denial)
            }
        }
    }
}

fn loads_code(name: &str) -> bool {
    CODE_LOADING_VARIABLES.iter().any(|known| {
        known.strip_suffix('*').map_or(name == *known, |prefix| name.starts_with(prefix))
    })
}

pub(crate) fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}
