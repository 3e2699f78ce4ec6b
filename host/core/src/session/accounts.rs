//! What each extension has done in this session.

use std::sync::Arc;

use carrel_runtime::account::{Account, ExtensionStatistics};
use carrel_runtime::engine::Engine;
use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Accounts(Mutex<Vec<Arc<Account>>>);

impl Accounts {
    pub(super) fn of(&self, extension: &str, engine: &Arc<Engine>) -> Arc<Account> {
        let mut accounts = self.0.lock();
        if let Some(account) = accounts.iter().find(|account| account.extension == extension) {
            return Arc::clone(account);
        }
        let account = Arc::new(Account::new(extension, engine));
        accounts.push(Arc::clone(&account));
        account
    }

    pub(super) fn renew_history_quotas(&self) {
        for account in self.0.lock().iter() {
            account.renew_history_quota();
        }
    }

    pub(super) fn release_memory(&self) {
        for account in self.0.lock().iter() {
            account.release_memory();
        }
    }

    pub(super) fn statistics(&self) -> Vec<ExtensionStatistics> {
        self.0.lock().iter().map(|account| account.statistics()).collect()
    }
}
