//! Lines of input, from a terminal or from whatever standard input is.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, BufReader, Stdin};

use super::terminal::{Terminal, Typed};

/// Room for the largest value that an extension takes by default, twice over.
const LONGEST_LINE: usize = 64 << 20;

pub(crate) enum Input {
    Typed(Arc<Terminal>),
    Piped { reader: BufReader<Stdin>, partial: Vec<u8>, number: usize },
}

impl Input {
    pub(crate) fn new(terminal: Option<Arc<Terminal>>) -> Input {
        let piped =
            || Input::Piped { reader: BufReader::new(io::stdin()), partial: Vec::new(), number: 0 };
        terminal.map_or_else(piped, Input::Typed)
    }

    /// The number of the last line, unless a person typed it.
    pub(crate) fn number(&self) -> Option<usize> {
        if let Input::Piped { number, .. } = self { Some(*number) } else { None }
    }

    /// None at the end. Dropping the future loses nothing, if this is then called again.
    pub(crate) async fn next(&mut self) -> Result<Option<String>> {
        match self {
            Input::Typed(terminal) => Ok(match terminal.read_input().await {
                Typed::Line(line) => {
                    terminal.remember(&line);
                    Some(line)
                }
                Typed::Interrupt => Some(String::new()),
                Typed::End => None,
            }),
            Input::Piped { reader, partial, number } => {
                let room = LONGEST_LINE.saturating_sub(partial.len()) as u64;
                let read = reader.take(room).read_until(b'\n', partial).await;
                read.context("cannot read the input")?;
                let line = std::mem::take(partial);
                *number += 1;
                let most = LONGEST_LINE >> 20;
                ensure!(line.len() < LONGEST_LINE, "line {number} of the input is over {most} MiB");
                let Ok(line) = String::from_utf8(line) else {
                    bail!("line {number} of the input is not UTF-8 text; save it as UTF-8");
                };
                Ok(Some(line).filter(|line| !line.is_empty()))
            }
        }
    }
}
