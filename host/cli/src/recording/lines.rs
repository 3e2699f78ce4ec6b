//! JSON lines as JavaScript writes them and as editors save them.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use carrel_host::surrogates;
use serde_json::{Map, Value};

/// The longest string that Node can hold, and a bound on what a file of another kind costs.
const LONGEST_LINE: u64 = 512 << 20;

pub(super) struct JsonLines<R> {
    input: R,
    buffer: Vec<u8>,
    number: usize,
}

/// A line that is not blank.
pub(super) struct JsonLine {
    /// Counted from 1.
    pub(super) number: usize,
    pub(super) text: String,
}

impl<R: BufRead> JsonLines<R> {
    pub(super) fn new(input: R) -> JsonLines<R> {
        JsonLines { input, buffer: Vec::new(), number: 0 }
    }

    pub(super) fn next(&mut self) -> Result<Option<JsonLine>> {
        loop {
            self.buffer.clear();
            let length =
                (&mut self.input).take(LONGEST_LINE).read_until(b'\n', &mut self.buffer)?;
            if length == 0 {
                return Ok(None);
            }
            self.number += 1;
            let line = self.number;
            let most = LONGEST_LINE >> 20;
            ensure!((length as u64) < LONGEST_LINE, "line {line}: the line is over {most} MiB");
            // As in Pi, a byte that is not UTF-8 becomes the replacement character.
            let text = String::from_utf8_lossy(&self.buffer);
            let text = text.trim_start_matches('\u{feff}').trim_ascii_end();
            if !text.is_empty() {
                return Ok(Some(JsonLine { number: line, text: surrogates::encode(text).into() }));
            }
        }
    }
}

impl JsonLine {
    /// Fails with what is wrong with the line.
    pub(super) fn object(&self) -> Result<Map<String, Value>, String> {
        match serde_json::from_str(&self.text) {
            Ok(Value::Object(fields)) => Ok(fields),
            Ok(_) => Err("expected a JSON object".to_owned()),
            Err(error) if error.is_eof() => Err("the line is cut off".to_owned()),
            // Neither byte of its byte order mark is UTF-8, and every other one that follows is 0.
            Err(_) if self.text.starts_with("\u{fffd}\u{fffd}") && self.text.contains('\0') => {
                Err("the file is UTF-16; save it as UTF-8".to_owned())
            }
            Err(error) => {
                let text = error.to_string();
                let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
                Err(format!("bad JSON at column {}: {cause}", error.column()))
            }
        }
    }
}
