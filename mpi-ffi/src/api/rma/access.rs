//! Put, get and the accumulates.

use mpi_core::rma::{Issued, Target};
use mpi_core::{Destination, Op, Operation};

use super::lean;
use crate::api::prelude::*;

/// Defines an operation and its request form.
macro_rules! operations {
    ($($name:ident $([$lean:ident])? $requested:ident ($win:ident, $($parameter:ident: $type:ty),*) $issue:block)*) => {$(
        #[procedure(large_count $(, lean = $lean)?)]
        #[inline(always)]
        fn $name($($parameter: $type,)* $win: &Window) -> Result<()> {
            // SAFETY: the standard binds the caller to this.
            unsafe { $issue }.map(|_: Issued| ())
        }

        #[procedure(large_count)]
        fn $requested($($parameter: $type,)* $win: &Window, request: Out<Request>) -> Result<()> {
            // SAFETY: the standard binds the caller to this.
            request.set($win.request_for(unsafe { $issue }?)?)
        }
    )*};
}

operations! {
    put [put] rput (win, origin: SendBuffer<'_>, target: Target<'_>) {
        win.put(origin, target)
    }
    get [get] rget (win, origin: RecvBuffer<'_>, target: Target<'_>) {
        win.get(origin, target)
    }
    accumulate raccumulate (win, origin: SendBuffer<'_>, target: Target<'_>, op: &Op) {
        win.accumulate(origin, None, target, op)
    }
    get_accumulate rget_accumulate
    (win, origin: RawSendBuffer, result: RecvBuffer<'_>, target: Target<'_>, op: &Op) {
        win.accumulate(operand(op, || origin.to_send())?, Some(result), target, op)
    }
}

/// `MPI_NO_OP` ignores the origin's parameters, whatever they hold.
#[inline(always)]
fn operand<'a>(op: &Op, open: impl FnOnce() -> Result<SendBuffer<'a>>) -> Result<SendBuffer<'a>> {
    if op.as_predefined() == Some(Operation::NoOp) { Ok(<&[u8]>::default().into()) } else { open() }
}

/// # Safety
/// The caller gave `address` for one element.
#[inline(always)]
unsafe fn one<'a>(
    address: *const c_void,
    datatype: &Datatype,
    name: &str,
) -> Result<SendBuffer<'a>> {
    check_address(address.cast(), 1, datatype, name)?;
    // SAFETY: the caller's promise.
    unsafe { SendBuffer::from_raw(address.cast(), 1, datatype) }
}

/// # Safety
/// As for [`one`].
#[inline(always)]
unsafe fn room_for_one<'a>(address: *mut c_void, datatype: &Datatype) -> Result<RecvBuffer<'a>> {
    check_address(address.cast(), 1, datatype, "result_addr")?;
    // SAFETY: the caller's promise.
    unsafe { RecvBuffer::from_raw(address.cast(), 1, datatype) }
}

#[procedure(lean = fetch_and_op)]
#[inline(always)]
fn fetch_and_op(
    origin_addr: *const c_void,
    result_addr: *mut c_void,
    datatype: &Datatype,
    target_rank: Destination,
    target_disp: MPI_Aint,
    op: &Op,
    win: &Window,
) -> Result<()> {
    let target =
        Target { rank: target_rank, displacement: target_disp as isize, count: 1, datatype };
    // SAFETY: the standard binds the caller to this.
    unsafe {
        let origin = operand(op, || one(origin_addr, datatype, "origin_addr"))?;
        win.accumulate(origin, Some(room_for_one(result_addr, datatype)?), target, op).map(drop)
    }
}

#[procedure]
fn compare_and_swap(
    origin_addr: *const c_void,
    compare_addr: *const c_void,
    result_addr: *mut c_void,
    datatype: &Datatype,
    target_rank: Destination,
    target_disp: MPI_Aint,
    win: &Window,
) -> Result<()> {
    let target =
        Target { rank: target_rank, displacement: target_disp as isize, count: 1, datatype };
    // SAFETY: the standard binds the caller to this.
    unsafe {
        let new = one(origin_addr, datatype, "origin_addr")?;
        let expected = one(compare_addr, datatype, "compare_addr")?;
        win.compare_and_swap(new, expected, room_for_one(result_addr, datatype)?, target).map(drop)
    }
}
