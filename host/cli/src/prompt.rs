//! Asking whoever runs a command, and showing that it is at work.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::text::say;

/// Gives the answer in lower case. At the end of the input it is empty.
pub(crate) fn ask(question: &str) -> Result<String> {
    write!(io::stdout(), "{question}")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !question.is_empty() && (!io::stdin().is_terminal() || answer.is_empty()) {
        say("");
    }
    Ok(answer.trim_start_matches('\u{feff}').trim().to_lowercase())
}

pub(crate) fn confirm(question: &str) -> Result<bool> {
    Ok(matches!(ask(&format!("{question} [y/N] "))?.as_str(), "y" | "yes"))
}

/// A bar of so many steps, or a spinner. It shows only on a terminal, and until it is dropped.
pub(crate) fn progress(message: impl Into<String>, steps: Option<usize>) -> ProgressBar {
    let (bar, template) = match steps {
        Some(steps) => {
            (ProgressBar::new(steps as u64), "{bar:24} {pos}/{len} {elapsed} {wide_msg}")
        }
        None => (ProgressBar::new_spinner(), "{spinner} {elapsed} {wide_msg}"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    let bar =
        bar.with_style(style).with_message(message.into()).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
