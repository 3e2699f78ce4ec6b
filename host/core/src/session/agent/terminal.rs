//! The agent's terminal, for an agent that lets extensions draw.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use carrel_contract::error::AgentError;
use serde_json::Value;

use crate::types::{TerminalChange, TerminalEvent, TerminalQuestion};

/// Shows what extensions draw, and sends them the user's keys.
///
/// The host has checked each grant, bounded each frame and cleaned its text. Three things are left to
/// the agent: to clip a frame to its view, to show whose it is, and to give the user a way out of it.
#[async_trait]
pub trait Terminal: Send + Sync + 'static {
    /// Carries out a change. It runs inside a guest's call, and must not block.
    fn change(&self, client: &TerminalClient, change: TerminalChange);

    /// Answers a question, after the changes that came before it.
    async fn answer(
        &self,
        client: &TerminalClient,
        question: TerminalQuestion,
    ) -> Result<Value, AgentError>;
}

/// One instance of an extension, as the terminal sees it. A reload or a restart makes another.
#[derive(Clone)]
pub struct TerminalClient {
    id: u64,
    extension: Arc<str>,
    deliver: Arc<dyn Fn(TerminalEvent) + Send + Sync>,
}

impl TerminalClient {
    pub(crate) fn new(
        extension: &str,
        deliver: impl Fn(TerminalEvent) + Send + Sync + 'static,
    ) -> TerminalClient {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Relaxed) + 1;
        TerminalClient { id, extension: extension.into(), deliver: Arc::new(deliver) }
    }

    /// No other client in the process has it.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The user's name for the extension.
    pub fn extension(&self) -> &str {
        &self.extension
    }

    /// Queues an event, and never waits. One for a view that has closed is dropped, and so is one
    /// that finds the queue full.
    pub fn send(&self, event: TerminalEvent) {
        (self.deliver)(event);
    }
}

impl fmt::Debug for TerminalClient {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("TerminalClient");
        fields.field("id", &self.id).field("extension", &self.extension).finish_non_exhaustive()
    }
}
