//! Moves frames between one WebSocket and its session.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::stream::{FuturesUnordered, SplitSink, SplitStream};
use futures_util::{FutureExt, SinkExt, StreamExt};
use simul_kit::{Host, Time, TimedOut};
use tokio::sync::Notify;
use tokio::sync::mpsc::{self, error::TrySendError};

use super::Shared;
use super::hub::SessionId;
use super::session::{Ending, Newcomer, Outgoing};
use super::writer::Command;
use crate::bugs::probes;
use crate::protocol::{self, ClientMessage, ServerMessage};

/// How long a connection that is ending has to take its last frames.
pub const FAREWELL: Duration = Duration::from_secs(1);
const WRITE_WITHIN: Duration = Duration::from_secs(30);

type Sink = SplitSink<WebSocket, Message>;

pub async fn serve(shared: &Shared, socket: WebSocket, newcomer: Newcomer) {
    let host = &shared.host;
    let bell = Arc::clone(&newcomer.bell);
    let id = shared.hub.lock().join(newcomer, host.now());
    let (mut sink, mut stream) = socket.split();
    let (queue, mut queued) = mpsc::channel(shared.config.limits.outgoing_frames);
    // Unlike `select!`, this polls only the part that was woken. A fruitless read clears a whole buffer.
    let parts = [
        read(shared, id, &mut stream).boxed(),
        pump(shared, id, &bell, queue).boxed(),
        write(host, &mut sink, &mut queued).boxed(),
    ];
    let ending = FuturesUnordered::from_iter(parts).next().await.unwrap_or(Ending::Left);
    shared.hub.lock().leave(id);
    let code = match ending {
        Ending::Left | Ending::Flooding => return,
        Ending::Idle => return host.probe(probes::IDLE_TIMEOUT),
        Ending::SlowReader => return host.probe(probes::SLOW_READER),
        Ending::Oversized => close_code::SIZE,
        Ending::NotBinary => close_code::UNSUPPORTED,
        Ending::Undecodable => close_code::INVALID,
        Ending::Stopping => close_code::AWAY,
    };
    let farewell = async {
        write(host, &mut sink, &mut queued).await;
        sink.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await
    };
    _ = host.timeout(FAREWELL, farewell).await;
}

async fn read(shared: &Shared, id: SessionId, stream: &mut SplitStream<WebSocket>) -> Ending {
    loop {
        let frame = match stream.next().await {
            Some(Ok(Message::Binary(frame))) => frame,
            Some(Ok(Message::Pong(_))) => {
                shared.hub.lock().handle_pong(id, shared.host.now());
                continue;
            }
            // The library answers both, and after a close it ends the stream.
            Some(Ok(Message::Ping(_) | Message::Close(_))) => continue,
            Some(Ok(Message::Text(_))) => return Ending::NotBinary,
            Some(Err(error)) if simul_web::is_oversized(&error) => return Ending::Oversized,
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

/// Keeps the session's time, and queues what it has to send.
async fn pump(shared: &Shared, id: SessionId, bell: &Notify, queue: mpsc::Sender<Outgoing>) -> Ending {
    let (mut alarm_at, mut alarm) = (Time::MAX, shared.host.sleep_until(Time::MAX));
    loop {
        let (ready, due) = shared.poll_timed(id);
        for outgoing in ready {
            if let Outgoing::End(ending) = outgoing {
                return ending;
            }
            if let Err(TrySendError::Full(outgoing)) = queue.try_send(outgoing) {
                // A burst of ours is not slowness of the reader's: the socket gets a turn first.
                tokio::task::yield_now().await;
                if queue.try_send(outgoing).is_err() {
                    return Ending::SlowReader;
                }
            }
        }
        // An alarm that is too early does no harm, and keeping it saves setting one for every message.
        if due < alarm_at {
            (alarm_at, alarm) = (due, shared.host.sleep_until(due));
        }
        tokio::select! {
            biased;
            () = bell.notified() => {}
            () = &mut alarm => alarm_at = Time::MAX,
        }
    }
}

async fn write(host: &Host, sink: &mut Sink, queued: &mut mpsc::Receiver<Outgoing>) -> Ending {
    let binary = |message: ServerMessage| Message::Binary(protocol::compress(message.encode()).into());
    while let Some(outgoing) = queued.recv().await {
        let frame = match outgoing {
            Outgoing::Message(message) => binary(message),
            Outgoing::Snapshot(negative) => binary(negative.develop()),
            Outgoing::Heartbeat => Message::Ping(Default::default()),
            Outgoing::End(ending) => return ending,
        };
        // The answers of one commit leave in one system call.
        let last = queued.is_empty();
        let sending = async { if last { sink.send(frame).await } else { sink.feed(frame).await } };
        match host.timeout(WRITE_WITHIN, sending).await {
            Ok(Ok(())) => {}
            Ok(Err(_)) => break,
            Err(TimedOut) => return Ending::SlowReader,
        }
    }
    Ending::Left
}
