//! Making and freeing windows, and what can be asked of them.

use mpi_core::rma::{self, Part};
use mpi_core::{Destination, ErrorHandler, Group};

use crate::api::error_handlers::{call_handler, create_handler, set_handler};
use crate::api::memory::checked_size;
use crate::api::prelude::*;
use crate::errors::Responder;
use crate::errors::raise;

#[procedure(large_count)]
fn win_create(
    base: *mut c_void,
    size: MPI_Aint,
    disp_unit: Unit,
    info: Info,
    comm: &Comm,
    win: Out<Window>,
) -> Result<()> {
    let part = Part { base: base.cast(), size: checked_size(size)?, unit: disp_unit.0 };
    // SAFETY: the standard binds the caller to this.
    win.set(unsafe { rma::Window::create(comm, part, &info) }?.into())
}

macro_rules! allocations {
    ($($name:ident $make:ident),*) => {$(
        #[procedure(large_count)]
        fn $name(
            size: MPI_Aint,
            disp_unit: Unit,
            info: Info,
            comm: &Comm,
            baseptr: AddressOut,
            win: Out<Window>,
        ) -> Result<()> {
            let window = rma::Window::$make(comm, checked_size(size)?, disp_unit.0, &info)?;
            baseptr.set(window.own().base);
            win.set(window.into())
        }
    )*};
}

allocations!(win_allocate allocate, win_allocate_shared allocate_shared);

#[procedure]
fn win_create_dynamic(info: Info, comm: &Comm, win: Out<Window>) -> Result<()> {
    win.set(rma::Window::create_dynamic(comm, &info)?.into())
}

#[procedure]
fn win_attach(win: &Window, base: *mut c_void, size: MPI_Aint) -> Result<()> {
    // SAFETY: the standard binds the caller to this.
    unsafe { win.attach(base.cast(), checked_size(size)?) }
}

#[procedure]
fn win_detach(win: &Window, base: *const c_void) -> Result<()> {
    win.detach(base.cast())
}

#[procedure(large_count)]
fn win_shared_query(
    win: &Window,
    rank: Destination,
    size: Out<MPI_Aint>,
    #[c("int|MPI_Aint *$")] disp_unit: CountOut,
    baseptr: AddressOut,
) -> Result<()> {
    let part =
        win.shared_part(if let Destination::Rank(rank) = rank { Some(rank) } else { None })?;
    disp_unit.set(part.unit)?;
    baseptr.set(part.base);
    size.set(part.size as MPI_Aint)
}

/// A window that has lost a member is freed too, once its own handler has had the error.
#[procedure]
fn win_free(win: *mut MPI_Win) -> c_int {
    let report = |error| raise(error, "MPI_Win_free", win);
    let free = || {
        // SAFETY: the C caller vouches for the pointer.
        let window = unsafe { Freed::<Window>::from_c(win, "win") }?;
        window.check_idle()?;
        // A callback may free the window's memory, so the others must be done with it.
        // SAFETY: a program may not use a handle that it frees.
        let code = match unsafe { window.close() } {
            Err(error) if error.is_loss() => report(error),
            closed => {
                closed.and_then(|()| window.attributes.clear(&window)).map(|()| MPI_SUCCESS)?
            }
        };
        window.take().map(|_| code)
    };
    free().unwrap_or_else(report)
}

#[procedure]
fn win_get_group(win: &Window, group: Out<Group>) -> Result<()> {
    group.set(win.group().clone())
}

#[procedure]
fn win_set_info(win: &Window, info: Info) -> Result<()> {
    win.set_info(&info)
}

#[procedure]
fn win_get_info(win: &Window, info_used: Out<Info>) -> Result<()> {
    info_used.set(win.info()?)
}

#[procedure]
fn win_set_name(win: &Window, win_name: Text<'_>) -> Result<()> {
    win_name.object_name().clone_into(&mut lock(&win.name));
    Ok(())
}

#[procedure]
fn win_get_name(win: Option<&Window>, mut win_name: TextOut, resultlen: Out<c_int>) -> Result<()> {
    let name = win.map_or_else(|| MPI_Win::NULL_NAME.into(), Window::label);
    resultlen.set(win_name.set(&name, MPI_MAX_OBJECT_NAME)?)
}

#[procedure]
fn win_create_errhandler(
    function: Callback<MPI_Win_errhandler_function>,
    errhandler: Out<ErrorHandler>,
) -> Result<()> {
    errhandler.set(create_handler(function.0))
}

#[procedure]
fn win_set_errhandler(win: &Window, errhandler: ErrorHandler) -> Result<()> {
    set_handler::<MPI_Win>(win, errhandler)
}

#[procedure]
fn win_get_errhandler(win: &Window, errhandler: Out<ErrorHandler>) -> Result<()> {
    errhandler.set(win.handler_cell().get())
}

#[procedure]
fn win_call_errhandler(win: &Window, errorcode: c_int) -> Result<()> {
    call_handler("MPI_Win_call_errhandler", win, errorcode)
}
