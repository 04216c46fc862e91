//! Brings the blocks of a type into normal form.
//!
//! Touching runs merge, nested strides that line up fuse, and lists give up whatever regularity
//! they have: a stride, or one item at irregular places.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::period::shortest_period;
use super::{Compiled, Layout, Part, RECORD_RUNS, Record, Shape};
use crate::constructor::Block;
use crate::{Datatype, Isa};

/// A repetition with something left over must be this long to be worth a level of its own.
const RAGGED_REPEATS: usize = 16;

/// Runs are cut into equal pieces if that makes at most this many times as many. Copying equal
/// pieces takes no branch on their length.
const CUT_FACTOR: usize = 4;

/// Fewer runs than this are left as the fields of a record.
const CUT_RUNS: usize = 6;

/// Some bytes at an offset: a single run, or a nested layout.
#[derive(Clone)]
struct Piece {
    offset: isize,
    size: usize,
    nested: Option<Arc<Layout>>,
}

impl Piece {
    fn run(offset: isize, size: usize) -> Self {
        Self { offset, size, nested: None }
    }

    fn moved(self, by: isize) -> Self {
        Self { offset: self.offset.wrapping_add(by), ..self }
    }

    /// Its runs, if it is a record, or else itself.
    fn spelt_out(self) -> impl Iterator<Item = Self> {
        let (origin, runs) = (self.offset, self.nested.as_ref().and_then(|nested| nested.record()));
        let itself = runs.is_none().then_some(self);
        runs.into_iter()
            .flatten()
            .map(move |(offset, size)| Self::run(origin + offset, size))
            .chain(itself)
    }

    /// Whether the two are alike, apart from their offsets.
    #[inline]
    fn is_like(&self, other: &Self) -> bool {
        match (&self.nested, &other.nested) {
            (None, None) => self.size == other.size,
            (Some(this), Some(other)) => this.matches(other),
            _ => false,
        }
    }
}

/// Blocks of one length share a layout, which saves memory and makes them quick to compare.
type Groups = BTreeMap<(*const Layout, usize, isize), Piece>;

pub(super) struct Normalizer {
    pub isa: Isa,
}

impl Normalizer {
    pub fn compile(&self, datatype: &Datatype) -> Compiled {
        let whole = if datatype.as_basic().is_some() || datatype.size() == 0 {
            Piece::run(0, datatype.size())
        } else {
            match (datatype.block(0), datatype.block(1), datatype.constructor().as_list()) {
                (Some(sole), None, _) => self.piece_of(sole, None),
                (.., Some(list)) => self.pieces_of(list.blocks()),
                _ => self.pieces_of(datatype.blocks()),
            }
        };
        Compiled { offset: whole.offset, layout: self.layout_of(whole) }
    }

    fn pieces_of<'a>(&self, blocks: impl Iterator<Item = Block<'a>>) -> Piece {
        let (mut pieces, mut groups) = (Vec::with_capacity(blocks.size_hint().0), Groups::new());
        for block in blocks.filter(Block::has_data) {
            pieces.push(self.piece_of(block, Some(&mut groups)));
        }
        self.concatenate(pieces)
    }

    #[inline(always)]
    fn piece_of(&self, block: Block<'_>, groups: Option<&mut Groups>) -> Piece {
        let Block { offset, count, stride, length, element } = block;
        let Compiled { offset: first, layout } = element.compiled();
        let group = if layout.is_run() && (length == 1 || element.extent() == layout.size as isize)
        {
            Piece::run(0, length * layout.size)
        } else {
            self.group(length, element.extent(), layout, groups)
        };
        let piece = if count == 1 { group } else { self.repeat(count, stride, group) };
        piece.moved(offset.wrapping_add(*first))
    }

    /// `length` copies of `layout`, `extent` apart.
    fn group(
        &self,
        length: usize,
        extent: isize,
        layout: &Arc<Layout>,
        groups: Option<&mut Groups>,
    ) -> Piece {
        let repeat = || {
            let nested = (!layout.is_run()).then(|| layout.clone());
            self.repeat(length, extent, Piece { offset: 0, size: layout.size, nested })
        };
        match groups.filter(|_| length > 1) {
            Some(groups) => {
                groups.entry((Arc::as_ptr(layout), length, extent)).or_insert_with(repeat).clone()
            }
            None => repeat(),
        }
    }

    fn layout_of(&self, piece: Piece) -> Arc<Layout> {
        piece.nested.unwrap_or_else(|| Layout::of_run(piece.size, self.isa))
    }

    fn nest(&self, offset: isize, size: usize, shape: Shape) -> Piece {
        Piece { offset, size, nested: Some(Layout::new(size, shape, self.isa)) }
    }

    /// `count` copies of `piece`, `stride` bytes apart.
    fn repeat(&self, count: usize, stride: isize, piece: Piece) -> Piece {
        let (offset, size) = (piece.offset, count * piece.size);
        let shape = match piece.nested.as_ref().map(|nested| &nested.shape) {
            _ if count == 1 => return piece,
            None if stride == piece.size as isize => return Piece::run(offset, size),
            Some(Shape::Strided { count: inner, stride: step, item })
                if step.checked_mul(*inner as isize) == Some(stride) =>
            {
                Shape::Strided { count: count * inner, stride: *step, item: item.clone() }
            }
            _ => Shape::Strided { count, stride, item: self.layout_of(piece) },
        };
        self.nest(offset, size, shape)
    }

    /// `pieces`, one after another. There is at least one.
    fn concatenate(&self, mut pieces: Vec<Piece>) -> Piece {
        let runs: usize =
            pieces.iter().map(|piece| piece.nested.as_ref().map_or(1, |nested| nested.runs)).sum();
        let keep_records = pieces.len() == 1
            || runs > RECORD_RUNS.max(pieces.len())
                && pieces.iter().all(|piece| piece.is_like(&pieces[0]));
        if !keep_records && runs > pieces.len() {
            pieces = pieces.into_iter().flat_map(Piece::spelt_out).collect();
        }
        pieces.dedup_by(|next, last| {
            let touches = last.nested.is_none()
                && next.nested.is_none()
                && last.offset + last.size as isize == next.offset;
            last.size += if touches { next.size } else { 0 };
            touches
        });
        self.recall_or(&pieces, || self.factor(&pieces))
    }

    /// Programs make the same few records again and again, and planning the moves for one takes
    /// longer than all else. So the forms of the latest lists of a few runs are kept.
    fn recall_or(&self, pieces: &[Piece], form: impl FnOnce() -> Piece) -> Piece {
        static KNOWN: [Mutex<Option<(Record, Isa, Piece)>>; 13] = [const { Mutex::new(None) }; _];
        if !(2..=RECORD_RUNS).contains(&pieces.len())
            || pieces.iter().any(|piece| piece.nested.is_some())
        {
            return form();
        }
        let origin = pieces[0].offset;
        let runs = || pieces.iter().map(|piece| (piece.offset - origin, piece.size));
        let sum = runs()
            .fold(0usize, |sum, (offset, size)| sum.wrapping_mul(31) ^ offset as usize ^ size);
        let Ok(mut known) = KNOWN[sum % KNOWN.len()].try_lock() else { return form() };
        match &*known {
            Some((record, isa, piece)) if *isa == self.isa && runs().eq(record.iter().copied()) => {
                piece
            }
            _ => &known.insert((runs().collect(), self.isa, form().moved(origin.wrapping_neg()))).2,
        }
        .clone()
        .moved(origin)
    }

    /// The most regular form of `pieces`, whose touching runs are merged.
    fn factor(&self, pieces: &[Piece]) -> Piece {
        if let [only] = pieces {
            return only.clone();
        }
        match self.repetition(pieces) {
            Some((repeated, covered)) if covered == pieces.len() => repeated,
            _ => (self.indexed(pieces).or_else(|| self.ragged(pieces)))
                .or_else(|| self.cut_evenly(pieces))
                .unwrap_or_else(|| self.list(pieces)),
        }
    }

    /// The longest prefix of `pieces` that is their pattern at a constant stride, and its length.
    fn repetition(&self, pieces: &[Piece]) -> Option<(Piece, usize)> {
        let last = pieces.len().checked_sub(1).filter(|&last| last > 0)?;
        let step = |i: usize| pieces[i + 1].offset - pieces[i].offset;
        let period =
            shortest_period(last, |i, j| step(i) == step(j) && pieces[i].is_like(&pieces[j]));
        let count = (last + usize::from(pieces[last].is_like(&pieces[last % period]))) / period;
        (count >= RAGGED_REPEATS || count * period == pieces.len()).then(|| {
            let stride = pieces[period].offset - pieces[0].offset;
            (self.repeat(count, stride, self.factor(&pieces[..period])), count * period)
        })
    }

    /// A repetition with odd ends, such as records leave when each touches the next.
    fn ragged(&self, pieces: &[Piece]) -> Option<Piece> {
        let rest = pieces.get(1..).filter(|_| pieces.len() > RECORD_RUNS)?;
        let (repeated, covered) = self.repetition(rest)?;
        Some(self.list(&[&[pieces[0].clone(), repeated], &pieces[1 + covered..]].concat()))
    }

    /// One item, of one or a few pieces, at irregular places.
    fn indexed(&self, pieces: &[Piece]) -> Option<Piece> {
        let repeats_every = |width: usize| {
            let (first, rest) = pieces.split_at(width);
            let same = |item: &[Piece]| {
                let shift = item[0].offset - first[0].offset;
                item.iter().zip(first).all(|(piece, model)| {
                    piece.offset - model.offset == shift && piece.is_like(model)
                })
            };
            pieces.len().is_multiple_of(width) && rest.chunks(width).all(same)
        };
        let width = (1..=RECORD_RUNS.min(pieces.len() / 2)).find(|&width| repeats_every(width))?;
        let starts = pieces.iter().step_by(width).map(|piece| piece.offset);
        self.placed(pieces[0].offset, starts, pieces.len() / width, || {
            self.factor(&pieces[..width])
        })
    }

    /// Runs of a few small multiples of one length, cut to that length. An index list has these
    /// wherever it names neighbours.
    fn cut_evenly(&self, pieces: &[Piece]) -> Option<Piece> {
        let sizes = || pieces.iter().map(|piece| piece.size);
        let unit = sizes().min().filter(|_| pieces.len() >= CUT_RUNS)?;
        let count = sizes().sum::<usize>() / unit;
        let is_cuttable = |piece: &Piece| piece.nested.is_none() && piece.size.is_multiple_of(unit);
        if count > CUT_FACTOR * pieces.len() || !pieces.iter().all(is_cuttable) {
            return None;
        }
        let starts = pieces.iter().flat_map(|&Piece { offset, size, .. }| {
            (0..size / unit).map(move |index| offset + (index * unit) as isize)
        });
        self.placed(pieces[0].offset, starts, count, || Piece::run(0, unit))
    }

    /// An item at each of `count` starts, the first of which is `origin`, unless they lie too far apart.
    fn placed(
        &self,
        origin: isize,
        starts: impl Iterator<Item = isize>,
        count: usize,
        item: impl FnOnce() -> Piece,
    ) -> Option<Piece> {
        let (mut offsets, mut fits) = (Vec::with_capacity(count), true);
        starts.for_each(|start| {
            fits &= i32::try_from(start - origin).is_ok();
            offsets.push((start - origin) as i32);
        });
        let item = self.layout_of(fits.then(item)?);
        Some(self.nest(origin, count * item.size, Shape::Indexed { offsets: offsets.into(), item }))
    }

    fn list(&self, pieces: &[Piece]) -> Piece {
        let (origin, mut end) = (pieces[0].offset, 0);
        let parts = pieces.iter().map(|piece| {
            end += piece.size;
            Part { offset: piece.offset - origin, end, nested: piece.nested.clone() }
        });
        let shape = Shape::List(parts.collect());
        self.nest(origin, end, shape)
    }
}
