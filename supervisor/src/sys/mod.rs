//! The unsafe core: ptrace, `fork`, the page that holds the clock, and the code that reads it inside a program.
#![expect(unsafe_code, reason = "no safe interface to these exists")]

mod clock_page;
mod cycle_counter;
mod spawn;
mod tracee;
mod vdso;

pub(crate) use self::clock_page::{CLOCK_FILE, ClockPage, SCRATCH};
pub(crate) use self::cycle_counter::WithoutCycleCounter;
pub(crate) use self::spawn::{Spawned, Step, c_text, spawn};
pub(crate) use self::tracee::{Registers, Stop, Tracee, next_stop, next_stop_among, queue_timer_signal};
pub(crate) use self::vdso::Vdso;
