//! Changing the file. A change is made under a lock, lands whole or not at all, and keeps the
//! user's comments, line endings and symbolic link.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use carrel_host::{Grant, Grants};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::{Config, ExtensionConfig, FORMAT, parse};
use crate::saved_text::SavedText;

/// Adds extensions to the file at `path`, or updates those of their names. Their grants are added to any
/// that they have, and their limits are left alone.
pub(crate) fn add(path: &Path, entries: &[ExtensionConfig]) -> Result<()> {
    change(path, |document, config| {
        if document.to_string().trim().is_empty() {
            document["format"] = toml_edit::value(FORMAT);
        }
        for entry in entries {
            let old = config.extension(&entry.name).cloned().unwrap_or_default();
            write_entry(
                table_of(document, &entry.name)?,
                &old,
                entry,
                path.parent().unwrap_or(path),
            )?;
        }
        Ok(())
    })
}

fn write_entry(
    table: &mut dyn TableLike,
    old: &ExtensionConfig,
    new: &ExtensionConfig,
    folder: &Path,
) -> Result<()> {
    if old.source != new.source {
        let source = new.source.strip_prefix(folder).unwrap_or(&new.source);
        set(table, "source", Some(text_of(if source == "" { Path::new(".") } else { source })?));
    }
    if old.project != new.project {
        set(table, "project", new.project.as_deref().map(text_of).transpose()?);
    }
    set(table, "origin", new.origin.as_deref());
    set(table, "version", new.version.as_deref());
    if old.not_in != new.not_in {
        set(table, "not-in", (!new.not_in.is_empty()).then(|| Array::from_iter(&new.not_in)));
    }
    if old.only != new.only {
        set(table, "only", (!new.only.is_empty()).then(|| Array::from_iter(&new.only)));
    }
    if old.without_resources != new.without_resources {
        set(table, "resources", new.without_resources.then_some(false));
    }
    set(table, "digest", new.digest.map(|digest| digest.to_string()));
    extend(table, "allow", old.grants.allowed(), new.grants.allowed());
    extend(table, "deny", old.grants.denied(), new.grants.denied());
    Ok(())
}

/// Gives an extension's grants as they were, and as `edit` made them.
pub(crate) fn change_grants(
    path: &Path,
    name: &str,
    edit: impl FnOnce(Grants) -> Result<Grants>,
) -> Result<(Grants, Grants)> {
    change(path, |document, config| {
        let old = config.require(name)?.grants.clone();
        let new = edit(old.clone())?;
        let table = table_of(document, name)?;
        retain(table.get_mut("allow"), |it| {
            Grants::new().allow(it).allowed().iter().all(|it| new.allowed().contains(it))
        });
        retain(table.get_mut("deny"), |rule| new.denied().contains(&rule));
        extend(table, "allow", old.allowed(), new.allowed());
        extend(table, "deny", old.denied(), new.denied());
        if old.allowed_in_projects() != new.allowed_in_projects() {
            write_projects(table, &old, &new, path.parent().unwrap_or(path))?;
        }
        Ok((old, new))
    })
}

fn write_projects(
    table: &mut dyn TableLike,
    old: &Grants,
    new: &Grants,
    folder: &Path,
) -> Result<()> {
    if table.get("allow-in").is_none() {
        table.insert("allow-in", toml_edit::table());
    }
    let projects = table.get_mut("allow-in").and_then(Item::as_table_like_mut);
    let projects = projects.context("`allow-in` is not a table")?;
    for (key, list) in projects.iter_mut() {
        let project = parse::place(key.get(), folder);
        retain(Some(list), |it| {
            Grants::new()
                .allow_in(&project, it)
                .allowed_in_projects()
                .iter()
                .all(|it| new.allowed_in_projects().contains(it))
        });
    }
    for entry @ (project, grant) in new.allowed_in_projects() {
        if !old.allowed_in_projects().contains(entry) {
            extend(projects, text_of(project)?, &[], std::slice::from_ref(grant));
        }
    }
    Ok(())
}

fn table_of<'a>(document: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn TableLike> {
    let extensions = document.entry("extensions").or_insert_with(|| {
        let mut table = Table::new();
        table.set_implicit(true);
        Item::Table(table)
    });
    let new = match extensions {
        Item::Table(_) => toml_edit::table(),
        _ => toml_edit::value(toml_edit::InlineTable::new()),
    };
    extensions[name]
        .or_insert(new)
        .as_table_like_mut()
        .context("the extension's entry is not a table")
}

fn text_of(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))
}

/// Removes an extension, with the comments that are inside its table or directly above it.
pub(crate) fn remove(path: &Path, name: &str) -> Result<()> {
    change(path, |document, config| {
        config.require(name)?;
        let extensions = document.get_mut("extensions").and_then(Item::as_table_like_mut);
        if let Some(Item::Table(table)) = extensions.and_then(|extensions| extensions.remove(name))
        {
            keep_detached_comments(document, &table);
        }
        Ok(())
    })
}

fn retain(list: Option<&mut Item>, is_kept: impl Fn(Grant) -> bool) {
    let Some(list) = list.and_then(Item::as_array_mut) else { return };
    let first = list.get(0).and_then(|first| first.decor().prefix().cloned());
    list.retain(|value| value.as_str().and_then(|text| text.parse().ok()).is_none_or(&is_kept));
    // In a list on one line, only the later items have a space before them.
    if let Some(new) = list.get_mut(0).filter(|_| first.is_some_and(|it| it.as_str() == Some(""))) {
        new.decor_mut().set_prefix("");
    }
}

fn set(table: &mut dyn TableLike, key: &str, value: Option<impl Into<Value>>) {
    let Some(mut value) = value.map(Into::into) else { return drop(table.remove(key)) };
    let item = table.entry(key).or_insert(Item::None);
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

fn change<T>(path: &Path, edit: impl FnOnce(&mut DocumentMut, &Config) -> Result<T>) -> Result<T> {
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
    let outcome = edit(&mut document, &config)?;
    let text = document.to_string();
    parse::config(&text, path.to_owned()).context("the change was not made")?;

    saved.save(&file, &text).with_context(failed)?;
    Ok(outcome)
}
