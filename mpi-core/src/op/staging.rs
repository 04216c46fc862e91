//! Reductions whose operands are not in the form that their function takes.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, PoisonError};

use mpi_datatype::Kernel;

use super::UserOp;
use crate::datatype::Datatype;
use crate::{Error, ErrorClass, Result};

/// About how many bytes of each operand are converted at a time, so that they stay in the cache.
const BATCH: usize = 8192;

/// Reduces pairs that have padding, by packing them. `size` is their packed size.
///
/// # Safety
/// Both buffers hold that many bytes of `datatype`, which is the kernel's.
pub(super) unsafe fn accumulate_padded(
    kernel: Kernel,
    input: *const u8,
    inout: *mut u8,
    size: usize,
    datatype: &Datatype,
) {
    let mut room = [[MaybeUninit::<u8>::uninit(); BATCH]; 2];
    let [left, right] = room.each_mut().map(|operand| operand.as_mut_ptr().cast::<u8>());
    let batch = BATCH - BATCH % kernel.size();
    for start in (0..size).step_by(batch) {
        let len = batch.min(size - start);
        // SAFETY: the caller's promise; `len` bytes fit in each half of `room`.
        unsafe {
            datatype.pack_raw(input, start, left, len);
            datatype.pack_raw(inout, start, right, len);
            kernel.combine_bytes(left, right, right, len);
            datatype.unpack_raw(inout, start, right, len);
        }
    }
}

/// Applies a program's function to packed elements.
pub(super) struct UserReducer {
    pub op: Arc<UserOp>,
    pub datatype: Datatype,
    /// What the function may assume of an element's origin.
    alignment: usize,
    /// How many elements are unpacked at a time.
    batch: usize,
    /// The offset of a batch's lowest byte from its origin, and the room that it takes when aligned.
    lowest: isize,
    room: usize,
    /// Has the capacity for a batch of each operand.
    scratch: Mutex<Vec<u8>>,
}

impl UserReducer {
    pub fn new(op: &Arc<UserOp>, datatype: &Datatype) -> Result<Box<Self>> {
        op.check(datatype)?;
        let extent = datatype.extent();
        let batch = (BATCH / extent.unsigned_abs().max(datatype.size()).max(1)).max(1);
        // A struct that is described as bytes needs more alignment than its datatype tells.
        let alignment =
            op.alignment.max(1 << extent.trailing_zeros().min(4)).max(datatype.alignment());

        // A function may copy whole structs, so their padding must exist too.
        let (data, lower) = (datatype.span(batch)?, datatype.lower_bound());
        let lowest = data.start.min(lower);
        let highest = data.end.max(lower.saturating_add(batch as isize * extent));
        let room = highest.abs_diff(lowest).saturating_add(alignment);
        let mut scratch = Vec::new();
        crate::allocator::fallibly(|| scratch.try_reserve_exact(room.saturating_mul(2))).map_err(
            |_| {
                Error::new(
                    ErrorClass::NoMem,
                    format_args!("no memory for two operands that each span {room} bytes"),
                )
            },
        )?;
        let (op, datatype) = (op.clone(), datatype.clone());
        Ok(Box::new(Self {
            op,
            datatype,
            alignment,
            batch,
            lowest,
            room,
            scratch: Mutex::new(scratch),
        }))
    }

    /// Sets `right` to `left op right`. The two have the same length.
    pub fn combine(&self, left: &[u8], right: &mut [u8]) {
        crate::run::fatal_if_panics("a reduction's function", || self.apply(left, right));
    }

    fn apply(&self, left: &[u8], right: &mut [u8]) {
        let Self { op, datatype, .. } = self;
        let Some(count @ 1..) = left.len().checked_div(datatype.size()) else { return };
        let (left, right) = (left.as_ptr(), right.as_mut_ptr());
        if datatype.size() as isize == datatype.extent()
            && let Some((offset, _)) = datatype.as_run(count)
        {
            let (input, inout) =
                (left.wrapping_byte_offset(-offset), right.wrapping_byte_offset(-offset));
            if (input.addr() | inout.addr()).is_multiple_of(self.alignment) {
                return (op.function)(input, inout, count, datatype);
            }
        }

        let mut scratch = self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        let [input, inout] = [0, self.room].map(|start| {
            let origin = scratch
                .as_mut_ptr()
                .wrapping_add(start)
                .wrapping_offset(self.lowest.wrapping_neg());
            origin.wrapping_add(origin.addr().wrapping_neg() % self.alignment)
        });
        for first in (0..count).step_by(self.batch) {
            let count = self.batch.min(count - first);
            let (start, len) = (first * datatype.size(), count * datatype.size());
            // SAFETY: the packed bytes lie within the operands, and `new` made room for a batch at
            // each origin.
            unsafe {
                datatype.unpack_raw(input, 0, left.add(start), len);
                datatype.unpack_raw(inout, 0, right.add(start), len);
                (op.function)(input, inout, count, datatype);
                datatype.pack_raw(inout, 0, right.add(start), len);
            }
        }
    }
}
