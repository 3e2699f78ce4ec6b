//! The checks of the Python and C SDKs.

use std::fs;

use anyhow::Result;

use crate::tools::{Run, Tools};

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
    tools.command(".", check).env("CARREL_PYTHON_BINDINGS", bindings).run()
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
