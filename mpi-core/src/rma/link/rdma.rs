//! Puts and gets by RDMA, which need nothing of the target once any lock is held.
//!
//! Accumulates and locks are never done so. An adapter's atomics are not atomic against those of
//! the processors, with which origins on the target's host do the same.

use mpi_verbs::{Direction, RemoteAddress};

use super::{Action, Line};
use crate::Result;
use crate::rma::wire::PIECE;
use crate::rma::{LockKind, State};
use crate::transport::Route;

/// The most transfers to one target that wait for room in its queue.
const MOST_QUEUED: usize = 1024;

/// The numbers of transfers, or zero.
#[derive(Default)]
pub struct Transfers {
    /// Whether any has started since the last fence.
    pub needs_fence: bool,
    fence: u64,
    /// The last that uses an origin's buffer.
    pub last_borrower: u64,
}

impl Line<'_> {
    /// Returns false if the operation is to go as a message.
    pub(super) fn transfer(
        &mut self,
        lock: Option<LockKind>,
        action: &Action,
        offset: isize,
        len: usize,
    ) -> Result<bool> {
        let Self { state, rank, .. } = *self;
        let (direction, data) = match action {
            Action::Put(data) => (Direction::Write, data),
            Action::Get(data) => (Direction::Read, data),
            Action::Update { .. } => return Ok(false),
        };
        let Some((window, start)) = state.peers[rank as usize].exposed.zip(data.start()) else {
            return Ok(false);
        };
        // A short one is better sent along with the request for the lock, or for the connection.
        let may_wait = len > PIECE;
        if !(state.has_fabric_to(rank, may_wait) && self.holds(lock, may_wait)?) {
            return Ok(false);
        }
        let remote = RemoteAddress { address: window.address + offset as u64, ..window };
        let mut engine = state.runtime.engine();
        let fabric = engine.transports.fabric().expect("it has a connection");
        // SAFETY: the origin's buffer is not the program's again before the ticket says so.
        let (ticket, queued) =
            unsafe { fabric.transfer(state.process(rank), direction, (start, len), remote) };
        drop(engine);
        let transfers = &mut self.link.transfers;
        transfers.needs_fence = true;
        if ticket.is_borrowing {
            transfers.last_borrower = ticket.number;
        }
        if queued >= MOST_QUEUED {
            state.await_transfer(rank, ticket.number)?;
        }
        Ok(true)
    }

    /// Whether the target has granted the lock, if one is needed.
    fn holds(&mut self, lock: Option<LockKind>, may_wait: bool) -> Result<bool> {
        if lock.is_some() && may_wait && self.link.lockers != u64::MAX {
            self.push(lock)?;
            let lockers = self.link.lockers;
            self.link.settle(self.state, self.rank, lockers)?;
        }
        Ok(lock.is_none() || (self.link.has_lock && self.link.landed() >= self.link.lockers))
    }

    /// Returns the transfer at whose end all so far are complete, at the target too.
    #[inline]
    pub(super) fn fence_transfers(&mut self) -> u64 {
        if std::mem::take(&mut self.link.transfers.needs_fence)
            && let Some(fabric) = self.state.runtime.engine().transports.fabric()
        {
            self.link.transfers.fence = fabric.fence(self.state.process(self.rank));
        }
        self.link.transfers.fence
    }
}

impl State {
    /// Whether there is a connection by verbs.
    fn has_fabric_to(&self, rank: u32, may_wait: bool) -> bool {
        let process = self.process(rank);
        let verdict = || {
            let mut engine = self.runtime.engine();
            if engine.is_dead(process) || engine.transports.connect(process).is_err() {
                // The message finds out why.
                return Some(false);
            }
            let is_routed = engine.transports.route(process) == Route::Verbs;
            let is_open = is_routed && engine.transports.fabric()?.is_open(process);
            (is_open || !is_routed).then_some(is_open)
        };
        if may_wait { self.runtime.wait_for(verdict) } else { verdict() == Some(true) }
    }

    #[inline]
    pub(super) fn has_transfer_ended(&self, rank: u32, number: u64) -> Result<bool> {
        if number == 0 {
            return Ok(true);
        }
        let process = self.process(rank);
        let done =
            self.runtime.engine().transports.fabric().and_then(|it| it.transfers_done(process));
        done.map_or_else(|| self.require_alive(rank).map(|()| false), |done| Ok(done >= number))
    }

    #[inline]
    pub(super) fn await_transfer(&self, rank: u32, number: u64) -> Result<()> {
        if number == 0 {
            return Ok(());
        }
        self.wait_on(rank, Default::default(), || self.has_transfer_ended(rank, number))
    }
}
