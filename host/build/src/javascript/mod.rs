//! TypeScript and JavaScript, Pi's extensions among them.
//!
//! The work is done by the SDK's builder, under Node, and runs none of the extension's code. The
//! builder says what it read, so a later run can tell without Node that nothing has changed.

mod pi;
mod record;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use self::pi::Pi;
use self::record::{Build, Dependency, Record};
use crate::{Built, Part, bundle, cache, sources, tools};

pub(crate) const INSTALL_NODE: &str = "install Node 20 or later with npm (see https://nodejs.org)";

/// What the builder prints.
#[derive(Deserialize)]
struct BuilderReport {
    root: PathBuf,
    inputs: Vec<Dependency>,
    warnings: Vec<String>,
}

/// Whether a folder holds scripts that Pi would load.
pub(crate) fn has_scripts(folder: &Path) -> bool {
    let is_script =
        |name: &String| [".ts", ".js", ".mts", ".mjs"].iter().any(|end| name.ends_with(end));
    [folder, &folder.join("extensions")]
        .iter()
        .any(|folder| record::names(folder).is_some_and(|names| names.iter().any(is_script)))
}

/// Builds a file, a folder or a Pi package, unless the cache has it.
pub(crate) fn component(source: &Path, part: &Part) -> Result<Built> {
    let source = fs::canonicalize(source).context("cannot find it")?;
    let sdk = bundle::digest("js");
    let pi = Pi::in_use()?;
    let part = serde_json::to_string(part)?;
    let path = record_path(&source, &sdk, pi.as_ref(), &part)?;
    if let Some(component) = stored_component(&source, &path)? {
        return Ok(component);
    }
    let _lock = cache::lock(&path)?;
    // Whoever comes second finds the first one's work.
    if let Some(component) = stored_component(&source, &path)? {
        return Ok(component);
    }
    let (build, bytes) = run_builder(&source, &sdk, pi.as_ref(), &part)?;
    let component = cache::component(&build.key(&path), || Ok(bytes))?;
    let warnings = build.warnings.clone();
    let mut record = Record::read(&path);
    record.add(build);
    record.write(&path)?;
    Ok(Built { path: component, warnings })
}

/// The component of a build in the record at `path`, if its inputs are unchanged and it is whole.
fn stored_component(source: &Path, path: &Path) -> Result<Option<Built>> {
    let record = Record::read(path);
    let Some(build) = record.current(source) else { return Ok(None) };
    let component = cache::stored_component(&build.key(path))?;
    carrel_system::cache::touch(path);
    Ok(component.map(|path| Built { path, warnings: build.warnings.clone() }))
}

/// The author's files that the current build of `source` read.
pub(crate) fn files_read(source: &Path) -> Option<Vec<PathBuf>> {
    let source = fs::canonicalize(source).ok()?;
    let pi = Pi::in_use().ok()?;
    let whole = serde_json::to_string(&Part::default()).ok()?;
    let record =
        Record::read(&record_path(&source, &bundle::digest("js"), pi.as_ref(), &whole).ok()?);
    let build = record.current(&source)?;
    let root = source.ancestors().nth(build.levels_up)?;
    let files = build.inputs.iter().filter_map(|input| match input {
        Dependency::File { path, .. } if !path.starts_with("node_modules") => Some(root.join(path)),
        _ => None,
    });
    Some(files.collect())
}

/// Named by content and not by place, so that a copy of a source is not built again.
fn record_path(source: &Path, sdk: &str, pi: Option<&Pi>, part: &str) -> Result<PathBuf> {
    let name = source.file_name().unwrap_or_default().as_encoded_bytes();
    let content = if source.is_dir() { Vec::new() } else { sources::read(source)? };
    // The nearest package.json decides which folder is the package.
    let settings =
        source.ancestors().map(|folder| folder.join("package.json")).find(|path| path.is_file());
    let settings = settings.and_then(|path| fs::read(path).ok()).unwrap_or_default();
    let pi = pi.map_or("", |pi| &pi.version);
    let key =
        cache::key([sdk.as_bytes(), pi.as_bytes(), part.as_bytes(), name, &content, &settings]);
    Ok(cache::folder("javascript")?.join(format!("{key}.json")))
}

fn run_builder(source: &Path, sdk: &str, pi: Option<&Pi>, part: &str) -> Result<(Build, Vec<u8>)> {
    let folder = installed_sdk(sdk)?;
    let output = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    let mut node = Command::new("node");
    // Away from the source's folder, whose settings a version manager might obey.
    node.current_dir(&folder)
        .arg(folder.join("builder/main.mjs"))
        .arg(source)
        .arg(output.path())
        .arg(part);
    node.env("CARREL_LINKED_PI", pi.map_or(Path::new(""), |pi| &pi.folder));
    let report = tools::run(&mut node, INSTALL_NODE)?.stdout;
    let BuilderReport { root, inputs, warnings } =
        serde_json::from_str(&report).context("cannot read the builder's report")?;
    let levels_up = source.ancestors().position(|folder| folder == root);
    let levels_up = levels_up.context("the builder's report is about another folder")?;
    Ok((Build { levels_up, inputs, warnings }, sources::read(output.path())?))
}

/// Gives a folder that holds the SDK, below one that holds its npm packages. Those are slow to
/// fetch, so they outlive any change to the SDK that leaves its lock file alone.
fn installed_sdk(digest: &str) -> Result<PathBuf> {
    let settings = || bundle::files("js").filter(|(name, _)| name.starts_with("package"));
    let key = cache::key(settings().map(|(_, content)| content));
    let packages = cache::folder("tools")?.join(format!("js-{key}"));
    cache::folder_once(&packages, |staging| {
        eprintln!("Installing the JavaScript build tools into {} (once)", packages.display());
        for (name, content) in settings() {
            fs::write(staging.join(name), content)?;
        }
        let mut npm = Command::new("npm");
        npm.current_dir(staging).args(["ci", "--ignore-scripts", "--prefer-offline"]);
        npm.args(["--omit=dev", "--include=optional"]);
        // Pi's packages ask for a newer Node, but here they are only bundled.
        npm.args(["--engine-strict=false", "--no-audit", "--no-fund", "--loglevel=error"]);
        tools::run(&mut npm, INSTALL_NODE)?;
        Ok(())
    })
    .context("cannot install the JavaScript build tools from npm")?;
    let folder = packages.join(format!("sdk-{digest}"));
    bundle::unpack_into("js", &folder)?;
    Ok(folder)
}

/// Whether the user has a Pi.
pub fn has_pi() -> bool {
    Pi::is_installed()
}

/// Runs one of the bridge's scripts, with the folder of Pi's package and `request` as its arguments, and
/// gives what it prints.
pub fn run_with_pi(script: &str, request: &str) -> Result<String> {
    let pi = match Pi::found()? {
        Some(pi) => pi.folder,
        // It is one compiled file, or is not on the PATH.
        None => {
            installed_sdk(&bundle::digest("js"))?.with_file_name("node_modules").join(pi::PACKAGE)
        }
    };
    let bridge = bundle::unpack("bridge")?;
    let mut node = Command::new("node");
    node.current_dir(&bridge)
        .args(["--experimental-strip-types", "--no-warnings", script])
        .arg(pi)
        .arg(request);
    match tools::run(&mut node, "install Node 22.19 or later, as Pi needs") {
        Err(error) if error.to_string().contains("bad option") => {
            bail!("the `node` on the PATH is too old; install Node 22.19 or later, as Pi needs")
        }
        printed => Ok(printed?.stdout),
    }
}
