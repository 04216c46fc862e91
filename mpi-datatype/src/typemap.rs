//! Questions about the basic elements of a type, in their order.

use crate::bounds::Bounds;
use crate::constructor::Block;
use crate::{Datatype, Predefined, Result};

/// Consecutive values of one basic type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Where the first lies, in bytes from the origin.
    pub offset: isize,
    /// Their type, which is never a pair.
    pub basic: Predefined,
    /// How many there are.
    pub count: usize,
}

/// The iterator of [`Datatype::runs`].
pub struct Runs<'a> {
    /// The blocks that are being walked, outermost first.
    open: Vec<Walk<'a>>,
}

struct Walk<'a> {
    /// The type that the block belongs to, where that lies, and the index of its next block.
    owner: Option<(&'a Datatype, isize, usize)>,
    /// Its offset counts from the origin of the whole buffer.
    block: Block<'a>,
    group: usize,
    element: usize,
}

impl<'a> Runs<'a> {
    /// Opens the first block of `owner` that has data, from `index` on.
    fn open(&mut self, owner: &'a Datatype, origin: isize, index: usize) {
        let mut blocks = (index..).map_while(|i| Some((i, owner.block(i)?)));
        if let Some((i, block)) = blocks.find(|(_, block)| block.has_data()) {
            let block = Block { offset: origin.wrapping_add(block.offset), ..block };
            self.open.push(Walk {
                owner: Some((owner, origin, i + 1)),
                block,
                group: 0,
                element: 0,
            });
        }
    }
}

impl Iterator for Runs<'_> {
    type Item = Run;

    fn next(&mut self) -> Option<Run> {
        loop {
            let walk = self.open.last_mut()?;
            let Block { offset, count, stride, length, element } = walk.block;
            if walk.group == count {
                if let Some((owner, origin, next)) = self.open.pop()?.owner {
                    self.open(owner, origin, next);
                }
                continue;
            }
            let offset = offset.wrapping_add(stride.wrapping_mul(walk.group as isize));
            if let Some(basic) = element.as_basic() {
                walk.group += 1;
                return Some(Run { offset, basic, count: length });
            }
            let origin = offset.wrapping_add(element.extent().wrapping_mul(walk.element as isize));
            walk.element += 1;
            if walk.element == length {
                (walk.group, walk.element) = (walk.group + 1, 0);
            }
            self.open(element, origin, 0);
        }
    }
}

impl Datatype {
    /// Which predefined type it is, unless that is a pair.
    pub(crate) fn as_basic(&self) -> Option<Predefined> {
        self.as_predefined().filter(|predefined| predefined.pair().is_none())
    }

    /// The typemap of `count` elements, in order. Neighbouring runs are not merged.
    pub fn runs(&self, count: usize) -> Result<Runs<'_>> {
        self.packed_size(count)?;
        let block = Some(Block::single(0, count, self)).filter(Block::has_data);
        Ok(Runs {
            open: block
                .map(|block| Walk { owner: None, block, group: 0, element: 0 })
                .into_iter()
                .collect(),
        })
    }

    /// How many whole elements `bytes` of packed data hold, or `None` if they end within one.
    #[inline]
    pub fn count_in(&self, bytes: usize) -> Option<usize> {
        match self.size() {
            0 => (bytes == 0).then_some(0),
            size => bytes.is_multiple_of(size).then(|| bytes / size),
        }
    }

    /// How many basic elements `bytes` of packed data hold, or `None` if they end within one.
    pub fn basic_elements_in(&self, bytes: usize) -> Option<usize> {
        self.convert(bytes, |bounds| bounds.size, |bounds| bounds.entries)
    }

    /// The packed bytes of the first `count` basic elements, or `None` if the type is empty or
    /// the answer overflows.
    pub fn size_of_basic_elements(&self, count: usize) -> Option<usize> {
        self.convert(count, |bounds| bounds.entries, |bounds| bounds.size)
    }

    /// Measures with `to` the prefix of repeated typemaps that measures `amount` with `from`.
    fn convert(
        &self,
        amount: usize,
        from: fn(&Bounds) -> usize,
        to: fn(&Bounds) -> usize,
    ) -> Option<usize> {
        let mut total = 0usize;
        self.walk_prefix(amount, from, |element, count| {
            total = total.checked_add(count.checked_mul(to(element.bounds()))?)?;
            Some(())
        })?;
        Some(total)
    }

    /// Shows `visit` the whole elements, and their counts, that make up the prefix of repeated
    /// typemaps that measures `amount` with `from`. Fails if that ends within a basic element.
    pub(crate) fn walk_prefix(
        &self,
        amount: usize,
        from: fn(&Bounds) -> usize,
        mut visit: impl FnMut(&Self, usize) -> Option<()>,
    ) -> Option<()> {
        let mut left = amount;
        let mut take = |element: &Datatype, most: usize, left: &mut usize| {
            let whole = left.checked_div(from(element.bounds()))?.min(most);
            *left -= whole * from(element.bounds());
            visit(element, whole)?;
            Some(whole < most)
        };
        let mut partial = self;
        if left > 0 {
            take(self, usize::MAX, &mut left)?;
        }
        'descend: while left > 0 {
            for block in partial.blocks() {
                if take(block.element, block.count * block.length, &mut left)? {
                    partial = block.element;
                    continue 'descend;
                }
            }
            return None;
        }
        Some(())
    }
}
