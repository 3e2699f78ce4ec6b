//! JSON lines as JavaScript writes them and as editors save them.

use std::io::{BufRead, Read};

use serde_json::{Map, Value};

use super::ReadError;

/// Far above a message with several images, and a bound on what a file of another kind costs.
const LONGEST_LINE: u64 = 256 << 20;

pub(super) struct Lines<R> {
    input: R,
    buffer: Vec<u8>,
    number: usize,
    cut_off: Option<usize>,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(input: R) -> Lines<R> {
        Lines { input, buffer: Vec::new(), number: 0, cut_off: None }
    }

    /// The next line's object. A last line that is cut off counts as the end.
    pub(super) fn next_object(&mut self) -> Result<Option<Map<String, Value>>, ReadError> {
        if !self.advance()? {
            return Ok(None);
        }
        replace_lone_surrogates(&mut self.buffer);
        match serde_json::from_slice(self.buffer.trim_ascii_end()) {
            Ok(Value::Object(fields)) => Ok(Some(fields)),
            Ok(_) => Err(self.damaged("expected a JSON object")),
            Err(error) if error.is_eof() => {
                let (line, damage) =
                    (self.number, self.damaged("the line ends before its JSON does"));
                if self.advance()? {
                    return Err(damage);
                }
                (self.number, self.cut_off) = (line, Some(line));
                Ok(None)
            }
            Err(error) => {
                let text = error.to_string();
                let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
                Err(self.damaged(format!("bad JSON at column {}: {cause}", error.column())))
            }
        }
    }

    pub(super) fn cut_off(&self) -> Option<usize> {
        self.cut_off
    }

    /// An error about the line read last.
    pub(super) fn damaged(&self, problem: impl Into<String>) -> ReadError {
        ReadError::Damaged { line: self.number, problem: problem.into() }
    }

    /// Moves to the next line that is not blank.
    fn advance(&mut self) -> Result<bool, ReadError> {
        loop {
            self.buffer.clear();
            let length =
                (&mut self.input).take(LONGEST_LINE).read_until(b'\n', &mut self.buffer)?;
            if length == 0 {
                return Ok(false);
            }
            self.number += 1;
            if length as u64 == LONGEST_LINE {
                return Err(self.damaged(format!("the line is over {} MiB", LONGEST_LINE >> 20)));
            }
            match self.buffer[..] {
                [0xEF, 0xBB, 0xBF, ..] => drop(self.buffer.drain(..3)),
                [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
                    return Err(self.damaged("the file is UTF-16; save it as UTF-8"));
                }
                _ => {}
            }
            if !self.buffer.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
    }
}

/// JavaScript writes half of a surrogate pair where a tool's output was cut inside an emoji. Rust
/// has no such string, so the half becomes the replacement character.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| rest.iter().position(|&b| b == b'\\')) {
        at += offset;
        at += match (unit_at(json, at), unit_at(json, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                json[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
}
