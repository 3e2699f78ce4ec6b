//! What each extension has done in this session.

use std::sync::Arc;

use carrel_runtime::account::{Account, ExtensionStatistics};

use super::{Session, Shared};

impl Shared {
    pub(super) fn renew_history_quotas(&self) {
        for account in self.accounts.lock().iter() {
            account.renew_history_quota();
        }
    }

    pub(super) fn release_memory(&self) {
        for account in self.accounts.lock().iter() {
            account.release_memory();
        }
    }

    pub(crate) fn account(&self, extension: &str) -> Arc<Account> {
        let mut accounts = self.accounts.lock();
        if let Some(account) = accounts.iter().find(|account| account.extension == extension) {
            return Arc::clone(account);
        }
        let account = Arc::new(Account::new(extension, &self.host.engine));
        accounts.push(Arc::clone(&account));
        account
    }
}

impl Session {
    /// The totals of each extension that has run in this session. They outlast disposal.
    pub fn statistics(&self) -> Vec<ExtensionStatistics> {
        self.shared().accounts.lock().iter().map(|account| account.statistics()).collect()
    }
}
