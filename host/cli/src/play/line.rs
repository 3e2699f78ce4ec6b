//! The lines that `carrel run` takes.

use std::time::Duration;

use carrel_host::ToolResult;
use serde_json::Value;

use crate::text::suggestion;

pub(crate) const HELP: &str = "\
/NAME ARGS        run an extension's command
:tool NAME JSON   one turn with that tool call: gates first, then the tool if an extension has it
:name TEXT        rename the session; with no text, clear the name
:compact [TEXT]   compact the history, with instructions for the summary
:reload           start the extensions afresh, from their files
:new              leave for an empty session
:fork             leave for a copy of this session
:switch ID        leave for an earlier session, or for an empty one with that id
:wait MS          let timers run
:help             list these
anything else     a prompt: one turn with no tool call";

const DIRECTIVES: [&str; 9] =
    [":tool", ":name", ":compact", ":reload", ":new", ":fork", ":switch", ":wait", ":help"];

/// One line of input.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Line {
    Command {
        name: String,
        arguments: String,
    },
    /// A `result` stands for the tool's own, which is then not run.
    Tool {
        name: String,
        input: Value,
        result: Option<Box<ToolResult>>,
    },
    Name(String),
    Compact(Option<String>),
    Reload,
    New,
    Fork,
    Switch(String),
    Wait(Duration),
    Help,
    Prompt(String),
}

impl Line {
    /// A blank line is none. An error says how to write the line.
    pub(crate) fn parse(text: &str) -> Result<Option<Line>, String> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let (word, rest) = first_word(text);
        let names = |mark: char| word.strip_prefix(mark).filter(|name| is_name(name));
        if let Some(name) = names('/') {
            return Ok(Some(Line::Command { name: name.to_owned(), arguments: rest.to_owned() }));
        }
        if names(':').is_some() {
            return directive(word, rest).map(Some);
        }
        Ok((!text.is_empty()).then(|| Line::Prompt(text.to_owned())))
    }
}

/// Leaves a path such as `/etc/hosts`, and a smiley, to be prompts.
fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphanumeric() || first == '_') && !name.contains('/')
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

fn directive(word: &str, rest: &str) -> Result<Line, String> {
    Ok(match (word, rest) {
        (":tool", _) => tool(rest)?,
        (":name", _) => Line::Name(rest.to_owned()),
        (":compact", _) => Line::Compact((!rest.is_empty()).then(|| rest.to_owned())),
        (":reload", "") => Line::Reload,
        (":new", "") => Line::New,
        (":fork", "") => Line::Fork,
        (":help", _) => Line::Help,
        (":reload" | ":new" | ":fork", _) => {
            return Err(format!("`{word}` takes nothing after it"));
        }
        (":switch", "") => return Err("`:switch` needs a session's id, as in `:switch two`".into()),
        (":switch", _) => Line::Switch(rest.to_owned()),
        (":wait", _) => match rest.parse::<u32>() {
            Ok(milliseconds) => Line::Wait(Duration::from_millis(milliseconds.into())),
            Err(_) => return Err("`:wait` needs milliseconds, as in `:wait 500`".into()),
        },
        _ => {
            let hint = suggestion(word, DIRECTIVES.into_iter());
            return Err(format!("there is no `{word}`{hint}"));
        }
    })
}

fn tool(text: &str) -> Result<Line, String> {
    const EXAMPLE: &str = r#"write it like `:tool bash {"command":"ls"}`"#;
    let (name, json) = first_word(text);
    if name.is_empty() || name.contains('{') {
        return Err(format!("`:tool` needs a tool's name; {EXAMPLE}"));
    }
    match serde_json::from_str(if json.is_empty() { "{}" } else { json }) {
        Ok(input @ Value::Object(_)) => {
            Ok(Line::Tool { name: name.to_owned(), input, result: None })
        }
        Ok(_) => Err(format!("the arguments of `{name}` are not a JSON object; {EXAMPLE}")),
        Err(error) => {
            let cause = error.to_string().replace(" at line 1 column ", " at their column ");
            Err(format!("the arguments of `{name}` are not JSON ({cause}); {EXAMPLE}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn line(text: &str) -> Line {
        Line::parse(text).unwrap().unwrap()
    }

    #[test]
    fn only_what_looks_like_a_name_is_a_command_or_directive() {
        let command = Line::Command { name: "todo:2".into(), arguments: "add  milk".into() };
        assert_eq!(line("\u{feff} /todo:2\tadd  milk\r"), command);
        for prompt in ["/etc/hosts is empty", ":) hello", "/", "tool bash"] {
            assert_eq!(line(prompt), Line::Prompt(prompt.into()));
        }
        assert_eq!(Line::parse(" \r"), Ok(None));
    }

    #[test]
    fn a_tool_without_arguments_gets_an_empty_object() {
        assert_eq!(
            line(":tool list"),
            Line::Tool { name: "list".into(), input: json!({}), result: None }
        );
    }

    #[test]
    fn help_lists_every_directive() {
        assert!(DIRECTIVES.iter().all(|word| HELP.lines().any(|line| line.starts_with(word))));
    }
}
