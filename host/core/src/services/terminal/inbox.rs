//! The events that wait for a guest to receive them.

use std::collections::VecDeque;

use crate::types::{RowKind, TerminalEvent};

/// Every row of a very long session, which an agent asks for at once when it resumes.
const MOST_EVENTS: usize = 32_768;
/// So that a guest draws some of those, and looks for keys, before it has read them all.
const BATCH: usize = 32;

/// Of the events with one topic, only the latest matters.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    Description,
    Refresh,
    Width,
    Row(RowKind),
}

/// An event, as the JSON that the guest gets.
pub(super) struct Letter {
    pub(super) view: Option<u32>,
    pub(super) text: String,
    topic: Option<Topic>,
}

impl Letter {
    pub(super) fn of(event: &TerminalEvent) -> Letter {
        use TerminalEvent::{
            Changed, Closed, Focus, Key, Mouse, Refresh, Resize, Row, Set, Suggest,
        };
        let (view, topic) = match *event {
            Changed { .. } => (None, Some(Topic::Description)),
            Refresh => (None, Some(Topic::Refresh)),
            Resize { view, .. } => (Some(view), Some(Topic::Width)),
            Row { view, kind, .. } => (Some(view), Some(Topic::Row(kind))),
            Focus { view, .. }
            | Key { view, .. }
            | Mouse { view, .. }
            | Set { view, .. }
            | Suggest { view, .. }
            | Closed { view, .. } => (Some(view), None),
        };
        // An event has no map with keys that are not strings, so this cannot fail.
        let text = serde_json::to_string(event).unwrap_or_default();
        Letter { view, text, topic }
    }

    pub(super) fn row(&self) -> Option<RowKind> {
        if let Some(Topic::Row(kind)) = self.topic { Some(kind) } else { None }
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    /// What the user is doing now, which goes ahead of the rows.
    urgent: VecDeque<Letter>,
    rows: VecDeque<Letter>,
    size: usize,
}

impl Inbox {
    /// False if there is no room for it within `most_bytes`.
    pub(super) fn add(&mut self, letter: Letter, most_bytes: usize) -> bool {
        let count = self.urgent.len() + self.rows.len();
        let queue = if letter.row().is_some() { &mut self.rows } else { &mut self.urgent };
        let outdated = letter.topic.and_then(|topic| {
            queue.iter_mut().rfind(|old| old.topic == Some(topic) && old.view == letter.view)
        });
        let size =
            self.size + letter.text.len() - outdated.as_ref().map_or(0, |old| old.text.len());
        match outdated {
            _ if size > most_bytes => return false,
            Some(old) => *old = letter,
            None if count >= MOST_EVENTS => return false,
            None => queue.push_back(letter),
        }
        self.size = size;
        true
    }

    /// The oldest events of one view, or of any.
    pub(super) fn take(&mut self, view: Option<u32>) -> Vec<Letter> {
        let mut taken = Vec::new();
        for queue in [&mut self.urgent, &mut self.rows] {
            while taken.len() < BATCH
                && let Some(index) = queue.iter().position(|old| view.is_none() || old.view == view)
            {
                taken.extend(queue.remove(index));
            }
        }
        self.size -= taken.iter().map(|letter| letter.text.len()).sum::<usize>();
        taken
    }

    /// Drops the events of a view that has closed.
    pub(super) fn forget(&mut self, view: u32) {
        while !self.take(Some(view)).is_empty() {}
    }
}
