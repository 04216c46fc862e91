//! One copy between hosts: the sender lends its buffer with the announcement, and the receiver reads
//! it by RDMA. Unlike a copy within a host, the read ends after the call that starts it.

use mpi_shm::Remote;
use mpi_verbs::{Direction, RemoteAddress};

use super::direct::Policy;
use super::packet::{Buffer, Details};
use super::requests::{RequestId, Role};
use super::{Data, Engine, SingleCopy};
use crate::transport::{Process, Transports};

/// Below this, two copies cost less than registering both buffers.
const SHORTEST_REGISTERED: usize = 1 << 20;

impl Policy {
    /// Lends the buffer of a send to a peer on another host, if that pays and can be done.
    pub(super) fn lend(
        &mut self,
        transports: &mut Transports,
        (peer, send): (Process, RequestId),
        data: &Data,
        tag: u32,
    ) -> Option<Buffer> {
        let bytes = data.as_bytes().filter(|_| self.mode != SingleCopy::Never)?;
        // First, since registered pages cannot be made huge, and huge ones are registered faster.
        self.note_use(data, tag);
        let may_register = bytes.len() >= SHORTEST_REGISTERED || self.mode == SingleCopy::Always;
        // SAFETY: whatever ends the send, or its need of the loan, ends the loan.
        let key = unsafe { transports.fabric()?.lend((peer, send), bytes, may_register) }?;
        Some(Buffer::lent(Remote::new(bytes.as_ptr(), bytes.len(), transports.heap()), key))
    }
}

impl Transports {
    /// For a send that was not announced after all, or whose receiver wants pieces.
    pub(super) fn end_loan(&mut self, peer: Process, send: RequestId) {
        if let Some(fabric) = self.fabric() {
            fabric.end_loans(peer, |other| other == send);
        }
    }
}

impl Engine {
    /// Starts to read a matched message, if it has been lent and the receive is in one piece.
    pub(super) fn start_pull(&mut self, peer: Process, fetch: &Details) -> Option<()> {
        let (source, range) = (fetch.buffer()?, fetch.range());
        let remote = RemoteAddress {
            key: source.key()?,
            address: (source.remote.address() + range.start) as u64,
        };
        let slot = &mut self.protocol.requests[fetch.receive];
        self.direct.note_use(&slot.data, slot.envelope.tag);
        let room = slot.data.slice_mut(range)?;
        let local = (room.as_mut_ptr(), room.len());
        // SAFETY: the receive does not complete before the read has ended, or the peer is forgotten.
        let (ticket, _) =
            unsafe { self.transports.fabric()?.transfer(peer, Direction::Read, local, remote) };
        self.protocol.peers.get(peer).pulls.push_back((ticket.number, *fetch));
        Some(())
    }

    /// Settles the messages from `peer` that have been read. Returns whether there were any.
    #[inline(never)]
    pub(super) fn finish_pulls(&mut self, peer: Process) -> bool {
        let pulls = &mut self.protocol.peers.get(peer).pulls;
        let fabric = self.transports.fabric().filter(|_| !pulls.is_empty());
        let Some(done) = fabric.and_then(|fabric| fabric.transfers_done(peer)) else {
            return false;
        };
        let mut has_moved = false;
        while let Some((_, fetch)) =
            self.protocol.peers.get(peer).pulls.pop_front_if(|(ticket, _)| *ticket <= done)
        {
            self.settle(peer, &fetch, fetch.range());
            has_moved = true;
        }
        // The sender is waiting, and this process may not call again for long.
        self.send_controls(peer) || has_moved
    }

    /// To be called after each answer from `peer`, before the number of a send can be used again.
    pub(super) fn end_settled_loans(&mut self, peer: Process) {
        let requests = &self.protocol.requests;
        if let Some(fabric) = self.transports.fabric() {
            fabric.end_loans(peer, |send| {
                requests[send].is_complete || !matches!(requests[send].role, Role::Send(_))
            });
        }
    }
}
