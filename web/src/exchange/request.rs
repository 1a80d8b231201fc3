//! A request's bytes, as browsers write them.

use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderName, Request, Version};

use crate::headers::{self, has_token};

/// All of `request`, whose URI is a path, and whether another may follow it on its connection.
pub(super) fn encode(mut request: Request<Bytes>) -> (Bytes, bool) {
    let body = std::mem::take(request.body_mut());
    let headers = request.headers_mut();
    if body.is_empty() {
        headers.remove(TRANSFER_ENCODING);
    }
    let is_chunked = headers.contains_key(TRANSFER_ENCODING);
    if is_chunked {
        headers.remove(CONTENT_LENGTH);
        if !has_token(headers, &TRANSFER_ENCODING, "chunked") {
            headers.append(TRANSFER_ENCODING, http::HeaderValue::from_static("chunked"));
        }
    } else if !body.is_empty() {
        headers.entry(CONTENT_LENGTH).or_insert(body.len().into());
    }
    let length = headers::content_length(headers).ok().flatten().map_or(body.len(), |length| length as usize);
    let may_keep = length == body.len() && !has_token(headers, &CONNECTION, "close");

    let mut bytes = Vec::with_capacity(512 + body.len());
    write_head(&request, &mut bytes);
    if is_chunked {
        bytes.extend_from_slice(&[format!("{length:X}\r\n").as_bytes(), &body, b"\r\n0\r\n\r\n"].concat());
    } else {
        bytes.extend_from_slice(&body[..length.min(body.len())]);
    }
    (bytes.into(), may_keep)
}

fn write_head(request: &Request<Bytes>, bytes: &mut Vec<u8>) {
    let version = if request.version() == Version::HTTP_10 { " HTTP/1.0\r\n" } else { " HTTP/1.1\r\n" };
    let line = [request.method().as_str(), " ", &request.uri().to_string(), version];
    line.iter().for_each(|part| bytes.extend_from_slice(part.as_bytes()));
    for (name, value) in request.headers() {
        write_in_title_case(name, bytes);
        [b": ", value.as_bytes(), b"\r\n"].iter().for_each(|part| bytes.extend_from_slice(part));
    }
    bytes.extend_from_slice(b"\r\n");
}

fn write_in_title_case(name: &HeaderName, bytes: &mut Vec<u8>) {
    let mut previous = b'-';
    for letter in name.as_str().bytes() {
        bytes.push(if previous == b'-' { letter.to_ascii_uppercase() } else { letter });
        previous = letter;
    }
}
