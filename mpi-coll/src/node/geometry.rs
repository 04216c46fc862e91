//! Where everything lies in a node's memory.

use std::ops::Range;

use crate::trees::Cube;

const KIB: usize = 1024;
/// Two cache lines, since processors fetch them in pairs.
const LINE: usize = 128;
const STAMP: usize = size_of::<u64>();
/// The most entries at the top, which a rank reads side by side.
const TOP: usize = 8;
/// The most entries under an inner one. Their ranks count in one after another, a hop each.
const FAN_IN: usize = 4;

/// The layout of a node's memory.
///
/// In order: the line of a pair; for each entry and round in flight a line with the stamp and a
/// little data; likewise a line with the count of arrivals; a flag for each chain; each entry's
/// larger data; the stage.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    ranks: usize,
    pub(super) cores: usize,
    /// The rounds that can be in flight, a power of two.
    pub(super) depth: u64,
    /// The most bytes that an entry holds.
    pub(super) capacity: usize,
    pub(super) stage_bytes: usize,
    entries: usize,
}

/// One level of the tree of entries. Level 0 has an entry for each rank.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// The number of its first entry.
    pub first: usize,
    pub count: usize,
}

impl Level {
    pub fn is_top(self) -> bool {
        self.count <= TOP
    }

    pub fn cube(self) -> Cube {
        Cube::new(self.count, 0)
    }

    /// The corners under each entry of the next level. Where ranks pair up, that is fewer.
    fn corners_per_parent(self) -> usize {
        if self.count.is_power_of_two() { FAN_IN } else { FAN_IN / 2 }
    }

    pub fn above(self) -> Self {
        Self {
            first: self.first + self.count,
            count: self.cube().corners / self.corners_per_parent(),
        }
    }

    /// The position of an entry's parent in its level, and the corners under that.
    pub fn family(self, position: usize) -> (usize, Range<usize>) {
        let width = self.corners_per_parent();
        let parent = self.cube().corner_of(position) / width;
        (parent, parent * width..(parent + 1) * width)
    }
}

#[inline]
fn usual_capacity(ranks: usize) -> usize {
    if ranks == 2 { 16 * KIB } else { 8 * KIB }
}

/// A chain takes a step for each rank, so many ranks do better with a few rounds of the tree.
#[inline]
fn stages_allreduce(ranks: usize, capacity: usize, bytes: usize) -> bool {
    bytes > capacity * ranks.div_ceil(16)
}

impl Geometry {
    /// The layout for at least 2 `ranks` that run on `cores`.
    pub fn new(ranks: usize, cores: usize) -> Self {
        let stage_bytes = (128 * KIB * ranks).clamp(512 * KIB, 16 * KIB * KIB);
        Self::with_sizes(ranks, cores, usual_capacity(ranks), stage_bytes)
    }

    /// A layout whose entries hold `capacity` bytes, from 64 to 32 KiB, with a stage of `stage_bytes`.
    pub fn with_sizes(ranks: usize, cores: usize, capacity: usize, stage_bytes: usize) -> Self {
        assert!(
            (2..=1 << 18).contains(&ranks)
                && cores >= 1
                && (64..=32 * KIB).contains(&capacity)
                && stage_bytes >= 2
        );
        let mut level = Level { first: 0, count: ranks };
        while !level.is_top() {
            level = level.above();
        }
        let depth = if ranks == 2 { 2 } else { 16 };
        Self { ranks, cores, depth, capacity, stage_bytes, entries: level.first + level.count }
    }

    /// The number of ranks.
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// Whether, in the layout of [`new`](Self::new), an allreduce of `bytes` goes through the stage,
    /// where its order is not that of messages.
    #[inline]
    pub fn usually_stages_allreduce(ranks: usize, bytes: usize) -> bool {
        stages_allreduce(ranks, usual_capacity(ranks), bytes)
    }

    pub(super) fn stages_allreduce(&self, bytes: usize) -> bool {
        stages_allreduce(self.ranks, self.capacity, bytes)
    }

    /// The bytes at the start of the memory, which hold every flag and must be zero at first.
    pub fn flag_bytes(&self) -> usize {
        self.progress(self.ranks)
    }

    /// The bytes of memory that the node needs. Small operations touch few of its pages.
    pub fn bytes(&self) -> usize {
        self.stage() + self.stage_bytes
    }

    pub(super) fn leaves(&self) -> Level {
        Level { first: 0, count: self.ranks }
    }

    #[inline]
    fn index(&self, entry: usize, round: u64) -> usize {
        (round & (self.depth - 1)) as usize * self.entries + entry
    }

    #[inline]
    fn indices(&self) -> usize {
        self.depth as usize * self.entries
    }

    #[inline]
    fn line(&self, entry: usize, round: u64) -> usize {
        LINE * (1 + self.index(entry, round))
    }

    /// Two ranks keep all four of their stamps in one cache line: whoever takes the line to post a
    /// round gets the other's post with it.
    #[inline]
    pub(super) fn stamp(&self, entry: usize, round: u64) -> usize {
        if self.ranks == 2 { 2 * STAMP * self.index(entry, round) } else { self.line(entry, round) }
    }

    /// Where an entry keeps data of `length`: beside its stamp if that fits.
    #[inline]
    pub(super) fn data(&self, entry: usize, round: u64, length: usize) -> usize {
        if length <= if self.ranks == 2 { STAMP } else { LINE - STAMP } {
            self.stamp(entry, round) + STAMP
        } else if self.ranks == 2 {
            // Each writes where it has just read, into lines that are in its own cache.
            self.bulk() + (entry ^ round as usize & 1) * self.capacity
        } else {
            self.bulk() + self.index(entry, round) * self.capacity
        }
    }

    pub(super) fn arrivals(&self, entry: usize, round: u64) -> usize {
        self.line(entry, round) + LINE * self.indices()
    }

    /// Where the root of a broadcast names itself. The first entry has no arrivals to count.
    #[inline]
    pub(super) fn claim(&self, round: u64) -> usize {
        self.arrivals(0, round)
    }

    /// One of as many flags as there are ranks, for the stage.
    #[inline]
    pub(super) fn progress(&self, chain: usize) -> usize {
        LINE * (1 + 2 * self.indices() + chain)
    }

    #[inline]
    fn bulk(&self) -> usize {
        self.flag_bytes().next_multiple_of(4 * KIB)
    }

    pub(super) fn stage(&self) -> usize {
        (self.bulk() + self.indices() * self.capacity).next_multiple_of(LINE)
    }
}
