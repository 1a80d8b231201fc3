//! An HTTP/1.1 client that keeps one connection.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use simul_host::{Host, Tap};

use crate::error::WebError;
use crate::exchange::{self, Exchange, Kept, MOST_BODY_BYTES};
use crate::headers;

/// Calls one server, one request at a time, over a connection that it opens when needed and keeps.
///
/// Its answers are as they came. A [`Browser`](crate::Browser) also inflates them, keeps cookies and follows redirects.
pub struct HttpClient {
    host: Host,
    address: String,
    idle: Option<Kept>,
}

impl HttpClient {
    /// A client of the server at `HOST:PORT`.
    pub fn new(host: &Host, address: impl Into<String>) -> HttpClient {
        HttpClient { host: host.clone(), address: address.into(), idle: None }
    }

    /// Sends `request`, whose URI is a path, and reads the whole answer within `limit`.
    ///
    /// After an error or a cancellation the connection is closed, and the next call opens another. Only a request that
    /// changes nothing, such as a `GET`, is ever sent twice: when the kept connection ends before any of an answer.
    pub async fn call(&mut self, request: Request<Bytes>, limit: Duration) -> Result<Response<Bytes>, WebError> {
        let host = self.host.clone();
        let may_resend = request.method().is_safe();
        // Boxed, so that a bot has room for it only during a call.
        Ok(host.timeout(limit, Box::pin(self.exchange(request, may_resend, |_| {}))).await??.0)
    }

    /// As [`HttpClient::call`], for a request that checks follow, which is never sent twice. `sending` runs once
    /// connected, just before the request is written. The tap that comes back stands at the answer until the next call.
    pub async fn call_tapped(
        &mut self,
        request: Request<Bytes>,
        limit: Duration,
        sending: impl FnOnce(&Tap),
    ) -> Result<(Response<Bytes>, Tap), WebError> {
        let host = self.host.clone();
        host.timeout(limit, Box::pin(self.exchange(request, false, sending))).await?
    }

    fn address_to_server(&self, request: &mut Request<Bytes>) -> Result<(), WebError> {
        let site = self.host.site_at(&self.address);
        if let Some(site) = site.filter(|site| !site.path.is_empty()) {
            let path = site.path_to(request.uri().path_and_query().map_or("/", |path| path.as_str()));
            *request.uri_mut() = path.parse().map_err(WebError::protocol)?;
        }
        let authority = headers::without_usual_port(&self.address, site.is_some_and(|site| site.is_secure));
        headers::complete_call(&self.host, authority, request)
    }

    async fn exchange(
        &mut self,
        mut request: Request<Bytes>,
        may_resend: bool,
        sending: impl FnOnce(&Tap),
    ) -> Result<(Response<Bytes>, Tap), WebError> {
        self.address_to_server(&mut request)?;
        let kept = self.idle.take().and_then(|kept| kept.revive(&self.host));
        let spare = (may_resend && kept.is_some()).then(|| request.clone());
        let connection = match kept {
            Some(connection) => connection,
            None => exchange::connect(&self.host, &self.address).await?,
        };
        let mut tap = connection.tap();
        sending(&tap);
        let mut outcome = Exchange::begin(connection, request).await;
        if let Some(request) = spare.filter(|_| exchange::is_stale(&outcome)) {
            drop(outcome);
            let connection = exchange::connect(&self.host, &self.address).await?;
            self.host.count(exchange::RESENT, 1);
            tap = connection.tap();
            outcome = Exchange::begin(connection, request).await;
        }
        let (head, mut exchange) = outcome.map_err(|unanswered| unanswered.error)?;
        let mut body = Vec::new();
        while let Some(chunk) = exchange.chunk().await? {
            if body.len() + chunk.len() > MOST_BODY_BYTES {
                return Err(WebError::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }
        self.idle = exchange.keep(&self.host);
        Ok((Response::from_parts(head, body.into()), tap))
    }
}
