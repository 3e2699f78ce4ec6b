//! Reading tool results from Codex's own record of a session, since it has no hook for some of them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use carrel_host::{Error, ToolCall};
use serde_json::{Value, json};

use super::Hooked;

/// Codex writes its record on another thread, which may be a moment behind.
const PAUSE: Duration = Duration::from_millis(20);
const MOST_PAUSES: usize = 50;

/// The files of a session and its subagents, each with how far it has been read.
#[derive(Default)]
pub(super) struct Transcript {
    files: HashMap<PathBuf, u64>,
    calls: Unanswered,
}

/// The calls that have been read, until their results are.
#[derive(Default)]
struct Unanswered(HashMap<String, ToolCall>);

/// The session that this transcript's was forked from, which its first line names.
pub(super) fn forked_from(path: &Value) -> Option<String> {
    let first = BufReader::new(File::open(path.as_str()?).ok()?).lines().next()?.ok()?;
    let record: Value = serde_json::from_str(&first).ok()?;
    record["payload"]["forked_from_id"].as_str().map(str::to_owned)
}

impl Transcript {
    pub(super) fn locate(&mut self, path: &Value) {
        if let Some(path) = path.as_str().filter(|path| !path.is_empty()) {
            self.files.entry(path.into()).or_default();
        }
    }

    /// Gives the results that no answer of the model's follows, since those have yet to be sent. After an
    /// interruption, they may be from before the session was resumed.
    fn read(&mut self) -> io::Result<Vec<(ToolCall, Value)>> {
        let mut all = Vec::new();
        for (path, offset) in &mut self.files {
            let mut file = match File::open(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                file => BufReader::new(file?),
            };
            let is_first = *offset == 0;
            file.seek(SeekFrom::Start(*offset))?;
            let mut results = Vec::new();
            let mut line = Vec::new();
            while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                *offset += line.len() as u64;
                let mut record: Value = serde_json::from_slice(&line).unwrap_or_default();
                line.clear();
                if record["type"] == "response_item" {
                    let item = record["payload"].take();
                    let is_call = item["name"].is_string() && item["output"].is_null();
                    if is_first && (is_call || item["role"] == "assistant") {
                        results.clear();
                    }
                    results.extend(self.calls.take_in(item));
                }
            }
            all.append(&mut results);
        }
        Ok(all)
    }
}

impl Unanswered {
    fn take_in(&mut self, mut item: Value) -> Option<(ToolCall, Value)> {
        let id = item["call_id"].as_str()?.to_owned();
        if let Some(output) = item.get_mut("output") {
            let call =
                self.0.remove(&id).unwrap_or_else(|| ToolCall::new(id, "unknown", json!({})));
            return Some((call, output.take()));
        }
        let arguments = item["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
        let arguments = arguments.filter(Value::is_object);
        let arguments = arguments.unwrap_or_else(|| json!({"command": item["input"]}));
        let call = match item["name"].as_str()? {
            "exec_command" | "write_stdin" => ToolCall::new(
                &id,
                "Bash",
                json!({"command": arguments["cmd"].as_str().unwrap_or_default()}),
            ),
            name => ToolCall::new(&id, name, arguments),
        };
        self.0.insert(id, call);
        None
    }
}

impl Hooked {
    /// The results that Codex has recorded since the last time.
    pub(super) async fn unread_results(&self) -> Result<Vec<(ToolCall, Value)>, Error> {
        let unreadable = |error| Error::Setup(format!("cannot read Codex's transcript: {error}"));
        let mut transcript = self.transcript.lock().await;
        let mut awaited: Vec<ToolCall> = self.calls.lock().running.drain(..).collect();
        if !self.has_filters() {
            transcript.files.clear();
            return Ok(Vec::new());
        }
        if transcript.files.is_empty() {
            if awaited.iter().any(|call| call.name == "Bash") {
                self.hold("a command's output passed no filter, and this session has no transcript to check")?;
            }
            return Ok(Vec::new());
        }
        let mut results = Vec::new();
        for _ in 0..MOST_PAUSES {
            results.extend(transcript.read().map_err(unreadable)?);
            awaited.retain(|call| results.iter().all(|(other, _)| other.id != call.id));
            if awaited.is_empty() {
                break;
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(results)
    }
}
