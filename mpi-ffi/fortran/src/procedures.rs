//! The procedures that only Fortran has. `xtask/src/fortran/symbols.rs` gives them their names.

use std::ffi::c_int;

use crate::argument::Argument;
use crate::constants::MPI_SUCCESS;

/// `MPI_F_sync_reg`, whose effect is on the caller's compiler; and `MPI_CONVERSION_FN_NULL`.
#[unsafe(no_mangle)]
extern "C" fn shim_nothing() {}

#[unsafe(no_mangle)]
unsafe extern "C" fn shim_sizeof(x: Argument, size: Argument, ierror: Argument) {
    size.set(x.element_size() as c_int);
    ierror.report(MPI_SUCCESS);
}

/// MPICH's `mpi` module has an `MPI_SIZEOF` for each type, which gets no descriptor.
macro_rules! fixed_sizes {
    ($($name:ident = $size:literal;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(_: Argument, size: Argument, ierror: Argument) {
            size.set::<c_int>($size);
            ierror.report(MPI_SUCCESS);
        }
    )*};
}

fixed_sizes! {
    shim_sizeof_1 = 1;
    shim_sizeof_2 = 2;
    shim_sizeof_4 = 4;
    shim_sizeof_8 = 8;
    shim_sizeof_16 = 16;
}

/// Defines the copy callbacks, given the type of the value and whether each copies it.
macro_rules! copy_callbacks {
    ($($name:ident = $type:ty, $copy:literal;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            _object: Argument,
            _key: Argument,
            _state: Argument,
            value: Argument,
            copy: Argument,
            flag: Argument,
            ierror: Argument,
        ) {
            if $copy {
                copy.set(value.get::<$type>());
            }
            flag.set(c_int::from($copy));
            ierror.report(MPI_SUCCESS);
        }
    )*};
}

copy_callbacks! {
    shim_null_copy = i64, false;
    shim_dup = i64, true;
    shim_dup_mpi1 = c_int, true;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn shim_null_delete(
    _object: Argument,
    _key: Argument,
    _value: Argument,
    _state: Argument,
    ierror: Argument,
) {
    ierror.report(MPI_SUCCESS);
}
