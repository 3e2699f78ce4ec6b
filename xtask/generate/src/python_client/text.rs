//! Python's names and docstrings.

use heck::ToSnakeCase;

/// The `line-length` of ruff.toml. The formatter does not break a docstring's lines.
const LINE_LENGTH: usize = 100;
const QUOTES: &str = r#"""""#;
const KEYWORDS: &str = "and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while \
    with yield";

pub(super) fn is_identifier(name: &str) -> bool {
    name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && KEYWORDS.split(' ').all(|keyword| keyword != name)
}

/// The name of a method or a parameter.
pub(super) fn identifier(name: &str) -> String {
    let name = name.to_snake_case();
    if is_identifier(&name) { name } else { name + "_" }
}

/// Whole lines, `depth` blocks deep. Nothing if there is no text.
pub(super) fn docstring(text: &str, depth: usize) -> String {
    let indent = "    ".repeat(depth);
    let width = LINE_LENGTH - indent.len() - 2 * QUOTES.len();
    let text = text.trim().replace('\\', r"\\").replace(QUOTES, r#"\"\"\""#);
    let paragraphs: Vec<_> = text.split("\n\n").map(|it| wrap(it, width, &indent)).collect();
    match paragraphs.join(&format!("\n\n{indent}")) {
        body if body.is_empty() => body,
        body if body.contains('\n') => format!("{indent}{QUOTES}{body}\n{indent}{QUOTES}\n"),
        body if body.ends_with('"') => format!("{indent}{QUOTES}{body} {QUOTES}\n"),
        body => format!("{indent}{QUOTES}{body}{QUOTES}\n"),
    }
}

fn wrap(paragraph: &str, width: usize, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < width => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join(&format!("\n{indent}"))
}
