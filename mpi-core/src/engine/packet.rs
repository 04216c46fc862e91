//! What engines say to each other.
//!
//! A short message is one `Whole` packet. Any other is an `Announce`, followed at once by `Piece`s
//! with its first bytes, the prefix. If that is not all, or the sender must hear of the match, the
//! receiver answers: `Proceed` for the bytes that the sender is to deliver, `Settle` for those that
//! it need not.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use mpi_shm::{Header, Remote};

use super::requests::RequestId;

/// Stands for any source or tag in a pattern.
pub const ANY: u32 = u32::MAX;
/// In a packet, in place of a request.
pub const NO_REQUEST: RequestId = u32::MAX;

/// What a message is matched by. A receive's pattern has the same form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    pub context: u64,
    /// The sender's rank, as the context counts.
    pub source: u32,
    pub tag: u32,
}

impl Envelope {
    #[inline(always)]
    pub fn to_words(self) -> [u64; 2] {
        [self.context, u64::from(self.source) | u64::from(self.tag) << 32]
    }

    #[inline(always)]
    pub fn from_words([context, rest]: [u64; 2]) -> Self {
        Self { context, source: rest as u32, tag: (rest >> 32) as u32 }
    }

    /// As [`Data::rebuilt`](super::Data::rebuilt).
    #[inline(always)]
    pub fn rebuilt(self) -> Self {
        Self { context: self.context, source: self.source, tag: self.tag }
    }

    /// Whether this pattern takes a message.
    #[inline(always)]
    pub fn accepts(&self, message: &Self) -> bool {
        self.context == message.context
            && (self.source == message.source || self.source == ANY)
            && (self.tag == message.tag || self.tag == ANY)
    }
}

pub mod kind {
    /// Words: the envelope. Payload: the message.
    pub const WHOLE: u8 = 0;
    /// Words: the receive, or none for the prefix of the last announcement; the offset.
    pub const PIECE: u8 = 1;
    /// Words: the envelope. Details: `send`, `start` (the prefix), `end` (the length), `buffer`.
    /// The first bytes of the prefix may follow.
    pub const ANNOUNCE: u8 = 2;
    /// Asks for `start..end` of `send` to go to `receive`; straight into `buffer`, if there is one.
    /// Words: whether the order has a ticket; the ticket.
    pub const PROCEED: u8 = 3;
    /// The receiver has dealt with `start..end` of `send` by itself.
    pub const SETTLE: u8 = 4;
    /// The sender has written `start..end` straight into the buffer of `receive`.
    pub const PLACED: u8 = 5;
    /// Words: the envelope. Withdraws `send`, unless it has been matched.
    pub const REVOKE: u8 = 6;
    /// `send` has been withdrawn.
    pub const REVOKED: u8 = 7;
    /// Too many messages wait at the receiver: send no more bytes before they are asked for.
    pub const THROTTLE: u8 = 8;
    pub const RESUME: u8 = 9;
    /// Words: the context of a communicator that has been revoked, and whether it has two groups.
    pub const CLOSE: u8 = 10;
    /// Words: the envelope of a knock. Details: in `start` and `end`, that of its rebuff.
    pub const TRY_DOOR: u8 = 11;
}

/// The payload of every packet that carries no message bytes.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Details {
    pub send: RequestId,
    pub receive: RequestId,
    pub start: u64,
    pub end: u64,
    /// Last, so that a packet without one stays within a cache line.
    buffer: Buffer,
}

/// A buffer that the peer may copy from or to.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Buffer {
    pub remote: Remote,
    /// One more than its key, if it is registered for RDMA.
    key: u64,
}

impl Buffer {
    pub fn nearby(remote: Remote) -> Self {
        Self { remote, key: 0 }
    }

    pub fn lent(remote: Remote, key: u32) -> Self {
        Self { remote, key: u64::from(key) + 1 }
    }

    pub fn key(&self) -> Option<u32> {
        self.key.checked_sub(1).map(|key| key as u32)
    }
}

impl Details {
    /// What they take in a packet that goes on with bytes of the message.
    pub const ROOM: usize = 64;

    pub fn new(send: RequestId, receive: RequestId, range: Range<usize>) -> Self {
        Self { send, receive, start: range.start as u64, end: range.end as u64, ..Self::default() }
    }

    pub fn with_buffer(self, buffer: Option<Buffer>) -> Self {
        Self { buffer: buffer.unwrap_or_default(), ..self }
    }

    pub fn buffer(&self) -> Option<Buffer> {
        (self.buffer.remote.address() != 0).then_some(self.buffer)
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn encode(&self) -> &[u8] {
        let omitted = if self.buffer().is_some() { 0 } else { size_of::<Buffer>() };
        &bytemuck::bytes_of(self)[..size_of::<Self>() - omitted]
    }

    /// Also gives the bytes of the message that follow them.
    pub fn decode(payload: &[u8]) -> (Self, &[u8]) {
        let first_bytes = payload.get(Self::ROOM..).unwrap_or_default();
        let payload = &payload[..payload.len().min(size_of::<Self>())];
        let mut details = Self::default();
        bytemuck::bytes_of_mut(&mut details)[..payload.len()].copy_from_slice(payload);
        (details, first_bytes)
    }
}

/// A packet that carries no message bytes.
#[derive(Clone, Copy)]
pub struct Control {
    pub header: Header,
    pub details: Details,
}

impl Control {
    pub fn new(kind: u8, details: Details) -> Self {
        Self::about(kind, Envelope::default(), details)
    }

    pub fn about(kind: u8, envelope: Envelope, details: Details) -> Self {
        Self { header: Header { kind, words: envelope.to_words() }, details }
    }
}
