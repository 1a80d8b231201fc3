//! The simulated side of `Host`.

mod disk;
mod listener;
mod peer_socket;
mod player_socket;

use std::fmt;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rand::Rng;
use simul_kit::harness::{Acceptor, BoxFuture, Disk, Platform, Socket, Work};
use simul_kit::{BotId, Time};

use self::listener::Listener;
pub(crate) use self::peer_socket::PeerEnds;
use self::peer_socket::PeerSocket;
use self::player_socket::PlayerSocket;
use crate::machine::{MachineId, TimerKey};
use crate::state::{Shared, State};

/// The outside as one server process or one bot sees it.
#[derive(Clone)]
pub(crate) struct Simulated {
    pub(crate) shared: Shared,
    pub(crate) machine: MachineId,
    pub(crate) bot: Option<BotId>,
}

impl Simulated {
    /// Makes a call unless the process is frozen.
    fn poll_awake<T>(
        &self,
        cx: &mut Context<'_>,
        call: impl FnOnce(&mut State, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let mut state = self.shared.lock();
        ready!(state.machines[self.machine].poll_awake(cx));
        call(&mut state, cx)
    }

    async fn awake(&self) {
        std::future::poll_fn(|cx| self.poll_awake(cx, |_, _| Poll::Ready(()))).await;
    }

    /// The waits before and after a disk's work takes effect.
    fn disk_waits(&self) -> (Duration, Duration) {
        let machine = &mut self.shared.lock().machines[self.machine];
        let total_ms = machine.random.random_range(1..=3) + machine.condition().disk_delay.as_millis() as u64;
        let before_ms = machine.random.random_range(1..=total_ms);
        (Duration::from_millis(before_ms), Duration::from_millis(total_ms - before_ms))
    }
}

impl Platform for Simulated {
    fn now(&self) -> Time {
        let state = self.shared.lock();
        state.machines[self.machine].clock.monotonic(state.now)
    }

    fn unix_ms(&self) -> u64 {
        let state = self.shared.lock();
        state.machines[self.machine].clock.unix_ms(state.now)
    }

    fn sleep_until(&self, deadline: Time) -> BoxFuture<'static, ()> {
        if deadline == Time::MAX {
            return Box::pin(std::future::pending());
        }
        Box::pin(Sleep { platform: self.clone(), deadline, timer: None })
    }

    fn listen<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Acceptor>>> {
        Box::pin(async move {
            if self.bot.is_some() {
                return Err(io::Error::new(io::ErrorKind::Unsupported, "a simulated bot cannot listen"));
            }
            self.awake().await;
            Ok(Box::new(Listener::bind(self.clone(), address).await?) as Box<dyn Acceptor>)
        })
    }

    fn connect<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Socket>>> {
        Box::pin(async move {
            let (server, port) = self.shared.lock().resolve(address)?;
            self.awake().await;
            Ok(match self.bot {
                Some(bot) => Box::new(PlayerSocket::connect(self.clone(), bot, server, port).await?) as Box<dyn Socket>,
                None => Box::new(PeerSocket::connect(self.clone(), server, port).await?),
            })
        })
    }

    #[expect(clippy::disallowed_methods, reason = "this is the host")]
    fn block(&self, work: Work, job: Box<dyn FnOnce() + Send>) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if work == Work::Cpu {
                self.awake().await;
                return job();
            }
            let (before, after) = self.disk_waits();
            let platform = self.clone();
            // A task of its own, because a real thread goes on when its caller has stopped waiting.
            let task = tokio::spawn(async move {
                platform.sleep_until(platform.now() + before).await;
                job();
                platform.sleep_until(platform.now() + after).await;
            });
            if task.await.is_err() {
                // The job's panic has already ended the run.
                std::future::pending().await
            }
        })
    }

    fn disk(&self) -> Arc<dyn Disk> {
        Arc::new(self.clone())
    }

    fn probe(&self, name: &'static str) {
        let mut state = self.shared.lock();
        match self.bot {
            Some(bot) => state.log.minor(state.now, format_args!("{bot}: probe {name}")),
            None => state.log.minor(state.now, format_args!("{}: probe {name}", state.machines[self.machine].name)),
        }
        state.probe(self.machine, name);
    }

    fn log(&self, line: fmt::Arguments<'_>) {
        let state = self.shared.lock();
        match self.bot {
            Some(bot) => state.log.minor(state.now, format_args!("{bot}: {line}")),
            None => state.log(&state.machines[self.machine].name, line),
        }
    }
}

struct Sleep {
    platform: Simulated,
    deadline: Time,
    timer: Option<TimerKey>,
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Sleep { platform, deadline, timer } = self.get_mut();
        platform.poll_awake(cx, |state, cx| {
            let machine = &mut state.machines[platform.machine];
            if machine.clock.monotonic(state.now) >= *deadline {
                return Poll::Ready(());
            }
            machine.set_timer(timer, *deadline, cx.waker());
            Poll::Pending
        })
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        if let Some(timer) = self.timer {
            self.platform.shared.lock().machines[self.platform.machine].cancel_timer(timer);
        }
    }
}
