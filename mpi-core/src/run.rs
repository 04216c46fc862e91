//! Errors and panics that end the whole job, since the other ranks would wait for this one.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::runtime::Runtime;
use crate::{ThreadLevel, Universe, abort, init};

/// Starts MPI, runs `program`, and finalizes. If any of these fails, the error is shown and the
/// whole job ends with status 1.
///
/// ```
/// mpi_core::run(|mpi| {
///     let total = mpi.world().allreduce_value(1, &mpi_core::Op::SUM)?;
///     assert_eq!(total, mpi.world().size());
///     Ok(())
/// });
/// ```
pub fn run<T>(program: impl FnOnce(&Universe) -> Result<T, Box<dyn Error>>) -> T {
    let universe =
        init(ThreadLevel::Multiple).unwrap_or_else(|cause| abort(1, &format!("tutti: {cause}")));
    let outcome = program(&universe).and_then(|value| Ok(universe.finalize().map(|()| value)?));
    outcome.unwrap_or_else(|cause| Runtime::get().fail(&cause))
}

/// Runs the program's code at a point where unwinding would free buffers that are in use.
#[inline(always)]
pub(crate) fn fatal_if_panics<T>(what: &str, code: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(code)).unwrap_or_else(|panic| match Runtime::started() {
        Some(runtime) => runtime.fail(&format_args!("{what} panicked")),
        None => resume_unwind(panic),
    })
}
