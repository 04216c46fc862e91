//! Waiting: spin briefly, then let others run, then sleep until rung.

use std::time::{Duration, Instant};

use mpi_shm::Ticket;

use super::Runtime;
use crate::explain::{Idle, Subject, Vigil};
use crate::launcher::{abort, host_name};

/// Rounds of spinning before the first offer of the core to others, and between offers.
const FIRST_SPINS: u32 = 512;
const LATER_SPINS: u32 = 64;
/// The same where threads of this process take turns in the engine.
const SHARED_SPINS: u32 = 16;
/// Waking takes some tens of microseconds, which after this long is no loss.
const TIME_AWAKE: Duration = Duration::from_millis(4);
/// A ring can be missed in the instant of falling asleep, so the first sleep is short.
const FIRST_SLEEP: Duration = Duration::from_millis(1);
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// Before a sleep this long, a thread notes what it waits for.
const LONG_SLEEP: Duration = Duration::from_millis(250);

/// How long nothing has happened.
pub struct Lull {
    rounds: u32,
    since: Option<Instant>,
    /// Set once it is time to sleep, which then follows one more round of polling.
    sleep: Option<(Ticket, Duration)>,
    subject: Subject,
    watch: Option<Box<Watch>>,
}

/// What is kept, while a lull lasts, for those who explain it.
#[derive(Default)]
struct Watch {
    _idle: Option<Idle>,
    vigil: Option<Vigil>,
}

impl Lull {
    #[inline(always)]
    pub fn about(subject: Subject) -> Self {
        Self { rounds: 0, since: None, sleep: None, subject, watch: None }
    }

    #[inline(always)]
    fn end(&mut self) {
        (self.rounds, self.since, self.sleep, self.watch) = (0, None, None, None);
    }

    fn vigil(&mut self) -> Option<&mut Vigil> {
        self.watch.as_mut()?.vigil.as_mut()
    }

    #[inline(always)]
    fn pass(&mut self, runtime: &Runtime) {
        self.rounds += 1;
        let spins = match runtime.engine.is_shared() {
            true => !self.rounds.is_multiple_of(SHARED_SPINS),
            false => self.rounds < FIRST_SPINS || !self.rounds.is_multiple_of(LATER_SPINS),
        };
        if spins && self.sleep.is_none() && !runtime.is_crowded() {
            std::hint::spin_loop();
        } else {
            self.rest(runtime);
        }
    }

    #[inline(never)]
    fn rest(&mut self, runtime: &Runtime) {
        if self.watch.is_none()
            && let Some(idle) = Idle::begin()
        {
            self.watch = Some(Box::new(Watch { _idle: Some(idle), vigil: None }));
        }
        match self.sleep {
            Some((ticket, limit)) if runtime.doorbell.sleep(ticket, limit) => {
                match self.vigil().is_some_and(|vigil| vigil.was_rung_for_mail(runtime)) {
                    true => self.prepare(runtime, limit),
                    false => self.end(),
                }
            }
            Some((_, limit)) => {
                if let (Some(vigil), LONGEST_SLEEP) = (self.vigil(), limit) {
                    vigil.keep(runtime);
                }
                self.prepare(runtime, LONGEST_SLEEP.min(4 * limit));
            }
            // The first turn reads no clock, since most crowded waits end with it.
            None if self.rounds > 1
                && self.since.get_or_insert_with(Instant::now).elapsed() > TIME_AWAKE =>
            {
                self.prepare(runtime, FIRST_SLEEP);
            }
            None => {
                std::thread::yield_now();
                runtime.engine().transports.include_network();
            }
        }
    }

    fn prepare(&mut self, runtime: &Runtime, limit: Duration) {
        if limit >= LONG_SLEEP {
            let vigil = &mut self.watch.get_or_insert_default().vigil;
            vigil.get_or_insert_with(|| Vigil::begin(runtime, self.subject)).prepare();
        }
        self.sleep = Some((runtime.doorbell.arm(), limit));
        runtime.engine().transports.prepare_to_sleep();
    }
}

impl Runtime {
    /// Moves messages and runs tasks, once over. Returns whether anything happened.
    #[inline(always)]
    pub fn progress(&self) -> bool {
        let has_moved = self.advance(false);
        self.agent.note_poll(has_moved);
        has_moved
    }

    /// The agent's progress.
    pub(super) fn progress_services(&self) -> bool {
        self.advance(true)
    }

    #[inline(always)]
    fn advance(&self, only_services: bool) -> bool {
        let has_news = self.doorbell.has_mail() && self.attend_to_notes();
        let mut engine = self.engine();
        let has_moved = has_news | engine.progress().unwrap_or_else(|cause| self.fail(&cause));
        let scheduled = engine.requests().scheduled.len();
        drop(engine);
        has_moved | (scheduled > 0 && self.run_tasks(scheduled, only_services))
    }

    /// Ends the job for an error that no call can return.
    #[cold]
    pub fn fail(&self, cause: &dyn std::fmt::Display) -> ! {
        let (rank, host) = (self.process, host_name());
        abort(1, &format!("tutti: rank {rank} on {host}: {cause}"))
    }

    /// Makes progress until `outcome` gives one. Whatever changes its answer must ring the doorbell.
    #[inline(always)]
    pub fn wait_for<T>(&self, outcome: impl FnMut() -> Option<T>) -> T {
        self.wait_about(Subject::Any, outcome)
    }

    /// The same for a wait that can say what it is for.
    #[inline(always)]
    pub fn wait_about<T>(&self, subject: Subject, mut outcome: impl FnMut() -> Option<T>) -> T {
        let mut lull = Lull::about(subject);
        loop {
            if let Some(outcome) = outcome() {
                return outcome;
            }
            self.pass_time(&mut lull);
        }
    }

    /// What a wait does between two looks at what it waits for.
    #[inline(always)]
    pub fn pass_time(&self, lull: &mut Lull) {
        if self.progress() {
            lull.end();
        } else {
            lull.pass(self);
        }
    }

    /// Asks `outcome`, and once more if progress then moves anything.
    #[inline(always)]
    pub fn test_for<T>(&self, mut outcome: impl FnMut() -> Option<T>) -> Option<T> {
        for is_last in [false, true] {
            let outcome = outcome();
            if outcome.is_some() || is_last {
                return outcome;
            }
            // The next call may be long in coming.
            self.engine().transports.include_network();
            if !self.progress() {
                break;
            }
        }
        // Programs test in a loop, which would otherwise keep the core from whoever they wait for.
        if self.is_crowded() || self.engine.is_shared() {
            std::thread::yield_now();
        }
        None
    }

    /// Waits about `subject` if there is one, and otherwise tests.
    #[inline(always)]
    pub fn look_for<T>(
        &self,
        subject: Option<Subject>,
        outcome: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        match subject {
            Some(subject) => Some(self.wait_about(subject, outcome)),
            None => self.test_for(outcome),
        }
    }

    /// Whether a thread may spin for a moment without letting go of the engine.
    #[inline(always)]
    pub fn may_hog(&self) -> bool {
        !self.is_crowded() && !self.engine.is_shared()
    }
}
