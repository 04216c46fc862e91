//! Starting and ending MPI, threads, the clock and the host.

use mpi_core::ThreadLevel;

use super::prelude::*;
use crate::errors::{self, Subject};
use crate::runtime;

#[procedure]
fn init(_argc: *mut c_int, _argv: *mut *mut *mut c_char) -> Result<()> {
    runtime::start(ThreadLevel::Single)
}

#[procedure]
fn init_thread(
    _argc: *mut c_int,
    _argv: *mut *mut *mut c_char,
    required: ThreadLevel,
    provided: Out<c_int>,
) -> Result<()> {
    runtime::start(required)?;
    query_thread(runtime::universe()?, provided)
}

#[procedure]
fn finalize(mpi: &Universe) -> Result<()> {
    runtime::finish(mpi)
}

#[procedure]
fn initialized(flag: Out<bool>) -> Result<()> {
    flag.set(runtime::has_started())
}

#[procedure]
fn finalized(flag: Out<bool>) -> Result<()> {
    flag.set(runtime::has_finished())
}

/// The job ends even if `comm` is not valid: the program has nowhere to return to.
#[procedure]
fn abort(comm: MPI_Comm, errorcode: c_int) -> Result<()> {
    let cause = format_args!("the program aborted with code {errorcode}");
    comm.responder().inspect(|comm| comm.confine_abort());
    errors::abort(errorcode, &errors::line("MPI_Abort", comm.responder(), cause))
}

#[procedure]
fn query_thread(mpi: &Universe, provided: Out<c_int>) -> Result<()> {
    provided.set(runtime::level_constant(mpi.thread_level()).0)
}

#[procedure]
fn is_thread_main(mpi: &Universe, flag: Out<bool>) -> Result<()> {
    flag.set(mpi.is_main_thread())
}

#[procedure]
fn wtime() -> f64 {
    mpi_core::time()
}

#[procedure]
fn wtick() -> f64 {
    mpi_core::tick()
}

#[procedure]
fn get_processor_name(mut name: TextOut, resultlen: Out<c_int>) -> Result<()> {
    resultlen.set(name.set(&mpi_core::host_name(), MPI_MAX_PROCESSOR_NAME)?)
}
