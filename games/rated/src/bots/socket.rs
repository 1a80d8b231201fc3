//! A bot's live socket. A task of its own keeps it open and answers pings, whatever the bot is busy with.

use std::collections::VecDeque;
use std::time::Duration;

use http::HeaderMap;
use simul_kit::{Bot, Flow, Host, Queue, Tap, Time};
use simul_web::{Message, Reconnecting, SocketEvent, WebError};
use tokio::task::AbortHandle;

use super::api::{count_error, json, parse};
use crate::history::{ClockSync, Fact, Lobby, Play};
use crate::protocol::{ClientFrame, GameId, ServerFrame};

const QUEUE: usize = 32;

/// How a bot treats its socket.
#[derive(Clone, Copy)]
pub(super) struct Manners {
    /// Gives the socket up after this long without a frame: a little over two pings.
    pub silence: Duration,
    /// A cheat holds each pong back, to seem further away.
    pub pong_delay: Duration,
}

/// Frames are boxed here and in [`Arrival`], so that no waiting task has room set aside for one.
pub(super) enum Command {
    /// Dropped if no socket is open.
    Send(Box<ClientFrame>),
    /// Closes the socket without a word, and opens one on the next node after this long or when the load ends.
    HangUp(Duration),
    /// Reads nothing for this long.
    Stall(Duration),
    /// The node cannot reach the game: move to the next one.
    ChangeNode,
}

pub(super) enum Arrival {
    Opened,
    Frame(Box<ServerFrame>),
    Closed,
}

pub(super) struct Socket {
    /// Where the next game's calls start counting.
    pub next_call_id: u32,
    commands: Queue<Command>,
    arrivals: Queue<Arrival>,
    is_open: bool,
    task: AbortHandle,
}

impl Socket {
    pub(super) fn open(bot: &Bot, headers: HeaderMap, manners: Manners) -> Self {
        let commands = Queue::new(QUEUE);
        let arrivals = Queue::new(QUEUE);
        let mut keeper = Keeper {
            host: bot.host.clone(),
            manners,
            inbox: commands.clone(),
            outbox: arrivals.clone(),
            watching: None,
        };
        let own_bot = bot.clone();
        let task = bot.host.spawn(async move {
            let backoff = super::backoff(&own_bot.host);
            keeper.run(&mut Reconnecting::new(&own_bot, "/v1/live", headers, backoff)).await;
        });
        Self { next_call_id: 0, commands, arrivals, is_open: false, task: task.abort_handle() }
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    /// A command that finds the queue full is lost, as a frame on a dead socket would be.
    pub(super) fn command(&mut self, command: Command) {
        _ = self.commands.try_push(command);
    }

    pub(super) fn send(&mut self, frame: ClientFrame) {
        self.command(Command::Send(Box::new(frame)));
    }

    /// Cancelling the call loses nothing.
    pub(super) async fn next(&mut self) -> Arrival {
        let arrival = self.arrivals.pop().await;
        match arrival {
            Arrival::Opened => self.is_open = true,
            Arrival::Closed => self.is_open = false,
            Arrival::Frame(_) => {}
        }
        arrival
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Keeper {
    host: Host,
    manners: Manners,
    inbox: Queue<Command>,
    outbox: Queue<Arrival>,
    watching: Option<GameId>,
}

impl Keeper {
    async fn run(&mut self, socket: &mut Reconnecting) {
        let host = self.host.clone();
        loop {
            let wait = host.wait_for_answer();
            let event = socket.next().await;
            // A node takes sockets even when it can serve no game.
            if matches!(event, SocketEvent::Opened(_)) {
                wait.withdraw()
            } else {
                drop(wait)
            }
            let ended = match event {
                SocketEvent::Opened(tap) => {
                    let ended = self.serve(socket, &tap).await;
                    socket.hang_up();
                    self.went_offline(matches!(ended, Ok(Some(_))));
                    self.outbox.push(Arrival::Closed).await;
                    ended
                }
                SocketEvent::Lost(error) => Err(error),
                _ => continue,
            };
            if let Ok(Some(away)) = ended.inspect_err(|error| count_error(&host, error.cause())) {
                absent(&host, host.rest(away)).await;
                socket.start_over();
            }
        }
    }

    fn went_offline(&self, by_choice: bool) {
        if let Some(game) = self.watching {
            self.host.record(Fact::Play(game, Play::Offline { by_choice }));
        }
    }

    /// Ends with how long to stay away, if the bot hung up.
    async fn serve(&mut self, socket: &mut Reconnecting, tap: &Tap) -> Result<Option<Duration>, WebError> {
        let host = self.host.clone();
        while self.inbox.try_pop().is_some() {}
        self.watching = None;
        self.outbox.push(Arrival::Opened).await;
        let mut pongs = VecDeque::<(Time, u32)>::new();
        let mut silent_at = host.now() + self.manners.silence;
        loop {
            while let Some((_, id)) = pongs.pop_front_if(|(due, _)| *due <= host.now()) {
                Box::pin(self.send(socket, tap, ClientFrame::Pong { id })).await?;
            }
            tokio::select! {
                biased;
                command = self.inbox.pop() => match command {
                    Command::Send(frame) => Box::pin(self.send(socket, tap, *frame)).await?,
                    Command::HangUp(away) => return Ok(Some(away)),
                    Command::ChangeNode => return Ok(None),
                    Command::Stall(pause) => {
                        self.went_offline(true);
                        absent(&host, host.sleep(pause)).await;
                        silent_at = host.now() + self.manners.silence;
                    }
                },
                event = socket.next() => {
                    let message = match event {
                        SocketEvent::Message(message) => message,
                        SocketEvent::Lost(error) => return Err(error),
                        _ => continue,
                    };
                    silent_at = host.now() + self.manners.silence;
                    let Some(frame) = self.read(tap, message) else { continue };
                    match *frame {
                        ServerFrame::Ping { id } if pongs.len() < QUEUE => {
                            pongs.push_back((host.now() + self.manners.pong_delay, id));
                        }
                        _ => self.outbox.push(Arrival::Frame(frame)).await,
                    }
                }
                () = host.sleep_until(pongs.front().map_or(silent_at, |(due, _)| silent_at.min(*due))) => {
                    if host.now() >= silent_at {
                        return Err(simul_kit::TimedOut.into());
                    }
                }
            }
        }
    }

    async fn send(&mut self, socket: &mut Reconnecting, tap: &Tap, frame: ClientFrame) -> Result<(), WebError> {
        let text = json(&frame);
        if let ClientFrame::Watch { game_id, after } = frame {
            self.host.record(Fact::Play(game_id, Play::Watched { after }));
        }
        let (kind, game, play) = match frame {
            ClientFrame::Pong { .. } => ("rated.pong", self.watching, Play::Ponged),
            ClientFrame::Watch { game_id, .. } => ("rated.watch", Some(*self.watching.insert(game_id)), Play::Asked),
            ClientFrame::Move { game_id, body, .. } => ("rated.move", Some(game_id), Play::Sent(body)),
            ClientFrame::Action { game_id, body, .. } => ("rated.action", Some(game_id), Play::Acted(body.action)),
        };
        self.host.message(Flow::Out, kind, text.len(), text.len());
        if let Some(game) = game {
            tap.record_sending(Fact::Play(game, play));
        }
        self.host.timeout(self.manners.silence, socket.send(Message::text(text))).await?
    }

    /// Records what a frame says of a game here, where the tap still stands at its bytes.
    fn read(&self, tap: &Tap, message: Message) -> Option<Box<ServerFrame>> {
        let Message::Text(text) = message else { return None };
        let frame: Box<ServerFrame> = parse(&self.host, text.as_bytes())?;
        self.host.message(Flow::In, kind(&frame), text.len(), text.len());
        let record = |game, play| tap.record_received(Fact::Play(game, play));
        match &*frame {
            ServerFrame::Snapshot { game } => {
                record(game.game_id, Play::Viewed { view: game.clone(), record: false });
                record(game.game_id, Play::Snapshot { seq: game.seq });
            }
            &ServerFrame::ClockSync { game_id, seq, ply, turn, clocks, used_ms } => {
                record(game_id, Play::ClockSync(ClockSync { seq, ply, turn, clocks, used_ms }));
                record(game_id, Play::Synced);
            }
            ServerFrame::ActionAck { body, .. } => {
                record(body.game_id, Play::Viewed { view: body.clone(), record: false })
            }
            ServerFrame::Ping { .. } | ServerFrame::MoveAck { .. } => {}
            other => {
                if let Ok(event) = other.clone().into_event() {
                    record(event.place().0, Play::Heard { event, pushed: true });
                }
            }
        }
        Some(frame)
    }
}

/// Tells the history that nothing can be expected to reach the bot during `wait`.
async fn absent(host: &Host, wait: impl Future) {
    host.record(Fact::Lobby(Lobby::Away));
    wait.await;
    host.record(Fact::Lobby(Lobby::Back));
}

fn kind(frame: &ServerFrame) -> &'static str {
    match frame {
        ServerFrame::MoveCommitted(_) => "rated.move_push",
        ServerFrame::MoveAck { .. } => "rated.move",
        ServerFrame::ActionAck { .. } => "rated.action",
        ServerFrame::Snapshot { .. } | ServerFrame::ClockSync { .. } => "rated.watch",
        ServerFrame::Ping { .. } => "rated.ping",
        ServerFrame::Chat(_) => "rated.chat",
        _ => "rated.notice",
    }
}
