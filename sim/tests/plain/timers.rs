//! `tokio::time` and `std::time` keep the time of the machine that they run on.

use simul_kit::results::RunResult;

use crate::runs::{RUN, Scenario};
use crate::server::PERIOD_MS;

const TIMERS: [&str; 3] = ["sleep", "timeout", "interval"];

/// A passing run with one fault from 3 s to 6 s.
fn under(fault: &str) -> RunResult {
    Scenario::plain("", &format!("[[faults]]\ntarget = 'plain'\nat = '3s'\nfor = '3s'\n{fault}")).passes(&[]).result
}

/// How often a timer fired in one second of the server's wall clock.
fn firings(result: &RunResult, timer: &str, second: u64) -> u64 {
    result.count(&format!("{timer}.second-{second}")).unwrap_or(0)
}

pub fn timers_fire_on_their_millisecond() {
    let result = Scenario::plain("", "").passes(&[]).result;
    for timer in TIMERS {
        let waits = &result.latency_ms[timer];
        assert!(waits.count > 250, "{timer}: {waits:?}");
        assert_eq!([waits.min, waits.max], [PERIOD_MS as f64; 2], "{timer}");
    }
}

pub fn a_timer_fails_a_game_that_said_it_has_none() {
    let failed = Scenario::plain("denies_timers = true", "").simul("out", 1, |command| command.args(RUN));
    assert!(failed.result.reasons[0].detail.contains("timers are disabled"), "{:?}", failed.result.reasons);
}

pub fn timers_wait_out_a_pause() {
    let result = under("kind = 'pause'");
    for timer in TIMERS {
        assert_eq!([3, 4, 5].map(|second| firings(&result, timer, second)), [0; 3], "{timer}");
        // The clock has run on, so the timer fires as the pause ends. It was set at 2,997 ms.
        assert_eq!(result.latency_ms[timer].max, 3003.0, "{timer}");
        assert!(firings(&result, timer, 7) >= 27, "{timer}");
    }
}

pub fn timers_and_std_time_follow_a_clock_fault() {
    let jumped = under("kind = 'clock'\noffset = '+60s'");
    let drifted = under("kind = 'clock'\ndrift = '+10%'");
    let steady = Scenario::plain("", "").passes(&[]).result;
    assert!(jumped.faults[0].effects >= Some(3 * 81), "{:?}", jumped.faults);
    for timer in TIMERS {
        assert_eq!([4, 64].map(|second| firings(&jumped, timer, second)), [0, 27], "{timer}");
        assert_eq!(jumped.latency_ms[timer].max, PERIOD_MS as f64, "{timer}");

        // The clock gains 300 ms, or eight periods, less what each wait loses by ending on a whole millisecond.
        let gained = drifted.latency_ms[timer].count - steady.latency_ms[timer].count;
        assert!((5..=9).contains(&gained), "{timer}: {gained}");
        assert!(drifted.latency_ms[timer].max < (PERIOD_MS + 3) as f64, "{timer}");
    }
}
