//! Why a call failed.

use std::error::Error as _;
use std::io;

use http::StatusCode;
use simul_host::TimedOut;
use tokio_tungstenite::tungstenite;

pub(crate) const NOT_DEFLATE: &str = "a compressed message cannot be inflated";

/// Why an HTTP call or a WebSocket failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WebError {
    /// No connection was made, so nothing was sent.
    #[error("cannot connect: {0}")]
    Connect(io::Error),
    /// The connection broke. A request may or may not have taken effect.
    #[error("the connection was lost")]
    Lost,
    /// No answer came in time. A request may or may not have taken effect.
    #[error("timed out")]
    TimedOut(#[from] TimedOut),
    /// The server answered a WebSocket handshake with this status.
    #[error("the handshake was answered with {0}")]
    Refused(StatusCode),
    /// A body or a message was past the limit.
    #[error("the answer is too large")]
    TooLarge,
    /// One side broke the protocol.
    #[error("{0}")]
    Protocol(String),
    /// A URL or a redirect named this, which is none of the bot's servers. Nothing was sent to it.
    #[error("{0} is not a target of this bot")]
    NotATarget(String),
}

impl WebError {
    /// One of a few fixed words, for the name of a counter.
    pub fn cause(&self) -> &'static str {
        match self {
            WebError::Connect(error) => match error.kind() {
                io::ErrorKind::ConnectionRefused => "refused",
                io::ErrorKind::TimedOut => "timeout",
                _ => "connect",
            },
            WebError::Lost => "connection_lost",
            WebError::TimedOut(_) => "timeout",
            WebError::Refused(StatusCode::TOO_MANY_REQUESTS) => "http_429",
            WebError::Refused(status) if status.is_server_error() => "http_5xx",
            WebError::Refused(status) if status.is_client_error() => "http_4xx",
            WebError::Refused(_) => "status",
            WebError::TooLarge => "too_large",
            WebError::Protocol(_) => "protocol",
            WebError::NotATarget(_) => "not_a_target",
        }
    }

    pub(crate) fn protocol(error: impl std::error::Error) -> WebError {
        WebError::Protocol(error.to_string())
    }

    /// For a read or a write before the head of an answer. TLS 1.3 turns a client's certificate down only then.
    pub(crate) fn of_opening(error: io::Error) -> WebError {
        if error.kind() == io::ErrorKind::PermissionDenied { WebError::Connect(error) } else { WebError::Lost }
    }
}

impl From<hyper::Error> for WebError {
    fn from(error: hyper::Error) -> WebError {
        match error.source().and_then(|source| source.downcast_ref::<io::Error>()) {
            _ if error.is_parse() => WebError::protocol(error),
            Some(cause) => WebError::of_opening(io::Error::new(cause.kind(), cause.to_string())),
            None => WebError::Lost,
        }
    }
}

impl From<tungstenite::Error> for WebError {
    fn from(error: tungstenite::Error) -> WebError {
        use tungstenite::Error;
        use tungstenite::error::ProtocolError::{HandshakeIncomplete, ResetWithoutClosingHandshake, SendAfterClosing};
        match error {
            Error::Http(response) => WebError::Refused(response.status()),
            Error::Capacity(_) | Error::WriteBufferFull(_) => WebError::TooLarge,
            Error::Utf8(why) if why == NOT_DEFLATE => WebError::Protocol(why),
            Error::Io(_) | Error::ConnectionClosed | Error::AlreadyClosed => WebError::Lost,
            Error::Protocol(HandshakeIncomplete | ResetWithoutClosingHandshake | SendAfterClosing) => WebError::Lost,
            other => WebError::Protocol(other.to_string()),
        }
    }
}
