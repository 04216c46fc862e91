//! The commonest calls in few instructions: one predefined type, and memory that is mapped. Each
//! gives `None`, having done nothing, in any other case or if anything is wrong.
//!
//! All have the contract of their procedures.

use mpi_core::Destination;
use mpi_core::rma::Target;

use crate::api::prelude::*;

/// The target, if the origin has the same elements at an ordinary address.
#[inline(always)]
fn twin<N: Into<i64> + PartialEq>(
    origin: (*const c_void, N, MPI_Datatype),
    (rank, displacement, count, datatype): (c_int, MPI_Aint, N, MPI_Datatype),
) -> Option<Target<'static>> {
    (is_ordinary(origin.0) && origin.1 == count && origin.2 == datatype).then_some(())?;
    // A negative rank or count turns into one that is too large.
    Some(Target {
        rank: Destination::Rank(rank as u32),
        displacement: displacement as isize,
        count: count.into() as usize,
        datatype: common_datatype(datatype)?,
    })
}

macro_rules! transfers {
    ($($name:ident $method:ident $address:ty),*) => {$(
        #[inline(always)]
        #[expect(clippy::too_many_arguments, reason = "they are the procedure's")]
        pub unsafe fn $name<N: Into<i64> + PartialEq>(
            address: $address,
            count: N,
            datatype: MPI_Datatype,
            rank: c_int,
            displacement: MPI_Aint,
            target_count: N,
            target_type: MPI_Datatype,
            win: MPI_Win,
        ) -> Option<()> {
            let target = twin((address, count, datatype), (rank, displacement, target_count, target_type))?;
            // SAFETY: the module's contract.
            unsafe { Window::find(win)?.$method(address.cast(), target) }
        }
    )*};
}

transfers!(put try_put *const c_void, get try_get *mut c_void);

#[inline(always)]
pub unsafe fn fetch_and_op(
    operand: *const c_void,
    result: *mut c_void,
    datatype: MPI_Datatype,
    rank: c_int,
    displacement: MPI_Aint,
    op: MPI_Op,
    win: MPI_Win,
) -> Option<()> {
    (op == MPI_SUM && is_ordinary(result)).then_some(())?;
    let target = twin((operand, 1, datatype), (rank, displacement, 1, datatype))?;
    // SAFETY: the module's contract.
    unsafe { Window::find(win)?.try_fetch_add(operand.cast(), result.cast(), target) }
}

#[inline(always)]
pub fn flush(rank: c_int, win: MPI_Win) -> Option<()> {
    Window::find(win)?.try_flush(rank as u32)
}
