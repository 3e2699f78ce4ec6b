//! From TOML to a [`Config`]. Every error names its line.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use carrel_contract::profile::Profile;
use carrel_host::{Digest, Grant, Grants, Limit, Limits, single_line};
use toml_edit::{Document, Item, Key, Value};
use toml_parser::parser::{RecursionGuard, parse_document};
use toml_parser::{ParseError, Source};

use super::{Config, ExtensionConfig, FORMAT, check_name};
use crate::text::suggestion;

const TOP_KEYS: &[&str] =
    &["format", "max-instances", "memory-budget", "cache-size", "limits", "extensions"];
const EXTENSION_KEYS: &[&str] = &[
    "source",
    "allow",
    "deny",
    "required",
    "digest",
    "limits",
    "confine",
    "project",
    "allow-in",
    "origin",
    "version",
    "not-in",
    "only",
    "resources",
];
/// Far deeper than anything that the format has.
const DEEPEST: u32 = 32;

struct Mistake {
    span: Option<Range<usize>>,
    message: String,
}

/// A key and its value.
#[derive(Clone, Copy)]
struct Field<'a> {
    key: &'a Key,
    item: &'a Item,
}

/// Reads `text` as the content of the file at `path`.
pub(super) fn config(text: &str, path: PathBuf) -> Result<Config> {
    let mut config = Config { path, ..Config::default() };
    let outcome = document(text).and_then(|document| top_level(document.as_item(), &mut config));
    let Err(Mistake { span, message }) = outcome else { return Ok(config) };
    let before = text.bytes().take(span.map_or(0, |span| span.start));
    let line = before.filter(|&byte| byte == b'\n').count() + 1;
    let is_pasted = text.lines().nth(line - 1).is_some_and(|line| line.contains('\u{a0}'));
    let hint = if is_pasted { " (the line has a non-breaking space)" } else { "" };
    Err(anyhow!("{}: line {line}: {}{hint}", config.path.display(), single_line(&message)))
}

/// Syntax is checked first, because `toml_edit` reads on past a mistake and can then panic.
fn document(text: &str) -> Result<Document<&str>, Mistake> {
    let tokens = Source::new(text).lex().into_vec();
    let mut mistake = None::<ParseError>;
    parse_document(&tokens, &mut RecursionGuard::new(&mut (), DEEPEST), &mut mistake);
    if let Some(mistake) = mistake {
        let span = mistake.unexpected().or(mistake.context()).map(|span| span.start()..span.end());
        let message = format!("this is not TOML: {}", mistake.description());
        return Err(Mistake { span, message });
    }
    Document::parse(text)
        .map_err(|error| Mistake { span: error.span(), message: error.message().to_owned() })
}

fn top_level(root: &Item, config: &mut Config) -> Result<(), Mistake> {
    // First, because a newer format may well have keys that this one lacks.
    if let Some(format) = fields(root).find(|field| field.key.get() == "format")
        && format.item.as_integer() != Some(FORMAT)
    {
        if !format.item.is_integer() {
            return Err(format.expected("a whole number, without quotes"));
        }
        let message =
            format!("this Carrel reads only `format = {FORMAT}`; a newer one may be needed");
        return Err(format.mistake(message));
    }
    let folder = config.path.parent().unwrap_or(Path::new("/"));
    for field in fields(root) {
        match field.key.get() {
            "format" => {}
            "max-instances" => {
                let count = field.item.as_integer().and_then(|count| count.try_into().ok());
                let count = count.filter(|&count| count > 0);
                config.max_instances =
                    Some(count.ok_or_else(|| field.expected("a number above 0"))?);
            }
            "memory-budget" => config.memory_budget = Some(field.size()?),
            "cache-size" => config.cache_size = Some(field.size()?),
            "limits" => config.limits = limits(field)?,
            "extensions" => {
                for field in field.table("[extensions.NAME]")? {
                    config.extensions.push(extension(field, folder)?);
                }
            }
            key if EXTENSION_KEYS.contains(&key) => {
                return Err(field.mistake(format!("`{key}` belongs under `[extensions.NAME]`")));
            }
            _ => return Err(field.unknown(TOP_KEYS)),
        }
    }
    Ok(())
}

fn extension(table: Field<'_>, folder: &Path) -> Result<ExtensionConfig, Mistake> {
    let name = table.key.get();
    check_name(name).map_err(|rule| table.mistake(rule))?;
    let mut extension =
        ExtensionConfig { name: name.to_owned(), is_stored: true, ..ExtensionConfig::default() };
    for field in table.table(&format!("[extensions.{}]", Key::new(name)))? {
        match field.key.get() {
            "source" => extension.source = source(field, folder)?,
            "allow" => {
                extension.grants = grants(field)?.into_iter().fold(extension.grants, Grants::allow);
            }
            "deny" => {
                extension.grants = grants(field)?.into_iter().fold(extension.grants, Grants::deny);
            }
            "allow-in" => {
                for field in field.table(&format!("[extensions.{}.allow-in]", Key::new(name)))? {
                    let project = place(field.key.get(), folder);
                    for grant in grants(field)? {
                        extension.grants = extension.grants.allow_in(&project, grant);
                    }
                }
            }
            "project" => extension.project = Some(source(field, folder)?),
            "origin" => extension.origin = Some(field.text()?),
            "version" => extension.version = Some(field.text()?),
            "not-in" => extension.not_in = agents(field)?,
            "only" => extension.only = field.texts()?,
            "resources" => extension.without_resources = !field.boolean()?,
            "required" => extension.required = Some(field.boolean()?),
            "confine" => extension.unconfined = !field.boolean()?,
            "digest" => extension.digest = Some(digest(field)?),
            "limits" => extension.limits = limits(field)?,
            _ => return Err(field.unknown(EXTENSION_KEYS)),
        }
    }
    if extension.source.as_os_str().is_empty() {
        return Err(table.mistake(format!("`{name}` has no source; add `source = \"PATH\"`")));
    }
    Ok(extension)
}

fn source(field: Field<'_>, folder: &Path) -> Result<PathBuf, Mistake> {
    let text = field.item.as_str().filter(|text| !text.is_empty());
    let text = text.ok_or_else(|| field.expected("a path in quotes"))?;
    Ok(place(text, folder))
}

/// The path that `text` stands for in a configuration that is in `folder`.
pub(super) fn place(text: &str, folder: &Path) -> PathBuf {
    match text.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => folder.join(text).components().collect(),
    }
}

fn digest(field: Field<'_>) -> Result<Digest, Mistake> {
    let digest = field.item.as_str().and_then(|text| text.parse().ok());
    digest.ok_or_else(|| field.expected("\"sha256:\" and 64 hexadecimal digits"))
}

fn agents(field: Field<'_>) -> Result<Vec<String>, Mistake> {
    let names = field.texts()?;
    match names.iter().find_map(|name| Profile::named(name).err()) {
        Some(error) => Err(field.mistake(error.to_string())),
        None => Ok(names),
    }
}

fn grants(field: Field<'_>) -> Result<Vec<Grant>, Mistake> {
    let expected = || field.expected("a list such as [\"ui\", \"fs.read=.\"]");
    let grant = |value: &Value| {
        let parsed = value.as_str().ok_or_else(expected)?.parse::<Grant>();
        parsed.map_err(|error| Mistake { span: value.span(), message: error.to_string() })
    };
    field.item.as_array().ok_or_else(expected)?.iter().map(grant).collect()
}

fn limits(table: Field<'_>) -> Result<Limits, Mistake> {
    table.table("[limits]")?.try_fold(Limits::new(), |limits, field| {
        let limit: Limit = field.key.get().parse().map_err(|error| field.mistake(error))?;
        let text = match field.item.as_value() {
            Some(Value::String(text)) => text.value().clone(),
            Some(Value::Integer(number)) => number.value().to_string(),
            _ => return Err(field.expected("a whole number, or one with its unit in quotes")),
        };
        Ok(limits.with(limit, limit.parse_value(&text).map_err(|error| field.mistake(error))?))
    })
}

fn fields(item: &Item) -> impl Iterator<Item = Field<'_>> {
    item.as_table_like().into_iter().flat_map(|table| {
        let pairs = table.iter().filter_map(|(name, _)| table.get_key_value(name));
        pairs.map(|(key, item)| Field { key, item })
    })
}

impl<'a> Field<'a> {
    fn table(self, header: &str) -> Result<impl Iterator<Item = Field<'a>> + use<'a>, Mistake> {
        if !self.item.is_table_like() {
            return Err(self.expected(&format!("a table, under a line such as `{header}`")));
        }
        Ok(fields(self.item))
    }

    fn size(self) -> Result<u64, Mistake> {
        let size = self.item.as_str().and_then(|text| Limit::Memory.parse_value(text).ok());
        size.ok_or_else(|| self.expected("like \"8GiB\""))
    }

    fn text(self) -> Result<String, Mistake> {
        self.item.as_str().map(str::to_owned).ok_or_else(|| self.expected("text in quotes"))
    }

    fn texts(self) -> Result<Vec<String>, Mistake> {
        let texts = self
            .item
            .as_array()
            .and_then(|list| list.iter().map(|it| it.as_str().map(str::to_owned)).collect());
        texts.ok_or_else(|| self.expected("a list such as [\"index.ts\"]"))
    }

    fn boolean(self) -> Result<bool, Mistake> {
        self.item.as_bool().ok_or_else(|| self.expected("true or false, without quotes"))
    }

    fn expected(self, what: &str) -> Mistake {
        self.mistake(format!("`{}` must be {what}", self.key.get()))
    }

    fn unknown(self, known: &[&str]) -> Mistake {
        let key = &*single_line(self.key.get());
        let hint = suggestion(key, known.iter().copied());
        self.mistake(format!("there is no key `{key}` here{hint}"))
    }

    fn mistake(self, message: impl Display) -> Mistake {
        Mistake { span: self.key.span().or(self.item.span()), message: message.to_string() }
    }
}
