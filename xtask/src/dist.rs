//! `cargo xtask dist`: the files of a release, which are an archive for this system, the npm
//! package and the Python wheel.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::languages::PYTHON_CLIENT;
use crate::tools::{Run, Tools};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CLIENT: &str = "host/node";
const BESIDE_THE_PROGRAM: [&str; 4] =
    ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"];

pub(crate) struct Release {
    /// It holds one folder, with `carrel` in it.
    pub(crate) archive: PathBuf,
    pub(crate) npm_package: PathBuf,
    pub(crate) wheel: PathBuf,
}

pub(crate) fn run(tools: &Tools, arguments: &[String]) -> Result<()> {
    match arguments {
        [] => {}
        [tag] => ensure!(
            *tag == format!("v{VERSION}"),
            "the tag is {tag}, but this is version {VERSION}"
        ),
        _ => bail!("the only argument is a tag, such as v{VERSION}"),
    }
    tools.command(".", "cargo build --release --locked --package carrel-cli").run()?;
    let folder = tools.target.join("dist");
    _ = fs::remove_dir_all(&folder);
    let release = pack(tools, &tools.target.join("release/carrel"), &folder)?;
    for file in [release.archive, release.npm_package, release.wheel] {
        println!("{}", file.display());
    }
    Ok(())
}

pub(crate) fn pack(tools: &Tools, program: &Path, folder: &Path) -> Result<Release> {
    let system = tools.command(".", "rustc --print host-tuple").read()?;
    let name = format!("carrel-{VERSION}-{}", system.trim());
    let content = folder.join(&name);
    fs::create_dir_all(&content)?;
    fs::copy(program, content.join("carrel"))?;
    for file in BESIDE_THE_PROGRAM {
        fs::copy(tools.root.join(file), content.join(file))?;
    }
    tools.command(".", &format!("tar -czf {name}.tar.gz {name}")).current_dir(folder).run()?;
    fs::remove_dir_all(content)?;

    tools.npm_packages(CLIENT)?;
    tools.command(CLIENT, "npm run --silent build").run()?;
    tools.command(CLIENT, "npm pack --silent --pack-destination").arg(folder).run()?;
    let npm_package = folder.join(format!("carrel-host-{VERSION}.tgz"));
    fs::metadata(&npm_package)
        .with_context(|| format!("{CLIENT}/package.json is not of version {VERSION}"))?;
    let wheel = wheel(tools, folder)?;
    Ok(Release { archive: folder.join(format!("{name}.tar.gz")), npm_package, wheel })
}

/// It needs none of the development tools, and a release's oldest system has an older Python than
/// the package runs on.
fn wheel(tools: &Tools, folder: &Path) -> Result<PathBuf> {
    let environment = tools.target.join("tools/wheel");
    tools.command(".", "python3 -m venv --clear").arg(&environment).run()?;
    let mut pip = tools.program(environment.join("bin/pip"));
    pip.args(["wheel", "--quiet", "--no-deps", "--ignore-requires-python", "--wheel-dir"]);
    pip.arg(folder).arg(tools.root.join(PYTHON_CLIENT)).run()?;
    let wheel = folder.join(format!("carrel_host-{VERSION}-py3-none-any.whl"));
    fs::metadata(&wheel)
        .with_context(|| format!("{PYTHON_CLIENT}/pyproject.toml is not of version {VERSION}"))?;
    Ok(wheel)
}
