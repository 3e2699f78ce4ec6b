//! Pi's session files.

#![no_main]
#![allow(dead_code, unused_imports, reason = "only part of each included module is used")]

// The reader takes `Entry` and `surrogates` from the library, which this crate stands in for.
extern crate self as carrel_host;

#[path = "../../../host/core/src/types/entry.rs"]
mod entry;
#[path = "../../../host/cli/src/recording/mod.rs"]
mod recording;

pub use carrel_contract::surrogates;
pub use entry::Entry;
use recording::Recording;

/// The entries of the branch, or none if the file is refused.
fn branch(file: &[u8]) -> Option<Vec<String>> {
    let recording = Recording::read(file).ok()?;
    for pair in recording.branch.windows(2) {
        assert_eq!(pair[1].entry.parent_id(), Some(pair[0].entry.id()));
    }
    Some(recording.branch.iter().map(|recorded| recorded.entry.json().to_string()).collect())
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let lines: Vec<&[u8]> = file.split(|&byte| byte == b'\n').collect();
    let saved_on_windows = [b"\xEF\xBB\xBF\r\n", &lines.join(&b"\r\n\r\n"[..])[..]].concat();
    assert_eq!(branch(file), branch(&saved_on_windows));
});
