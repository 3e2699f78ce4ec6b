//! Undoing a response's `Content-Encoding`, a bounded piece at a time.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use carrel_contract::capability::printable;
use carrel_contract::refusal::Refusal;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use hyper::header::{CONTENT_ENCODING, HeaderMap};
use parking_lot::Mutex;

/// What is asked for in place of a list that has any other.
pub(super) const KNOWN_CODINGS: &str = "gzip, deflate, br";

const PIECE_SIZE: usize = 64 * 1024;

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
}

pub(super) struct Decoder {
    coding: Coding,
    input: Input,
    /// Made when the first byte has come, since that tells the variant.
    output: Option<Box<dyn Read + Send>>,
}

/// What has come and is not yet decoded, or `None` after the end. Reading ahead of it "would block",
/// and the decoders go on from there when they are asked again.
#[derive(Clone)]
struct Input(Arc<Mutex<Option<Bytes>>>);

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut *self.0.lock() {
            None => Ok(0),
            Some(data) if data.is_empty() => Err(ErrorKind::WouldBlock.into()),
            Some(data) => data.reader().read(buffer),
        }
    }
}

impl Decoder {
    /// Gives `None` for a body that is not encoded. As in `fetch`, so is one whose coding nobody knows,
    /// unless it `must_be_read`.
    pub(super) fn of(headers: &HeaderMap, must_be_read: bool) -> Result<Option<Decoder>, Refusal> {
        let values = headers.get_all(CONTENT_ENCODING).iter();
        let values: Vec<_> = values.map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
        let name = values.join(",").to_ascii_lowercase();
        let coding = match name.trim() {
            "" | "identity" => return Ok(None),
            "gzip" | "x-gzip" => Coding::Gzip,
            "deflate" => Coding::Deflate,
            "br" => Coding::Brotli,
            other if other != "zstd" && !other.contains(',') && !must_be_read => return Ok(None),
            other => {
                return Err(Refusal::Unsupported(format!(
                    "a response is encoded as `{}`, and Carrel decodes only one of {KNOWN_CODINGS}",
                    printable(other)
                )));
            }
        };
        let input = Input(Arc::new(Mutex::new(Some(Bytes::new()))));
        Ok(Some(Decoder { coding, input, output: None }))
    }

    /// Gives it more, or with `None` the end. Call [`Decoder::pull`] until it has nothing before the next.
    pub(super) fn push(&mut self, data: Option<Bytes>) -> io::Result<()> {
        let first = data.as_ref().and_then(|data| data.first().copied());
        *self.input.0.lock() = data;
        let (Some(first), None) = (first, &self.output) else { return Ok(()) };
        let input = self.input.clone();
        self.output = Some(match self.coding {
            Coding::Gzip => Box::new(MultiGzDecoder::new(input)),
            // Servers mean either by that name.
            Coding::Deflate if first & 0x0f == 8 => Box::new(ZlibDecoder::new(input)),
            Coding::Deflate => Box::new(DeflateDecoder::new(input)),
            // That marks a window of up to a gigabyte, which is no part of the standard.
            Coding::Brotli if first & 0x7f == 0x11 => return Err(ErrorKind::InvalidData.into()),
            Coding::Brotli => Box::new(brotli_decompressor::Decompressor::new(input, PIECE_SIZE)),
        });
        Ok(())
    }

    pub(super) fn pull(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Some(output) = &mut self.output else { return Ok(None) };
        let mut piece = vec![0; PIECE_SIZE];
        match output.read(&mut piece) {
            Ok(count) => {
                piece.truncate(count);
                Ok((count > 0).then_some(piece))
            }
            // `fetch` forgives a missing end. HTTP's own framing says whether the body was cut off.
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::UnexpectedEof) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}
