//! The memory of a read or write, and the bytes that stand for it in the file.

use std::marker::PhantomData;
use std::ops::Range;

use super::Representation;
use super::representation::{Conversion, Prefix};
use super::scratch::Scratch;
use crate::engine::Data;
use crate::{Datatype, Element, Error, ErrorClass, Result, SendBuffer};

/// Elements to write to a file, or room for those read from it.
pub struct Buffer<'a> {
    elements: Elements,
    is_write: bool,
    memory: PhantomData<&'a mut [u8]>,
}

struct Elements {
    address: *mut u8,
    count: usize,
    datatype: Datatype,
}

// SAFETY: whoever makes a buffer hands the memory over for as long as it is used.
unsafe impl Send for Elements {}

impl<'a> Buffer<'a> {
    /// Elements to write.
    pub fn writing<T: Element>(items: &'a [T]) -> Self {
        // SAFETY: the slice stays borrowed.
        unsafe { Self::writing_raw(items.as_ptr().cast(), items.len(), Datatype::of::<T>()) }
    }

    /// Room to read into.
    pub fn reading<T: Element>(items: &'a mut [T]) -> Self {
        // SAFETY: the slice stays borrowed, and any bytes make a valid `T`.
        unsafe { Self::reading_raw(items.as_mut_ptr().cast(), items.len(), Datatype::of::<T>()) }
    }

    /// Elements to write, as for [`SendBuffer::with_datatype`].
    pub fn writing_as<T: Element>(
        items: &'a [T],
        count: usize,
        datatype: &Datatype,
    ) -> Result<Self> {
        datatype.commit().check_view(count, items)?;
        // SAFETY: they lie within the slice, which stays borrowed.
        Ok(unsafe { Self::writing_raw(items.as_ptr().cast(), count, datatype) })
    }

    /// Room to read into, as for [`RecvBuffer::with_datatype`](crate::RecvBuffer::with_datatype).
    pub fn reading_as<T: Element>(
        items: &'a mut [T],
        count: usize,
        datatype: &Datatype,
    ) -> Result<Self> {
        datatype.commit().check_view(count, items)?;
        // SAFETY: they lie within the slice, which stays borrowed, and any bytes make a valid `T`.
        Ok(unsafe { Self::reading_raw(items.as_mut_ptr().cast(), count, datatype) })
    }

    /// `count` elements of `datatype` to write, whose displacements count from `address`.
    ///
    /// # Safety
    /// That of [`SendBuffer::from_raw`].
    pub unsafe fn writing_raw(address: *const u8, count: usize, datatype: &Datatype) -> Self {
        // SAFETY: a write does not change the memory.
        Self { is_write: true, ..unsafe { Self::reading_raw(address.cast_mut(), count, datatype) } }
    }

    /// Room for `count` elements of `datatype`, whose displacements count from `address`.
    ///
    /// # Safety
    /// That of [`RecvBuffer::from_raw`](crate::RecvBuffer::from_raw).
    pub unsafe fn reading_raw(address: *mut u8, count: usize, datatype: &Datatype) -> Self {
        let elements = Elements { address, count, datatype: datatype.clone() };
        Self { elements, is_write: false, memory: PhantomData }
    }

    pub(super) fn is_write(&self) -> bool {
        self.is_write
    }

    /// Its bytes, if they lie side by side.
    #[inline]
    pub(super) fn as_run(&self) -> Option<Data> {
        let Elements { address, count, datatype } = &self.elements;
        let (offset, len) = datatype.as_run(*count)?;
        // SAFETY: the promise of the buffer's maker.
        Some(unsafe { Data::contiguous(address.wrapping_offset(offset), len) })
    }
}

impl Elements {
    fn data(&self) -> Result<Data> {
        // SAFETY: the promise of the buffer's maker.
        Ok(unsafe { SendBuffer::from_raw(self.address, self.count, &self.datatype) }?.data)
    }
}

/// A copy of a buffer in a representation that is not the native one.
struct Converted {
    elements: Elements,
    representation: Representation,
    /// The bytes that one element takes in it.
    each: usize,
    stored: Vec<u8>,
}

impl Converted {
    /// Converts between the buffer and the first `len` stored bytes. Returns the bytes of the buffer.
    fn convert(&mut self, len: usize, is_write: bool) -> Result<usize> {
        let conversion: &dyn Conversion =
            self.representation.conversion().expect("it is not native");
        let Elements { address, datatype, .. } = &self.elements;
        let Prefix { items, in_memory, in_file } =
            Prefix::of(conversion, datatype, self.each, len)?;
        let stored = &mut self.stored[..in_file];
        // SAFETY: the promise of the buffer's maker.
        let is_done = items == 0
            || unsafe {
                match is_write {
                    true => conversion.encode(*address, datatype, items, stored)?,
                    false => conversion.decode(*address, datatype, items, stored)?,
                }
            };
        match (is_done, is_write) {
            (true, _) => {}
            _ if in_file != in_memory => {
                let problem = "the data representation has no conversion function, but other sizes";
                return Err(Error::new(ErrorClass::Conversion, problem));
            }
            (false, true) => self.elements.data()?.read(0, stored.into()),
            (false, false) => self.elements.data()?.write(0, stored),
        }
        Ok(in_memory)
    }
}

/// A buffer as the run of bytes that it has in the file.
pub(super) struct Bytes {
    data: Data,
    /// Holds a part of `data`, if that has gaps.
    staging: Scratch,
    /// What `data` points into, if it is not the buffer itself.
    converted: Option<Box<Converted>>,
    pub is_write: bool,
}

impl Bytes {
    pub fn new(buffer: Buffer<'_>, representation: &Representation) -> Result<Self> {
        let Buffer { elements, is_write, .. } = buffer;
        let (mut data, mut converted) = (elements.data()?, None);
        if representation.conversion().is_some() && data.len() > 0 {
            let each = representation.in_file(&elements.datatype)?.size();
            let len = each.saturating_mul(elements.count);
            let stored = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
                Error::new(ErrorClass::NoMem, format_args!("no memory to convert {len} bytes"))
            })?;
            let mut copy =
                Converted { elements, representation: representation.clone(), each, stored };
            if is_write {
                copy.convert(len, true)?;
            }
            // SAFETY: the copy lives as long as `data`, and is used again only in `finish`.
            data = unsafe { Data::contiguous(copy.stored.as_mut_ptr(), len) };
            converted = Some(Box::new(copy));
        }
        Ok(Self { data, staging: Scratch::default(), converted, is_write })
    }

    pub fn len(&self) -> usize {
        self.data.len()
    }

    pub fn is_contiguous(&self) -> bool {
        self.data.start().is_some()
    }

    /// Some bytes to write.
    pub fn load(&mut self, range: Range<usize>) -> &[u8] {
        if self.is_contiguous() {
            return self.data.slice(range).expect("it is contiguous");
        }
        let staged = self.staging.get(range.len());
        self.data.read(range.start, (&mut *staged).into());
        staged
    }

    /// Room for some bytes that are read. They count once they are [stored](Self::store).
    pub fn room(&mut self, range: Range<usize>) -> &mut [u8] {
        let len = range.len();
        self.data.slice_mut(range).unwrap_or_else(|| self.staging.get(len))
    }

    /// Keeps the first bytes of the last [`room`](Self::room).
    pub fn store(&mut self, range: Range<usize>) {
        if !self.is_contiguous() {
            self.data.write(range.start, self.staging.get(range.len()));
        }
    }

    /// Returns how much of the buffer `len` bytes of the file stand for.
    pub fn finish(self, len: usize) -> Result<usize> {
        match self.converted {
            None => Ok(len),
            Some(copy) if self.is_write => Ok(copy.elements.count * copy.elements.datatype.size()),
            Some(mut copy) => copy.convert(len, false),
        }
    }
}
