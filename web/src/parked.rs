//! A connection that hyper has only while a request is under way.
//!
//! hyper keeps 16 KiB of buffers for a connection, and most players' connections are idle nearly all the
//! time. So the server takes the stream back after each exchange.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use simul_host::Stream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A stream as it is lent to hyper.
pub(crate) struct Lent {
    pub(crate) stream: Stream,
    /// Already read from the stream, and to be read again first.
    pub(crate) unread: Bytes,
    /// While this is set hyper may hold bytes that it has yet to write, so the stream must not be taken back.
    pub(crate) unflushed: Arc<AtomicBool>,
}

impl Lent {
    pub(crate) fn new(stream: Stream) -> Lent {
        stream.keep_writes_apart();
        Lent { stream, unread: Bytes::new(), unflushed: Arc::default() }
    }

    /// Waits for bytes or for the end of the stream, and keeps what came for hyper.
    pub(crate) fn poll_readable(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            let mut room = [0; 1024];
            let mut buffer = ReadBuf::new(&mut room);
            ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buffer))?;
            self.unread = Bytes::copy_from_slice(buffer.filled());
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Lent {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            return Pin::new(&mut self.stream).poll_read(cx, buffer);
        }
        let unread = std::mem::take(&mut self.unread);
        let (fits, rest) = unread.split_at(unread.len().min(buffer.remaining()));
        buffer.put_slice(fits);
        self.unread = unread.slice_ref(rest);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Lent {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.unflushed.store(true, Ordering::Relaxed);
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    /// hyper flushes only once it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.unflushed.store(false, Ordering::Relaxed);
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::Router;
    use axum::extract::ConnectInfo;
    use axum::routing::{get, post};
    use http::Request;
    use simul_host::Host;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::{HttpClient, Peer};

    const LIMIT: Duration = Duration::from_secs(60);
    const LARGE: usize = 12 << 20;

    async fn server(host: &Host) -> String {
        let router = Router::new()
            .route("/port", get(async |ConnectInfo(peer): ConnectInfo<Peer>| peer.address.port().to_string()))
            .route("/echo", post(async |body: Bytes| body))
            .route("/large", get(async || "x".repeat(LARGE)))
            .route("/close", get(async || [("connection", "close")]));
        let (listener, own) = (host.listen("127.0.0.1:0").await.unwrap(), host.clone());
        let address = listener.local_address().unwrap().to_string();
        host.spawn(async move { crate::serve(&own, listener, router).await });
        address
    }

    async fn get_body(client: &mut HttpClient, path: &str) -> Bytes {
        client.call(Request::get(path).body(Bytes::new()).unwrap(), LIMIT).await.unwrap().into_body()
    }

    #[tokio::test]
    async fn one_connection_carries_calls_of_any_size_until_the_server_closes_it() {
        let host = Host::real(".");
        let mut client = HttpClient::new(&host, server(&host).await);
        let port = get_body(&mut client, "/port").await;
        for size in [0, 1, 900, 1024, 100_000, 1 << 20] {
            let body: Bytes = (0..size).map(|number| (number % 251) as u8).collect();
            let echo = client.call(Request::post("/echo").body(body.clone()).unwrap(), LIMIT).await.unwrap();
            assert!(echo.into_body() == body, "{size}");
        }
        assert_eq!(get_body(&mut client, "/large").await.len(), LARGE);
        assert_eq!(get_body(&mut client, "/port").await, port);
        get_body(&mut client, "/close").await;
        assert_ne!(get_body(&mut client, "/port").await, port);
    }

    #[tokio::test]
    async fn pipelined_requests_are_answered_in_full_wherever_a_write_ends() {
        let host = Host::real(".");
        let address = server(&host).await;
        let requests =
            "GET /large HTTP/1.1\r\n\r\nPOST /echo HTTP/1.1\r\ncontent-length: 3\r\nconnection: close\r\n\r\nend";
        for cut in [5, 23, 24, 50, requests.len() - 2, requests.len()] {
            let (mut stream, mut answers) = (host.connect(&address).await.unwrap(), String::new());
            let (first, second) = requests.as_bytes().split_at(cut);
            stream.write_all(first).await.unwrap();
            let (mut reader, mut writer) = tokio::io::split(stream);
            let write = async {
                host.sleep(Duration::from_millis(100)).await;
                writer.write_all(second).await.unwrap();
            };
            host.timeout(LIMIT, async { tokio::join!(reader.read_to_string(&mut answers), write).0 })
                .await
                .unwrap()
                .unwrap();
            let bodies: Vec<_> =
                answers.split("HTTP/1.1 200").skip(1).map(|it| it.split_once("\r\n\r\n").unwrap().1).collect();
            assert_eq!((bodies[0].len(), bodies[1]), (LARGE, "end"), "{cut}");
        }
    }
}
