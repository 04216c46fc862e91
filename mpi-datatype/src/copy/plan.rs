//! Chooses the moves that copy a record.

use smallvec::SmallVec;

use super::blocks;
use super::kernels::{Kernel, Kernels, MOST_MOVES, Moves};
use super::places::Places;
use crate::Isa;

/// About how long `moves` of `width` bytes take for one item, in scalar moves. A vector store takes
/// twice as long, and each pass over the items has a cost of its own.
fn cost(moves: usize, width: usize) -> usize {
    moves * if width > 8 { 2 } else { 1 } + 2 * moves.div_ceil(MOST_MOVES)
}

/// Several passes work through this many packed bytes at a time, so that only the first misses
/// the cache.
const BATCH_BYTES: usize = 4096;

/// No page is smaller.
const PAGE: isize = 4096;

/// One run of a kernel over the items.
#[derive(Debug)]
struct Pass {
    moves: Moves,
    kernels: Kernels,
}

impl Pass {
    fn new(step: usize, width: usize, chosen: &[(isize, usize)], kernels: Kernels) -> Self {
        let mut offsets = [(0, 0); MOST_MOVES];
        offsets[..chosen.len()].copy_from_slice(chosen);
        Self { moves: Moves { step, width, offsets }, kernels }
    }

    /// A pass of `moves` that all have `width` bytes.
    fn fixed(step: usize, width: usize, moves: &[(isize, usize)]) -> Self {
        Self::new(step, width, moves, Kernels::fixed(width, moves.len()))
    }

    #[inline(always)]
    unsafe fn run<const PACKING: bool, P: Places>(
        &self,
        memory: *mut u8,
        places: P,
        packed: *mut u8,
        count: usize,
    ) {
        // SAFETY: the module's contract; the plan chose kernels that the processor has.
        unsafe {
            self.kernels.0[P::KIND][usize::from(PACKING)](
                &self.moves,
                memory,
                places.into_word(),
                packed,
                count,
            )
        }
    }
}

/// A call of a kernel that copies all of a layout, with its arguments worked out.
#[derive(Debug)]
pub(crate) struct Shortcut {
    kernels: [Kernel; 2],
    places: usize,
    count: usize,
    moves: Moves,
}

impl Shortcut {
    #[inline(always)]
    pub unsafe fn copy<const PACKING: bool>(&self, memory: *mut u8, packed: *mut u8) {
        // SAFETY: the module's contract; the layout that holds this holds any list of places too.
        unsafe {
            self.kernels[usize::from(PACKING)](&self.moves, memory, self.places, packed, self.count)
        }
    }
}

/// A run of a record.
#[derive(Clone, Copy)]
struct Field {
    in_memory: isize,
    in_packed: usize,
    len: usize,
}

/// Moves of `width` bytes that cover `fields`. If `exact`, the last of each field steps back so as
/// not to overshoot.
fn moves_of<'a>(
    fields: impl IntoIterator<Item = &'a Field>,
    width: usize,
    exact: bool,
) -> SmallVec<[(isize, usize); 2 * MOST_MOVES]> {
    let mut moves = SmallVec::new();
    for field @ &Field { in_memory, in_packed, len } in fields {
        for at in (0..count_moves([field], width)).map(|index| index * width) {
            let at = if exact { at.min(len - width) } else { at };
            moves.push((in_memory + at as isize, in_packed + at));
        }
    }
    moves
}

/// `width` is a power of two, so this needs no division.
fn count_moves<'a>(fields: impl IntoIterator<Item = &'a Field>, width: usize) -> usize {
    fields.into_iter().map(|field| (field.len + width - 1) >> width.trailing_zeros()).sum()
}

/// The fields that are copied with `width`, given a choice of `widths`.
fn served_by(fields: &[Field], widths: usize, width: usize) -> impl Iterator<Item = &Field> {
    fields.iter().filter(move |field| widest_within(widths, field.len) == width)
}

/// How to copy many records of one layout.
#[derive(Debug)]
pub(crate) struct Plan {
    /// With `more`, passes that touch the record's bytes and no others.
    first: Pass,
    more: Box<[Pass]>,
    /// A cheaper way to pack, whose moves overshoot their fields: they read into gaps, and write
    /// bytes that later moves overwrite.
    overshooting: Option<Pass>,
    /// How many records must follow one that is packed that way.
    margin: usize,
    /// How many records the passes take at a time.
    batch: usize,
}

impl Plan {
    /// One pass that copies whole blocks of `size` bytes.
    fn of_blocks(step: usize, size: usize, rows: &[(isize, usize)], kernels: Kernels) -> Self {
        Self {
            first: Pass::new(step, size, rows, kernels),
            more: Box::default(),
            overshooting: None,
            margin: usize::MAX,
            batch: usize::MAX,
        }
    }

    /// Plans for rows of `length` blocks of `size` bytes, `stride` apart, if a kernel takes them.
    pub fn rows(length: usize, stride: isize, size: usize) -> Option<Self> {
        let (_, kernels) = blocks::of_size(size)?;
        Some(Self::of_blocks(length * size, size, &[(stride, length)], kernels))
    }

    /// Plans for the runs of a record, given as (offset, length).
    pub fn new(runs: &[(isize, usize)], isa: Isa) -> Self {
        if let [(_, size)] = *runs
            && let Some((kernels, _)) = blocks::of_size(size)
        {
            return Self::of_blocks(size, size, &[], kernels);
        }
        let (mut step, [mut short, mut long]) = (0, <[SmallVec<[Field; 8]>; 2]>::default());
        for &(in_memory, len) in runs {
            let fields = if len <= MOST_MOVES * isa.width() { &mut short } else { &mut long };
            fields.push(Field { in_memory, in_packed: step, len });
            step += len;
        }
        let (short, long) = (&short[..], &long[..]);

        let (exact_cost, widths) = cheapest_widths(short, isa);
        let (mut first, mut more) = (None, Vec::new());
        let mut add = |pass| if first.is_none() { first = Some(pass) } else { more.push(pass) };
        for width in members(widths) {
            let moves = moves_of(served_by(short, widths, width), width, true);
            moves.chunks(MOST_MOVES).for_each(|moves| add(Pass::fixed(step, width, moves)));
        }
        for field in long {
            add(Pass::new(step, field.len, &[(field.in_memory, field.in_packed)], Kernels::LONG));
        }

        let overshooting = members(2 * isa.width() - 1)
            .map(|width| (count_moves(short, width), width))
            .filter(|&(count, width)| {
                long.is_empty() && count <= MOST_MOVES && cost(count, width) < exact_cost
            })
            .min_by_key(|&(count, width)| cost(count, width))
            .map(|(_, width)| Pass::fixed(step, width, &moves_of(short, width, false)));
        let margin =
            overshooting.as_ref().map_or(usize::MAX, |pass| pass.moves.width.div_ceil(step));
        Self {
            first: first.expect("a record has a run"),
            more: more.into(),
            overshooting,
            margin,
            batch: (BATCH_BYTES / step).max(8),
        }
    }

    /// The one call that copies `count` records at `places`, if one is the best way.
    pub fn shortcut<P: Places>(&self, places: P, count: usize) -> Option<Shortcut> {
        let Pass { moves, kernels } = &self.first;
        let shortcut = || Shortcut {
            kernels: kernels.0[P::KIND],
            places: places.into_word(),
            count,
            moves: moves.clone(),
        };
        (self.more.is_empty() && !self.overshoots(places, count)).then(shortcut)
    }

    #[inline(always)]
    fn overshoots(&self, places: impl Places, count: usize) -> bool {
        let dense = |stride| (self.first.moves.step as isize..=PAGE).contains(&stride);
        count / 4 >= self.margin && places.stride().is_some_and(dense)
    }

    /// Copies `count` records, and at least one.
    #[inline(always)]
    pub unsafe fn copy<const PACKING: bool, P: Places>(
        &self,
        memory: *mut u8,
        places: P,
        packed: *mut u8,
        count: usize,
    ) {
        // SAFETY: the module's contract.
        unsafe {
            if PACKING && self.overshoots(places, count) {
                self.pack_overshooting(memory, places, packed, count)
            } else {
                self.copy_exactly::<PACKING, P>(memory, places, packed, count)
            }
        }
    }

    #[inline(always)]
    unsafe fn copy_exactly<const PACKING: bool, P: Places>(
        &self,
        memory: *mut u8,
        places: P,
        packed: *mut u8,
        count: usize,
    ) {
        // SAFETY: the module's contract.
        unsafe {
            if self.more.is_empty() {
                self.first.run::<PACKING, P>(memory, places, packed, count)
            } else {
                self.copy_in_batches::<PACKING, P>(memory, places, packed, count)
            }
        }
    }

    #[inline(never)]
    unsafe fn copy_in_batches<const PACKING: bool, P: Places>(
        &self,
        memory: *mut u8,
        places: P,
        packed: *mut u8,
        count: usize,
    ) {
        let mut done = 0;
        while done < count {
            let batch = self.batch.min(count - done);
            // SAFETY: the module's contract; the batch lies among the records.
            unsafe {
                let ((memory, places), packed) =
                    (places.skip(memory, done), packed.add(done * self.first.moves.step));
                self.first.run::<PACKING, P>(memory, places, packed, batch);
                self.more
                    .iter()
                    .for_each(|pass| pass.run::<PACKING, P>(memory, places, packed, batch));
            }
            done += batch;
        }
    }

    /// Packs records for which [`overshoots`](Self::overshoots) holds.
    #[inline(never)]
    unsafe fn pack_overshooting<P: Places>(
        &self,
        memory: *mut u8,
        places: P,
        packed: *mut u8,
        count: usize,
    ) {
        let (step, mut done) = (self.first.moves.step, 0);
        // SAFETY: a move starts on a byte of a record and is no longer than `margin` records. So it
        // writes within the packed records that follow. It reads no further than the same byte of
        // the last of those, and as they lie at most a page apart, each page on the way holds one.
        unsafe {
            if let Some(pass) = &self.overshooting {
                done = count - self.margin;
                pass.run::<true, P>(memory, places, packed, done);
            }
            let (memory, places) = places.skip(memory, done);
            self.copy_exactly::<true, P>(memory, places, packed.add(done * step), count - done);
        }
    }
}

/// The members of a set of widths. As widths are powers of two, a set is their sum.
fn members(widths: usize) -> impl Iterator<Item = usize> {
    let without_least = |&set: &usize| Some(set & set.wrapping_sub(1));
    std::iter::successors(Some(widths), without_least)
        .take_while(|&set| set != 0)
        .map(|set| 1 << set.trailing_zeros())
}

/// The widest member of `widths` that is at most `len`, or 0.
fn widest_within(widths: usize, len: usize) -> usize {
    (widths & ((2 << len.ilog2()) - 1)).checked_ilog2().map_or(0, |bit| 1 << bit)
}

/// The least cost of copying `fields` exactly, and the set of widths that has it. Fewer widths
/// take fewer passes but more moves.
fn cheapest_widths(fields: &[Field], isa: Isa) -> (usize, usize) {
    let natural = fields
        .iter()
        .fold(0, |widths, field| widths | widest_within(2 * isa.width() - 1, field.len));
    let narrowest = natural & natural.wrapping_neg();
    let total = |widths: usize| {
        let cost_of = |width| cost(count_moves(served_by(fields, widths, width), width), width);
        members(widths).map(cost_of).sum()
    };
    let subsets = std::iter::successors(Some(natural), |&subset| {
        subset.checked_sub(1).map(|less| less & natural)
    });
    subsets
        .filter(|subset| subset & narrowest != 0)
        .map(|widths| (total(widths), widths))
        .min()
        .unwrap_or((0, 0))
}
