//! Drives a [`Client`] through one game: carries out what it asks, and feeds it what arrives.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use rand::Rng;
use rustc_hash::FxHashMap;
use simul_kit::{Gauge, Host, SmallRandom, Tap, Time, Wait};

use super::Transport;
use super::api::{Api, Route, is_final};
use super::socket::{Arrival, Command, Socket};
use crate::client::planted::Planted;
use crate::client::{Call, Client, Output, Position};
use crate::history::{Fact, Play, Screen, Showing, Standing};
use crate::protocol::{
    ChatLine, ClientFrame, Code, Event, GameId, GameView, MoveAck, MoveRequest, NewChat, PlayerId, Refusal, Seq,
    ServerFrame,
};

/// The share of moves that are sent twice at once.
const DOUBLE_CLICKS: f64 = 0.02;
/// How long the planted bug holds a move back.
const HELD: Duration = Duration::from_millis(150);

/// What an HTTP call or its twin on the socket brought.
enum Reply {
    Acked(u32, MoveAck),
    Acted(u32, Box<GameView>),
    Refused(Option<u32>, Box<Refusal>),
    Events(Vec<Event>),
    View(Box<GameView>),
    /// The time has come to lose the socket for this long.
    HangUp(Duration),
    Nothing,
}

/// A move on its way.
struct Flight {
    request: MoveRequest,
    since: Time,
    _unanswered: Gauge,
}

pub(super) struct Table<'a> {
    pub game: GameId,
    pub client: Client,
    /// When the absent opponent's time to come back runs out.
    pub claimable_at: Option<Time>,
    pub load_has_ended: bool,
    load_ends: BoxFuture<'a, ()>,
    host: Host,
    api: &'a Api,
    socket: &'a mut Socket,
    transport: Transport,
    random: SmallRandom,
    calls: FuturesUnordered<BoxFuture<'static, Reply>>,
    flights: FxHashMap<u32, Box<Flight>>,
    /// For the last move, which an event can answer as well as an acknowledgement.
    wait: Option<Wait>,
    /// Since when the bot has been trying to get back in step with the game.
    resyncing_since: Option<Time>,
    /// The server does not know the game or the player.
    disowned: bool,
}

impl<'a> Table<'a> {
    pub(super) fn new(
        host: &'a Host,
        api: &'a Api,
        socket: &'a mut Socket,
        game: GameId,
        player: Option<(PlayerId, Transport)>,
    ) -> Self {
        Self {
            game,
            client: Client::new(player.map(|(player, _)| player), socket.next_call_id, Planted::on(host), host.now()),
            claimable_at: None,
            load_has_ended: false,
            load_ends: host.stopping().boxed(),
            host: host.clone(),
            api,
            socket,
            transport: player.map_or(Transport::Socket, |(_, transport)| transport),
            random: host.rng().into(),
            calls: FuturesUnordered::new(),
            flights: FxHashMap::default(),
            wait: None,
            resyncing_since: None,
            disowned: false,
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.client.is_done() || self.disowned
    }

    pub(super) fn record(&self, play: Play) {
        self.host.record(Fact::Play(self.game, play));
    }

    /// Does what is due, then waits until something has been handled, `wake` has come or the load has ended.
    pub(super) async fn step(&mut self, wake: Time) {
        self.flush().await;
        tokio::select! {
            biased;
            arrival = self.socket.next() => self.handle_arrival(arrival),
            Some(reply) = self.calls.next(), if !self.calls.is_empty() => self.handle_reply(reply),
            () = self.host.sleep_until(wake.min(self.client.deadline())) => {}
            () = &mut self.load_ends, if !self.load_has_ended => self.load_has_ended = true,
        }
        self.flush().await;
    }

    /// Tells the history how the game looked when the bot stopped following it, and says whether it was done.
    pub(super) fn leave(self) -> bool {
        self.record(Play::Left(self.client.position().map(|position| Screen {
            seq: position.seq,
            ply: position.ply,
            fen: position.board.to_string(),
            result: position.result,
        })));
        self.socket.next_call_id = self.client.ids().end;
        self.is_done()
    }

    /// Loses the socket `after` a while, and stays `away`.
    pub(super) fn hang_up(&mut self, after: Duration, away: Duration) {
        let waiting = self.host.sleep(after);
        self.calls.push(Box::pin(waiting.map(move |()| Reply::HangUp(away))));
    }

    pub(super) fn stall(&mut self, pause: Duration) {
        self.socket.command(Command::Stall(pause));
    }

    pub(super) fn chat(&mut self, text: &str, key: String) {
        let line = NewChat { text: text.into(), idempotency_key: Some(key) };
        let route = Route::post("rated.chat", format!("/v1/games/{}/chat", self.game), &line);
        self.call(route, None, |_: ChatLine, _| Reply::Nothing);
    }

    /// Sends a move that the client knows nothing of, and that the server has to refuse.
    pub(super) fn fumble(&mut self, request: MoveRequest) {
        let (api, game, route) = (self.api.clone(), self.game, self.move_route(&request));
        self.calls.push(Box::pin(async move {
            match api.attempt(route).await {
                Some((Ok(ack), tap)) => tap.record_received(Fact::Play(game, Play::Acked(ack))),
                Some((Err(refusal), tap)) => {
                    let (code, standing) = (refusal.code, refusal.game.as_deref().map(Standing::of));
                    tap.record_received(Fact::Play(game, Play::Refused { request, code, standing }));
                }
                None => {}
            }
            Reply::Nothing
        }));
    }

    async fn flush(&mut self) {
        while let Some(output) = self.client.poll(self.host.now()) {
            match output {
                Output::Send { id, call, attempt } => {
                    if Planted::on(&self.host).holds_moves {
                        self.host.sleep(HELD).await;
                    }
                    self.send(id, call, attempt);
                }
                Output::Watch { after } => self.socket.send(ClientFrame::Watch { game_id: self.game, after }),
                Output::CatchUp { after } => self.catch_up(after),
                Output::Applied { ply, uci } => {
                    self.note_answer();
                    self.record(Play::Applied { ply, uci });
                }
                Output::Rebuilt { ply } => self.record(Play::Rebuilt { ply }),
            }
        }
    }

    fn send(&mut self, id: u32, call: Call, attempt: u32) {
        let mut twice = false;
        if let Call::Move(request) = &call {
            if attempt == 0 {
                let _unanswered = self.host.gauge("rated.unanswered_moves");
                self.flights
                    .insert(id, Box::new(Flight { request: request.clone(), since: self.host.now(), _unanswered }));
                self.wait.get_or_insert_with(|| self.host.wait_for_answer());
                twice = self.random.random_bool(DOUBLE_CLICKS);
            }
            if twice || attempt > 0 {
                self.host.count(if twice { "rated.double_clicks" } else { "rated.retries" }, 1);
            }
        }
        let prefers_socket = match self.transport {
            Transport::Socket => attempt.is_multiple_of(2),
            Transport::Http => false,
            Transport::Both => self.random.random(),
        };
        for _ in 0..=u8::from(twice) {
            if prefers_socket && self.socket.is_open() {
                self.socket.send(match call.clone() {
                    Call::Move(body) => ClientFrame::Move { id, game_id: self.game, body },
                    Call::Action(body) => ClientFrame::Action { id, game_id: self.game, body },
                });
            } else {
                self.post(id, &call);
            }
        }
    }

    fn move_route(&self, request: &MoveRequest) -> Route {
        Route::post("rated.move", format!("/v1/games/{}/moves", self.game), request)
            .recorded(self.game, Play::Sent(request.clone()))
    }

    fn post(&mut self, id: u32, call: &Call) {
        let game = self.game;
        match call {
            Call::Move(request) => self.call(self.move_route(request), Some(id), move |ack: MoveAck, tap| {
                tap.record_received(Fact::Play(game, Play::Acked(ack.clone())));
                Reply::Acked(id, ack)
            }),
            Call::Action(request) => {
                let route = Route::post("rated.action", format!("/v1/games/{game}/actions"), request);
                let route = route.recorded(game, Play::Acted(request.action));
                self.call(route, Some(id), move |view, tap| Reply::Acted(id, viewed(view, tap)));
            }
        }
    }

    fn catch_up(&mut self, after: Option<Seq>) {
        let game = self.game;
        let read =
            |tail: String| Route::get("rated.catch_up", format!("/v1/games/{game}{tail}")).recorded(game, Play::Asked);
        let Some(after) = after else {
            return self.call(read(String::new()), None, |view, tap| Reply::View(viewed(view, tap)));
        };
        self.call(read(format!("/events?after={after}")), None, move |events: Vec<Event>, tap| {
            for event in &events {
                tap.record_received(Fact::Play(game, Play::Heard { event: event.clone(), pushed: false }));
            }
            Reply::Events(events)
        });
    }

    /// Starts one attempt. The client's retries and the call's time limit bound how many there are at once.
    fn call<T: serde::de::DeserializeOwned>(
        &mut self,
        route: Route,
        id: Option<u32>,
        reply: impl FnOnce(T, &Tap) -> Reply + Send + 'static,
    ) {
        let api = self.api.clone();
        self.calls.push(Box::pin(async move {
            match api.attempt(route).await {
                Some((Ok(body), tap)) => reply(body, &tap),
                Some((Err(refusal), _)) => Reply::Refused(id, refusal),
                None => Reply::Nothing,
            }
        }));
    }

    fn handle_arrival(&mut self, arrival: Arrival) {
        let now = self.host.now();
        match arrival {
            Arrival::Opened => self.client.handle_connected(now),
            Arrival::Closed => _ = self.resyncing_since.get_or_insert(now),
            Arrival::Frame(frame) => match frame.into_event() {
                Ok(event) if event.place().0 == self.game => self.take_event(&event, now),
                Ok(_) => {}
                Err(frame) => self.handle_frame(*frame, now),
            },
        }
    }

    /// The socket outlives games, so a frame may be about an earlier one.
    fn handle_frame(&mut self, frame: ServerFrame, now: Time) {
        match frame {
            ServerFrame::Snapshot { game } if game.game_id == self.game => {
                self.take_view(&game, now);
            }
            ServerFrame::ClockSync { game_id, seq, used_ms, .. } if game_id == self.game => {
                self.client.handle_sync(seq, Duration::from_millis(used_ms.into()), now);
                if self.seq() == Some(seq) {
                    self.show(now, false, Some(used_ms));
                }
                self.resynced(now);
            }
            ServerFrame::MoveAck { id, body } if self.is_mine(id) => {
                self.record(Play::Acked(body.clone()));
                self.handle_reply(Reply::Acked(id, body));
            }
            ServerFrame::ActionAck { id, body } if body.game_id == self.game => {
                self.handle_reply(Reply::Acted(id, body))
            }
            ServerFrame::Refused { id, body } if id.is_none_or(|id| self.is_mine(id)) => {
                if is_final(&self.host, &body) {
                    self.handle_reply(Reply::Refused(id, Box::new(body)));
                } else if body.code == Code::Unavailable {
                    self.socket.command(Command::ChangeNode);
                }
            }
            ServerFrame::OpponentDisconnected { game_id, claim_in_ms, .. } if game_id == self.game => {
                self.claimable_at = Some(now + Duration::from_millis(claim_in_ms.into()));
            }
            ServerFrame::OpponentReconnected { game_id, .. } if game_id == self.game => self.claimable_at = None,
            _ => {}
        }
    }

    pub(super) fn seq(&self) -> Option<Seq> {
        self.client.position().map(|position| position.seq)
    }

    fn take_event(&mut self, event: &Event, now: Time) {
        let before = self.seq();
        self.client.handle_event(event, now);
        if self.seq() != before {
            self.show(now, true, None);
        }
    }

    fn take_view(&mut self, view: &GameView, now: Time) {
        let before = self.seq();
        self.client.handle_view(view, now);
        if self.seq() != before {
            let used_ms = view.turn_started_at.map_or(0, |started| view.server_time.saturating_sub(started));
            self.show(now, false, Some(used_ms.try_into().unwrap_or(0)));
        }
    }

    /// Tells the history what the screen shows as time passes.
    pub(super) fn glance(&self) {
        self.show(self.host.now(), false, None);
    }

    fn show(&self, at: Time, is_after_event: bool, told_used_ms: Option<u32>) {
        let Some(position @ &Position { seq, ply, draw_offer, result, .. }) = self.client.position() else { return };
        let time_left = position.time_left(at);
        let may_move = self.client.may_move();
        self.record(Play::Showed(Showing {
            at,
            seq,
            ply,
            draw_offer,
            result,
            time_left,
            may_move,
            is_after_event,
            told_used_ms,
        }));
    }

    fn note_answer(&mut self) {
        self.wait.take().map_or_else(|| self.host.note_answer(), Wait::answered);
    }

    fn is_mine(&self, id: u32) -> bool {
        self.client.ids().contains(&id)
    }

    fn resynced(&mut self, now: Time) {
        if let Some(since) = self.resyncing_since.take_if(|since| *since <= now) {
            self.host.latency("rated.resync", now - since);
        }
    }

    fn handle_reply(&mut self, reply: Reply) {
        let now = self.host.now();
        match reply {
            Reply::Acked(id, ack) => {
                self.note_answer();
                if let Some(flight) = self.flights.remove(&id) {
                    self.host.count("rated.moves", 1);
                    self.host.latency("rated.move_ack", now - flight.since);
                }
                self.client.handle_ack(id, &ack, now);
            }
            Reply::Acted(id, view) => {
                if let Some(Call::Action(request)) = self.client.handle_answer(id) {
                    self.record(Play::Ruled { request, refusal: None, standing: Some(Standing::of(&view)) });
                }
                self.take_view(&view, now);
            }
            Reply::Refused(id, refusal) => self.handle_refusal(id, *refusal, now),
            Reply::Events(events) => events.iter().for_each(|event| self.take_event(event, now)),
            Reply::View(view) => self.take_view(&view, now),
            Reply::HangUp(away) => {
                self.host.count("rated.drops", 1);
                self.socket.command(Command::HangUp(away));
                self.resyncing_since = Some(now + away);
            }
            Reply::Nothing => {}
        }
    }

    fn handle_refusal(&mut self, id: Option<u32>, refusal: Refusal, now: Time) {
        self.disowned |= matches!(refusal.code, Code::NotFound | Code::Unauthorized);
        if let Some(id) = id {
            let (code, standing) = (refusal.code, refusal.game.as_deref().map(Standing::of));
            if let Some(Call::Action(request)) = self.client.handle_answer(id) {
                self.record(Play::Ruled { request, refusal: Some(code), standing });
            }
            if let Some(Flight { request, .. }) = self.flights.remove(&id).map(|flight| *flight) {
                self.note_answer();
                self.record(Play::Refused { request, code, standing });
            }
        }
        if let Some(view) = refusal.game {
            self.record(Play::Viewed { view: view.clone(), record: false });
            self.take_view(&view, now);
        }
    }
}

fn viewed(view: Box<GameView>, tap: &Tap) -> Box<GameView> {
    tap.record_received(Fact::Play(view.game_id, Play::Viewed { view: view.clone(), record: false }));
    view
}
