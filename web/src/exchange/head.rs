//! The head of an answer, read as leniently as browsers read it.

use std::mem::MaybeUninit;

use bytes::{Buf, BytesMut};
use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use http::response::Parts;
use http::{HeaderName, HeaderValue, Response, StatusCode, Version};
use hyper::ext::ReasonPhrase;

use crate::error::WebError;

pub(super) const MOST_HEAD_BYTES: usize = 408 << 10;
const MOST_HEADERS: usize = 256;

/// Takes the head of the final answer from the start of `unread`, once all of it is there.
pub(crate) fn take_head(unread: &mut BytesMut) -> Result<Option<Parts>, WebError> {
    while let Some((length, head)) = parse(unread)? {
        unread.advance(length);
        if !head.status.is_informational() || head.status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(Some(head));
        }
    }
    match unread.len() < MOST_HEAD_BYTES {
        true => Ok(None),
        false => Err(WebError::Protocol(format!("the answer has a head of over {} KiB", MOST_HEAD_BYTES >> 10))),
    }
}

fn unfit(error: impl std::error::Error) -> WebError {
    WebError::Protocol(format!("the server gave no HTTP answer: {error}"))
}

/// The length of the head that `bytes` begin with, and the head.
fn parse(bytes: &[u8]) -> Result<Option<(usize, Parts)>, WebError> {
    let mut lines = [MaybeUninit::uninit(); MOST_HEADERS];
    let mut written = httparse::Response::new(&mut []);
    let parsed = httparse::ParserConfig::default()
        .allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .parse_response_with_uninit_headers(&mut written, bytes, &mut lines);
    let httparse::Status::Complete(length) = parsed.map_err(unfit)? else { return Ok(None) };
    let (mut head, ()) = Response::new(()).into_parts();
    head.status = StatusCode::from_u16(written.code.unwrap_or_default()).map_err(unfit)?;
    head.version = if written.version == Some(0) { Version::HTTP_10 } else { Version::HTTP_11 };
    if let Some(reason) = written.reason.filter(|reason| Some(*reason) != head.status.canonical_reason()) {
        head.extensions.insert(ReasonPhrase::try_from(reason.as_bytes()).map_err(unfit)?);
    }
    head.headers.reserve(written.headers.len());
    for line in written.headers {
        let value = HeaderValue::from_bytes(line.value).or_else(|_| HeaderValue::from_bytes(&unfolded(line.value)));
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(line.name), value) {
            head.headers.append(name, value);
        }
    }
    if head.headers.contains_key(TRANSFER_ENCODING) {
        head.headers.remove(CONTENT_LENGTH);
    }
    Ok(Some((length, head)))
}

/// A value that runs over several lines, on one.
fn unfolded(value: &[u8]) -> Vec<u8> {
    value.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).collect::<Vec<_>>().join(&b' ')
}
