//! The loops over elements. All have the signature of [`Loop`], and the contract of
//! [`Kernel::combine_bytes`](super::Kernel::combine_bytes).

use std::cmp::Ordering;
use std::ptr;

use super::Loop;
use super::numbers::{Bfloat, Half};
use super::operators::{Operator, left_wins};
use super::wide::{Extended, Quad};
use crate::isa::{Isa, Level, for_each_isa, opaque};
use crate::predefined::Number;

/// Evaluates `$body` with `$T` as the Rust type of a [`Number`].
macro_rules! with_type {
    ($number:expr, $T:ident => $body:expr) => {
        with_type!($number, $T => $body; I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, U8 u8, U16 u16, U32 u32, U64 u64,
            F16 Half, Bf16 Bfloat, F32 f32, F64 f64, F80 Extended, F128 Quad)
    };
    ($number:expr, $T:ident => $body:expr; $($($variant:ident)|+ $type:ty),*) => {
        match $number {
            $($(Number::$variant)|+ => {
                type $T = $type;
                Some($body)
            })*
            #[allow(unreachable_patterns)]
            _ => None,
        }
    };
}
pub(super) use with_type;

/// The loop for elements that vector instructions do not help.
#[inline(always)]
pub(super) unsafe fn scalar<T: Copy, O: Operator<T>>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    _: (Number, Number),
) {
    let mut at = 0;
    while len - at >= size_of::<T>() {
        // SAFETY: the module's contract; an element is read before it is written.
        unsafe {
            let result = O::apply(
                left.add(at).cast::<T>().read_unaligned(),
                right.add(at).cast::<T>().read_unaligned(),
            );
            out.add(at).cast::<T>().write_unaligned(result);
        }
        at += size_of::<T>();
    }
}

/// The results for the `LANES` elements from byte `at`.
#[inline(always)]
pub(super) unsafe fn group<T: Copy, O: Operator<T>, const LANES: usize>(
    left: *const u8,
    right: *const u8,
    at: usize,
) -> [T; LANES] {
    // SAFETY: the caller has a whole group there.
    let (lefts, mut results) = unsafe {
        (
            left.add(at).cast::<[T; LANES]>().read_unaligned(),
            right.add(at).cast::<[T; LANES]>().read_unaligned(),
        )
    };
    for lane in 0..LANES {
        results[lane] = O::apply(lefts[lane], results[lane]);
    }
    results
}

/// Combines `LANES` elements at a time. Each group is read whole before it is written, so the
/// compiler vectorises it even though `out` may be an operand.
///
/// The groups at both ends are computed first and stored last. They overlap those in between,
/// which can therefore be aligned in `out`, and leave no remainder.
#[inline(always)]
unsafe fn grouped<T: Copy, O: Operator<T>, const LANES: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    pair: (Number, Number),
) {
    let (element, width) = (size_of::<T>(), size_of::<[T; LANES]>());
    // SAFETY: the module's contract; every group starts at an element, and ends within `len`.
    unsafe {
        let Some(last) = (len - len % element).checked_sub(width) else {
            return scalar::<T, O>(left, right, out, len, pair);
        };
        let store = |at: usize, results| out.add(at).cast::<[T; LANES]>().write_unaligned(results);
        let ends = (group::<T, O, LANES>(left, right, 0), group::<T, O, LANES>(left, right, last));
        let mut at = width - out.addr() % width / element * element;
        while at < last {
            store(at, group::<T, O, LANES>(left, right, at));
            // The compiler would otherwise vectorise across groups, with gathers and scatters.
            at = opaque(at) + width;
        }
        store(0, ends.0);
        store(last, ends.1);
    }
}

/// Combines half-precision numbers through the processor's own conversions.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,f16c")]
unsafe fn f16c<O: Operator<f32> + Operator<Half>>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    pair: (Number, Number),
) {
    use std::arch::x86_64::*;
    let whole = len - len % size_of::<__m128i>();
    // SAFETY: the module's contract; a register of eight floats is an array of them.
    unsafe {
        for at in (0..whole).step_by(size_of::<__m128i>()) {
            let lefts = _mm256_cvtph_ps(_mm_loadu_si128(left.add(at).cast()));
            let rights = _mm256_cvtph_ps(_mm_loadu_si128(right.add(at).cast()));
            let results =
                group::<f32, O, 8>((&raw const lefts).cast(), (&raw const rights).cast(), 0);
            let narrowed =
                _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(results.as_ptr()));
            _mm_storeu_si128(out.add(at).cast(), narrowed);
        }
        scalar::<Half, O>(left.add(whole), right.add(whole), out.add(whole), len - whole, pair);
    }
}

/// The loop for arithmetic on half-precision numbers.
pub(super) fn halves<O: Operator<f32> + Operator<Half>>(isa: Isa) -> Loop {
    match isa.0 {
        #[cfg(target_arch = "aarch64")]
        Level::Baseline => super::neon::halves::<O>,
        #[cfg(not(target_arch = "aarch64"))]
        Level::Baseline => baseline::grouped::<Half, O, 16>,
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 | Level::Avx512 => f16c::<O>,
    }
}

for_each_isa! {
    grouped [T: Copy, O: Operator<T>, const LANES: usize] [T, O, LANES]
    (left: *const u8, right: *const u8, out: *mut u8, len: usize, pair: (Number, Number))
}

/// The vector loop for `isa`.
pub(super) fn vector<T: Copy, O: Operator<T>, const LANES: usize>(isa: Isa) -> Loop {
    match isa.0 {
        Level::Baseline => baseline::grouped::<T, O, LANES>,
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => super::realign::with_avx2::<T, O, LANES>,
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => super::realign::with_avx512::<T, O, LANES>,
    }
}

/// Copies the left operand, or the right.
pub(super) unsafe fn choose<const LEFT: bool>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    _: (Number, Number),
) {
    let chosen = if LEFT { left } else { right };
    if chosen != out {
        // SAFETY: the module's contract.
        unsafe { ptr::copy_nonoverlapping(chosen, out, len) }
    }
}

unsafe fn compare(number: Number, a: *const u8, b: *const u8) -> Option<Ordering> {
    // SAFETY: the caller has a number of that type at each address.
    with_type!(number, T => unsafe { a.cast::<T>().read_unaligned().partial_cmp(&b.cast::<T>().read_unaligned()) })?
}

/// `MPI_MAXLOC` or `MPI_MINLOC` on a pair that has no loop of its own.
pub(super) unsafe fn any_pair<const MAX: bool>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    (value, index): (Number, Number),
) {
    let (size, better) =
        (value.size() + index.size(), if MAX { Ordering::Greater } else { Ordering::Less });
    for at in (0..len / size).map(|i| i * size) {
        // SAFETY: the module's contract; a packed pair is its value and then its index.
        unsafe {
            let (a, b) = (left.add(at), right.add(at));
            let (values, indices) =
                (compare(value, a, b), compare(index, a.add(value.size()), b.add(value.size())));
            let wins = left_wins(
                values == Some(better),
                values == Some(Ordering::Equal),
                indices == Some(Ordering::Less),
            );
            ptr::copy(if wins { a } else { b }, out.add(at), size);
        }
    }
}
