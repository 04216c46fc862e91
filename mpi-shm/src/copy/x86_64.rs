use std::arch::asm;
use std::arch::x86_64::*;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use super::LINE;

/// How far ahead of a copy its lines are asked for.
const LEAD: usize = 1024;

#[inline(always)]
pub fn claim_line(address: *const u8) {
    // SAFETY: a prefetch never faults, and changes nothing that a program can read.
    unsafe { asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) };
}

#[inline(always)]
pub fn fetch_line(address: *const u8) {
    // SAFETY: as above, and every x86-64 processor has SSE.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
}

/// AMD's numbers, as the first leaf of `cpuid` gives them: Zen 3 and Zen 4, and Zen 5.
const FAMILY_19H: u32 = 0x00a0_0f00;
const FAMILY_1AH: u32 = 0x00b0_0f00;
static FAMILY: LazyLock<u32> = LazyLock::new(|| __cpuid(1).eax & 0x0ff0_0f00);

/// String copies are the fastest between caches, but on family 19h they crawl when the target lies
/// just after the source, counted within a page.
pub fn kernel_crawls(to: usize, from: usize) -> bool {
    (1..LINE).contains(&(to.wrapping_sub(from) % 4096)) && *FAMILY == FAMILY_19H
}

#[inline]
pub fn prefers_long_runs() -> bool {
    *FAMILY == FAMILY_1AH
}

/// On family 19h, lines that a string copy has read are slow for a neighbouring core to write again,
/// as if they had skipped the shared cache. That more than halves the rate of a one-way stream.
pub fn received(to: &mut [u8], from: &[u8]) {
    if *FAMILY == FAMILY_19H { by_lines::<false, false>(to, from) } else { cached(to, from) }
}

pub fn cached(to: &mut [u8], from: &[u8]) {
    if kernel_crawls(to.as_ptr().addr(), from.as_ptr().addr()) || !is_x86_feature_detected!("ermsb")
    {
        return by_lines::<false, true>(to, from);
    }
    let from = &from[..to.len()];
    // SAFETY: two slices of one length, which cannot overlap. The ABI keeps the direction flag clear.
    unsafe {
        asm!("rep movsb", inout("rdi") to.as_mut_ptr() => _, inout("rsi") from.as_ptr() => _, inout("rcx") to.len() => _, options(nostack, preserves_flags));
    }
}

pub fn streaming(to: &mut [u8], from: &[u8]) {
    by_lines::<true, true>(to, from);
}

#[inline(always)]
fn by_lines<const STREAMING: bool, const PREFETCHES: bool>(to: &mut [u8], from: &[u8]) {
    if !is_x86_feature_detected!("avx2") {
        return to.copy_from_slice(from);
    }
    let head = to.as_ptr().align_offset(LINE).min(to.len());
    let tail = to.len() - (to.len() - head) % LINE;
    to[..head].copy_from_slice(&from[..head]);
    // SAFETY: AVX2 is there, and the target is whole, aligned lines, as many as the source.
    unsafe { whole_lines::<STREAMING, PREFETCHES>(&mut to[head..tail], &from[head..tail]) };
    to[tail..].copy_from_slice(&from[tail..]);
}

/// # Safety
/// `to` starts on a line.
#[target_feature(enable = "avx2")]
unsafe fn whole_lines<const STREAMING: bool, const PREFETCHES: bool>(to: &mut [u8], from: &[u8]) {
    // Lines past the end may be in use on another core.
    let mut lines_to_prefetch = to.len().saturating_sub(LEAD) / LINE;
    for (to, from) in to.chunks_exact_mut(LINE).zip(from.chunks_exact(LINE)) {
        let (to, from) = (to.as_mut_ptr(), from.as_ptr());
        if PREFETCHES && lines_to_prefetch > 0 {
            lines_to_prefetch -= 1;
            fetch_line(from.wrapping_add(LEAD));
            if !STREAMING {
                claim_line(to.wrapping_add(LEAD));
            }
        }
        for half in [0, 32] {
            // SAFETY: both chunks are a line long, and the target is aligned.
            unsafe {
                let vector = _mm256_loadu_si256(from.add(half).cast());
                if STREAMING {
                    _mm256_stream_si256(to.add(half).cast(), vector);
                } else {
                    _mm256_store_si256(to.add(half).cast(), vector);
                }
            }
        }
        // The compiler would otherwise make a call of `memcpy` out of the plain loop.
        compiler_fence(SeqCst);
    }
    if STREAMING {
        // A release store does not order streaming ones.
        _mm_sfence();
    }
}
