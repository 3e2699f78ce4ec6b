//! `carrel new`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use carrel_build::bundle;
use carrel_build::{self as build, Language};

/// What the templates call the extension. It is a valid name, so that they can be linted.
const PLACEHOLDER: &str = "my-extension";
/// The longest name that a manifest may give.
const LONGEST_NAME: usize = 64;

const EXAMPLES: &str = "\
Examples:
  carrel new gate --lang python
  carrel test gate
  carrel run gate --allow-all --watch";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A new or empty folder, whose name becomes the extension's
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The language to write it in
    #[arg(long = "lang", value_name = "LANGUAGE", ignore_case = true)]
    language: Language,
}

pub(crate) async fn run(Arguments { folder, language }: Arguments) -> Result<ExitCode> {
    let shown = folder.display();
    if folder.exists() {
        let mut entries = fs::read_dir(&folder).with_context(|| format!("cannot use {shown}"))?;
        let is_empty = entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"));
        ensure!(is_empty, "{shown} is not empty; name a new folder");
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {shown}"))?;
    let name = name_for(&folder.canonicalize()?);
    let template = match language {
        Language::Rust => "templates/rust",
        Language::TypeScript => "templates/ts",
        Language::Python => "templates/python",
        Language::C => "templates/c",
        Language::Go => "templates/go",
    };
    for (path, content) in bundle::files("templates/common").chain(bundle::files(template)) {
        let text = str::from_utf8(content)?.replace(PLACEHOLDER, &name);
        // Under its real name it would be left out of our own package.
        let path = if path == "gitignore" { ".gitignore" } else { path };
        bundle::write_if_changed(&folder.join(path), text.as_bytes())?;
    }
    build::supply_sdk(&folder, language)?;

    let path = quoted(&shown.to_string());
    println!("Made the {language} extension `{name}` in {shown}. Next:\n");
    println!("  carrel test {path}");
    println!("  carrel run {path} --allow tools.gate --allow tools.register --allow ui --watch");
    println!("  carrel build {path}");
    Ok(ExitCode::SUCCESS)
}

/// A name that Carrel, Cargo, npm and Python's packaging all accept.
fn name_for(folder: &Path) -> String {
    let given = folder.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words = given.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, "extension-");
    }
    name.truncate(LONGEST_NAME);
    name.trim_end_matches(['-', '_']).to_owned()
}

/// A word that a shell reads as this text.
fn quoted(text: &str) -> String {
    match text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_valid_name() {
        let cases = [
            ("a/my_gate", "my_gate"),
            ("My \"Gate\" v1.2", "my-gate-v1-2"),
            ("2fa", "extension-2fa"),
            ("門", "extension"),
        ];
        for (folder, name) in cases {
            assert_eq!(name_for(Path::new(folder)), name);
        }
    }
}
