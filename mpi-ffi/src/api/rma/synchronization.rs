//! Opening and closing epochs.

use mpi_core::rma::LockKind;
use mpi_core::{Destination, Group};

use super::lean;
use crate::api::prelude::*;

/// Whether `assert` has the bit `asked`. It may have no others but those of `allowed`.
fn has(assert: c_int, asked: c_int, allowed: c_int) -> Result<bool> {
    if assert & !(asked | allowed) != 0 {
        let problem =
            format_args!("`assert` ({assert:#x}) has a mode that this call does not take");
        return Err(Error::new(ErrorClass::Assert, problem));
    }
    Ok(assert & asked != 0)
}

#[procedure]
fn win_fence(assert: c_int, win: &Window) -> Result<()> {
    // Programs pass `MPI_MODE_NOCHECK` here too, and other libraries let them.
    let others = MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOCHECK;
    win.fence(has(assert, MPI_MODE_NOSUCCEED, others)?)
}

#[procedure]
fn win_post(group: &Group, assert: c_int, win: &Window) -> Result<()> {
    win.post(group, has(assert, MPI_MODE_NOCHECK, MPI_MODE_NOSTORE | MPI_MODE_NOPUT)?)
}

#[procedure]
fn win_start(group: &Group, assert: c_int, win: &Window) -> Result<()> {
    win.start(group, has(assert, MPI_MODE_NOCHECK, 0)?)
}

#[procedure]
fn win_complete(win: &Window) -> Result<()> {
    win.complete()
}

#[procedure]
fn win_wait(win: &Window) -> Result<()> {
    win.wait()
}

#[procedure]
fn win_test(win: &Window, flag: Out<bool>) -> Result<()> {
    flag.set(win.test()?)
}

#[procedure]
fn win_lock(lock_type: c_int, rank: Destination, assert: c_int, win: &Window) -> Result<()> {
    let kind = match lock_type {
        MPI_LOCK_SHARED => LockKind::Shared,
        MPI_LOCK_EXCLUSIVE => LockKind::Exclusive,
        _ => {
            let problem =
                format_args!("{lock_type} is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE");
            return Err(Error::new(ErrorClass::Locktype, problem));
        }
    };
    win.lock(rank, (!has(assert, MPI_MODE_NOCHECK, 0)?).then_some(kind))
}

#[procedure]
fn win_unlock(rank: Destination, win: &Window) -> Result<()> {
    win.unlock(rank)
}

#[procedure]
fn win_lock_all(assert: c_int, win: &Window) -> Result<()> {
    win.lock_all(has(assert, MPI_MODE_NOCHECK, 0)?)
}

#[procedure]
fn win_unlock_all(win: &Window) -> Result<()> {
    win.unlock_all()
}

#[procedure(lean = flush)]
#[inline(always)]
fn win_flush(rank: Destination, win: &Window) -> Result<()> {
    win.flush(rank)
}

#[procedure]
#[inline(always)]
fn win_flush_local(rank: Destination, win: &Window) -> Result<()> {
    win.flush_local(rank)
}

#[procedure]
fn win_flush_all(win: &Window) -> Result<()> {
    win.flush_all()
}

#[procedure]
fn win_flush_local_all(win: &Window) -> Result<()> {
    win.flush_local_all()
}

#[procedure]
fn win_sync(win: &Window) -> Result<()> {
    win.sync();
    Ok(())
}
