//! The normal form of a typemap: runs of bytes, without their types or how they were described.

mod normalize;
mod period;
mod strips;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::copy::{Offsets, Plan, Shortcut, Stride};
use crate::{Datatype, Isa};
use normalize::Normalizer;
pub use strips::{Strip, Strips, Succession};

/// A layout of at most this many runs is a record: it is spelt out wherever it occurs, and has a
/// [`Plan`] for copying many of it.
pub(crate) const RECORD_RUNS: usize = 24;

/// The offset and length of each run of a record.
type Record = SmallVec<[(isize, usize); 8]>;

/// The layouts of runs up to this length are made once, and shared by all types.
const SHORT_RUN: usize = 128;

/// A row of at most this many blocks is copied as a record, without a loop of its own.
const SHORT_ROW: usize = 3;

/// Runs of bytes, in packing order. Offsets count from the first byte of the first run.
#[derive(Debug)]
pub(crate) struct Layout {
    pub size: usize,
    /// How many runs it has, if those that merely touch are counted apart.
    pub runs: usize,
    pub shape: Shape,
    pub isa: Isa,
    /// How to copy many of it, if it is a record or a row.
    pub plan: Option<Plan>,
    /// How to copy one of it, if that takes a single call.
    pub shortcut: Option<Shortcut>,
}

/// `Strided` and `Indexed` hold their item at least twice.
#[derive(Debug)]
pub(crate) enum Shape {
    Run,
    Strided { count: usize, stride: isize, item: Arc<Layout> },
    Indexed { offsets: Box<[i32]>, item: Arc<Layout> },
    List(Box<[Part]>),
}

/// A member of a list.
#[derive(Debug)]
pub(crate) struct Part {
    pub offset: isize,
    /// The packed bytes of the list, up to the end of this part.
    pub end: usize,
    /// `None` for a single run.
    pub nested: Option<Arc<Layout>>,
}

/// A layout, and where its first byte lies from the origin of an element.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub offset: isize,
    pub layout: Arc<Layout>,
}

/// Compiles a type whose parts are compiled, in time that follows its own blocks.
pub(crate) fn compile(datatype: &Datatype, isa: Isa) -> Compiled {
    Normalizer { isa }.compile(datatype)
}

impl Layout {
    fn new(size: usize, shape: Shape, isa: Isa) -> Arc<Self> {
        let runs = match &shape {
            Shape::Run => 1,
            Shape::Strided { count, item, .. } => count * item.runs,
            Shape::Indexed { offsets, item } => offsets.len() * item.runs,
            Shape::List(parts) => {
                parts.iter().map(|part| part.nested.as_ref().map_or(1, |nested| nested.runs)).sum()
            }
        };
        let mut shared = Arc::new(Self { size, runs, shape, isa, plan: None, shortcut: None });
        let layout = Arc::get_mut(&mut shared).expect("it is new");
        layout.plan = match &layout.shape {
            Shape::Strided { count, stride, item } if item.is_run() && *count > SHORT_ROW => {
                Plan::rows(*count, *stride, item.size)
            }
            _ => None,
        }
        .or_else(|| layout.record().filter(|_| size > 0).map(|runs| Plan::new(&runs, isa)));
        layout.shortcut = match &layout.shape {
            Shape::Strided { count, stride, item } => {
                item.plan.as_ref().and_then(|plan| plan.shortcut(Stride(*stride), *count))
            }
            Shape::Indexed { offsets, item } => item
                .plan
                .as_ref()
                .and_then(|plan| plan.shortcut(Offsets::new(offsets), offsets.len())),
            Shape::Run | Shape::List(_) => {
                layout.plan.as_ref().and_then(|plan| plan.shortcut(Stride(0), 1))
            }
        };
        shared
    }

    fn of_run(size: usize, isa: Isa) -> Arc<Self> {
        static SHORT: [OnceLock<Arc<Layout>>; SHORT_RUN + 1] = [const { OnceLock::new() }; _];
        let new = || Self::new(size, Shape::Run, isa);
        let shared = SHORT.get(size).map(|known| known.get_or_init(new));
        shared.filter(|shared| shared.isa == isa).map_or_else(new, Arc::clone)
    }

    pub fn is_run(&self) -> bool {
        matches!(self.shape, Shape::Run)
    }

    /// The offset and length of each run, if it is a record.
    fn record(&self) -> Option<Record> {
        (self.runs <= RECORD_RUNS).then(|| {
            let mut runs = Record::new();
            self.spell_out(0, &mut runs);
            runs
        })
    }

    fn spell_out(&self, origin: isize, runs: &mut Record) {
        let mut add =
            |offset: isize, size: usize, layout: Option<&Self>| match (layout, runs.last_mut()) {
                (Some(layout), _) if !layout.is_run() => layout.spell_out(origin + offset, runs),
                (_, Some((start, len))) if *start + *len as isize == origin + offset => {
                    *len += size
                }
                _ => runs.push((origin + offset, size)),
            };
        match &self.shape {
            Shape::Run => add(0, self.size, None),
            Shape::Strided { count, stride, item } => {
                (0..*count).for_each(|i| add(i as isize * stride, item.size, Some(item)))
            }
            Shape::Indexed { offsets, item } => {
                offsets.iter().for_each(|&at| add(at as isize, item.size, Some(item)))
            }
            Shape::List(parts) => {
                let mut start = 0;
                for part in parts {
                    add(part.offset, part.end - start, part.nested.as_deref());
                    start = part.end;
                }
            }
        }
    }

    /// Whether two layouts are known to be equal. Long lists are compared by identity, so that
    /// this takes bounded time.
    fn matches(&self, other: &Self) -> bool {
        if std::ptr::eq(self, other) || self.size != other.size {
            return self.size == other.size;
        }
        match (&self.shape, &other.shape) {
            (Shape::Run, Shape::Run) => true,
            (
                Shape::Strided { count, stride, item },
                Shape::Strided { count: n, stride: step, item: other },
            ) => (count, stride) == (n, step) && item.matches(other),
            _ => self.record().is_some_and(|record| Some(record) == other.record()),
        }
    }
}
