//! Copies a list, part by part.

use std::mem::MaybeUninit;

use super::kernels::copy_run;
use super::{Window, all, one};
use crate::isa::opaque;
use crate::isa::{Isa, Level, for_each_isa};
use crate::layout::{Layout, Part};

/// Up to this length, a loop in place beats a call of `memcpy`.
const INLINE_BYTES: usize = 1024;

/// A part that holds most of a list's bytes, and the window of it that is left to copy.
type Dominant<'a> = Option<(&'a Layout, Window)>;

/// Copies a window of a list, except its share of a dominant part. That is left to the caller's
/// loop, so that recursion at least halves the size.
#[inline(always)]
pub(super) unsafe fn copy_list<const PACKING: bool>(
    parts: &[Part],
    window: Window,
    isa: Isa,
) -> Dominant<'_> {
    // SAFETY: the module's contract; the processor has `isa`.
    unsafe {
        match isa.0 {
            Level::Baseline => baseline::walk::<PACKING, 16>(parts, window),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => avx2::walk::<PACKING, 32>(parts, window),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => avx512::walk::<PACKING, 32>(parts, window),
        }
    }
}

/// Copies a run, with moves of `WIDTH` bytes if it is of middling length.
#[inline(always)]
unsafe fn run<const PACKING: bool, const WIDTH: usize>(
    memory: *mut u8,
    packed: *mut u8,
    len: usize,
) {
    let (from, to) = if PACKING { (memory, packed) } else { (packed, memory) };
    // SAFETY: the module's contract; every move ends within `len`.
    unsafe {
        if len <= 2 * WIDTH || len > INLINE_BYTES {
            return copy_run::<PACKING>(memory, packed, len);
        }
        let mut at = 0;
        let last = len - 2 * WIDTH;
        while at < last {
            to.add(at)
                .cast::<MaybeUninit<[[u8; WIDTH]; 2]>>()
                .write(from.add(at).cast::<MaybeUninit<_>>().read());
            // Keeps the compiler from turning the loop back into that call.
            at = opaque(at) + 2 * WIDTH;
        }
        std::ptr::copy_nonoverlapping(from.add(last), to.add(last), 2 * WIDTH);
    }
}

#[inline(always)]
unsafe fn walk<const PACKING: bool, const WIDTH: usize>(
    parts: &[Part],
    window: Window,
) -> Dominant<'_> {
    let (size, end) = (parts.last()?.end, window.start + window.len);
    let skipped =
        if window.start == 0 { 0 } else { parts.partition_point(|part| part.end <= window.start) };
    let mut skip = window.start - skipped.checked_sub(1).map_or(0, |previous| parts[previous].end);
    let (mut position, mut packed, mut dominant) = (window.start, window.packed, None);
    for part in &parts[skipped..] {
        let (memory, len) =
            (window.memory.wrapping_offset(part.offset), part.end.min(end) - position);
        // SAFETY: the module's contract; these bytes are a part of the window.
        unsafe {
            match part.nested.as_deref() {
                None => run::<PACKING, WIDTH>(memory.add(skip), packed, len),
                Some(nested) if len == nested.size && nested.shortcut.is_some() => {
                    all::<PACKING>(nested, memory, packed)
                }
                Some(nested) if nested.size > size / 2 => {
                    dominant = Some((nested, Window { memory, packed, start: skip, len }))
                }
                Some(nested) => one::<PACKING>(nested, Window { memory, packed, start: skip, len }),
            }
        }
        if part.end >= end {
            break;
        }
        (position, packed, skip) = (part.end, packed.wrapping_add(len), 0);
    }
    dominant
}

for_each_isa! {
    walk [const PACKING: bool, const WIDTH: usize] [PACKING, WIDTH] (parts: &[Part], window: Window) -> Dominant<'_>
}
