//! WebSocket connections with buffers small enough to hold thousands of.

use axum::extract::WebSocketUpgrade;
use http::HeaderMap;
use simul_kit::{Host, Stream};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::error::WebError;

/// tungstenite's default of 128 KiB costs gigabytes at 10,000 connections, and half the speed.
const READ_BUFFER_BYTES: usize = 4096;
const MOST_WRITE_BUFFER_BYTES: usize = 4 << 20;
const MOST_INCOMING_BYTES: usize = 1 << 20;

/// A client's socket: a `Stream` and a `Sink` of messages. `get_ref().tap()` gives its [`Tap`](simul_kit::Tap).
pub type WebSocket = tokio_tungstenite::WebSocketStream<Stream>;

/// Opens `ws://ADDRESS/PATH` with extra `headers`. Messages over 1 MiB are refused. Give the call a timeout.
pub async fn connect_websocket(
    host: &Host,
    address: &str,
    path: &str,
    headers: HeaderMap,
) -> Result<WebSocket, WebError> {
    let mut request = format!("ws://{address}{path}").into_client_request()?;
    request.headers_mut().extend(headers);
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .write_buffer_size(0)
        .max_write_buffer_size(MOST_WRITE_BUFFER_BYTES)
        .max_message_size(Some(MOST_INCOMING_BYTES))
        .max_frame_size(Some(MOST_INCOMING_BYTES));
    let stream = host.connect(address).await.map_err(WebError::Connect)?;
    Ok(tokio_tungstenite::client_async_with_config(request, stream, Some(config)).await?.0)
}

/// Gives a server's socket small buffers, and refuses messages over `most_incoming_bytes`.
pub fn lean(upgrade: WebSocketUpgrade, most_incoming_bytes: usize) -> WebSocketUpgrade {
    upgrade
        .read_buffer_size(READ_BUFFER_BYTES)
        .write_buffer_size(0)
        .max_write_buffer_size(MOST_WRITE_BUFFER_BYTES)
        .max_message_size(most_incoming_bytes)
        .max_frame_size(most_incoming_bytes)
}
