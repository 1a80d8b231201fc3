//! Runs one thread at a time, each up to its next trap, in the order that the seed chooses.

use rand::Rng;
use rand::seq::IndexedRandom;
use syscalls::Sysno;

use crate::errno::Errno;
use crate::kernel::Kernel;
use crate::outside::Now;
use crate::program::Ending;
use crate::spins::{Found, Spin, Stepper};
use crate::sys::{Registers, Stop, Tracee, WithoutCycleCounter, next_stop_among};
use crate::threads::{Attempt, Call, Id, Interruption, Next, Outcome, Thread, Wait};
use crate::timers::{Deadline, Owner, nanoseconds};
use crate::watchdog::describe;

/// The simulated time that a trap takes, so that a loop which waits by polling ends.
pub(crate) const TRAP_NS: i64 = 1000;
/// A thread that has read the clock for this long without a trap is taken to be waiting for something.
const TURN_NS: i64 = 50_000;
/// A thread that spins sleeps longer after each turn, up to this, and is stuck after about a second.
const LONGEST_SPIN_SLEEP_NS: i64 = 1_000_000;
const MOST_SPIN_TURNS: i64 = 1000;
/// The length of the `syscall` instruction.
const CALL_BYTES: u64 = 2;
/// As the number of a call, this has the kernel skip it.
const NO_CALL: u64 = u64::MAX;

fn arguments_in(registers: &Registers) -> [u64; 6] {
    [registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9]
}

fn rewind(tracee: Tracee, at_trap: Registers) {
    tracee.set_registers(&Registers {
        rip: at_trap.rip - CALL_BYTES,
        rax: at_trap.orig_rax,
        orig_rax: NO_CALL,
        ..at_trap
    });
}

impl Kernel {
    /// Until every thread waits for a later tick, or the tick's time is used up.
    pub(crate) fn run(&mut self, now: Now) {
        let start = nanoseconds(now.monotonic);
        let end = start + nanoseconds(now.tick);
        self.clock.monotonic.set(self.clock.monotonic.get().max(start));
        self.clock.wall_ahead.set(nanoseconds(now.wall) - start);
        self.hear_the_network();
        let mut denial = None;
        while self.ending.is_none() && self.clock.monotonic.get() < end {
            let first = self.calendar.first(&self.clock);
            let left = first.map_or(i64::MAX, |(deadline, _)| deadline.left_ns(&self.clock));
            if let Some((deadline, owner)) = first.filter(|_| left <= 0) {
                self.calendar.remove(Some(deadline), owner);
                match owner {
                    Owner::Thread(thread) => self.wake(thread),
                    Owner::Timer(timer) => self.expire(timer),
                }
            } else if !self.ready.is_empty() && !self.outside.is_halted() {
                denial.get_or_insert_with(WithoutCycleCounter::begin);
                let thread = self.choose();
                self.take_turn(thread);
                self.bury_the_dead();
                self.hear_real_descriptions();
            } else if left < end - self.clock.monotonic.get() {
                self.clock.monotonic.add(left);
            } else {
                return;
            }
        }
    }

    fn choose(&mut self) -> Id {
        let may_go_on = self.threads.get(&self.current).is_some_and(|thread| !thread.is_parked);
        if !may_go_on || (self.ready.len() > 1 && self.random.random_bool(self.switch_chance)) {
            self.current = *self.ready.choose(&mut self.random).expect("the caller has seen one");
        }
        self.current
    }

    fn take_turn(&mut self, id: Id) {
        let thread = self.thread(id);
        let wait = thread.wait.take();
        match (thread.next, wait) {
            (Next::Run(signal), _) => self.let_run(id, signal),
            (Next::HandleCall, Some(wait)) if thread.is_after_call => {
                if !self.interrupt(id, &wait) {
                    self.rewind(id);
                }
                self.let_run(id, 0);
            }
            (Next::HandleCall, _) => self.handle_call(id),
        }
    }

    /// None for a number that Linux had not given out when this was built.
    pub(crate) fn call_of(&self, id: Id) -> Option<Call> {
        let thread = &self.threads[&id];
        let number = Sysno::new(thread.registers.orig_rax as usize)?;
        let arguments = arguments_in(&thread.registers);
        Some(Call { tracee: thread.tracee, thread: id, process: thread.process, number, arguments })
    }

    fn handle_call(&mut self, id: Id) {
        let fruitless = self.thread(id).fruitless;
        let handled = match self.call_of(id) {
            Some(call) => self.handle(call),
            None => Err(self.refuse(format!("call {}", self.threads[&id].registers.orig_rax), libc::ENOSYS)),
        };
        if self.thread(id).fruitless == fruitless {
            self.thread(id).fruitless = 0;
        }
        match handled.unwrap_or_else(|Errno(error)| Outcome::Return((-error).into())) {
            Outcome::Pass => {
                self.thread(id).attempt = Attempt::default();
                self.let_run(id, 0);
            }
            Outcome::Return(value) => self.answer(id, value),
            Outcome::ReturnAfter(value, delay_ns) => {
                self.answer(id, value);
                self.park(id, Wait::until(Some(Deadline::after(delay_ns, &self.clock))).uninterrupted());
            }
            Outcome::Wait(wait) => {
                self.thread(id).attempt.has_waited = true;
                match self.interrupt(id, &wait) {
                    true => self.let_run(id, 0),
                    false => self.park(id, wait),
                }
            }
        }
    }

    /// Ends a thread's call with `value`. The thread has yet to run.
    pub(crate) fn answer(&mut self, id: Id, value: i64) {
        let thread = self.thread(id);
        let orig_rax = if thread.is_after_call { thread.registers.orig_rax } else { NO_CALL };
        thread.tracee.set_registers(&Registers { rax: value as u64, orig_rax, ..thread.registers });
        thread.attempt = Attempt::default();
        thread.next = Next::Run(0);
    }

    /// Has a thread make its call again when it next runs.
    pub(crate) fn rewind(&mut self, id: Id) {
        let thread = self.thread(id);
        rewind(thread.tracee, thread.registers);
    }

    /// Has the real kernel do `call`, which must not block, in place of the one that was trapped. Once for each trap.
    pub(crate) fn in_process(&mut self, call: Call) -> Result<i64, Errno> {
        let thread = self.thread(call.thread);
        let orig_rax = call.number.id() as u64;
        if orig_rax != thread.registers.orig_rax || call.arguments != arguments_in(&thread.registers) {
            let [rdi, rsi, rdx, r10, r8, r9] = call.arguments;
            call.tracee.set_registers(&Registers { orig_rax, rdi, rsi, rdx, r10, r8, r9, ..thread.registers });
        }
        thread.is_after_call = true;
        call.tracee.finish_call();
        match self.next_stop_of(call.tracee) {
            Stop::AfterCall => Errno::check(call.tracee.registers().rax as i64),
            end => {
                self.overheard.insert(call.tracee, end);
                Err(Errno(libc::ESRCH))
            }
        }
    }

    pub(crate) fn next_stop_of(&mut self, tracee: Tracee) -> Stop {
        self.overheard.remove(&tracee).unwrap_or_else(|| next_stop_among(tracee, tracee, &mut self.overheard))
    }

    /// Runs a thread to its next stop, or until it is found to spin. The watchdog's stops leave no trace.
    fn run_to_a_stop(&mut self, id: Id, mut signal: i32) -> Found {
        let Thread { tracee, process, .. } = *self.thread(id);
        let leader = self.process(process).leader;
        let mut found = match self.thread(id).spin.take().filter(|_| signal == 0) {
            Some(spin) => Stepper { tracee, overheard: &mut self.overheard }.go_round(spin),
            None => Found::Work,
        };
        self.watchdog.begin_turn();
        while matches!(found, Found::Work) && self.ending.is_none() {
            tracee.resume(std::mem::take(&mut signal));
            found = match self.watchdog.watching(tracee, || next_stop_among(tracee, leader, &mut self.overheard)) {
                (Stop::Signal(libc::SIGSTOP), _) if let Some(what) = self.watchdog.take_finding() => {
                    self.ending = Some(Ending::Stuck(describe(tracee, &what)));
                    Found::Work
                }
                (Stop::Signal(libc::SIGSTOP), _) => Stepper { tracee, overheard: &mut self.overheard }.examine(),
                // The signal is still to come, and must not come within the call.
                (Stop::BeforeCall, true) => {
                    rewind(tracee, tracee.registers());
                    Found::Work
                }
                (stop, _) => Found::Stop(stop),
            };
        }
        found
    }

    fn let_run(&mut self, id: Id, signal: i32) {
        let thread = self.thread(id);
        thread.next = Next::Run(0);
        let Thread { tracee, process, .. } = *thread;
        self.clock.turn_ends.set(self.clock.monotonic.get() + TURN_NS);
        let stop = match self.run_to_a_stop(id, signal) {
            Found::Stop(stop) => stop,
            Found::Spin(spin) => return self.put_aside(id, spin),
            Found::Work => return,
        };
        self.thread(id).used_its_turn = self.clock.monotonic.get() >= self.clock.turn_ends.get();
        self.clock.monotonic.add(TRAP_NS);
        self.lasting.observed.trapped += 1;
        match stop {
            Stop::BeforeCall => self.trapped(id),
            Stop::AfterCall => {}
            Stop::Cloned { is_vfork } => self.cloned(id, is_vfork),
            Stop::Executed => self.executed(process),
            Stop::Signal(signal) => self.stopped_for_signal(id, signal),
            Stop::Exited(_) | Stop::Killed(_) => _ = self.overheard.insert(tracee, stop),
        }
    }

    /// Whether some thread is in a sync or a slowed write, the only long waits that no signal ends.
    fn awaits_the_disk(&self) -> bool {
        let waits = self.threads.values().filter_map(|thread| thread.wait.as_ref());
        let mut deadlines =
            waits.filter(|wait| wait.interruption == Interruption::Never).filter_map(|wait| wait.deadline);
        deadlines.any(|deadline| deadline.left_ns(&self.clock) > LONGEST_SPIN_SLEEP_NS)
    }

    fn put_aside(&mut self, id: Id, mut spin: Spin) {
        // That thread may hold the lock, for as long as a fault slows the disk.
        if self.awaits_the_disk() {
            spin.turns = spin.turns.min(MOST_SPIN_TURNS / 10);
        }
        if spin.turns == MOST_SPIN_TURNS {
            let what = "has spun for a second, changing nothing and without a system call";
            self.ending = Some(Ending::Stuck(describe(self.thread(id).tracee, what)));
        }
        self.thread(id).spin = Some(spin);
        let sleep_ns = (spin.turns * 10 * TRAP_NS).min(LONGEST_SPIN_SLEEP_NS);
        self.park(id, Wait::until(Some(Deadline::after(sleep_ns, &self.clock))).uninterrupted());
    }

    fn trapped(&mut self, id: Id) {
        let thread = self.thread(id);
        let registers = thread.tracee.registers();
        // A call that was rewound or restarted keeps its deadline.
        if (registers.rip, registers.orig_rax) != (thread.registers.rip, thread.registers.orig_rax) {
            thread.attempt = Attempt::default();
            thread.fifo_reader = None;
        }
        thread.registers = registers;
        thread.is_after_call = false;
        thread.next = Next::HandleCall;
        let name = Sysno::new(registers.orig_rax as usize).map_or("an unknown call", |number| number.name());
        let at = self.clock.monotonic.get();
        let words = format_args!("thread {id} calls {name} at {at} ns");
        self.outside.trace([id as u64, registers.orig_rax, at as u64], &words);
    }

    fn stopped_for_signal(&mut self, id: Id, signal: i32) {
        let tracee = self.thread(id).tracee;
        match signal {
            libc::SIGSEGV if self.answer_cycle_counter(tracee) => {}
            libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU => _ = self.refuse("signals that stop a process", 0),
            _ => self.thread(id).next = Next::Run(signal),
        }
    }
}
