//! Error handlers.

use mpi_core::{ErrorHandler, UserHandler};

use super::prelude::*;
use crate::errors::{self, Responder};

/// A handler for objects whose handles are of type `H`.
pub(super) fn create_handler<H: Handle>(function: ErrorFunction<H>) -> ErrorHandler {
    // SAFETY: the program gave this function for this purpose.
    let call = move |handle: &H, code: &mut c_int| unsafe { function(&mut { *handle }, code) };
    ErrorHandler::User(UserHandler::new(call))
}

/// Gives an object, whose handle is of type `H`, its handler.
pub(super) fn set_handler<H: Handle>(object: &dyn Responder, handler: ErrorHandler) -> Result<()> {
    if matches!(&handler, ErrorHandler::User(user) if !user.handles::<H>()) {
        return Err(Error::new(
            ErrorClass::Errhandler,
            "`errhandler` was made for another kind of object",
        ));
    }
    object.set_handler(handler);
    Ok(())
}

/// Runs an object's handler on behalf of the program.
pub(super) fn call_handler(call: &str, object: &dyn Responder, code: c_int) -> Result<()> {
    let string = errors::codes::describe(code).ok().filter(|string| !string.is_empty());
    let cause = string.unwrap_or_else(|| format!("error code {code}"));
    errors::call_handler(Some(object), code, &errors::line(call, Some(object), cause));
    Ok(())
}

#[procedure]
fn comm_create_errhandler(
    function: Callback<MPI_Comm_errhandler_function>,
    errhandler: Out<ErrorHandler>,
) -> Result<()> {
    errhandler.set(create_handler(function.0))
}

#[procedure]
fn comm_set_errhandler(comm: &Comm, errhandler: ErrorHandler) -> Result<()> {
    set_handler::<MPI_Comm>(comm, errhandler)
}

#[procedure]
fn comm_get_errhandler(comm: &Comm, errhandler: Out<ErrorHandler>) -> Result<()> {
    errhandler.set(comm.error_handler().get())
}

#[procedure]
fn comm_call_errhandler(comm: &Comm, errorcode: c_int) -> Result<()> {
    call_handler("MPI_Comm_call_errhandler", comm, errorcode)
}

#[procedure]
fn errhandler_free(errhandler: Out<ErrorHandler>) -> Result<()> {
    release_error_handler(errhandler.get(), "errhandler")?;
    errhandler.set_raw(MPI_ERRHANDLER_NULL);
    Ok(())
}

/// MPI 3.0 removed these names, but MPICH's ABI keeps them.
#[cfg(abi = "mpich")]
mod removed {
    use super::*;

    #[procedure]
    fn errhandler_create(
        function: Callback<MPI_Comm_errhandler_function>,
        errhandler: Out<ErrorHandler>,
    ) -> Result<()> {
        comm_create_errhandler(function, errhandler)
    }

    #[procedure]
    fn errhandler_set(comm: &Comm, errhandler: ErrorHandler) -> Result<()> {
        comm_set_errhandler(comm, errhandler)
    }

    #[procedure]
    fn errhandler_get(comm: &Comm, errhandler: Out<ErrorHandler>) -> Result<()> {
        comm_get_errhandler(comm, errhandler)
    }
}
