//! SQLite as a process of its own, which a simulation puts behind its network in place of PostgreSQL.

use futures_util::{SinkExt, StreamExt};
use simul_kit::{Host, Listener, Stream};
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use super::error::{StoreError, Stored};
use super::ops::{Reply, Request};
use super::sqlite::Database;
use crate::server::intruder::Intruder;
use crate::server::wire::{decode, encode};

const MOST_FRAME_BYTES: usize = 256 << 20;

/// Batches of requests go one way, and their replies the other.
pub type Connection = Framed<Stream, LengthDelimitedCodec>;

fn framed(stream: Stream) -> Connection {
    LengthDelimitedCodec::builder().max_frame_length(MOST_FRAME_BYTES).new_framed(stream)
}

/// Serves `database` until the host is stopped.
pub async fn serve(host: Host, mut listener: Listener, database: Database, intruder: Intruder) {
    loop {
        tokio::select! {
            accepted = listener.accept() => if let Ok((stream, _)) = accepted {
                host.spawn(answer(host.clone(), framed(stream), database.clone(), intruder.clone()));
            },
            () = host.stopping() => return,
        }
    }
}

async fn answer(host: Host, mut connection: Connection, database: Database, intruder: Intruder) -> Option<()> {
    loop {
        let requests: Vec<Request> = decode(&connection.next().await?.ok()?)?;
        let intrusion = intruder.write_before(&host, &requests);
        let unasked = intrusion.iter().len();
        let (replies, _) = database.transact(&host, intrusion.into_iter().chain(requests).collect()).await;
        let replies = replies.as_ref().map(|replies| &replies[unasked..]);
        connection.send(encode(&replies)).await.ok()?;
    }
}

/// Runs `requests` in one transaction. A failed or cancelled call leaves no connection in `kept`.
pub async fn transact(
    host: &Host,
    address: &str,
    kept: &mut Option<Connection>,
    requests: &[Request],
) -> Stored<Vec<Reply>> {
    let mut connection = match kept.take() {
        Some(connection) => connection,
        None => framed(host.connect(address).await.map_err(StoreError::of)?),
    };
    connection.send(encode(&requests)).await.map_err(StoreError::of)?;
    let frame = connection.next().await.transpose().map_err(StoreError::of)?;
    let replies = frame.and_then(|frame| decode(&frame)).ok_or_else(|| StoreError::new("the store hung up"))?;
    *kept = Some(connection);
    replies
}
