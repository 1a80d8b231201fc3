//! When bytes cross one bot's link, and whether they get through.

use std::net::Ipv4Addr;
use std::time::Duration;

use rand::Rng;
use simul_kit::{BotId, Link, Random, Time};

use super::Side;
use crate::machine::MachineId;

const PACKET_BYTES: usize = 1460;
const SHORTEST_RETRANSMISSION: Duration = Duration::from_millis(200);

/// What one fault does to the links of some bots.
pub(crate) struct Impairment {
    /// By bot.
    pub(crate) bots: Vec<bool>,
    /// Towards one server, or towards all.
    pub(crate) server: Option<MachineId>,
    pub(crate) effect: Effect,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Effect {
    pub(crate) delay: Duration,
    pub(crate) loss: f64,
    /// By the side that sends.
    pub(crate) cut: [bool; 2],
}

impl Effect {
    /// Of all the `impairments` on the way between `bot` and `server`.
    pub(super) fn between(impairments: &[Impairment], bot: BotId, server: MachineId) -> Effect {
        let on_the_way = |one: &&Impairment| one.bots[bot.index()] && one.server.is_none_or(|only| only == server);
        impairments.iter().filter(on_the_way).fold(Effect::default(), |sum, Impairment { effect, .. }| Effect {
            delay: sum.delay + effect.delay,
            loss: 1.0 - (1.0 - sum.loss) * (1.0 - effect.loss),
            cut: [sum.cut[0] || effect.cut[0], sum.cut[1] || effect.cut[1]],
        })
    }
}

/// One bot's link. All its connections share the bandwidth.
pub(crate) struct Path {
    link: Link,
    random: Random,
    /// By the side that sends.
    busy_until: [Time; 2],
}

impl Path {
    pub(crate) fn new(link: Link, random: Random) -> Path {
        Path { link, random, busy_until: [Time::ZERO; 2] }
    }

    /// Each bot has an address of its own in 10.0.0.0/8.
    pub(super) fn address(bot: BotId) -> Ipv4Addr {
        Ipv4Addr::from_bits(Ipv4Addr::new(10, 0, 0, 1).to_bits() + bot.0)
    }

    /// When `bytes` that `from` writes now arrive, if none is lost. Always on a tick.
    pub(super) fn arrival(&mut self, now: Time, from: Side, bytes: usize) -> Time {
        let rtt_ms = self.link.rtt.0.as_millis() as u64;
        let (bandwidth, delay_ms) = match from {
            Side::Bot => (self.link.up, rtt_ms / 2),
            Side::Server => (self.link.down, rtt_ms.div_ceil(2)),
        };
        let busy_until = &mut self.busy_until[from as usize];
        *busy_until = now.max(*busy_until) + Duration::from_micros(bytes as u64 * 8_000_000 / bandwidth.0);
        let jitter_ms = self.random.random_range(0..=self.link.jitter.0.as_millis() as u64);
        Time::from_millis((*busy_until + Duration::from_micros(500)).as_millis() + delay_ms + jitter_ms)
    }

    /// Whether any packet of `bytes` is lost, with a fault's `extra_loss` on top of the link's own.
    pub(super) fn loses(&mut self, bytes: usize, extra_loss: f64) -> bool {
        let survival = (1.0 - self.link.loss.0) * (1.0 - extra_loss);
        survival < 1.0 && (0..bytes.div_ceil(PACKET_BYTES).max(1)).any(|_| !self.random.random_bool(survival))
    }

    /// How long a sender waits before it sends again what has failed `failures` times before.
    pub(super) fn retransmission(&self, failures: u32) -> Duration {
        (SHORTEST_RETRANSMISSION + self.link.rtt.0) * 2_u32.pow(failures.min(10))
    }
}
