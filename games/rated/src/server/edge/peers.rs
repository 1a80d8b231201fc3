//! Carries links: within the node, and between nodes as WebSockets on the port that players use.
//!
//! Each side first proves that it knows the cluster's secret by signing the other's nonce, so the secret itself never
//! travels. What follows is not encrypted.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws;
use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use rand::Rng;
use serde::Serialize;
use serde::de::DeserializeOwned;
use simul_kit::Host;
use simul_web::{Backoff, Message, connect_websocket};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::cluster::{Line, Link, MOST_WAITING};
use crate::server::Node;
use crate::server::keys::Key;
use crate::server::wire::{ToOwner, VERSION, decode, encode};

/// Where a node takes other nodes' links.
pub const PATH: &str = "/v1/cluster";
/// The longest frame between nodes.
pub const MOST_FRAME_BYTES: usize = 1 << 20;
/// A frame is filled with messages up to about here.
const FULL_FRAME_BYTES: usize = MOST_FRAME_BYTES / 4;
const HEARTBEAT: Duration = Duration::from_secs(1);
const DEAD_AFTER: Duration = Duration::from_secs(3);

/// Either library's WebSocket, as frames of bytes.
trait Pipe: Stream<Item = Option<Bytes>> + Sink<Bytes> + Unpin {}
impl<T: Stream<Item = Option<Bytes>> + Sink<Bytes> + Unpin> Pipe for T {}

/// Carries the link from this node's edge to its own owner.
pub async fn carry_own(node: Arc<Node>, link: Arc<Link>, mut outgoing: mpsc::Receiver<ToOwner>) {
    let (outlet, mut incoming) = mpsc::channel(MOST_WAITING);
    link.set_up(true);
    loop {
        tokio::select! {
            biased;
            Some(message) = incoming.recv() => node.handle_owner(message, &link),
            Some(message) = outgoing.recv() => node.handle_edge(message, &outlet),
        }
    }
}

/// Opens a link to the node at `address`, and opens it again whenever it breaks.
pub fn open(node: &Arc<Node>, address: &str) -> Line {
    let (link, outgoing) = Link::new();
    let task = node.host.spawn(keep_open(node.clone(), address.to_owned(), link.clone(), outgoing));
    (link, AbortOnDropHandle::new(task))
}

async fn keep_open(node: Arc<Node>, address: String, link: Arc<Link>, mut outgoing: mpsc::Receiver<ToOwner>) {
    let host = &node.host;
    let mut backoff = Backoff::new(host, Duration::from_millis(10), Duration::from_millis(500));
    let mut complained = false;
    loop {
        match host.timeout(DEAD_AFTER, dial(&node, &address)).await.unwrap_or_else(|late| Err(late.to_string())) {
            Ok(pipe) => {
                complained = false;
                backoff.reset();
                link.set_up(true);
                node.follow_all();
                pump(host, pipe, &mut outgoing, |message| node.handle_owner(message, &link)).await;
                link.set_up(false);
                while outgoing.try_recv().is_ok() {}
            }
            Err(why) if !std::mem::replace(&mut complained, true) => {
                host.log(format_args!("rated: no link to the node at {address}: {why}"));
            }
            Err(_) => {}
        }
        host.sleep(backoff.delay()).await;
    }
}

/// What the `role` end of a link signs.
fn transcript(role: &str, acceptor_nonce: u128, dialler_nonce: u128) -> Bytes {
    encode(&(role, VERSION, acceptor_nonce, dialler_nonce))
}

async fn receive<T: DeserializeOwned>(pipe: &mut impl Pipe) -> Option<T> {
    decode(&pipe.next().await??)
}

async fn dial(node: &Node, address: &str) -> Result<impl Pipe + use<>, String> {
    let secret = node.secret.as_ref().ok_or("this node has no cluster secret")?;
    let socket = connect_websocket(&node.host, address, PATH, http::HeaderMap::new()).await;
    let mut pipe = socket
        .map_err(|error| error.to_string())?
        .with(|bytes| ready(Ok::<_, simul_web::tungstenite::Error>(Message::Binary(bytes))))
        .map(|message| if let Ok(Message::Binary(bytes)) = message { Some(bytes) } else { None });
    let theirs: u128 = receive(&mut pipe).await.ok_or("it hung up")?;
    let ours: u128 = node.host.rng().random();
    let proof = secret.sign(&transcript("dial", theirs, ours));
    pipe.send(encode(&(ours, proof))).await.map_err(|error| error.to_string())?;
    match receive::<Vec<u8>>(&mut pipe).await {
        Some(proof) if secret.verify(&transcript("accept", theirs, ours), &proof) => Ok(pipe),
        _ => Err("it hung up, or has another secret or another version of the cluster protocol".into()),
    }
}

async fn admit(host: &Host, secret: &Key, pipe: &mut impl Pipe) -> Option<()> {
    let ours: u128 = host.rng().random();
    pipe.send(encode(&ours)).await.ok()?;
    let (theirs, proof): (u128, Vec<u8>) = receive(pipe).await?;
    secret.verify(&transcript("dial", ours, theirs), &proof).then_some(())?;
    pipe.send(encode(&secret.sign(&transcript("accept", ours, theirs)))).await.ok()
}

/// Serves a link that another node opened, if it proves itself.
pub async fn accept(node: Arc<Node>, secret: Key, socket: ws::WebSocket) {
    let host = &node.host;
    let mut pipe = socket
        .with(|bytes| ready(Ok::<_, axum::Error>(ws::Message::Binary(bytes))))
        .map(|message| if let Ok(ws::Message::Binary(bytes)) = message { Some(bytes) } else { None });
    if let Ok(Some(())) = host.timeout(DEAD_AFTER, admit(host, &secret, &mut pipe)).await {
        let (outlet, mut outgoing) = mpsc::channel(MOST_WAITING);
        pump(host, pipe, &mut outgoing, |message| node.handle_edge(message, &outlet)).await;
    }
}

/// Moves messages both ways until the pipe breaks or falls silent. An empty frame is a heartbeat.
async fn pump<Out: Serialize, In: DeserializeOwned>(
    host: &Host,
    pipe: impl Pipe,
    outgoing: &mut mpsc::Receiver<Out>,
    mut handle: impl FnMut(In),
) {
    let (mut sink, mut stream) = pipe.split();
    let write = async {
        loop {
            let mut frame = Vec::new();
            let mut next = host.timeout(HEARTBEAT, outgoing.recv()).await.unwrap_or(None);
            while let Some(message) = next {
                frame = postcard::to_extend(&message, frame).ok()?;
                next = if frame.len() < FULL_FRAME_BYTES { outgoing.try_recv().ok() } else { None };
            }
            sink.send(frame.into()).await.ok()?;
        }
    };
    let read = async {
        loop {
            let frame = host.timeout(DEAD_AFTER, stream.next()).await.ok()???;
            let mut rest = &frame[..];
            while !rest.is_empty() {
                let message;
                (message, rest) = postcard::take_from_bytes(rest).ok()?;
                handle(message);
            }
        }
    };
    let _: Option<()> = tokio::select! { biased; broken = read => broken, broken = write => broken };
}
