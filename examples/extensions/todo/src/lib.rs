//! Gives the model a to-do list, and the user `/todos`.
//!
//! Each change is an entry in the history, and the list is rebuilt from the current branch. So it
//! is right after a reload, a fork or a move in the tree, with no code for any of them.

use carrel_guest::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "tools.register": "to give the model the `todo` tool",
        "session.read": "to rebuild the list from the history",
        "session.write": "to store each change in the history",
        "ui": "for /todos",
    },
}

const ENTRY_TYPE: &str = "todo";

#[derive(Default, Serialize, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct Change {
    /// Empties the list first.
    clear: bool,
    /// Tasks to add.
    add: Vec<String>,
    /// The numbers of tasks that are now done.
    done: Vec<usize>,
}

struct Task {
    text: String,
    done: bool,
}

async fn activate(ctx: Context) -> Result {
    ctx.tool("todo", "Changes the to-do list and shows it. With no arguments, only shows it.")
        .label("To-do list")
        .prompt_snippet("Keep track of the steps of a long task")
        .sequential()
        .register(async |change: Change, ctx| {
            let mut tasks = rebuild(&ctx)?;
            apply(&mut tasks, &change)?;
            if change != Change::default() {
                ctx.append_entry(ENTRY_TYPE, &change)?;
            }
            Ok(render(&tasks))
        })?;
    ctx.command("todos", "Shows the to-do list")
        .register(async |_, ctx| ctx.notify(&render(&rebuild(&ctx)?)))
}

fn rebuild(ctx: &Context) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for change in ctx.custom_entries(ENTRY_TYPE)? {
        apply(&mut tasks, &change)?;
    }
    Ok(tasks)
}

fn apply(tasks: &mut Vec<Task>, change: &Change) -> Result {
    if change.clear {
        tasks.clear();
    }
    tasks.extend(change.add.iter().map(|text| Task { text: text.clone(), done: false }));
    for number in &change.done {
        let task = number.checked_sub(1).and_then(|index| tasks.get_mut(index));
        task.ok_or_else(|| format!("there is no task {number}, so nothing changed"))?.done = true;
    }
    Ok(())
}

fn render(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return "The list is empty.".to_owned();
    }
    let line = |(number, task): (usize, &Task)| {
        format!("{number}. [{}] {}", if task.done { 'x' } else { ' ' }, task.text)
    };
    (1..).zip(tasks).map(line).collect::<Vec<_>>().join("\n")
}
