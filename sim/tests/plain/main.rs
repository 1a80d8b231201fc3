//! The simulator on servers that were not written for it: plain tokio, with only the listener swapped.
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "these servers know nothing of Host")]
#![expect(unsafe_code, reason = "C libraries make these calls")]

mod allocator;
mod game;
mod hangs;
mod leaks;
mod logs;
mod runs;
mod server;
mod timers;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use simul_kit::Catalog;

fn trial(name: &str, test: fn()) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}

/// A test that is left out of the list is dead code, which the lints refuse.
macro_rules! trials {
    ($($test:path,)*) => { vec![$(trial(stringify!($test), $test)),*] };
}

fn main() -> ExitCode {
    if std::env::var_os(runs::AS_SIMUL).is_some() {
        return simul_sim::main(Catalog::new(&[&game::Plain, &leaks::Leaky], &[]));
    }
    let trials = trials![
        game::the_server_repeats_and_survives_crashes,
        hangs::a_deadlock_names_its_process_its_stack_and_what_was_said,
        hangs::a_task_that_is_only_slow_is_named_and_left_to_go_on,
        leaks::randomness_follows_the_seed_and_nothing_else,
        leaks::every_way_to_a_clock_reads_simulated_time,
        leaks::a_machine_that_keeps_addresses_random_is_noted,
        logs::lines_are_shown_with_simulated_time_and_only_when_asked,
        logs::rust_log_chooses_the_levels,
        logs::watching_changes_nothing,
        logs::a_flood_of_lines_is_cut_short,
        logs::a_logger_that_is_installed_once_is_left_to_work,
        logs::a_logger_that_is_installed_at_each_start_is_explained,
        timers::timers_fire_on_their_millisecond,
        timers::a_timer_fails_a_game_that_said_it_has_none,
        timers::timers_wait_out_a_pause,
        timers::timers_and_std_time_follow_a_clock_fault,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
