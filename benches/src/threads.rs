//! How the bots' work grows with threads, on sockets that answer from memory, so that the kernel has no part in it.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fmt, fs, io, thread};

use simul_kit::harness::{
    Acceptor, BoxFuture, DatagramSocket, Disk, Options, Platform, Real, Run, Socket, Source, Work,
};
use simul_kit::{Sight, Time};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::runtime::Builder;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use crate::bench::{Bench, Outcome, check};
use crate::figure::Figure;

/// The bots of `echo` wait for its ramp to end.
const WARM_UP: Duration = Duration::from_millis(1500);
const WINDOW: Duration = Duration::from_secs(3);

pub fn measure(bench: &Bench) -> Outcome<Vec<Figure>> {
    let bots = bench.size(1000, 50);
    let on_two_threads = |what: &str, scenario| -> Outcome<Figure> {
        let turn = || Ok((round_trips_a_second(scenario, bots, 2)?, round_trips_a_second(scenario, bots, 1)?));
        let (on_two, on_one) = bench.middle_turn(turn, |(on_two, on_one)| on_two / on_one)?;
        Ok(Figure::new(what, on_two, "").beside("on one", on_one))
    };
    Ok(vec![
        on_two_threads("Round trips a second from memory, on two threads", "scenarios/echo.toml")?.at_least(1.8),
        on_two_threads("The same, with two events for a check in each", "benches/src/timed.toml")?,
    ])
}

fn round_trips_a_second(scenario: &str, bots: u32, threads: usize) -> Outcome<f64> {
    let origin = Bench::source(scenario);
    let source = Source { text: fs::read_to_string(&origin)?, origin };
    let mut run = Run::prepare(&source, &[&simul_script::Script], &Options { bots: Some(bots), ..Options::default() })?;
    let real = Real::new(".");
    let clock = real.clone();
    let hosts = run.begin(move || clock.now(), Sight::NONE);
    let workers = Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    for bot in run.bots() {
        workers.spawn(hosts.play(bot, Mirrors(real.clone())));
    }
    let reading_after = |wait| {
        thread::sleep(wait);
        (hosts.history.counter("messages"), real.now())
    };
    let (messages_before, began) = reading_after(WARM_UP);
    let (messages, ended) = reading_after(WINDOW);
    let is_sound = hosts.history.violations() == 0 && hosts.history.gauge("connections") == u64::from(bots);
    check(is_sound && messages > messages_before, || "some bots failed".into())?;
    Ok((messages - messages_before) as f64 / 2.0 / (ended - began).as_secs_f64())
}

/// The real clock, and a [`Mirror`] for each connection.
#[derive(Clone)]
struct Mirrors(Real);

fn unsupported<'a, T>() -> BoxFuture<'a, io::Result<T>> {
    Box::pin(async { Err(io::ErrorKind::Unsupported.into()) })
}

impl Platform for Mirrors {
    fn now(&self) -> Time {
        self.0.now()
    }

    fn unix_ms(&self) -> u64 {
        self.0.unix_ms()
    }

    fn sleep_until(&self, deadline: Time) -> BoxFuture<'static, ()> {
        self.0.sleep_until(deadline)
    }

    fn connect<'a>(&'a self, _: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Socket>>> {
        Box::pin(async { Ok(Box::<Mirror>::default() as Box<dyn Socket>) })
    }

    fn listen<'a>(&'a self, _: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Acceptor>>> {
        unsupported()
    }

    fn bind_udp<'a>(&'a self, _: &'a str) -> BoxFuture<'a, io::Result<Box<dyn DatagramSocket>>> {
        unsupported()
    }

    fn resolve<'a>(&'a self, _: &'a str) -> BoxFuture<'a, io::Result<SocketAddr>> {
        unsupported()
    }

    fn block(&self, work: Work, job: Box<dyn FnOnce() + Send>) -> BoxFuture<'_, ()> {
        self.0.block(work, job)
    }

    fn disk(&self) -> Arc<dyn Disk> {
        self.0.disk()
    }

    fn log(&self, line: fmt::Arguments<'_>) {
        self.0.log(line);
    }
}

/// An echo server for a client that writes its handshake, and then each short frame, in one piece.
#[derive(Default)]
struct Mirror {
    is_open: bool,
    unread: VecDeque<u8>,
    /// An answer waits for the task's next turn, as one from a real socket would.
    is_on_its_way: bool,
    reader: Option<Waker>,
}

impl Mirror {
    fn answer(&mut self, bytes: &[u8]) -> Option<()> {
        if std::mem::replace(&mut self.is_open, true) {
            let ([opcode, length, mask @ ..], payload) = bytes.split_first_chunk::<6>()?;
            self.unread.extend([*opcode, length & 0x7f]);
            self.unread.extend(payload.iter().enumerate().map(|(place, byte)| byte ^ mask[place % 4]));
        } else {
            let mut headers = str::from_utf8(bytes).ok()?.lines().filter_map(|line| line.split_once(": "));
            let (_, key) = headers.find(|(name, _)| name.eq_ignore_ascii_case("sec-websocket-key"))?;
            let head = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket";
            let accept = derive_accept_key(key.as_bytes());
            self.unread.extend(format!("{head}\r\nSec-WebSocket-Accept: {accept}\r\n\r\n").bytes());
        }
        Some(())
    }
}

impl Socket for Mirror {
    fn keep_alive(&self, _: Duration) -> io::Result<()> {
        Ok(())
    }
}

impl AsyncRead for Mirror {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            self.reader = Some(cx.waker().clone());
            return Poll::Pending;
        }
        if std::mem::take(&mut self.is_on_its_way) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let length = io::Read::read(&mut self.unread, buffer.initialize_unfilled())?;
        buffer.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Mirror {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.answer(bytes).ok_or(io::ErrorKind::InvalidData)?;
        self.is_on_its_way = true;
        self.reader.take().into_iter().for_each(Waker::wake);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
