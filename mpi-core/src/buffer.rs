//! Memory to send from or receive into, with its layout.

use std::marker::PhantomData;

use mpi_datatype::{Cursor, Datatype, Element, Elements};

use crate::Result;
use crate::engine::Data;

/// Elements to send. A reference to a slice, vector, array or value of an [`Element`] type converts
/// into one.
#[derive(Clone)]
pub struct SendBuffer<'a> {
    pub(crate) data: Data,
    memory: PhantomData<&'a [u8]>,
}

/// Room for elements. A mutable reference to a slice, vector, array or value of an [`Element`] type
/// converts into one.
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

impl<'a> SendBuffer<'a> {
    /// `count` elements of `datatype`, whose displacements count from the start of `items`. It
    /// fails if they reach outside the slice, or into the padding of `T`.
    pub fn with_datatype<T: Element>(
        items: &'a [T],
        count: usize,
        datatype: &Datatype,
    ) -> Result<Self> {
        datatype.commit().check_view(count, items)?;
        // SAFETY: they lie within the slice, which stays borrowed.
        unsafe { Self::from_raw(items.as_ptr().cast(), count, datatype) }
    }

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

impl<'a> RecvBuffer<'a> {
    /// As [`SendBuffer::with_datatype`]. The rest of `items` is left alone.
    pub fn with_datatype<T: Element>(
        items: &'a mut [T],
        count: usize,
        datatype: &Datatype,
    ) -> Result<Self> {
        datatype.commit().check_view(count, items)?;
        // SAFETY: as for sending; and any bytes make a valid `T`.
        unsafe { Self::from_raw(items.as_mut_ptr().cast(), count, datatype) }
    }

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

/// # Safety
/// That of the buffer's `from_raw`, for the whole slice.
#[inline(always)]
unsafe fn describe_slice<T: Element>(slice: *const [T]) -> Data {
    // SAFETY: the caller's promise, and the datatype lies within `T`.
    unsafe {
        if T::IS_DENSE && !crate::explain::is_checking() {
            return Data::contiguous(slice.cast(), slice.len() * size_of::<T>());
        }
        describe(slice.cast(), slice.len(), Datatype::of::<T>())
            .expect("a slice fits in the address space, and its type is committed")
    }
}

impl<'a, B: Elements + ?Sized> From<&'a B> for SendBuffer<'a> {
    #[inline(always)]
    fn from(buffer: &'a B) -> Self {
        // SAFETY: the slice stays borrowed.
        Self { data: unsafe { describe_slice(buffer.items()) }, memory: PhantomData }
    }
}

impl<'a, B: Elements + ?Sized> From<&'a mut B> for RecvBuffer<'a> {
    #[inline(always)]
    fn from(buffer: &'a mut B) -> Self {
        let slice: *mut [B::Item] = buffer.items_mut();
        // SAFETY: the slice stays borrowed, and any bytes make a valid element.
        Self { data: unsafe { describe_slice(slice) }, memory: PhantomData }
    }
}

/// A value to be received into.
#[inline(always)]
pub(crate) fn blank<T: Element>() -> T {
    // SAFETY: any bytes make a valid `T`.
    unsafe { std::mem::zeroed() }
}
