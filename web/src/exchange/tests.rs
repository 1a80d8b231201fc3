//! An exchange beside hyper's client, on answers that are made up of good and bad parts.

use futures_util::FutureExt;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1;
use hyper::ext::ReasonPhrase;
use hyper_util::rt::TokioIo;
use rand::Rng;
use rand::seq::IndexedRandom;
use simul_host::{Random, random_stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

use super::*;

const INTERIM: &[&str] =
    &["", "", "", "HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"];
const STATUS: &[&str] = &[
    "HTTP/1.1 200 OK",
    "HTTP/1.1 200 OK",
    "HTTP/1.1 200 Fine",
    "HTTP/1.1 200",
    "HTTP/1.0 200 OK",
    "HTTP/1.1 204 No Content",
    "HTTP/1.1 304 Not Modified",
    "HTTP/1.1 503 Busy",
    "HTTP/1.1 20 OK",
    "SSH-2.0",
];
const HEADERS: &[&str] = &[
    "",
    "Connection: close\r\n",
    "Connection: Keep-Alive\r\n",
    "Set-Cookie: a=1\r\nSet-Cookie: b=2\r\n",
    "Spaced : yes\r\n",
    "Folded: one\r\n  two\r\n\tthree\r\n",
    "no colon\r\n",
    "Bare: line\n",
];
/// Each is the last headers, and what follows the head.
const BODIES: &[(&str, &str)] = &[
    ("", "until the end"),
    ("Content-Length: 0\r\n", ""),
    ("Content-Length: 5\r\n", "hello"),
    ("Content-Length: 5\r\n", "hell"),
    ("Content-Length: 5, 5\r\nContent-Length: 5\r\n", "hello"),
    ("Content-Length: 5\r\nContent-Length: 4\r\n", "hello"),
    ("Content-Length: +5\r\n", "hello"),
    ("Content-Length: \r\n", "hello"),
    ("Content-Length: 99999999999999999999\r\n", "hello"),
    ("Transfer-Encoding: gzip\r\n", "until the end"),
    ("Transfer-Encoding: chunked\r\n", "0\r\n\r\n"),
    ("Transfer-Encoding: gzip, Chunked\r\nContent-Length: 1\r\n", "2\r\nhe\r\nA \r\n0123\r\n6789\r\n0\r\n\r\n"),
    ("Transfer-Encoding: chunked\r\n", "2;name=value\r\nhe\r\n00\r\nChecksum: 1\r\nMore: 2\r\n\r\n"),
    ("Transfer-Encoding: chunked\r\n", "2\r\nhe\r\n"),
    ("Transfer-Encoding: chunked\r\n", "2\r\nhe\r\n0\r\n"),
    ("Transfer-Encoding: chunked\r\n", "2\r\nhello\r\n0\r\n\r\n"),
    ("Transfer-Encoding: chunked\r\n", "\r\n\r\n"),
    ("Transfer-Encoding: chunked\r\n", "2x"),
    ("Transfer-Encoding: chunked\r\n", "fffffffffffffffff\r\nhe"),
];

/// An answer's head and its body, and whether its connection can be kept; or the cause of a failure.
type Outcome = Result<(String, Vec<u8>, bool), &'static str>;

fn described(head: &Parts) -> String {
    let reason = head.extensions.get::<ReasonPhrase>();
    format!("{:?} {} {reason:?} {:?}", head.version, head.status, head.headers)
}

async fn ours(stream: DuplexStream, request: Request<Bytes>) -> Outcome {
    let (head, mut exchange) = Exchange::begin(stream, request).await.map_err(|it| it.error.cause())?;
    let mut body = Vec::new();
    while let Some(piece) = exchange.chunk().await.map_err(|error| error.cause())? {
        body.extend(piece);
    }
    Ok((described(&head), body, exchange.may_rest_for().is_some()))
}

async fn hypers(stream: DuplexStream, request: Request<Bytes>) -> Outcome {
    let handshake = http1::Builder::new()
        .title_case_headers(true)
        .allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .writev(false)
        .handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.unwrap();
    let mut driver = connection.map(drop).fuse();
    let answer = async {
        let response = sender.send_request(request.map(Full::new)).await;
        let (head, body) = response.map_err(|error| WebError::from(error).cause())?.into_parts();
        let body = body.collect().await.map_err(|error| {
            let cause = std::error::Error::source(&error).and_then(|it| it.downcast_ref()).map(io::Error::kind);
            if cause == Some(io::ErrorKind::UnexpectedEof) { "connection_lost" } else { "protocol" }
        })?;
        Ok::<_, &str>((described(&head), body.to_bytes().to_vec()))
    };
    let (head, body) = tokio::select! {
        biased;
        never = (&mut driver).then(|()| std::future::pending()) => never,
        answer = answer => answer?,
    };
    (&mut driver).now_or_never();
    Ok((head, body, sender.is_ready()))
}

/// What `client` writes, and what it makes of these pieces of an answer. The server hangs up only if it still waits.
fn converse<F: Future<Output = Outcome>>(
    client: impl FnOnce(DuplexStream) -> F,
    pieces: &[&[u8]],
) -> (String, Outcome) {
    let (near, mut far) = duplex(1 << 16);
    let mut client = Box::pin(client(near));
    let mut poll = || (0..8).find_map(|_| client.as_mut().now_or_never());
    assert!(poll().is_none());
    let mut request = Vec::with_capacity(4096);
    far.read_buf(&mut request).now_or_never().unwrap().unwrap();
    let outcome = pieces.iter().find_map(|piece| {
        far.write_all(piece).now_or_never().unwrap().unwrap();
        poll()
    });
    let outcome = outcome.or_else(|| {
        far.shutdown().now_or_never();
        poll()
    });
    (String::from_utf8(request).unwrap(), outcome.expect("the connection has ended"))
}

fn request(random: &mut Random) -> Request<Bytes> {
    let method = *["GET", "GET", "HEAD", "POST", "PUT"].choose(random).unwrap();
    let request = Request::builder().method(method).uri("/a/b?c=%20").header("x-two-words", "1").header("host", "h");
    match random.random_range(0..6) {
        0 => request.body("a body".into()),
        1 => request.header("content-length", 6).body("a body".into()),
        2 => request.header("transfer-encoding", "chunked").body("a body of 21 letters.".into()),
        3 => request.header("transfer-encoding", "chunked").body(Bytes::new()),
        _ => request.header("x-two-words", "2").body(Bytes::new()),
    }
    .unwrap()
}

#[test]
fn it_writes_and_reads_what_hyper_does() {
    let mut kinds = std::collections::BTreeSet::new();
    for seed in 0..3000 {
        let random = &mut random_stream(seed, "answers");
        let request = request(random);
        let [interim, status, headers] = [INTERIM, STATUS, HEADERS].map(|parts| parts.choose(random).unwrap());
        let (framing, body) = BODIES.choose(random).unwrap();
        let answer = format!("{interim}{status}\r\n{headers}{framing}\r\n{body}");
        let pieces: Vec<_> = answer.as_bytes().chunks(1 << random.random_range(0..9)).collect();
        let found = converse(|stream| ours(stream, request.clone()), &pieces);
        let due = converse(|stream| hypers(stream, request.clone()), &pieces);
        assert_eq!(found, due, "{answer:?} in {} pieces", pieces.len());
        kinds.insert(found.1.map(|(_, body, is_kept)| (body.is_empty(), is_kept)));
    }
    assert_eq!(kinds.len(), 6);
}

#[test]
fn a_head_or_a_chunk_s_line_that_never_ends_is_refused() {
    let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    let letters = "a".repeat(50_000);
    let trailers = "A: b\r\n".repeat(8000);
    for (start, more) in [
        ("HTTP/1.1 200 OK\r\nLong: ".into(), &letters),
        (format!("{chunked}1;"), &letters),
        (format!("{chunked}0\r\n"), &trailers),
    ] {
        let pieces = [vec![start.as_bytes()], vec![more.as_bytes(); 9]].concat();
        assert_eq!(converse(|stream| ours(stream, Request::default()), &pieces).1, Err("protocol"), "{start}");
    }
}

#[test]
fn an_answer_is_read_though_the_server_hung_up_on_a_large_request() {
    let (near, mut far) = duplex(1000);
    let mut client = Box::pin(ours(near, Request::post("/").body(vec![0; 5000].into()).unwrap()));
    assert!(client.as_mut().now_or_never().is_none());
    far.write_all(b"HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno").now_or_never().unwrap().unwrap();
    drop(far);
    let (head, body, is_kept) = client.now_or_never().unwrap().unwrap();
    assert_eq!((head.contains("413"), &body[..], is_kept), (true, &b"no"[..], false));
}
