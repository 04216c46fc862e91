//! Brings the blocks of a type into normal form.
//!
//! Touching runs merge, nested strides that line up fuse, and lists give up whatever regularity
//! they have: a stride, or one item at irregular places.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::period::shortest_period;
use super::{Compiled, Layout, Part, RECORD_RUNS, Shape};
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

pub(super) struct Normalizer {
    pub isa: Isa,
}

impl Normalizer {
    pub fn compile(&self, datatype: &Datatype) -> Compiled {
        let whole = if datatype.as_basic().is_some() || datatype.size() == 0 {
            Piece::run(0, datatype.size())
        } else {
            // Blocks of one length share a layout, which saves memory and makes them quick to compare.
            let mut groups = BTreeMap::new();
            let is_sole = datatype.block(1).is_none();
            let mut pieces =
                datatype.blocks().map(|Block { offset, count, stride, length, element }| {
                    let group = match element.compiled() {
                        Compiled { offset, layout }
                            if layout.is_run() && element.extent() == layout.size as isize =>
                        {
                            Piece::run(*offset, length * layout.size)
                        }
                        Compiled { offset, layout } => {
                            let nested = (!layout.is_run()).then(|| layout.clone());
                            let repeat = || {
                                self.repeat(
                                    length,
                                    element.extent(),
                                    Piece { offset: 0, size: layout.size, nested },
                                )
                            };
                            let key = (Arc::as_ptr(layout), length, element.extent());
                            match is_sole || length == 1 {
                                true => repeat(),
                                false => groups.entry(key).or_insert_with(repeat).clone(),
                            }
                            .moved(*offset)
                        }
                    };
                    if count == 1 { group } else { self.repeat(count, stride, group) }.moved(offset)
                });
            match is_sole {
                true => pieces.next().expect("a block holds the data"),
                false => self.concatenate(pieces.collect()),
            }
        };
        Compiled { offset: whole.offset, layout: self.layout_of(whole) }
    }

    fn layout_of(&self, piece: Piece) -> Arc<Layout> {
        piece.nested.unwrap_or_else(|| Layout::new(piece.size, Shape::Run, self.isa))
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
        self.factor(&pieces)
    }

    /// The most regular form of `pieces`, whose touching runs are merged.
    fn factor(&self, pieces: &[Piece]) -> Piece {
        if let [only] = pieces {
            return only.clone();
        }
        match self.repetition(pieces) {
            Some((repeated, covered)) if covered == pieces.len() => repeated,
            _ => (self.indexed(pieces).or_else(|| self.ragged(pieces)))
                .or_else(|| self.indexed(&cut_evenly(pieces)?))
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
        let (repeated, covered) =
            self.repetition(&pieces[1..]).filter(|_| pieces.len() > RECORD_RUNS)?;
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
        let origin = pieces[0].offset;
        let offsets = pieces.iter().step_by(width).map(|piece| piece.offset - origin);
        let fits = offsets.clone().all(|offset| i32::try_from(offset).is_ok());
        let offsets: Box<[i32]> = fits.then(|| offsets.map(|offset| offset as i32).collect())?;
        let item = self.layout_of(self.factor(&pieces[..width]));
        Some(self.nest(origin, offsets.len() * item.size, Shape::Indexed { offsets, item }))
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

/// Runs of a few small multiples of one length, cut to that length. An index list has these
/// wherever it names neighbours.
fn cut_evenly(pieces: &[Piece]) -> Option<Vec<Piece>> {
    let unit = pieces.iter().map(|piece| piece.size).min().filter(|_| pieces.len() >= CUT_RUNS)?;
    let cuttable =
        pieces.iter().all(|piece| piece.nested.is_none() && piece.size.is_multiple_of(unit));
    let count = pieces.iter().map(|piece| piece.size).sum::<usize>() / unit;
    (cuttable && count <= CUT_FACTOR * pieces.len()).then(|| {
        let cut = |&Piece { offset, size, .. }: &Piece| {
            (0..size).step_by(unit).map(move |at| Piece::run(offset + at as isize, unit))
        };
        pieces.iter().flat_map(cut).collect()
    })
}
