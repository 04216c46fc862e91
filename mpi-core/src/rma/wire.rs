//! What an origin and a target's service say to each other.
//!
//! A batch is two bytes, its [flags](flag) and its number, and then records. A [`Record`] may be
//! followed by an [`Extent`], and then by its bytes. A batch gets one reply: a byte of
//! [remarks](remark), and for each record that fetches, a byte that is 1 if it was carried out, and
//! its bytes. The reply to a batch with a stray access ends with that access's address.

use bytemuck::{Pod, Zeroable};

/// The longest batch, and the longest reply but for an address.
pub const BATCH: usize = 8 << 10;
/// The most bytes that one record carries or fetches.
pub const PIECE: usize = BATCH - 64;
/// How many datatypes a target keeps for each origin.
pub const LAYOUTS: usize = 8;
/// In an extent, in place of a datatype.
pub const BYTES: u64 = u64::MAX;
/// The limit on the description of a datatype.
pub const LONGEST_DESCRIPTION: usize = 1 << 30;

pub mod tag {
    pub const BATCH: u32 = 0;
    /// The bytes of long puts, and of long gets, in the order of their records.
    pub const PUT: u32 = crate::engine::UNREAD_TAG;
    pub const GET: u32 = 2;
    pub const POST: u32 = 3;
    pub const COMPLETE: u32 = 4;
    /// Plus the number of the batch.
    pub const REPLY: u32 = 256;
}

pub mod flag {
    /// The batch waits for this lock, and so do all later ones from its origin.
    pub const LOCK_SHARED: u8 = 1;
    pub const LOCK_EXCLUSIVE: u8 = 2;
    pub const UNLOCK: u8 = 4;
    /// Not a batch: an origin on the target's host has released a lock that others wait for.
    pub const RELEASED: u8 = 8;
    /// Not a batch: the window is being freed.
    pub const STOP: u8 = 16;
    /// The batch gets no reply, and stands for its origin's [message](super::tag::COMPLETE) too.
    pub const COMPLETE: u8 = 32;
}

pub mod remark {
    /// The target was outside MPI.
    pub const BY_AGENT: u8 = 1;
    /// An access lay outside the window, and was left out.
    pub const STRAY: u8 = 2;
    /// A record made no sense, and the rest of the batch was left out.
    pub const MALFORMED: u8 = 4;
}

pub mod kind {
    pub const PUT: u8 = 0;
    pub const GET: u8 = 1;
    pub const ACCUMULATE: u8 = 2;
    pub const FETCH: u8 = 3;
    /// The bytes travel as a message of their own.
    pub const LONG_PUT: u8 = 4;
    pub const LONG_GET: u8 = 5;
    /// A part of a datatype's description.
    pub const DESCRIBE: u8 = 6;
    /// The description is whole. The record's origin is the place to keep it in.
    pub const DEFINE: u8 = 7;
    /// Added to a kind if an extent follows. Otherwise the record is about `len` bytes in a row.
    pub const HAS_EXTENT: u8 = 0x80;
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub kind: u8,
    pub rule: [u8; 3],
    /// The packed bytes at the target that it is about.
    pub len: u32,
    /// Where the target's elements count from: bytes from its base, or an address.
    pub origin: i64,
}

/// The whole of an access, and where in its packed bytes a record starts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    pub layout: u64,
    pub count: u64,
    pub start: u64,
}

pub const LONGEST_HEAD: usize = size_of::<Record>() + size_of::<Extent>();

/// Takes a value off the front of `bytes`.
#[inline(always)]
pub fn take<T: Pod>(bytes: &mut &[u8]) -> Option<T> {
    bytes.split_off(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
}
