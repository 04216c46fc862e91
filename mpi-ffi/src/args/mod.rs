//! The types of procedures' arguments. Each checks and converts the C parameters that it stands for.

mod areas;
mod arrays;
mod buffers;
mod envelope;
mod handles;
mod numbers;
mod outputs;
mod requests;
mod status;
mod target;
mod text;

use mpi_core::{Error, ErrorClass, Result};

pub use areas::{RecvArea, SendArea, multiply};
pub use arrays::{Array, ArrayOut, ByteDisplacements, Counts, Displacements, WideArray, WideSlice};
pub use buffers::{RawBuffer, RawRecvBuffer, RawSendBuffer, check_address, is_ordinary};
pub use handles::Freed;
pub use numbers::{Count, TwinCount, WideAint, WideInt};
pub use outputs::{AddressOut, AintOut, CountOut, Out, ToC};
pub use requests::{ConstRequests, Reports, RequestArray, Requests, conclude, request_of};
pub use status::{StatusIn, StatusOut, StatusesOut};
pub use target::Unit;
pub use text::{FileName, Text, TextOut};

/// An argument made from the C parameter, or tuple of parameters, `Raw`.
pub trait FromC<Raw>: Sized {
    /// Checks and converts `raw`. `name` is the parameter's name, for error messages.
    ///
    /// # Safety
    /// `raw` is what the standard demands of a C caller, as far as that cannot be checked: pointers
    /// that are not null are valid, and stay so while the result or its operation is in use.
    unsafe fn from_c(raw: Raw, name: &'static str) -> Result<Self>;
}

/// The error for a null pointer.
#[cold]
#[inline(never)]
pub fn null_pointer(name: &str) -> Error {
    Error::new(ErrorClass::Arg, format_args!("`{name}` is a null pointer"))
}

/// A function of the program's, which is not null. `Option<Callback<F>>` may be.
#[derive(Clone, Copy)]
pub struct Callback<F>(pub F);

impl<F> FromC<Option<F>> for Callback<F> {
    unsafe fn from_c(function: Option<F>, name: &'static str) -> Result<Self> {
        function.map(Self).ok_or_else(|| null_pointer(name))
    }
}

impl<F> FromC<Option<F>> for Option<Callback<F>> {
    unsafe fn from_c(function: Option<F>, _: &'static str) -> Result<Self> {
        Ok(function.map(Callback))
    }
}
