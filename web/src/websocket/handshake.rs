//! The opening handshake of RFC 6455, 4.1.
//!
//! tungstenite's own refuses answers that the RFC allows, such as `Connection: keep-alive, Upgrade` or no choice among
//! the subprotocols. It would also keep its 4 KiB buffer for as long as the connection lasts.

use std::future::poll_fn;

use bytes::BytesMut;
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_EXTENSIONS, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::response::Parts;
use http::{HeaderMap, StatusCode};
use simul_host::{Host, Stream};
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::handshake::client::generate_request;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::deflate::{self, Terms};
use crate::error::WebError;
use crate::exchange::{poll_more, take_head};
use crate::headers::{self, list};

/// A WebSocket that is to be opened.
pub(crate) struct Opening<'a> {
    pub(crate) address: &'a str,
    pub(crate) path: &'a str,
    /// All but those that every handshake has.
    pub(crate) headers: HeaderMap,
    pub(crate) most_message_bytes: usize,
}

/// What the server chose from the bot's offers.
#[derive(Default)]
pub(super) struct Agreed {
    pub(super) protocol: String,
    pub(super) extensions: String,
    pub(super) deflate: Option<Terms>,
}

pub(super) struct Opened {
    pub(super) stream: Stream,
    /// Frames that came in one read with the answer.
    pub(super) unread: Vec<u8>,
    pub(super) agreed: Agreed,
}

/// `answered` sees the headers of the answer, whatever its status.
pub(super) async fn shake(
    host: &Host,
    Opening { address, path, headers: mut offered, .. }: Opening<'_>,
    answered: impl FnOnce(&HeaderMap),
) -> Result<Opened, WebError> {
    // A server must not be failed for taking up an offer that the bot cannot honour.
    let offers =
        Vec::from_iter(list(&offered, &SEC_WEBSOCKET_EXTENSIONS).filter(|it| deflate::is_named(it))).join(", ");
    offered.remove(SEC_WEBSOCKET_EXTENSIONS);
    if !offers.is_empty() {
        offered.insert(SEC_WEBSOCKET_EXTENSIONS, headers::value(offers)?);
    }
    let mut request = format!("ws://{address}{path}").into_client_request()?;
    request.headers_mut().extend(offered.clone());
    let (request, key) = generate_request(request)?;

    let mut stream = host.connect(address).await.map_err(WebError::Connect)?;
    stream.keep_writes_apart();
    stream.write_all(&request).await.map_err(WebError::of_opening)?;
    stream.flush().await.map_err(WebError::of_opening)?;
    let (answer, unread) = read_answer(&mut stream).await?;
    answered(&answer.headers);
    if answer.status != StatusCode::SWITCHING_PROTOCOLS {
        return Err(WebError::Refused(answer.status));
    }
    let agreed = agree(&offered, &key, &answer.headers);
    Ok(Opened { stream, unread, agreed: agreed.map_err(|why| WebError::Protocol(format!("the handshake {why}")))? })
}

/// The head of the final answer, and what came after it.
async fn read_answer(stream: &mut Stream) -> Result<(Parts, Vec<u8>), WebError> {
    let mut unread = BytesMut::new();
    while poll_fn(|cx| poll_more(stream, &mut unread, cx)).await.map_err(WebError::of_opening)? > 0 {
        if let Some(head) = take_head(&mut unread)? {
            return Ok((head, unread.to_vec()));
        }
    }
    Err(WebError::Lost)
}

/// An error ends the sentence "the handshake ...".
fn agree(offered: &HeaderMap, key: &str, answer: &HeaderMap) -> Result<Agreed, String> {
    for (name, token) in [(UPGRADE, "websocket"), (CONNECTION, "Upgrade")] {
        if !headers::has_token(answer, &name, token) {
            return Err(format!("was answered without `{name}: {token}`"));
        }
    }
    if !list(answer, &SEC_WEBSOCKET_ACCEPT).eq([derive_accept_key(key.as_bytes()).as_str()]) {
        return Err("was answered without the right Sec-WebSocket-Accept".into());
    }
    let mut agreed = Agreed::default();
    for protocol in list(answer, &SEC_WEBSOCKET_PROTOCOL) {
        if !agreed.protocol.is_empty() || !list(offered, &SEC_WEBSOCKET_PROTOCOL).any(|offer| offer == protocol) {
            return Err("was answered with a subprotocol that was not offered, or with several".into());
        }
        agreed.protocol = protocol.into();
    }
    for extension in list(answer, &SEC_WEBSOCKET_EXTENSIONS) {
        let offers: Vec<_> = list(offered, &SEC_WEBSOCKET_EXTENSIONS).collect();
        if agreed.deflate.is_some() || offers.is_empty() || !deflate::is_named(extension) {
            return Err("was answered with an extension that was not offered".into());
        }
        agreed.deflate = Some(Terms::of(&offers, extension)?);
        agreed.extensions = extension.into();
    }
    Ok(agreed)
}
