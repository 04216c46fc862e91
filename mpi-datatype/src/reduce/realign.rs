//! The AVX2 loop for a left operand that lies half a register off the result, as every other block
//! from `malloc` does. Each second load would straddle two cache lines; a shuffle costs less.

use std::arch::x86_64::{__m256i, _mm256_permute2x128_si256};

use super::loops::{avx2, group};
use super::operators::Operator;
use crate::predefined::Number;

const REGISTER: usize = size_of::<__m256i>();
const HALF: usize = REGISTER / 2;
const LINE: usize = 2 * REGISTER;
/// Below this, the two ends take more than the middle saves.
const SHORTEST: usize = 2048;

#[target_feature(enable = "avx2,f16c")]
pub(super) unsafe fn grouped<T: Copy, O: Operator<T>, const LANES: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    pair: (Number, Number),
) {
    // SAFETY: the contract of a loop. Each part starts at an element, and a line is left at both
    // ends, so that the loads which reach half a register further stay within the operand.
    unsafe {
        let plainly = |at: usize, len| {
            avx2::grouped::<T, O, LANES>(left.add(at), right.add(at), out.add(at), len, pair)
        };
        if len < SHORTEST
            || size_of::<[T; LANES]>() != LINE
            || left.addr().wrapping_sub(out.addr()) % REGISTER != HALF
            || !out.addr().is_multiple_of(size_of::<T>())
        {
            return plainly(0, len);
        }
        // Volatile, or the compiler would put the straddling loads back.
        let load = |at: usize| left.add(at).cast::<__m256i>().read_volatile();
        let join = |low, high| _mm256_permute2x128_si256::<0x21>(low, high);
        let mut at = 2 * LINE - out.addr() % LINE;
        plainly(0, at);
        let mut before = load(at - HALF);
        while at + 2 * LINE <= len {
            let (middle, after) = (load(at + HALF), load(at + HALF + REGISTER));
            let lefts = [join(before, middle), join(middle, after)];
            let results = group::<T, O, LANES>(lefts.as_ptr().cast(), right.add(at), 0);
            out.add(at).cast::<[T; LANES]>().write_unaligned(results);
            (before, at) = (after, at + LINE);
        }
        plainly(at, len - at);
    }
}
