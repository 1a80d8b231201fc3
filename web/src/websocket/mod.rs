//! WebSocket connections with buffers small enough to hold thousands of.

mod accept;
mod deflate;
mod framed;
mod handshake;
mod transport;

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::extract::WebSocketUpgrade;
use futures_util::{Sink, SinkExt, StreamExt};
use http::HeaderMap;
use simul_host::{Flow, Host, Session, Stream};
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};
use tokio_tungstenite::tungstenite::{Error, Message};

pub use self::accept::{AcceptedSocket, Handshake};
pub(crate) use self::deflate::OFFER as DEFLATE_OFFER;
use self::framed::Framed;
pub(crate) use self::handshake::Opening;
use self::handshake::{Agreed, Opened};
use self::transport::{Inflater, Transport};
use crate::error::WebError;
use crate::headers;

/// tungstenite clears this much before every read. Its default of 128 KiB costs gigabytes at 10,000 connections.
const READ_BUFFER_BYTES: usize = 1024;
/// Messages that are fed without a flush share one write, up to this much.
const WRITE_BUFFER_BYTES: usize = 2048;
const MOST_WRITE_BUFFER_BYTES: usize = 4 << 20;
const MOST_INCOMING_BYTES: usize = 1 << 20;

/// RFC 6455's codes for a close frame without one, and for a connection that ended without a close frame.
const NO_CODE: u16 = 1005;
const ABNORMAL: u16 = 1006;

/// A client's socket: a `Stream` and a `Sink` of messages. A bot's counts itself as a [`Session`].
///
/// As it is read, it answers pings and the server's close frame. When the server breaks the protocol or passes the limit
/// on size, it sends a close frame that says so.
pub struct WebSocket {
    socket: Framed<Transport>,
    session: Session,
    /// Boxed, as most connections have neither a subprotocol nor an extension.
    agreed: Option<Box<Agreed>>,
    last_read_bytes: usize,
    last_sent_bytes: usize,
}

impl WebSocket {
    /// The connection under it, whose `tap()` gives its [`Tap`](simul_host::Tap).
    pub fn get_ref(&self) -> &Stream {
        &self.socket.stream.stream
    }

    /// The subprotocol that the server chose, or nothing.
    pub fn protocol(&self) -> &str {
        self.agreed.as_ref().map_or("", |agreed| &agreed.protocol)
    }

    /// The extensions that the server chose, as it wrote them, or nothing.
    pub fn extensions(&self) -> &str {
        self.agreed.as_ref().map_or("", |agreed| &agreed.extensions)
    }

    /// The size of the last text or binary message that was read or sent, as it travelled.
    pub fn wire_bytes(&self, flow: Flow) -> usize {
        match (flow, &self.socket.stream.inflater) {
            (Flow::In, Some(inflater)) => inflater.wire_bytes,
            (Flow::In, None) => self.last_read_bytes,
            (Flow::Out, _) => self.last_sent_bytes,
        }
    }

    /// Sends a close frame.
    pub async fn close(&mut self, frame: Option<CloseFrame>) -> Result<(), Error> {
        self.send(Message::Close(frame)).await
    }

    fn note_loss(&mut self, written: Result<(), Error>) -> Result<(), Error> {
        if let Err(Error::Io(_)) = written {
            self.session.closed_by_server(ABNORMAL);
        }
        written
    }

    fn compressed(&mut self, message: Message) -> Message {
        let kind = match message {
            Message::Text(_) => Data::Text,
            Message::Binary(_) => Data::Binary,
            control => return control,
        };
        self.last_sent_bytes = message.len();
        let Some(terms) = self.agreed.as_ref().and_then(|agreed| agreed.deflate) else { return message };
        let mut frame = Frame::message(terms.compress(&message.into_data()), OpCode::Data(kind), true);
        frame.header_mut().rsv1 = true;
        self.last_sent_bytes = frame.payload().len();
        Message::Frame(frame)
    }

    /// Tells the server why the bot reads no more, if that can be done at once.
    fn give_up(&mut self, error: &Error, cx: &mut Context<'_>) {
        let code = match error {
            Error::Capacity(_) => CloseCode::Size,
            Error::Utf8(_) => CloseCode::Invalid,
            Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => return,
            Error::Protocol(_) => CloseCode::Protocol,
            _ => return,
        };
        _ = self.socket.start_send_unpin(Message::Close(Some(CloseFrame { code, reason: "".into() })));
        _ = self.socket.poll_flush_unpin(cx);
    }
}

impl futures_util::Stream for WebSocket {
    type Item = Result<Message, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = ready!(self.socket.poll_next_unpin(cx)).map(|next| next.map_err(transport::unwrapped));
        match &next {
            Some(Ok(Message::Close(frame))) => {
                self.session.closed_by_server(frame.as_ref().map_or(NO_CODE, |frame| frame.code.into()));
                // tungstenite would write its answer at the next read, and most bots never make one.
                _ = self.socket.poll_flush_unpin(cx);
            }
            Some(Ok(message)) => {
                self.session.heard();
                if message.is_text() || message.is_binary() {
                    self.last_read_bytes = message.len();
                }
            }
            // The limit on size is ours, and the server has closed nothing.
            Some(Err(Error::Capacity(_))) => self.session.closed_by_bot(),
            Some(Err(_)) | None => self.session.closed_by_server(ABNORMAL),
        }
        if let Some(Err(error)) = &next {
            self.give_up(error, cx);
        }
        Poll::Ready(next)
    }
}

impl Sink<Message> for WebSocket {
    type Error = Error;

    fn poll_ready(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let ready = ready!(self.socket.poll_ready_unpin(cx));
        Poll::Ready(self.note_loss(ready))
    }

    fn start_send(mut self: Pin<&mut Self>, message: Message) -> Result<(), Error> {
        if message.is_close() {
            self.session.closed_by_bot();
        }
        let message = self.compressed(message);
        let sent = self.socket.start_send_unpin(message);
        self.note_loss(sent)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let flushed = ready!(self.socket.poll_flush_unpin(cx));
        Poll::Ready(self.note_loss(flushed))
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.session.closed_by_bot();
        self.socket.poll_close_unpin(cx)
    }
}

/// Opens `ws://ADDRESS/PATH` with extra `headers`. Messages over 1 MiB are refused. Give the call a timeout.
///
/// The headers may offer subprotocols and permessage-deflate. [`Browser::websocket`](crate::Browser::websocket) has
/// options for those, for cookies and for the limit.
pub async fn connect_websocket(
    host: &Host,
    address: &str,
    path: &str,
    headers: HeaderMap,
) -> Result<WebSocket, WebError> {
    let site = host.site_at(address);
    let path = &site.map_or_else(|| path.into(), |site| site.path_to(path));
    let authority = headers::without_usual_port(address, site.is_some_and(|site| site.is_secure));
    let headers = headers::complete(host, authority, headers)?;
    open(host, Opening { address, path, headers, most_message_bytes: MOST_INCOMING_BYTES }, |_| {}).await
}

/// `answered` sees the headers of the answer to the handshake, whatever its status.
pub(crate) async fn open(
    host: &Host,
    opening: Opening<'_>,
    answered: impl FnOnce(&HeaderMap),
) -> Result<WebSocket, WebError> {
    let most_bytes = opening.most_message_bytes;
    let mut session = host.session();
    // Boxed, so that a bot has room for it only during a handshake.
    let opened = Box::pin(handshake::shake(host, opening, answered)).await.inspect_err(|error| match error {
        WebError::Refused(status) => session.failed(&format!("http_{}", status.as_u16())),
        other => session.failed(other.cause()),
    });
    let Opened { stream, mut unread, agreed } = opened?;
    session.opened();
    let inflater = agreed.deflate.map(|terms| Box::new(Inflater::new(terms, most_bytes, &std::mem::take(&mut unread))));
    let socket = Framed::new(Transport { stream, inflater }, Role::Client, most_bytes, unread);
    let agreed = (agreed.deflate.is_some() || !agreed.protocol.is_empty()).then(|| Box::new(agreed));
    Ok(WebSocket { socket, session, agreed, last_read_bytes: 0, last_sent_bytes: 0 })
}

/// Gives a server's socket small buffers, and refuses messages over `most_incoming_bytes`.
pub fn lean(upgrade: WebSocketUpgrade, most_incoming_bytes: usize) -> WebSocketUpgrade {
    upgrade
        .read_buffer_size((most_incoming_bytes / 8).clamp(READ_BUFFER_BYTES / 4, READ_BUFFER_BYTES * 4))
        .write_buffer_size(WRITE_BUFFER_BYTES)
        .max_write_buffer_size(MOST_WRITE_BUFFER_BYTES)
        .max_message_size(most_incoming_bytes)
        .max_frame_size(most_incoming_bytes)
}
