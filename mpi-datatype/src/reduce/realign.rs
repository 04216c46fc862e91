//! The x86-64 loops for a left operand that lies off the result, as most blocks from `malloc` do.
//! Its loads would straddle two cache lines; aligned loads and a shuffle cost less.
//!
//! The loads are volatile, or the compiler would put the straddling ones back.

use std::arch::x86_64::*;

use super::Loop;
use super::loops::{avx2, avx512, group};
use super::operators::Operator;
use crate::isa::opaque;
use crate::predefined::Number;

const LINE: usize = 64;
/// Below this, the two ends take more than the middle saves.
const SHORTEST: usize = 2048;

/// Gives a left operand line by line, and reads less than a line before and after each.
trait Shuffler {
    type Line;

    /// Whether it helps with an operand that starts so many bytes into a line.
    fn suits(skew: usize) -> bool;

    unsafe fn new(start: *const u8) -> Self;

    /// The line at `start`, which follows the last.
    unsafe fn next(&mut self, start: *const u8) -> Self::Line;
}

struct Halves(__m256i);

impl Shuffler for Halves {
    type Line = [__m256i; 2];

    fn suits(skew: usize) -> bool {
        skew % 32 == 16
    }

    #[inline(always)]
    unsafe fn new(start: *const u8) -> Self {
        // SAFETY: it is aligned, and within reach.
        Self(unsafe { start.sub(16).cast::<__m256i>().read_volatile() })
    }

    #[inline(always)]
    unsafe fn next(&mut self, start: *const u8) -> Self::Line {
        // SAFETY: both are aligned and within reach, and the caller has AVX2.
        unsafe {
            let (middle, after) = (Self::new(start.add(32)).0, Self::new(start.add(64)).0);
            let before = std::mem::replace(&mut self.0, after);
            [
                _mm256_permute2x128_si256::<0x21>(before, middle),
                _mm256_permute2x128_si256::<0x21>(middle, after),
            ]
        }
    }
}

struct Words {
    before: __m512i,
    picks: __m512i,
    skew: usize,
}

impl Shuffler for Words {
    type Line = __m512i;

    fn suits(skew: usize) -> bool {
        skew > 0 && skew.is_multiple_of(4)
    }

    #[inline(always)]
    unsafe fn new(start: *const u8) -> Self {
        let skew = start.addr() % LINE;
        let picks: [u32; 16] = std::array::from_fn(|word| (word + skew / 4) as u32);
        // SAFETY: the line is aligned and within reach, and the caller has AVX-512.
        unsafe {
            let before = start.sub(skew).cast::<__m512i>().read_volatile();
            Self { before, picks: _mm512_loadu_si512(picks.as_ptr().cast()), skew }
        }
    }

    #[inline(always)]
    unsafe fn next(&mut self, start: *const u8) -> Self::Line {
        // SAFETY: as above.
        unsafe {
            let after = start.add(LINE - self.skew).cast::<__m512i>().read_volatile();
            _mm512_permutex2var_epi32(std::mem::replace(&mut self.before, after), self.picks, after)
        }
    }
}

#[inline(always)]
unsafe fn realigned<T: Copy, O: Operator<T>, const LANES: usize, S: Shuffler>(
    plain: Loop,
    (left, right, out): (*const u8, *const u8, *mut u8),
    len: usize,
    pair: (Number, Number),
) {
    // SAFETY: the contract of a loop. Each part starts at an element, and a line is left at both
    // ends, so that the shuffler stays within the operand.
    unsafe {
        let plainly = |at: usize, len| plain(left.add(at), right.add(at), out.add(at), len, pair);
        if len < SHORTEST
            || size_of::<[T; LANES]>() != LINE
            || !S::suits(left.addr().wrapping_sub(out.addr()) % LINE)
            || !out.addr().is_multiple_of(size_of::<T>())
        {
            return plainly(0, len);
        }
        let mut at = 2 * LINE - out.addr() % LINE;
        plainly(0, at);
        let mut shuffler = S::new(left.add(at));
        while at + 2 * LINE <= len {
            let lefts = shuffler.next(left.add(at));
            let results = group::<T, O, LANES>((&raw const lefts).cast(), right.add(at), 0);
            out.add(at).cast::<[T; LANES]>().write_unaligned(results);
            at = opaque(at) + LINE;
        }
        plainly(at, len - at);
    }
}

macro_rules! entry {
    ($name:ident, $features:literal, $isa:ident, $shuffler:ty) => {
        #[target_feature(enable = $features)]
        pub(super) unsafe fn $name<T: Copy, O: Operator<T>, const LANES: usize>(
            left: *const u8,
            right: *const u8,
            out: *mut u8,
            len: usize,
            pair: (Number, Number),
        ) {
            let plain = $isa::grouped::<T, O, LANES>;
            // SAFETY: the contract of a loop, and the shuffler needs just these features.
            unsafe { realigned::<T, O, LANES, $shuffler>(plain, (left, right, out), len, pair) }
        }
    };
}
entry!(with_avx2, "avx2,f16c", avx2, Halves);
entry!(with_avx512, "avx512bw,avx512dq,avx512vl", avx512, Words);
