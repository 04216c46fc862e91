//! The inner loops. Each makes a fixed number of moves of a fixed width for every item, so it is
//! the loop that a compiler would write for that record.

use std::ptr;

use super::places::Places;
use crate::isa::for_each_isa;

/// The most moves that one kernel makes for an item. Their offsets about fill the registers.
pub(super) const MOST_MOVES: usize = 6;

/// The moves that a kernel makes for each item.
#[derive(Clone, Debug)]
pub(crate) struct Moves {
    /// The packed size of an item.
    pub step: usize,
    /// The bytes in each move.
    pub width: usize,
    /// The offset of each move in memory, and in the packed item.
    pub offsets: [(isize, usize); MOST_MOVES],
}

/// Makes the moves for `count` items, and at least one: `(moves, memory, places, packed, count)`.
pub(crate) type Kernel = unsafe fn(&Moves, *mut u8, usize, *mut u8, usize);

/// One loop, by kind of places, and then to unpack and to pack.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernels(pub [[Kernel; 2]; 2]);

macro_rules! kernels {
    ($($function:ident)::+ $(, $constant:expr)*) => {{
        use super::places::{Offsets, Stride};
        use super::{PACK, UNPACK};
        Kernels([
            [$($function)::+::<UNPACK, Stride $(, $constant)*>, $($function)::+::<PACK, Stride $(, $constant)*>],
            [$($function)::+::<UNPACK, Offsets $(, $constant)*>, $($function)::+::<PACK, Offsets $(, $constant)*>],
        ])
    }};
}
pub(super) use kernels;

impl Kernels {
    /// The loop that makes one move of any width.
    pub const LONG: Self = kernels!(long);

    /// The loop that makes `count` moves of `width` bytes. The processor must have registers that wide.
    pub fn fixed(width: usize, count: usize) -> Self {
        macro_rules! by_count {
            ($isa:ident, $width:literal) => {
                [
                    kernels!($isa::fixed, $width, 1),
                    kernels!($isa::fixed, $width, 2),
                    kernels!($isa::fixed, $width, 3),
                    kernels!($isa::fixed, $width, 4),
                    kernels!($isa::fixed, $width, 5),
                    kernels!($isa::fixed, $width, 6),
                ]
            };
        }
        static BY_WIDTH: &[[Kernels; MOST_MOVES]] = &[
            by_count!(baseline, 1),
            by_count!(baseline, 2),
            by_count!(baseline, 4),
            by_count!(baseline, 8),
            by_count!(baseline, 16),
            #[cfg(target_arch = "x86_64")]
            by_count!(avx2, 32),
            #[cfg(target_arch = "x86_64")]
            by_count!(avx512, 64),
        ];
        BY_WIDTH[width.ilog2() as usize][count - 1]
    }
}

#[inline(always)]
pub(super) unsafe fn copy<const PACKING: bool>(memory: *mut u8, packed: *mut u8, len: usize) {
    let (from, to) = if PACKING { (memory, packed) } else { (packed, memory) };
    // SAFETY: the module's contract.
    unsafe { ptr::copy_nonoverlapping(from, to, len) }
}

/// Copies a run of any length. A short one takes two moves, which may overlap, and no call.
#[inline(always)]
pub(super) unsafe fn copy_run<const PACKING: bool>(memory: *mut u8, packed: *mut u8, len: usize) {
    // SAFETY: the module's contract; `width` is at most `len`.
    let both_ends = |width: usize| unsafe {
        copy::<PACKING>(memory, packed, width);
        copy::<PACKING>(memory.add(len - width), packed.add(len - width), width);
    };
    match len {
        // SAFETY: the module's contract.
        129.. => unsafe { copy::<PACKING>(memory, packed, len) },
        65.. => both_ends(64),
        33.. => both_ends(32),
        16.. => both_ends(16),
        8.. => both_ends(8),
        4.. => both_ends(4),
        2.. => both_ends(2),
        1 => both_ends(1),
        0 => {}
    }
}

#[inline(always)]
unsafe fn fixed<const PACKING: bool, P: Places, const WIDTH: usize, const COUNT: usize>(
    moves: &Moves,
    memory: *mut u8,
    places: usize,
    packed: *mut u8,
    count: usize,
) {
    let Moves { step, offsets, .. } = *moves;
    for i in 0..count {
        // SAFETY: the module's contract; the plan chose moves that stay within the items.
        unsafe {
            let (memory, packed) = (P::from_word(places).at(memory, i), packed.add(i * step));
            for &(in_memory, in_packed) in &offsets[..COUNT] {
                copy::<PACKING>(memory.wrapping_offset(in_memory), packed.add(in_packed), WIDTH);
            }
        }
    }
}

for_each_isa! {
    fixed [const PACKING: bool, P: Places, const WIDTH: usize, const COUNT: usize] [PACKING, P, WIDTH, COUNT]
    (moves: &Moves, memory: *mut u8, places: usize, packed: *mut u8, count: usize)
}

unsafe fn long<const PACKING: bool, P: Places>(
    moves: &Moves,
    memory: *mut u8,
    places: usize,
    packed: *mut u8,
    count: usize,
) {
    let (in_memory, in_packed) = moves.offsets[0];
    for i in 0..count {
        // SAFETY: the module's contract; the move is a run of the item.
        unsafe {
            copy::<PACKING>(
                P::from_word(places).at(memory, i).wrapping_offset(in_memory),
                packed.add(i * moves.step + in_packed),
                moves.width,
            )
        }
    }
}
