//! Temporary memory: on the stack while it is small, and kept for the next operation once it is large.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut, RangeInclusive};

use smallvec::SmallVec;

use crate::Group;

/// The allocator may give blocks of these lengths back to the system, and each use would then take
/// a fault for every page.
const WORTH_KEEPING: RangeInclusive<usize> = 16 << 10..=4 << 20;
const MOST_KEPT: usize = 3;

thread_local! {
    /// The shortest first.
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

#[inline(never)]
fn spare_block(length: usize) -> Vec<u8> {
    let take = |spare: &RefCell<Vec<Vec<u8>>>| {
        let mut spare = spare.borrow_mut();
        spare.iter().position(|block| block.len() >= length).map(|place| spare.remove(place))
    };
    SPARE.try_with(take).ok().flatten().unwrap_or_else(|| vec![0; length])
}

#[inline(never)]
fn keep(block: Vec<u8>) {
    // It fails only while the thread ends.
    let _ = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        let place = spare.partition_point(|other| other.len() < block.len());
        spare.insert(place, block);
        if spare.len() > MOST_KEPT {
            spare.remove(0);
        }
    });
}

/// Bytes that hold anything at first, accounted to a group.
pub(crate) struct Scratch<'g, G: Group> {
    group: &'g G,
    length: usize,
    /// At least that many.
    bytes: SmallVec<[u8; 64]>,
}

impl<'g, G: Group> Scratch<'g, G> {
    pub fn new(group: &'g G, length: usize) -> Self {
        group.track_scratch(length as isize);
        let bytes = match WORTH_KEEPING.contains(&length) {
            true => SmallVec::from_vec(spare_block(length)),
            false => SmallVec::from_elem(0, length),
        };
        Self { group, length, bytes }
    }

    pub fn copy_of(group: &'g G, data: &[u8]) -> Self {
        if !WORTH_KEEPING.contains(&data.len()) {
            group.track_scratch(data.len() as isize);
            return Self { group, length: data.len(), bytes: SmallVec::from_slice(data) };
        }
        let mut copy = Self::new(group, data.len());
        copy.copy_from_slice(data);
        copy
    }

    pub fn append(&mut self, data: &[u8]) {
        self.group.track_scratch(data.len() as isize);
        self.bytes.truncate(self.length);
        self.bytes.extend_from_slice(data);
        self.length += data.len();
    }
}

impl<G: Group> Drop for Scratch<'_, G> {
    fn drop(&mut self) {
        self.group.track_scratch(-(self.length as isize));
        if WORTH_KEEPING.contains(&self.bytes.len()) {
            keep(std::mem::take(&mut self.bytes).into_vec());
        }
    }
}

impl<G: Group> Deref for Scratch<'_, G> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl<G: Group> DerefMut for Scratch<'_, G> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.length]
    }
}
