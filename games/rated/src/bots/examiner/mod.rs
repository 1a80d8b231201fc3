//! The examiner: a bot that goes through the service's documented promises, one *case* at a time.
//!
//! Players seldom meet a limit, a rare ending or the edge of a time window, and when they do, their races leave several
//! answers right. A case registers players of its own and makes one request at a time, so each has one right answer.
//! The examiner records that answer beside the one that it got, and the check `promises` compares them.

mod calls;
mod endings;
mod exam;
mod fair_play;
mod games;
mod limits;
mod listener;
mod lobby;
mod queue;
mod sockets;
mod takeover;
mod timers;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use rand::seq::SliceRandom;
use simul_kit::Bot;

use self::exam::{Exam, Step};
use crate::history::Topic;
use crate::settings::Settings;

/// The faults end with the load, and after this long the nodes have found each other again.
const CALM_AFTER: Duration = Duration::from_secs(4);
const BETWEEN_CASES: Duration = Duration::from_secs(1);
/// The game that a case ended last is rated by then.
const RATED_AFTER: Duration = Duration::from_secs(2);

type Case = (Topic, for<'a> fn(&'a mut Exam) -> BoxFuture<'a, Step>);

macro_rules! cases {
    ($($topic:ident: $case:path,)*) => { &[$((Topic::$topic, |exam| Box::pin($case(exam)))),*] };
}

/// These hold under faults, and are taken in turn for as long as the load lasts.
const UNDER_FAULTS: &[Case] = cases![
    BadInput: lobby::registration,
    BadInput: lobby::bad_requests,
    Tickets: queue::tickets,
    Tickets: queue::cooldown,
    Challenges: lobby::challenges,
    Challenges: lobby::busy_players,
    Chat: lobby::chat,
    Rules: games::moves,
    Rules: games::offers,
    Rules: endings::positions,
    Rules: endings::repetition,
    Records: games::history,
    Records: games::export,
    Challenges: games::rematch,
    Limits: limits::challenges_sent,
];

/// These take minutes, so they begin with the load. A case with a game comes several times, to have one on each node.
const LONG: &[Case] = cases![
    Timers: timers::expiry,
    Timers: timers::flag,
    Timers: timers::flag,
    Timers: timers::flag,
    TwoOwners: takeover::two_owners,
    TwoOwners: takeover::two_owners,
    TwoOwners: takeover::two_owners,
    TwoOwners: takeover::two_owners,
    TwoOwners: takeover::two_owners,
    TwoOwners: takeover::two_owners,
];

/// These time the server, or wait for notices, which a fault may lose. They all begin once the faults are over.
const IN_CALM: &[Case] = cases![
    Tickets: queue::windows,
    Tickets: queue::odd_one_out,
    Tickets: queue::last_opponent,
    Timers: timers::no_show,
    Timers: timers::cooldown,
    Timers: timers::rematch_window,
    Timers: timers::lag_credit,
    Absence: sockets::absence,
    Absence: sockets::departure,
    Notices: sockets::notices,
    Sockets: sockets::catch_up,
    Sockets: sockets::bad_frames,
    Sockets: sockets::silence,
    Limits: limits::rate,
    Limits: limits::sockets,
    Limits: limits::unanswered_calls,
    Limits: limits::long_lists,
    FairPlay: fair_play::review,
    FairPlay: fair_play::review,
];

/// The script of `rated.examiner`.
pub(crate) async fn examine(bot: Bot, settings: Arc<Settings>) {
    let host = &bot.host;
    let take = |(topic, case): Case, needs_calm: bool| {
        let mut exam = Exam::new(&bot, settings.clone(), topic, needs_calm);
        async move {
            if case(&mut exam).await.is_none() {
                host.count("rated.cases_given_up", 1);
            }
            exam.tidy_up().await;
        }
    };
    let under_faults = async {
        let mut cases = UNDER_FAULTS.to_vec();
        cases.shuffle(&mut host.rng());
        let mut taken = 0;
        while host.rest(BETWEEN_CASES).await {
            take(cases[taken % cases.len()], false).await;
            taken += 1;
        }
    };
    let in_calm = async {
        host.stopping().await;
        host.sleep(CALM_AFTER).await;
        let cases: Vec<_> = IN_CALM.iter().map(|case| take(*case, true)).collect();
        join_all(cases).await;
    };
    let long: Vec<_> = LONG.iter().map(|case| take(*case, false)).collect();
    tokio::join!(under_faults, in_calm, join_all(long));
    host.sleep(RATED_AFTER).await;
}
