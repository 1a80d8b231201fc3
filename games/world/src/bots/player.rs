//! `world.player`: a person who pans about and makes moves in quick chains, alone or in a crowd.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rand::Rng;
use rand::seq::IteratorRandom;
use rand_distr::Exp1;
use serde::Deserialize;
use simul_kit::{Bot, Bucket, Mistake, Random, Settings, Share, Span, Time};

use super::browser::Browser;
use super::moves::Front;
use super::socket::{self, Habit};
use super::{HotSpot, Stage, careless, moves, polling};
use crate::config::Rate;
use crate::rules::{Area, Colour, Move, Square};

/// A player who sees this many moves unanswered stops making more. A stalled link then lets go of no more at once
/// than the server allows.
const AWAITED_MAX: usize = 4;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Player {
    /// How many of the population share each hot spot. With 0, each wanders alone.
    crowd: u32,
    /// How far to one side of its hot spot a crowd's member stands.
    distance: u16,
    /// How far it pans from there.
    stray: u16,
    /// Whether it fights across the edge of its board.
    border: bool,
    /// Whether a wanderer lets the server choose where it starts.
    placed_by_server: bool,
    /// The mean pause between chains of moves.
    move_every: Span,
    /// The most moves in a chain. With 0 it only watches.
    chain: u32,
    /// Whether it keeps under the server's limit on moves.
    paced: bool,
    /// The share of its moves that it sends without asking its client, most of which are illegal.
    careless: Share,
    pan_every: Span,
    /// The most that a pan covers, along each axis.
    pan: u16,
    /// The share of a wanderer's pans that go anywhere in the region.
    jump: Share,
    reload_every: Option<Span>,
    /// Replaces the browser's growing delays between attempts to connect.
    retry_every: Option<Span>,
    /// Whether it polls the HTTP endpoints.
    pub poll: bool,
    sample_every: Span,
    compare_encodings: bool,
}

impl Default for Player {
    fn default() -> Self {
        Self {
            crowd: 0,
            distance: 0,
            stray: 6,
            border: false,
            placed_by_server: false,
            move_every: Span::secs(3),
            chain: 3,
            paced: true,
            careless: Share(0.0),
            pan_every: Span::secs(20),
            pan: 8,
            jump: Share(0.05),
            reload_every: None,
            retry_every: None,
            poll: false,
            sample_every: Span::secs(2),
            compare_encodings: false,
        }
    }
}

impl Player {
    pub fn read(settings: &Settings) -> Result<Self, Mistake> {
        let player: Self = settings.parse()?;
        let pauses = [
            ("move_every", Some(player.move_every), Span::millis(1)),
            ("pan_every", Some(player.pan_every), Span::millis(100)),
            ("sample_every", Some(player.sample_every), Span::millis(100)),
            ("reload_every", player.reload_every, Span::secs(1)),
            ("retry_every", player.retry_every, Span::millis(100)),
        ];
        for (key, pause, least) in pauses {
            settings.expect(pause.is_none_or(|pause| pause >= least), key, format!("at least \"{least}\""))?;
        }
        settings.expect(player.distance == 0 || player.crowd > 0, "distance", "a `crowd` to keep a distance from")?;
        Ok(player)
    }
}

struct Playing<'a> {
    player: Player,
    region: Area,
    hot_spot: Option<HotSpot>,
    /// From the hot spot to where it stands.
    side: (i32, i32),
    game_over: &'a AtomicBool,
    pace: Bucket,
    move_at: Time,
    pan_at: Time,
    reload_at: Time,
    /// The last move of the chain in hand, and how many are to follow it.
    chain: Option<(Move, u32)>,
}

pub async fn play(bot: Bot, stage: Stage, player: Player) {
    let mut browser = Browser::new(&bot.host, stage);
    let (rng, now) = (&mut browser.rng, bot.host.now());
    let hot_spot = bot.index.checked_div(player.crowd).map(|number| HotSpot::new(stage, number));
    let middle = hot_spot.map(|hot_spot| hot_spot.at(bot.host.unix_ms()));
    let side = middle.map_or((0, 0), |middle| choose_side(middle, player.distance, rng));
    browser.viewport = match middle {
        Some(middle) => Some(scatter(middle.towards(side.0, side.1), player.stray, rng)),
        None => (!player.placed_by_server).then(|| anywhere(stage.region, rng)),
    };
    browser.retry_every = player.retry_every.map(|every| every.0);
    browser.colour = Some(Colour::white_if(bot.index.is_multiple_of(2)));
    (browser.sample_every, browser.compare_encodings) = (player.sample_every.0, player.compare_encodings);
    let game_over = AtomicBool::new(false);
    let playing = Playing {
        player,
        region: stage.region,
        hot_spot,
        side,
        game_over: &game_over,
        // A little under the original's 2 a second with a burst of 4, since jitter bunches moves up on the way.
        pace: Bucket::new(player.paced.then(|| Rate::new(1.8, 3))),
        move_at: if player.chain == 0 { Time::MAX } else { now + pause(player.move_every, rng) },
        pan_at: now + pause(player.pan_every, rng),
        reload_at: player.reload_every.map_or(Time::MAX, |every| now + every.0.mul_f64(rng.random_range(0.5..1.5))),
        chain: None,
    };
    let colours = [Colour::white_if(bot.index.is_multiple_of(2))];
    tokio::select! {
        biased;
        () = socket::drive(&bot, browser, playing) => {}
        never = polling::poll(&bot, stage, polling::AS_A_BROWSER, &colours, &game_over), if player.poll => never,
    }
}

fn pause(mean: Span, rng: &mut Random) -> Duration {
    mean.0.mul_f64(rng.sample(Exp1))
}

pub fn scatter(centre: Square, most: u16, rng: &mut Random) -> Square {
    let most = i32::from(most);
    centre.towards(rng.random_range(-most..=most), rng.random_range(-most..=most))
}

fn anywhere(Area { first, last }: Area, rng: &mut Random) -> Square {
    Square::nearest(rng.random_range(first.x() + 2..last.x() - 1), rng.random_range(first.y() + 2..last.y() - 1))
}

/// One of the four sides of a hot spot on which the world has room.
fn choose_side(middle: Square, distance: u16, rng: &mut Random) -> (i32, i32) {
    let far = i32::from(distance);
    let sides = [(far, 0), (-far, 0), (0, far), (0, -far)].into_iter();
    sides.filter(|(dx, dy)| middle.offset(*dx, *dy).is_some()).choose(rng).unwrap_or_default()
}

impl Playing<'_> {
    fn pan(&mut self, browser: &mut Browser, from: Square, now: Time) -> Square {
        self.pan_at = now + pause(self.player.pan_every, &mut browser.rng);
        let jumps = self.hot_spot.is_none() && browser.rng.random_bool(self.player.jump.0);
        if jumps { anywhere(self.region, &mut browser.rng) } else { scatter(from, self.player.pan, &mut browser.rng) }
    }

    fn make_move(&mut self, browser: &mut Browser, focus: Square, now: Time) {
        let (before, left) = match self.chain.take() {
            Some((before, left)) => (Some(before), left),
            None => (None, browser.rng.random_range(1..=self.player.chain)),
        };
        let is_held_up = self.player.paced && browser.awaited() >= AWAITED_MAX;
        if is_held_up {
            browser.miss_turn(self.move_at);
        }
        let may_move = !self.game_over.load(Ordering::Relaxed) && !is_held_up;
        let front = if self.player.border { Front::on_border(focus) } else { Front::on_board(focus) };
        let is_careless = self.player.careless.0 > 0.0 && browser.rng.random_bool(self.player.careless.0);
        browser.due_at = Some(self.move_at);
        if may_move && is_careless {
            if let Some(request) = careless::choose(&browser.client, focus, self.region, &mut browser.rng) {
                browser.try_move(request, now);
                self.pace.take(now);
            }
        } else if may_move
            && let Some(request) = moves::choose(&browser.client, front, self.region, before, &mut browser.rng)
            && browser.play(request, now)
        {
            self.pace.take(now);
            self.chain = (left > 1).then_some((request, left - 1));
        }
        let wait = match self.chain {
            Some(_) => Duration::from_millis(browser.rng.random_range(80..200)).min(self.player.move_every.0),
            None => pause(self.player.move_every, &mut browser.rng),
        };
        self.move_at = (now + wait).max(self.pace.ready_at());
    }
}

impl Habit for Playing<'_> {
    fn due(&self) -> Time {
        self.move_at.min(self.pan_at).min(self.reload_at)
    }

    fn act(&mut self, browser: &mut Browser, now: Time) {
        let Some(mut viewport) = browser.viewport else { return };
        if self.pan_at <= now {
            viewport = self.pan(browser, viewport, now);
        }
        let (focus, leash) = match self.hot_spot.map(|hot_spot| hot_spot.at(browser.host.unix_ms())) {
            Some(middle) => (middle, Area::around(middle.towards(self.side.0, self.side.1), self.player.stray)),
            None => (self.region.nearest(viewport), self.region),
        };
        browser.pan(leash.nearest(viewport), now);
        if self.move_at <= now {
            self.make_move(browser, focus, now);
        }
        if let Some(every) = self.player.reload_every.filter(|_| self.reload_at <= now) {
            self.reload_at = now + every.0.mul_f64(browser.rng.random_range(0.5..1.5));
            browser.reload = true;
        }
    }
}
