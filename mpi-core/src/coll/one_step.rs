//! The messages of [shortcuts](super::shortcut): every block goes straight to the rank that wants it.

use std::iter::once;

use mpi_coll::selection::{DIRECT_RANKS, Reach, Shape};
use mpi_coll::{Fold, Reduction, Side};
use mpi_shm::copy;

use super::channel::{Channel, Room, SMALL_FOLD};
use super::mishaps::Mishaps;
use super::packed::{List, Packed};
use super::placement::Placement;
use super::shortcut::Direct;
use crate::engine::{Data, Envelope};
use crate::transport::Process;
use crate::{Error, Request, Result, Status};

/// Blocks are received one after another, so beyond this many bytes their senders would be held up.
const MOST_RECEIVED: usize = 32 << 10;

type Fit = std::result::Result<(), Misfit>;

/// A receive that has failed.
struct Misfit {
    error: Error,
    /// The peer is in an operation with other messages, so that further receives might never end.
    abandons: bool,
}

impl Direct<'_> {
    #[inline(always)]
    pub fn rank(self) -> usize {
        self.comm.rank() as usize
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.comm.size() as usize
    }

    /// The other rank, if there are just two.
    #[inline(always)]
    pub fn partner(self) -> Option<usize> {
        (self.comm.size() == 2).then(|| self.rank() ^ 1)
    }

    /// Whether one step suits an operation in which this rank gets blocks of these `lengths`.
    #[inline(always)]
    pub fn suits(self, lengths: impl IntoIterator<Item = usize>) -> bool {
        // A third rank's death would not end the wait for a second that has given up.
        (self.comm.size() <= 2 || !self.comm.runtime().keeps_going)
            && lengths.into_iter().fold(0, usize::saturating_add) <= MOST_RECEIVED
    }

    #[inline(always)]
    pub fn suits_blocks(self, outputs: &[Packed]) -> bool {
        self.suits(outputs.iter().map(Packed::len))
    }

    /// Whether there are so few ranks that blocks of varying sizes are not routed.
    #[inline(always)]
    pub fn has_few_ranks(self) -> bool {
        self.size() <= DIRECT_RANKS
    }

    /// Whether equal blocks travel directly.
    #[inline(always)]
    pub fn is_flat(self) -> bool {
        let ranks = self.size();
        let is_near = || matches!(self.comm.placement(), Placement::OneHost);
        Shape { ranks, reach: Reach::Network }.is_flat()
            || Shape { ranks, reach: Reach::Host }.is_flat() && is_near()
    }

    /// Of a block for each of few ranks, this rank's own, and the others' from the next rank on.
    #[inline(always)]
    pub fn split(
        self,
        blocks: &mut [Packed],
    ) -> Option<(&mut Packed, impl DoubleEndedIterator<Item = (usize, &mut Packed)>)> {
        let rank = self.has_few_ranks().then(|| self.rank())?;
        let (lower, rest) = blocks.split_at_mut_checked(rank)?;
        let (own, higher) = rest.split_first_mut()?;
        let higher = higher.iter_mut().enumerate().map(move |(place, it)| (rank + 1 + place, it));
        Some((own, higher.chain(lower.iter_mut().enumerate())))
    }

    #[inline(always)]
    fn address(self, peer: usize, sender: usize) -> (Process, Envelope) {
        let process = self.comm.group().process(peer as u32).expect("the peer is a member");
        let envelope = self.comm.collective_envelope(self.tag, self.signature);
        (process, envelope.sent_by(sender as u32, false))
    }

    /// # Safety
    /// The bytes stay borrowed until the request has ended.
    #[inline(always)]
    unsafe fn start_send(self, to: usize, bytes: &[u8]) -> Result<Request> {
        let (peer, envelope) = self.address(to, self.rank());
        // SAFETY: the caller's promise.
        let data = unsafe { Data::contiguous(bytes.as_ptr(), bytes.len()) };
        self.comm.runtime().start_send((peer, envelope, data), false)
    }

    #[inline(always)]
    pub fn send(self, to: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: it is waited for here.
        match unsafe { self.start_send(to, bytes) }? {
            Request::SENT => Ok(()),
            request => self.comm.runtime().finish(request).map(drop),
        }
    }

    #[inline(always)]
    pub fn receive(self, from: usize, room: &mut [u8]) -> Result<()> {
        self.fill(from, room).map_err(|misfit| misfit.error)
    }

    #[inline(always)]
    fn fill(self, from: usize, room: &mut [u8]) -> Fit {
        let (peer, envelope) = self.address(from, from);
        // SAFETY: the bytes stay borrowed until the transfer has ended.
        let data = unsafe { Data::contiguous(room.as_mut_ptr(), room.len()) };
        match self.comm.runtime().receive((Some(peer), envelope, data)) {
            Ok(status) if status == Status::of_message(envelope, room.len()) => Ok(()),
            Ok(status) => self.judge(Ok(status), from, room.len()),
            Err(error) => self.judge(Err(error), from, room.len()),
        }
    }

    #[cold]
    #[inline(never)]
    fn judge(self, outcome: Result<Status>, from: usize, len: usize) -> Fit {
        let mishaps = Mishaps::default();
        let channel = Channel::local(self.comm, self.tag, self.signature, &mishaps);
        channel.judge(outcome, from, Some(Room::for_data(len))).map_err(|error| Misfit {
            error: channel.explain(error),
            abandons: mishaps.is_abandoned.get(),
        })
    }

    /// Folds what `receive` brings. `None` if that is so long as to be better done inside the engine.
    #[inline(always)]
    pub fn fold_from(
        self,
        (op, side): (&dyn Reduction, Side),
        (input, output): (Option<&[u8]>, &mut [u8]),
        receive: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Option<Result<()>> {
        let mut incoming = [0; SMALL_FOLD];
        let incoming = incoming.get_mut(..output.len())?;
        Some(receive(incoming).map(|()| Fold::new(op, side, input, output).apply(0, incoming)))
    }

    /// Sends `bytes` to `peer`, and fills `room` from it.
    #[inline(always)]
    pub fn swap(self, peer: usize, bytes: &[u8], room: &mut [u8]) -> Result<()> {
        self.exchange(once((peer, bytes)), (&[], &mut []), once((peer, room)))
    }

    /// Starts all `sends`, copies this rank's `own` block to its room, and makes the `receives`.
    #[inline(always)]
    pub fn exchange<'a>(
        self,
        sends: impl Iterator<Item = (usize, &'a [u8])>,
        own: (&[u8], &mut [u8]),
        receives: impl Iterator<Item = (usize, &'a mut [u8])>,
    ) -> Result<()> {
        let (mut unsent, mut outcome, mut abandons) = (List::new(), Ok(()), false);
        for (to, bytes) in sends {
            // SAFETY: it has ended when `finish_sends` returns.
            match unsafe { self.start_send(to, bytes) } {
                Ok(Request::SENT) => {}
                Ok(request) => unsent.push(request),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        copy::cached(own.1, own.0);
        for (from, room) in receives {
            if let Err(misfit) = self.fill(from, room) {
                (outcome, abandons) = (outcome.and(Err(misfit.error)), misfit.abandons);
                if abandons {
                    break;
                }
            }
        }
        if unsent.is_empty() { outcome } else { outcome.and(self.finish_sends(&unsent, abandons)) }
    }

    #[inline(never)]
    fn finish_sends(self, requests: &[Request], withdraws: bool) -> Result<()> {
        let finish = |&request: &Request| {
            if withdraws {
                request.cancel()?;
            }
            self.comm.runtime().finish(request).map(drop)
        };
        requests.iter().map(finish).fold(Ok(()), Result::and)
    }
}
