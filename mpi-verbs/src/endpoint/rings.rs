//! The rings that the busiest peers write into.
//!
//! A short bundle in a slot makes no completion and takes no receive buffer, so it arrives sooner;
//! but it also wakes nobody. A process that stops polling therefore recalls such rings, and the
//! notice that returns one, which does make a completion, comes after all that was written into it.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::Peer;
use super::incoming::{Arrival, Store};
use super::link::Link;
use super::memory::Arena;
use super::port::Port;
use super::wire::{
    BUFFER, Cursor, Grant, LINES, LONGEST_BUNDLE, RING, Room, SLOT, SLOTS, STAMP, Stamp, notice,
};
use crate::device::{Access, Verb, Work};

const MOST_RINGS: usize = 8;
/// A peer asks for a ring after every so many bundles.
const HEAT: u32 = 16;
/// It gets that of one which has been silent for so many bundles of others.
const STALE: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Tenure {
    Granted,
    Recalled,
    Returned,
}

/// A ring, as its owner sees it.
pub struct Ring {
    arena: Arena,
    pub holder: Option<Peer>,
    tenure: Tenure,
    has_slots: bool,
    next_slot: usize,
    cursor: Cursor,
    /// The bundles in it that the caller has yet to take.
    unread: usize,
    pub last_used: u64,
}

/// A ring, as its writer sees it.
#[derive(Clone, Copy)]
pub struct Lane {
    grant: Grant,
    pub next_slot: usize,
    pub cursor: Cursor,
}

impl Lane {
    #[inline]
    pub fn aim(&self, work: &mut Work, verb: Verb, offset: usize) {
        work.verb = verb;
        work.remote = self.grant.address.wrapping_add(offset as u64);
        work.remote_key = self.grant.key;
    }
}

impl Ring {
    /// The peer whose bundles may lie in it unannounced.
    #[inline]
    pub fn polled_for(&self) -> Option<Peer> {
        self.holder.filter(|_| self.has_slots && self.tenure != Tenure::Returned)
    }

    fn mark(&self, slot: usize) -> &AtomicU8 {
        // SAFETY: it lies in the ring, and this side reaches it only so while the device may write it.
        unsafe { AtomicU8::from_ptr(self.arena.at((slot + 1) * SLOT - 1)) }
    }
}

impl Port {
    fn free_ring(&mut self) -> Option<usize> {
        let free = self.rings.iter().position(|ring| ring.holder.is_none());
        if free.is_some() || self.rings.len() == MOST_RINGS || !self.pins.has_room(RING) {
            return free;
        }
        self.rings.push(Ring {
            arena: Arena::new(&mut *self.device, RING, Access::Full).ok()?,
            holder: None,
            tenure: Tenure::Returned,
            has_slots: false,
            next_slot: 0,
            cursor: Cursor::default(),
            unread: 0,
            last_used: 0,
        });
        self.pins.locked += RING;
        Some(self.rings.len() - 1)
    }

    /// The holder that is to make way for a busier peer, if one has asked.
    #[inline]
    pub fn take_stale_holder(&mut self) -> Option<Peer> {
        std::mem::take(&mut self.wants_ring).then_some(())?;
        let oldest = self.rings.iter().min_by_key(|ring| ring.last_used)?;
        oldest.holder.filter(|_| self.clock - oldest.last_used > STALE)
    }
}

impl Link {
    /// Counts a bundle of `len` bytes that came by the receive queue.
    #[inline]
    pub fn warm(&mut self, port: &mut Port, len: usize) {
        let has_slots = self.queue.is_some_and(|queue| queue.is_in_order);
        let would_gain = len > BUFFER / 2 || (has_slots && len + STAMP <= SLOT);
        if self.ring.is_none() && would_gain {
            self.heat += 1;
            if self.heat >= HEAT && !(has_slots && port.is_watched) {
                self.heat = 0;
                self.grant(port, has_slots);
            }
        }
    }

    #[cold]
    fn grant(&mut self, port: &mut Port, has_slots: bool) {
        self.ring = port.free_ring();
        port.wants_ring |= self.ring.is_none();
        let Some(ring) = self.ring.map(|index| &mut port.rings[index]) else { return };
        (ring.holder, ring.tenure, ring.has_slots) = (Some(self.peer), Tenure::Granted, has_slots);
        (ring.next_slot, ring.cursor, ring.last_used) = (0, Cursor::default(), port.clock);
        (0..SLOTS).for_each(|slot| ring.mark(slot).store(0, Relaxed));
        let grant = Grant {
            address: ring.arena.at(0).expose_provenance() as u64,
            key: ring.arena.keys.remote_key,
            slots: if has_slots { SLOTS as u32 } else { 0 },
        };
        self.notices.push_back((notice::GRANT, Some(grant)));
        self.enlist(port);
    }

    pub fn on_grant(&mut self, grant: Grant) {
        self.lane = Some(Lane { grant, next_slot: 0, cursor: Cursor::default() });
        (self.room.slots, self.room.lines) = (grant.slots as u8, LINES as u16);
    }

    pub fn recall(&mut self, port: &mut Port) {
        let ring = self.ring.map(|index| &mut port.rings[index]);
        if let Some(ring) = ring.filter(|ring| ring.tenure == Tenure::Granted) {
            ring.tenure = Tenure::Recalled;
            self.notices.push_back((notice::RECALL, None));
            self.flush(port);
        }
    }

    pub fn on_recall(&mut self, port: &mut Port) {
        self.lane = None;
        self.notices.push_back((notice::RETURN, None));
        self.enlist(port);
    }

    pub fn on_return(&mut self, port: &mut Port) {
        if let Some(index) = self.ring {
            port.rings[index].tenure = Tenure::Returned;
            self.vacate_if_done(port, index);
        }
    }

    /// To be called when a bundle in the ring has been taken.
    #[inline]
    pub fn leave_ring(&mut self, port: &mut Port) {
        let index = self.ring.expect("it keeps a ring that holds its bundles");
        port.rings[index].unread -= 1;
        self.vacate_if_done(port, index);
    }

    #[inline]
    fn vacate_if_done(&mut self, port: &mut Port, index: usize) {
        let ring = &mut port.rings[index];
        if ring.tenure == Tenure::Returned && ring.unread == 0 {
            (ring.holder, self.ring) = (None, None);
            (self.freed.slots, self.freed.lines) = (0, 0);
        }
    }

    /// Takes the bundle in the next slot, if it has come and is the next in order.
    #[inline]
    pub fn take_slot(&mut self, port: &mut Port) -> bool {
        let Some(ring) = self.ring.map(|index| &mut port.rings[index]) else { return false };
        if !ring.has_slots || ring.mark(ring.next_slot).load(Acquire) == 0 {
            return false;
        }
        let end = ring.arena.at((ring.next_slot + 1) * SLOT - STAMP);
        // SAFETY: the device writes in order, and the last byte has come.
        let stamp = unsafe { end.cast::<Stamp>().read() };
        if stamp.number != self.expected {
            return false;
        }
        ring.mark(ring.next_slot).store(0, Relaxed);
        (ring.next_slot, ring.unread) = ((ring.next_slot + 1) % SLOTS, ring.unread + 1);
        let len = (stamp.len as usize).min(SLOT - STAMP);
        let (start, room) = (end.wrapping_sub(len), Room { slots: 1, ..Room::default() });
        self.arrivals.push_back(Arrival { start, unread: 0..len, store: Store::Ring, room });
        self.note_stamp(port, &stamp);
        self.announce(port);
        true
    }

    /// The bundle of `size` bytes that the peer has told of, unless it cannot have written one.
    pub fn arrival_in_lines(&mut self, port: &mut Port, size: usize) -> Option<Arrival> {
        let ring = &mut port.rings[self.ring?];
        let is_possible =
            ring.tenure != Tenure::Returned && (BUFFER..=LONGEST_BUNDLE).contains(&size);
        is_possible.then(|| {
            let room = Room { lines: ring.cursor.cost(size) as u16, credits: 1, slots: 0 };
            ring.unread += 1;
            let start = ring.arena.at(ring.cursor.advance(size));
            Arrival { start, unread: 0..size, store: Store::Ring, room }
        })
    }
}
