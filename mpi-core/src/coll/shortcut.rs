//! Blocking calls that are one round in shared memory, or one message, need no future.
//!
//! They do just what their plans' bodies would, so each rank decides for itself whether to take them.

use mpi_coll::node::{Node, Small};
use mpi_coll::{Fold, Reduction, Side};

use super::Signature;
use super::channel::{Pair, SMALL_FOLD};
use super::packed::Packed;
use super::sharing::{HostSlots, LOOKS};
use crate::explain::{Idle, Subject};
use crate::runtime::Lull;
use crate::{Comm, Result};

/// The buffers of a plan, if they have no gaps.
#[derive(Clone, Copy)]
pub struct Buffers {
    input: Option<*mut [u8]>,
    output: *mut [u8],
}

impl Buffers {
    #[inline(always)]
    pub fn of(input: Option<&Packed>, output: &Packed) -> Option<Self> {
        let input = if let Some(input) = input { Some(input.in_memory()?) } else { None };
        Some(Self { input, output: output.in_memory()? })
    }

    /// # Safety
    /// The plan that has borrowed them does not use them meanwhile.
    #[inline(always)]
    unsafe fn open<'a>(self) -> (Option<&'a [u8]>, &'a mut [u8]) {
        // SAFETY: the caller's promise, and the plan has checked that the two do not overlap.
        unsafe { (self.input.map(|input| &*input), &mut *self.output) }
    }
}

#[derive(Clone, Copy)]
pub enum Shortcut {
    Barrier,
    Allreduce(Buffers),
    /// With the bytes in a block, which the input fits.
    Allgather(Buffers, usize),
    Alltoall(Buffers, usize),
    /// With the root.
    Bcast(Buffers, usize),
    Reduce(Buffers, usize),
}

impl Shortcut {
    /// Runs the operation, unless it needs more than a shortcut.
    ///
    /// # Safety
    /// It belongs to a plan on the intracommunicator `comm`, which has not begun.
    #[inline(always)]
    pub unsafe fn take(
        self,
        comm: &Comm,
        tag: u32,
        signature: Signature,
        op: &dyn Reduction,
    ) -> Option<Result<()>> {
        // SAFETY: the caller's promise.
        let open = |buffers: Buffers| unsafe { buffers.open() };
        let operation = match self {
            Self::Barrier => Small::Barrier,
            Self::Allreduce(buffers) => {
                let (input, output) = open(buffers);
                Small::Allreduce { input, output, op }
            }
            Self::Allgather(buffers, block) => {
                let (input, output) = open(buffers);
                Small::Allgather { input, output, block }
            }
            Self::Alltoall(buffers, block) => {
                let (input, output) = open(buffers);
                Small::Alltoall { input, output, block }
            }
            Self::Bcast(buffers, root) => {
                return between_two(comm, (tag, signature), root, open(buffers), None);
            }
            Self::Reduce(buffers, root) => {
                return between_two(comm, (tag, signature), root, open(buffers), Some(op));
            }
        };
        // SAFETY: no other operation can start on the communicator during this call.
        let node =
            unsafe { comm.collectives().idle_node() }.filter(|node| node.holds(&operation))?;
        node.sign(signature.0);
        Some(one_round(comm, (tag, signature), node, operation).map_err(|error| {
            comm.require_whole().err().unwrap_or_else(|| comm.collective_error(error, signature))
        }))
    }
}

#[inline(always)]
fn one_round(
    comm: &Comm,
    (tag, signature): (u32, Signature),
    node: &Node<HostSlots>,
    operation: Small<'_>,
) -> mpi_coll::Result {
    let (runtime, mut round) = (comm.runtime(), node.begin_small(operation));
    let mut looks = if runtime.may_hog() { LOOKS } else { 0 };
    let mut lull = None;
    // Most rounds on a crowded host end after one turn, so the first looks at nothing else.
    if runtime.is_crowded() && !round.is_complete() {
        let _idle = Idle::begin();
        std::thread::yield_now();
    }
    while !round.is_complete() {
        match looks.checked_sub(1) {
            Some(left) => {
                looks = left;
                std::hint::spin_loop();
            }
            None => {
                comm.require_whole().map_err(|_| mpi_coll::Error::Elsewhere)?;
                round.doubt()?;
                let subject = || Subject::Collective(comm.collective_envelope(tag, signature));
                runtime.pass_time(lull.get_or_insert_with(|| Lull::about(subject())));
            }
        }
    }
    round.finish()
}

/// A broadcast, or with `op` a reduce.
#[inline(always)]
fn between_two(
    comm: &Comm,
    (tag, signature): (u32, Signature),
    root: usize,
    (input, output): (Option<&[u8]>, &mut [u8]),
    op: Option<&dyn Reduction>,
) -> Option<Result<()>> {
    if comm.size() != 2 {
        return None;
    }
    let (pair, peer) = (Pair { comm, tag, signature }, comm.rank() as usize ^ 1);
    Some(match op {
        None if peer == root => pair.receive(output),
        None => pair.send(output),
        Some(_) if peer == root => pair.send(input?),
        Some(op) => {
            let mut incoming = [0; SMALL_FOLD];
            let incoming = incoming.get_mut(..output.len())?;
            let received = pair.receive(incoming);
            received.map(|()| Fold::new(op, Side::of(peer, root), input, output).apply(0, incoming))
        }
    })
}
