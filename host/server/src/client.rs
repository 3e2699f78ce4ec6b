//! Speaking to the client: responses, notifications, and the server's own requests.

use std::borrow::Cow;
use std::collections::HashMap;

use carrel_host::{AgentError, surrogates};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use crate::error::{Reply, RpcError};
use crate::method::{Call, calls};
use crate::output::{Output, Share};

calls! {
    mod own;

    /// No answer is wanted any more. Take the dialog down, or stop the model call.
    "$/cancelRequest" => cancel(id: u64);
}

/// A `result`, or an `error`.
type Outcome = Result<Box<RawValue>, Box<RawValue>>;

pub(crate) struct Client {
    pub(crate) output: Output,
    asked: Mutex<Asked>,
}

#[derive(Default)]
struct Asked {
    waiting: HashMap<u64, oneshot::Sender<Outcome>>,
    last_id: u64,
    has_gone: bool,
}

#[derive(Serialize)]
struct Envelope<'a, Params> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    method: &'a str,
    params: Params,
}

#[derive(Serialize)]
struct Response<'a> {
    jsonrpc: &'static str,
    id: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a RpcError>,
}

impl Client {
    pub(crate) fn new(output: Output) -> Client {
        Client { output, asked: Mutex::default() }
    }

    /// Gives the size of the message.
    fn send(&self, message: &impl Serialize, share: Option<&Share>) -> usize {
        let mut line = match serde_json::to_string(message) {
            Ok(line) => line,
            Err(error) => {
                tracing::error!("a message cannot be written as JSON: {error}");
                return 0;
            }
        };
        if let Cow::Owned(decoded) = surrogates::decode(&line) {
            line = decoded;
        }
        line.push('\n');
        let size = line.len();
        self.output.send(line.into_bytes(), share);
        size
    }

    pub(crate) fn respond(&self, id: Option<&RawValue>, reply: &Reply) {
        let result = reply.as_deref().ok();
        let error = reply.as_ref().err();
        self.send(&Response { jsonrpc: "2.0", id, result, error }, None);
    }

    pub(crate) fn notify(
        &self,
        method: &str,
        params: impl Serialize,
        share: Option<&Share>,
    ) -> usize {
        self.send(&Envelope { jsonrpc: "2.0", id: None, method, params }, share)
    }

    /// Asks the client something. Dropping the future tells it that no answer is wanted.
    pub(crate) async fn request(
        &self,
        method: &str,
        params: impl Serialize,
        share: &Share,
    ) -> Result<Box<RawValue>, AgentError> {
        let gone = || AgentError::failed("the agent has gone");
        let (sender, receiver) = oneshot::channel();
        let question = Question { client: self, id: self.expect(sender).ok_or_else(gone)? };
        self.send(&Envelope { jsonrpc: "2.0", id: Some(question.id), method, params }, Some(share));
        receiver.await.map_err(|_| gone())?.map_err(|error| {
            let error: Value = serde_json::from_str(error.get()).unwrap_or_default();
            let message = error["message"].as_str().unwrap_or("the agent failed");
            match error["data"]["kind"].as_str() {
                Some("unsupported") => AgentError::unsupported(message),
                _ => AgentError::failed(message),
            }
        })
    }

    fn expect(&self, sender: oneshot::Sender<Outcome>) -> Option<u64> {
        let asked = &mut *self.asked.lock();
        if asked.has_gone {
            return None;
        }
        asked.last_id += 1;
        asked.waiting.insert(asked.last_id, sender);
        Some(asked.last_id)
    }

    /// Takes a response. One that nobody waits for is the answer to a cancelled request.
    pub(crate) fn answered(&self, id: u64, outcome: Outcome) {
        if let Some(sender) = self.asked.lock().waiting.remove(&id) {
            drop(sender.send(outcome));
        }
    }

    /// Fails every request, now and from now on.
    pub(crate) fn hang_up(&self) {
        *self.asked.lock() = Asked { has_gone: true, ..Asked::default() };
    }
}

struct Question<'a> {
    client: &'a Client,
    id: u64,
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        let is_unanswered = self.client.asked.lock().waiting.remove(&self.id).is_some();
        if is_unanswered {
            let Call { method, params, .. } = own::cancel(self.id);
            self.client.notify(method, params, None);
        }
    }
}
