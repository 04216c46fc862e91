//! Shared memory that has no name, and how other processes come by it.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::layout::{self, MAPPING_UNIT};
use crate::os::{self, Memory, Offer};
use crate::region::{AtomicU64, Region};

/// The words of the census, by offset.
const RESERVED: usize = 0;
const PRESENT: usize = 8;
const NOTES: usize = 16;
const HEAP_TOP: usize = 128;
/// A bit for each member.
const JOINED: usize = 256;

/// Memory that several processes can map. It ends with its last user, however that one ends.
///
/// Only pages that are touched take memory.
#[derive(Clone)]
pub struct Segment {
    /// One for the members' parts and one for the heap, since both grow.
    files: Arc<[Memory; 2]>,
    census: Region,
}

impl Segment {
    /// The most members that a segment can ever have had.
    pub const MOST_MEMBERS: usize = 1 << 16;
    /// The number of [notes](Self::note).
    pub const NOTES: usize = 8;

    /// Makes a segment with no members.
    pub fn new() -> io::Result<Self> {
        let files = [os::anonymous_file()?, os::anonymous_file()?];
        os::grow(&files[0], MAPPING_UNIT as u64)?;
        Self::open(files)
    }

    /// Takes the segment that is [offered](Self::offer) at `address`.
    pub fn fetch(address: &str) -> io::Result<Self> {
        Self::open(os::fetch_files(address)?)
    }

    fn open(files: [Memory; 2]) -> io::Result<Self> {
        Ok(Self {
            census: Region::new(os::map(&files[0], 0, MAPPING_UNIT)?),
            files: Arc::new(files),
        })
    }

    /// Hands this segment to processes of the same user that ask, for as long as the offer lives.
    pub fn offer(&self) -> io::Result<Offer> {
        self.offer_at(format!("tutti-{:016x}", getrandom::u64()?))
    }

    pub(crate) fn offer_at(&self, address: String) -> io::Result<Offer> {
        Offer::new(self.files.clone(), address)
    }

    /// Sets aside numbers for `count` new members.
    pub fn reserve(&self, count: usize) -> io::Result<Range<usize>> {
        loop {
            let first = self.reserved();
            let end = first.saturating_add(count);
            if end > Self::MOST_MEMBERS {
                let cause = format!("a segment has at most {} members", Self::MOST_MEMBERS);
                return Err(io::Error::new(io::ErrorKind::QuotaExceeded, cause));
            }
            os::grow(&self.files[0], layout::home(end))?;
            if self
                .census
                .word(RESERVED)
                .compare_exchange(first as u64, end as u64, AcqRel, Acquire)
                .is_ok()
            {
                return Ok(first..end);
            }
        }
    }

    pub(crate) fn reserved(&self) -> usize {
        self.census.word(RESERVED).load(Acquire) as usize
    }

    /// The number of members that have joined and not left.
    #[inline]
    pub fn present(&self) -> usize {
        self.presence().load(Relaxed) as usize
    }

    /// Whether a member's number has been taken.
    pub fn has_joined(&self, member: usize) -> bool {
        member < Self::MOST_MEMBERS
            && self.census.word(JOINED + member / 8).load(Relaxed) >> (member % 64) & 1 != 0
    }

    pub(crate) fn admit(&self, member: usize) {
        self.census.word(JOINED + member / 8).fetch_or(1 << (member % 64), Relaxed);
        self.presence().fetch_add(1, Relaxed);
    }

    #[inline]
    pub(crate) fn presence(&self) -> &AtomicU64 {
        self.census.word(PRESENT)
    }

    /// A value on which all members agree: the first that any proposed for this note, other than 0.
    pub fn note(&self, index: usize, proposal: u64) -> u64 {
        assert!(index < Self::NOTES);
        let word = self.census.word(NOTES + 8 * index);
        word.compare_exchange(0, proposal, Relaxed, Relaxed).err().unwrap_or(proposal)
    }

    /// The file and offset of a member's [doorbell](crate::Doorbell), for a ringer that is no member:
    /// a futex, to which a ring may add 2, and then the flag for mail, each of 32 bits. On
    /// Windows, 256 bytes further on is the number in the name of the event that stands for the futex.
    pub fn doorbell_place(&self, member: usize) -> (&File, u64) {
        (&self.files[0], layout::home(member) + layout::desk::DOORBELL as u64)
    }

    pub(crate) fn heap_file(&self) -> &Memory {
        &self.files[1]
    }

    /// Takes `len` more bytes of the heap's file, and returns their position.
    pub(crate) fn extend_heap(&self, len: usize) -> io::Result<u64> {
        if let Some(position) = os::reuse(self.heap_file(), len) {
            return Ok(position);
        }
        let position = self.census.word(HEAP_TOP).fetch_add(os::span(len) as u64, Relaxed);
        os::grow(self.heap_file(), position + len as u64).map(|()| position)
    }

    /// Maps a home or a channel.
    pub(crate) fn region(&self, offset: u64, len: usize) -> io::Result<Region> {
        let mapping = os::map(&self.files[0], offset, len)?;
        os::exclude_from_core_dumps(&mapping);
        Ok(Region::new(mapping))
    }

    /// Gives the pages of a part back to the system. It then reads as zero.
    pub(crate) fn discard(&self, offset: u64, len: usize) -> io::Result<()> {
        os::discard(&self.files[0], offset, len as u64)
    }

    /// The same for a part whose contents no longer matter.
    pub(crate) fn release(&self, offset: u64, len: usize) -> io::Result<()> {
        os::release(&self.files[0], offset, len as u64)
    }
}
