//! The sessions of one MCP client.
//!
//! An agent lists the tools before any hook has named its session. So the first session opens unnamed, and
//! the first hook adopts it, unless that hook's session has a past.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use carrel_host::Error;
use futures::future::join_all;
use tokio::sync::Mutex;

use super::Adapter;
use super::client::Client;
use super::conversation::Conversation;
use super::journal::{Journal, Past};
use crate::error::RpcError;

pub(super) struct Conversations {
    pub(super) adapter: Arc<Adapter>,
    pub(super) client: Arc<Client>,
    /// Held while it opens.
    unnamed: Mutex<Option<Arc<Conversation>>>,
    /// Whose tools are listed. An agent has one list, whichever sessions it has.
    latest: parking_lot::Mutex<Weak<Conversation>>,
    all: parking_lot::Mutex<Vec<Weak<Conversation>>>,
}

/// A session as a hook names it.
pub(super) struct Name<'a> {
    pub(super) agent: &'a str,
    pub(super) id: &'a str,
    /// By default it is the process's.
    pub(super) cwd: Option<PathBuf>,
    /// Whether the agent says that it begins or resumes the session now.
    pub(super) is_starting: bool,
}

impl Conversations {
    pub(super) fn new(adapter: Arc<Adapter>) -> Conversations {
        Conversations {
            adapter,
            client: Arc::new(Client::new()),
            unnamed: Mutex::default(),
            latest: parking_lot::Mutex::default(),
            all: parking_lot::Mutex::default(),
        }
    }

    /// The session that opened last. Without hooks it is the only one.
    pub(super) async fn latest(&self) -> Result<Arc<Conversation>, RpcError> {
        if let Some(latest) = self.latest.lock().upgrade() {
            return Ok(latest);
        }
        let mut unnamed = self.unnamed.lock().await;
        if let Some(latest) = self.latest.lock().upgrade() {
            return Ok(latest);
        }
        let conversation = self.open(None, &Past::default(), "startup").await?;
        Ok(Arc::clone(unnamed.insert(conversation)))
    }

    /// Opens a session that the caller does not have open, and says whether it is new.
    pub(super) async fn named(
        &self,
        name: Name<'_>,
    ) -> Result<(Arc<Conversation>, bool), RpcError> {
        let unstored = |error| Error::Setup(format!("cannot store the session: {error}"));
        let mut unnamed = self.unnamed.lock().await;
        let (journal, past) = Journal::open(name.agent, name.id).map_err(unstored)?;
        let is_here = |it: &Conversation| name.cwd.as_ref().is_none_or(|cwd| *cwd == it.cwd);
        let conversation = match unnamed.take() {
            Some(first) if past.id.is_none() && is_here(&first) => first,
            unwanted => {
                if let Some(first) = unwanted {
                    first.session.dispose().await;
                }
                let reason = match past.id {
                    Some(_) if past.was_cut_off && !name.is_starting => "restart",
                    Some(_) => "resume",
                    None if self.all.lock().is_empty() => "startup",
                    None => "new",
                };
                let conversation = self.open(name.cwd, &past, reason).await?;
                self.client.announce_tools();
                conversation
            }
        };
        conversation.agent.keep_in(journal, past.entries.len()).await.map_err(unstored)?;
        Ok((conversation, past.id.is_none()))
    }

    async fn open(
        &self,
        cwd: Option<PathBuf>,
        past: &Past,
        reason: &'static str,
    ) -> Result<Arc<Conversation>, RpcError> {
        let unusable = |error| Error::Setup(format!("the working folder cannot be used: {error}"));
        let cwd = cwd.map_or_else(std::env::current_dir, Ok).map_err(unusable)?;
        let opened = Conversation::open(&self.adapter, &self.client, &cwd, past, reason).await?;
        let conversation = Arc::new(opened);
        *self.latest.lock() = Arc::downgrade(&conversation);
        let mut all = self.all.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&conversation));
        Ok(conversation)
    }

    pub(super) async fn dispose(&self) {
        let all: Vec<_> = self.all.lock().iter().filter_map(Weak::upgrade).collect();
        join_all(all.iter().map(|conversation| conversation.session.dispose())).await;
    }
}
