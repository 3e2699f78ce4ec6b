//! Many sessions that get the same input.

use std::sync::Arc;

use anyhow::{Context, Result};
use carrel_host::Error;
use tokio::task::JoinSet;

use super::{Line, Player, RunContext, Update};

/// How many sessions open, replay or close at one time. All are open throughout; this bounds what
/// is in flight, and so keeps one session's wall clock from timing the work of thousands.
const AT_ONCE: usize = 64;

/// Sessions numbered from 1.
#[derive(Default)]
pub(crate) struct SessionGroup {
    players: Vec<Arc<Player>>,
}

impl SessionGroup {
    /// Opens `count` sessions. After a failure, the group has those that did open.
    pub(crate) async fn open(
        &mut self,
        shared: &Arc<RunContext>,
        count: usize,
        advance: impl Fn(),
    ) -> Result<()> {
        let mut numbers = 1..=count;
        let mut tasks = JoinSet::new();
        let mut failure = None;
        loop {
            // The first opens alone, since what is wrong with one is wrong with all.
            let room = if self.players.is_empty() { 1 } else { AT_ONCE } - tasks.len();
            for number in numbers.by_ref().take(if failure.is_none() { room } else { 0 }) {
                let opening = Player::open(Arc::clone(shared), number);
                tasks.spawn(async move { (number, opening.await) });
            }
            match tasks.join_next().await.transpose()? {
                Some((_, Ok(player))) => self.players.push(Arc::new(player)),
                Some((number, Err(error))) => drop(failure.get_or_insert((number, error))),
                None => break,
            }
            advance();
        }
        self.players.sort_by_key(|player| player.number());
        let Some((number, error)) = failure else { return Ok(()) };
        shared.frontend.cannot_open(number, Update::failure(&error));
        let context = match &error {
            Error::Full(_) => {
                format!("only {} of {count} sessions could be opened", self.players.len())
            }
            _ => "the session cannot open".to_owned(),
        };
        Err(error).context(context)
    }

    pub(crate) fn players(&self) -> &[Arc<Player>] {
        &self.players
    }

    /// Gives the sessions for which the line was a mistake, and why.
    pub(crate) async fn play(
        &self,
        line: Line,
        advance: impl Fn(),
    ) -> Result<Vec<(usize, String)>> {
        // A line may wait, for a timer or a person, and the sessions should do that together.
        let line = Arc::new(line);
        let play = |player: Arc<Player>| {
            let line = Arc::clone(&line);
            async move { Some((player.number(), player.play(&line).await.err()?.to_string())) }
        };
        Ok(self.each(usize::MAX, play, advance).await?.into_iter().flatten().collect())
    }

    pub(crate) async fn replay(&self, advance: impl Fn() + Clone + Send + 'static) -> Result<()> {
        let replay = |player: Arc<Player>| {
            let advance = advance.clone();
            async move { player.replay(advance).await }
        };
        self.each(AT_ONCE, replay, || {}).await.map(drop)
    }

    pub(crate) async fn close(&self, advance: impl Fn()) -> Result<()> {
        let close = |player: Arc<Player>| async move { player.session().dispose().await };
        self.each(AT_ONCE, close, advance).await.map(drop)
    }

    /// Dropping the future aborts the work.
    async fn each<Work: Future<Output: Send> + Send + 'static>(
        &self,
        at_once: usize,
        work: impl Fn(Arc<Player>) -> Work,
        advance: impl Fn(),
    ) -> Result<Vec<Work::Output>> {
        let mut players = self.players.iter();
        let mut tasks = JoinSet::new();
        let mut outputs = Vec::new();
        loop {
            for player in players.by_ref().take(at_once - tasks.len()) {
                tasks.spawn(work(Arc::clone(player)));
            }
            let Some(output) = tasks.join_next().await else { return Ok(outputs) };
            outputs.push(output?);
            advance();
        }
    }
}
