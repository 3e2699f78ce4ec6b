//! A value that is replaced now and then, and read all the time.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

/// It dereferences to its latest version without a lock. The older ones are kept, so a reference to one
/// stays good. That suits only what changes a few times, as grants do at a person's word.
#[derive(Debug)]
pub struct Versions<T> {
    value: Arc<T>,
    next: OnceLock<Box<Versions<T>>>,
}

impl<T> Versions<T> {
    pub fn new(first: impl Into<Arc<T>>) -> Versions<T> {
        Versions { value: first.into(), next: OnceLock::new() }
    }

    #[inline]
    pub fn latest(&self) -> &Arc<T> {
        let mut version = self;
        while let Some(next) = version.next.get() {
            version = next;
        }
        &version.value
    }

    /// Every version, oldest first.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        let versions = std::iter::successors(Some(self), |it| it.next.get().map(Box::as_ref));
        versions.map(|version| &*version.value)
    }

    /// Grows with each change.
    pub fn number(&self) -> usize {
        self.all().count()
    }

    pub fn push(&self, value: impl Into<Arc<T>>) -> &T {
        let mut new = Some(Box::new(Versions::new(value)));
        let mut version = self;
        while let Some(unplaced) = new {
            new = version.next.set(unplaced).err();
            version = version.next.wait();
        }
        &version.value
    }
}

impl<T> Deref for Versions<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.latest()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_outlasts_later_versions() {
        let versions = Versions::<u8>::new(1);
        let first: &u8 = &versions;
        assert_eq!((*versions.push(2), *versions.push(3)), (2, 3));
        assert_eq!((*first, *versions, versions.number()), (1, 3, 3));
    }
}
