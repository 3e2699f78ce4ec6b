//! The client as a session's [`Terminal`], and the `terminal/` methods.

use std::collections::HashMap;
use std::sync::Arc;

use carrel_host::{
    AgentError, Error, Terminal, TerminalChange, TerminalClient, TerminalEvent, TerminalQuestion,
    async_trait,
};
use parking_lot::Mutex;
use serde_json::Value;

use crate::channel::Channel;
use crate::error::RpcError;
use crate::method::{calls, methods};

/// A client has a terminal if it answers this.
pub(crate) const ASK: &str = "agent/askTerminal";

calls! {
    mod own;

    /// An extension's instance does something to the terminal. It is sent only if `answers` has
    /// `askTerminal`.
    "agent/changeTerminal" => change(
        extension: &str,
        /// Names the instance, from its `attach` to its `detach`.
        client: &str,
        change: TerminalChange,
    );
    /// An extension's instance asks something of the terminal.
    "agent/askTerminal" => ask(extension: &str, client: &str, question: TerminalQuestion) -> Value;
}

methods! {
    METHODS for terminal: RemoteTerminal;

    /// Queues an event for an instance's views. It is `notFound` once that client has detached.
    "terminal/send"(client: String, event: TerminalEvent) -> () {
        let found = terminal.clients.lock().get(&client).cloned();
        found.ok_or_else(|| Error::not_found("terminal client", &client))?.send(event);
    }
}

pub(crate) struct RemoteTerminal {
    channel: Arc<Channel>,
    clients: Mutex<HashMap<String, TerminalClient>>,
}

impl RemoteTerminal {
    pub(crate) fn new(channel: Arc<Channel>) -> RemoteTerminal {
        RemoteTerminal { channel, clients: Mutex::default() }
    }
}

/// With the process's id, so that a client of a server that has died is not taken for one of the next.
fn name_of(client: &TerminalClient) -> String {
    format!("{}-{}", std::process::id(), client.id())
}

#[async_trait]
impl Terminal for RemoteTerminal {
    fn change(&self, client: &TerminalClient, change: TerminalChange) {
        let name = name_of(client);
        match change {
            TerminalChange::Attach => {
                drop(self.clients.lock().insert(name.clone(), client.clone()))
            }
            TerminalChange::Detach => drop(self.clients.lock().remove(&name)),
            _ => {}
        }
        self.channel.tell(own::change(client.extension(), &name, change));
    }

    async fn answer(
        &self,
        client: &TerminalClient,
        question: TerminalQuestion,
    ) -> Result<Value, AgentError> {
        self.channel.ask(own::ask(client.extension(), &name_of(client), question)).await
    }
}
