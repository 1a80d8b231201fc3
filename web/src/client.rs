//! An HTTP/1.1 client that keeps one connection.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use simul_kit::{Host, Tap};
use tokio::task::AbortHandle;

use crate::error::WebError;

const MOST_BODY_BYTES: usize = 16 << 20;

/// Adds those of [`Host::headers`] that the bot has not set itself.
pub(crate) fn add_run_headers(host: &Host, headers: &mut HeaderMap) -> Result<(), WebError> {
    for (name, value) in host.headers() {
        let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(WebError::Protocol(format!("{name} is no valid header")));
        };
        headers.entry(name).or_insert(value);
    }
    Ok(())
}

/// Calls one server, one request at a time, over a connection that it opens when needed and keeps. It never retries.
pub struct HttpClient {
    host: Host,
    address: String,
    connection: Option<Connection>,
}

struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    tap: Tap,
    driver: AbortHandle,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl HttpClient {
    /// A client of the server at `HOST:PORT`.
    pub fn new(host: &Host, address: impl Into<String>) -> HttpClient {
        HttpClient { host: host.clone(), address: address.into(), connection: None }
    }

    /// Sends `request`, whose URI is a path, and reads the whole answer within `limit`.
    ///
    /// After an error or a cancellation the connection is closed, and the next call opens another.
    pub async fn call(&mut self, request: Request<Bytes>, limit: Duration) -> Result<Response<Bytes>, WebError> {
        Ok(self.call_tapped(request, limit, |_| {}).await?.0)
    }

    /// As [`HttpClient::call`], for a request that checks follow. `sending` runs once connected, just before the
    /// request is written. The tap that comes back stands at the answer until the next call.
    pub async fn call_tapped(
        &mut self,
        mut request: Request<Bytes>,
        limit: Duration,
        sending: impl FnOnce(&Tap),
    ) -> Result<(Response<Bytes>, Tap), WebError> {
        let name = HeaderValue::from_str(&self.address).map_err(|error| WebError::Protocol(error.to_string()))?;
        add_run_headers(&self.host, request.headers_mut())?;
        request.headers_mut().entry(header::HOST).or_insert(name);
        let host = self.host.clone();
        let exchange = async {
            let mut connection = self.ready_connection().await?;
            sending(&connection.tap);
            let (head, body) = connection.sender.send_request(request.map(Full::new)).await?.into_parts();
            let body = Limited::new(body, MOST_BODY_BYTES).collect().await;
            let body =
                body.map_err(|error| if error.is::<LengthLimitError>() { WebError::TooLarge } else { WebError::Lost })?;
            let tap = connection.tap.clone();
            self.connection = Some(connection);
            Ok((Response::from_parts(head, body.to_bytes()), tap))
        };
        host.timeout(limit, exchange).await?
    }

    async fn ready_connection(&mut self) -> Result<Connection, WebError> {
        if let Some(mut kept) = self.connection.take()
            && kept.sender.ready().await.is_ok()
        {
            return Ok(kept);
        }
        let stream = self.host.connect(&self.address).await.map_err(WebError::Connect)?;
        let tap = stream.tap();
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await?;
        Ok(Connection { sender, tap, driver: self.host.spawn(driver).abort_handle() })
    }
}
