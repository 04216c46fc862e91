//! Committing, duplicating, naming and freeing, and the predefined types that are asked for.

use mpi_core::datatype::{TypeClass, unnamed_predefined};

use super::arrays::meaning;
use crate::api::prelude::*;

#[procedure]
fn type_commit(datatype: Freed<Datatype>) -> Result<()> {
    datatype.commit();
    Ok(())
}

#[procedure]
fn type_dup(oldtype: &Datatype, newtype: Out<Datatype>) -> Result<()> {
    newtype.set(oldtype.dup())?;
    let duplicate = Datatype::from_handle(newtype.get(), "newtype")?;
    oldtype.attributes().copy_to(oldtype, duplicate.attributes()).inspect_err(|_| {
        // The failure of the copy is the one to report.
        _ = duplicate.clear_attributes();
        withdraw_datatype(newtype.get());
        newtype.set_raw(MPI_DATATYPE_NULL);
    })
}

#[procedure]
fn type_free(datatype: Freed<Datatype>) -> Result<()> {
    datatype.check()?;
    if datatype.is_unnamed_predefined() {
        let problem = "`datatype` is a Fortran kind or a value and index, which cannot be freed";
        return Err(Error::new(ErrorClass::Type, problem));
    }
    datatype.clear_attributes()?;
    datatype.take().map(drop)
}

#[procedure]
fn type_set_name(datatype: &Datatype, type_name: Text<'_>) -> Result<()> {
    datatype.set_name(type_name.trim_end_matches(' '));
    Ok(())
}

#[procedure]
fn type_get_name(
    datatype: Option<&Datatype>,
    mut type_name: TextOut,
    resultlen: Out<c_int>,
) -> Result<()> {
    let name = datatype.map_or_else(|| MPI_Datatype::NULL_NAME.into(), Labelled::name);
    resultlen.set(type_name.set(&name, MPI_MAX_OBJECT_NAME)?)
}

fn defined(value: c_int) -> Option<c_int> {
    (value != MPI_UNDEFINED).then_some(value)
}

#[procedure]
fn type_create_f90_real(p: c_int, r: c_int, newtype: Out<Datatype>) -> Result<()> {
    newtype.set(unnamed_predefined(Datatype::fortran_real(defined(p), defined(r))?))
}

#[procedure]
fn type_create_f90_complex(p: c_int, r: c_int, newtype: Out<Datatype>) -> Result<()> {
    newtype.set(unnamed_predefined(Datatype::fortran_complex(defined(p), defined(r))?))
}

#[procedure]
fn type_create_f90_integer(r: c_int, newtype: Out<Datatype>) -> Result<()> {
    newtype.set(unnamed_predefined(Datatype::fortran_integer(r)?))
}

#[procedure]
fn type_match_size(typeclass: c_int, size: c_int, datatype: Out<Datatype>) -> Result<()> {
    let classes = [
        (MPI_TYPECLASS_INTEGER, TypeClass::Integer),
        (MPI_TYPECLASS_REAL, TypeClass::Real),
        (MPI_TYPECLASS_COMPLEX, TypeClass::Complex),
        (MPIX_TYPECLASS_LOGICAL, TypeClass::Logical),
    ];
    let class = meaning(&classes, typeclass, "MPI_TYPECLASS_")?;
    let matching = class.match_size(size as usize).map(Datatype::from);
    datatype.set(matching.ok_or_else(|| {
        Error::new(ErrorClass::Arg, format_args!("no {class:?} type has {size} bytes"))
    })?)
}

/// Gives only named pairs, as other libraries do: mpi4py fails on any other.
#[procedure]
fn type_get_value_index(
    value_type: &Datatype,
    index_type: &Datatype,
    pair_type: Out<Option<Datatype>>,
) -> Result<()> {
    let named = value_type.as_predefined().zip(index_type.as_predefined());
    pair_type.set(
        named
            .and_then(|(value, index)| Datatype::value_index(value, index).ok())
            .filter(|pair| pair.as_predefined().is_some()),
    )
}
