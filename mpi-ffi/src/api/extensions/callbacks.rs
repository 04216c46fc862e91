//! Operations and error handlers whose functions are given a state, as closures need.

use std::ptr::with_exposed_provenance_mut;

use mpi_core::{ErrorHandler, Op, UserHandler};

use super::prelude::*;

/// A function's state, which is handed to its destructor when the function goes.
struct Captured {
    state: usize,
    destructor: Option<Callback<MPIX_Destructor_function>>,
}

impl Captured {
    fn new(state: *mut c_void, destructor: Option<Callback<MPIX_Destructor_function>>) -> Self {
        Self { state: state.expose_provenance(), destructor }
    }

    fn state(&self) -> *mut c_void {
        with_exposed_provenance_mut(self.state)
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        if let Some(Callback(destructor)) = self.destructor {
            // SAFETY: the program gave this function and its state for this purpose.
            unsafe { destructor(self.state()) };
        }
    }
}

#[procedure(name = "MPIX_Op_create_x")]
fn op_create_x(
    user_fn_x: Callback<MPIX_User_function_x>,
    destructor_fn: Option<Callback<MPIX_Destructor_function>>,
    commute: bool,
    extra_state: *mut c_void,
    op: Out<Op>,
) -> Result<()> {
    let captured = Captured::new(extra_state, destructor_fn);
    op.set(Op::untyped(commute, move |input, inout, count, datatype| {
        let (input, inout, count) = (input.cast_mut().cast(), inout.cast(), count as MPI_Count);
        // SAFETY: both hold `count` elements of the type, as the program's function expects.
        with_handle(datatype, |handle| unsafe {
            user_fn_x.0(input, inout, count, handle, captured.state())
        });
    }))
}

macro_rules! handlers {
    ($($name:literal $procedure:ident $function:ident $handle:ident;)*) => {$(
        #[procedure(name = $name)]
        fn $procedure(
            function: Callback<$function>,
            destructor_fn: Option<Callback<MPIX_Destructor_function>>,
            extra_state: *mut c_void,
            errhandler: Out<ErrorHandler>,
        ) -> Result<()> {
            let captured = Captured::new(extra_state, destructor_fn);
            // SAFETY: the program gave this function and its state for this purpose.
            let call = move |&handle: &$handle, &mut code: &mut c_int| unsafe { function.0(handle, code, captured.state()) };
            errhandler.set(ErrorHandler::User(UserHandler::new(call)))
        }
    )*};
}

handlers! {
    "MPIX_Comm_create_errhandler_x" comm_create_errhandler_x MPIX_Comm_errhandler_function_x MPI_Comm;
    "MPIX_File_create_errhandler_x" file_create_errhandler_x MPIX_File_errhandler_function_x MPI_File;
    "MPIX_Session_create_errhandler_x" session_create_errhandler_x MPIX_Session_errhandler_function_x MPI_Session;
    "MPIX_Win_create_errhandler_x" win_create_errhandler_x MPIX_Win_errhandler_function_x MPI_Win;
}
