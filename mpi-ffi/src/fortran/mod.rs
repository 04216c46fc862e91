//! What `libmpifort` needs beyond the C procedures. `fortran/src/library.rs` declares it.

#[cfg(abi = "mpich")]
mod contract;
#[cfg(abi = "mpich")]
mod exports;
pub mod kept;
#[cfg(abi = "mpich")]
mod shape;
#[cfg(abi = "mpich")]
mod stage;
