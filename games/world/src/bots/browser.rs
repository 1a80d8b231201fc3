//! What a browser does round the rollback client: it pings, pans and reconnects. It also measures, and records what
//! its player is shown.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use rand::Rng;
use simul_kit::{Flow, Gauge, Host, Random, Tap, Time, Wait};

use super::{Stage, encodings};
use crate::bugs::Planted;
use crate::client::{Cause, Client, PATIENCE, Rollback};
use crate::history::{Deed, Event, Note, View, Wish};
use crate::protocol::{self, BadFrame, ClientMessage, PAN_SLACK, ServerMessage, Token};
use crate::rules::{Area, Colour, Move, SIDE, Seq, Square};

/// A connection whose ping goes unanswered for this long is given up.
const PONG_WITHIN: Duration = Duration::from_secs(15);
/// The turns that are missed after so many in a row go untimed.
const MOST_MISSED_TURNS: usize = 4096;
/// How long a move that met with silence is remembered, in case its answer is only late.
const LATE_ANSWERS_UNTIL: Duration = Duration::from_secs(60);
const SUBSCRIBES_COUNT_FOR: Duration = Duration::from_millis(1400);
const GLIMPSE_RADIUS: u16 = 4;
/// The seqs with which the original pretends to accept the moves of an address that it has banned.
const FALSE_SEQS: [Seq; 2] = [999_999_999, 9_999_999_999];
/// The tokens of moves that bypass the client begin above its own.
const FIRST_TRIED_TOKEN: Token = 1 << 20;

struct Unanswered {
    token: Token,
    request: Move,
    due_at: Time,
    sent_at: Time,
    rolled_back: bool,
    /// Dropped when the move is counted as a silence.
    gauge: Option<Gauge>,
}

pub struct Browser {
    pub host: Host,
    pub stage: Stage,
    pub rng: Random,
    pub client: Client,
    /// With none, the server chooses.
    pub viewport: Option<Square>,
    pub colour: Option<Colour>,
    pub sample_every: Duration,
    pub retry_every: Option<Duration>,
    pub compare_encodings: bool,
    /// How many of its moves have been undone.
    pub undone: usize,
    pub outbox: Vec<ClientMessage>,
    /// Set by a habit to close the connection and open another.
    pub reload: bool,
    /// Set by a habit that keeps a schedule, for the move that it is about to make.
    pub due_at: Option<Time>,
    /// Tells this connection from its earlier ones.
    pub connection: u64,
    tried_token: Token,
    unanswered: VecDeque<Unanswered>,
    /// When the moves were due that its habit has left out since the last verdict.
    missed_turns: Vec<Time>,
    /// For the state that follows a handshake, for a verdict on a move, or for a pong.
    wait: Option<Wait>,
    /// When each unanswered ping was sent.
    pinged_at: VecDeque<Time>,
    ping_at: Time,
    sample_at: Time,
    subscribe_at: Option<Time>,
    subscribed_at: VecDeque<Time>,
    /// When a pan first needed a snapshot that has not come.
    loading_since: Option<Time>,
    /// When the first move was sent of those undone since the view last agreed with the truth.
    diverged_since: Option<Time>,
    /// When it last connected or, while it has no connection, lost one.
    changed_at: Option<Time>,
}

impl Browser {
    pub fn new(host: &Host, stage: Stage) -> Self {
        ["world.moves", "world.rollbacks"].into_iter().for_each(|name| host.count(name, 0));
        Self {
            host: host.clone(),
            stage,
            rng: host.rng(),
            client: Client::new(stage.cross_board, Planted::on(host)),
            viewport: None,
            colour: None,
            sample_every: Duration::from_secs(2),
            retry_every: None,
            compare_encodings: false,
            undone: 0,
            outbox: Vec::new(),
            reload: false,
            due_at: None,
            connection: 0,
            tried_token: FIRST_TRIED_TOKEN,
            unanswered: VecDeque::new(),
            missed_turns: Vec::new(),
            wait: None,
            pinged_at: VecDeque::new(),
            ping_at: Time::MAX,
            sample_at: Time::MAX,
            subscribe_at: None,
            subscribed_at: VecDeque::new(),
            loading_since: None,
            diverged_since: None,
            changed_at: None,
        }
    }

    pub fn record(&self, deed: Deed) {
        self.host.record(Event::Bot(deed));
    }

    pub fn count_error(&self, cause: &str) {
        self.host.count(&format!("world.errors.{cause}"), 1);
    }

    pub fn is_online(&self) -> bool {
        self.client.colour().is_some()
    }

    /// The moves that still wait for an answer and have not been given up.
    pub fn awaited(&self) -> usize {
        self.unanswered.iter().filter(|it| it.gauge.is_some()).count()
    }

    pub fn awaits_pong(&self) -> bool {
        !self.pinged_at.is_empty()
    }

    fn await_answer(&mut self) {
        self.wait.get_or_insert_with(|| self.host.wait_for_answer());
    }

    /// The path and query of the next connection.
    pub fn dial(&mut self) -> String {
        self.await_answer();
        self.record(Deed::Dialling);
        self.connection = self.host.now().as_micros();
        let wish = Wish { colour: self.colour, position: self.viewport };
        self.stage.note(&self.host, Note::Dialling(self.connection, wish));
        let position = self.viewport.map(|at| format!("x={}&y={}", at.x(), at.y()));
        let colour = self.colour.map(|colour| format!("colorPref={}", colour.name()));
        format!("{}?{}", protocol::http::SOCKET, position.into_iter().chain(colour).collect::<Vec<_>>().join("&"))
    }

    /// Sends the move and shows it at once, if it looks legal.
    pub fn play(&mut self, request: Move, now: Time) -> bool {
        let Some(token) = self.client.play(request, now) else { return false };
        self.send_move(token, request, now);
        self.record(Deed::Sent(token, request));
        if self.stage.audit {
            self.show(Some(request.to));
        }
        true
    }

    /// Sends a move without showing it, whether or not it looks legal.
    pub fn try_move(&mut self, request: Move, now: Time) {
        self.tried_token += 1;
        self.send_move(self.tried_token, request, now);
        self.record(Deed::Tried(self.tried_token, request));
    }

    fn send_move(&mut self, token: Token, request: Move, now: Time) {
        let gauge = Some(self.host.gauge("world.unanswered"));
        // No move is due without a connection, whose absence `world.resync` measures.
        let due_at = self.due_at.take().map_or(now, |due_at| due_at.max(self.changed_at.unwrap_or_default()));
        self.unanswered.push_back(Unanswered { token, request, due_at, sent_at: now, rolled_back: false, gauge });
        self.outbox.push(ClientMessage::Move(token, request));
        self.await_answer();
        self.host.count("world.moves_sent", 1);
    }

    /// A move that was due is left out, as too many are unanswered. It is timed up to the next verdict, which is the soonest
    /// that its own could have come. Otherwise a freeze would count as a few slow moves, however long it was.
    pub fn miss_turn(&mut self, due_at: Time) {
        if self.missed_turns.len() < MOST_MISSED_TURNS {
            self.missed_turns.push(due_at);
        }
    }

    /// Moves the viewport. The more often that has just happened, the longer the server waits to hear of it.
    pub fn pan(&mut self, to: Square, now: Time) {
        let inside = |at: i32| at.clamp(2, i32::from(SIDE) - 3);
        let to = Square::nearest(inside(to.x()), inside(to.y()));
        if self.viewport.replace(to) == Some(to) {
            return;
        }
        let unloaded = self.client.centre().is_some_and(|centre| centre.distance(to) > PAN_SLACK);
        self.loading_since = self.loading_since.or(Some(now)).filter(|_| unloaded);
        self.subscribed_at.retain(|at| now - *at < SUBSCRIBES_COUNT_FOR);
        let delay = Duration::from_millis([0, 75, 75].get(self.subscribed_at.len()).copied().unwrap_or(350));
        self.subscribe_at.get_or_insert(now + delay);
    }

    pub fn ping(&mut self, now: Time) {
        self.outbox.push(ClientMessage::Ping);
        self.await_answer();
        self.record(Deed::Pinged);
        self.pinged_at.push_back(now);
        self.ping_at = now + Duration::from_millis(self.rng.random_range(10_500..=13_500));
    }

    pub fn poll_timeout(&self) -> Time {
        let silence = self.unanswered.iter().find(|it| it.gauge.is_some()).map(|it| it.sent_at + PATIENCE);
        let pong = self.pinged_at.front().map(|at| *at + PONG_WITHIN);
        let optional = [self.subscribe_at, self.client.poll_timeout(), silence, pong];
        optional.into_iter().flatten().fold(self.ping_at.min(self.sample_at), Time::min)
    }

    /// Does what is due, and says whether the server still seems to be there.
    pub fn handle_timeout(&mut self, now: Time) -> bool {
        if self.client.poll_timeout().is_some_and(|due| due <= now) {
            self.client.handle_timeout(now);
            self.glimpse();
        }
        for silent in self.unanswered.iter_mut().filter(|it| now - it.sent_at >= PATIENCE) {
            if silent.gauge.take().is_some() {
                self.host.count("world.errors.silence", 1);
            }
        }
        self.unanswered.retain(|it| now - it.sent_at < LATE_ANSWERS_UNTIL);
        self.count_rollbacks(now);
        if let Some(to) = self.viewport.filter(|_| self.subscribe_at.take_if(|at| *at <= now).is_some()) {
            self.outbox.push(ClientMessage::Subscribe(to));
            self.record(Deed::Subscribed(to));
            self.subscribed_at.push_back(now);
        }
        if self.ping_at <= now {
            self.ping(now);
        }
        if self.sample_at <= now {
            self.show(None);
            self.sample_at = now + self.sample_every.mul_f64(self.rng.random_range(0.5..1.5));
        }
        self.pinged_at.front().is_none_or(|at| now - *at < PONG_WITHIN)
    }

    pub fn handle_frame(&mut self, frame: &[u8], tap: &Tap, now: Time) -> Result<(), BadFrame> {
        let encoded = protocol::decompress(frame)?;
        let mut message = ServerMessage::decode(&encoded)?;
        self.host.message(Flow::In, kind(&message), encoded.len(), frame.len());
        self.stage.note(&self.host, Note::Framed { bytes: encoded.len(), compressed: *encoded != *frame });
        if self.compare_encodings {
            encodings::compare(&self.host, &message, encoded.len(), frame.len());
        }
        if let ServerMessage::Accepted { token, seq, .. } = message
            && FALSE_SEQS.contains(&seq)
        {
            self.count_error("false_acceptance");
            message = ServerMessage::Rejected { token };
        }
        if message.snapshot().is_some() {
            // A snapshot would cover up whatever had gone wrong before it.
            self.show(None);
        }
        let message = Arc::new(message);
        tap.record_received(Event::Bot(Deed::Received(message.clone())));
        self.client.handle(&message);
        self.glimpse();
        self.count_rollbacks(now);
        self.note(&message, now);
        self.note_work(&message);
        Ok(())
    }

    fn note(&mut self, message: &ServerMessage, now: Time) {
        match *message {
            ServerMessage::InitialState { colour, position, .. } => {
                (self.colour, self.viewport) = (Some(colour), Some(position));
                self.changed_at.replace(now).inspect(|lost_at| self.host.latency("world.resync", now - *lost_at));
                self.ping_at = now + Duration::from_millis(self.rng.random_range(10_500..=13_500));
                self.sample_at = now + self.sample_every;
            }
            ServerMessage::Snapshot(ref snapshot) => {
                if self.viewport.is_some_and(|viewport| viewport.distance(snapshot.centre) > PAN_SLACK) {
                    // The original can send an old centre last, and then waits for a subscription to notice.
                    self.subscribe_at.get_or_insert(now + Duration::from_millis(350));
                } else if let Some(since) = self.loading_since.take() {
                    self.host.latency("world.pan_to_snapshot", now - since);
                }
            }
            ServerMessage::Accepted { token, .. } => self.note_answer(token, "world.moves", now),
            ServerMessage::Rejected { token } => self.note_answer(token, "world.moves_rejected", now),
            ServerMessage::Pong => _ = self.pinged_at.pop_front(),
            ServerMessage::Batch(_) | ServerMessage::Adoption(_) | ServerMessage::BulkCapture { .. } => {}
        }
    }

    /// A server whose writer is stuck still sends pongs and snapshots, so those do not answer a move.
    fn note_work(&mut self, message: &ServerMessage) {
        if self.unanswered.is_empty() || !matches!(message, ServerMessage::Pong | ServerMessage::Snapshot(_)) {
            self.wait.take().map_or_else(|| self.host.note_answer(), Wait::answered);
        }
        if self.awaited() > 0 {
            self.await_answer();
        }
    }

    fn note_answer(&mut self, token: Token, counter: &str, now: Time) {
        let index = self.unanswered.iter().position(|it| it.token == token);
        let Some(answered) = index.and_then(|index| self.unanswered.remove(index)) else { return };
        self.host.count(counter, 1);
        self.host.paced_latency("world.move_ack", answered.due_at, answered.sent_at);
        self.missed_turns.drain(..).for_each(|due_at| self.host.latency("world.move_ack", now - due_at));
        if answered.gauge.is_none() {
            self.host.count("world.late_answers", 1);
        }
        self.note_convergence(now);
    }

    fn note_convergence(&mut self, now: Time) {
        let settled = self.is_online() && !self.unanswered.iter().any(|it| it.rolled_back && it.gauge.is_some());
        if let Some(since) = self.diverged_since.take_if(|_| settled) {
            self.host.latency("world.converge", now - since);
            self.record(Deed::Converged(now - since));
        }
    }

    fn count_rollbacks(&mut self, now: Time) {
        for Rollback { cause, tokens } in self.client.poll_rollbacks() {
            self.undone += tokens.len();
            self.host.count("world.rollbacks", 1);
            let (cause, depth) = (name(cause), ["1", "2", "3", "4_or_more"][tokens.len().min(4) - 1]);
            self.host.count(&format!("world.rollbacks.{cause}"), 1);
            self.host.count(&format!("world.rollbacks_by_depth.{cause}.{depth}"), 1);
            for undone in self.unanswered.iter_mut().filter(|it| tokens.contains(&it.token)) {
                undone.rolled_back = true;
                self.diverged_since.get_or_insert(undone.sent_at);
            }
        }
        self.note_convergence(now);
    }

    /// The moments at which predictions are resolved are too short for a periodic sample to land on.
    fn glimpse(&self) {
        self.unanswered.iter().filter(|it| it.gauge.is_some()).for_each(|it| self.show(Some(it.request.to)));
    }

    /// Records the whole view, or a glimpse of it round one square.
    fn show(&self, around: Option<Square>) {
        let Some(loaded) = self.client.area() else { return };
        let area = around.map_or(loaded, |square| Area::around(loaded.nearest(square), GLIMPSE_RADIUS));
        if let Some(layout) = self.client.view(area) {
            self.record(Deed::Saw(View {
                layout,
                glimpse: around.is_some(),
                pending: self.client.pending().collect(),
            }));
        }
    }

    pub fn handle_disconnect(&mut self, now: Time) {
        if self.is_online() {
            self.show(None);
            let online = self.changed_at.replace(now).map_or(Duration::ZERO, |since| now - since);
            self.host.count("world.player_seconds", online.as_secs_f64().round() as u64);
        }
        self.client.handle_disconnect();
        self.count_rollbacks(now);
        self.record(Deed::Disconnected);
        (0..self.awaited()).for_each(|_| self.count_error("move_cut_off"));
        self.unanswered.clear();
        self.missed_turns.clear();
        self.pinged_at.clear();
        self.outbox.clear();
        (self.ping_at, self.sample_at) = (Time::MAX, Time::MAX);
        (self.subscribe_at, self.loading_since, self.reload) = (None, None, false);
    }
}

fn kind(message: &ServerMessage) -> &'static str {
    match message {
        ServerMessage::InitialState { .. } => "world.initial_state",
        ServerMessage::Snapshot(_) => "world.snapshot",
        ServerMessage::Batch(_) => "world.batch",
        ServerMessage::Accepted { .. } | ServerMessage::Rejected { .. } => "world.verdict",
        ServerMessage::Pong => "world.pong",
        ServerMessage::Adoption(_) | ServerMessage::BulkCapture { .. } => "world.operator_action",
    }
}

fn name(cause: Cause) -> &'static str {
    match cause {
        Cause::Rejected => "rejected",
        Cause::SquareTaken => "square_taken",
        Cause::Blocked => "blocked",
        Cause::PieceLost => "piece_lost",
        Cause::VictimFled => "victim_fled",
        Cause::Unanswered => "unanswered",
        Cause::Disconnected => "disconnected",
    }
}
