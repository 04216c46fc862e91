//! Whose error handler applies.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_core::io::File;
use mpi_core::{Comm, Error, ErrorHandler, ErrorHandlerCell, Session, UserHandler};

use crate::abi::*;
use crate::args::FromC;
use crate::objects::{Object, Window};
use crate::runtime::predefined_comm;

/// An object that has an error handler.
pub trait Responder {
    /// Where its handler is kept.
    fn handler_cell(&self) -> &ErrorHandlerCell;

    /// What error messages call it, or nothing.
    fn label(&self) -> String;

    /// Calls `handler` with the object's C handle.
    fn call(&self, handler: &UserHandler, code: &mut c_int);

    /// Has an abort that follows spare all other processes, in a job that keeps going.
    fn confine_abort(&self) {}

    /// Replaces its handler.
    fn set_handler(&self, handler: ErrorHandler) {
        self.handler_cell().set(handler);
    }
}

/// The C parameter that names the [`Responder`] of a call.
pub trait Subject: Copy {
    /// The object, if the parameter is valid.
    fn responder(self) -> Option<&'static dyn Responder>;

    /// Reports an error of the call, and gives the code to return.
    fn raise(self, error: &Error, call: &str) -> c_int {
        super::raise_on(error, call, self.responder())
    }
}

impl Subject for () {
    fn responder(self) -> Option<&'static dyn Responder> {
        None
    }
}

impl<H: Subject> Subject for *mut H {
    #[expect(clippy::not_unsafe_ptr_arg_deref, reason = "only wrappers pass pointers, from C")]
    fn responder(self) -> Option<&'static dyn Responder> {
        // SAFETY: a C caller passes a valid pointer, or null.
        unsafe { self.as_ref() }?.responder()
    }
}

impl Subject for MPI_Comm {
    fn responder(self) -> Option<&'static dyn Responder> {
        Some(Comm::find(self)?)
    }
}

static SELF_HAS_HANDLER: AtomicBool = AtomicBool::new(false);

impl Responder for Comm {
    fn handler_cell(&self) -> &ErrorHandlerCell {
        self.error_handler()
    }

    fn label(&self) -> String {
        self.name()
    }

    fn confine_abort(&self) {
        Self::confine_abort(self);
    }

    fn call(&self, handler: &UserHandler, code: &mut c_int) {
        handler.call(&self.handle(), code);
    }

    fn set_handler(&self, handler: ErrorHandler) {
        self.error_handler().set(handler);
        SELF_HAS_HANDLER.fetch_or(self.predefined_handle() == Some(MPI_COMM_SELF), Relaxed);
    }
}

impl Subject for MPI_Session {
    fn responder(self) -> Option<&'static dyn Responder> {
        Some(Session::find(self)?)
    }
}

impl Responder for Session {
    fn handler_cell(&self) -> &ErrorHandlerCell {
        self.error_handler()
    }

    fn label(&self) -> String {
        String::new()
    }

    fn call(&self, handler: &UserHandler, code: &mut c_int) {
        handler.call(&self.handle(), code);
    }
}

/// Stands in for the session or communicator that a call has failed to make.
#[derive(Default)]
struct Unmade(ErrorHandlerCell);

impl Subject for MPI_Errhandler {
    fn responder(self) -> Option<&'static dyn Responder> {
        thread_local!(static UNMADE: &'static Unmade = Box::leak(Box::default()));
        // SAFETY: a handle is checked, not followed.
        let handler = unsafe { ErrorHandler::from_c(self, "errhandler") }.ok()?;
        let unmade = UNMADE.with(|unmade| *unmade);
        unmade.0.set(handler);
        Some(unmade)
    }
}

impl Responder for Unmade {
    fn handler_cell(&self) -> &ErrorHandlerCell {
        &self.0
    }

    fn label(&self) -> String {
        String::new()
    }

    /// A handler ignores the kind of handle that it was not made for.
    fn call(&self, handler: &UserHandler, code: &mut c_int) {
        handler.call(&MPI_COMM_NULL, code);
        handler.call(&MPI_SESSION_NULL, code);
    }
}

/// The object that a failed request belongs to.
pub(super) fn of_request(error: &Error) -> Option<&'static dyn Responder> {
    let context = error.context()?;
    if let Some((_, window)) = Window::table().find(|window| window.context() == context) {
        return Some(window);
    }
    if let Some((_, file)) = File::table().find(|file| file.context() == context) {
        return Some(file);
    }
    let is_it = |comm: &Comm| comm.context() == context;
    let predefined = (0..2).filter_map(predefined_comm).find(|comm| is_it(comm));
    Some(predefined.or_else(|| Some(Comm::table().find(is_it)?.1))?)
}

/// Where errors without an object go. That is `MPI_COMM_SELF`; but until MPI 4.0 it was
/// `MPI_COMM_WORLD`, which is what a program that gives `MPI_COMM_SELF` no handler expects.
pub(super) fn by_default() -> Option<&'static dyn Responder> {
    if SELF_HAS_HANDLER.load(Relaxed) { MPI_COMM_SELF } else { MPI_COMM_WORLD }.responder()
}
