//! Copies that suit memory which another core has just used.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use std::slice;

#[cfg(target_arch = "aarch64")]
use aarch64 as arch;
#[cfg(target_arch = "x86_64")]
use x86_64 as arch;

const LINE: usize = 64;
/// From here on, the way of copying matters more than the cost of choosing it.
const LONG: usize = 2048;

/// Copies through the caches.
///
/// # Panics
/// If the lengths differ.
#[inline(always)]
pub fn cached(to: &mut [u8], from: &[u8]) {
    by_length(to, from, arch::cached);
}

/// As [`cached`], out of shared memory that another core will fill again.
#[inline(always)]
pub fn received(to: &mut [u8], from: &[u8]) {
    by_length(to, from, arch::received);
}

#[inline(always)]
fn by_length(to: &mut [u8], from: &[u8], long: fn(&mut [u8], &[u8])) {
    assert!(to.len() == from.len());
    match from.len() {
        8..=16 => both_ends::<8>(to, from),
        4..8 => both_ends::<4>(to, from),
        0 => {}
        LONG.. => long(to, from),
        _ => to.copy_from_slice(from),
    }
}

/// Copies straight to main memory, without first fetching the lines that it overwrites.
///
/// # Panics
/// If the lengths differ.
pub fn streaming(to: &mut [u8], from: &[u8]) {
    assert!(to.len() == from.len());
    arch::streaming(to, from);
}

/// Whether the kernel copies several times slower than usual between these addresses, or file offsets.
pub fn kernel_crawls(to: usize, from: usize) -> bool {
    arch::kernel_crawls(to, from)
}

/// Whether long copies between cores go fastest in few runs, into lines that nobody has claimed.
#[inline]
pub fn prefers_long_runs() -> bool {
    arch::prefers_long_runs()
}

/// Whether it helps to claim the target of a copy of `len` bytes.
#[inline(always)]
pub(crate) fn gains_by_claim(len: usize) -> bool {
    len < LONG || !prefers_long_runs()
}

/// A copy this long would only push its own beginning out of the caches.
pub const BEYOND_CACHE: usize = 16 << 20;

/// Copies a whole buffer in the way that suits its length.
///
/// # Safety
/// Both ranges are valid for `len` bytes, and do not overlap.
#[inline(always)]
pub unsafe fn bulk(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller's promise.
    let (to, from) =
        unsafe { (slice::from_raw_parts_mut(to, len), slice::from_raw_parts(from, len)) };
    if len >= BEYOND_CACHE { streaming(to, from) } else { cached(to, from) }
}

#[inline(always)]
fn both_ends<const N: usize>(to: &mut [u8], from: &[u8]) {
    let last = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[last..].copy_from_slice(&from[last..]);
}

/// Starts to bring lines into this core's cache, ready to be written. Any address will do.
#[inline(always)]
#[cfg_attr(loom, allow(dead_code))]
pub(crate) fn claim_lines(start: *const u8, len: usize) {
    each_line(start, len, arch::claim_line);
}

/// As [`claim_lines`], for reading.
#[inline(always)]
#[cfg_attr(loom, allow(dead_code))]
pub(crate) fn fetch_lines(start: *const u8, len: usize) {
    each_line(start, len, arch::fetch_line);
}

#[inline(always)]
fn each_line(start: *const u8, len: usize, visit: impl Fn(*const u8)) {
    let mut offset = 0;
    while offset < len {
        visit(start.wrapping_add(offset));
        offset += LINE;
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    #[test]
    fn every_length_and_alignment_copies_exactly() {
        let source: Vec<u8> = (0..5000u32).map(|index| (index % 251) as u8 + 1).collect();
        for copy in [super::cached, super::received, super::streaming] {
            for len in (0..200).chain(2040..2180).chain([4096]) {
                for (from, to) in [(0, 0), (1, 0), (16, 48), (7, 63), (33, 1)] {
                    let mut target = vec![0; len + 128];
                    let mut expected = target.clone();
                    expected[to..to + len].copy_from_slice(&source[from..from + len]);
                    copy(&mut target[to..to + len], &source[from..from + len]);
                    assert_eq!(target, expected, "{len} bytes from {from} to {to}");
                }
            }
        }
    }
}
