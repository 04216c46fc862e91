//! One-sided communication.
//!
//! A [`Window`] opens memory to the other members of a communicator. Memory in the shared heap is
//! reached by loads, stores and atomics within a host. Any other is reached by batches of
//! operations, which a link sends and the target's service carries out, or by RDMA.
//! [`FencedArray`], [`LockedArray`] and [`AtomicArray`] are the safe ways to use a window.

mod access;
mod active;
mod array;
mod attached;
mod control;
mod create;
mod fenced_array;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod hints;
mod link;
mod locked_array;
mod losses;
mod mapped;
mod passive;
mod rule;
mod service;
mod update;
mod watch;
mod wire;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use mpi_shm::{Block, Doorbell, Remote, View};
use mpi_verbs::RemoteAddress;

pub use access::{Issued, Target};
pub use array::AtomicArray;
pub use control::LockKind;
pub use fenced_array::{Epoch, FencedArray};
pub use locked_array::{LockedArray, LockedPart};

use crate::engine::{Data, Envelope};
use crate::runtime::{Incoming, Outgoing, Runtime};
use crate::transport::Process;
use crate::transport::verbs::Exposure;
use crate::{Comm, Error, ErrorClass, Group, Info, Request, Result};
use active::Partners;
use attached::Attached;
use control::Control;
use link::Link;

/// How a window was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// Over memory of the program's.
    Create,
    /// Over memory of its own.
    Allocate,
    /// Over memory of its own, which every member can load and store.
    Shared,
    /// Over whatever memory is attached to it.
    Dynamic,
}

/// One member's part of a window.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Where it lies in this process.
    pub base: *mut u8,
    /// Its length in bytes.
    pub size: usize,
    /// The bytes that a displacement counts.
    pub unit: usize,
}

/// Memory that the members of a communicator can read and write without each other's help.
///
/// Dropping it [closes](Self::close) it, which is collective.
pub struct Window {
    state: Arc<State>,
    /// One of [`epoch`].
    epoch: AtomicU8,
    /// Counts flushes, roughly.
    flushes: AtomicU32,
    locks_held: AtomicU32,
    /// For each thread, the last rank on another host that it has locked, but perhaps not got yet.
    deferred: Mutex<Vec<(usize, u32)>>,
    /// The targets of the epoch that `start` opened.
    started: Mutex<Partners>,
    /// During an epoch that `post` opened, the origins that have yet to complete.
    posted: Mutex<Partners>,
    is_posted: AtomicBool,
    hints: Mutex<Info>,
    service: Option<Request>,
}

/// What a window shares with its tasks.
struct State {
    peers: Box<[Peer]>,
    /// This process's own.
    control: *const Control,
    runtime: &'static Runtime,
    /// Its collectives synchronize the window, and its first lane carries all other messages.
    comm: Comm,
    flavor: Flavor,
    own: Part,
    /// The ranks on this host, with this one.
    neighbours: Box<[u32]>,
    /// The ranks that have a link.
    linked: Mutex<Vec<u32>>,
    has_links: AtomicBool,
    attached: Attached,
    /// Its own part, while other hosts can reach that by RDMA.
    exposure: Mutex<Option<Exposure>>,
    _blocks: Vec<Block>,
}

// SAFETY: the pointers lead to memory that it keeps mapped, or that the window's maker vouches for.
unsafe impl Send for State {}
// SAFETY: as above; what changes is atomic or behind a lock.
unsafe impl Sync for State {}

/// A member, as this process sees it.
struct Peer {
    /// Meaningful for `mapped` bytes, which are all or none of its part.
    base: *mut u8,
    mapped: usize,
    size: usize,
    unit: usize,
    /// Null on another host.
    control: *const Control,
    /// One of [`grant`].
    grant: AtomicU8,
    neighbour: Option<Box<Neighbour>>,
    /// The start of its part, if that can be reached by RDMA.
    exposed: Option<RemoteAddress>,
    link: OnceLock<Box<Mutex<Link>>>,
}

/// What is known of a member on this host.
struct Neighbour {
    memory: Remote,
    doorbell: Doorbell,
    agent: Doorbell,
    _views: Vec<View>,
}

/// The access epochs that concern a whole window. From `FENCE` on, every target is open.
mod epoch {
    pub const NONE: u8 = 0;
    /// None can be opened any more.
    pub const CLOSED: u8 = 1;
    pub const STARTED: u8 = 2;
    /// A fence opens an epoch only if an operation follows it.
    pub const AFTER_FENCE: u8 = 3;
    pub const FENCE: u8 = 4;
    pub const ALL_LOCKED: u8 = 5;
    pub const ALL_UNCHECKED: u8 = 6;
}

/// Why one target is open. From `UNCHECKED` on, it counts as locked.
mod grant {
    pub const NONE: u8 = 0;
    pub const STARTED: u8 = 1;
    pub const UNCHECKED: u8 = 2;
    pub const SHARED: u8 = 3;
    pub const EXCLUSIVE: u8 = 4;
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cold]
fn misplaced(problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorClass::RmaSync, problem)
}

impl Peer {
    /// The words that guard its part, if it is on this host.
    #[inline(always)]
    fn control(&self) -> Option<&Control> {
        // SAFETY: the state keeps it mapped, and it is all atomics.
        unsafe { self.control.as_ref() }
    }
}

impl State {
    #[inline(always)]
    fn control(&self) -> &Control {
        // SAFETY: the state owns its block, and it is all atomics.
        unsafe { &*self.control }
    }

    #[inline(always)]
    fn peer(&self, rank: u32) -> Result<&Peer> {
        #[cold]
        fn beyond(rank: u32, size: usize) -> Error {
            let problem = format_args!("there is no rank {rank}: the window has {size} members");
            Error::new(ErrorClass::Rank, problem)
        }
        self.peers.get(rank as usize).ok_or_else(|| beyond(rank, self.peers.len()))
    }

    fn neighbours(&self) -> impl Iterator<Item = &Peer> {
        self.neighbours.iter().map(|&rank| &self.peers[rank as usize])
    }

    #[inline]
    fn process(&self, rank: u32) -> Process {
        self.comm.group().process(rank).expect("the rank has been checked")
    }

    #[inline]
    fn to(&self, rank: u32, tag: u32, data: Data) -> Outgoing {
        let envelope = Envelope { context: self.comm.context(), source: self.comm.rank(), tag };
        (self.process(rank), envelope, data)
    }

    /// `source` may be [`ANY`](crate::engine::ANY).
    #[inline]
    fn from(&self, source: u32, tag: u32, data: Data) -> Incoming {
        let pattern = Envelope { context: self.comm.context(), source, tag };
        (self.comm.group().process(source), pattern, data)
    }
}

impl Window {
    /// How it was made.
    pub fn flavor(&self) -> Flavor {
        self.state.flavor
    }

    /// What the errors of its requests give as their [context](Error::context).
    pub fn context(&self) -> u64 {
        self.state.comm.context()
    }

    pub(crate) fn comm(&self) -> &Comm {
        &self.state.comm
    }

    /// Its members.
    pub fn group(&self) -> &Group {
        self.state.comm.group()
    }

    /// This process's part. That of a dynamic window is empty.
    pub fn own(&self) -> Part {
        self.state.own
    }

    /// The part of `rank`, if this process can load and store it, or else an empty one. `None` asks
    /// for the first that is not empty.
    pub fn shared_part(&self, rank: Option<u32>) -> Result<Part> {
        let State { peers, flavor, own, comm, .. } = &*self.state;
        if *flavor == Flavor::Dynamic {
            let problem = "a dynamic window has no parts to share";
            return Err(Error::new(ErrorClass::RmaFlavor, problem));
        }
        let first = || peers.iter().position(|peer| peer.mapped > 0).unwrap_or(0) as u32;
        let rank = rank.unwrap_or_else(first);
        let &Peer { base, mapped: size, unit, .. } = self.state.peer(rank)?;
        Ok(if rank == comm.rank() { *own } else { Part { base, size, unit } })
    }

    /// Fails if an access epoch is open.
    fn require_no_access_epoch(&self) -> Result<()> {
        Err(misplaced(match self.epoch.load(Relaxed) {
            epoch::CLOSED => "the window is being freed",
            epoch::STARTED => "the epoch that MPI_Win_start opened has not been completed",
            epoch::FENCE => "operations since the last MPI_Win_fence have not been completed",
            epoch::ALL_LOCKED.. => "the window is locked by MPI_Win_lock_all",
            _ if self.locks_held.load(Relaxed) > 0 => "a target is locked by MPI_Win_lock",
            _ => return Ok(()),
        }))
    }

    fn require_no_exposure_epoch(&self) -> Result<()> {
        match self.is_posted.load(Relaxed) {
            true => Err(misplaced("the epoch that MPI_Win_post opened has not been waited for")),
            false => Ok(()),
        }
    }

    /// Fails if any epoch is open, in which case the window cannot be freed.
    pub fn check_idle(&self) -> Result<()> {
        if self.epoch.load(Relaxed) == epoch::CLOSED {
            return Ok(());
        }
        self.require_no_access_epoch().and_then(|()| self.require_no_exposure_epoch())
    }

    /// Waits until no member uses the window any more, after which it is only to be dropped.
    /// Collective.
    ///
    /// # Safety
    /// No other thread is in a call on the window.
    pub unsafe fn close(&self) -> Result<()> {
        if self.epoch.swap(epoch::CLOSED, Relaxed) == epoch::CLOSED {
            return Ok(());
        }
        self.state.peers.iter().for_each(|peer| peer.grant.store(grant::NONE, Relaxed));
        let closed = if std::thread::panicking() || self.state.runtime.has_left() {
            Err(misplaced("the window was dropped in a panic, or after MPI had ended"))
        } else {
            self.state.flush_all().and(self.state.comm.barrier())
        };
        let exposure = lock(&self.state.exposure).take();
        if closed.is_err() {
            // Others may still reach its memory.
            exposure.into_iter().for_each(|exposure| exposure.leak(self.state.own.size));
            std::mem::forget(self.state.clone());
            return closed;
        }
        self.service.map_or(Ok(()), |service| self.state.stop(service))
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: nobody else has it.
        let _ = unsafe { self.close() };
    }
}
