//! Threads that have slept long in MPI, and telling `mpiexec` when the whole process is stuck.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard};

use mpi_launch::insight::{Inquiry, Standing};

use super::waits::{self, Subject, Wait};
use crate::launcher::launcher;
use crate::mutex::lock;
use crate::os;
use crate::runtime::Runtime;

struct Sleepers {
    /// By the system's numbers of their threads.
    waits: Vec<(u32, Wait)>,
    /// Grows whenever one comes or goes.
    changes: u64,
    /// What `mpiexec` believes this process to be stuck as.
    told: Option<u64>,
}

static SLEEPERS: Mutex<Sleepers> =
    Mutex::new(Sleepers { waits: Vec::new(), changes: 0, told: None });
static ERRANDS: AtomicUsize = AtomicUsize::new(0);
static HAS_CALLING_THREADS: AtomicBool = AtomicBool::new(false);
static DELIVERIES: AtomicU64 = AtomicU64::new(0);

fn sleepers() -> MutexGuard<'static, Sleepers> {
    lock(&SLEEPERS)
}

/// Says that other threads may call MPI while one waits in it.
pub fn expect_calling_threads() {
    HAS_CALLING_THREADS.store(true, Relaxed);
}

/// Says that notes from `mpiexec` are about to be read.
pub fn note_delivery() {
    DELIVERIES.fetch_add(1, SeqCst);
}

/// While one lives, the process is not stuck: it waits for a disk, or for something outside the job.
pub struct Errand(());

impl Errand {
    pub fn begin() -> Self {
        ERRANDS.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        sleepers().changes += 1;
        ERRANDS.fetch_sub(1, SeqCst);
    }
}

/// This thread's place among the sleepers, which it gives up as soon as anything happens.
pub struct Vigil {
    thread: u32,
    deliveries: u64,
}

impl Vigil {
    pub fn begin(runtime: &Runtime, subject: Subject) -> Self {
        crate::coll::audit_strays(runtime, false);
        let (thread, wait) = (os::system_thread_id(), Wait::here(subject));
        let mut sleepers = sleepers();
        sleepers.waits.push((thread, wait));
        sleepers.changes += 1;
        Self { thread, deliveries: 0 }
    }

    /// To be called before the doorbell is armed.
    pub fn prepare(&mut self) {
        self.deliveries = DELIVERIES.load(SeqCst);
    }

    /// Whether the ring that has ended a sleep was that of `mpiexec`, which is no sign of life.
    pub fn was_rung_for_mail(&self, runtime: &Runtime) -> bool {
        runtime.doorbell.has_mail() || DELIVERIES.load(SeqCst) != self.deliveries
    }

    /// Tells `mpiexec` if the process has become stuck.
    pub fn keep(&self, runtime: &Runtime) {
        tell(runtime, Standing::default());
    }
}

impl Drop for Vigil {
    fn drop(&mut self) {
        let mut sleepers = sleepers();
        let own = sleepers.waits.iter().rposition(|&(thread, _)| thread == self.thread);
        own.map(|own| sleepers.waits.remove(own));
        sleepers.changes += 1;
    }
}

impl Sleepers {
    /// If only another rank can make the process go on, a number that changes when anything does.
    fn stuck_as(&self, runtime: &Runtime) -> Option<u64> {
        if self.waits.is_empty() || ERRANDS.load(SeqCst) > 0 || runtime.has_outsiders() {
            return None;
        }
        if runtime.engine().transports.is_sending() {
            return None;
        }
        let is_asleep = |thread| self.waits.iter().any(|&(sleeper, _)| sleeper == thread);
        let turns = if HAS_CALLING_THREADS.load(Relaxed) {
            os::turns_of_blocked_threads(is_asleep)?
        } else {
            0
        };
        Some(self.changes << 32 ^ turns)
    }
}

/// Completes a standing and sends it, if it is an answer or has news.
fn tell(runtime: &Runtime, standing: Standing) {
    let mut sleepers = sleepers();
    let stuck_as = sleepers.stuck_as(runtime);
    if standing.answers != 0 || (stuck_as.is_some() && stuck_as != sleepers.told) {
        sleepers.told = stuck_as;
        launcher().send_note(&Standing { stuck_as, id: std::process::id(), ..standing }.to_note());
    }
}

/// Answers `mpiexec`, from whichever thread has got its note.
pub fn answer(runtime: &Runtime, inquiry: &Inquiry) {
    let mut waits = Vec::from_iter(sleepers().waits.iter().map(|(_, wait)| wait.clone()));
    if waits.is_empty() && !runtime.is_agent() {
        waits.push(Wait::here(Subject::Passing));
    }
    tell(runtime, Standing { answers: inquiry.number, ..waits::describe(runtime, waits) });
}
