//! Places for results. Each is checked for null before the procedure does anything.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use mpi_core::{Error, ErrorClass, Result};

use super::{FromC, null_pointer};
use crate::abi::*;

/// A result, and the C value that stands for it.
pub trait ToC {
    /// The C type.
    type C: Copy;

    /// Converts the result. An object is given a handle.
    fn to_c(self) -> Result<Self::C>;
}

macro_rules! as_they_are {
    ($($type:ty),*) => {$(
        impl ToC for $type {
            type C = Self;

            #[inline(always)]
            fn to_c(self) -> Result<Self> {
                Ok(self)
            }
        }
    )*};
}

as_they_are!(c_int, i64, usize, MPI_Comm, MPI_Datatype, MPI_Errhandler, MPI_Group, MPI_Info);
as_they_are!(MPI_Message, MPI_Op, MPI_Request, MPI_Status);

impl ToC for bool {
    type C = c_int;

    #[inline(always)]
    fn to_c(self) -> Result<c_int> {
        Ok(self.into())
    }
}

/// A pointer to one result, or to a value that is read and then replaced. It is no `&mut`, because
/// programs pass one variable for several results.
pub struct Out<T: ToC>(NonNull<T::C>);

impl<T: ToC> Out<T> {
    /// Stores the result.
    #[inline(always)]
    pub fn set(&self, value: T) -> Result<()> {
        self.set_raw(value.to_c()?);
        Ok(())
    }

    /// Stores a C value.
    #[inline(always)]
    pub fn set_raw(&self, value: T::C) {
        // SAFETY: `from_c`'s caller vouches for the pointer.
        unsafe { self.0.write(value) };
    }

    /// The C value that the caller put there.
    #[inline(always)]
    pub fn get(&self) -> T::C {
        // SAFETY: as in `set_raw`.
        unsafe { self.0.read() }
    }
}

impl<T: ToC> FromC<*mut T::C> for Out<T> {
    #[inline(always)]
    unsafe fn from_c(pointer: *mut T::C, name: &'static str) -> Result<Self> {
        NonNull::new(pointer).map(Self).ok_or_else(|| null_pointer(name))
    }
}

/// `None` for a null pointer.
impl<T: ToC> FromC<*mut T::C> for Option<Out<T>> {
    unsafe fn from_c(pointer: *mut T::C, _: &'static str) -> Result<Self> {
        Ok(NonNull::new(pointer).map(Out))
    }
}

/// A pointer to a count: `int *`, or `MPI_Count *` in the twin.
pub enum CountOut {
    /// An `int`, and the parameter's name.
    Narrow(Out<c_int>, &'static str),
    /// An `MPI_Count`.
    Wide(Out<i64>),
}

/// `MPI_Aint *`, or `MPI_Count *` in the twin.
pub type AintOut = Out<i64>;

impl CountOut {
    /// Stores the count, or fails if it does not fit.
    pub fn set(&self, count: impl TryInto<i64>) -> Result<()> {
        let count = count.try_into().unwrap_or(i64::MAX);
        match self {
            Self::Wide(out) => out.set(count),
            Self::Narrow(out, name) => out.set(count.try_into().map_err(|_| {
                let problem = format_args!("`{name}` is an int, which cannot hold {count}");
                Error::new(ErrorClass::ValueTooLarge, problem)
            })?),
        }
    }

    /// Stores the count, or `MPI_UNDEFINED` if there is none or it does not fit.
    pub fn set_or_undefined(&self, count: Option<impl TryInto<i64>>) -> Result<()> {
        let count = count.and_then(|count| count.try_into().ok()).unwrap_or(MPI_UNDEFINED.into());
        match self {
            Self::Wide(out) => out.set(count),
            Self::Narrow(out, _) => out.set(count.try_into().unwrap_or(MPI_UNDEFINED)),
        }
    }

    /// The number that the caller put there.
    pub fn get(&self) -> i64 {
        match self {
            Self::Wide(out) => out.get(),
            Self::Narrow(out, _) => out.get().into(),
        }
    }
}

impl FromC<*mut c_int> for CountOut {
    #[inline(always)]
    unsafe fn from_c(pointer: *mut c_int, name: &'static str) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        Ok(Self::Narrow(unsafe { Out::from_c(pointer, name) }?, name))
    }
}

impl FromC<*mut i64> for CountOut {
    #[inline(always)]
    unsafe fn from_c(pointer: *mut i64, name: &'static str) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        Ok(Self::Wide(unsafe { Out::from_c(pointer, name) }?))
    }
}

/// A `void *` that is really a pointer to a pointer, as in `MPI_Alloc_mem`.
pub struct AddressOut(NonNull<*mut c_void>);

impl AddressOut {
    /// Stores the address.
    pub fn set<T>(&self, address: *mut T) {
        // SAFETY: `from_c`'s caller vouches for the pointer.
        unsafe { self.0.write(address.cast()) };
    }
}

impl FromC<*mut c_void> for AddressOut {
    unsafe fn from_c(pointer: *mut c_void, name: &'static str) -> Result<Self> {
        NonNull::new(pointer.cast()).map(Self).ok_or_else(|| null_pointer(name))
    }
}
