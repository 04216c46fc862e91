//! Starting and ending MPI.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, channel};

use mpi_shm::Block;

use crate::error::other;
use crate::launcher::launcher;
use crate::mutex::lock;
use crate::runtime::startup::{self, Prelude};
use crate::runtime::{OWN_CONTEXT, Runtime, WORLD_CONTEXT};
use crate::{Comm, Error, ErrorClass, Group, Result, os};

/// How a program uses threads. Every level is as safe as the highest, and as fast as the lowest
/// while one thread makes the calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadLevel {
    /// There is one thread.
    Single,
    /// Only the thread that initialized MPI calls it.
    Funneled,
    /// One thread at a time calls MPI.
    Serialized,
    /// Any thread calls MPI at any time.
    Multiple,
}

/// MPI, between its start and its end. Dropping it finalizes.
pub struct Universe {
    runtime: &'static Runtime,
    world: Comm,
    own: Comm,
    parent: Mutex<Option<Comm>>,
    level: ThreadLevel,
    is_finalized: AtomicBool,
}

/// Starts MPI, under a launcher or as a job of one. A process can do so once.
pub fn init(level: ThreadLevel) -> Result<Universe> {
    join(prepare()?, level).inspect(Universe::spread)
}

/// A start of MPI that goes on in the background, since it has to wait for the other ranks.
pub struct Starting(Receiver<Result<Universe>>);

impl Starting {
    /// Begins what [`init`] does. [Sessions](crate::Session) can be opened from now on.
    pub fn new(level: ThreadLevel) -> Result<Self> {
        let (prelude, (done, outcome)) = (prepare()?, channel());
        let start = move || {
            let universe = join(prelude, level).inspect(|it| it.runtime.concede());
            // If nobody wants it, dropping it leaves the job.
            let _ = done.send(universe);
        };
        os::spawn_without_signals("tutti-start", start).map_err(other)?;
        Ok(Self(outcome))
    }

    /// Waits until every rank has started.
    pub fn finish(self) -> Result<Universe> {
        self.0.recv().map_err(other)?.inspect(Universe::spread)
    }
}

fn prepare() -> Result<Prelude> {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    if HAS_STARTED.swap(true, Relaxed) {
        return Err(Error::new(ErrorClass::Other, "MPI has been initialized before"));
    }
    startup::prepare()
}

fn join(prelude: Prelude, level: ThreadLevel) -> Result<Universe> {
    let (runtime, job) = (startup::start(prelude)?, launcher());
    crate::tool::attach()?;
    let predefined = |context, group, name| {
        let comm = Comm::new(runtime, context, group, None);
        comm.set_name(name);
        comm
    };
    let world = predefined(WORLD_CONTEXT, Group::range(0, job.size()), "MPI_COMM_WORLD");
    crate::explain::remember_world(&world);
    if level == ThreadLevel::Multiple {
        crate::explain::expect_calling_threads();
    }
    Ok(Universe {
        runtime,
        parent: Mutex::new(world.join_parents().inspect_err(|_| world.confine_abort())?),
        world,
        own: predefined(OWN_CONTEXT, Group::range(job.rank(), 1), "MPI_COMM_SELF"),
        level,
        is_finalized: AtomicBool::new(false),
    })
}

impl Universe {
    fn spread(&self) {
        self.runtime.spread();
    }

    /// All processes of the job: `MPI_COMM_WORLD`.
    #[inline(always)]
    pub fn world(&self) -> &Comm {
        &self.world
    }

    /// This process alone: `MPI_COMM_SELF`.
    #[inline(always)]
    pub fn own(&self) -> &Comm {
        &self.own
    }

    /// In a spawned job, the intercommunicator with its parents, for the first caller to keep.
    pub fn take_parent(&self) -> Option<Comm> {
        lock(&self.parent).take()
    }

    /// Whether another job has started this one.
    pub fn is_spawned(&self) -> bool {
        launcher().parent_message().is_some()
    }

    /// The number by which a [`Group`] knows this process.
    pub fn process(&self) -> u32 {
        self.runtime.process
    }

    /// The level that was asked for, which is always granted.
    pub fn thread_level(&self) -> ThreadLevel {
        self.level
    }

    /// Whether the calling thread is the one that called [`init`].
    pub fn is_main_thread(&self) -> bool {
        self.runtime.is_founder()
    }

    /// Which of the launcher's programs this process runs, from 0.
    pub fn app_number(&self) -> u32 {
        launcher().app_number()
    }

    /// How many processes the launcher expects to be useful, if it says.
    pub fn universe_size(&self) -> Option<u32> {
        launcher().universe_size()
    }

    /// Allocates `len` bytes at a multiple of `align`, as `MPI_Alloc_mem` does. They are freed with
    /// the block. A child made by `fork` shares them.
    pub fn allocate(&self, len: usize, align: usize) -> Result<Block> {
        self.runtime.allocate(len, align)
    }

    /// Waits for every process of the job, and every connected one, to get here, moving messages
    /// meanwhile, and leaves the job.
    pub fn finalize(&self) -> Result<()> {
        if self.is_finalized.swap(true, Relaxed) {
            return Err(Error::new(ErrorClass::Other, "MPI has been finalized before"));
        }
        crate::explain::before_leaving(&self.world);
        self.runtime.leave()
    }
}

impl Drop for Universe {
    fn drop(&mut self) {
        // The others may never get here; the launcher ends them when this process exits.
        if !std::thread::panicking() {
            let _ = self.finalize();
        }
    }
}

/// Seconds since a moment that is the same for all processes of a host.
#[inline]
pub fn time() -> f64 {
    os::clock().as_secs_f64()
}

/// The resolution of [`time`], in seconds.
pub fn tick() -> f64 {
    os::clock_resolution().as_secs_f64()
}
