//! Subarrays and distributed arrays, in terms of the simpler constructors.

use std::ops::Range;

use crate::constructor::Expansion;
use crate::error::{Error, Result, product, require};
use crate::{Constructor, Datatype};

/// Which index of an array varies fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last.
    C,
    /// The first.
    Fortran,
}

/// One dimension of a subarray.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// The length of the whole array.
    pub size: usize,
    /// The first index taken.
    pub start: usize,
    /// How many are taken.
    pub length: usize,
}

impl Section {
    /// The indices `range` of a dimension of `size`.
    pub fn new(range: Range<usize>, size: usize) -> Self {
        Self { size, start: range.start, length: range.len() }
    }
}

/// How one dimension is dealt out to processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// One block each; by default, the shortest that covers the dimension.
    Block,
    /// Blocks in turn; by default, of one element.
    Cyclic,
    /// Not at all.
    None,
}

/// One dimension of a distributed array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// The length of the whole array.
    pub size: usize,
    /// How it is dealt out.
    pub distribution: Distribution,
    /// The length of a block, or `None` for the default. [`Distribution::None`] ignores it.
    pub block: Option<isize>,
    /// The length of the grid of processes.
    pub processes: usize,
}

/// The dimensions of an array, from the fastest to the slowest.
fn axes(dimensions: usize, order: Order) -> Result<impl Iterator<Item = usize>> {
    require!(dimensions > 0, "an array needs at least one dimension");
    Ok((0..dimensions)
        .map(move |step| if order == Order::C { dimensions - 1 - step } else { step }))
}

/// Makes a type only for each dimension that spreads the data out.
#[inline(never)]
pub(crate) fn subarray(
    sections: &[Section],
    order: Order,
    element: &Datatype,
) -> Result<Expansion> {
    let (mut offset, mut stride) = (0isize, element.extent());
    // The dimensions so far hold `row` consecutive copies of `inner`.
    let (mut inner, mut row, mut is_whole) = (element.clone(), 1usize, true);
    for axis in axes(sections.len(), order)? {
        let Section { size, start, length } = sections[axis];
        require!(
            length <= size && start <= size - length,
            "in dimension {axis}, {length} elements from index {start} do not fit in the array's {size}"
        );
        if is_whole {
            (row, is_whole) = (row.checked_mul(length).ok_or(Error::Overflow)?, length == size);
        } else if length != 1 {
            inner = Datatype::new(Constructor::Hvector {
                count: length,
                length: row,
                stride,
                element: inner,
            })?;
            row = 1;
        }
        offset = offset.checked_add(product(start, stride)?).ok_or(Error::Overflow)?;
        stride = product(size, stride)?;
    }
    if row != 1 {
        inner = Datatype::new(Constructor::Contiguous { count: row, element: inner })?;
    }
    Ok(Expansion { inner, offset, extent: Some(stride) })
}

#[inline(never)]
pub(crate) fn darray(
    rank: usize,
    dimensions: &[Dimension],
    order: Order,
    element: &Datatype,
) -> Result<Datatype> {
    let mut coordinates = vec![0; dimensions.len()];
    let mut rest = rank;
    for (axis, dimension) in dimensions.iter().enumerate().rev() {
        require!(dimension.processes > 0, "the grid has no processes in dimension {axis}");
        (rest, coordinates[axis]) = (rest / dimension.processes, rest % dimension.processes);
    }
    require!(rest == 0, "rank {rank} is outside the grid of processes");
    // Each level has the extent of its whole dimension.
    axes(dimensions.len(), order)?.try_fold(element.clone(), |inner, axis| {
        let Dimension { size, processes, .. } = dimensions[axis];
        let block = block_length(axis, dimensions[axis])?;
        block_cyclic(size, block, processes, coordinates[axis], &inner)?
            .resized(0, product(size, inner.extent())?)
    })
}

/// Every distribution is cyclic, with blocks of this length.
fn block_length(
    axis: usize,
    Dimension { size, distribution, block, processes }: Dimension,
) -> Result<usize> {
    Ok(match (distribution, block) {
        (Distribution::None, _) => size.max(1),
        (Distribution::Block, None) => size.div_ceil(processes).max(1),
        (Distribution::Cyclic, None) => 1,
        (_, Some(block)) => {
            require!(block > 0, "the block length {block} in dimension {axis} is not positive");
            require!(
                distribution == Distribution::Cyclic || block as usize >= size.div_ceil(processes),
                "in dimension {axis}, {processes} blocks of {block} do not cover the array's {size}"
            );
            block as usize
        }
    })
}

/// The elements that one process owns: whole blocks, and perhaps the short one at the end.
fn block_cyclic(
    size: usize,
    block: usize,
    processes: usize,
    coordinate: usize,
    inner: &Datatype,
) -> Result<Datatype> {
    let bytes = |elements: usize| product(elements, inner.extent());
    let (whole, short) = (size / block, size % block);
    let owned = whole.saturating_sub(coordinate).div_ceil(processes);
    let stride = if owned > 1 { bytes(block * processes)? } else { 0 };
    let first = if owned > 0 { bytes(block * coordinate)? } else { 0 };
    let blocks = Datatype::hvector(owned, block, stride, inner)?;
    let short = if whole % processes == coordinate { short } else { 0 };
    Datatype::structure([(1, first, &blocks), (short, bytes(whole * block)?, inner)])
}
