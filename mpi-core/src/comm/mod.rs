//! Communicators: who takes part, and the contexts that keep their messages apart.

mod census;
mod context;
mod create;
pub mod group;
mod hints;
mod inter;
mod join;
mod recovery;
pub(crate) mod side_line;
mod split;

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

pub use hints::MEMORY_KINDS;
pub use join::Bridge;
pub use split::Resource;

use crate::coll::Series;
use crate::dynamic::Tie;
use crate::mutex::lock;
use crate::p2p::SendBuffers;
use crate::runtime::Runtime;
use crate::topology::Attached;
use crate::{Attributes, ErrorHandler, ErrorHandlerCell, Group};
use context::Stock;
use hints::Hints;

/// A group of processes with a space of messages of its own.
pub struct Comm(Arc<State>);

struct State {
    runtime: &'static Runtime,
    /// The first of its [`LANES`](crate::runtime::LANES), the same in every member. It changes
    /// only when a nonblocking duplication ends, before the communicator may be used.
    context: AtomicU64,
    rank: u32,
    /// Whom the ranks in point-to-point calls name: the remote group, if there is one.
    peers: Group,
    /// The local group of an intercommunicator.
    local: Option<Group>,
    name: Mutex<String>,
    attributes: Attributes<Comm>,
    error_handler: ErrorHandlerCell,
    send_buffers: SendBuffers,
    collectives: Series,
    hints: Hints,
    stock: Stock,
    topology: OnceLock<Arc<Attached>>,
    /// Both groups of an intercommunicator as one, made on first use.
    whole: OnceLock<Comm>,
    /// The same on a context that is never revoked.
    spare: OnceLock<Comm>,
    /// How many deaths of its members the program has accepted.
    acknowledged: AtomicU32,
    /// Whether all its messages are parts of collective operations.
    is_all_collective: AtomicBool,
    /// Its tie to other jobs, which outlasts it; or else one that does not.
    lasting_tie: Mutex<Option<ManuallyDrop<Tie>>>,
    passing_tie: OnceLock<Tie>,
}

impl Comm {
    /// This process must be in `group`.
    pub(crate) fn new(
        runtime: &'static Runtime,
        context: u64,
        group: Group,
        remote: Option<Group>,
    ) -> Self {
        let rank = group.rank_of(runtime.process).expect("this process is a member");
        let (peers, local) = match remote {
            Some(remote) => (remote, Some(group)),
            None => (group, None),
        };
        let comm = Self(Arc::new(State {
            runtime,
            context: context.into(),
            rank,
            peers,
            local,
            name: Mutex::default(),
            attributes: Attributes::new(),
            error_handler: ErrorHandlerCell::new(ErrorHandler::Fatal),
            send_buffers: SendBuffers::default(),
            collectives: Series::default(),
            hints: Hints::default(),
            stock: Stock::default(),
            topology: OnceLock::new(),
            whole: OnceLock::new(),
            spare: OnceLock::new(),
            acknowledged: AtomicU32::new(0),
            is_all_collective: AtomicBool::new(false),
            lasting_tie: Mutex::default(),
            passing_tie: OnceLock::new(),
        }));
        comm.enrol();
        comm
    }

    /// Counts a new communicator among those that connect this job to others.
    fn tie(&self) {
        if let Some(tie) = self.new_tie() {
            *lock(&self.0.lasting_tie) = Some(ManuallyDrop::new(tie));
        }
    }

    pub(crate) fn take_tie(&self) -> Option<Tie> {
        let tie = lock(&self.0.lasting_tie).take();
        tie.map(ManuallyDrop::into_inner)
    }

    /// Another reference to the same communicator, for an operation that may outlive this one.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    #[inline(always)]
    pub(crate) fn runtime(&self) -> &'static Runtime {
        self.0.runtime
    }

    #[inline(always)]
    pub(crate) fn collectives(&self) -> &Series {
        &self.0.collectives
    }

    /// A number that no other communicator of this process has, or ever will.
    #[inline(always)]
    pub fn context(&self) -> u64 {
        self.0.context.load(Relaxed)
    }

    /// This process's rank in the local group.
    #[inline(always)]
    pub fn rank(&self) -> u32 {
        self.0.rank
    }

    /// The size of the local group.
    #[inline]
    pub fn size(&self) -> u32 {
        self.group().size()
    }

    /// The local group.
    #[inline]
    pub fn group(&self) -> &Group {
        self.0.local.as_ref().unwrap_or(&self.0.peers)
    }

    /// The remote group, if this is an intercommunicator.
    #[inline]
    pub fn remote_group(&self) -> Option<&Group> {
        self.0.local.as_ref().map(|_| &self.0.peers)
    }

    /// The group that sources and destinations are ranks of.
    #[inline(always)]
    pub fn peers(&self) -> &Group {
        &self.0.peers
    }

    /// The name that error messages use; empty until one is set.
    pub fn name(&self) -> String {
        lock(&self.0.name).clone()
    }

    /// Names the communicator in this process.
    pub fn set_name(&self, name: &str) {
        name.clone_into(&mut lock(&self.0.name));
    }

    /// What the program has cached on it.
    pub fn attributes(&self) -> &Attributes<Self> {
        &self.0.attributes
    }

    /// What the C interface does with its errors.
    pub fn error_handler(&self) -> &ErrorHandlerCell {
        &self.0.error_handler
    }

    /// Its topology. Only a constructor sets it.
    pub(crate) fn topology_cell(&self) -> &OnceLock<Arc<Attached>> {
        &self.0.topology
    }

    /// The buffer for its buffered sends, which takes the place of the process's.
    pub fn send_buffers(&self) -> &SendBuffers {
        &self.0.send_buffers
    }
}
