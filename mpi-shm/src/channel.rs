//! One side of an ordered, two-way link: a ring each way, and the batons.

use std::sync::atomic::Ordering::Relaxed;

use crate::baton::Batons;
use crate::frame::{Frame, Header, Stamp, payload_offset};
use crate::region::Region;
use crate::ring::{Reader, Ring, Writer};

/// So many bytes cross about as fast as one line, if all are asked for at once.
const FEW_LINES: usize = 320;

const LINE: usize = 64;
/// The payload that fits in a record's first line.
const FIRST_LINE: usize = 40;

/// Where a payload starts. The other side keeps taking a baton's first line to look at it, so a
/// payload that goes beyond that line keeps out of it, and the line is written only once.
#[inline(always)]
fn start_of(len: usize, in_ring: bool) -> usize {
    if in_ring || len <= FIRST_LINE { payload_offset(len) } else { LINE }
}

/// The sizes of a channel's parts.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The distance that keeps two words out of each other's cache lines.
    pub spacing: usize,
    /// The longest payload of a baton.
    pub baton: usize,
    /// The capacity of a ring.
    pub ring: usize,
}

impl Shape {
    fn listening(&self, reader: usize) -> usize {
        reader * self.spacing
    }

    /// The word that holds the oldest ticket of `issuer` which nobody has taken.
    fn tickets(&self, issuer: usize) -> usize {
        (4 + issuer) * self.spacing
    }

    fn baton(&self, first_holder: usize) -> usize {
        let size = (LINE + self.baton).next_multiple_of(self.spacing);
        6 * self.spacing + first_holder * size
    }

    fn ring(&self, reader: usize) -> Ring {
        let start = self.baton(2) + reader * (self.ring + self.ring / 4);
        Ring { consumed: (2 + reader) * self.spacing, start, capacity: self.ring }
    }

    /// The longest payload of a record in a ring.
    pub fn ring_payload(&self) -> usize {
        self.ring / 4 - Frame::PREFIX
    }

    pub fn bytes(&self) -> usize {
        self.ring(2).start
    }
}

/// Room for one record, which must be passed to [`Channel::send`] before more is asked for.
pub struct Room {
    offset: usize,
    len: usize,
    in_ring: bool,
}

/// The oldest record that has not been consumed.
#[derive(Clone, Copy)]
pub struct Record {
    offset: usize,
    pub frame: Frame,
    in_ring: bool,
}

pub struct Channel {
    region: Region,
    batons: Batons,
    writer: Writer,
    reader: Reader,
    outgoing: Stamp,
    incoming: Stamp,
    own_listening: usize,
    other_listening: usize,
    shape: Shape,
    side: usize,
    tickets_issued: u32,
    /// The bytes after the first line of the last baton that came, if they were few.
    expected: usize,
}

impl Channel {
    /// `side` is 0 or 1. Each side of a zeroed region may be opened once.
    pub fn new(region: Region, shape: Shape, side: usize) -> Self {
        let other = 1 - side;
        Self {
            region,
            batons: Batons::new(shape.baton(side), shape.baton(other)),
            writer: Writer::new(shape.ring(other)),
            reader: Reader::new(shape.ring(side)),
            outgoing: Stamp::first(side),
            incoming: Stamp::first(other),
            own_listening: shape.listening(side),
            other_listening: shape.listening(other),
            shape,
            side,
            tickets_issued: 0,
            expected: 0,
        }
    }

    /// Room in a baton or, if `len` is at most `ring_limit`, in the ring.
    #[inline(always)]
    pub fn room(&mut self, len: usize, ring_limit: usize) -> Option<Room> {
        if len <= self.shape.baton
            && let Some(offset) = self.batons.take()
        {
            return Some(Room { offset, len, in_ring: false });
        }
        if len > ring_limit || len > self.shape.ring_payload() {
            return None;
        }
        Some(Room { offset: self.writer.reserve(&self.region, len)?, len, in_ring: true })
    }

    #[inline(always)]
    pub fn send(
        &mut self,
        room: Room,
        header: Header,
        in_cell: bool,
        fill: impl FnOnce(&mut [u8]),
    ) {
        let Room { offset, len, in_ring } = room;
        // SAFETY: the other side has handed these bytes back, and waits for the frame.
        fill(unsafe { self.region.bytes_mut(offset + start_of(len, in_ring), len) });
        let frame = Frame::new(self.outgoing, header.kind, len, in_cell);
        frame.publish(&self.region, offset, header.words);
        self.outgoing.advance();
        if in_ring {
            self.writer.prepare(&self.region, len);
        }
    }

    #[inline(always)]
    pub fn front(&self) -> Option<Record> {
        for offset in self.batons.offsets() {
            if let Some(frame) = Frame::find(&self.region, offset, self.incoming) {
                return Some(Record { offset, frame, in_ring: false });
            }
        }
        let offset = self.reader.front();
        let frame = Frame::find(&self.region, offset, self.incoming)?;
        Some(Record { offset, frame, in_ring: true })
    }

    /// Consumes up to `most` short records from the ring while `take` returns true. Gives how many,
    /// and whether the other side may be waiting for that.
    #[inline(always)]
    pub fn consume_run(
        &mut self,
        most: usize,
        mut take: impl FnMut(Header, &[u8]) -> bool,
    ) -> (usize, bool) {
        let (mut count, mut has_freed) = (0, false);
        while count < most {
            let offset = self.reader.front();
            let Some(frame) = Frame::find(&self.region, offset, self.incoming) else { break };
            if frame.in_cell() || frame.len() > FEW_LINES {
                break;
            }
            if count > 0 {
                self.reader.look_ahead(&self.region, frame.len());
            }
            let record = Record { offset, frame, in_ring: true };
            let (header, payload) = self.read(record);
            if !take(header, payload) {
                break;
            }
            has_freed |= self.consume(record);
            count += 1;
        }
        (count, has_freed)
    }

    /// Looks up to `looks` times for a record.
    #[inline(always)]
    pub fn watch(&self, mut looks: u32) -> Option<Record> {
        loop {
            // A reply is often as long as the last, and its lines can then cross together.
            self.region.fetch_lines(self.batons.offsets()[0] + 64, self.expected);
            let record = self.front();
            looks = looks.saturating_sub(1);
            if record.is_some() || looks == 0 {
                return record;
            }
            std::hint::spin_loop();
        }
    }

    #[inline(always)]
    pub fn read(&self, record: Record) -> (Header, &[u8]) {
        let len = record.frame.len();
        let start = record.offset + start_of(len, record.in_ring);
        if len > FEW_LINES {
            self.region.claim_lines(start, len);
        }
        // SAFETY: published, and not handed back before `consume`, which ends this borrow.
        let payload = unsafe { self.region.bytes(start, len) };
        (record.frame.header(&self.region, record.offset), payload)
    }

    /// Is done with the front record. Returns true if the other side may be waiting for that.
    #[inline(always)]
    pub fn consume(&mut self, record: Record) -> bool {
        self.incoming.advance();
        if record.in_ring {
            return self.reader.advance(&self.region, record.frame.len());
        }
        let len = record.frame.len();
        self.expected = if (FIRST_LINE + 1..=FEW_LINES).contains(&len) { len } else { 0 };
        self.batons.hold(record.offset);
        false
    }

    pub fn issue_ticket(&mut self) -> u32 {
        let ticket = self.tickets_issued;
        self.tickets_issued = ticket.wrapping_add(1);
        ticket
    }

    /// Takes a ticket that this side or the other has issued, unless it has been taken. Only the
    /// answer depends on this word, so it orders nothing.
    pub fn take_ticket(&self, ticket: u32, is_own: bool) -> bool {
        let word = self.region.word(self.shape.tickets(self.side ^ usize::from(!is_own)));
        word.compare_exchange(ticket.into(), ticket.wrapping_add(1).into(), Relaxed, Relaxed)
            .is_ok()
    }

    /// Tells the other side whether this one polls the channel.
    pub fn set_listening(&self, listening: bool) {
        self.region.word(self.own_listening).store(listening.into(), Relaxed);
    }

    #[inline(always)]
    pub fn is_heard(&self) -> bool {
        self.region.word(self.other_listening).load(Relaxed) != 0
    }
}
