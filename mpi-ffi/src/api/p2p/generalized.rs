//! Generalized requests.

use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use mpi_core::{Generalized, Status};

use super::prelude::*;
use crate::errors::check_callback;

struct Callbacks {
    query: MPI_Grequest_query_function,
    free: MPI_Grequest_free_function,
    cancel: MPI_Grequest_cancel_function,
    state: usize,
}

impl Generalized for Callbacks {
    fn query(&self) -> Result<Status> {
        let mut status = MPI_Status::default();
        status.set(Status::EMPTY);
        // SAFETY: the program gave this function and its state for this purpose.
        let code = unsafe { (self.query)(with_exposed_provenance_mut(self.state), &mut status) };
        let status = status.verbatim();
        check_callback(code, "query").map(|()| status).map_err(|error| error.with_status(status))
    }

    fn free(&self) -> Result<()> {
        // SAFETY: as in `query`.
        check_callback(unsafe { (self.free)(with_exposed_provenance_mut(self.state)) }, "free")
    }

    fn cancel(&self, is_complete: bool) -> Result<()> {
        // SAFETY: as in `query`.
        let code =
            unsafe { (self.cancel)(with_exposed_provenance_mut(self.state), is_complete.into()) };
        check_callback(code, "cancel")
    }
}

#[procedure]
fn grequest_start(
    mpi: &Universe,
    query_fn: Callback<MPI_Grequest_query_function>,
    free_fn: Callback<MPI_Grequest_free_function>,
    cancel_fn: Callback<MPI_Grequest_cancel_function>,
    extra_state: *mut c_void,
    request: Out<Request>,
) -> Result<()> {
    let state = extra_state.expose_provenance();
    let callbacks = Callbacks { query: query_fn.0, free: free_fn.0, cancel: cancel_fn.0, state };
    // SAFETY: the standard forbids a program to use a request that is gone.
    request.set(unsafe { mpi.start_generalized(Arc::new(callbacks)) }?)
}

#[procedure]
fn grequest_complete(_mpi: &Universe, request: Request) -> Result<()> {
    request.complete()
}
