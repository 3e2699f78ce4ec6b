//! The text of an `apply_patch` call, as the calls of Pi's that would change the same files.

use serde_json::{Value, json};

use super::PiCall;

/// Agents differ on whether an indented line can be a header. Gates are shown both readings, so that
/// neither hides a file, or what is written to it.
pub(super) fn calls(patch: &str) -> Vec<PiCall> {
    let mut calls = read(patch, |line| line);
    for call in read(patch, trim) {
        if !calls.contains(&call) {
            calls.push(call);
        }
    }
    calls
}

/// All that either Rust or JavaScript would trim.
fn trim(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}')
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Add,
    Delete,
    Update,
}

const HEADERS: [(&str, Action); 3] = [
    ("*** Add File:", Action::Add),
    ("*** Delete File:", Action::Delete),
    ("*** Update File:", Action::Update),
];

struct File<'a> {
    action: Action,
    path: &'a str,
    destinations: Vec<&'a str>,
    lines: Vec<&'a str>,
}

fn read(patch: &str, as_header: fn(&str) -> &str) -> Vec<PiCall> {
    let mut files: Vec<File<'_>> = Vec::new();
    for line in patch.lines() {
        let after = |start| as_header(line).strip_prefix(start).map(trim);
        let header = HEADERS.iter().find_map(|(start, action)| Some((*action, after(*start)?)));
        if let Some((action, path)) = header {
            files.push(File { action, path, destinations: Vec::new(), lines: Vec::new() });
        } else if let Some(file) = files.last_mut() {
            match after("*** Move to:") {
                Some(destination) => file.destinations.push(destination),
                None => file.lines.push(line),
            }
        }
    }
    files.iter().flat_map(File::calls).collect()
}

impl File<'_> {
    fn calls(&self) -> Vec<PiCall> {
        let written = text(&self.lines, &['+', ' ']);
        let write = |path: &str, content: &str| {
            PiCall::new("write", json!({"path": path, "content": content}))
        };
        let first = match self.action {
            Action::Add => write(self.path, &written),
            Action::Delete => write(self.path, ""),
            Action::Update => {
                PiCall::new("edit", json!({"path": self.path, "edits": self.edits()}))
            }
        };
        let moves = self.destinations.iter().map(|destination| write(destination, &written));
        std::iter::once(first).chain(moves).collect()
    }

    fn edits(&self) -> Vec<Value> {
        let hunks = self.lines.split(|line| line.starts_with("@@"));
        let texts = hunks.map(|hunk| (text(hunk, &['-', ' ']), text(hunk, &['+', ' '])));
        let changes = texts.filter(|(old, new)| old != new);
        changes.map(|(old, new)| json!({"oldText": old, "newText": new})).collect()
    }
}

/// The lines that have one of these marks, without it. An empty line is one of context.
fn text(lines: &[&str], marks: &[char]) -> String {
    let body = lines.iter().take_while(|line| !line.starts_with("*** End Patch"));
    let hidden = lines.iter().skip(body.clone().count()).filter(|line| !line.is_empty());
    let kept = body.chain(hidden).filter(|line| line.is_empty() || line.starts_with(marks));
    kept.flat_map(|line| [line.get(1..).unwrap_or_default(), "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(patch: &str) -> Value {
        calls(patch).into_iter().map(|call| json!([call.name, call.input])).collect()
    }

    #[test]
    fn each_file_of_a_patch_is_a_call() {
        let patch = "*** Begin Patch\n*** Add File: a.txt\n+one\n+two\n*** Delete File: b.txt\n\
            *** Update File: c.txt\n*** Move to: .env\n@@ fn main\n keep\n-old\n+new\n@@\n-gone\n\
            *** End of File\n*** End Patch\n\n";
        let edits = json!([
            {"oldText": "keep\nold\n", "newText": "keep\nnew\n"},
            {"oldText": "gone\n", "newText": ""},
        ]);
        let expected = json!([
            ["write", {"path": "a.txt", "content": "one\ntwo\n"}],
            ["write", {"path": "b.txt", "content": ""}],
            ["edit", {"path": "c.txt", "edits": edits}],
            ["write", {"path": ".env", "content": "keep\nnew\n"}],
        ]);
        assert_eq!(shown(patch), expected);
        assert_eq!(shown(&patch.replace('\n', "\r\n")), expected);
    }

    #[test]
    fn no_spelling_of_a_header_hides_a_file() {
        for header in ["*** Add File:.env", "\t *** Add File: .env ", "*** Add File: \u{feff}.env"]
        {
            let patch =
                format!("*** Begin Patch\n*** Add File: a\n+1\n{header}\n+2\n*** End Patch");
            let env = PiCall::new("write", json!({"path": ".env", "content": "2\n"}));
            assert!(calls(&patch).contains(&env), "{header:?}");
        }
    }

    #[test]
    fn an_indented_header_does_not_hide_what_follows_it() {
        let patch = "*** Update File: a\n *** Add File: b\n+secret\n";
        assert_eq!(shown(patch)[0][1]["edits"][0]["newText"], "*** Add File: b\nsecret\n");
    }
}
