//! Packing and unpacking through raw pointers, whole or in pieces.

use crate::copy::{self, PACK, Stride, UNPACK, Window};
use crate::{Datatype, Result};

/// A position in the packed form of `count` elements. It can stop and resume at any byte.
///
/// It keeps its type alive and has no memory of its own. Each call finds its place from the position
/// alone, so seeking is free, and clones can work on separate parts at once.
#[derive(Clone, Debug)]
pub struct Cursor {
    datatype: Datatype,
    position: usize,
    size: usize,
}

impl Cursor {
    /// A cursor at the first byte. It fails as [`Datatype::packed_size`] does.
    #[inline]
    pub fn new(datatype: &Datatype, count: usize) -> Result<Self> {
        Ok(Self { size: datatype.packed_size(count)?, position: 0, datatype: datatype.clone() })
    }

    /// The type of the elements.
    #[inline]
    pub fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    /// The packed bytes of all elements.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The packed bytes before the cursor.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The packed bytes after the cursor.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.size - self.position
    }

    /// Moves to packed byte `position`.
    ///
    /// # Panics
    ///
    /// If that is past the end.
    #[inline]
    pub fn seek(&mut self, position: usize) {
        assert!(position <= self.size, "the position is past the end of the data");
        self.position = position;
    }

    #[inline]
    fn advance(&mut self, len: usize) -> usize {
        assert!(len <= self.remaining(), "the piece runs past the end of the data");
        self.position += len;
        self.position - len
    }

    /// Packs the next `len` bytes of the elements at `base` into `out`.
    ///
    /// # Panics
    ///
    /// If fewer than `len` bytes remain.
    ///
    /// # Safety
    ///
    /// That of [`Datatype::pack_raw`].
    #[inline]
    pub unsafe fn pack(&mut self, base: *const u8, out: *mut u8, len: usize) {
        let start = self.advance(len);
        // SAFETY: the bytes lie within a count that `new` checked; the caller vouches for the memory.
        unsafe { self.datatype.pack_raw(base, start, out, len) }
    }

    /// Unpacks `len` bytes from `input` into the next bytes of the elements at `base`.
    ///
    /// # Panics
    ///
    /// If fewer than `len` bytes remain.
    ///
    /// # Safety
    ///
    /// That of [`Datatype::unpack_raw`].
    #[inline]
    pub unsafe fn unpack(&mut self, base: *mut u8, input: *const u8, len: usize) {
        let start = self.advance(len);
        // SAFETY: the bytes lie within a count that `new` checked; the caller vouches for the memory.
        unsafe { self.datatype.unpack_raw(base, start, input, len) }
    }
}

impl Datatype {
    /// Copies bytes `start..start + len` of the packed form of the elements at `base` into `out`.
    ///
    /// Gaps between the bytes may be read too, but only on pages that hold some of those bytes,
    /// and what they hold has no effect.
    ///
    /// # Safety
    ///
    /// `start + len` is at most what [`packed_size`](Self::packed_size) gave for some count. The
    /// bytes are readable at their offsets from `base`, which is null if the offsets are addresses.
    /// `out` is writable for `len` bytes, none of them among those.
    #[inline(always)]
    pub unsafe fn pack_raw(&self, base: *const u8, start: usize, out: *mut u8, len: usize) {
        // SAFETY: the caller's promise. Packing does not write through `base`.
        unsafe { self.copy::<PACK>(Window { memory: base.cast_mut(), packed: out, start, len }) }
    }

    /// Copies `input` into bytes `start..start + len` of the packed form of the elements at `base`.
    /// No other byte is written.
    ///
    /// # Safety
    ///
    /// `start + len` is at most what [`packed_size`](Self::packed_size) gave for some count. The
    /// bytes are writable at their offsets from `base`, which is null if the offsets are addresses.
    /// `input` is readable for `len` bytes, none of them among those.
    #[inline(always)]
    pub unsafe fn unpack_raw(&self, base: *mut u8, start: usize, input: *const u8, len: usize) {
        // SAFETY: the caller's promise. Unpacking does not write through `input`.
        unsafe {
            self.copy::<UNPACK>(Window { memory: base, packed: input.cast_mut(), start, len })
        }
    }

    #[inline(always)]
    unsafe fn copy<const PACKING: bool>(&self, window: Window) {
        let compiled = self.compiled();
        let window = Window { memory: copy::locate(window.memory, compiled.offset), ..window };
        // SAFETY: elements lie one extent apart, and the caller vouches for those in the window.
        unsafe { copy::elements::<PACKING>(&compiled.layout, Stride(self.extent()), window) }
    }
}
