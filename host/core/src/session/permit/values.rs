//! What a permit shows of the values that its instance reads part by part.

use carrel_contract::refusal::Refusal;
use carrel_contract::value::SharedValue;
use carrel_runtime::wit::history::Listing;

use super::Permit;
use crate::types::Entry;

/// The service gives the instance values, or reads those that it has.
pub(crate) trait UsesValues {}

impl<Service: UsesValues> Permit<Service> {
    pub(crate) fn value_at(&self, place: &str) -> Result<Option<SharedValue>, Refusal> {
        self.instance().given.find(place, self.limits())
    }

    pub(crate) fn release_value(&self, place: &str) -> Result<(), Refusal> {
        self.instance().given.release(place)
    }

    /// Lets the instance read these entries, and all others that its epoch has listed.
    pub(crate) fn give_entries(&self, entries: Vec<Entry>) -> Result<Listing, Refusal> {
        let host = &self.session().host;
        let epoch = self.epoch();
        let mut listed = epoch.listed.lock();
        let runs = listed.number(entries, &host.limits)?;
        let list = listed.list();
        self.instance().allow_reading(list.size());
        let entries = self.instance().given.history(epoch.number, list, &host.engine.admission);
        Ok(Listing { entries, runs })
    }
}
