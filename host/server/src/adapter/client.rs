//! What is said to an MCP client unasked: log lines, progress, and that the tools have changed.

#![expect(
    deprecated,
    reason = "MCP 2026-07-28 retires logging, and the versions served here have it"
)]

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use carrel_host::{Level, printable};
use parking_lot::Mutex;
use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam};
use rmcp::{Peer, RoleServer};
use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;

/// Lines that the client has yet to read. With this many, extensions wait.
const UNREAD_LINES: usize = 256;
/// Each partial result stands for all before it, so more than this can be dropped.
const UNREAD_PROGRESS: usize = 16;

pub(super) struct Client {
    /// There from the handshake on.
    connection: OnceLock<Connection>,
    least_level: Mutex<LoggingLevel>,
    tools_changed: Arc<Notify>,
    /// By the ids of the tool calls that are under way.
    progress: Mutex<HashMap<String, mpsc::Sender<Value>>>,
}

struct Connection {
    peer: Peer<RoleServer>,
    lines: mpsc::Sender<LoggingMessageNotificationParam>,
    /// A set aborts its task when it is dropped.
    _writer: JoinSet<()>,
}

/// The partial results of one tool call, until it is dropped.
pub(super) struct Progress<'a> {
    client: &'a Client,
    id: String,
    pub(super) partials: mpsc::Receiver<Value>,
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.client.progress.lock().remove(&self.id);
    }
}

impl Client {
    pub(super) fn new() -> Client {
        Client {
            connection: OnceLock::new(),
            least_level: Mutex::new(LoggingLevel::Info),
            tools_changed: Arc::default(),
            progress: Mutex::default(),
        }
    }

    pub(super) fn connect(&self, peer: &Peer<RoleServer>) {
        self.connection.get_or_init(|| {
            let (lines, unread) = mpsc::channel(UNREAD_LINES);
            let mut writer = JoinSet::new();
            writer.spawn(write(peer.clone(), unread, Arc::clone(&self.tools_changed)));
            Connection { peer: peer.clone(), lines, _writer: writer }
        });
    }

    pub(super) fn peer(&self) -> Option<&Peer<RoleServer>> {
        self.connection.get().map(|connection| &connection.peer)
    }

    pub(super) fn set_level(&self, level: LoggingLevel) {
        *self.least_level.lock() = level;
    }

    /// A warning also goes to standard error, which clients keep even if they ignore the log.
    pub(super) fn log(&self, logger: &str, level: Level, text: &str) {
        let level = match level {
            Level::Debug => LoggingLevel::Debug,
            Level::Info => LoggingLevel::Info,
            Level::Warning => LoggingLevel::Warning,
            _ => LoggingLevel::Error,
        };
        if level as u8 >= LoggingLevel::Warning as u8 {
            writeln!(std::io::stderr(), "[{logger}] {}", printable(text)).ok();
        }
        let is_wanted = level as u8 >= *self.least_level.lock() as u8;
        if let Some(connection) = self.connection.get().filter(|_| is_wanted) {
            let line = LoggingMessageNotificationParam::new(level, text.into()).with_logger(logger);
            connection.lines.try_send(line).ok();
        }
    }

    pub(super) async fn room(&self) {
        if let Some(connection) = self.connection.get() {
            connection.lines.reserve().await.ok();
        }
    }

    pub(super) fn announce_tools(&self) {
        self.tools_changed.notify_one();
    }

    pub(super) fn watch(&self, call_id: &str) -> Progress<'_> {
        let (sender, partials) = mpsc::channel(UNREAD_PROGRESS);
        self.progress.lock().insert(call_id.to_owned(), sender);
        Progress { client: self, id: call_id.to_owned(), partials }
    }

    pub(super) fn progress(&self, call_id: &str, partial: &Value) {
        if let Some(sender) = self.progress.lock().get(call_id) {
            sender.try_send(partial.clone()).ok();
        }
    }
}

async fn write(
    peer: Peer<RoleServer>,
    mut lines: mpsc::Receiver<LoggingMessageNotificationParam>,
    tools_changed: Arc<Notify>,
) {
    loop {
        let sent = tokio::select! {
            Some(line) = lines.recv() => peer.notify_logging_message(line).await,
            () = tools_changed.notified() => peer.notify_tool_list_changed().await,
        };
        if let Err(error) = sent {
            tracing::debug!("a notification was not sent: {error}");
        }
    }
}
