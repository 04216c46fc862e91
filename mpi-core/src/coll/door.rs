//! The safe ways to begin a collective operation. They let in one call on a communicator at a
//! time, which the rest of this module takes for granted.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Body, Plan};
use crate::{Comm, Error, ErrorClass, Pending, Request, Result, Scope};

/// Shut while a call is in.
#[derive(Default)]
pub(super) struct Door(AtomicBool);

struct Visit<'a>(&'a Door);

impl Drop for Visit<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.0.store(false, Release);
    }
}

impl Comm {
    #[inline(always)]
    fn visit(&self) -> Result<Visit<'_>> {
        // While one thread makes the calls, this lock is cheaper than an atomic swap.
        let (door, _engine) = (&self.collectives().door, self.runtime().engine());
        if door.0.load(Acquire) {
            let cause = "another collective call on this communicator has not returned; \
                         give each thread a duplicate of its own";
            return Err(Error::new(ErrorClass::Comm, cause));
        }
        door.0.store(true, Relaxed);
        Ok(Visit(door))
    }
}

impl<'a, B: Body> Plan<'a, B> {
    /// Runs the operation to its end. It fails if another collective call on the communicator has
    /// not returned.
    #[inline(always)]
    pub fn run(self) -> Result<()> {
        let _visit = self.comm.visit()?;
        // SAFETY: the door is shut.
        unsafe { self.run_unguarded() }
    }

    /// Starts the operation in a scope, which waits for it.
    pub fn start_in<'scope>(self, scope: &'scope Scope<'a>) -> Result<Pending<'scope, 'a>> {
        let _visit = self.comm.visit()?;
        // SAFETY: the door is shut, and the buffers outlive the scope, which outlives the request.
        Ok(scope.hold(unsafe { self.start() }?))
    }

    /// # Safety
    /// That of [`persist`](Self::persist), for the buffers.
    pub(crate) unsafe fn persist_guarded(self) -> Result<Request> {
        let _visit = self.comm.visit()?;
        // SAFETY: the door is shut, and the caller vouches for the buffers.
        unsafe { self.persist() }
    }
}

impl<'buffers> Scope<'buffers> {
    /// Starts a [`Comm::dup`]. The duplicate may be used once the operation has ended.
    pub fn dup(&self, comm: &Comm) -> Result<(Comm, Pending<'_, 'buffers>)> {
        let _visit = comm.whole().visit()?;
        // SAFETY: the door is shut, and only the scope has the request.
        let (copy, request) = unsafe { comm.start_dup() }?;
        Ok((copy, self.hold(request)))
    }
}
