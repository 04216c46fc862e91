//! What happens to an error on its way out to C.

pub mod codes;
mod responder;

use std::ffi::c_int;
use std::fmt::Display;

use mpi_core::{AnyClass, Error, ErrorClass, ErrorHandler};

pub use codes::check_callback;
pub use responder::{Responder, Subject};

use crate::abi::*;
use crate::runtime::world_rank;

/// Hands `error` to the error handler that applies, and returns its code if the handler returns.
#[cold]
#[inline(never)]
pub fn raise(error: Error, call: &'static str, subject: impl Subject) -> c_int {
    subject.raise(&error, call)
}

/// The subject of the tool interface's calls, which return a code of their own and call no handler.
pub const TOOL: Tool = Tool;

/// The type of [`TOOL`].
#[derive(Clone, Copy)]
pub struct Tool;

impl Subject for Tool {
    fn responder(self) -> Option<&'static dyn Responder> {
        None
    }

    fn raise(self, error: &Error, _call: &str) -> c_int {
        error.code().unwrap_or(MPI_T_ERR_INVALID)
    }
}

fn raise_on(error: &Error, call: &str, object: Option<&'static dyn Responder>) -> c_int {
    let object = object.or_else(|| responder::of_request(error));
    let line = line(call, object, error);
    let code = codes::code_of(error, line.clone());
    let code = call_handler(object.or_else(responder::by_default), code, &line);
    // The handler was given the code of the request that failed.
    if error.class() == ErrorClass::InStatus { MPI_ERR_IN_STATUS } else { code }
}

/// The code of a request's error, to put in its status.
#[cold]
pub fn code_for_status(error: &Error, call: &str) -> c_int {
    codes::code_of(error, line(call, responder::of_request(error), error))
}

/// Runs an object's error handler, and returns the code as that has left it. With no object, MPI is
/// not running, and errors are fatal.
pub fn call_handler(object: Option<&dyn Responder>, mut code: c_int, line: &str) -> c_int {
    let handler = object.map(|object| (object, object.handler_cell().get()));
    if let Some((object, ErrorHandler::Abort)) = handler {
        object.confine_abort();
    }
    match handler {
        Some((_, ErrorHandler::Return)) => {}
        Some((object, ErrorHandler::User(handler))) => object.call(&handler, &mut code),
        Some((_, ErrorHandler::Fatal | ErrorHandler::Abort)) | None => {
            let class = match codes::class_of(code) {
                Ok(AnyClass::Standard(class)) => class,
                _ => ErrorClass::Other,
            };
            abort(exit_status(class), line)
        }
    }
    code
}

/// The class's number in the standard ABI, whichever ABI is in use.
pub fn exit_status(class: ErrorClass) -> c_int {
    class as c_int + 1
}

/// Ends the job with one line.
pub fn abort(status: c_int, line: &str) -> ! {
    mpi_core::abort(status, &format!("tutti: {line}"))
}

/// Who failed, in which call, and why.
pub fn line(call: &str, object: Option<&dyn Responder>, cause: impl Display) -> String {
    let process = world_rank().map(|rank| format!("rank {rank} on {}: ", mpi_core::host_name()));
    let name = object.map(Responder::label).filter(|name| !name.is_empty());
    let object = name.map(|name| format!(" on {name:?}"));
    format!("{}{call}{}: {cause}", process.unwrap_or_default(), object.unwrap_or_default())
}

/// Makes a panic end the whole job with one line, as a fatal error does.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let cause = panic.payload_as_str().unwrap_or("unknown cause");
        let place = panic.location().map(|location| format!(" ({location})")).unwrap_or_default();
        abort(
            exit_status(ErrorClass::Intern),
            &line("internal error", None, format_args!("{cause}{place}")),
        )
    }));
}
