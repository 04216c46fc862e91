//! Blocking calls that are one round in shared memory, or one step of messages, need no future.
//!
//! They do just what their plans' bodies would, so each rank decides for itself whether to take them.

use std::ptr;

use mpi_coll::Reduction;
use mpi_coll::node::{Node, Small};

use super::Signature;
use super::packed::{Blocks, Packed};
use super::plan::{Body, Call};
use super::sharing::{HostSlots, LOOKS};
use crate::explain::{Idle, Subject};
use crate::runtime::Lull;
use crate::{Comm, Result};

/// The buffers of a plan, if they have no gaps.
#[derive(Clone, Copy)]
pub struct Buffers {
    input: Option<*mut [u8]>,
    output: *mut [u8],
    inputs: *mut [Packed],
    outputs: *mut [Packed],
}

impl Buffers {
    pub const NONE: Self = Self {
        input: None,
        output: ptr::slice_from_raw_parts_mut(ptr::dangling_mut(), 0),
        inputs: ptr::slice_from_raw_parts_mut(ptr::dangling_mut(), 0),
        outputs: ptr::slice_from_raw_parts_mut(ptr::dangling_mut(), 0),
    };

    #[inline(always)]
    pub fn of(input: Option<&Packed>, output: &Packed) -> Option<Self> {
        let input = if let Some(input) = input { Some(input.in_memory()?) } else { None };
        Some(Self { input, output: output.in_memory()?, ..Self::NONE })
    }

    #[inline(always)]
    pub fn of_input(input: &Packed) -> Option<Self> {
        Some(Self { input: Some(input.in_memory()?), ..Self::NONE })
    }

    /// These may have gaps. The list stays in place when its owner moves.
    #[inline(always)]
    pub fn with_inputs(self, inputs: &mut Blocks) -> Self {
        Self { inputs: inputs.0.as_mut_slice(), ..self }
    }

    #[inline(always)]
    pub fn with_outputs(self, outputs: &mut Blocks) -> Option<Self> {
        let is_plain = outputs.0.iter().all(|block| block.in_memory().is_some());
        is_plain.then_some(Self { outputs: outputs.0.as_mut_slice(), ..self })
    }
}

/// One blocking operation on an intracommunicator.
#[derive(Clone, Copy)]
pub struct Direct<'a> {
    pub comm: &'a Comm,
    pub tag: u32,
    pub signature: Signature,
}

/// What a shortcut works on.
pub struct Operands<'a> {
    pub input: Option<&'a [u8]>,
    pub output: &'a mut [u8],
    pub inputs: &'a mut [Packed],
    pub outputs: &'a mut [Packed],
    pub op: &'a dyn Reduction,
}

/// A body, which owns the `buffers`, and a shortcut for it. That runs the operation, or gives `None`
/// before it has done anything.
pub struct Shortened<B, S> {
    pub body: B,
    pub buffers: Option<Buffers>,
    pub shortcut: S,
}

impl<B: Body, S> Body for Shortened<B, S>
where
    S: Fn(Direct<'_>, Operands<'_>) -> Option<Result<()>> + 'static,
{
    #[inline(always)]
    fn run(
        &mut self,
        call: &Call<'_>,
        op: &dyn Reduction,
    ) -> impl Future<Output = mpi_coll::Result> {
        self.body.run(call, op)
    }

    #[inline(always)]
    unsafe fn cut_short(&mut self, direct: Direct<'_>, op: &dyn Reduction) -> Option<Result<()>> {
        let Buffers { input, output, inputs, outputs } = self.buffers?;
        // SAFETY: the body is not running, and its plan has checked that the buffers do not overlap.
        let operands = unsafe {
            let input = input.map(|input| &*input);
            Operands {
                input,
                output: &mut *output,
                inputs: &mut *inputs,
                outputs: &mut *outputs,
                op,
            }
        };
        (self.shortcut)(direct, operands)
    }
}

impl Direct<'_> {
    /// Runs an operation in the communicator's slots, if it has any and they hold it.
    #[inline(always)]
    pub fn in_one_round(self, operation: Small<'_>) -> Option<Result<()>> {
        let Self { comm, signature, .. } = self;
        // SAFETY: no other operation starts on a communicator while its `Direct` exists.
        let node =
            unsafe { comm.collectives().idle_node() }.filter(|node| node.holds(&operation))?;
        node.sign(signature.0);
        Some(self.run_round(node, operation).map_err(|error| {
            comm.require_whole().err().unwrap_or_else(|| comm.collective_error(error, signature))
        }))
    }

    #[inline(always)]
    fn run_round(self, node: &Node<HostSlots>, operation: Small<'_>) -> mpi_coll::Result {
        let Self { comm, tag, signature } = self;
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
}
