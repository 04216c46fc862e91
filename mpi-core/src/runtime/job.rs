//! What the ranks of a job do together apart from any communicator, and how the job ends.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{JOB_CONTEXT, Runtime};
use crate::Result;
use crate::engine::{Data, Envelope};
use crate::error::other;
use crate::launcher::launcher;
use crate::transport::Process;

static HAS_LEFT: AtomicBool = AtomicBool::new(false);

impl Runtime {
    /// Gives each of `ranks`, which are in order, the bits that any has set. It is also a barrier.
    ///
    /// It goes up and down a binomial tree, which takes the fewest links and connections.
    pub(super) fn pool_bits(&self, ranks: &[Process], bits: &mut [u8]) -> Result<()> {
        let place = ranks.binary_search(&self.process).expect("this rank takes part");
        let envelope = |source| Envelope { context: JOB_CONTEXT, source, tag: 0 };
        // SAFETY: each transfer is over before its buffer is used again.
        let data = |bits: &mut [u8]| unsafe { Data::contiguous(bits.as_mut_ptr(), bits.len()) };
        let send = |to: usize, bits: &mut [u8]| {
            self.send((ranks[to], envelope(self.process), data(bits)), false)
        };
        let receive = |from: usize, bits: &mut [u8]| {
            self.receive((Some(ranks[from]), envelope(ranks[from]), data(bits)))
        };
        let children = (0..place.trailing_zeros().min(31))
            .map(|level| place + (1 << level))
            .filter(|&child| child < ranks.len());
        let mut incoming = vec![0; bits.len()];
        for child in children.clone() {
            receive(child, &mut incoming)?;
            bits.iter_mut().zip(&incoming).for_each(|(bits, theirs)| *bits |= theirs);
        }
        if place > 0 {
            let parent = place & (place - 1);
            send(parent, bits)?;
            receive(parent, bits)?;
        }
        children.rev().try_for_each(|child| send(child, bits))
    }

    /// Whether MPI has been finalized. A handle that is dropped afterwards must not communicate.
    pub fn has_left(&self) -> bool {
        HAS_LEFT.load(Relaxed)
    }

    /// Waits for every rank and every connected process to get here, and ends all links.
    pub fn leave(&'static self) -> Result<()> {
        self.await_connected()?;
        if self.keeps_going {
            self.await_release()?;
        } else {
            self.pool_bits(&Vec::from_iter(0..self.processes), &mut [])?;
        }
        crate::explain::after_leaving(self);
        self.engine().transports.say_goodbye();
        self.wait_for(|| self.engine().transports.is_flushed().then_some(()));
        HAS_LEFT.store(true, Relaxed);
        let is_guest = self.segment.note(super::startup::FOUNDING_JOB, self.job) != self.job;
        self.engine().transports.close(is_guest);
        launcher().finalize().map_err(other)
    }
}
