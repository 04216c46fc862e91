//! Attributes, which are integers in Fortran and addresses in C.
//!
//! C sees what Fortran set as the address of the integer. Fortran sees what C set as the integer
//! with that address's value. `N` is the integer's type: MPI-1's procedures have the default one.

use std::ffi::c_int;
use std::ptr::with_exposed_provenance;

use crate::argument::{Argument, Pointer};
use crate::constants::*;
use crate::library::{MPIR_Fortran_integer, MPIR_Fortran_keep, MPIR_Fortran_release};

/// An attribute's type in Fortran.
pub trait Integer: Copy + Default + Into<i64> {
    /// The low bits of `value`.
    fn truncate(value: i64) -> Self;
}

impl Integer for c_int {
    fn truncate(value: i64) -> Self {
        value as Self
    }
}

impl Integer for i64 {
    fn truncate(value: i64) -> Self {
        value
    }
}

/// Words that last for this call, and then for as long as an attribute or key has them.
pub struct Kept(pub Pointer);

impl Kept {
    /// An attribute's value. Its first bytes are an `int` too, as C expects after `MPI_ATTR_PUT`.
    pub unsafe fn value<N: Integer>(value: Argument) -> Self {
        const _: () = assert!(cfg!(target_endian = "little"));
        Self(MPIR_Fortran_keep(&[value.get::<N>().into(), 0, 0], 1))
    }

    /// The state for [`copy`] and [`delete`].
    pub unsafe fn key<N: Integer>(copy: Argument, delete: Argument, state: Argument) -> Self {
        let word = |Argument(function): Argument| function.expose_provenance() as i64;
        Self(MPIR_Fortran_keep(&[word(copy), word(delete), state.get::<N>().into()], 1))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        MPIR_Fortran_release(self.0);
    }
}

/// The predefined keys whose values C gets as the address of an `int`.
const INT_KEYS: [c_int; 10] = [
    MPI_TAG_UB,
    MPI_HOST,
    MPI_IO,
    MPI_WTIME_IS_GLOBAL,
    MPI_UNIVERSE_SIZE,
    MPI_LASTUSEDCODE,
    MPI_APPNUM,
    MPI_WIN_DISP_UNIT,
    MPI_WIN_CREATE_FLAVOR,
    MPI_WIN_MODEL,
];

/// C's number for a key. A predefined one is greater by 1 in Fortran.
pub unsafe fn key(key: Argument) -> c_int {
    let key = key.get::<c_int>();
    let mut predefined = INT_KEYS.into_iter().chain([MPI_WIN_BASE, MPI_WIN_SIZE]);
    predefined.find(|known| known + 1 == key).unwrap_or(key)
}

/// Stores the value that a call found, if it found one.
pub unsafe fn found<N: Integer>(
    place: Argument,
    value: Pointer,
    keyval: Argument,
    flag: Argument,
    code: c_int,
) {
    if code == MPI_SUCCESS && flag.get::<c_int>() != 0 {
        place.set(N::truncate(match key(keyval) {
            MPI_WIN_BASE => value.expose_provenance() as i64,
            MPI_WIN_SIZE => *value.cast(),
            key if INT_KEYS.contains(&key) => (*value.cast::<c_int>()).into(),
            _ => MPIR_Fortran_integer(value),
        }));
    }
}

type Int<'a> = &'a mut c_int;
type CopyFunction<N> = unsafe extern "C" fn(Int, Int, &mut N, &mut N, &mut N, Int, Int);
type DeleteFunction<N> = unsafe extern "C" fn(Int, Int, &mut N, &mut N, Int);

unsafe fn function<F: Copy>(word: i64) -> F {
    std::mem::transmute_copy(&with_exposed_provenance::<()>(word as usize))
}

/// The C callback for a Fortran copy callback.
pub unsafe extern "C" fn copy<N: Integer>(
    mut object: c_int,
    mut key: c_int,
    &[callback, _, state]: &[i64; 3],
    value: Pointer,
    copy: *mut Pointer,
    flag: &mut c_int,
) -> c_int {
    let old = N::truncate(MPIR_Fortran_integer(value));
    let (mut state, mut new, mut code) = (N::truncate(state), N::default(), MPI_SUCCESS);
    let callback = function::<CopyFunction<N>>(callback);
    callback(&mut object, &mut key, &mut state, &mut { old }, &mut new, flag, &mut code);
    if code == MPI_SUCCESS && *flag != 0 {
        // An unchanged value stays what it was to C. The new attribute is the only holder of another.
        let is_same = new.into() == old.into();
        *copy = if is_same { value } else { MPIR_Fortran_keep(&[new.into(), 0, 0], 0) };
    }
    code
}

/// The C callback for a Fortran delete callback.
pub unsafe extern "C" fn delete<N: Integer>(
    mut object: c_int,
    mut key: c_int,
    value: Pointer,
    &[_, callback, state]: &[i64; 3],
) -> c_int {
    let (mut value, mut code) = (N::truncate(MPIR_Fortran_integer(value)), MPI_SUCCESS);
    let callback = function::<DeleteFunction<N>>(callback);
    callback(&mut object, &mut key, &mut value, &mut N::truncate(state), &mut code);
    code
}
