//! Datatypes. Their attributes are in `attributes.rs`, with those of other objects.

mod arrays;
mod constructors;
mod contents;
mod lifecycle;
mod packing;
mod sizes;

use mpi_core::datatype::Constructor;

use super::prelude::*;

/// Builds a type and gives it to C. `large` says that a large-count procedure asks for it.
fn create(constructor: Constructor, large: bool, newtype: Out<Datatype>) -> Result<()> {
    let datatype = Datatype::new(constructor)?;
    if large {
        datatype.set_large_counts(true);
    }
    newtype.set(datatype)
}

/// Checks a length, size or position, which unlike a count gives `MPI_ERR_ARG`.
#[inline]
fn not_negative(value: impl Into<i64>, name: &str) -> Result<usize> {
    let value = value.into();
    usize::try_from(value)
        .map_err(|_| Error::new(ErrorClass::Arg, format_args!("`{name}` is negative ({value})")))
}

/// The first `count` lengths, none of which may be negative.
#[inline]
fn checked_lengths<'a>(array: &'a Counts, count: usize, name: &str) -> Result<WideSlice<'a>> {
    let lengths = array.get(count)?;
    if lengths.iter().fold(0, |signs, length| signs | length) < 0 {
        for (index, length) in lengths.iter().enumerate().filter(|(_, length)| *length < 0) {
            not_negative(length, &format!("{name}[{index}]"))?;
        }
    }
    Ok(lengths)
}

/// A copy of the same.
fn lengths(array: Counts, count: usize, name: &str) -> Result<Vec<usize>> {
    Ok(checked_lengths(&array, count, name)?.iter().map(|length| length as usize).collect())
}
