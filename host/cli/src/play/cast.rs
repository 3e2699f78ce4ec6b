//! Many sessions that get the same input.

use std::sync::Arc;

use anyhow::{Context, Result};
use carrel_host::Error;
use tokio::task::JoinSet;

use super::{Line, Output, Player, Stage};

/// How many sessions open, replay or close at one time. All are open throughout; this bounds what
/// is in flight, and so keeps one session's wall clock from timing the work of thousands.
const AT_ONCE: usize = 64;

/// Sessions numbered from 1.
#[derive(Default)]
pub(crate) struct Cast {
    players: Vec<(usize, Arc<Player>)>,
}

impl Cast {
    /// Opens `count` sessions. After a failure, the cast has those that did open.
    pub(crate) async fn open(
        &mut self,
        stage: &Arc<Stage>,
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
                let opening = Player::open(Arc::clone(stage), number);
                tasks.spawn(async move { (number, opening.await) });
            }
            match tasks.join_next().await.transpose()? {
                Some((number, Ok(player))) => self.players.push((number, Arc::new(player))),
                Some((number, Err(error))) => drop(failure.get_or_insert((number, error))),
                None => break,
            }
            advance();
        }
        self.players.sort_by_key(|(number, _)| *number);
        let Some((number, error)) = failure else { return Ok(()) };
        stage.audience.cannot_open(number, Output::failure(&error));
        let context = match &error {
            Error::Full(_) => {
                format!("only {} of {count} sessions could be opened", self.players.len())
            }
            _ => "the session cannot open".to_owned(),
        };
        Err(error).context(context)
    }

    pub(crate) fn players(&self) -> impl Iterator<Item = (usize, &Player)> {
        self.players.iter().map(|(number, player)| (*number, &**player))
    }

    /// Gives the sessions for which the line was a mistake, and why.
    pub(crate) async fn play(
        &self,
        line: Line,
        advance: impl Fn(),
    ) -> Result<Vec<(usize, anyhow::Error)>> {
        // A line may wait, for a timer or a person, and the sessions should do that together.
        let line = Arc::new(line);
        let play = |player: Arc<Player>| {
            let line = Arc::clone(&line);
            async move { player.play(&line).await.err() }
        };
        let mistakes = self.each(usize::MAX, play, advance).await?.into_iter();
        Ok(mistakes.filter_map(|(number, mistake)| Some((number, mistake?))).collect())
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
    async fn each<Work>(
        &self,
        at_once: usize,
        work: impl Fn(Arc<Player>) -> Work,
        advance: impl Fn(),
    ) -> Result<Vec<(usize, Work::Output)>>
    where
        Work: Future<Output: Send> + Send + 'static,
    {
        let mut players = self.players.iter();
        let mut tasks = JoinSet::new();
        let mut outputs = Vec::new();
        loop {
            for (number, player) in players.by_ref().take(at_once - tasks.len()) {
                let number = *number;
                let work = work(Arc::clone(player));
                tasks.spawn(async move { (number, work.await) });
            }
            let Some(output) = tasks.join_next().await else { return Ok(outputs) };
            outputs.push(output?);
            advance();
        }
    }
}
