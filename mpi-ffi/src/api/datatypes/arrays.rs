//! Subarrays and distributed arrays.

use mpi_core::datatype::{Constructor, Dimension, Distribution, Order, Section};

use super::{checked_lengths, create, lengths, not_negative};
use crate::api::prelude::*;

pub(super) const ORDERS: [(c_int, Order); 2] =
    [(MPI_ORDER_C, Order::C), (MPI_ORDER_FORTRAN, Order::Fortran)];

pub(super) const DISTRIBUTIONS: [(c_int, Distribution); 3] = [
    (MPI_DISTRIBUTE_BLOCK, Distribution::Block),
    (MPI_DISTRIBUTE_CYCLIC, Distribution::Cyclic),
    (MPI_DISTRIBUTE_NONE, Distribution::None),
];

/// What `constant` stands for in `table`, whose constants' names start with `prefix`.
pub(super) fn meaning<T: Copy>(table: &[(c_int, T)], constant: c_int, prefix: &str) -> Result<T> {
    let entry = table.iter().find(|(known, _)| *known == constant);
    let problem =
        || Error::new(ErrorClass::Arg, format_args!("{constant} is not an {prefix} constant"));
    entry.map(|(_, meaning)| *meaning).ok_or_else(problem)
}

#[procedure(large_count)]
fn type_create_subarray(
    ndims: c_int,
    array_of_sizes: Counts,
    array_of_subsizes: Counts,
    array_of_starts: Counts,
    order: c_int,
    oldtype: &Datatype,
    newtype: Out<Datatype>,
) -> Result<()> {
    let ndims = not_negative(ndims, "ndims")?;
    let sizes = checked_lengths(&array_of_sizes, ndims, "array_of_sizes")?;
    let subsizes = checked_lengths(&array_of_subsizes, ndims, "array_of_subsizes")?;
    let starts = checked_lengths(&array_of_starts, ndims, "array_of_starts")?;
    let sections = (0..ndims)
        .map(|axis| [sizes, starts, subsizes].map(|array| array.at(axis) as usize))
        .map(|[size, start, length]| Section { size, start, length })
        .collect();
    let (order, element) = (meaning(&ORDERS, order, "MPI_ORDER_")?, oldtype.clone());
    create(
        Constructor::Subarray { sections, order, element },
        matches!(array_of_sizes, WideArray::Wide(_)),
        newtype,
    )
}

#[procedure(large_count)]
fn type_create_darray(
    size: c_int,
    rank: c_int,
    ndims: c_int,
    array_of_gsizes: Counts,
    array_of_distribs: Array<c_int>,
    array_of_dargs: Array<c_int>,
    array_of_psizes: Array<c_int>,
    order: c_int,
    oldtype: &Datatype,
    newtype: Out<Datatype>,
) -> Result<()> {
    let ndims = not_negative(ndims, "ndims")?;
    let sizes = lengths(array_of_gsizes, ndims, "array_of_gsizes")?;
    let grid = lengths(WideArray::Narrow(array_of_psizes), ndims, "array_of_psizes")?;
    if grid.iter().try_fold(1, |all: usize, &each| all.checked_mul(each))
        != Some(not_negative(size, "size")?)
    {
        return Err(Error::new(
            ErrorClass::Arg,
            format_args!("the grid {grid:?} does not have `size` ({size}) processes"),
        ));
    }
    if !(0..size).contains(&rank) {
        return Err(Error::new(
            ErrorClass::Rank,
            format_args!("rank {rank} is not among the {size} processes"),
        ));
    }
    let (distributions, blocks) = (array_of_distribs.get(ndims)?, array_of_dargs.get(ndims)?);
    let dimension = |axis: usize| {
        let distribution = meaning(&DISTRIBUTIONS, distributions[axis], "MPI_DISTRIBUTE_")?;
        let block = (blocks[axis] != MPI_DISTRIBUTE_DFLT_DARG).then_some(blocks[axis] as isize);
        Ok(Dimension { size: sizes[axis], distribution, block, processes: grid[axis] })
    };
    let dimensions = (0..ndims).map(dimension).collect::<Result<_>>()?;
    let (rank, order, element) =
        (rank as usize, meaning(&ORDERS, order, "MPI_ORDER_")?, oldtype.clone());
    create(
        Constructor::Darray { rank, dimensions, order, element },
        matches!(array_of_gsizes, WideArray::Wide(_)),
        newtype,
    )
}
