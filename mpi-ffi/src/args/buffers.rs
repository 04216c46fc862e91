//! Buffers: an address, a count and a datatype.

use std::ffi::c_void;

use mpi_core::{Datatype, Error, ErrorClass, Predefined, RecvBuffer, Result, SendBuffer};

use super::{Count, FromC};
use crate::abi::{MPI_DATATYPE_NULL, MPI_Datatype, MPI_IN_PLACE};
use crate::objects::Object;

/// A buffer's three parameters, which are checked only when it is opened.
#[derive(Clone, Copy)]
pub struct RawBuffer<P> {
    address: P,
    count: i64,
    datatype: MPI_Datatype,
    name: &'static str,
}

/// `const void *`, count and datatype.
pub type RawSendBuffer = RawBuffer<*const c_void>;
/// `void *`, count and datatype.
pub type RawRecvBuffer = RawBuffer<*mut c_void>;

/// `*const c_void` or `*mut c_void`.
pub trait Address: Copy {
    /// The pointer itself.
    fn pointer(self) -> *mut u8;
}

impl Address for *const c_void {
    #[inline(always)]
    fn pointer(self) -> *mut u8 {
        self.cast_mut().cast()
    }
}

impl Address for *mut c_void {
    #[inline(always)]
    fn pointer(self) -> *mut u8 {
        self.cast()
    }
}

impl<P: Address> RawBuffer<P> {
    /// Whether the address is `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn is_in_place(&self) -> bool {
        self.address.pointer().addr() == MPI_IN_PLACE
    }

    /// The address, count and datatype, checked.
    #[inline(always)]
    pub fn parts(&self) -> Result<(*mut u8, usize, &'static Datatype)> {
        let count = Count::check(self.count, self.name)?;
        let datatype = buffer_type(self.datatype, count, self.name)?;
        let address = self.address.pointer();
        check_address(address, count, datatype, self.name)?;
        Ok((address, count, datatype))
    }

    /// The data to send.
    #[inline(always)]
    pub fn to_send<'a>(&self) -> Result<SendBuffer<'a>> {
        let (address, count, datatype) = self.parts()?;
        // SAFETY: `from_c`'s caller vouches for the memory.
        unsafe { SendBuffer::from_raw(address, count, datatype) }
    }
}

impl RawRecvBuffer {
    /// The room to receive into.
    #[inline(always)]
    pub fn to_receive<'a>(&self) -> Result<RecvBuffer<'a>> {
        let (address, count, datatype) = self.parts()?;
        // SAFETY: `from_c`'s caller vouches for the memory.
        unsafe { RecvBuffer::from_raw(address, count, datatype) }
    }
}

/// The datatype of the buffer called `name`.
#[inline(always)]
pub(super) fn buffer_type(
    handle: MPI_Datatype,
    count: usize,
    name: &str,
) -> Result<&'static Datatype> {
    Datatype::find(handle).map_or_else(|| unknown_type(handle, count, name), Ok)
}

/// Other libraries accept `MPI_DATATYPE_NULL` for an empty buffer, and programs rely on it.
#[cold]
#[inline(never)]
fn unknown_type(handle: MPI_Datatype, count: usize, name: &str) -> Result<&'static Datatype> {
    if handle == MPI_DATATYPE_NULL && count == 0 {
        return Ok(Predefined::Byte.datatype());
    }
    Err(Datatype::bad_handle(handle, &format!("{name}_type")))
}

/// Whether an address is neither null nor `MPI_IN_PLACE`.
#[inline(always)]
pub fn is_ordinary<T>(address: *const T) -> bool {
    // The two are neighbours in both ABIs, so one comparison passes every other address.
    const FIRST_SPECIAL: usize = if MPI_IN_PLACE == 1 { 0 } else { MPI_IN_PLACE };
    address.addr().wrapping_sub(FIRST_SPECIAL) > 1
}

/// Refuses `MPI_IN_PLACE`, and a null pointer that cannot be meant as `MPI_BOTTOM`.
#[inline(always)]
pub fn check_address(
    address: *const u8,
    count: usize,
    datatype: &Datatype,
    name: &str,
) -> Result<()> {
    if is_ordinary(address) {
        return Ok(());
    }
    check_special_address(address, count, datatype, name)
}

#[cold]
#[inline(never)]
fn check_special_address(
    address: *const u8,
    count: usize,
    datatype: &Datatype,
    name: &str,
) -> Result<()> {
    /// No data lies this close to address zero.
    const FIRST_PAGE: usize = 4096;
    let problem = if count == 0 || datatype.size() == 0 {
        return Ok(());
    } else if !address.is_null() {
        "MPI_IN_PLACE, which is not allowed here"
    } else if datatype.true_lower_bound().unsigned_abs() < FIRST_PAGE {
        "a null pointer, but its count is not zero"
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorClass::Buffer, format_args!("`{name}` is {problem}")))
}

impl<P, N: Into<i64>> FromC<(P, N, MPI_Datatype)> for RawBuffer<P> {
    #[inline(always)]
    unsafe fn from_c(
        (address, count, datatype): (P, N, MPI_Datatype),
        name: &'static str,
    ) -> Result<Self> {
        Ok(Self { address, count: count.into(), datatype, name })
    }
}

impl<N: Into<i64>> FromC<(*const c_void, N, MPI_Datatype)> for SendBuffer<'_> {
    #[inline(always)]
    unsafe fn from_c(raw: (*const c_void, N, MPI_Datatype), name: &'static str) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        unsafe { RawSendBuffer::from_c(raw, name) }?.to_send()
    }
}

impl<N: Into<i64>> FromC<(*mut c_void, N, MPI_Datatype)> for RecvBuffer<'_> {
    #[inline(always)]
    unsafe fn from_c(raw: (*mut c_void, N, MPI_Datatype), name: &'static str) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        unsafe { RawRecvBuffer::from_c(raw, name) }?.to_receive()
    }
}
