//! Numbers and handles. Those that are laid out alike in both languages are passed on untouched.

use std::ffi::{c_int, c_void};
use std::slice;

use crate::constants::{MPI_ERR_IN_STATUS, MPI_ERR_VALUE_TOO_LARGE, MPI_SUCCESS, MPI_UNDEFINED};

/// Any pointer that C takes.
pub type Pointer = *mut c_void;

/// An argument of a Fortran procedure, which is always an address.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Argument(pub Pointer);

impl Argument {
    /// An argument that refers to `value`.
    pub fn of<T>(value: &mut T) -> Self {
        Self(std::ptr::from_mut(value).cast())
    }

    /// The value.
    #[inline(always)]
    pub unsafe fn get<T: Copy>(self) -> T {
        *self.0.cast()
    }

    /// Stores a value.
    #[inline(always)]
    pub unsafe fn set<T: Copy>(self, value: T) {
        *self.0.cast() = value;
    }

    /// Stores `ierror`, which `mpi_f08` lets a program leave out.
    #[inline(always)]
    pub unsafe fn report(self, code: c_int) {
        if !self.0.is_null() {
            self.set(code);
        }
    }

    /// A file's handle, the only one that is wider in C.
    #[inline(always)]
    pub unsafe fn file(self) -> usize {
        self.get::<u32>() as usize
    }

    /// Stores the position of a request, which Fortran counts from 1.
    #[inline(always)]
    pub unsafe fn set_index(self, index: c_int) {
        self.set(if index == MPI_UNDEFINED { index } else { index + 1 });
    }

    /// The same for the positions that a call has stored, if its `code` says that it has.
    pub unsafe fn renumber(self, count: Self, code: c_int) {
        if code == MPI_SUCCESS || code == MPI_ERR_IN_STATUS {
            (0..count.get::<c_int>()).for_each(|at| *self.0.cast::<c_int>().add(at as usize) += 1);
        }
    }

    /// The displacements of an MPI-1 procedure, which are default integers.
    pub unsafe fn widened(self, count: Self) -> Vec<i64> {
        let Ok(count @ 1..) = usize::try_from(count.get::<c_int>()) else { return Vec::new() };
        slice::from_raw_parts(self.0.cast::<c_int>(), count).iter().map(|&n| n.into()).collect()
    }

    /// Stores the address or extent that an MPI-1 procedure gives, and returns the call's code.
    /// One that does not fit keeps its low bits, so that differences are still right.
    pub unsafe fn narrow(self, value: i64, code: c_int) -> c_int {
        self.set(value as c_int);
        if c_int::try_from(value).is_ok() { code } else { MPI_ERR_VALUE_TOO_LARGE }
    }
}
