//! The messages that `carrel serve` reads.

#![no_main]
#![allow(dead_code, reason = "the messages' fields are only compared")]

#[path = "../../../host/server/src/message.rs"]
mod message;

use message::{Message, Reader};

/// Short enough for the fuzzer to get past.
const LONGEST: usize = 200;
const GOOD: &[u8] = br#"{"jsonrpc":"2.0","id":1,"method":"next"}"#;

/// What is read when the stream arrives in pieces of this size.
fn read(stream: &[u8], size: usize, longest: usize) -> Vec<String> {
    let mut reader = Reader::new(longest);
    let mut messages = Vec::new();
    for mut piece in stream.chunks(size) {
        while !piece.is_empty() {
            messages.extend(reader.read(&mut piece));
        }
    }
    messages.extend(reader.finish());
    for message in &messages {
        // An id is written back as it came, so it must be JSON that cannot break a line.
        if let Message::Call { id: Some(id), .. } | Message::Malformed { id: Some(id), .. } =
            message
        {
            assert!(!id.get().contains(['\n', '\r']));
            serde_json::from_str::<serde::de::IgnoredAny>(id.get()).unwrap();
        }
    }
    messages.iter().map(|message| format!("{message:?}")).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let stream = [bytes, b"\n", GOOD].concat();
    let whole = read(&stream, usize::MAX, LONGEST);
    assert_eq!(whole.last(), read(GOOD, usize::MAX, LONGEST).last(), "it did not carry on");
    for size in [1, 7] {
        assert_eq!(read(&stream, size, LONGEST), whole);
    }

    let lines: Vec<&[u8]> = bytes.split(|&byte| byte == b'\n').collect();
    let from_windows = lines.join(&b"\r\n\r\n"[..]);
    assert_eq!(read(&from_windows, 64, usize::MAX), read(bytes, 64, usize::MAX));
});
