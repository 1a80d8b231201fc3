//! A server's end of a WebSocket.

use std::pin::Pin;
use std::task::{Context, Poll};

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{FromRequestParts, WebSocketUpgrade};
use axum::response::{IntoResponse, Response};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use http::StatusCode;
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, UPGRADE};
use http::request::Parts;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use simul_host::Host;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::framed::Framed;

/// An axum extractor for a request to open a WebSocket over HTTP/1.1. It stands in for `WebSocketUpgrade` where a server
/// holds very many sockets, as an idle [`AcceptedSocket`] has no buffers. It chooses no subprotocol.
pub struct Handshake {
    upgrade: OnUpgrade,
    accept_key: String,
}

impl<S: Send + Sync> FromRequestParts<S> for Handshake {
    type Rejection = WebSocketUpgradeRejection;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Handshake, Self::Rejection> {
        let upgrade = parts.extensions.get::<OnUpgrade>().cloned();
        _ = WebSocketUpgrade::from_request_parts(parts, state).await?;
        let key = parts.headers.get(SEC_WEBSOCKET_KEY).map_or(&[][..], |key| key.as_bytes());
        Ok(Handshake { upgrade: upgrade.expect("axum has found it"), accept_key: derive_accept_key(key) })
    }
}

impl Handshake {
    /// The answer that opens the socket, which `serve` then gets in a task of its own. A message over
    /// `most_incoming_bytes` is `Error::Capacity`, after which the socket can still be written.
    pub fn accept<F: Future<Output = ()> + Send + 'static>(
        self,
        host: &Host,
        most_incoming_bytes: usize,
        serve: impl FnOnce(AcceptedSocket) -> F + Send + 'static,
    ) -> Response {
        let Handshake { upgrade, accept_key } = self;
        host.spawn(async move {
            let Ok(stream) = upgrade.await.map(TokioIo::new) else { return };
            serve(AcceptedSocket(Framed::new(stream, Role::Server, most_incoming_bytes, Vec::new()))).await;
        });
        let headers = [(CONNECTION, "upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_ACCEPT, accept_key.as_str())];
        (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()
    }
}

/// A server's socket: a `Stream` and a `Sink` of messages. As it is read, it answers pings and the client's close frame.
/// Messages that are fed without a flush share a write.
pub struct AcceptedSocket(Framed<TokioIo<Upgraded>>);

impl Stream for AcceptedSocket {
    type Item = Result<Message, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

impl Sink<Message> for AcceptedSocket {
    type Error = Error;

    fn poll_ready(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.0.poll_ready_unpin(cx)
    }

    fn start_send(mut self: Pin<&mut Self>, message: Message) -> Result<(), Error> {
        self.0.start_send_unpin(message)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.0.poll_flush_unpin(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.0.poll_close_unpin(cx)
    }
}
