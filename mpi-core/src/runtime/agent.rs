//! The thread that serves one-sided operations while the program is outside MPI.
//!
//! It sleeps on a doorbell of its own, which is rung only when an answer is late, and it keeps off
//! the engine while the program's threads poll. It runs service tasks alone, never the program's code.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mpi_shm::Doorbell;

use super::Runtime;
use crate::mutex::lock;
use crate::transport::{Process, rouse};
use crate::{Error, ErrorClass, Result, os};

/// How long the agent watches whether the program still polls.
const WATCH: Duration = Duration::from_micros(50);
/// After its last work it spins for this long, and then for this long any message wakes it.
const SPIN: Duration = Duration::from_micros(10);
const LINGER: Duration = Duration::from_millis(1);

/// How long an origin waits before it first rings: longer if the target may only lack a core.
const PATIENCE: Duration = Duration::from_micros(20);
const CROWDED_PATIENCE: Duration = Duration::from_micros(200);
const LONGEST_PATIENCE: Duration = Duration::from_micros(500);
/// Most answers come within this many polls, so an origin reads no clock for them.
const POLLS_WITHOUT_CLOCK: u32 = 64;

/// What the program's last poll found, since the agent last asked.
const NO_POLL: u8 = 0;
const NOTHING: u8 = 1;
const WORK: u8 = 2;

#[derive(Default)]
pub struct Agent {
    last_poll: AtomicU8,
    thread: AtomicUsize,
    is_started: Mutex<bool>,
}

impl Agent {
    #[inline(always)]
    pub(super) fn note_poll(&self, has_moved: bool) {
        self.last_poll.store(if has_moved { WORK } else { NOTHING }, Relaxed);
    }
}

/// An origin's wait for a target, which rings the target's agent at growing intervals.
#[derive(Default)]
pub struct Impatience {
    polls: u32,
    allowance: Duration,
    /// The last ring or the start, and the time until the next.
    due: Option<(Instant, Duration)>,
}

impl Impatience {
    /// For a wait in which `bytes` must be moved, which may take a nanosecond for every four.
    pub fn allowing_for(bytes: usize) -> Self {
        Self { allowance: Duration::from_nanos(bytes as u64 / 4), ..Self::default() }
    }

    /// To be called in each round of waiting. A target on another host rouses its agent itself.
    #[inline]
    pub fn grow(&mut self, runtime: &Runtime, agent: Option<&Doorbell>) {
        let Some(agent) = agent else { return };
        if self.polls < POLLS_WITHOUT_CLOCK && runtime.may_hog() {
            self.polls += 1;
            return;
        }
        let now = Instant::now();
        let first = if runtime.is_crowded() { CROWDED_PATIENCE } else { PATIENCE };
        let (since, patience) =
            *self.due.get_or_insert((now, first + self.allowance.min(LONGEST_PATIENCE)));
        if now - since >= patience {
            rouse(agent);
            self.due = Some((now, LONGEST_PATIENCE.min(2 * patience)));
        }
    }
}

impl Runtime {
    /// What wakes the agent of a process on this host.
    pub fn agent_doorbell_of(&self, process: Process) -> Doorbell {
        self.engine()
            .transports
            .agent_doorbell_of(process)
            .unwrap_or_else(|cause| self.fail(&cause))
    }

    /// Whether the calling thread is the agent.
    #[inline]
    pub fn is_agent(&self) -> bool {
        self.agent.thread.load(Relaxed) == os::thread_id()
    }

    /// Starts the agent, unless it runs. It lives, mostly asleep, until the process ends.
    pub fn start_agent(&'static self) -> Result<()> {
        let mut is_started = lock(&self.agent.is_started);
        if !*is_started {
            let doorbell = self.agent_doorbell_of(self.process);
            os::spawn_without_signals("tutti-agent", move || self.attend(&doorbell)).map_err(
                |cause| {
                    let problem =
                        format_args!("cannot start the thread that serves windows: {cause}");
                    Error::new(ErrorClass::NoMem, problem)
                },
            )?;
            let doorbell = self.agent_doorbell_of(self.process);
            self.engine().transports.on_network_arrival(Arc::new(move || rouse(&doorbell)));
            *is_started = true;
        }
        Ok(())
    }

    fn attend(&self, doorbell: &Doorbell) {
        self.agent.thread.store(os::thread_id(), Relaxed);
        os::ask_for_prompt_turns();
        loop {
            // It starts as if rung, since a ring before this is lost.
            let ticket = doorbell.arm();
            self.see_to_ring();
            doorbell.sleep(ticket, Duration::MAX);
        }
    }

    /// Returns once somebody has polled since the ring, and found nothing left to do.
    fn see_to_ring(&self) {
        // A poll that is known of at first may have come before the news.
        let mut is_recent = false;
        loop {
            match self.agent.last_poll.swap(NO_POLL, Relaxed) {
                NO_POLL if self.serve() => return,
                NOTHING if is_recent => return,
                _ => std::thread::sleep(WATCH),
            }
            is_recent = true;
        }
    }

    /// Serves until all is quiet, or returns false when the program polls again.
    fn serve(&self) -> bool {
        let mut last_work = None;
        let is_quiet = loop {
            if self.agent.last_poll.load(Relaxed) != NO_POLL {
                break false;
            }
            if self.progress_services() {
                last_work = Some(Instant::now());
            } else if last_work.is_some_and(|it| it.elapsed() < SPIN) && !self.is_crowded() {
                std::hint::spin_loop();
            } else {
                let ticket = self.doorbell.arm();
                self.engine().transports.prepare_to_sleep();
                if self.progress_services() {
                    last_work = Some(Instant::now());
                } else if last_work.is_none() || !self.doorbell.sleep(ticket, LINGER) {
                    break true;
                }
            }
        };
        self.engine.concede();
        is_quiet
    }
}
