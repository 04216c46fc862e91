//! Sending: straight to the device when there is room, and otherwise by way of an outbox, in which
//! packets gather into bundles that are then posted together.

use std::slice;

use super::link::{Hold, Link, Stage};
use super::memory::Chunk;
use super::port::Port;
use super::wire::{self, BUFFER, LINE, LINES, RECORD, SLOT, SLOTS, STAMP, Stamp, notice};
use super::{Endpoint, Header, Peer};
use crate::device::{Verb, Work, flag};

/// The most bundles in an outbox.
const OUTBOX: usize = 24;

#[derive(Clone, Copy)]
enum Way {
    Buffer,
    Slot,
    Lines,
    Notice(u8),
}

/// A bundle for which there is room at both ends.
struct Berth {
    way: Way,
    size: usize,
    /// `None` if it goes inline.
    chunk: Option<Chunk>,
}

/// The longest packet, in whole lines, that a bundle of `size` bytes holds.
const fn longest_part(size: usize) -> usize {
    (size - RECORD - STAMP) / LINE * LINE
}

impl Link {
    /// Finds room for a bundle with `len` bytes of packets.
    #[inline]
    fn berth(&self, port: &mut Port, len: usize) -> Option<Berth> {
        let size = len + STAMP;
        let way = match self.lane {
            Some(_) if size <= SLOT && self.room.slots > 0 => Way::Slot,
            _ if self.room.credits == 0 => return None,
            _ if size <= BUFFER => Way::Buffer,
            Some(lane)
                if size <= self.longest_bundle(port)
                    && lane.cursor.cost(size) <= self.room.lines.into() =>
            {
                Way::Lines
            }
            _ => return None,
        };
        self.berth_by(port, way, size)
    }

    #[inline]
    fn berth_by(&self, port: &mut Port, way: Way, size: usize) -> Option<Berth> {
        if !self.can_post(port) {
            return None;
        }
        let chunk = if size <= self.inline() { None } else { Some(port.pools.take(size)?) };
        Some(Berth { way, size, chunk })
    }

    fn longest_bundle(&self, port: &Port) -> usize {
        if self.lane.is_some() {
            port.pools.longest_chunk.min(self.longest_message)
        } else {
            BUFFER
        }
    }

    /// Has `fill` write all but the stamp, and adds the bundle to the chain.
    #[inline]
    fn ship(&mut self, port: &mut Port, berth: Berth, fill: impl FnOnce(&mut [u8])) {
        let Berth { way, size, chunk } = berth;
        let bytes = match chunk {
            // SAFETY: the chunk was free, and is at least that long.
            Some(chunk) => unsafe {
                slice::from_raw_parts_mut(port.pools.arena.at(chunk.offset as usize), size)
            },
            None => &mut port.scratch[port.chain.len()][..size],
        };
        let (body, end) = bytes.split_at_mut(size - STAMP);
        fill(body);
        end.copy_from_slice(bytemuck::bytes_of(&Stamp {
            number: self.sent,
            len: body.len() as u32,
            freed: std::mem::take(&mut self.freed),
            notice: if let Way::Notice(notice) = way { notice } else { notice::NONE },
            unused: [0; 2],
            mark: 1,
        }));
        self.sent = self.sent.wrapping_add(1);
        let mut work = Work {
            local: bytes.as_ptr().expose_provenance() as u64,
            len: size as u32,
            local_key: port.pools.arena.keys.local_key,
            flags: if chunk.is_none() { flag::INLINE } else { 0 },
            ..Work::default()
        };
        match (way, &mut self.lane) {
            (Way::Slot, Some(lane)) => {
                self.room.slots -= 1;
                let end = lane.next_slot + 1;
                lane.next_slot = end % SLOTS;
                lane.aim(&mut work, Verb::Write, end * SLOT - size);
            }
            (Way::Lines, Some(lane)) => {
                self.room.credits -= 1;
                self.room.lines -= lane.cursor.cost(size) as u16;
                let start = lane.cursor.advance(size);
                lane.aim(&mut work, Verb::WriteAndTell, start);
            }
            (Way::Notice(notice::RECALL), _) => work.flags |= flag::URGENT,
            (Way::Notice(notice::FAREWELL), _) => work.flags |= flag::SIGNALLED,
            (Way::Notice(_), _) => {}
            _ => self.room.credits -= 1,
        }
        self.push(port, work, Hold { chunk, ..Hold::default() });
    }

    /// Whether so much is free that the peer must hear of it without waiting for a packet.
    #[inline]
    pub fn owes_room(&self, port: &Port) -> bool {
        self.stage == Stage::Open
            && (2 * u16::from(self.freed.credits) >= port.credits().max(2).into()
                || usize::from(self.freed.slots) >= SLOTS / 2
                || usize::from(self.freed.lines) >= LINES / 2)
    }

    /// Returns whether there was room.
    fn ship_notice(&mut self, port: &mut Port, notice: u8, body: &[u8]) -> bool {
        let berth = self.berth_by(port, Way::Notice(notice), body.len() + STAMP);
        berth.map(|berth| self.ship(port, berth, |place| place.copy_from_slice(body))).is_some()
    }

    /// Posts all that has been waiting and now has room, and lists the link if anything is left.
    pub fn flush(&mut self, port: &mut Port) {
        while let Some(&(notice, grant)) = self.notices.front()
            && self.ship_notice(port, notice, bytemuck::cast_slice(grant.as_slice()))
        {
            self.notices.pop_front();
        }
        while let Some(berth) = self.outbox.front().and_then(|first| self.berth(port, first.len()))
        {
            let packets = self.outbox.pop_front().expect("it has been measured");
            self.ship(port, berth, |place| place.copy_from_slice(&packets));
            port.note_room();
        }
        if self.owes_room(port) {
            self.ship_notice(port, notice::FREED, &[]);
        }
        self.advance_transfers(port);
        if self.wants_farewell && self.outbox.is_empty() && self.transfers.queued() == 0 {
            self.is_mute |= self.ship_notice(port, notice::FAREWELL, &[]);
            self.wants_farewell &= !self.is_mute;
        }
        self.post(port);
        self.enlist(port);
    }

    pub fn has_work(&self, port: &Port) -> bool {
        let is_idle = self.outbox.is_empty() && self.notices.is_empty() && !self.wants_farewell;
        self.stage == Stage::Open
            && !self.is_mute
            && (!is_idle || self.transfers.queued() > 0 || self.owes_room(port))
    }

    pub fn enlist(&mut self, port: &mut Port) {
        if self.has_work(port) && !std::mem::replace(&mut self.is_in_backlog, true) {
            port.backlog.push(self.peer);
        }
    }

    /// Room in the outbox for a packet that takes `size` bytes.
    fn defer(&mut self, port: &mut Port, size: usize) -> Option<&mut [u8]> {
        if self.outbox.back().is_none_or(|last| last.len() + size + STAMP > BUFFER) {
            if self.outbox.len() == OUTBOX || size + STAMP > BUFFER {
                return None;
            }
            self.outbox.push_back(Vec::new());
        }
        self.enlist(port);
        let last = self.outbox.back_mut()?;
        let start = last.len();
        last.resize(start + size, 0);
        Some(&mut last[start..])
    }

    #[inline]
    fn send(
        &mut self,
        port: &mut Port,
        (header, len): (Header, usize),
        may_defer: bool,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let size = wire::packet_size(len);
        let write = |place: &mut [u8]| wire::write_packet(place, header, len, fill);
        if self.outbox.is_empty()
            && let Some(berth) = self.berth(port, size)
        {
            self.ship(port, berth, write);
            self.post(port);
            return true;
        }
        let is_over = self.is_mute || matches!(self.stage, Stage::Left | Stage::Lost);
        let is_taken = is_over || (may_defer && self.defer(port, size).map(write).is_some());
        port.has_refused |= !is_taken;
        is_taken
    }
}

impl Endpoint {
    /// The longest packet that every peer can be sent. Longer ones need a ring.
    pub const LONGEST_PACKET: usize = BUFFER - RECORD - STAMP;

    /// Sends a packet of `len` bytes, which `fill` writes. Returns false if there is no room for it
    /// now, or the peer has not been [connected](Self::connect). Packets to a lost peer are dropped.
    #[inline]
    pub fn send(
        &mut self,
        peer: Peer,
        header: Header,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let Some((link, port)) = self.link_with_room(peer) else { return false };
        link.send(port, (header, len), true, fill)
    }

    /// Sends the start of `len` bytes, and returns how many: all, a multiple of 64, or none.
    pub fn send_part(
        &mut self,
        peer: Peer,
        header: Header,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> usize {
        let Some((link, port)) = self.link_with_room(peer) else { return 0 };
        let longest = link.longest_bundle(port);
        // A whole number of 4 KiB, so that no short packet follows the full ones on the wire.
        let part = longest_part(longest.max(BUFFER) / 4096 * 4096);
        let len = if wire::packet_size(len) + STAMP <= longest { len } else { len.min(part) };
        // Waiting for room is cheaper than a second copy, but a call may take long.
        let may_defer = link.stage != Stage::Open;
        if link.send(port, (header, len), may_defer, fill) { len } else { 0 }
    }

    /// A sender that never polls would never hear of the room that has been made for it.
    #[inline]
    fn link_with_room(&mut self, peer: Peer) -> Option<(&mut Link, &mut Port)> {
        let (link, port) = self.link(peer)?;
        if !link.can_post(port) || link.room.credits == 0 || !link.outbox.is_empty() {
            self.poll();
        }
        self.link(peer)
    }

    /// Hands over the packets that were waiting for a peer which has proved
    /// [unreachable](super::Mishap::Unreachable). It has received none.
    pub fn take_unsent(&mut self, peer: Peer, mut take: impl FnMut(Header, &[u8])) {
        let Some((link, _)) = self.link(peer) else { return };
        for bundle in std::mem::take(&mut link.outbox) {
            let mut rest = &bundle[..];
            while let Some((header, payload)) = wire::read_packet(rest) {
                take(header, payload);
                rest = &rest[wire::packet_size(payload.len())..];
            }
        }
    }
}
