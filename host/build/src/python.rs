//! Building Python, with componentize-py.
//!
//! That tool imports the extension inside WebAssembly and saves the interpreter's memory. The
//! folders that it is given are writable from there, so it gets only copies.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use toml_edit::DocumentMut;

use crate::tools::{self, Package};
use crate::{bundle, cache, immortal, sections, sources};

const COMPONENTIZE: Package = Package { name: "componentize-py", version: "0.25.1" };
/// The interpreter in that version.
const PYTHON_VERSION: &str = "3.14";
/// Where a project's extension may be, in order.
pub(crate) const ENTRIES: &[&str] = &["extension.py", "extension/__init__.py", "main.py"];

pub(crate) fn component(source: &Path) -> Result<PathBuf> {
    let project = Project::read(source)?;
    let mut inputs = vec![
        bundle::digest("python").into_bytes(),
        bundle::digest("wit").into_bytes(),
        format!("{} {}", COMPONENTIZE.version, project.entry).into_bytes(),
        project.requirements.join("\n").into_bytes(),
        project.embedded.clone(),
    ];
    for (path, content) in &project.files {
        inputs.extend([path.as_os_str().as_encoded_bytes().to_vec(), content.clone()]);
    }
    cache::component(&cache::key(inputs), || {
        eprintln!("Building {}", source.display());
        project.build()
    })
}

/// All that a build depends on, read once, so that a save during it cannot spoil the cache.
struct Project {
    /// The file that makes the `Extension`.
    entry: String,
    files: Vec<(PathBuf, Vec<u8>)>,
    /// Lines of a requirements file.
    requirements: Vec<String>,
    /// The folder that paths among the requirements start at.
    folder: PathBuf,
    /// Custom sections.
    embedded: Vec<u8>,
}

impl Project {
    fn read(source: &Path) -> Result<Project> {
        if source.is_file() {
            let name = source.file_name().and_then(|name| name.to_str());
            let entry = name.context("the file needs a UTF-8 name")?.to_owned();
            let files = vec![(PathBuf::from(&entry), sources::read(source)?)];
            let folder = sources::folder_of(source).to_owned();
            return Ok(Project { entry, files, requirements: vec![], folder, embedded: vec![] });
        }
        let entry = ENTRIES.iter().find(|entry| source.join(entry).is_file());
        let entry =
            entry.context("it has no extension.py; give the main file that name")?.to_string();
        let mut files = Vec::new();
        let skipped = ["tests", sections::EMBEDDED].map(|name| source.join(name));
        let is_code = |path: &Path| sources::is_authored(path) && !skipped.contains(&path.into());
        for path in sources::walk_within(source, source, &is_code)? {
            let content = sources::read(&source.join(&path))?;
            files.push((path, content));
        }
        let mut embedded = Vec::new();
        sections::add_embedded(&mut embedded, source)?;
        let requirements = requirements(source)?;
        Ok(Project { entry, files, requirements, folder: source.into(), embedded })
    }

    fn build(&self) -> Result<Vec<u8>> {
        let tool = COMPONENTIZE.installed()?;
        let scratch = tempfile::tempdir()?;
        let sdk = scratch.path().join("sdk");
        let code = scratch.path().join("code");
        let environment = scratch.path().join("environment");
        let exchange = scratch.path().join("exchange");
        bundle::write("python", &sdk)?;
        for (path, content) in &self.files {
            bundle::write_if_changed(&code.join(path), content)?;
        }
        let packages = environment.join("lib/site-packages");
        fs::create_dir_all(&packages)?;
        self.copy_dependencies(&packages)?;
        bundle::write_if_changed(&exchange.join("entry"), self.entry.as_bytes())?;

        let output = scratch.path().join("extension.wasm");
        let start = "import sys; sys.path.insert(0, sys.argv.pop(1)); \
            import componentize_py; componentize_py.script()";
        let mut command = tools::python();
        command.args(["-c", start]).arg(tool).args(["--quiet", "--world", "extension"]);
        command.arg("--wit-path").arg(bundle::unpack("wit")?).args(["componentize", "carrel._app"]);
        // The SDK knows these as /0, /1 and /2.
        for folder in [&sdk, &code, &exchange] {
            command.arg("--python-path").arg(folder);
        }
        // Without this, the tool would add the packages of the machine's own Python.
        command.env("VIRTUAL_ENV", &environment).env_remove("RUST_BACKTRACE");
        command.arg("--output").arg(&output).current_dir(scratch.path());
        let outcome = tools::run(&mut command, tools::INSTALL_PYTHON);
        // The tool would bury the author's traceback under its own.
        if let Some(traceback) = sources::optional_text(&exchange.join("error"))? {
            bail!("\n{}", traceback.trim_end());
        }
        outcome?;

        let mut component = sources::read(&output)?;
        immortal::mark(&mut component, &sources::read(&exchange.join("immortal"))?)?;
        if let Some(manifest) = sources::optional_text(&exchange.join("manifest"))? {
            sections::add_manifest(&mut component, &manifest);
        }
        component.extend(&self.embedded);
        Ok(component)
    }

    fn copy_dependencies(&self, packages: &Path) -> Result<()> {
        if self.requirements.is_empty() {
            return Ok(());
        }
        let list = self.requirements.join("\n");
        // A wheel that is kept in the project can change while its name does not.
        let wheels = self.files.iter().filter(|(path, _)| sources::has_extension(path, "whl"));
        let inputs = [list.as_bytes(), PYTHON_VERSION.as_bytes()].into_iter();
        let key = cache::key(inputs.chain(wheels.map(|(_, content)| &content[..])));
        let installed = cache::folder("python-packages")?.join(key);
        cache::folder_once(&installed, |staging| {
            let file = tempfile::NamedTempFile::new()?;
            fs::write(&file, &list)?;
            tools::pip_install(staging, |pip| {
                pip.args(["--implementation=py", "--abi=none", "--platform=any"]);
                pip.args(["--python-version", PYTHON_VERSION, "--requirement"]).arg(file.path());
                pip.current_dir(&self.folder);
            })
        })
        .context("cannot install its dependencies, each of which must have a pure-Python wheel")?;
        for path in sources::walk(&installed, &|_| true)? {
            let content = sources::read(&installed.join(&path))?;
            bundle::write_if_changed(&packages.join(&path), &content)?;
        }
        Ok(())
    }
}

/// The lines of `requirements.txt`, which may be a lock file; or else what `pyproject.toml` lists.
fn requirements(project: &Path) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    if let Some(text) = sources::optional_text(&project.join("requirements.txt"))? {
        lines.extend(text.lines().map(|line| line.trim().to_owned()));
        lines.retain(|line| !line.is_empty() && !line.starts_with('#'));
    } else if let Some(text) = sources::optional_text(&project.join("pyproject.toml"))? {
        let document: DocumentMut = text.parse().context("pyproject.toml is not valid")?;
        if let Some(listed) = document.get("project").and_then(|table| table.get("dependencies")) {
            let wrong = "`dependencies` in pyproject.toml must be a list of strings";
            for dependency in listed.as_array().context(wrong)? {
                lines.push(dependency.as_str().context(wrong)?.to_owned());
            }
        }
    }
    for line in &lines {
        let name = line.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
        // Whatever has that name on PyPI is not ours.
        ensure!(
            !name.is_some_and(|name| name.eq_ignore_ascii_case("carrel")),
            "remove `{line}` from the dependencies: the build supplies the SDK"
        );
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requirements_of(files: &[(&str, &str)]) -> Result<Vec<String>> {
        let project = tempfile::tempdir()?;
        for (name, content) in files {
            fs::write(project.path().join(name), content)?;
        }
        requirements(project.path())
    }

    #[test]
    fn a_lock_file_wins_over_the_project_file_however_they_are_saved() {
        let project = ("pyproject.toml", "\u{feff}[project]\r\ndependencies = [\"idna\"]\r\n");
        let lock = ("requirements.txt", "\u{feff}# locked\r\n\r\nidna==3.10\r\n");
        assert_eq!(requirements_of(&[project]).unwrap(), ["idna"]);
        assert_eq!(requirements_of(&[project, lock]).unwrap(), ["idna==3.10"]);
    }

    #[test]
    fn the_sdk_is_never_looked_up_in_a_registry() {
        let error = requirements_of(&[("requirements.txt", "Carrel>=0.1")]).unwrap_err();
        assert!(error.to_string().contains("the build supplies the SDK"));
    }
}
