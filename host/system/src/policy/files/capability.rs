//! The check that comes before any thread is taken: whether the extension has the capability at all.
//! Only [`System::explain_denial`] blocks.

use carrel_contract::capability::Capability::{FsRead, FsWrite, Storage};
use carrel_contract::capability::Grant;
use carrel_contract::refusal::Refusal;

use super::{Access, EMBEDDED, LastLink, Lookup, Rules, STORAGE, Scopes, absolute, normalize};
use crate::System;

impl System {
    /// Goes by the spelling of `path`, so passing says only that the real judgment is worth making.
    pub fn check_access(&self, path: &str, access: Access) -> Result<(), Refusal> {
        let permissions = &self.permissions;
        let path = absolute(&self.environment.cwd, path)?;
        let is_own = !access.writes() && self.config.unpacked.holds(&path);
        if is_own || path.starts_with(EMBEDDED) || path.starts_with(STORAGE) {
            return Ok(permissions.require(Storage)?);
        }
        if self.temporary.is_named_in(&path) {
            return Ok(());
        }
        let capability = if access.writes() { FsWrite } else { FsRead };
        if permissions.has(capability) || (access == Access::Look && permissions.has(FsWrite)) {
            return Ok(());
        }
        let scopes = Scopes::unresolved(&self.environment);
        let includes = |grant: &Grant| {
            let root = scopes.expand(grant.scope().unwrap_or("/"));
            root.is_some_and(|root| path.starts_with(normalize(&root)))
        };
        permissions
            .decide(capability, includes, includes, || scopes.grant_for(capability, &path))?;
        Ok(permissions.require(capability)?)
    }

    /// For what names no path.
    pub fn check_any_access(&self) -> Result<(), Refusal> {
        if self.permissions.has(Storage) || self.permissions.has(FsWrite) {
            return Ok(());
        }
        Ok(self.permissions.require(FsRead)?)
    }

    /// For a read that [`System::check_access`] has denied: the denial with links resolved, which also
    /// knows whether there was anything to read.
    pub fn explain_denial(
        &self,
        path: &str,
        access: Access,
        follow_links: bool,
    ) -> Option<Refusal> {
        let name = path;
        let path = self.absolute(path).ok()?;
        if path.starts_with(EMBEDDED) || path.starts_with(STORAGE) {
            return None;
        }
        let lookup = Lookup::follow(&path, LastLink::follow_if(follow_links));
        let rules = Rules::new(self);
        let denial = self.judge(&rules, &lookup, access).err()?;
        Some(rules.refusal(denial, &lookup, name))
    }
}
