//! Memory to send from or receive into, with its layout.

use std::marker::PhantomData;

use mpi_datatype::{Cursor, Datatype, Element};

use crate::Result;
use crate::engine::Data;

/// Elements to send. Any slice of an [`Element`] type converts into one.
#[derive(Clone)]
pub struct SendBuffer<'a> {
    pub(crate) data: Data,
    memory: PhantomData<&'a [u8]>,
}

/// Room for elements. Any mutable slice of an [`Element`] type converts into one.
pub struct RecvBuffer<'a> {
    pub(crate) data: Data,
    memory: PhantomData<&'a mut [u8]>,
}

#[inline(always)]
unsafe fn describe(address: *const u8, count: usize, datatype: &Datatype) -> Result<Data> {
    #[inline(never)]
    unsafe fn scattered(address: *const u8, count: usize, datatype: &Datatype) -> Result<Data> {
        // SAFETY: passed on from `from_raw`.
        Ok(unsafe { Data::scattered(address, Cursor::new(datatype, count)?) })
    }
    // SAFETY: passed on from `from_raw`.
    unsafe {
        match datatype.as_run(count) {
            // Checks need the type, which only a cursor keeps.
            Some((offset, len)) if !crate::explain::is_checking() || len == 0 => {
                Ok(Data::contiguous(address.wrapping_offset(offset), len))
            }
            _ => Ok(scattered(address, count, datatype)?.rebuilt()),
        }
    }
}

impl SendBuffer<'_> {
    /// `count` elements of `datatype`, whose displacements count from `address`.
    ///
    /// # Safety
    /// Those bytes stay readable and unchanged while the buffer, or an operation on it, lives.
    #[inline(always)]
    pub unsafe fn from_raw(address: *const u8, count: usize, datatype: &Datatype) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self { data: unsafe { describe(address, count, datatype) }?, memory: PhantomData })
    }

    /// The length of the message.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.data.len()
    }
}

impl RecvBuffer<'_> {
    /// Room for `count` elements of `datatype`, whose displacements count from `address`.
    ///
    /// # Safety
    /// Those bytes stay writable, and are not otherwise used, while the buffer or an operation on
    /// it lives.
    #[inline(always)]
    pub unsafe fn from_raw(address: *mut u8, count: usize, datatype: &Datatype) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self { data: unsafe { describe(address, count, datatype) }?, memory: PhantomData })
    }

    /// The length of the longest message that fits.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.data.len()
    }
}

const SLICE_FITS: &str = "a slice fits in the address space, and its type is committed";

impl<'a, T: Element> From<&'a [T]> for SendBuffer<'a> {
    #[inline(always)]
    fn from(slice: &'a [T]) -> Self {
        // SAFETY: the type lies within `T`, and the slice stays borrowed.
        unsafe { Self::from_raw(slice.as_ptr().cast(), slice.len(), Datatype::of::<T>()) }
            .expect(SLICE_FITS)
    }
}

impl<'a, T: Element> From<&'a mut [T]> for RecvBuffer<'a> {
    #[inline(always)]
    fn from(slice: &'a mut [T]) -> Self {
        // SAFETY: as for sending; and any bytes make a valid `T`.
        unsafe { Self::from_raw(slice.as_mut_ptr().cast(), slice.len(), Datatype::of::<T>()) }
            .expect(SLICE_FITS)
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for SendBuffer<'a> {
    #[inline(always)]
    fn from(array: &'a [T; N]) -> Self {
        array.as_slice().into()
    }
}

impl<'a, T: Element, const N: usize> From<&'a mut [T; N]> for RecvBuffer<'a> {
    #[inline(always)]
    fn from(array: &'a mut [T; N]) -> Self {
        array.as_mut_slice().into()
    }
}
