//! The C interface of MPI, compiled once for each ABI. It converts arguments and calls `mpi-core`.
//! `README.md` tells how to add a procedure.

pub mod abi;
mod api;
pub mod args;
pub mod errors;
mod explain;
mod fortran;
pub mod objects;
mod os;
pub mod runtime;

#[global_allocator]
static ALLOCATOR: mpi_core::Allocator = mpi_core::Allocator;
