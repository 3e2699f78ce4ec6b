//! Running programs, and installing the ones that a fresh machine lacks.
//!
//! Every installer is cheap when its work is already done.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// The oldest Node that Pi runs on.
const OLDEST_NODE: (u32, u32) = (22, 19);
/// What is installed when the one on the `PATH` is older.
const NODE_PACKAGE: &str = "node@24.16.0";
/// What is built when there is no `rg` on the `PATH`.
const RIPGREP_CRATE: &str = "ripgrep@15.1.0";
/// The target that Rust guests are built for.
pub(crate) const WASM_TARGET: &str = "wasm32-wasip2";

/// The checkout, and the tools under its `target/tools`.
pub(crate) struct Tools {
    /// The top folder of the checkout.
    pub(crate) root: PathBuf,
    /// Cargo's target folder.
    pub(crate) target: PathBuf,
}

impl Tools {
    pub(crate) fn new() -> Tools {
        // Read when run, not when built, so that the checkout can be moved.
        let mut root = PathBuf::from(
            env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()),
        );
        root.pop();
        let target = root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
        Tools { root, target }
    }

    /// A command to run in `folder` of the checkout, with the installed tools first on its `PATH`.
    /// `line` is split at spaces; add other arguments with [`Command::arg`].
    pub(crate) fn command(&self, folder: &str, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = self.program(words.next().unwrap_or_default());
        command.args(words).current_dir(self.root.join(folder));
        command
    }

    /// As [`Tools::command`], for a program whose path may have spaces, run where xtask was.
    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);

        let ours = ["node/node_modules/node/bin", "python/bin", "ripgrep/bin"];
        let ours = ours.map(|bin| self.installed(bin));
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(ours.into_iter().chain(env::split_paths(&inherited)));
        command.env("PATH", path.unwrap_or(inherited));
        command.env("CARREL_BIN", self.target.join("debug/carrel"));

        // The tests' servers are on loopback, which an office's proxy cannot reach.
        let exempt = env::var("no_proxy").or_else(|_| env::var("NO_PROXY")).unwrap_or_default();
        command.env("no_proxy", format!("localhost,127.0.0.1,::1,{exempt}"));

        // `cargo run` describes this package in variables that some build scripts watch, which
        // would make Cargo rebuild them whenever it is next run by hand.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
                command.env_remove(name);
            }
        }
        command
    }

    /// Builds the host's workspace, and gives the path of the `carrel` binary.
    pub(crate) fn carrel(&self) -> Result<PathBuf> {
        // Any narrower choice of packages changes features, and so builds Wasmtime a second time.
        self.command(".", "cargo build --workspace --bins --test all --locked").run()?;
        Ok(self.target.join("debug/carrel"))
    }

    /// Installs Rust's standard library for guests.
    pub(crate) fn wasm_target(&self) -> Result<()> {
        self.rust_target(WASM_TARGET)
    }

    pub(crate) fn rust_target(&self, target: &str) -> Result<()> {
        let ask = format!("rustc --print target-libdir --target {target}");
        if Path::new(&self.command(".", &ask).read()?).exists() {
            return Ok(());
        }
        self.command(".", &format!("rustup target add {target}")).run()
    }

    /// Installs the rustup `component` that provides `cargo SUBCOMMAND`.
    pub(crate) fn rust_component(&self, component: &str, subcommand: &str) -> Result<()> {
        if self.command(".", &format!("cargo {subcommand} --version")).read().is_ok() {
            return Ok(());
        }
        self.command(".", &format!("rustup component add {component}")).run()
    }

    /// Makes `node` a version that Pi runs on.
    pub(crate) fn node(&self) -> Result<()> {
        let recent = || self.node_version().is_some_and(|version| version >= OLDEST_NODE);
        if recent() {
            return Ok(());
        }
        let folder = self.installed("node");
        fs::create_dir_all(&folder)?;
        // The package's install script is what fetches the build for this platform.
        let line = "npm install --no-save --no-audit --no-fund --ignore-scripts=false --prefix";
        self.command(".", line).arg(&folder).arg(NODE_PACKAGE).run()?;
        let (major, minor) = OLDEST_NODE;
        ensure!(
            recent(),
            "{NODE_PACKAGE} does not run here; install Node {major}.{minor} or later"
        );
        Ok(())
    }

    /// Installs the locked dependencies of the npm package in `folder`.
    pub(crate) fn npm_packages(&self, folder: &str) -> Result<()> {
        self.node()?;
        let package = self.root.join(folder);
        let stamp = package.join("node_modules/.installed");
        when_changed(&package.join("package-lock.json"), &stamp, || {
            self.command(folder, "npm ci --no-audit --no-fund --ignore-scripts").run()
        })
    }

    /// Makes `python` a virtual environment that holds the tools in `xtask/requirements.txt`.
    pub(crate) fn python(&self) -> Result<()> {
        let requirements = self.root.join("xtask/requirements.txt");
        let folder = self.installed("python");
        when_changed(&requirements, &folder.join(".installed"), || {
            if !folder.join("bin/pip").exists() {
                self.command(".", "python3 -m venv").arg(&folder).run()?;
            }
            let line = "python -m pip install --quiet --disable-pip-version-check --requirement";
            self.command(".", line).arg(&requirements).run()
        })
    }

    /// Makes `rg` a program that runs.
    pub(crate) fn ripgrep(&self) -> Result<()> {
        if self.command(".", "rg --version").read().is_ok() {
            return Ok(());
        }
        let line = format!("cargo install --quiet --debug --locked {RIPGREP_CRATE} --root");
        self.command(".", &line).arg(self.installed("ripgrep")).run()
    }

    fn node_version(&self) -> Option<(u32, u32)> {
        let text = self.command(".", "node --version").read().ok()?;
        let mut numbers = text.trim_start_matches('v').split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    fn installed(&self, path: &str) -> PathBuf {
        self.target.join("tools").join(path)
    }
}

/// Runs `install` unless `stamp` shows that it has been run for this content of `list`.
fn when_changed(list: &Path, stamp: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let wanted = fs::read(list).with_context(|| format!("cannot read {}", list.display()))?;
    if fs::read(stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    install()?;
    fs::write(stamp, wanted).with_context(|| format!("cannot write {}", stamp.display()))
}

/// Running a command, where any exit status but 0 is an error.
pub(crate) trait Run {
    /// Shows the command, and lets it print.
    fn run(&mut self) -> Result<()>;
    /// Gives what the command printed, trimmed.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let line = describe(self);
        eprintln!("$ {line}");
        let status = self.status().with_context(|| format!("cannot start `{line}`"))?;
        ensure!(status.success(), "`{line}` failed ({status})");
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let line = describe(self);
        let output = self.output().with_context(|| format!("cannot start `{line}`"))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{line}` failed ({}): {errors}", output.status);
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
