//! The procedures, by chapter of the standard.

mod attributes;
mod coll;
mod communicators;
mod conversions;
mod datatypes;
mod dynamic;
mod environment;
mod error_codes;
mod error_handlers;
#[cfg(abi = "mpich")]
mod extensions;
mod groups;
mod identity;
mod info;
mod io;
mod memory;
mod numbers;
mod operations;
mod p2p;
mod recovery;
mod rma;
mod sessions;
mod tool;
mod topologies;
mod versions;

/// What nearly every file of procedures needs.
mod prelude {
    pub use std::ffi::{c_char, c_int, c_void};

    pub use mpi_core::{
        Comm, Datatype, Error, ErrorClass, Info, Labelled, RecvBuffer, Request, Result, SendBuffer,
        Universe,
    };
    pub use mpi_ffi_macros::procedure;

    pub use crate::abi::*;
    pub use crate::args::*;
    pub use crate::objects::*;
}
