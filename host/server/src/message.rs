//! Reading the client's bytes as messages. There is no I/O here, and no value is parsed further
//! than it has to be.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::BufRead;

use carrel_contract::surrogates;
use serde_json::value::RawValue;

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const INVALID_PARAMS: i32 = -32602;

#[derive(Debug)]
pub(crate) enum Message {
    /// A request, or without an `id` a notification. Its `params` are an object.
    Call { id: Option<Box<RawValue>>, method: String, params: Box<RawValue> },
    /// The `result` or `error` of a request that the server made.
    Response { id: u64, outcome: Result<Box<RawValue>, Box<RawValue>> },
    /// What to answer a line with that is neither.
    Malformed { id: Option<Box<RawValue>>, code: i32, message: String },
}

/// Cuts a stream into lines, however it arrives, and never keeps more than one.
pub(crate) struct Reader {
    longest: usize,
    line: Vec<u8>,
    is_oversized: bool,
}

impl Reader {
    /// `longest` is the most bytes that a line may have before its line feed.
    pub(crate) fn new(longest: usize) -> Reader {
        Reader { longest, line: Vec::new(), is_oversized: false }
    }

    /// Takes bytes from the front of `input`, up to the end of one line. Gives nothing if that
    /// line is blank or has not ended.
    pub(crate) fn read(&mut self, input: &mut &[u8]) -> Option<Message> {
        let whole = *input;
        let taken = &whole[..input.skip_until(b'\n').unwrap_or_default()];
        let part = taken.strip_suffix(b"\n").unwrap_or(taken);
        let has_ended = part.len() < taken.len();
        if self.is_oversized || self.line.len() + part.len() > self.longest {
            self.line = Vec::new();
            self.is_oversized = true;
        } else if has_ended && self.line.is_empty() {
            return parse(part);
        } else {
            self.line.extend_from_slice(part);
        }
        if has_ended { self.finish() } else { None }
    }

    /// Ends the line that is open, as the end of the input does.
    pub(crate) fn finish(&mut self) -> Option<Message> {
        if std::mem::take(&mut self.is_oversized) {
            let message = format!("a message may have at most {} bytes", self.longest);
            return Some(Message::Malformed { id: None, code: INVALID_REQUEST, message });
        }
        parse(&std::mem::take(&mut self.line))
    }
}

#[derive(serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

fn parse(line: &[u8]) -> Option<Message> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return None;
    }
    let line = match str::from_utf8(line) {
        Ok(line) => surrogates::encode(line),
        Err(error) => return Some(not_json(error)),
    };
    Some(match serde_json::from_str(&line) {
        Ok(members) => classify(&members),
        Err(_) => match serde_json::from_str::<&RawValue>(&line) {
            Ok(_) => invalid(None, "a message must be one JSON object; batches are not supported"),
            Err(error) => not_json(error),
        },
    })
}

fn not_json(error: impl std::fmt::Display) -> Message {
    let message = format!("the line is not JSON: {error}");
    Message::Malformed { id: None, code: PARSE_ERROR, message }
}

fn classify(members: &BTreeMap<Name<'_>, &RawValue>) -> Message {
    let member = |name| members.get(&Name(Cow::Borrowed(name))).copied();
    let is_current = member("jsonrpc").is_some_and(|version| version.get() == r#""2.0""#);
    let [id, result, error] = ["id", "result", "error"].map(member);
    let is_response = member("method").is_none() && (result.is_some() || error.is_some());

    let is_id = |id: &RawValue| matches!(id.get().as_bytes(), [b'"' | b'-' | b'0'..=b'9', ..]);
    if id.is_some_and(|id| !is_id(id)) {
        return invalid(None, "`id` must be a string or a number");
    }
    // The id of a response is the server's. An error with it would answer some other request.
    let own_id = id.filter(|_| !is_response).map(RawValue::to_owned);
    if !is_current {
        return invalid(own_id, r#"a message needs `"jsonrpc": "2.0"`"#);
    }
    if is_response {
        let Some(id) = id.and_then(|id| id.get().parse().ok()) else {
            return invalid(None, "a response needs the `id` of the server's request");
        };
        let outcome = match error.filter(|error| error.get() != "null") {
            Some(error) => Err(error.to_owned()),
            None => Ok(result.unwrap_or(RawValue::NULL).to_owned()),
        };
        return Message::Response { id, outcome };
    }
    let Some(Ok(method)) = member("method").map(|method| serde_json::from_str(method.get())) else {
        return invalid(own_id, "a message needs a string `method`, a `result` or an `error`");
    };
    let params = match member("params").filter(|params| params.get() != "null") {
        Some(params) => params.to_owned(),
        None => RawValue::from_string("{}".to_owned()).unwrap_or_default(),
    };
    if !params.get().starts_with('{') {
        let message = "`params` must be an object".to_owned();
        return Message::Malformed { id: own_id, code: INVALID_PARAMS, message };
    }
    Message::Call { id: own_id, method, params }
}

fn invalid(id: Option<Box<RawValue>>, message: &str) -> Message {
    Message::Malformed { id, code: INVALID_REQUEST, message: message.to_owned() }
}
