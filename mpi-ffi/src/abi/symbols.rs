//! Constants that are numbers in the standard ABI, and symbols in MPICH's.

use std::ffi::c_int;

/// `MPI_UNWEIGHTED`
pub fn unweighted() -> *const c_int {
    #[cfg(abi = "mpich")]
    return mpich::MPI_UNWEIGHTED;
    #[cfg(abi = "standard")]
    return super::MPI_UNWEIGHTED as _;
}

/// `MPI_WEIGHTS_EMPTY`
pub fn weights_empty() -> *const c_int {
    #[cfg(abi = "mpich")]
    return mpich::MPI_WEIGHTS_EMPTY;
    #[cfg(abi = "standard")]
    return super::MPI_WEIGHTS_EMPTY as _;
}

/// `MPI_T_PVAR_ALL_HANDLES`
pub fn all_pvar_handles() -> usize {
    #[cfg(abi = "mpich")]
    return std::ptr::from_ref(mpich::MPI_T_PVAR_ALL_HANDLES).addr();
    #[cfg(abi = "standard")]
    return super::MPI_T_PVAR_ALL_HANDLES;
}

/// Whether a copy callback is a `MPI_…_DUP_FN` that cannot be called. MPICH's can be.
pub fn is_dup_fn(address: usize) -> bool {
    !super::MPICH && address == super::MPI_DUP_FN
}

#[cfg(abi = "mpich")]
mod mpich {
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::AtomicPtr;

    use crate::abi::{MPI_Fint, MPI_SUCCESS};

    /// Only the addresses of these matter.
    static SENTINELS: [c_int; 7] = [0; 7];

    const fn sentinel(index: usize) -> AtomicPtr<MPI_Fint> {
        AtomicPtr::new((&raw const SENTINELS[index]).cast_mut())
    }

    #[unsafe(no_mangle)]
    pub static MPI_UNWEIGHTED: &c_int = &SENTINELS[0];
    #[unsafe(no_mangle)]
    pub static MPI_WEIGHTS_EMPTY: &c_int = &SENTINELS[1];
    #[unsafe(no_mangle)]
    pub static MPI_T_PVAR_ALL_HANDLES: &c_int = &SENTINELS[2];

    // Writable, so that a Fortran binding can point them at its common blocks.
    #[unsafe(no_mangle)]
    static MPI_F_STATUS_IGNORE: AtomicPtr<MPI_Fint> = sentinel(3);
    #[unsafe(no_mangle)]
    static MPI_F_STATUSES_IGNORE: AtomicPtr<MPI_Fint> = sentinel(4);
    #[unsafe(no_mangle)]
    static MPI_F08_STATUS_IGNORE: AtomicPtr<MPI_Fint> = sentinel(5);
    #[unsafe(no_mangle)]
    static MPI_F08_STATUSES_IGNORE: AtomicPtr<MPI_Fint> = sentinel(6);

    /// `MPI_COMM_DUP_FN` and its kin.
    #[unsafe(no_mangle)]
    unsafe extern "C" fn MPIR_Dup_fn(
        _object: c_int,
        _key: c_int,
        _state: *mut c_void,
        value: *mut c_void,
        copy: *mut *mut c_void,
        flag: *mut c_int,
    ) -> c_int {
        // SAFETY: a copy callback is given places for its two results.
        unsafe { (*copy, *flag) = (value, 1) };
        MPI_SUCCESS
    }
}
