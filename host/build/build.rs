//! Puts everything under `bundle/` into the binary, so that an installed `carrel` needs no checkout.
//!
//! The folder is made of links, which `cargo package` follows. It leaves out any folder that holds
//! a `Cargo.toml`, so such a file is linked as `Cargo.toml.in`; the suffix is dropped here.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// What tools leave beside sources.
const SKIPPED: &[&str] = &["node_modules", "target", "__pycache__", ".mypy_cache", ".ruff_cache"];

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("Cargo sets this"));
    let mut table = String::from("&[\n");
    list(&variable("CARGO_MANIFEST_DIR").join("bundle"), "", &mut table)?;
    println!("cargo::rerun-if-changed=bundle");
    fs::write(variable("OUT_DIR").join("bundle.rs"), table + "]")
}

fn list(folder: &Path, prefix: &str, table: &mut String) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if SKIPPED.contains(&name.as_str()) {
            continue;
        }
        let path = format!("{prefix}{name}");
        if entry.path().is_dir() {
            list(&entry.path(), &format!("{path}/"), table)?;
        } else {
            let name = path.strip_suffix(".in").unwrap_or(&path);
            let source = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/bundle/\", {path:?})");
            writeln!(table, "({name:?}, include_bytes!({source})),").map_err(io::Error::other)?;
        }
    }
    Ok(())
}
