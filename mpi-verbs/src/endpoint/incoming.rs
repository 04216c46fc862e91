//! Receiving: putting bundles in order, and handing their packets to the caller.

use std::ops::Range;
use std::slice;

use super::link::{Link, Stage, describe};
use super::port::{Port, RECEIVE};
use super::wire::{self, BUFFER, Room, STAMP, Stamp, notice};
use super::{Endpoint, Header, Peer};
use crate::device::Completion;

const MALFORMED: &str = "it sent a malformed packet";

pub enum Store {
    /// With this index.
    Buffer(usize),
    Ring,
    /// A copy, made so that the receive queue does not run dry.
    Heap(#[expect(dead_code, reason = "it is read through the pointer")] Vec<u8>),
}

/// A bundle with packets that the caller has yet to take.
pub struct Arrival {
    pub start: *const u8,
    pub unread: Range<usize>,
    pub store: Store,
    /// What taking them frees.
    pub room: Room,
}

impl Link {
    fn on_received(&mut self, port: &mut Port, completion: &Completion) {
        let (buffer, size) = ((completion.id & !RECEIVE) as usize, completion.len as usize);
        let occupied = port.occupied;
        if completion.status != 0 {
            self.fail(port, &describe(completion.status));
        } else {
            self.open(port);
            let credit = Room { credits: 1, ..Room::default() };
            let arrival = if completion.is_write {
                self.arrival_in_lines(port, size)
            } else {
                let start = port.pools.arena.at(buffer * BUFFER);
                Some(Arrival { start, unread: 0..size, store: Store::Buffer(buffer), room: credit })
            };
            if self.stage == Stage::Open && arrival.and_then(|it| self.admit(port, it)).is_none() {
                self.fail(port, MALFORMED);
            }
        }
        if port.occupied == occupied {
            port.recycle(buffer);
        }
    }

    /// Takes a bundle that has made a completion, after those in slots that were sent before it.
    fn admit(&mut self, port: &mut Port, mut arrival: Arrival) -> Option<()> {
        arrival.unread.end = arrival.unread.end.checked_sub(STAMP)?;
        // SAFETY: the device has finished writing the bundle.
        let stamp =
            unsafe { arrival.start.add(arrival.unread.end).cast::<Stamp>().read_unaligned() };
        while stamp.number != self.expected {
            self.take_slot(port).then_some(())?;
        }
        self.note_stamp(port, &stamp);
        // SAFETY: as above.
        let body = unsafe { slice::from_raw_parts(arrival.start, arrival.unread.end) };
        match stamp.notice {
            notice::NONE => {
                if matches!(arrival.store, Store::Buffer(_)) {
                    if port.occupied < port.pools.receives / 2 {
                        port.occupied += 1;
                    } else {
                        let copy = body.to_vec();
                        (arrival.start, arrival.store) = (copy.as_ptr(), Store::Heap(copy));
                    }
                    self.warm(port, body.len());
                }
                self.arrivals.push_back(arrival);
                self.announce(port);
            }
            notice::FREED => {}
            notice::GRANT => self.on_grant(bytemuck::try_pod_read_unaligned(body).ok()?),
            notice::RECALL => self.on_recall(port),
            notice::RETURN => self.on_return(port),
            notice::FAREWELL => self.end(port, Stage::Left),
            _ => return None,
        }
        Some(())
    }

    #[inline]
    pub fn note_stamp(&mut self, port: &mut Port, stamp: &Stamp) {
        self.expected = self.expected.wrapping_add(1);
        self.is_lively = true;
        port.clock += 1;
        if let Some(ring) = self.ring {
            port.rings[ring].last_used = port.clock;
        }
        // Any slots and lines are those of a ring that has been returned, unless there is a lane.
        self.room += stamp.freed;
        port.note_room();
    }

    #[inline]
    fn receive(
        &mut self,
        port: &mut Port,
        take: impl FnOnce(Header, &[u8]) -> bool,
    ) -> Option<bool> {
        let Arrival { start, unread, .. } = self.arrivals.front_mut()?;
        // SAFETY: the peer writes there again only once it is told that the room is free.
        let packets = unsafe { slice::from_raw_parts(start.add(unread.start), unread.len()) };
        let Some((header, payload)) = wire::read_packet(packets) else {
            self.free_first(port);
            self.fail(port, MALFORMED);
            return None;
        };
        if !take(header, payload) {
            return Some(false);
        }
        unread.start += wire::packet_size(payload.len());
        if unread.start >= unread.end {
            self.free_first(port);
            if self.owes_room(port) {
                self.flush(port);
            }
        }
        Some(true)
    }

    #[inline]
    pub fn free_first(&mut self, port: &mut Port) {
        let Some(Arrival { store, room, .. }) = self.arrivals.pop_front() else { return };
        self.freed += room;
        match store {
            Store::Buffer(index) => {
                port.occupied -= 1;
                port.recycle(index);
            }
            Store::Ring => self.leave_ring(port),
            Store::Heap(_) => {}
        }
    }
}

impl Endpoint {
    #[inline]
    pub(super) fn on_completion(&mut self, completion: &Completion) {
        if completion.id & RECEIVE == 0 {
            let (link, port) = self.link((completion.id >> 32) as Peer).expect("it has posted");
            return link.on_sent(port, completion);
        }
        match self.port.owners.get(&completion.queue).copied().and_then(|peer| self.link(peer)) {
            Some((link, port)) => link.on_received(port, completion),
            None => self.port.recycle((completion.id & !RECEIVE) as usize),
        }
    }

    /// Shows `take` the oldest packet from `peer` that a [poll](Self::poll) has found, and consumes
    /// it if that returns true.
    #[inline]
    pub fn receive(
        &mut self,
        peer: Peer,
        take: impl FnOnce(Header, &[u8]) -> bool,
    ) -> Option<bool> {
        let (link, port) = self.link(peer)?;
        link.receive(port, take)
    }

    /// Adds the peers that have packets waiting, or with which a transfer has ended since the last
    /// call.
    #[inline]
    pub fn list_ready(&mut self, peers: &mut Vec<Peer>) {
        peers.extend_from_slice(&self.port.ready);
        self.port.ready.retain(|&peer| {
            let link = self.links[peer as usize].as_mut().expect("it is listed");
            link.is_ready = !link.arrivals.is_empty();
            link.is_ready
        });
    }
}
