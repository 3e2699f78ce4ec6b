//! Taking keys out of what a server sends back.
//!
//! Each is overwritten with as many `*`, so that lengths and WebSocket frames stay right.

use std::time::Duration;

use hyper::header::{HeaderMap, HeaderValue};
use memchr::memmem;

/// How long the end of a WebSocket's data waits for the rest of a key. The pieces of one frame follow
/// each other more closely, and a message that is late by this much does no harm.
const PATIENCE: Duration = Duration::from_millis(100);

/// Scrubs one stream. By default it has no secrets, and changes nothing.
#[derive(Default)]
pub(crate) struct Scrubber {
    secrets: Vec<Vec<u8>>,
    /// The end of the stream as it came, in which a secret may have begun.
    tail: Vec<u8>,
    /// The part of that which has not been passed on, scrubbed so far.
    held: Vec<u8>,
}

impl Scrubber {
    pub(super) fn new(secrets: Vec<Vec<u8>>) -> Scrubber {
        Scrubber { secrets, ..Scrubber::default() }
    }

    pub(super) fn has_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    pub(super) fn scrub_headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut().filter(|_| self.has_secrets()) {
            let mut clean = value.as_bytes().to_vec();
            self.blank(value.as_bytes(), &mut clean);
            *value = HeaderValue::from_bytes(&clean).unwrap_or(HeaderValue::from_static(""));
        }
    }

    /// Gives what can be passed on after `data`. A last word waits, in case it is the start of a key.
    /// Whether it really is plays no part, or the wait would let a guest guess a key letter by letter.
    pub(crate) fn pass(&mut self, data: &[u8]) -> Vec<u8> {
        let Some(longest) = self.secrets.iter().map(Vec::len).max() else { return data.to_vec() };
        let mut seen = std::mem::take(&mut self.tail);
        seen.extend_from_slice(data);
        let mut clean = std::mem::take(&mut self.held);
        clean.extend_from_slice(data);
        self.blank(&seen, &mut clean);
        self.tail = seen.split_off(seen.len().saturating_sub(longest - 1));
        let word = self.tail.iter().rev().take_while(|byte| self.may_be_in_a_key(**byte)).count();
        self.held = clean.split_off(clean.len().saturating_sub(word));
        clean
    }

    /// Gives what has been waiting. If it was the start of a key after all, the rest is still scrubbed.
    pub(crate) fn flush(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }

    /// If something is waiting, how long a conversation should let it.
    pub(crate) fn patience(&self) -> Option<Duration> {
        (!self.held.is_empty()).then_some(PATIENCE)
    }

    /// Blanks in `clean` what is a secret in `seen`. The two end at the same place in the stream.
    fn blank(&self, seen: &[u8], clean: &mut [u8]) {
        let gone = seen.len() - clean.len();
        for secret in &self.secrets {
            for start in memmem::find_iter(seen, secret) {
                let end = start + secret.len();
                clean[start.saturating_sub(gone)..end.saturating_sub(gone)].fill(b'*');
            }
        }
    }

    fn may_be_in_a_key(&self, byte: u8) -> bool {
        byte.is_ascii_alphanumeric()
            || b"-_.+/=".contains(&byte)
            || self.secrets.iter().any(|secret| secret.contains(&byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_blanked_wherever_the_stream_is_cut() {
        let text = b"bad key sk-12345678, sk-1234 sk-12345678sk-12345678";
        for size in 1..=text.len() {
            let mut scrubber = Scrubber::new(vec![b"sk-12345678".to_vec()]);
            let mut passed: Vec<u8> = text.chunks(size).flat_map(|it| scrubber.pass(it)).collect();
            passed.extend(scrubber.flush());
            assert_eq!(passed, b"bad key ***********, sk-1234 **********************", "{size}");
        }
    }

    #[test]
    fn an_event_is_not_delayed_and_a_word_waits_whatever_it_is() {
        let mut scrubber = Scrubber::new(vec![b"sk-12345678".to_vec()]);
        assert_eq!(scrubber.pass(b"data: sk\n\n"), b"data: sk\n\n");
        assert_eq!(scrubber.pass(b"a other"), b"a ");
        assert_eq!(scrubber.pass(b" sk-12"), b"other ");
        assert_eq!(scrubber.flush(), b"sk-12");
        assert_eq!(scrubber.pass(b"345678\n"), b"******\n");
    }
}
