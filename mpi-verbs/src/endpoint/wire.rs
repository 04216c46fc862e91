//! What two endpoints write to each other.
//!
//! One send or write carries a bundle: any number of packets, each after a [`Record`], and then a
//! [`Stamp`]. Bundles are numbered, so that each may take whichever way has room.

use bytemuck::{Pod, Zeroable};

use super::Header;

/// A buffer of the receive queue, which holds 8 KiB with the heads that go with them.
pub const BUFFER: usize = (8 << 10) + 128;
/// A ring starts with slots that its owner polls. A bundle ends where its slot does.
pub const SLOT: usize = 256;
pub const SLOTS: usize = 64;
/// Then come the lines for bundles that no buffer holds.
pub const LINE: usize = 64;
pub const LINES: usize = 4096;
pub const RING: usize = SLOTS * SLOT + LINES * LINE;
/// A quarter of the lines, so that one fits whenever half of them are free.
pub const LONGEST_BUNDLE: usize = LINES * LINE / 4;

pub const RECORD: usize = size_of::<Record>();
pub const STAMP: usize = size_of::<Stamp>();

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    len: u32,
    kind: u32,
    words: [u64; 2],
}

/// What a packet takes in a bundle.
#[inline]
pub const fn packet_size(len: usize) -> usize {
    RECORD + len.next_multiple_of(8)
}

/// `place` is as long as [`packet_size`] says.
#[inline]
pub fn write_packet(place: &mut [u8], header: Header, len: usize, fill: impl FnOnce(&mut [u8])) {
    let record = Record { len: len as u32, kind: header.kind.into(), words: header.words };
    place[..RECORD].copy_from_slice(bytemuck::bytes_of(&record));
    fill(&mut place[RECORD..RECORD + len]);
}

/// The first of some packets, unless it is cut short.
#[inline]
pub fn read_packet(packets: &[u8]) -> Option<(Header, &[u8])> {
    let Record { len, kind, words } = bytemuck::pod_read_unaligned(packets.get(..RECORD)?);
    Some((Header { kind: kind as u8, words }, packets[RECORD..].get(..len as usize)?))
}

/// Room at a receiver.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Room {
    pub lines: u16,
    /// Each stands for a buffer of the receive queue.
    pub credits: u8,
    pub slots: u8,
}

impl std::ops::AddAssign for Room {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.lines = self.lines.wrapping_add(more.lines);
        self.credits = self.credits.wrapping_add(more.credits);
        self.slots = self.slots.wrapping_add(more.slots);
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Stamp {
    pub number: u32,
    /// The bytes before it.
    pub len: u32,
    /// What the sender has freed since its last bundle.
    pub freed: Room,
    /// One of [`notice`].
    pub notice: u8,
    pub unused: [u8; 2],
    /// Never zero. In a slot it is the last byte to arrive.
    pub mark: u8,
}

/// A notice takes no credit, since it is dealt with as it arrives, and only a few can be due.
pub mod notice {
    /// The bundle holds packets.
    pub const NONE: u8 = 0;
    /// Only the stamp matters.
    pub const FREED: u8 = 1;
    /// The bundle holds a [`Grant`](super::Grant).
    pub const GRANT: u8 = 2;
    /// The sender wants its ring back.
    pub const RECALL: u8 = 3;
    /// Nothing more will be written into it.
    pub const RETURN: u8 = 4;
    /// The sender needs nothing more, and its silence is no failure.
    pub const FAREWELL: u8 = 5;
}

/// A ring that the receiver of this may write into.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Grant {
    pub address: u64,
    pub key: u32,
    /// None if the owner's device does not write in order.
    pub slots: u32,
}

/// The place of the next long bundle among a ring's lines, which both sides work out alike.
#[derive(Clone, Copy, Default)]
pub struct Cursor(usize);

impl Cursor {
    /// The lines that a bundle uses up: its own, and any at the end that are too few for it.
    pub fn cost(self, size: usize) -> usize {
        let lines = size.div_ceil(LINE);
        if self.0 + lines > LINES { LINES - self.0 + lines } else { lines }
    }

    /// Returns where in the ring the bundle starts.
    pub fn advance(&mut self, size: usize) -> usize {
        let lines = size.div_ceil(LINE);
        let first = if self.0 + lines > LINES { 0 } else { self.0 };
        self.0 = first + lines;
        SLOTS * SLOT + first * LINE
    }
}
