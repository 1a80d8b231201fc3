//! Denies the supervisor's own thread the cycle counter while it takes turns with a program.
//!
//! A program may not read the counter. Linux keeps that in a control register, which it rewrites whenever it switches
//! between a thread that may and one that may not. In a virtual machine each rewrite is a trip to the hypervisor, and two
//! of them are half the cost of a trap.

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr::null_mut;
use std::sync::OnceLock;

/// Who had SIGSEGV before: in a Rust program, the report of a stack overflow.
static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// While it lasts, the thread must start no process, which would inherit the denial. It may still read the counter, as
/// libc does for the time: the first reading ends the denial early.
pub(crate) struct WithoutCycleCounter(());

impl WithoutCycleCounter {
    pub(crate) fn begin() -> WithoutCycleCounter {
        EARLIER_HANDLER.get_or_init(take_over_faults);
        set_access(libc::PR_TSC_SIGSEGV);
        WithoutCycleCounter(())
    }
}

impl Drop for WithoutCycleCounter {
    fn drop(&mut self) {
        set_access(libc::PR_TSC_ENABLE);
    }
}

fn set_access(access: c_int) {
    // SAFETY: the arguments are numbers.
    unsafe { libc::prctl(libc::PR_SET_TSC, access) };
}

fn is_denied() -> bool {
    let mut access = 0;
    // SAFETY: the kernel writes one `int`.
    unsafe { libc::prctl(libc::PR_GET_TSC, &raw mut access) };
    access == libc::PR_TSC_SIGSEGV
}

fn take_over_faults() -> libc::sigaction {
    // SAFETY: a `sigaction` of zeros is valid, and the handler makes only system calls.
    unsafe {
        let mut ours: libc::sigaction = zeroed();
        let mut earlier = zeroed();
        ours.sa_sigaction = on_fault as *const () as usize;
        ours.sa_flags = libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &raw const ours, &raw mut earlier);
        earlier
    }
}

/// The instruction runs again when this returns. If the counter was not its trouble, it faults again.
extern "C" fn on_fault(_: c_int) {
    if is_denied() {
        set_access(libc::PR_TSC_ENABLE);
    } else if let Some(earlier) = EARLIER_HANDLER.get() {
        // SAFETY: it was the handler before.
        unsafe { libc::sigaction(libc::SIGSEGV, earlier, null_mut()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_ends_the_denial_and_so_does_a_drop() {
        for _ in 0..2 {
            let _denial = WithoutCycleCounter::begin();
            assert!(is_denied());
            // SAFETY: every x86-64 has the instruction.
            assert!(unsafe { std::arch::x86_64::_rdtsc() } > 0);
            assert!(!is_denied());
        }
        drop(WithoutCycleCounter::begin());
        assert!(!is_denied());
    }
}
