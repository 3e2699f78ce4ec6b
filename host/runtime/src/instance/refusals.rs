//! What follows when an import refuses a guest.
//!
//! A guest may catch the error and carry on with less than it needs. So the user is told whatever the
//! guest does, and the calls under way remember it: a guard that could not see has not decided.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use carrel_contract::capability::Capability::{self, Env, Exec, FsRead, Net, SessionRead};
use carrel_contract::capability::Denial;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::report::Report;
use carrel_contract::text::bounded;

use super::{Fault, Instance};
use crate::owner::Owner;

/// How many different refusals an instance is remembered to have reported. Past that they are
/// reported each time, at the log's rate.
const MOST_REMEMBERED: usize = 256;

/// The capabilities through which a guest learns things, such as a guard's rules.
const READS: &[Capability] = &[Env, Exec, FsRead, Net, SessionRead];

impl<O: Owner> Instance<O> {
    /// The first time that a missing grant kept something from the guest, if one has.
    pub fn denied_read(&self) -> Option<&str> {
        self.denied_read.get().map(|message| &**message)
    }

    /// Records that `operation` was refused. `call` is the call that the guest made it for, if known.
    pub fn refused(&self, call: Option<u32>, operation: &str, refusal: &Refusal) {
        if let Refusal::Denied(denial) = refusal {
            self.denied(operation, denial);
        }
        self.note(call, operation, refusal);
    }

    /// The same for a program that the guest runs, which may try one thing thousands of times. The user
    /// is told of each only once.
    pub fn child_refused(&self, operation: &str, refusal: &Refusal) {
        if let Refusal::Denied(denial) = refusal {
            self.account.count_denial();
            if self.is_news(&denial.message).unwrap_or_else(|| self.may_log()) {
                self.session.report(Report::denied(self.name(), operation, denial.clone()));
            }
        }
        self.note(None, operation, refusal);
    }

    fn note(&self, call: Option<u32>, operation: &str, refusal: &Refusal) {
        match refusal {
            Refusal::Denied(denial) => {
                if denial.is_harmless {
                    return;
                }
                if READS.contains(&denial.capability) {
                    self.denied_read.get_or_init(|| denial.message.as_str().into());
                }
            }
            // Dropped output has a warning of its own, and hides nothing from the guest.
            Refusal::Limit { limit: Limit::LogRate, .. } => return,
            Refusal::Limit { message, .. } | Refusal::Unsupported(message) => {
                self.report_once(operation, message);
            }
            _ => return,
        }
        self.remember(call, refusal);
    }

    /// Counts a denial, and reports it as far as the log rate allows.
    pub fn denied(&self, operation: &str, denial: &Denial) {
        self.account.count_denial();
        // A flood of output must not hide a denial that the user has not heard of.
        if self.is_news(&denial.message) == Some(true) || self.may_log() {
            self.session.report(Report::denied(self.name(), operation, denial.clone()));
        }
    }

    /// Tells the user of something that was left undone, without an error for the guest.
    pub fn report_once(&self, operation: &str, message: &str) {
        if self.is_news(message).unwrap_or_else(|| self.may_log()) {
            let message = bounded(message, self.limits().count(Limit::TextSize));
            self.session.report(Report::refused(self.name(), operation, message));
        }
    }

    /// Whether this is the first time for `message`, or `None` if too many are remembered to tell.
    fn is_news(&self, message: &str) -> Option<bool> {
        let mut hasher = DefaultHasher::new();
        message.hash(&mut hasher);
        let hash = hasher.finish();
        let mut reported = self.usage.reported.lock();
        if reported.contains(&hash) {
            return Some(false);
        }
        if reported.len() == MOST_REMEMBERED {
            return None;
        }
        reported.push(hash);
        Some(true)
    }

    /// Most imports name no call, so the refusal counts against every call that has begun.
    fn remember(&self, call: Option<u32>, refusal: &Refusal) {
        let fault = Arc::new(Fault::from(refusal.clone()));
        let mut calls = self.calls.lock();
        let named = call.filter(|call| calls.find(*call).is_some());
        for record in &mut calls.records {
            if record.request.is_none() && named.is_none_or(|call| call == record.id) {
                record.refusal.get_or_insert_with(|| Arc::clone(&fault));
            }
        }
    }
}
