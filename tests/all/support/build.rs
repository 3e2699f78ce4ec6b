//! Builds what the tests run, from source, once for each test process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::{env, fs};

/// The Cargo workspaces of guests, from the top of the checkout.
pub(crate) const GUESTS: &str = "tests/guests";
pub(crate) const EXAMPLES: &str = "examples/extensions";

const WASM_TARGET: &str = "wasm32-wasip2";

/// The top folder of the checkout.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Cargo's target folder.
pub(crate) fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// The compile cache that all tests share, with the binary too as `CARREL_CACHE_DIR`.
pub(crate) fn cache() -> PathBuf {
    target().join("test-cache")
}

/// The component of a crate in `tests/guests`.
pub(crate) fn guest(name: &str) -> PathBuf {
    static BUILT: LazyLock<()> = LazyLock::new(|| build_guests(GUESTS));
    LazyLock::force(&BUILT);
    component(name)
}

/// The component of a crate in `examples/extensions`.
pub(crate) fn example(name: &str) -> PathBuf {
    static BUILT: LazyLock<()> = LazyLock::new(|| build_guests(EXAMPLES));
    LazyLock::force(&BUILT);
    component(name)
}

/// The component of `tests/guests/scenario.ts`, as the real binary builds it.
pub(crate) fn typescript_scenario() -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let component = target().join("guests/typescript-scenario.wasm");
        let mut command = Command::new(carrel());
        command.arg("build").arg(root().join(GUESTS).join("scenario.ts")).arg("-o").arg(&component);
        let output = command.env("CARREL_CACHE_DIR", cache()).output().expect("carrel starts");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        component
    });
    BUILT.clone()
}

/// The flag from which the probe in this slot of a session reads its script.
pub(crate) fn probe_flag(slot: usize) -> String {
    format!("probe-script-{slot}")
}

/// The probe, made to read [`probe_flag`] of this slot.
pub(crate) fn probe_component(slot: usize) -> PathBuf {
    static COPIES: [OnceLock<PathBuf>; 3] = [const { OnceLock::new() }; 3];
    let copy = || {
        let mut bytes = fs::read(guest("probe")).unwrap();
        let flag = probe_flag(0);
        let at = bytes.windows(flag.len()).position(|window| window == flag.as_bytes()).unwrap();
        bytes[at..at + flag.len()].copy_from_slice(probe_flag(slot).as_bytes());
        // Another test process may be reading the last copy.
        let staged = tempfile::NamedTempFile::new_in(target().join("guests")).unwrap();
        fs::write(&staged, bytes).unwrap();
        let path = target().join(format!("guests/probe-{slot}.wasm"));
        staged.persist(&path).unwrap();
        path
    };
    if slot == 0 { guest("probe") } else { COPIES[slot].get_or_init(copy).clone() }
}

/// The real `carrel` binary.
pub(crate) fn carrel() -> &'static Path {
    static BINARY: LazyLock<PathBuf> =
        LazyLock::new(|| env::var_os("CARREL_BIN").map_or_else(|| binary("carrel"), PathBuf::from));
    &BINARY
}

/// Builds a program of the host's workspace.
pub(crate) fn binary(name: &str) -> PathBuf {
    // Naming this test keeps the features that it was built with, and so its Wasmtime.
    cargo(".", &["build", "--workspace", "--bin", name, "--test", "all"], target());
    target().join("debug").join(name)
}

fn component(name: &str) -> PathBuf {
    let file = format!("{}.wasm", name.replace('-', "_"));
    let path = target().join("guests").join(WASM_TARGET).join("release").join(file);
    assert!(path.exists(), "no crate builds {}", path.display());
    path
}

/// Cargo locks the target folder, so processes that get here together take turns.
fn build_guests(workspace: &str) {
    let arguments = ["build", "--locked", "--release", "--target", WASM_TARGET];
    cargo(workspace, &arguments, &target().join("guests"));
}

fn cargo(folder: &str, arguments: &[&str], target: &Path) {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).arg("--target-dir").arg(target).current_dir(root().join(folder));
    // Some build scripts watch these, and would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    let output = command.output().expect("cargo starts");
    assert!(
        output.status.success(),
        "`cargo {}` failed in {folder}; `cargo xtask test` installs what it needs\n{}",
        arguments.join(" "),
        String::from_utf8_lossy(&output.stderr)
    );
}
