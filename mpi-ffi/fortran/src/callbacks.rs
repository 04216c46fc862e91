//! C callbacks that call the Fortran ones of generalized requests and data representations.
//! Reduction operations and error handlers take the same arguments in both languages.

use std::ffi::c_int;
use std::ptr::null_mut;

use crate::argument::{Argument, Pointer};
use crate::constants::MPI_SUCCESS;

/// Three Fortran procedures, and what they are given as `extra_state`.
pub struct Callbacks<S> {
    procedures: [Argument; 3],
    state: S,
}

impl<S> Callbacks<S> {
    /// The state for the C callbacks.
    pub fn boxed(procedures: [Argument; 3], state: S) -> Pointer {
        Box::into_raw(Box::new(Self { procedures, state })).cast()
    }

    /// Hands `call` one of them, as an `F`, and a place for `ierror`.
    unsafe fn call<F: Copy>(&self, index: usize, call: impl FnOnce(F, &mut c_int)) -> c_int {
        let mut code = MPI_SUCCESS;
        call(std::mem::transmute_copy(&self.procedures[index]), &mut code);
        code
    }
}

/// Those of a generalized request get the program's own variable, as in other libraries, where
/// programs count on seeing what the callbacks did to it.
type Request = Callbacks<Argument>;

/// The query callback of a generalized request.
pub unsafe extern "C" fn query_fn(request: &Request, status: Argument) -> c_int {
    type Query = unsafe extern "C" fn(Argument, Argument, &mut c_int);
    request.call(0, |query: Query, code| query(request.state, status, code))
}

/// Its free callback, which is the last to run.
pub unsafe extern "C" fn free_fn(request: Box<Request>) -> c_int {
    type Free = unsafe extern "C" fn(Argument, &mut c_int);
    request.call(1, |free: Free, code| free(request.state, code))
}

/// Its cancel callback.
pub unsafe extern "C" fn cancel_fn(request: &Request, mut complete: c_int) -> c_int {
    type Cancel = unsafe extern "C" fn(Argument, &mut c_int, &mut c_int);
    request.call(2, |cancel: Cancel, code| cancel(request.state, &mut complete, code))
}

/// A data representation stays registered, so these are never freed.
type Representation = Callbacks<i64>;

unsafe extern "C" fn convert<N, const INDEX: usize>(
    user: Pointer,
    mut datatype: c_int,
    mut count: N,
    file: Pointer,
    mut position: i64,
    callbacks: &Representation,
) -> c_int {
    type Convert<N> =
        unsafe extern "C" fn(Pointer, &mut c_int, &mut N, Pointer, &mut i64, &mut i64, &mut c_int);
    callbacks.call(INDEX, |convert: Convert<N>, code| {
        convert(
            user,
            &mut datatype,
            &mut count,
            file,
            &mut position,
            &mut { callbacks.state },
            code,
        )
    })
}

/// The C callback for reading (0) or writing (1), which counts with an `N`.
pub fn conversion<N, const INDEX: usize>(Argument(procedure): Argument) -> Pointer {
    unsafe extern "C" {
        // A program may see a different address for each name of the one procedure.
        fn mpi_conversion_fn_null_();
        fn mpi_conversion_fn_null_c_();
        fn __mpi_f08_callbacks_MOD_mpi_conversion_fn_null();
        fn __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c();
    }
    let nulls = [
        mpi_conversion_fn_null_ as Pointer,
        mpi_conversion_fn_null_c_ as Pointer,
        __mpi_f08_callbacks_MOD_mpi_conversion_fn_null as Pointer,
        __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c as Pointer,
    ];
    if nulls.contains(&procedure) { null_mut() } else { convert::<N, INDEX> as Pointer }
}

/// The extent callback of a data representation.
pub unsafe extern "C" fn dtype_file_extent_fn(
    mut datatype: c_int,
    extent: Argument,
    callbacks: &Representation,
) -> c_int {
    type Extent = unsafe extern "C" fn(&mut c_int, Argument, &mut i64, &mut c_int);
    callbacks
        .call(2, |ask: Extent, code| ask(&mut datatype, extent, &mut { callbacks.state }, code))
}
