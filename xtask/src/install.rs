//! `cargo xtask install-check`: the last commit works once installed, with its source gone.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::dist;
use crate::tools::{Run, Tools};

/// The name of the copy of the checkout, and so of Cargo's own copies of it.
const COPY: &str = "carrel-install-check";
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The packages that make up the command, without `carrel-`.
const PACKAGES: [&str; 7] = ["contract", "system", "runtime", "host", "server", "build", "cli"];
const LANGUAGES: [&str; 5] = ["rust", "ts", "python", "go", "c"];
/// A debug build on a busy machine is slow to compile a Python interpreter.
const COMPILE_LIMIT: &str = "--limit=compile-time=30min";

const EXTENSION: &str = r#"export default (pi) => pi.registerCommand("hello", { handler: async () => console.log("Hello") });"#;

const EMBEDDING: &str = r#"import { Host } from "@carrel/host";
const host = new Host({ binary: "./carrel" });
console.log((await host.open()).registrations.commands[0].name);
await host.close();"#;

const PYTHON_EMBEDDING: &str = r#"import asyncio, carrel_host
async def main():
    async with carrel_host.Host(binary="./carrel") as host, host.open() as session:
        print(session.registrations["commands"][0]["name"])
asyncio.run(main())"#;

struct Check<'a> {
    tools: &'a Tools,
    /// Outside the checkout, where no setting of ours applies.
    folder: PathBuf,
    is_debug: bool,
}

pub(crate) fn run(tools: &Tools, arguments: &[String]) -> Result<()> {
    let is_debug = match arguments {
        [] => false,
        [flag] if flag == "--debug" => true,
        _ => bail!("the only option is --debug"),
    };
    let folder = env::temp_dir().join(format!("{COPY}-{}", std::process::id()));
    fs::create_dir(&folder)?;
    let check = Check { tools, folder, is_debug };
    check.all().with_context(|| format!("the check is kept in {}", check.folder.display()))?;
    eprintln!("Each install works, for {}", LANGUAGES.join(", "));
    Ok(fs::remove_dir_all(&check.folder)?)
}

impl Check<'_> {
    fn all(&self) -> Result<()> {
        let copy = self.folder.join(COPY);
        let unpacked = self.folder.join("unpacked");
        self.command("git clone --quiet").arg(&self.tools.root).arg(&copy).run()?;
        // Cargo takes what is under its home never to change, and would reuse an earlier commit's.
        let mut clean = self.command("cargo clean");
        clean.args(PACKAGES.map(|name| format!("--package=carrel-{name}")));
        clean.arg("--target-dir").arg(self.tools.target.join("install-check")).current_dir(&copy);
        clean.args((!self.is_debug).then_some("--release")).run()?;
        let url = format!("file://{}", copy.display());
        self.install("from-git").args(["--git", &url, "carrel-cli"]).run()?;
        let package = self.unpack(&copy, &unpacked)?;
        self.install("from-package").arg("--path").arg(package).run()?;

        for source in [copy, unpacked].into_iter().chain(cargo_copies()?) {
            fs::remove_dir_all(source)?;
        }
        self.release()?;
        for install in ["from-git", "from-package"] {
            for language in LANGUAGES {
                self.author(install, language)?;
            }
        }
        Ok(())
    }

    fn command(&self, line: &str) -> std::process::Command {
        let mut command = self.tools.command(".", line);
        command.current_dir(&self.folder);
        command
    }

    fn install(&self, root: &str) -> std::process::Command {
        let mut cargo = self.command("cargo install --locked --root");
        cargo.arg(root).arg("--target-dir").arg(self.tools.target.join("install-check"));
        cargo.args(self.is_debug.then_some("--debug"));
        cargo
    }

    /// Gives the folder of the command's package, which takes the others from beside it, since none is
    /// in a registry.
    fn unpack(&self, copy: &Path, unpacked: &Path) -> Result<PathBuf> {
        let mut pack = self.command("cargo package --no-verify --exclude-lockfile");
        pack.args(PACKAGES.map(|name| format!("--package=carrel-{name}")));
        pack.current_dir(copy).env("CARGO_TARGET_DIR", unpacked).run()?;
        let package = unpacked.join(format!("carrel-cli-{VERSION}"));
        let mut patches = "\n[patch.crates-io]\n".to_owned();
        for name in PACKAGES {
            let unpack = format!("tar -xzf package/carrel-{name}-{VERSION}.crate");
            self.command(&unpack).current_dir(unpacked).run()?;
            if name != "cli" {
                patches += &format!("carrel-{name}.path = \"../carrel-{name}-{VERSION}\"\n");
            }
        }
        let manifest = fs::read_to_string(package.join("Cargo.toml"))? + &patches;
        // Packaging drops the workspace's profiles, and without them a debug build compiles slowly.
        let workspace = fs::read_to_string(copy.join("Cargo.toml"))?;
        let profiles = workspace.find("\n[profile.").map_or("", |at| &workspace[at..]);
        fs::write(package.join("Cargo.toml"), manifest + profiles)?;
        fs::copy(copy.join("Cargo.lock"), package.join("Cargo.lock"))?;
        self.command("cargo update --quiet --workspace").current_dir(&package).run()?;
        Ok(package)
    }

    /// What a user of Pi, and an embedder, do with the files of a release.
    fn release(&self) -> Result<()> {
        let program = self.folder.join("from-git/bin/carrel");
        let release = dist::pack(self.tools, &program, &self.folder.join("dist"))?;
        let home = self.folder.join("home");
        let agent = home.join("agent");
        fs::create_dir_all(agent.join("extensions"))?;
        fs::write(agent.join("extensions/hello.ts"), EXTENSION)?;
        self.command("tar --strip-components=1 -C home -xzf").arg(release.archive).run()?;

        let pi = self.tools.root.join("host/node/node_modules/.bin/pi");
        let path = env::join_paths([pi.parent().context("Pi has no folder")?])?;
        let as_user = |line: &str| {
            let mut command = self.command("sh -c");
            command.arg(format!("PATH=\"$0:$PATH\" {line}")).arg(&path).current_dir(&home);
            for part in ["CACHE", "DATA", "CONFIG"] {
                command.env(format!("CARREL_{part}_DIR"), home.join(part.to_lowercase()));
            }
            command.env("CARREL_CACHE_DIR", self.folder.join("cache")).stdin(Stdio::null());
            command.env_remove("CARREL_BIN").env_remove("CARREL_CONFIG").env_remove("CARREL_PI");
            command.env("PI_CODING_AGENT_DIR", &agent).env("PI_OFFLINE", "1");
            command
        };
        as_user("./carrel setup pi --yes").run()?;
        let printed = as_user("pi -p --no-session /hello 2>&1").read()?;
        ensure!(printed.contains("[hello] Hello"), "Pi printed {printed:?}");

        let install = "npm install --no-audit --no-fund --ignore-scripts --prefix home";
        self.command(install).arg(release.npm_package).run()?;
        fs::write(home.join("embed.mjs"), EMBEDDING)?;
        let printed = as_user("node embed.mjs").read()?;
        ensure!(printed.trim() == "hello", "the Node client printed {printed:?}");

        self.command("python3 -m venv home/venv").run()?;
        self.command("env home/venv/bin/pip install --quiet --no-index")
            .arg(release.wheel)
            .run()?;
        fs::write(home.join("embed.py"), PYTHON_EMBEDDING)?;
        let printed = as_user("venv/bin/python embed.py").read()?;
        ensure!(printed.trim() == "hello", "the Python client printed {printed:?}");
        Ok(())
    }

    /// What a new author types.
    fn author(&self, install: &str, language: &str) -> Result<()> {
        let name = format!("{language}-{install}");
        let carrel = |arguments: &str| {
            let mut command = self.command(&format!("env {install}/bin/carrel {arguments}"));
            for part in ["CACHE", "DATA", "CONFIG"] {
                command.env(format!("CARREL_{part}_DIR"), self.folder.join(part.to_lowercase()));
            }
            command.env_remove("CARREL_CONFIG").env("CARGO_TARGET_DIR", self.folder.join("guests"));
            command
        };
        carrel(&format!("new {name} --lang {language}")).run()?;
        carrel(&format!("build {name}")).run()?;
        carrel(&format!("test {name} {COMPILE_LIMIT}")).run()?;
        let input = self.folder.join("input");
        fs::write(&input, "/hello\n")?;
        let mut run = carrel(&format!("run {name}/{name}.wasm --allow-all {COMPILE_LIMIT}"));
        let printed = run.stdin(fs::File::open(input)?).read()?;
        ensure!(printed.contains("Hello, world!"), "`carrel run` printed {printed:?}");
        Ok(())
    }
}

/// What `cargo install --git` left of the copy.
fn cargo_copies() -> Result<Vec<PathBuf>> {
    let home = PathBuf::from(env::var_os("CARGO_HOME").context("run this with `cargo xtask`")?);
    let mut copies = Vec::new();
    for entry in fs::read_dir(home.join("git/db"))?.chain(fs::read_dir(home.join("git/checkouts"))?)
    {
        let entry = entry?;
        copies.extend(entry.file_name().to_string_lossy().starts_with(COPY).then(|| entry.path()));
    }
    Ok(copies)
}
