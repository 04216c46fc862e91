//! What the shims of `libmpifort` are made of. Each shim converts gfortran's arguments and calls
//! one C procedure; `xtask/src/fortran` writes them from the prototypes of those procedures.
//!
//! Every unsafe function here requires the same: that its arguments are as gfortran passes them to
//! a procedure with the standard's interface.

#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn)]

pub mod argument;
pub mod attributes;
pub mod callbacks;
mod constants;
mod contract;
mod library;
mod procedures;
pub mod sections;
pub mod sentinels;
pub mod text;

#[cfg(shims)]
mod shims {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    use crate::argument::{Argument, Pointer};
    use crate::constants::MPI_UNDEFINED;
    use crate::contract::{Owner, Usage};
    use crate::sections::{Buffer, Procedure};
    use crate::sentinels::{F08, F90};
    use crate::text::{ArgumentLists, Text, TextOut, Words};
    use crate::{attributes, callbacks};

    include!(env!("TUTTI_SHIMS"));
}
