//! The checks of the Python, Go and C SDKs, and of the Python client.

use std::fs;

use anyhow::{Result, ensure};

use crate::tools::{Run, Tools};

pub(crate) const PYTHON_CLIENT: &str = "host/python";

/// The folders that hold C.
const C: &[&str] = &[
    "guest-sdk/c/include",
    "guest-sdk/c/src",
    "host/build/bundle/templates/c",
    "tests/guests/conformance",
];

pub(crate) fn mypy(tools: &Tools) -> Result<()> {
    tools.python()?;
    let bindings = tools.target.join("tools/python-bindings");
    if bindings.exists() {
        fs::remove_dir_all(&bindings)?;
    }
    let generate = "componentize-py --quiet --wit-path wit --world extension bindings";
    tools.command(".", generate).arg(&bindings).run()?;
    let check = "mypy guest-sdk/python/carrel host/build/bundle/templates/python/extension.py";
    tools.command(".", check).env("CARREL_PYTHON_BINDINGS", bindings).run()?;
    let cache = tools.target.join("mypy");
    tools.command(PYTHON_CLIENT, "mypy carrel_host --cache-dir").arg(cache).run()
}

pub(crate) fn python_client(tools: &Tools) -> Result<()> {
    tools.wasm_target()?;
    tools.python()?;
    tools.carrel()?;
    tools.command(PYTHON_CLIENT, "python -m unittest discover --start-directory tests").run()
}

pub(crate) fn clang(tools: &Tools) -> Result<()> {
    tools.python()?;
    let mut files = Vec::new();
    for folder in C {
        for entry in fs::read_dir(tools.root.join(folder))? {
            files.push(format!("{folder}/{}", entry?.file_name().display()));
        }
    }
    files.retain(|file| file.ends_with(".c") || file.ends_with(".h"));
    tools.command(".", "clang-format --dry-run --Werror").args(files).run()
}

/// The SDK is whole only with its generated bindings, so it is checked in a new project.
pub(crate) fn go(tools: &Tools) -> Result<()> {
    tools.python()?;
    let folders = "guest-sdk/go host/build/bundle/templates/go tests/guests tests/bench/guests";
    let mut gofmt = tools.program(tools.command(".", "go env GOROOT").read()? + "/bin/gofmt");
    let unformatted = gofmt.arg("-l").args(folders.split(' ')).current_dir(&tools.root).read()?;
    ensure!(unformatted.is_empty(), "run `gofmt -w` on:\n{unformatted}");

    let project = tools.target.join("tools/go-project");
    if project.exists() {
        fs::remove_dir_all(&project)?;
    }
    tools.program(tools.carrel()?).args(["new", "--lang=go"]).arg(&project).read()?;
    for source in ["tests/guests/conformance/conformance.go", "tests/bench/guests/gate.go"] {
        let folder = project.join(source).with_extension("");
        fs::create_dir_all(&folder)?;
        fs::copy(tools.root.join(source), folder.join("main.go"))?;
    }
    let mut vet = tools.command(".", "go vet ./... carrel carrel/internal/... carrel/wit");
    vet.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")])
        .env("GOCACHE", tools.target.join("tools/go-cache"));
    vet.current_dir(project).run()
}
