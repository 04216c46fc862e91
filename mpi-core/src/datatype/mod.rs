//! Datatypes are those of `mpi-datatype`. This adds what MPI keeps with them, and their error classes.

mod labels;
mod unnamed;

/// Only a glob leaves room for this crate's own derive macro of the same name.
mod element_trait {
    pub use mpi_datatype::Element;
}

pub use element_trait::*;
pub use labels::Labelled;
pub use mpi_datatype::{
    Constructor, Cursor, Datatype, Dimension, Distribution, Elements, Located, Order, Predefined,
    Section, TypeClass,
};
pub use mpi_datatype_derive::CoreElement as Element;
pub use unnamed::unnamed_predefined;

use crate::{Error, ErrorClass};

impl From<mpi_datatype::Error> for Error {
    #[cold]
    #[inline(never)]
    fn from(error: mpi_datatype::Error) -> Self {
        use mpi_datatype::Error::*;
        let class = match error {
            Uncommitted => ErrorClass::Type,
            CountOverflow(_) => ErrorClass::Count,
            PackedTooSmall { .. } => ErrorClass::Truncate,
            OutOfBounds { .. } => ErrorClass::Buffer,
            UndefinedOperation { .. } => ErrorClass::Op,
            _ => ErrorClass::Arg,
        };
        Self::new(class, error)
    }
}
