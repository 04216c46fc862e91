//! The size, bounds and alignment of a typemap.

use crate::constructor::{Block, Expansion, List};
use crate::{Constructor, Datatype, Predefined};

/// What set a bound. A later variant overrides an earlier one, wherever the two lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Nothing,
    Entries,
    Marker,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub at: isize,
    source: Source,
}

impl Bound {
    const UNSET: Self = Self { at: 0, source: Source::Nothing };

    const fn entries(at: usize) -> Self {
        Self { at: at as isize, source: Source::Entries }
    }

    const fn marker(at: isize) -> Self {
        Self { at, source: Source::Marker }
    }

    /// Takes in `other`, moved by `shift`; `outermost` picks between equals.
    #[inline(always)]
    fn include(
        &mut self,
        other: Self,
        shift: isize,
        outermost: impl Fn(isize, isize) -> isize,
    ) -> Option<()> {
        if other.source == self.source && other.source != Source::Nothing {
            self.at = outermost(self.at, other.at.checked_add(shift)?);
        } else if other.source > self.source {
            *self = Self { at: other.at.checked_add(shift)?, ..other };
        }
        Some(())
    }
}

/// Copies of one type, and the range of their origins. A long list is summed up in this form,
/// which is much quicker than taking in the bounds of each block.
#[derive(Clone, Copy)]
struct Copies {
    /// It stops at the largest number, which is too many of anything but empty elements.
    count: usize,
    lowest: isize,
    highest: isize,
}

impl Copies {
    const NONE: Self = Self { count: 0, lowest: isize::MAX, highest: isize::MIN };

    /// `count` copies, and at least one, from `offset` on and `stride` apart.
    #[inline(always)]
    fn row(offset: isize, count: usize, stride: isize) -> Option<Self> {
        let last = offset.checked_add(isize::try_from(count - 1).ok()?.checked_mul(stride)?)?;
        Some(Self { count, lowest: offset.min(last), highest: offset.max(last) })
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            lowest: self.lowest.min(other.lowest),
            highest: self.highest.max(other.highest),
        }
    }

    /// All of these at each origin of `other`.
    #[inline(always)]
    fn at_each(self, other: Self) -> Option<Self> {
        Some(Self {
            count: self.count.saturating_mul(other.count),
            lowest: self.lowest.checked_add(other.lowest)?,
            highest: self.highest.checked_add(other.highest)?,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub size: usize,
    /// The size in external32.
    pub external_size: usize,
    /// The number of basic elements.
    pub entries: usize,
    pub alignment: usize,
    pub lower: Bound,
    pub upper: Bound,
    pub true_lower: Bound,
    pub true_upper: Bound,
}

impl Bounds {
    const EMPTY: Self = Self {
        size: 0,
        external_size: 0,
        entries: 0,
        alignment: 1,
        lower: Bound::UNSET,
        upper: Bound::UNSET,
        true_lower: Bound::UNSET,
        true_upper: Bound::UNSET,
    };

    pub const fn of_predefined(predefined: Predefined) -> Self {
        let (entries, end) = match (predefined, predefined.pair()) {
            (Predefined::Lb, _) => {
                return Self { lower: Bound::marker(0), ..Self::EMPTY };
            }
            (Predefined::Ub, _) => {
                return Self { upper: Bound::marker(0), ..Self::EMPTY };
            }
            (_, Some((value, index))) => (2, value.index_offset(index) + index.size()),
            (_, None) => (1, predefined.size()),
        };
        Self {
            size: predefined.size(),
            external_size: predefined.external_size(),
            entries,
            alignment: predefined.alignment(),
            lower: Bound::entries(0),
            upper: Bound::entries(end.next_multiple_of(predefined.alignment())),
            true_lower: Bound::entries(0),
            true_upper: Bound::entries(end),
        }
    }

    /// Those of a type that has no expansion, or `None` if they overflow.
    #[inline(always)]
    pub fn of_constructor(constructor: &Constructor) -> Option<Self> {
        let mut bounds = Self::EMPTY;
        match (constructor, constructor.as_list()) {
            (_, Some(list)) => bounds.include_list(list)?,
            (Constructor::Struct { lengths, displacements, elements }, _) => {
                for ((&length, &offset), element) in lengths.iter().zip(displacements).zip(elements)
                {
                    bounds.include_block(Block::single(offset, length, element))?;
                }
                bounds.pad()?;
            }
            (&Constructor::Resized { lower, extent, ref element }, _) => {
                bounds = *element.bounds();
                bounds.resize(lower, extent)?;
            }
            _ => bounds.include_block(constructor.block(0)?)?,
        }
        bounds.checked()
    }

    pub fn of_expansion(expansion: &Expansion) -> Option<Self> {
        let mut bounds = Self::EMPTY;
        bounds.include_block(expansion.block())?;
        expansion.extent.map_or(Some(()), |extent| bounds.resize(0, extent))?;
        bounds.checked()
    }

    #[inline(never)]
    fn include_list(&mut self, list: List<'_>) -> Option<()> {
        let (mut all, extent) = (Copies::NONE, list.element.extent());
        for (length, displacement) in list.entries().filter(|&(length, _)| length > 0) {
            all = all.and(Copies::row(displacement.checked_mul(list.unit)?, length, extent)?);
        }
        if all.count == 0 { Some(()) } else { self.include(list.element, all) }
    }

    #[inline(always)]
    fn include_block(
        &mut self,
        Block { offset, count, stride, length, element }: Block<'_>,
    ) -> Option<()> {
        if count == 0 || length == 0 {
            return Some(());
        }
        let group = Copies::row(offset, length, element.extent())?;
        self.include(element, group.at_each(Copies::row(0, count, stride)?)?)
    }

    #[inline(always)]
    fn include(
        &mut self,
        element: &Datatype,
        Copies { count, lowest, highest }: Copies,
    ) -> Option<()> {
        let inner = element.bounds();
        self.lower.include(inner.lower, lowest, isize::min)?;
        self.upper.include(inner.upper, highest, isize::max)?;
        self.true_lower.include(inner.true_lower, lowest, isize::min)?;
        self.true_upper.include(inner.true_upper, highest, isize::max)?;
        self.alignment = self.alignment.max(inner.alignment);

        let add = |total: usize, each: usize| count.checked_mul(each)?.checked_add(total);
        self.size = add(self.size, inner.size)?;
        self.external_size = add(self.external_size, inner.external_size)?;
        self.entries = add(self.entries, inner.entries)?;
        Some(())
    }

    fn resize(&mut self, lower: isize, extent: isize) -> Option<()> {
        self.lower = Bound::marker(lower);
        self.upper = Bound::marker(lower.checked_add(extent)?);
        Some(())
    }

    /// Rounds the extent up to the alignment, unless the upper bound is explicit.
    fn pad(&mut self) -> Option<()> {
        if self.upper.source == Source::Entries {
            // The alignment is a power of two.
            let padding = self.lower.at.wrapping_sub(self.upper.at) as usize & (self.alignment - 1);
            self.upper.at = self.upper.at.checked_add_unsigned(padding)?;
        }
        Some(())
    }

    /// The same, if the sizes and both extents fit in an address.
    #[inline(always)]
    fn checked(self) -> Option<Self> {
        isize::try_from(self.size | self.external_size | self.entries).ok()?;
        self.upper.at.checked_sub(self.lower.at)?;
        self.true_upper.at.checked_sub(self.true_lower.at).map(|_| self)
    }

    pub const fn extent(&self) -> isize {
        self.upper.at - self.lower.at
    }

    pub const fn true_extent(&self) -> isize {
        self.true_upper.at - self.true_lower.at
    }

    /// The least count whose size, true bounds or true extent overflow an address.
    pub const fn count_limit(&self) -> usize {
        const fn least(a: usize, b: usize) -> usize {
            if a < b { a } else { b }
        }
        let Some(by_size) = (isize::MAX as usize).checked_div(self.size) else { return usize::MAX };
        let to_edge = match self.extent() {
            0.. => isize::MAX.abs_diff(self.true_upper.at),
            _ => isize::MIN.abs_diff(self.true_lower.at),
        };
        match least(to_edge, (isize::MAX - self.true_extent()) as usize)
            .checked_div(self.extent().unsigned_abs())
        {
            Some(steps) => least(by_size, steps + 1) + 1,
            None => by_size + 1,
        }
    }
}
