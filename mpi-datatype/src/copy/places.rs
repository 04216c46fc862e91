//! Where the copies of an item lie.

use crate::isa::opaque;

/// The places of a sequence of items, from a base address. It fits in a word, so that all kernels
/// have one signature.
pub(crate) trait Places: Copy {
    /// Which of a loop's [`Kernels`](super::kernels::Kernels) take this kind.
    const KIND: usize;

    fn into_word(self) -> usize;

    fn from_word(word: usize) -> Self;

    /// The address of item `i`, which must exist.
    unsafe fn at(self, base: *mut u8, i: usize) -> *mut u8;

    /// The addresses of the first four items, which must exist.
    #[inline(always)]
    unsafe fn first_four(self, base: *mut u8) -> [*mut u8; 4] {
        // SAFETY: the caller's promise.
        unsafe { [self.at(base, 0), self.at(base, 1), self.at(base, 2), self.at(base, 3)] }
    }

    /// The base and places of the items from `i` on. Item `i - 1` must exist.
    unsafe fn skip(self, base: *mut u8, i: usize) -> (*mut u8, Self);

    /// The distance between items, if it is constant.
    fn stride(self) -> Option<isize>;
}

/// Items a constant number of bytes apart.
#[derive(Clone, Copy)]
pub(crate) struct Stride(pub isize);

impl Places for Stride {
    const KIND: usize = 0;

    #[inline(always)]
    fn into_word(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    fn from_word(word: usize) -> Self {
        Self(word as isize)
    }

    #[inline(always)]
    unsafe fn at(self, base: *mut u8, i: usize) -> *mut u8 {
        base.wrapping_offset(self.0.wrapping_mul(i as isize))
    }

    /// Left to itself, the compiler gets each address from the last, and a loop waits on that chain.
    #[inline(always)]
    unsafe fn first_four(self, base: *mut u8) -> [*mut u8; 4] {
        let at = |i: usize| base.wrapping_add(opaque(self.into_word().wrapping_mul(i)));
        [base, base.wrapping_offset(self.0), at(2), at(3)]
    }

    #[inline(always)]
    unsafe fn skip(self, base: *mut u8, i: usize) -> (*mut u8, Self) {
        // SAFETY: computing an address from a stride reads nothing.
        (unsafe { self.at(base, i) }, self)
    }

    #[inline(always)]
    fn stride(self) -> Option<isize> {
        Some(self.0)
    }
}

/// Items at listed offsets. The list must outlive this.
#[derive(Clone, Copy)]
pub(crate) struct Offsets(*const i32);

impl Offsets {
    pub fn new(offsets: &[i32]) -> Self {
        Self(offsets.as_ptr())
    }
}

impl Places for Offsets {
    const KIND: usize = 1;

    #[inline(always)]
    fn into_word(self) -> usize {
        self.0.expose_provenance()
    }

    #[inline(always)]
    fn from_word(word: usize) -> Self {
        Self(std::ptr::with_exposed_provenance(word))
    }

    #[inline(always)]
    unsafe fn at(self, base: *mut u8, i: usize) -> *mut u8 {
        // SAFETY: item `i` exists, so it is in the list.
        base.wrapping_offset(unsafe { self.0.add(i).read() } as isize)
    }

    #[inline(always)]
    unsafe fn skip(self, base: *mut u8, i: usize) -> (*mut u8, Self) {
        // SAFETY: `i` is at most the length of the list.
        (base, Self(unsafe { self.0.add(i) }))
    }

    #[inline(always)]
    fn stride(self) -> Option<isize> {
        None
    }
}
