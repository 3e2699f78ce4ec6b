//! Packages from npm, and the dependencies of any package. npm does the work, so the user's registries,
//! tokens and proxy apply, and it writes the lock file.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::Package;
use crate::javascript::INSTALL_NODE;
use crate::{sources, tools};

const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];

pub(super) fn split(text: &str) -> Result<(&str, &str)> {
    let (name, version) = text.split_at(text.rfind('@').filter(|at| *at > 0).unwrap_or(text.len()));
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric())
            && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_.~".contains(it))
    };
    let is_name = match name.strip_prefix('@').and_then(|name| name.split_once('/')) {
        Some((scope, name)) => is_word(scope) && is_word(name),
        None => is_word(name),
    };
    ensure!(
        is_name && version != "@" && !version.contains([':', '/']) && !version.starts_with("@."),
        "write a package's name and perhaps a version, as in npm:@scope/name@1.2.3"
    );
    Ok((name, version))
}

pub(super) fn fetch(name: &str, version: Option<&str>, folder: &Path) -> Result<Package> {
    fs::write(folder.join("package.json"), "{}\n")?;
    let wanted = format!("{name}@{}", version.unwrap_or("latest"));
    install(folder, &["--save-exact", "--prefer-online", &wanted])?;
    let source = folder.join("node_modules").join(name);
    let version = version_of(&source).context("it has no version")?;
    Ok(Package { obstacles: obstacles(&source)?, notes: notes(folder, &source)?, source, version })
}

/// Makes a package of a checkout, with its dependencies.
pub(super) fn complete(source: &Path, version: String) -> Result<Package> {
    // It could name a program for npm to run, or a registry to send the user's token to.
    _ = fs::remove_file(source.join(".npmrc"));
    let settings = settings(source)?;
    if ["dependencies", "optionalDependencies"].iter().any(|key| settings[key].is_object()) {
        install(source, &["--workspaces=false"])?;
    }
    let source = source.to_owned();
    Ok(Package { obstacles: obstacles(&source)?, notes: notes(&source, &source)?, source, version })
}

/// The version in the package.json of this folder, if it has one.
pub fn version_of(package: &Path) -> Option<String> {
    let version = settings(package).ok()?["version"].as_str()?.to_owned();
    let is_plain = version.len() < 100 && version.chars().all(|it| it.is_ascii_graphic());
    is_plain.then_some(version)
}

fn install(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut npm = Command::new("npm");
    // Away from the package's folder, whose settings a version manager might obey.
    npm.current_dir("/").args(["install", "--prefix"]).arg(folder);
    npm.args(["--ignore-scripts", "--omit=dev", "--no-bin-links", "--package-lock"]);
    // Pi supplies the peers. npm would run the `prepare` script of a dependency that it got by Git.
    npm.args(["--legacy-peer-deps", "--git=false", "--global=false"]);
    npm.args(["--engine-strict=false", "--no-audit", "--no-fund", "--loglevel=error"]);
    tools::run(npm.args(arguments), INSTALL_NODE).map(drop).map_err(|error| {
        let printed = error.to_string();
        let has = |code: &str| printed.lines().any(|line| line.ends_with(&format!("code {code}")));
        let cause = if has("E404") {
            "it, or one of its dependencies, was not found in the registry; check the name"
        } else if has("ETARGET") {
            "that version of it, or of one of its dependencies, was not found in the registry"
        } else if printed.contains("command false ") {
            "it has a dependency from Git, which npm cannot install without running its scripts"
        } else {
            return error;
        };
        let detail =
            printed.lines().find(|line| line.contains(" 404 ") || line.contains("notarget"));
        anyhow!("{cause}{}", detail.map(|line| format!("\n{line}")).unwrap_or_default())
    })
}

fn settings(package: &Path) -> Result<Value> {
    read_json(&package.join("package.json"))
}

fn read_json(file: &Path) -> Result<Value> {
    let Some(text) = sources::optional_text(file)? else { return Ok(Value::Null) };
    let name = file.file_name().unwrap_or_default().display();
    serde_json::from_str(&text).with_context(|| format!("its {name} is not JSON"))
}

fn obstacles(package: &Path) -> Result<Vec<String>> {
    let scripts = settings(package)?["scripts"].take();
    let present = INSTALL_SCRIPTS.iter().filter(|name| scripts[name].is_string());
    let mut obstacles: Vec<_> = present
        .map(|name| format!("it has the install script `{name}`, which was not run"))
        .collect();
    let is_wanted = |path: &Path| !path.is_symlink() && !path.ends_with("node_modules");
    let is_native = |path: &&Path| sources::has_extension(path, "node") || *path == "binding.gyp";
    let files = sources::walk(package, &is_wanted)?;
    if let Some(addon) = files.iter().map(AsRef::as_ref).find(is_native) {
        let addon = addon.display();
        obstacles.push(format!("it has a native addon, {addon}, which cannot run in the sandbox"));
    }
    Ok(obstacles)
}

fn notes(root: &Path, package: &Path) -> Result<Vec<String>> {
    let lock = read_json(&root.join("package-lock.json"))?;
    let installed = lock["packages"].as_object().into_iter().flatten();
    let scripted = installed.filter(|(path, entry)| {
        let folder = root.join(path);
        entry["hasInstallScript"] == true && folder != package && folder.exists()
    });
    let names: Vec<_> =
        scripted.filter_map(|(path, _)| path.rsplit("node_modules/").next()).collect();
    let note =
        format!("the install scripts of its dependencies were not run: {}", names.join(", "));
    Ok(Vec::from_iter((!names.is_empty()).then_some(note)))
}
