//! Posting entries, combining them up the tree, and waiting for the top.
//!
//! An entry is written only in its own round, before its stamp, and is read only after its stamp
//! has been seen. It is next written `depth` rounds later, which [`Node::begin_unawaited`] delays
//! until every rank has moved on to a later round. Two ranks swap their larger entries every round,
//! so neither may read its own.

use std::ops::Range;

use super::geometry::Level;
use super::{Node, Slots, Small};
use crate::{Error, Reduction, Result};

/// The low bits of a stamp: the length of the entry's data, and the two marks below.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(u64);

const LABEL_BITS: u32 = 18;
/// An entry's stamp has the signature between its label and its round.
const SIGNED_BITS: u32 = LABEL_BITS + u16::BITS;

impl Label {
    /// The data is not the operation's own, but 8 bytes that state its size.
    pub const SIZE: Self = Self(1 << 16 | 8);
    pub const FAILED: Self = Self(1 << 17);
    /// Never posted: it is how an entry with another signature reads.
    const FOREIGN: Self = Self(3 << 16);

    #[inline]
    pub fn of(length: usize) -> Self {
        Self(length as u64)
    }

    #[inline]
    pub fn unless_failed(self, sound: bool) -> Self {
        if sound { self } else { Self::FAILED }
    }

    #[inline]
    pub fn length(self) -> usize {
        (self.0 & 0xffff) as usize
    }
}

/// A flag's value for `round`. Flags are compared for equality, so the count may wrap.
#[inline]
pub(super) fn stamp(round: u64, low_bits: u64) -> u64 {
    round << LABEL_BITS | low_bits
}

/// The low bits of `value`, if it is of `round`.
#[inline]
pub(super) fn unstamp(value: u64, round: u64) -> Option<u64> {
    Some(value ^ round << LABEL_BITS).filter(|low_bits| low_bits >> LABEL_BITS == 0)
}

/// How far a rank has got with the entries at the top.
pub(super) struct Collection {
    top: Level,
    own: Label,
    next: usize,
    agreed: bool,
}

impl<S: Slots> Node<S> {
    /// Starts a round in which every rank waits for the top.
    #[inline]
    pub(super) fn begin(&self) {
        self.round.set(self.round.get() + 1);
        self.reached.set(self.round.get());
    }

    /// Starts a round in which some ranks wait for no one, after a barrier if they could otherwise
    /// run so far ahead as to overwrite entries that are still to be read.
    pub(super) async fn begin_unawaited(&self) -> Result {
        if self.round.get() + 3 > self.reached.get() + self.geometry.depth {
            self.run_small(true, Small::Barrier).await?;
        }
        self.round.set(self.round.get() + 1);
        Ok(())
    }

    /// This round's stamp, without a label.
    #[inline(always)]
    fn seal(&self) -> u64 {
        self.round.get() << SIGNED_BITS | u64::from(self.signature.get()) << LABEL_BITS
    }

    /// Names this rank as the root of a broadcast. Gives the rank that has done so before, if any.
    #[inline]
    pub(super) fn claim(&self) -> Option<usize> {
        let round = self.round.get();
        let former = self.slots.swap(self.geometry.claim(round), stamp(round, self.rank as u64));
        unstamp(former, round).map(|rank| rank as usize)
    }

    /// A rank that has posted as the root of a broadcast in this round.
    pub(super) fn claimant(&self) -> Option<usize> {
        let round = self.round.get();
        let rank = unstamp(self.slots.load(self.geometry.claim(round)), round)? as usize;
        self.label(rank).map(|_| rank)
    }

    /// The error for a rank that has posted in this round, but not what this one expects.
    #[cold]
    pub(super) fn stranger(&self, rank: usize) -> Error {
        let stamp = self.slots.load(self.geometry.stamp(rank, self.round.get()));
        match self.label(rank) {
            Some(Label::FOREIGN) => {
                Error::Signature { peer: rank as u32, theirs: (stamp >> LABEL_BITS) as u16 }
            }
            _ => Error::Elsewhere,
        }
    }

    /// Waits for the top. The ranks of a broadcast do not post, so its root ends the wait too.
    #[inline(always)]
    pub(super) async fn await_top(&self, collection: &mut Collection) -> Result {
        let look = || self.collect(collection).then_some(Ok(()));
        self.slots
            .wait_in_doubt(look, || self.claimant().map(|root| Err(self.stranger(root))))
            .await
    }

    /// Waits for the ranks before this one, which must all have posted its `own` label.
    pub(super) async fn await_lower(&self, own: Label) -> Result {
        for lower in 0..self.rank {
            let doubt = || self.claimant().map(|root| Err(self.stranger(root)));
            let label = self.slots.wait_in_doubt(|| self.label(lower).map(Ok), doubt).await?;
            if !self.matches(lower, label, self.rank, own) {
                return Err(self.disagreement());
            }
        }
        Ok(())
    }

    /// The data of an entry of this round, whose stamp has been seen to state `length`.
    #[inline]
    pub(super) fn data(&self, entry: usize, length: usize) -> &[u8] {
        // SAFETY: a stamp's length is within the capacity, and the data is final once it is stamped.
        unsafe { self.read(self.geometry.data(entry, self.round.get(), length), length) }
    }

    /// Fills and stamps an entry that is this rank's to write in this round.
    #[inline(always)]
    pub(super) fn post(&self, entry: usize, label: Label, fill: impl FnOnce(&mut [u8])) {
        let (round, length) = (self.round.get(), label.length());
        assert!(length <= self.geometry.capacity);
        if label != Label::FAILED {
            // SAFETY: the entry's readers of `depth` rounds ago are done, and new ones await the stamp.
            fill(unsafe { self.write(self.geometry.data(entry, round, length), length) });
        }
        self.slots.store(self.geometry.stamp(entry, round), self.seal() | label.0);
    }

    /// The label of an entry, if it has been stamped in this round.
    #[inline(always)]
    pub(super) fn label(&self, entry: usize) -> Option<Label> {
        let rest = self.slots.load(self.geometry.stamp(entry, self.round.get())) ^ self.seal();
        match rest >> LABEL_BITS {
            0 => Some(Label(rest)),
            _ => (rest >> SIGNED_BITS == 0).then_some(Label::FOREIGN),
        }
    }

    fn posted_label(&self, entry: usize) -> Label {
        self.label(entry).unwrap_or(Label::FAILED)
    }

    /// Follows this rank's own entry with each inner one that it is the last to reach.
    #[inline(always)]
    pub(super) fn announce(&self, own: Label, op: Option<&dyn Reduction>) -> Collection {
        let mut top = self.geometry.leaves();
        if top.is_top() {
            self.slots.wake(0..self.ranks());
        } else {
            top = self.climb(own, op);
        }
        Collection { top, own, next: top.first, agreed: own != Label::FAILED }
    }

    #[inline(never)]
    fn climb(&self, mut label: Label, op: Option<&dyn Reduction>) -> Level {
        let (mut level, mut held) = (self.geometry.leaves(), Some(self.rank));
        while !level.is_top() {
            held = held.and_then(|position| self.join_family(level, position, &mut label, op));
            level = level.above();
        }
        if held.is_some() {
            self.slots.wake(0..self.ranks());
        }
        level
    }

    /// Counts this rank in at its parent. The last to arrive posts the parent, and gets its position.
    fn join_family(
        &self,
        level: Level,
        position: usize,
        label: &mut Label,
        op: Option<&dyn Reduction>,
    ) -> Option<usize> {
        let (parent, corners) = level.family(position);
        let (entry, children) = (level.above().first + parent, level.cube().ranks(corners.clone()));
        let arrivals = self.geometry.arrivals(entry, self.round.get());
        if self.slots.add(arrivals, 1) + 1 < children.len() as u64 {
            return None;
        }
        self.slots.store(arrivals, 0);
        let own = level.first + position;
        if !children.into_iter().all(|child| {
            self.matches(level.first + child, self.posted_label(level.first + child), own, *label)
        }) {
            *label = Label::FAILED;
        }
        self.post(entry, *label, |place| match op {
            _ if *label == Label::SIZE => place.copy_from_slice(self.data(own, place.len())),
            Some(op) => self.combine(level, corners, place, op),
            None => {}
        });
        Some(parent)
    }

    #[inline]
    fn matches(&self, entry: usize, label: Label, own: usize, own_label: Label) -> bool {
        label == own_label
            && label != Label::FAILED
            && (label != Label::SIZE || self.data(entry, 8) == self.data(own, 8))
    }

    /// Looks whether every rank has posted, and notes whether each has the same size as this one.
    #[inline(always)]
    pub(super) fn collect(&self, collection: &mut Collection) -> bool {
        let Collection { top, own, next, agreed } = collection;
        while *next < top.first + top.count {
            // Looking at its own entry would only risk a cache miss.
            if *next != self.rank {
                let Some(label) = self.label(*next) else { return false };
                *agreed &= self.matches(*next, label, self.rank, *own);
            }
            *next += 1;
        }
        true
    }

    /// The top level of a complete collection, if the ranks agreed.
    #[inline(always)]
    pub(super) fn outcome(
        &self,
        &Collection { top, next, agreed, .. }: &Collection,
    ) -> Result<Level> {
        assert!(next == top.first + top.count, "not every rank has posted");
        if agreed { Ok(top) } else { Err(self.disagreement()) }
    }

    /// The size of the operation that a stamped entry is for.
    pub(super) fn stated_size(&self, entry: usize) -> Option<usize> {
        match self.posted_label(entry) {
            Label::FAILED | Label::FOREIGN => None,
            Label::SIZE => {
                self.data(entry, 8).first_chunk().map(|&size| u64::from_le_bytes(size) as usize)
            }
            label => Some(label.length()),
        }
    }

    #[cold]
    #[inline(never)]
    fn disagreement(&self) -> Error {
        let differs = |peer| {
            if self.label(peer) == Some(Label::FOREIGN) {
                return Some(self.stranger(peer));
            }
            Error::check_size(peer, self.stated_size(self.rank)?, self.stated_size(peer)?).err()
        };
        (0..self.ranks()).find_map(differs).unwrap_or(Error::Elsewhere)
    }

    /// Reduces the entries at `corners` of `level` into `out`, in the order of the level's cube.
    #[inline]
    pub(super) fn combine(
        &self,
        level: Level,
        corners: Range<usize>,
        out: &mut [u8],
        op: &dyn Reduction,
    ) {
        if !out.is_empty() {
            self.combine_subtree(level, corners, out, &mut self.spare(3 * out.len()), op);
        }
    }

    fn combine_subtree(
        &self,
        level: Level,
        corners: Range<usize>,
        out: &mut [u8],
        spare: &mut [u8],
        op: &dyn Reduction,
    ) {
        let (entries, length) = (level.cube().ranks(corners.clone()), out.len());
        let data = |position| self.data(level.first + position, length);
        match entries.len() {
            1 => S::copy(out, data(entries.start)),
            2 => op.combine_into(data(entries.start), data(entries.start + 1), out),
            _ => {
                let middle = corners.start + corners.len() / 2;
                self.combine_subtree(level, middle..corners.end, out, spare, op);
                let (left, spare) = spare.split_at_mut(length);
                self.combine_subtree(level, corners.start..middle, left, spare, op);
                op.combine(left, out);
            }
        }
    }
}
