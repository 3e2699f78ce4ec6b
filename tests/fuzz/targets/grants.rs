//! Grants and their scopes, one to a line.

#![no_main]

use carrel_contract::capability::{Grant, Grants, Permissions};

/// Enough for the laws below, and few enough for their loops.
const MOST_GRANTS: usize = 8;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut grants = Vec::new();
    for line in text.split('\n').take(MOST_GRANTS) {
        match line.parse::<Grant>() {
            Ok(grant) => grants.push(grant),
            Err(error) => assert!(!error.to_string().contains(char::is_control)),
        }
    }
    let smallest = Grant::smallest(grants.clone());
    for grant in &grants {
        // What `carrel add` writes to the file is what the user was shown.
        assert_eq!(grant.to_string().parse::<Grant>().as_ref(), Ok(grant));
        assert!(!grant.description().contains(char::is_control));
        assert!(grant.covers(grant), "{grant}");

        let capability = grant.capability();
        let is_covered = smallest.iter().any(|other| other.covers(grant));
        assert!(is_covered || capability.is_baseline(), "{grant} is not in {smallest:?}");

        let allowed = Grants::new().allow(grant.clone());
        assert!(Permissions::new(&allowed, Some(&grants)).has(capability), "{grant}");
        let denied = allowed.deny(grant.clone());
        assert!(!Permissions::new(&denied, Some(&grants)).has(capability), "{grant}");
    }
});
