//! Moves frames between one WebSocket and its session.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::poll_immediate;
use futures_util::stream::{SplitSink, SplitStream, unfold};
use futures_util::{SinkExt, Stream, StreamExt};
use simul_kit::{Host, Time, TimedOut};
use simul_web::tungstenite::Error;
use simul_web::tungstenite::protocol::CloseFrame;
use simul_web::tungstenite::protocol::frame::coding::CloseCode;
use simul_web::{AcceptedSocket, Message};
use tokio::sync::Notify;
use tokio::task::coop::{consume_budget, unconstrained};

use super::hub::SessionId;
use super::session::{Ending, Newcomer, Outgoing};
use super::shared::{Command, Shared};
use crate::history::{Note, Wish};
use crate::probes;
use crate::protocol::ClientMessage;

/// How long a connection that is ending has to take its last frames.
pub const FAREWELL: Duration = Duration::from_secs(1);
const WRITE_WITHIN: Duration = Duration::from_secs(30);

type Sink = SplitSink<AcceptedSocket, Message>;

pub async fn serve(shared: &Shared, socket: AcceptedSocket, newcomer: Newcomer) {
    let host = &shared.host;
    let bell = Arc::clone(&newcomer.bell);
    let asked = Wish { colour: newcomer.colour, position: newcomer.position };
    let (id, (colour, position)) = {
        let mut hub = shared.hub.lock();
        let id = hub.join(newcomer, host.now());
        (id, hub.place_of(id))
    };
    shared.note(Note::Joined { session: id, asked, colour, position });
    let (mut sink, mut stream) = socket.split();
    let mut queue = VecDeque::new();
    let ending = tokio::select! {
        biased;
        Err(ending) = pump(shared, id, &bell, &mut sink, &mut queue) => ending,
        ending = read(shared, id, &mut stream) => ending,
    };
    shared.hub.lock().leave(id);
    shared.note(Note::Left { session: id });
    let code = match ending {
        Ending::Left => return,
        Ending::Flooding => return host.probe(probes::FLOODING),
        Ending::Idle => return host.probe(probes::IDLE_TIMEOUT),
        Ending::SlowReader => return host.probe(probes::SLOW_READER),
        Ending::Oversized => CloseCode::Size,
        Ending::NotBinary => CloseCode::Unsupported,
        Ending::Undecodable => CloseCode::Invalid,
        Ending::Stopping => CloseCode::Away,
    };
    let farewell = async {
        for outgoing in queue {
            _ = write(host, &mut sink, outgoing, false).await;
        }
        sink.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await
    };
    _ = host.timeout(FAREWELL, farewell).await;
}

async fn read(shared: &Shared, id: SessionId, stream: &mut SplitStream<AcceptedSocket>) -> Ending {
    loop {
        let frame = match stream.next().await {
            Some(Ok(Message::Binary(frame))) => frame,
            Some(Ok(Message::Pong(_))) => {
                shared.hub.lock().handle_pong(id, shared.host.now());
                continue;
            }
            // The library answers both, and after a close it ends the stream.
            Some(Ok(Message::Ping(_) | Message::Close(_) | Message::Frame(_))) => continue,
            Some(Ok(Message::Text(_))) => return Ending::NotBinary,
            Some(Err(Error::Capacity(_))) => return Ending::Oversized,
            Some(Err(_)) | None => return Ending::Left,
        };
        let Ok(message) = ClientMessage::decode(&frame) else { return Ending::Undecodable };
        let handled = shared.with_hub(|hub| hub.handle_message(id, message, shared.host.now()));
        match handled {
            Ok(Some((action, token))) => shared.submit(Command::Act(action, Some((id, token)))).await,
            Ok(None) => {}
            Err(ending) => return ending,
        }
    }
}

/// Writes what the session has to send. What the socket has yet to take is left in `queue`.
async fn pump(
    shared: &Shared,
    id: SessionId,
    bell: &Notify,
    sink: &mut Sink,
    queue: &mut VecDeque<Outgoing>,
) -> Result<Infallible, Ending> {
    let host = &shared.host;
    let mut collections = pin!(collections(shared, id, bell));
    loop {
        enqueue(collections.next().await, queue)?;
        while let Some(outgoing) = queue.pop_front() {
            // Only a full socket may make this wait, since a burst of ours is not slowness of the reader's.
            let mut writing = pin!(unconstrained(write(host, sink, outgoing, queue.is_empty())));
            while poll_immediate(&mut writing).await.transpose()?.is_none() {
                if queue.len() > shared.config.limits.outgoing_frames {
                    return Err(Ending::SlowReader);
                }
                tokio::select! {
                    biased;
                    written = &mut writing => {
                        written?;
                        break;
                    }
                    ready = collections.next() => enqueue(ready, queue)?,
                }
            }
        }
        consume_budget().await;
    }
}

/// What the session has to send: at once, and then whenever its bell rings or its time comes.
fn collections(shared: &Shared, id: SessionId, bell: &Notify) -> impl Stream<Item = Vec<Outgoing>> {
    bell.notify_one();
    let never = (Time::MAX, shared.host.sleep_until(Time::MAX));
    unfold(never, move |(mut alarm_at, mut alarm)| async move {
        tokio::select! {
            biased;
            () = bell.notified() => {}
            () = &mut alarm => alarm_at = Time::MAX,
        }
        let (ready, due) = shared.poll_timed(id);
        // An alarm that is too early does no harm, and keeping it saves setting one for every message.
        Some((ready, if due < alarm_at { (due, shared.host.sleep_until(due)) } else { (alarm_at, alarm) }))
    })
}

fn enqueue(ready: Option<Vec<Outgoing>>, queue: &mut VecDeque<Outgoing>) -> Result<(), Ending> {
    for outgoing in ready.ok_or(Ending::Left)? {
        match outgoing {
            Outgoing::End(ending) => return Err(ending),
            outgoing => queue.push_back(outgoing),
        }
    }
    Ok(())
}

/// Frames that are not flushed share a system call with the next, as the answers of one commit do.
async fn write(host: &Host, sink: &mut Sink, outgoing: Outgoing, flush: bool) -> Result<(), Ending> {
    let frame = match outgoing {
        Outgoing::Message(message) => Message::Binary(message.frame()),
        Outgoing::Batch(parcel) => Message::Binary(parcel.frame()),
        Outgoing::Snapshot(negative) => Message::Binary(negative.develop().frame()),
        Outgoing::Heartbeat => Message::Ping(Default::default()),
        Outgoing::End(ending) => return Err(ending),
    };
    let sending = async { if flush { sink.send(frame).await } else { sink.feed(frame).await } };
    match host.timeout(WRITE_WITHIN, sending).await {
        Ok(sent) => sent.map_err(|_| Ending::Left),
        Err(TimedOut) => Err(Ending::SlowReader),
    }
}
