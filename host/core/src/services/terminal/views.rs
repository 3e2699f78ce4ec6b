//! One instance's views, shared by its imports and by the agent's [`TerminalClient`].
//!
//! The guest opens and closes its own views, and the agent may close them too. Only the agent makes and
//! forgets rows. Neither can name a view that is not in the table here.
//!
//! `is_attached` is held while the agent is told of a change, so that none follows `Detach`. `table` never
//! is, because the agent may answer a change with an event at once.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::inbox::{Inbox, Letter};
use crate::session::{Terminal, TerminalClient};
use crate::types::{FIRST_ROW, TerminalChange, TerminalEvent, TerminalQuestion, ViewKind};

/// Alerts cost the user's attention. These allow a few at once, and then one every few seconds.
const ALERT_COST: Duration = Duration::from_secs(3);
const ALERT_BURST: Duration = Duration::from_secs(30);

/// What a view is, as far as the host's rules go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A screen or an overlay.
    Dialog,
    /// A widget, header or footer.
    Fixture,
    Row,
    Editor,
    Keys,
    Completions,
}

impl Role {
    pub(super) fn of(kind: &ViewKind) -> Role {
        match kind {
            ViewKind::Screen { .. } | ViewKind::Overlay { .. } => Role::Dialog,
            ViewKind::Widget { .. } | ViewKind::Header | ViewKind::Footer => Role::Fixture,
            ViewKind::Editor => Role::Editor,
            ViewKind::Keys => Role::Keys,
            ViewKind::Completions { .. } => Role::Completions,
        }
    }

    pub(super) fn sees_all_typing(self) -> bool {
        matches!(self, Role::Editor | Role::Keys | Role::Completions)
    }
}

struct View {
    role: Role,
    is_focused: bool,
    /// False for a row until the guest has passed the check for it, so that it cannot draw one by guessing.
    is_drawable: bool,
    /// Of the frame that the agent keeps.
    size: usize,
}

#[derive(Default)]
struct Table {
    views: HashMap<u32, View>,
    /// The sum of their sizes.
    size: usize,
    inbox: Inbox,
    /// When the alerts so far will have been paid for.
    alerts_paid_at: Option<Instant>,
    /// Whether it has offered a renderer without the grants, and the user has yet to be told.
    has_withheld_renderer: bool,
}

impl Table {
    fn remove(&mut self, view: u32) -> bool {
        self.inbox.forget(view);
        let Some(removed) = self.views.remove(&view) else { return false };
        self.size -= removed.size;
        true
    }

    /// Notes what an event says of its view. False if there is no such view, or none that may hear it.
    fn admit(&mut self, event: &TerminalEvent, view: u32) -> bool {
        match (event, self.views.get_mut(&view)) {
            (TerminalEvent::Row { .. }, _) if view < FIRST_ROW => false,
            (TerminalEvent::Row { .. }, None) => {
                self.views.insert(
                    view,
                    View { role: Role::Row, is_focused: false, is_drawable: false, size: 0 },
                );
                true
            }
            (_, None) => false,
            (TerminalEvent::Closed { .. }, _) => self.remove(view),
            (TerminalEvent::Key { .. }, Some(open)) => {
                !matches!(open.role, Role::Fixture | Role::Row)
            }
            (TerminalEvent::Focus { focused, .. }, Some(open)) => {
                open.is_focused = *focused;
                true
            }
            _ => true,
        }
    }
}

pub(super) struct Views {
    terminal: Arc<dyn Terminal>,
    client: TerminalClient,
    is_attached: Mutex<bool>,
    table: Mutex<Table>,
    changed: Notify,
    most_queued: usize,
    /// Lifts the throttle on the instance for a while.
    attend: Box<dyn Fn() + Send + Sync>,
}

impl Views {
    pub(super) fn attach(
        terminal: Arc<dyn Terminal>,
        extension: &str,
        limits: &Limits,
        attend: Box<dyn Fn() + Send + Sync>,
    ) -> Arc<Views> {
        let views = Arc::new_cyclic(|views: &Weak<Views>| {
            let views = Weak::clone(views);
            let deliver = move |event| {
                if let Some(views) = views.upgrade() {
                    views.deliver(&event);
                }
            };
            Views {
                terminal,
                client: TerminalClient::new(extension, deliver),
                is_attached: Mutex::new(true),
                table: Mutex::default(),
                changed: Notify::new(),
                most_queued: limits.count(Limit::QueueSize),
                attend,
            }
        });
        views.tell(TerminalChange::Attach);
        views
    }

    pub(super) fn detach(&self) {
        if std::mem::take(&mut *self.is_attached.lock()) {
            self.terminal.change(&self.client, TerminalChange::Detach);
        }
        *self.table.lock() = Table::default();
        self.changed.notify_waiters();
    }

    pub(super) fn is_attached(&self) -> bool {
        *self.is_attached.lock()
    }

    /// Gives what it was before.
    pub(super) fn set_withheld_renderer(&self, has_one: bool) -> bool {
        std::mem::replace(&mut self.table.lock().has_withheld_renderer, has_one)
    }

    pub(super) fn tell(&self, change: TerminalChange) {
        let is_attached = self.is_attached.lock();
        if *is_attached {
            self.terminal.change(&self.client, change);
        }
    }

    pub(super) async fn ask(&self, question: TerminalQuestion) -> Result<Value, Refusal> {
        Ok(self.terminal.answer(&self.client, question).await?)
    }

    pub(super) fn role(&self, view: u32) -> Option<Role> {
        self.table.lock().views.get(&view).map(|open| open.role)
    }

    pub(super) fn open(&self, view: u32, kind: ViewKind, limits: &Limits) -> Result<(), Refusal> {
        let mut table = self.table.lock();
        if view >= FIRST_ROW || table.views.contains_key(&view) {
            return Err(Refusal::invalid(
                "a new view needs a number below 2^30 that is not in use",
            ));
        }
        let own = table.views.values().filter(|open| open.role != Role::Row);
        if own.count() >= limits.count(Limit::Views) {
            return Err(Refusal::limit(limits, Limit::Views, "too many views are open"));
        }
        table.inbox.forget(view);
        table.views.insert(
            view,
            View { role: Role::of(&kind), is_focused: false, is_drawable: true, size: 0 },
        );
        drop(table);
        self.tell(TerminalChange::Open { view, kind });
        Ok(())
    }

    /// Counts a frame in place of the view's last. False if the view has closed.
    pub(super) fn keep(&self, view: u32, size: usize, limits: &Limits) -> Result<bool, Refusal> {
        let mut table = self.table.lock();
        let total = table.size;
        let Some(open) = table.views.get_mut(&view).filter(|open| open.is_drawable) else {
            return Ok(false);
        };
        let total = total - open.size + size;
        if total > limits.count(Limit::ScreenSize) {
            return Err(Refusal::limit(limits, Limit::ScreenSize, "its views show too much"));
        }
        open.size = size;
        // An editor always has the keys, so only typing shows that someone is watching it.
        let is_watched = open.is_focused && open.role == Role::Dialog;
        table.size = total;
        drop(table);
        if is_watched {
            (self.attend)();
        }
        Ok(true)
    }

    pub(super) fn close(&self, view: u32) {
        let mut table = self.table.lock();
        let was_open = match table.views.get_mut(&view) {
            Some(row) if row.role == Role::Row => {
                table.size -= std::mem::take(&mut row.size);
                true
            }
            _ => table.remove(view),
        };
        drop(table);
        if was_open {
            self.tell(TerminalChange::Close { view });
            self.changed.notify_waiters();
        }
    }

    /// Whether the extension may alert the user again.
    pub(super) fn take_alert(&self) -> bool {
        let now = Instant::now();
        let paid_at = &mut self.table.lock().alerts_paid_at;
        let next = paid_at.map_or(now, |paid_at| paid_at.max(now)) + ALERT_COST;
        let is_allowed = next <= now + ALERT_BURST;
        if is_allowed {
            *paid_at = Some(next);
        }
        is_allowed
    }

    /// Waits for the events of one view, or of any. It gives none once that view has closed.
    pub(super) async fn receive(&self, view: Option<u32>) -> Vec<Letter> {
        self.until(|table| {
            let letters = table.inbox.take(view);
            let has_closed = view.is_some_and(|view| !table.views.contains_key(&view));
            (has_closed || !letters.is_empty()).then_some(letters)
        })
        .await
    }

    pub(super) async fn until_closed(&self, view: u32) {
        self.until(|table| (!table.views.contains_key(&view)).then_some(())).await;
    }

    /// Lets the instance draw a row, and at full speed.
    pub(super) fn hand_over(&self, row: u32) {
        if let Some(open) = self.table.lock().views.get_mut(&row) {
            open.is_drawable = true;
        }
        (self.attend)();
    }

    async fn until<T>(&self, mut look: impl FnMut(&mut Table) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut self.table.lock()) {
                return found;
            }
            changed.await;
        }
    }

    fn deliver(&self, event: &TerminalEvent) {
        let letter = Letter::of(event);
        let mut table = self.table.lock();
        let is_queued = letter.view.is_none_or(|view| table.admit(event, view))
            && table.inbox.add(letter, self.most_queued);
        drop(table);
        use TerminalEvent::{Key, Mouse, Row, Suggest};
        if is_queued && matches!(event, Key { .. } | Mouse { .. } | Row { .. } | Suggest { .. }) {
            (self.attend)();
        }
        self.changed.notify_waiters();
    }
}
