//! Changing the file. A change is made under a lock, lands whole or not at all, and keeps the
//! user's comments, line endings and symbolic link.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use carrel_host::{Digest, Grant, Grants};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::{Config, FORMAT, SavedText, parse};
use crate::text::suggestion;

/// What `carrel add` records.
pub(crate) struct Addition<'a> {
    pub(crate) name: &'a str,
    /// Absolute.
    pub(crate) source: &'a Path,
    pub(crate) digest: Digest,
    /// Added to any that the extension has.
    pub(crate) grants: &'a Grants,
}

/// Adds an extension to the file at `path`, or updates the one of that name.
pub(crate) fn add(path: &Path, addition: &Addition<'_>) -> Result<()> {
    change(path, |document, config| {
        if document.to_string().trim().is_empty() {
            document["format"] = toml_edit::value(FORMAT);
        }
        let extensions = document.entry("extensions").or_insert_with(|| {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        });
        let new = match extensions {
            Item::Table(_) => toml_edit::table(),
            _ => toml_edit::value(toml_edit::InlineTable::new()),
        };
        let table = extensions[addition.name].or_insert(new).as_table_like_mut();
        let table = table.context("the extension's entry is not a table")?;

        let old = config.extension(addition.name).cloned().unwrap_or_default();
        if old.source != addition.source {
            let folder = path.parent().unwrap_or(path);
            let source = addition.source.strip_prefix(folder).unwrap_or(addition.source);
            let source = if source == Path::new("") { Path::new(".") } else { source };
            set(table, "source", source.to_str().context("the extension's path is not UTF-8")?);
        }
        set(table, "digest", &addition.digest.to_string());
        extend(table, "allow", old.grants.allowed(), addition.grants.allowed());
        extend(table, "deny", old.grants.denied(), addition.grants.denied());
        Ok(())
    })
}

/// Removes an extension, with the comments that are inside its table or directly above it.
pub(crate) fn remove(path: &Path, name: &str) -> Result<()> {
    change(path, |document, config| {
        let extensions = document.get_mut("extensions").and_then(Item::as_table_like_mut);
        let Some(removed) = extensions.and_then(|extensions| extensions.remove(name)) else {
            let names = config.extensions.iter().map(|extension| extension.name.as_str());
            bail!("{} has no extension named `{name}`{}", path.display(), suggestion(name, names));
        };
        if let Item::Table(table) = removed {
            keep_detached_comments(document, &table);
        }
        Ok(())
    })
}

fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    let item = table.entry(key).or_insert(Item::None);
    let mut value = Value::from(text);
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(value);
}

fn extend(table: &mut dyn TableLike, key: &str, present: &[Grant], wanted: &[Grant]) {
    for grant in wanted.iter().filter(|grant| !present.contains(grant)) {
        let item = table.entry(key).or_insert(toml_edit::value(Array::new()));
        let Some(list) = item.as_array_mut() else { return };
        let last = list.iter().last().and_then(|last| last.decor().prefix()?.as_str());
        let Some((_, indent)) = last.and_then(|prefix| prefix.rsplit_once('\n')) else {
            list.push(grant.to_string());
            continue;
        };
        // In a list with a grant to each line, a comment after the last one stays on its line.
        let indent = indent.to_owned();
        let mut after = String::new();
        if let Some(last) = list.iter_mut().last() {
            after += last.decor().suffix().and_then(|text| text.as_str()).unwrap_or_default();
            last.decor_mut().set_suffix("");
        }
        after += list.trailing().as_str().unwrap_or_default();
        let prefix = format!("{}\n{indent}", after.trim_end());
        list.push_formatted(Value::from(grant.to_string()).decorated(prefix, ""));
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
}

/// A comment that a blank line parts from a table is about something else, often the whole file.
fn keep_detached_comments(document: &mut DocumentMut, removed: &Table) {
    let above = |table: &Table| {
        table.decor().prefix().and_then(|text| text.as_str()).unwrap_or_default().to_owned()
    };
    let comments = above(removed);
    let Some((detached, _)) = comments.rsplit_once("\n\n") else { return };
    let mut next = None;
    each_header(document, &mut |table| {
        if table.position() > removed.position() && next.is_none_or(|next| table.position() < next)
        {
            next = Some(table.position());
        }
    });
    let Some(next) = next else {
        let trailing = document.trailing().as_str().unwrap_or_default();
        return document.set_trailing(format!("{detached}\n{trailing}"));
    };
    each_header(document, &mut |table| {
        if table.position() == next {
            let prefix = format!("{detached}\n\n{}", above(table).trim_start_matches('\n'));
            table.decor_mut().set_prefix(prefix);
        }
    });
}

/// Visits each table under `parent` that has a `[header]` line.
fn each_header(parent: &mut Table, visit: &mut dyn FnMut(&mut Table)) {
    for table in parent.iter_mut().filter_map(|(_, item)| item.as_table_mut()) {
        if !table.is_implicit() && !table.is_dotted() {
            visit(table);
        }
        each_header(table, visit);
    }
}

fn change(path: &Path, edit: impl FnOnce(&mut DocumentMut, &Config) -> Result<()>) -> Result<()> {
    let failed = || format!("cannot write {}", path.display());
    let file = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = file.parent().map(PathBuf::from).with_context(failed)?;
    fs::create_dir_all(&folder).with_context(failed)?;
    // The file is replaced, so a lock on it would not hold. One on its folder leaves nothing behind.
    let lock = File::open(&folder).with_context(failed)?;
    lock.lock().with_context(failed)?;

    let saved = SavedText::read(&file)?;
    let config = parse::config(&saved.text, path.to_owned())?;
    let mut document: DocumentMut = saved.text.parse()?;
    edit(&mut document, &config)?;
    let text = document.to_string();
    parse::config(&text, path.to_owned()).context("the change was not made")?;

    let replace = || -> std::io::Result<()> {
        let mut new = tempfile::NamedTempFile::new_in(&folder)?;
        new.write_all(saved.in_same_form(&text).as_bytes())?;
        if let Ok(old) = fs::metadata(&file) {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.as_file().sync_all()?;
        new.persist(&file)?;
        lock.sync_all()
    };
    replace().with_context(failed)
}
