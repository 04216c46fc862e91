//! The constructors that repeat and list blocks.

use mpi_core::datatype::Constructor;

use super::{create, lengths, not_negative};
use crate::api::prelude::*;

fn displacements(array: WideArray, count: usize) -> Result<Vec<isize>> {
    Ok(array.get(count)?.iter().map(|displacement| displacement as isize).collect())
}

#[procedure(large_count)]
fn type_contiguous(count: TwinCount, oldtype: &Datatype, newtype: Out<Datatype>) -> Result<()> {
    create(
        Constructor::Contiguous { count: count.value, element: oldtype.clone() },
        count.large,
        newtype,
    )
}

#[procedure(large_count)]
fn type_vector(
    count: TwinCount,
    blocklength: WideInt,
    stride: WideInt,
    oldtype: &Datatype,
    newtype: Out<Datatype>,
) -> Result<()> {
    let (length, stride) = (not_negative(blocklength.0, "blocklength")?, stride.0 as isize);
    create(
        Constructor::Vector { count: count.value, length, stride, element: oldtype.clone() },
        count.large,
        newtype,
    )
}

#[procedure(large_count)]
fn type_create_hvector(
    count: TwinCount,
    blocklength: WideInt,
    stride: WideAint,
    oldtype: &Datatype,
    newtype: Out<Datatype>,
) -> Result<()> {
    let (length, stride) = (not_negative(blocklength.0, "blocklength")?, stride.0 as isize);
    create(
        Constructor::Hvector { count: count.value, length, stride, element: oldtype.clone() },
        count.large,
        newtype,
    )
}

#[procedure(large_count)]
fn type_indexed(
    count: TwinCount,
    array_of_blocklengths: Counts,
    array_of_displacements: Counts,
    oldtype: &Datatype,
    newtype: Out<Datatype>,
) -> Result<()> {
    let lengths = lengths(array_of_blocklengths, count.value, "array_of_blocklengths")?;
    let displacements = displacements(array_of_displacements, count.value)?;
    create(
        Constructor::Indexed { lengths, displacements, element: oldtype.clone() },
        count.large,
        newtype,
    )
}

#[procedure(large_count)]
fn type_create_hindexed(
    count: TwinCount,
    array_of_blocklengths: Counts,
    array_of_displacements: ByteDisplacements,
    oldtype: &Datatype,
    newtype: Out<Datatype>,
) -> Result<()> {
    let lengths = lengths(array_of_blocklengths, count.value, "array_of_blocklengths")?;
    let displacements = displacements(array_of_displacements, count.value)?;
    create(
        Constructor::Hindexed { lengths, displacements, element: oldtype.clone() },
        count.large,
        newtype,
    )
}

#[procedure(large_count)]
fn type_create_indexed_block(
    count: TwinCount,
    blocklength: WideInt,
    array_of_displacements: Counts,
    oldtype: &Datatype,
    newtype: Out<Datatype>,
) -> Result<()> {
    let length = not_negative(blocklength.0, "blocklength")?;
    let displacements = displacements(array_of_displacements, count.value)?;
    create(
        Constructor::IndexedBlock { length, displacements, element: oldtype.clone() },
        count.large,
        newtype,
    )
}

#[procedure(large_count)]
fn type_create_hindexed_block(
    count: TwinCount,
    blocklength: WideInt,
    array_of_displacements: ByteDisplacements,
    oldtype: &Datatype,
    newtype: Out<Datatype>,
) -> Result<()> {
    let length = not_negative(blocklength.0, "blocklength")?;
    let displacements = displacements(array_of_displacements, count.value)?;
    create(
        Constructor::HindexedBlock { length, displacements, element: oldtype.clone() },
        count.large,
        newtype,
    )
}

#[procedure(large_count)]
fn type_create_struct(
    count: TwinCount,
    array_of_blocklengths: Counts,
    array_of_displacements: ByteDisplacements,
    array_of_types: Array<MPI_Datatype>,
    newtype: Out<Datatype>,
) -> Result<()> {
    let lengths = lengths(array_of_blocklengths, count.value, "array_of_blocklengths")?;
    let displacements = displacements(array_of_displacements, count.value)?;
    let mut elements = Vec::with_capacity(count.value);
    for &handle in array_of_types.get(count.value)? {
        elements.push(Datatype::from_handle(handle, "array_of_types")?.clone());
    }
    create(Constructor::Struct { lengths, displacements, elements }, count.large, newtype)
}

fn resized(oldtype: &Datatype, lb: i64, extent: i64) -> Constructor {
    Constructor::Resized { lower: lb as isize, extent: extent as isize, element: oldtype.clone() }
}

#[procedure]
fn type_create_resized(
    oldtype: &Datatype,
    lb: MPI_Aint,
    extent: MPI_Aint,
    newtype: Out<Datatype>,
) -> Result<()> {
    create(resized(oldtype, lb, extent), false, newtype)
}

#[procedure]
fn type_create_resized_c(
    oldtype: &Datatype,
    lb: MPI_Count,
    extent: MPI_Count,
    newtype: Out<Datatype>,
) -> Result<()> {
    create(resized(oldtype, lb, extent), true, newtype)
}

/// The names of MPI-1.
#[cfg(abi = "mpich")]
mod removed {
    use super::*;

    #[procedure]
    fn type_hvector(
        count: TwinCount,
        blocklength: WideInt,
        stride: WideAint,
        oldtype: &Datatype,
        newtype: Out<Datatype>,
    ) -> Result<()> {
        type_create_hvector(count, blocklength, stride, oldtype, newtype)
    }

    #[procedure]
    fn type_hindexed(
        count: TwinCount,
        #[c("int $[]")] lengths: Counts,
        #[c("MPI_Aint $[]")] displacements: ByteDisplacements,
        oldtype: &Datatype,
        newtype: Out<Datatype>,
    ) -> Result<()> {
        type_create_hindexed(count, lengths, displacements, oldtype, newtype)
    }

    #[procedure]
    fn type_struct(
        count: TwinCount,
        #[c("int $[]")] lengths: Counts,
        #[c("MPI_Aint $[]")] displacements: ByteDisplacements,
        #[c("MPI_Datatype $[]")] types: Array<MPI_Datatype>,
        newtype: Out<Datatype>,
    ) -> Result<()> {
        type_create_struct(count, lengths, displacements, types, newtype)
    }
}
