use std::arch::asm;

use super::LINE;

#[inline(always)]
pub fn claim_line(address: *const u8) {
    // SAFETY: a prefetch never faults, and changes nothing that a program can read.
    unsafe {
        asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

#[inline(always)]
pub fn fetch_line(address: *const u8) {
    // SAFETY: as above.
    unsafe {
        asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

pub fn kernel_crawls(_to: usize, _from: usize) -> bool {
    false
}

pub fn prefers_long_runs() -> bool {
    false
}

/// The C library chooses among NEON, SVE and the copy instructions for the core that it runs on.
pub fn cached(to: &mut [u8], from: &[u8]) {
    to.copy_from_slice(from);
}

pub use cached as received;

/// Unlike those of x86-64, these stores are ordered by a later release store.
pub fn streaming(to: &mut [u8], from: &[u8]) {
    let head = to.as_ptr().align_offset(LINE).min(to.len());
    to[..head].copy_from_slice(&from[..head]);
    let ((lines, rest), (sources, remainder)) =
        (to[head..].as_chunks_mut::<LINE>(), from[head..].as_chunks::<LINE>());
    for (to, from) in lines.iter_mut().zip(sources) {
        // SAFETY: it reads the 64 bytes of one array, and writes those of the other.
        unsafe {
            asm!(
                "ldp q0, q1, [{from}]", "ldp q2, q3, [{from}, #32]",
                "stnp q0, q1, [{to}]", "stnp q2, q3, [{to}, #32]",
                from = in(reg) from.as_ptr(), to = in(reg) to.as_mut_ptr(),
                out("v0") _, out("v1") _, out("v2") _, out("v3") _,
                options(nostack, preserves_flags),
            );
        }
    }
    rest.copy_from_slice(remainder);
}
