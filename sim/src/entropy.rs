//! Closes the leaks of entropy and real time that no `Host` call passes through.
//!
//! `HashMap`, `select!`, WebSocket masks and hyper's `Date` all end in libc's `getrandom` or `clock_gettime`. This
//! module defines both symbols for the whole binary. On the simulating thread they answer from the seed and from
//! simulated time; on any other they forward to libc.
#![expect(unsafe_code, reason = "overriding libc's symbols")]

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int, c_uint, c_void};
use std::hash::RandomState;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rand::RngCore;
use simul_kit::{Random, Time};

use crate::machine::EPOCH_MS;

thread_local! {
    // Neither has a destructor, so both can be read while a thread ends.
    static RANDOM: RefCell<Option<Random>> = const { RefCell::new(None) };
    static NOW: Cell<Option<Time>> = const { Cell::new(None) };
}

/// Takes over the current thread, which must be fresh: std and rand seed themselves once for each thread.
/// Gives whether the overrides are in force, which depends on the platform's linker.
#[expect(clippy::disallowed_methods, reason = "these are the leaks being tested")]
pub(crate) fn capture_thread(random: Random) -> bool {
    RANDOM.set(Some(random));
    set_time(Time::ZERO);
    let drawn = || RANDOM.with_borrow(|random| random.as_ref().map(Random::get_word_pos));
    let at_start = drawn();
    _ = RandomState::new();
    let after_std = drawn();
    _ = rand::rng();
    at_start != after_std && after_std != drawn() && SystemTime::now() == UNIX_EPOCH + Duration::from_millis(EPOCH_MS)
}

pub(crate) fn set_time(now: Time) {
    NOW.set(Some(now));
}

/// libc's own function of this name. A raw system call would be eight times slower for the clock.
pub(crate) fn in_libc(cache: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    let mut function = cache.load(Ordering::Relaxed);
    if function.is_null() {
        // SAFETY: `name` is a C string.
        function = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
        assert!(!function.is_null(), "Simul needs a dynamically linked libc with {name:?}");
        cache.store(function, Ordering::Relaxed);
    }
    function
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: c_uint) -> isize {
    type Getrandom = unsafe extern "C" fn(*mut c_void, usize, c_uint) -> isize;
    static LIBC: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    RANDOM.with_borrow_mut(|random| match random {
        Some(random) if length > 0 => {
            // SAFETY: the caller gives `length` writable bytes, which are initialised before they are borrowed.
            random.fill_bytes(unsafe {
                buffer.cast::<u8>().write_bytes(0, length);
                std::slice::from_raw_parts_mut(buffer.cast(), length)
            });
            length as isize
        }
        // SAFETY: libc's function has this signature, and the caller's arguments are passed on.
        _ => unsafe {
            std::mem::transmute::<*mut c_void, Getrandom>(in_libc(&LIBC, c"getrandom"))(buffer, length, flags)
        },
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> c_int {
    type ClockGettime = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int;
    static LIBC: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    let Some(now) = NOW.get() else {
        // SAFETY: libc's function has this signature, and the caller's arguments are passed on.
        return unsafe {
            std::mem::transmute::<*mut c_void, ClockGettime>(in_libc(&LIBC, c"clock_gettime"))(clock, time)
        };
    };
    let reading = Duration::from_millis(EPOCH_MS) + (now - Time::ZERO);
    // SAFETY: the caller gives a writable `timespec`.
    unsafe { time.write(libc::timespec { tv_sec: reading.as_secs() as _, tv_nsec: reading.subsec_nanos().into() }) };
    0
}
