//! The state that a process has once, and the ways to wait on it.

mod agent;
mod fate;
mod job;
mod lock;
mod memory;
mod notes;
pub mod rdma;
mod setting;
mod settings;
pub mod startup;
mod strangers;
mod tasks;
mod transfer;
mod wait;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use mpi_shm::{Doorbell, Heap, Segment, SlotPool};

pub use agent::Impatience;
pub use fate::has_died;
pub use setting::{Setting, Values, misspelled_variables};
pub use settings::{SETTINGS, Settings};
pub use startup::PARENT_SEGMENT_VARIABLE;
pub use strangers::{CARD_BYTES, Invitation, Seal};
pub(crate) use tasks::task_of;
pub use transfer::{Awaited, Incoming, Outgoing};
pub use wait::Lull;

use crate::engine::Engine;
pub use crate::engine::LANES;
use crate::p2p::SendBuffers;
use crate::transport::Process;
use lock::{BiasedLock, Guard};

/// The contexts of `MPI_COMM_WORLD` and `MPI_COMM_SELF`, and that of start-up and shut-down.
pub const WORLD_CONTEXT: u64 = 0;
pub const OWN_CONTEXT: u64 = LANES;
pub const JOB_CONTEXT: u64 = 2 * LANES;

static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// It lives until the process ends, so that no handle can outlive it.
pub struct Runtime {
    engine: BiasedLock<Engine>,
    pub process: Process,
    pub processes: u32,
    /// Whether the job outlives the death of a process.
    pub keeps_going: bool,
    pub doorbell: Doorbell,
    pub heap: Heap,
    pub slots: SlotPool,
    segment: Segment,
    job: u64,
    /// The ranks of this job that the launcher has put on this machine.
    neighbours: usize,
    /// Which of those this one is.
    place: usize,
    cores: AtomicUsize,
    contexts_made: AtomicU64,
    pub send_buffers: SendBuffers,
    agent: agent::Agent,
    answers: fate::Answers,
}

impl Runtime {
    /// For code that is reached only through something that `init` has made.
    #[inline(always)]
    pub fn get() -> &'static Self {
        RUNTIME.get().expect("MPI is initialized")
    }

    /// For code that may run before `init`.
    pub fn started() -> Option<&'static Self> {
        RUNTIME.get()
    }

    /// The guard must be gone before any of the program's code runs.
    #[inline(always)]
    pub fn engine(&self) -> Guard<'_, Engine> {
        self.engine.lock()
    }

    /// The engine, if locking it takes no mutex.
    #[inline(always)]
    pub fn engine_by_privilege(&self) -> Option<Guard<'_, Engine>> {
        self.engine.lock_by_privilege()
    }

    /// Whether the calling thread is the one that began the start.
    pub fn is_founder(&self) -> bool {
        self.engine.is_founder()
    }

    /// Says that the calling thread will not be back for long.
    pub fn concede(&self) {
        self.engine.concede();
    }

    /// Moves the calling thread away from the cores of its neighbours.
    pub fn spread(&self) {
        // Only speed depends on this.
        let _ = mpi_launch::cpus::spread(self.place, self.neighbours);
    }

    /// Whether the host has more ranks than cores for them. Spawning can change it.
    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.neighbours.max(self.segment.present()) > self.cores()
    }

    /// The cores that the host's ranks have between them. All its ranks agree on this.
    #[inline(always)]
    pub fn cores(&self) -> usize {
        self.cores.load(Relaxed)
    }

    /// The first of `count` times [`LANES`] contexts that no other process of the job has made, or
    /// will. Each job starts at a random place, and the top bit is never set.
    pub fn fresh_contexts(&self, count: u64) -> u64 {
        let own = (u64::from(self.process) + 1) << 40
            | (self.contexts_made.fetch_add(count, Relaxed) * LANES);
        (self.job >> 2) / LANES * LANES + own
    }

    /// Equal for exactly those processes that share memory. The numbers are this process's own.
    pub fn host_of(&self, process: Process) -> u32 {
        self.engine().transports.directory.host_of(process)
    }

    /// What wakes a process on this host after a flag that it may wait for has been set.
    pub fn doorbell_of(&self, process: Process) -> Doorbell {
        self.engine().transports.doorbell_of(process).unwrap_or_else(|cause| self.fail(&cause))
    }
}
