//! The memory that a transfer reads or writes, seen as a run of packed bytes.

use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use mpi_datatype::{Cursor, Datatype};
use mpi_shm::{Space, copy};

use crate::allocator::fallibly;
use crate::{Error, ErrorClass, Result};

/// Takes each piece of a message with its offset, in place of a buffer.
pub type Consumer<'a> = dyn FnMut(usize, &[u8]) + Send + 'a;

#[derive(Clone)]
enum Form {
    /// The data starts this far into the packed bytes.
    Scattered(Cursor, usize),
    Consumed(NonNull<Consumer<'static>>),
}

#[derive(Clone)]
pub struct Data {
    address: *mut u8,
    len: usize,
    /// `None` if the bytes simply lie at the address.
    form: Option<Box<Form>>,
}

// SAFETY: whoever makes one hands the memory over for as long as it is used.
unsafe impl Send for Data {}
// SAFETY: a shared reference gives no access to the memory.
unsafe impl Sync for Data {}

impl Data {
    pub const EMPTY: Self = Self { address: NonNull::dangling().as_ptr(), len: 0, form: None };

    /// # Safety
    /// While a transfer has it, the bytes stay valid and nobody else writes them; nor reads them,
    /// if it is a receive.
    #[inline(always)]
    pub unsafe fn contiguous(address: *const u8, len: usize) -> Self {
        if len == 0 { Self::EMPTY } else { Self { address: address.cast_mut(), len, form: None } }
    }

    /// # Safety
    /// As for [`contiguous`](Self::contiguous), for the bytes that `cursor` visits from `base`.
    pub unsafe fn scattered(base: *const u8, cursor: Cursor) -> Self {
        let len = cursor.size();
        Self { address: base.cast_mut(), len, form: Some(Box::new(Form::Scattered(cursor, 0))) }
    }

    /// For a receive of up to `len` bytes. Pieces arrive in order, and start at multiples of 64.
    ///
    /// # Safety
    /// `consumer` outlives the transfer. It runs inside the engine, so it must not call the library.
    pub unsafe fn consumed(consumer: &mut Consumer<'_>, len: usize) -> Self {
        // SAFETY: this changes only the lifetime, for which the caller vouches.
        let consumer = unsafe {
            std::mem::transmute::<NonNull<Consumer<'_>>, NonNull<Consumer<'static>>>(NonNull::from(
                consumer,
            ))
        };
        Self { len, form: Some(Box::new(Form::Consumed(consumer))), ..Self::EMPTY }
    }

    /// The same, built anew. Passed so to a slow path, the original can stay in registers.
    #[inline(always)]
    pub fn rebuilt(self) -> Self {
        let Self { address, len, form } = self;
        Self { address, len, form }
    }

    /// A clone, if the bytes lie side by side.
    #[inline(always)]
    pub fn plain(&self) -> Option<Self> {
        self.form.is_none().then_some(Self { address: self.address, len: self.len, form: None })
    }

    /// Some of the bytes of a buffer, under the same promise.
    pub fn part(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        let mut part = Self { len: range.len(), ..self.clone() };
        match part.form.as_deref_mut() {
            None => part.address = self.address.wrapping_add(range.start),
            Some(Form::Scattered(_, start)) => *start += range.start,
            Some(Form::Consumed(_)) => unreachable!("a consumer is never divided"),
        }
        part
    }

    /// The bytes of a send, if they lie side by side.
    #[inline(always)]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if self.form.is_none() {
            // SAFETY: the maker's promise.
            Some(unsafe { slice::from_raw_parts(self.address, self.len) })
        } else {
            None
        }
    }

    /// The room of a receive, if it is in one piece and nothing is arriving in it yet.
    #[inline(always)]
    pub fn as_room(&mut self) -> Option<&mut [u8]> {
        if self.form.is_none() {
            // SAFETY: the maker's promise.
            Some(unsafe { slice::from_raw_parts_mut(self.address, self.len) })
        } else {
            None
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The first byte, if all lie side by side.
    #[inline(always)]
    pub fn start(&self) -> Option<*mut u8> {
        self.form.is_none().then_some(self.address)
    }

    /// The lowest address of its first element.
    pub fn first_address(&self) -> usize {
        let offset = match self.form.as_deref() {
            Some(Form::Scattered(cursor, _)) => cursor.datatype().true_lower_bound(),
            _ => 0,
        };
        self.address.addr().wrapping_add_signed(offset)
    }

    /// Its type, which is known unless it is contiguous.
    #[inline(always)]
    pub fn datatype(&self) -> Option<&Datatype> {
        match self.form.as_deref()? {
            Form::Scattered(cursor, _) => Some(cursor.datatype()),
            Form::Consumed(_) => None,
        }
    }

    /// A part of contiguous data that is being sent.
    pub fn slice(&self, range: Range<usize>) -> Option<&[u8]> {
        Some(&self.as_bytes()?[range])
    }

    /// A part of contiguous data that is being received.
    pub fn slice_mut(&mut self, range: Range<usize>) -> Option<&mut [u8]> {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the maker's promise. The sender may be writing another part.
        self.start()
            .map(|start| unsafe { slice::from_raw_parts_mut(start.add(range.start), range.len()) })
    }

    /// Fills `space` with the bytes from `offset` on.
    #[inline(always)]
    pub fn read(&mut self, offset: usize, space: Space) {
        let len = space.size();
        assert!(offset <= self.len && len <= self.len - offset);
        match &mut self.form {
            None => {
                // SAFETY: the maker's promise, and the range is within the data.
                space.copy_from(unsafe { slice::from_raw_parts(self.address.add(offset), len) })
            }
            Some(form) => form.pack(self.address, offset, space),
        }
    }

    /// Stores `bytes` at `offset`, but for those that lie past the end.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.write_with(offset, bytes, false);
    }

    /// As [`write`](Self::write); past the caches if `streams`, and the bytes lie side by side.
    #[inline(always)]
    pub fn write_with(&mut self, offset: usize, bytes: &[u8], streams: bool) {
        let Some(room) = self.len.checked_sub(offset) else { return };
        let bytes = &bytes[..bytes.len().min(room)];
        match &mut self.form {
            None => {
                // SAFETY: the maker's promise, and the range is within the data.
                let to =
                    unsafe { slice::from_raw_parts_mut(self.address.add(offset), bytes.len()) };
                if streams { copy::streaming(to, bytes) } else { copy::received(to, bytes) }
            }
            Some(form) => form.unpack(self.address, offset, bytes),
        }
    }

    /// Room for a packed copy.
    pub fn zeroed_like(&self) -> Result<Vec<u8>> {
        let len = self.len;
        fallibly(|| bytemuck::allocation::try_zeroed_vec(len)).map_err(|()| {
            Error::new(ErrorClass::NoMem, format_args!("no memory for a copy of {len} bytes"))
        })
    }

    /// A packed copy.
    pub fn packed(&mut self) -> Result<Vec<u8>> {
        let mut bytes = self.zeroed_like()?;
        self.read(0, bytes.as_mut_slice().into());
        Ok(bytes)
    }
}

impl Form {
    fn cursor_at(&mut self, offset: usize) -> &mut Cursor {
        let Self::Scattered(cursor, start) = self else { unreachable!("a consumer is never sent") };
        cursor.seek(*start + offset);
        cursor
    }

    #[inline(never)]
    fn pack(&mut self, base: *const u8, offset: usize, space: Space) {
        let out = space.into_bytes();
        // SAFETY: the maker's promise, and `Data::read` has checked the range.
        unsafe { self.cursor_at(offset).pack(base, out.as_mut_ptr(), out.len()) };
    }

    #[inline(never)]
    fn unpack(&mut self, base: *mut u8, offset: usize, bytes: &[u8]) {
        // SAFETY: the maker's promise, and `Data::write` has checked the range.
        unsafe {
            match self {
                Self::Consumed(consumer) => consumer.as_mut()(offset, bytes),
                _ => self.cursor_at(offset).unpack(base, bytes.as_ptr(), bytes.len()),
            }
        }
    }
}
