//! What `libmpi` exports for this library. None of it is a procedure that profilers see.

use std::ffi::c_int;
use std::sync::atomic::AtomicPtr;

use crate::argument::Pointer;
use crate::contract::Call;

unsafe extern "C" {
    /// The address of a copy of the words. Attributes and keys that are given it hold it too, and
    /// it lasts until the last holder has released it.
    pub safe fn MPIR_Fortran_keep(words: &[i64; 3], holders: usize) -> Pointer;

    /// Gives up one hold.
    pub safe fn MPIR_Fortran_release(address: Pointer);

    /// The first word that is kept at an address, or else the address itself.
    pub safe fn MPIR_Fortran_integer(value: Pointer) -> i64;

    /// Whether `comm` is valid, and this process is its rank `root`.
    pub safe fn MPIR_Fortran_is_root(comm: c_int, root: c_int) -> bool;

    /// Stands in for the call's sections, lets it proceed, and sees that they get the results.
    pub fn MPIR_Fortran_call(call: &Call) -> c_int;

    pub safe static MPI_UNWEIGHTED: &'static c_int;
    pub safe static MPI_WEIGHTS_EMPTY: &'static c_int;
    pub safe static MPI_F_STATUS_IGNORE: AtomicPtr<c_int>;
    pub safe static MPI_F_STATUSES_IGNORE: AtomicPtr<c_int>;
    pub safe static MPI_F08_STATUS_IGNORE: AtomicPtr<c_int>;
    pub safe static MPI_F08_STATUSES_IGNORE: AtomicPtr<c_int>;
}
