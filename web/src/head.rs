//! A stream that shows a WebSocket handshake its answer's head, and keeps what came after it.
//!
//! tungstenite would otherwise keep the handshake's 4 KiB buffer for as long as the connection lasts.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub(crate) struct HeadOnly<S> {
    pub(crate) stream: S,
    pub(crate) after: Vec<u8>,
    has_begun: bool,
    line_is_blank: bool,
}

impl<S> HeadOnly<S> {
    pub(crate) fn new(stream: S) -> Self {
        HeadOnly { stream, after: Vec::new(), has_begun: false, line_is_blank: true }
    }

    /// Lines end with or without a carriage return, and blank ones before the first are ignored.
    fn is_last(&mut self, byte: u8) -> bool {
        match byte {
            b'\r' => {}
            b'\n' => return std::mem::replace(&mut self.line_is_blank, true) && self.has_begun,
            _ => (self.has_begun, self.line_is_blank) = (true, false),
        }
        false
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for HeadOnly<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        if let Some(last) = buffer.filled()[before..].iter().position(|byte| self.is_last(*byte)) {
            self.after = buffer.filled()[before + last + 1..].to_vec();
            buffer.set_filled(before + last + 1);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for HeadOnly<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_frame_that_comes_with_the_head_is_kept_wherever_the_reads_end() {
        for head in ["HTTP/1.1 101\r\nA: b\r\n\r\n", "HTTP/1.1 101\nA: b\n\n", "\r\n\r\nHTTP/1.1 101\r\n\r\n"] {
            let whole = format!("{head}frame\n\n");
            for cut in 0..head.len() {
                let (first, second) = whole.as_bytes().split_at(cut);
                let (mut stream, mut shown) = (HeadOnly::new(first.chain(second)), Vec::with_capacity(64));
                while stream.read_buf(&mut shown).await.unwrap() > 0 {}
                assert_eq!((&shown[..], &stream.after[..]), (head.as_bytes(), &b"frame\n\n"[..]));
            }
        }
    }
}
