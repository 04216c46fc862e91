//! The loop that the compiler cannot vectorise for aarch64 by itself.

use std::arch::aarch64::*;
use std::arch::asm;

use super::loops::{group, scalar};
use super::numbers::Half;
use super::operators::Operator;
use crate::predefined::Number;

/// Combines half-precision numbers through the conversions that every aarch64 processor has.
pub(super) unsafe fn halves<O: Operator<f32> + Operator<Half>>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    pair: (Number, Number),
) {
    let whole = len - len % size_of::<uint8x16_t>();
    // SAFETY: the contract of all loops. The assembly only converts between registers.
    unsafe {
        let widened = |halves: *const u8| {
            let (low, high): (float32x4_t, float32x4_t);
            asm!(
                "fcvtl {low:v}.4s, {all:v}.4h", "fcvtl2 {high:v}.4s, {all:v}.8h",
                all = in(vreg) vld1q_u8(halves), low = out(vreg) low, high = lateout(vreg) high,
                options(pure, nomem, nostack),
            );
            [low, high]
        };
        for at in (0..whole).step_by(size_of::<uint8x16_t>()) {
            let (lefts, rights) = (widened(left.add(at)), widened(right.add(at)));
            let results = group::<f32, O, 8>(lefts.as_ptr().cast(), rights.as_ptr().cast(), 0);
            let (floats, narrowed): (float32x4x2_t, uint8x16_t);
            floats = vld1q_f32_x2(results.as_ptr());
            asm!(
                "fcvtn {all:v}.4h, {low:v}.4s", "fcvtn2 {all:v}.8h, {high:v}.4s",
                all = out(vreg) narrowed, low = in(vreg) floats.0, high = in(vreg) floats.1,
                options(pure, nomem, nostack),
            );
            vst1q_u8(out.add(at), narrowed);
        }
        scalar::<Half, O>(left.add(whole), right.add(whole), out.add(whole), len - whole, pair);
    }
}
