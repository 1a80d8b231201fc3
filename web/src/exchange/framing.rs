//! Where the body of an answer ends, by RFC 9112, 6.3.

use bytes::{Buf, Bytes, BytesMut};
use http::header::TRANSFER_ENCODING;
use http::response::Parts;
use http::{Method, StatusCode, Version};

use super::head::MOST_HEAD_BYTES;
use crate::error::WebError;
use crate::headers;

/// What is to come next. A number is of the bytes that are left, and is never 0.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    Sized(u64),
    UntilTheEnd,
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    /// With the bytes of those that have been passed over.
    Trailers(usize),
    Done,
}

fn malformed(what: &str) -> WebError {
    WebError::Protocol(format!("the answer has {what}"))
}

impl Framing {
    pub(super) fn of(method: &Method, head: &Parts) -> Result<Framing, WebError> {
        let has_no_body = matches!(head.status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        if has_no_body || method == Method::HEAD || leaves_http(method, head) {
            return Ok(Framing::Done);
        }
        if head.headers.contains_key(TRANSFER_ENCODING) {
            let last = headers::list(&head.headers, &TRANSFER_ENCODING).last().unwrap_or_default();
            return match head.version {
                Version::HTTP_10 => Err(malformed("a Transfer-Encoding, which HTTP/1.0 does not")),
                _ if last.eq_ignore_ascii_case("chunked") => Ok(Framing::ChunkSize),
                _ => Ok(Framing::UntilTheEnd),
            };
        }
        Ok(match headers::content_length(&head.headers)? {
            None => Framing::UntilTheEnd,
            Some(0) => Framing::Done,
            Some(length) => Framing::Sized(length),
        })
    }

    /// Takes the next piece of the body from `unread`. Nothing if that needs more bytes, or the body is done.
    pub(super) fn take_piece(&mut self, unread: &mut BytesMut) -> Result<Option<Bytes>, WebError> {
        while !unread.is_empty() {
            *self = match *self {
                Framing::Done => break,
                Framing::UntilTheEnd => return Ok(Some(unread.split().freeze())),
                Framing::Sized(left) => return Ok(Some(self.take_data(unread, left, Framing::Sized, Framing::Done))),
                Framing::Chunk(left) => {
                    return Ok(Some(self.take_data(unread, left, Framing::Chunk, Framing::ChunkEnd)));
                }
                Framing::ChunkSize | Framing::ChunkEnd | Framing::Trailers(_) => {
                    let Some(length) = self.line_length(unread)? else { break };
                    let next = self.after_line(&unread[..length])?;
                    unread.advance(length);
                    next
                }
            };
        }
        Ok(None)
    }

    fn take_data(&mut self, unread: &mut BytesMut, left: u64, more: fn(u64) -> Framing, after: Framing) -> Bytes {
        let length = left.min(unread.len() as u64);
        *self = if length < left { more(left - length) } else { after };
        unread.split_to(length as usize).freeze()
    }

    /// With its ending, once that is there. A line that can only be wrong is not waited for.
    fn line_length(self, unread: &[u8]) -> Result<Option<usize>, WebError> {
        let (has_begun_well, passed_over) = match self {
            Framing::ChunkSize => (unread[0].is_ascii_hexdigit() && httparse::parse_chunk_size(unread).is_ok(), 0),
            Framing::Trailers(passed_over) => (true, passed_over),
            _ => (b"\r\n".starts_with(&unread[..unread.len().min(2)]), 0),
        };
        let length = unread.windows(2).position(|pair| pair == b"\r\n").map(|end| end + 2);
        let is_short = passed_over + length.unwrap_or(unread.len()) <= MOST_HEAD_BYTES;
        if has_begun_well && is_short { Ok(length) } else { Err(malformed("a malformed chunk")) }
    }

    fn after_line(self, line: &[u8]) -> Result<Framing, WebError> {
        Ok(match self {
            Framing::ChunkSize => match httparse::parse_chunk_size(line) {
                Ok(httparse::Status::Complete((_, 0))) => Framing::Trailers(0),
                Ok(httparse::Status::Complete((_, size))) => Framing::Chunk(size),
                _ => return Err(malformed("a malformed chunk")),
            },
            Framing::Trailers(_) if line == b"\r\n" => Framing::Done,
            Framing::Trailers(passed_over) => Framing::Trailers(passed_over + line.len()),
            _ => Framing::ChunkSize,
        })
    }
}

/// Whether what follows `head` on its connection is another protocol.
pub(super) fn leaves_http(method: &Method, head: &Parts) -> bool {
    head.status == StatusCode::SWITCHING_PROTOCOLS || (method == Method::CONNECT && head.status.is_success())
}
