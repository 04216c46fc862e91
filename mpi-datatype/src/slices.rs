//! Packing and unpacking slices, with bounds checked.

use crate::error::require;
use crate::{Constructor, Cursor, Datatype, Element, Error, Result};

/// Checks that a packed buffer has room.
#[inline]
pub(crate) fn check_room(needed: usize, available: usize) -> Result<usize> {
    if needed <= available { Ok(needed) } else { Err(Error::PackedTooSmall { needed, available }) }
}

/// Makes `bytes` count as initialised, even where padding was copied into them.
#[inline]
pub(crate) fn freeze(bytes: &mut [u8]) {
    // SAFETY: it does nothing, but the compiler must assume that it wrote any values to the bytes.
    unsafe {
        std::arch::asm!("/* {0} */", in(reg) bytes.as_mut_ptr(), options(nostack, preserves_flags))
    }
}

/// In all of these, the first element's origin is the start of the slice.
impl Datatype {
    /// Checks that `count` elements lie within `data`.
    #[inline]
    pub(crate) fn check_within<T>(&self, count: usize, data: &[T]) -> Result<()> {
        let (span, available) = (self.span(count)?, size_of_val(data));
        if span.start >= 0 && span.end <= available as isize {
            Ok(())
        } else {
            Err(Error::OutOfBounds { span, available })
        }
    }

    /// Checks that `count` elements lie within `data`, and take in none of the padding of `T`.
    pub fn check_view<T: Element>(&self, count: usize, data: &[T]) -> Result<()> {
        self.check_within(count, data)?;
        let (item, size) = (Self::of::<T>(), size_of::<T>());
        if item.size() == size || self.selects_whole(item) {
            return Ok(());
        }
        let bytes = |run: crate::Run| {
            run.offset as usize..run.offset as usize + run.count * run.basic.size()
        };
        let mut is_data = vec![false; size];
        item.runs(1)?.for_each(|run| is_data[bytes(run)].fill(true));
        let repeats = self.extent().unsigned_abs().is_multiple_of(size);
        let mut all = self.runs(if repeats { count.min(1) } else { count })?.flat_map(bytes);
        require!(
            all.all(|byte| is_data[byte % size]),
            "the datatype takes in padding of {}",
            std::any::type_name::<T>()
        );
        Ok(())
    }

    /// Whether it is built from `item` by constructors that count in whole elements.
    fn selects_whole(&self, item: &Self) -> bool {
        use Constructor::*;
        let mut levels = std::iter::successors(Some(self), |outer| match outer.constructor() {
            Hvector { .. } | Hindexed { .. } | HindexedBlock { .. } => None,
            Struct { .. } | Resized { .. } => None,
            constructor => constructor.elements().first(),
        });
        levels.any(|level| level == item)
    }

    /// Checks both buffers of a copy, and returns its packed size.
    #[inline]
    pub(crate) fn check_copy<T>(&self, count: usize, data: &[T], packed: &[u8]) -> Result<usize> {
        self.check_within(count, data)?;
        check_room(count * self.size(), packed.len())
    }

    /// Packs `count` elements of `data` into the start of `out`, and returns the bytes written.
    #[inline(always)]
    pub fn pack<T: Element>(&self, count: usize, data: &[T], out: &mut [u8]) -> Result<usize> {
        let len = self.check_copy(count, data, out)?;
        // SAFETY: the type is committed, and both buffers are large enough.
        unsafe { self.pack_raw(data.as_ptr().cast(), 0, out.as_mut_ptr(), len) };
        freeze(out);
        Ok(len)
    }

    /// Unpacks `count` elements from the start of `input` into `data`, and returns the bytes read.
    #[inline(always)]
    pub fn unpack<T: Element>(&self, count: usize, input: &[u8], data: &mut [T]) -> Result<usize> {
        let len = self.check_copy(count, data, input)?;
        // SAFETY: the type is committed, both buffers are large enough, and any bytes make a `T`.
        unsafe { self.unpack_raw(data.as_mut_ptr().cast(), 0, input.as_ptr(), len) };
        Ok(len)
    }

    /// Packs `count` elements of `data` into a new vector.
    pub fn pack_to_vec<T: Element>(&self, count: usize, data: &[T]) -> Result<Vec<u8>> {
        self.check_within(count, data)?;
        let mut out = vec![0; count * self.size()];
        self.pack(count, data, &mut out)?;
        Ok(out)
    }
}

impl Cursor {
    /// Checks that all elements lie within `data`, and returns how much of `piece` they can fill.
    fn check_piece<T>(&self, data: &[T], piece: &[u8]) -> Result<usize> {
        self.datatype().check_within(self.datatype().count_in(self.size()).unwrap_or(0), data)?;
        Ok(piece.len().min(self.remaining()))
    }

    /// Packs the next bytes of `data` until `out` is full or the elements end, and returns how many.
    pub fn pack_slice<T: Element>(&mut self, data: &[T], out: &mut [u8]) -> Result<usize> {
        let len = self.check_piece(data, out)?;
        // SAFETY: both buffers are large enough.
        unsafe { self.pack(data.as_ptr().cast(), out.as_mut_ptr(), len) };
        freeze(out);
        Ok(len)
    }

    /// Unpacks `input` into the next bytes of `data` until either ends, and returns how many.
    pub fn unpack_slice<T: Element>(&mut self, input: &[u8], data: &mut [T]) -> Result<usize> {
        let len = self.check_piece(data, input)?;
        // SAFETY: both buffers are large enough, and any bytes make a `T`.
        unsafe { self.unpack(data.as_mut_ptr().cast(), input.as_ptr(), len) };
        Ok(len)
    }
}
