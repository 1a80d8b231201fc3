//! The headers that every request of a bot has, whether it is a call or a handshake.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, HOST, TRANSFER_ENCODING, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request};
use simul_host::Host;

use crate::error::WebError;

/// Many firewalls turn away a request that names no client.
const AGENT: HeaderValue = HeaderValue::from_static("simul");

pub(crate) fn value(text: impl AsRef<[u8]>) -> Result<HeaderValue, WebError> {
    HeaderValue::from_bytes(text.as_ref()).map_err(|error| WebError::Protocol(error.to_string()))
}

/// `HOST:PORT` as `Host` and `Origin` have it. Virtual hosts and signatures are often matched by the exact text.
pub(crate) fn without_usual_port(address: &str, is_secure: bool) -> &str {
    address.strip_suffix(if is_secure { ":443" } else { ":80" }).unwrap_or(address)
}

/// The items of a header that is a list, over all its lines.
pub(crate) fn list<'a>(headers: &'a HeaderMap, name: &HeaderName) -> impl Iterator<Item = &'a str> + use<'a> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

pub(crate) fn has_token(headers: &HeaderMap, name: &HeaderName, token: &str) -> bool {
    list(headers, name).any(|item| item.eq_ignore_ascii_case(token))
}

/// It may be given several times, if always the same.
pub(crate) fn content_length(headers: &HeaderMap) -> Result<Option<u64>, WebError> {
    let mut length = None;
    let lines = headers.get_all(CONTENT_LENGTH).into_iter().map(|line| line.to_str().unwrap_or_default());
    for item in lines.flat_map(|line| line.split(',')).map(str::trim) {
        let number = item.parse().ok().filter(|number| !item.starts_with('+') && length.is_none_or(|it| it == *number));
        length = Some(number.ok_or_else(|| WebError::Protocol("the Content-Length is not one number".into()))?);
    }
    Ok(length)
}

/// The bot's `own` headers, and where it has none of that name, those of the run and the usual ones.
pub(crate) fn complete(host: &Host, authority: &str, own: HeaderMap) -> Result<HeaderMap, WebError> {
    let mut headers = HeaderMap::with_capacity(own.len() + 6);
    headers.insert(HOST, value(authority)?);
    headers.insert(USER_AGENT, AGENT);
    // From the end, so that the first of two with one name is the one that stays.
    for (name, value) in host.headers().iter().rev() {
        let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(WebError::Protocol(format!("{name} is no valid header")));
        };
        headers.insert(name, value);
    }
    headers.extend(own);
    Ok(headers)
}

/// As [`complete`], with what only a call has.
pub(crate) fn complete_call(host: &Host, authority: &str, request: &mut Request<Bytes>) -> Result<(), WebError> {
    let mut headers = complete(host, authority, std::mem::take(request.headers_mut()))?;
    headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    // RFC 9110, 8.6 asks for a length whenever the method takes a body, even an empty one.
    let takes_body = matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH);
    if takes_body && !headers.contains_key(TRANSFER_ENCODING) {
        headers.entry(CONTENT_LENGTH).or_insert(request.body().len().into());
    }
    *request.headers_mut() = headers;
    Ok(())
}
