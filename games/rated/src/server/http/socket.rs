//! One client's WebSocket.

use std::collections::VecDeque;
use std::future::{pending, ready};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, SinkExt, StreamExt};
use rand::Rng;
use serde::Deserialize;
use simul_kit::{Queue, Time};
use simul_web::tungstenite::Error;
use simul_web::tungstenite::protocol::CloseFrame;
use simul_web::tungstenite::protocol::frame::coding::CloseCode;
use simul_web::{AcceptedSocket, Handshake, Message};

use super::extract::{Anyone, Params, no_such_id, no_token, parse, respond};
use super::handler::{Reply, Shared, Upgrade, websocket};
use crate::protocol::{ClientFrame, Code, GameId, MAX_BODY_BYTES, Refusal, Seq, ServerFrame};
use crate::rules::planted::Planted;
use crate::server::edge::hub::{Member, Pulse};
use crate::server::store::ops::ReadProfile;
use crate::server::wire::{Answer, Ask, Call, Change, Read, json};
use crate::server::{Node, probes};

const PING_PLAYERS_EVERY: Duration = Duration::from_secs(2);
const PING_STRANGERS_EVERY: Duration = Duration::from_secs(5);
const DEAD_AFTER: Duration = Duration::from_secs(15);
const RETRY_WATCH_AFTER: Duration = Duration::from_millis(100);
const LOOK_UP_FOR: Duration = Duration::from_millis(500);
const RTT_SAMPLES: usize = 5;
const MOST_CALLS: usize = 8;
const MOST_NOTICES: usize = 32;

#[derive(Deserialize)]
pub struct Opening {
    game_id: Option<String>,
    after: Option<Seq>,
    token: Option<String>,
}

pub async fn open(
    State(node): Shared,
    caller: Anyone,
    Params(opening): Params<Opening>,
    upgrade: Upgrade<Handshake>,
) -> Reply {
    let caller = caller.with_token(&node, opening.token.as_deref())?;
    let game = opening.game_id.map(|id| id.parse().map_err(|_| no_such_id())).transpose()?;
    node.limits.admit_socket(node.hub.load(caller.player()))?;
    if let Some(game) = game {
        // While nobody can say whether the game exists, the socket opens and goes on asking.
        let call = Call { game, caller: None, rtt_ms: None, ask: Ask::Read(Read::Events { after: Seq::MAX }) };
        if let Ok(Answer::Json(404, refusal)) = node.host.timeout(LOOK_UP_FOR, node.ask(&call)).await {
            return Ok(respond(404, refusal));
        }
    }
    Ok(websocket(upgrade)?.accept(&node.host.clone(), MAX_BODY_BYTES, move |socket| {
        let mut session = Session {
            member: node.hub.enter(caller.player(), Queue::new(MOST_NOTICES)),
            pulse: Pulse { heard_at: node.host.now(), rtt_ms: None },
            node,
            socket,
            caller,
            unflushed: false,
            ping: None,
            round_trips: VecDeque::new(),
            watching: None,
            catch_up: pending().boxed(),
            live_game: pending().boxed(),
            calls: FuturesUnordered::new(),
        };
        if let Some(game) = game {
            session.watch(game, opening.after);
        }
        async move { _ = session.run().await }
    }))
}

/// Enough of a faulty call to say which one is refused.
#[derive(Deserialize)]
struct Numbered {
    id: u32,
}

struct Watching {
    game: GameId,
    /// The last event that the client has been sent.
    seq: Seq,
    as_player: bool,
}

/// Methods that return an `Option` give `None` when the socket is finished.
struct Session {
    node: Arc<Node>,
    socket: AcceptedSocket,
    /// Frames that are ready together, such as a move and its acknowledgement, leave in one write.
    unflushed: bool,
    caller: Anyone,
    member: Member,
    pulse: Pulse,
    /// The ping that awaits its pong, and when it left.
    ping: Option<(u32, Time)>,
    round_trips: VecDeque<u32>,
    watching: Option<Watching>,
    catch_up: BoxFuture<'static, (GameId, Answer)>,
    live_game: BoxFuture<'static, Option<GameId>>,
    /// Each ends in a frame for the client, or in nothing.
    calls: FuturesUnordered<BoxFuture<'static, Option<String>>>,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.unwatch();
        self.node.hub.exit(&self.member);
    }
}

impl Session {
    async fn run(&mut self) -> Option<()> {
        let node = self.node.clone();
        let every = if self.member.player.is_some() { PING_PLAYERS_EVERY } else { PING_STRANGERS_EVERY };
        let mut tick = node.host.sleep(every);
        let mut closed = std::pin::pin!(node.closed.child_token().cancelled_owned());
        self.look_for_live_game();
        self.ping().await?;
        loop {
            tokio::select! {
                biased;
                nudge = self.member.nudges.pop() => {
                    self.send_events().await?;
                    if let Some(notice) = nudge {
                        self.send(Message::Text(notice)).await?;
                    }
                }
                Some(frame) = self.calls.next(), if !self.calls.is_empty() => if let Some(frame) = frame {
                    self.send(Message::text(frame)).await?;
                },
                game = &mut self.live_game => self.tell_of_live_game(game).await?,
                (game, answer) = &mut self.catch_up => Box::pin(self.caught_up(game, answer)).await?,
                () = ready(()), if self.unflushed => self.flush().await?,
                message = self.socket.next() => Box::pin(self.handle(message)).await?,
                () = &mut tick => {
                    tick = node.host.sleep(every);
                    self.send_events().await?;
                    self.ping().await?;
                }
                () = &mut closed => return self.close(CloseCode::Restart, "this node is stopping").await,
            }
        }
    }

    /// Boxed, as every other method would otherwise set aside room for it.
    fn send(&mut self, message: Message) -> BoxFuture<'_, Option<()>> {
        self.unflushed = true;
        Box::pin(write(&self.node, self.socket.feed(message)))
    }

    async fn flush(&mut self) -> Option<()> {
        self.unflushed = false;
        write(&self.node, self.socket.flush()).await
    }

    async fn close(&mut self, code: CloseCode, reason: &'static str) -> Option<()> {
        self.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await?;
        self.flush().await.and(None)
    }

    async fn refuse(&mut self, id: Option<u32>, body: Refusal) -> Option<()> {
        self.send(Message::text(json(&ServerFrame::Refused { id, body }))).await
    }

    async fn send_events(&mut self) -> Option<()> {
        while let Some(watching) = &mut self.watching
            && let Some(event) = self.node.hub.event_after(watching.game, &self.member, watching.seq)
        {
            watching.seq += 1;
            self.send(Message::Text(event)).await?;
        }
        Some(())
    }

    async fn ping(&mut self) -> Option<()> {
        let now = self.node.host.now();
        if now - self.pulse.heard_at >= DEAD_AFTER {
            self.node.host.probe(probes::SOCKET_DROPPED);
            return None;
        }
        if self.ping.is_some() {
            // A client that knows nothing of our pings still answers WebSocket's own, which keeps it connected.
            return self.send(Message::Ping(Default::default())).await;
        }
        let id = self.node.host.rng().random();
        self.ping = Some((id, now));
        self.send(Message::text(json(&ServerFrame::Ping { id }))).await
    }

    /// Whether the pong answers the open ping, in which case it gives a round trip.
    fn measure(&mut self, pong: u32) -> bool {
        let Some((_, sent_at)) = self.ping.take_if(|(id, _)| *id == pong) else { return false };
        self.round_trips.truncate(RTT_SAMPLES - 1);
        self.round_trips.push_front((self.node.host.now() - sent_at).as_micros().div_ceil(1000) as u32);
        let mut sorted = Vec::from(self.round_trips.clone());
        sorted.sort_unstable();
        self.pulse.rtt_ms = Some(sorted[(sorted.len() - 1) / 2]);
        true
    }

    async fn handle(&mut self, message: Option<Result<Message, Error>>) -> Option<()> {
        self.pulse.heard_at = self.node.host.now();
        let frame = match &message {
            Some(Ok(Message::Text(text))) => Some(parse(text.as_bytes())),
            Some(Ok(Message::Binary(_))) => Some(Err(Code::Malformed.because("frames must be text"))),
            _ => None,
        };
        let awaited = matches!(frame, Some(Ok(ClientFrame::Pong { id })) if self.measure(id));
        if let Some(Watching { game, as_player: true, .. }) = self.watching {
            self.node.hub.feel(game, &self.member, self.pulse);
            // A move over HTTP earns credit only once the owner knows of a round trip.
            if awaited && self.round_trips.len() == 1 {
                self.node.follow(self.node.hub.interest(game, self.node.host.now()));
            }
        }
        let Ok(message) = message? else {
            return self.close(CloseCode::Policy, "the frame is broken, or longer than 4096 bytes").await;
        };
        let Some(frame) = frame.filter(|_| !awaited) else { return Some(()) };
        let id = match frame {
            Ok(ClientFrame::Move { id, .. } | ClientFrame::Action { id, .. }) => Some(id),
            Ok(_) => None,
            Err(_) => parse(&message.into_data()).ok().map(|call: Numbered| call.id),
        };
        match self.node.limits.spend(self.caller.0, self.pulse.heard_at).and(frame).and_then(|frame| self.start(frame))
        {
            Ok(()) => Some(()),
            Err(refusal) => self.refuse(id, refusal).await,
        }
    }

    fn start(&mut self, frame: ClientFrame) -> Result<(), Refusal> {
        match frame {
            ClientFrame::Pong { .. } => {}
            ClientFrame::Watch { game_id, after } => self.watch(game_id, after),
            ClientFrame::Move { id, game_id, body } => self.call(id, game_id, Change::Move(body), "move_ack")?,
            ClientFrame::Action { id, game_id, body } => self.call(id, game_id, Change::Action(body), "action_ack")?,
        }
        Ok(())
    }

    fn call(&mut self, id: u32, game: GameId, change: Change, ack: &'static str) -> Result<(), Refusal> {
        let caller = Some(self.member.player.ok_or_else(no_token)?);
        if self.calls.len() >= MOST_CALLS {
            let refusal = Code::RateLimited.because("too many unanswered calls on this socket");
            return Err(Refusal { retry_after_ms: Some(100), ..refusal });
        }
        let (node, call) =
            (self.node.clone(), Call { game, caller, rtt_ms: self.pulse.rtt_ms, ask: Ask::Change(change) });
        self.calls.push(Box::pin(async move {
            let Answer::Json(status, body) = node.ask(&call).await else { return None };
            Some(envelope(if status == 200 { ack } else { "refused" }, Some(id), &body))
        }));
        Ok(())
    }

    /// A player who connects may have missed the notice of their game.
    fn look_for_live_game(&mut self) {
        let (node, Some(player)) = (self.node.clone(), self.member.player) else { return };
        self.live_game = Box::pin(async move { node.store.call(ReadProfile(player)).await.ok()?.ok()?.game_id });
    }

    async fn tell_of_live_game(&mut self, game: Option<GameId>) -> Option<()> {
        self.live_game = pending().boxed();
        let Some(game_id) = game else { return Some(()) };
        self.send(Message::text(json(&ServerFrame::Matched { game_id }))).await
    }

    fn watch(&mut self, game: GameId, after: Option<Seq>) {
        self.unwatch();
        let node = self.node.clone();
        let mut call = Call {
            game,
            caller: self.member.player,
            rtt_ms: self.pulse.rtt_ms,
            ask: Ask::Read(Read::CatchUp { after }),
        };
        self.catch_up = Box::pin(async move {
            loop {
                match node.ask(&call).await {
                    Answer::Json(503, _) => node.host.sleep(RETRY_WATCH_AFTER).await,
                    answer => return (game, answer),
                }
                // A request this old is no sign that the player is there, and must not restart their clock.
                call.caller.take_if(|_| !Planted::on(&node.host).old_watch_counts);
            }
        });
    }

    /// Whatever was committed since the owner answered is in the hub's log, or will be: nothing is missed or repeated.
    async fn caught_up(&mut self, game: GameId, answer: Answer) -> Option<()> {
        self.catch_up = pending().boxed();
        match answer {
            Answer::CatchUp { frames, seq, players } => {
                let as_player = self.member.player.is_some_and(|player| players.contains(&player));
                let Some(is_news) = self.node.hub.watch(game, &self.member, seq, as_player.then_some(self.pulse))
                else {
                    // The game has gone far on since the answer, so only a snapshot will do.
                    self.watch(game, None);
                    return Some(());
                };
                self.watching = Some(Watching { game, seq, as_player });
                if is_news {
                    self.node.follow(self.node.hub.interest(game, self.node.host.now()));
                }
                for frame in frames {
                    self.send(Message::text(frame)).await?;
                }
                self.send_events().await
            }
            Answer::Json(_, refusal) => self.send(Message::text(envelope("refused", None, &refusal))).await,
            Answer::NotServing | Answer::Absent => None,
        }
    }

    fn unwatch(&mut self) {
        let Some(Watching { game, as_player, .. }) = self.watching.take() else { return };
        let parting = self.node.hub.unwatch(game, &self.member, self.node.host.now());
        if as_player {
            // The owner counts the absence from the last sign of life, which it may not have heard of yet.
            self.node.follow(parting);
        }
    }
}

async fn write(node: &Node, writing: impl Future<Output = Result<(), Error>>) -> Option<()> {
    let written = node.host.timeout(DEAD_AFTER, writing).await;
    written.inspect_err(|_| node.host.probe(probes::SOCKET_DROPPED)).ok()?.ok()
}

/// A [`ServerFrame`] that answers a call, round a body that is JSON already.
fn envelope(kind: &str, id: Option<u32>, body: &str) -> String {
    format!(r#"{{"type":"{kind}","id":{},"body":{body}}}"#, json(&id))
}
