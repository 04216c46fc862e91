//! A queue of records with one writer and one reader.
//!
//! A record announces itself through its frame word, so the reader watches no shared index. One
//! that runs past the end continues into slack, and is never split.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::copy;
use crate::frame::payload_offset;
use crate::region::Region;

const GRANULE: usize = 32;

/// Where a ring lies in its channel's region.
#[derive(Clone, Copy)]
pub struct Ring {
    /// The word through which the reader returns space.
    pub consumed: usize,
    pub start: usize,
    /// A power of two. A record takes at most a quarter, and that much slack follows.
    pub capacity: usize,
}

impl Ring {
    #[inline(always)]
    fn offset(&self, position: u64) -> usize {
        self.start + (position as usize & (self.capacity - 1))
    }
}

#[inline(always)]
fn record_size(len: usize) -> u64 {
    (payload_offset(len) + len).next_multiple_of(GRANULE) as u64
}

pub struct Writer {
    ring: Ring,
    position: u64,
    limit: u64,
}

impl Writer {
    pub fn new(ring: Ring) -> Self {
        Self { ring, position: 0, limit: ring.capacity as u64 }
    }

    /// Makes room for a record with `len` bytes of payload, and returns its offset.
    #[inline(always)]
    pub fn reserve(&mut self, region: &Region, len: usize) -> Option<usize> {
        let end = self.position + record_size(len);
        if end >= self.limit {
            self.limit = region.word(self.ring.consumed).load(Acquire) + self.ring.capacity as u64;
            if end >= self.limit {
                return None;
            }
        }
        // An old payload could pass for the next frame.
        region.word(self.ring.offset(end)).store(0, Relaxed);
        Some(self.ring.offset(std::mem::replace(&mut self.position, end)))
    }

    /// Takes back from the reader's cache the lines that the coming records will fill.
    #[inline(always)]
    pub fn prepare(&self, region: &Region, len: usize) {
        const LEAD: u64 = 512;
        let size = record_size(len);
        if self.position + LEAD + size < self.limit && copy::gains_by_claim(len) {
            region.claim_lines(self.ring.offset(self.position + LEAD), size as usize);
        }
    }
}

pub struct Reader {
    ring: Ring,
    position: u64,
    returned: u64,
}

impl Reader {
    pub fn new(ring: Ring) -> Self {
        Self { ring, position: 0, returned: 0 }
    }

    /// The offset of the next record.
    #[inline(always)]
    pub fn front(&self) -> usize {
        self.ring.offset(self.position)
    }

    /// Fetches the lines that follow the front record at some distance.
    #[inline(always)]
    pub fn look_ahead(&self, region: &Region, len: usize) {
        const LEAD: u64 = 256;
        region.fetch_lines(
            self.ring.offset(self.position + LEAD),
            record_size(len).min(LEAD + 64) as usize,
        );
    }

    /// Passes over the front record. Returns true if the writer was given space.
    #[inline(always)]
    pub fn advance(&mut self, region: &Region, len: usize) -> bool {
        self.position += record_size(len);
        let due = self.position - self.returned >= self.ring.capacity as u64 / 4;
        if due {
            self.returned = self.position;
            region.word(self.ring.consumed).store(self.position, Release);
        }
        due
    }
}
