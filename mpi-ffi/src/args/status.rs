//! Statuses.

use std::ffi::c_int;
use std::ops::Deref;

use mpi_core::{Completion, Error, ErrorClass, Result, Source, Status, Tag, TagFilter};

use super::{FromC, null_pointer};
use crate::abi::*;

impl MPI_Status {
    /// Sets all but `MPI_ERROR`, which only the calls on lists of requests may change.
    #[inline(always)]
    pub fn set(&mut self, status: Status) {
        self.MPI_SOURCE = match status.source {
            Source::Rank(rank) => rank as c_int,
            Source::Any => MPI_ANY_SOURCE,
            Source::Null => MPI_PROC_NULL,
        };
        self.MPI_TAG = match status.tag {
            TagFilter::Only(Tag(tag)) => tag as c_int,
            TagFilter::Any => MPI_ANY_TAG,
        };
        self.set_hidden(status.bytes as u64, status.cancelled);
    }

    /// The empty status of a request that was idle has its `MPI_ERROR` set too.
    #[inline(always)]
    pub(super) fn set_completion(&mut self, completion: &Completion) {
        self.set(completion.status);
        if completion.was_idle {
            self.MPI_ERROR = MPI_SUCCESS;
        }
    }

    /// What [`set`](Self::set) turns back into these very numbers, whatever they are.
    pub fn verbatim(&self) -> Status {
        Status {
            source: Source::Rank(self.MPI_SOURCE as u32),
            tag: TagFilter::Only(Tag(self.MPI_TAG as u32)),
            bytes: self.bytes() as usize,
            cancelled: self.cancelled(),
        }
    }
}

/// A status to fill, or `MPI_STATUS_IGNORE`.
#[derive(Clone, Copy)]
pub struct StatusOut(*mut MPI_Status);

impl StatusOut {
    /// Stores the status.
    #[inline(always)]
    pub fn set(self, status: Status) {
        StatusesOut::from(self).with(0, |place| place.set(status));
    }

    /// Stores the status of a receive, which a truncated one has too, and passes on its error.
    #[inline(always)]
    pub fn set_outcome(self, outcome: Result<Status>) -> Result<()> {
        outcome.map(|status| self.set(status)).map_err(|error| self.set_failure(error))
    }

    #[cold]
    fn set_failure(self, error: Error) -> Error {
        if let Some(status) = error.status() {
            self.set(status);
        }
        error
    }
}

impl FromC<*mut MPI_Status> for StatusOut {
    #[inline(always)]
    unsafe fn from_c(pointer: *mut MPI_Status, name: &'static str) -> Result<Self> {
        if MPI_STATUS_IGNORE != 0 && pointer.is_null() {
            return Err(null_pointer(name));
        }
        Ok(Self(pointer))
    }
}

/// Statuses to fill, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct StatusesOut(*mut MPI_Status);

impl StatusesOut {
    /// Fails if there is no room for `count` statuses, as far as can be told.
    #[inline(always)]
    pub(super) fn check(self, count: usize) -> Result<()> {
        if MPI_STATUSES_IGNORE != 0 && self.0.is_null() && count > 0 {
            return Err(null_pointer("statuses"));
        }
        Ok(())
    }

    /// Changes one of them. `index` is below the count that was checked.
    #[inline(always)]
    pub(super) fn with(self, index: usize, change: impl FnOnce(&mut MPI_Status)) {
        if self.0.addr() != MPI_STATUSES_IGNORE {
            // SAFETY: `from_c`'s caller vouches for as many statuses as requests.
            change(unsafe { &mut *self.0.add(index) });
        }
    }
}

impl From<StatusOut> for StatusesOut {
    #[inline(always)]
    fn from(StatusOut(pointer): StatusOut) -> Self {
        const _: () = assert!(MPI_STATUS_IGNORE == MPI_STATUSES_IGNORE);
        Self(pointer)
    }
}

impl FromC<*mut MPI_Status> for StatusesOut {
    #[inline(always)]
    unsafe fn from_c(pointer: *mut MPI_Status, _: &'static str) -> Result<Self> {
        Ok(Self(pointer))
    }
}

/// Fails unless `pointer` may point to a real status.
fn check_real(pointer: *const MPI_Status, name: &str) -> Result<()> {
    if pointer.addr() == MPI_STATUS_IGNORE {
        return Err(Error::new(ErrorClass::Arg, format_args!("`{name}` is MPI_STATUS_IGNORE")));
    }
    if pointer.is_null() { Err(null_pointer(name)) } else { Ok(()) }
}

/// `const MPI_Status *`: a copy of a real status.
pub struct StatusIn(MPI_Status);

impl Deref for StatusIn {
    type Target = MPI_Status;

    fn deref(&self) -> &MPI_Status {
        &self.0
    }
}

impl FromC<*const MPI_Status> for StatusIn {
    #[inline(always)]
    unsafe fn from_c(pointer: *const MPI_Status, name: &'static str) -> Result<Self> {
        check_real(pointer, name)?;
        // SAFETY: the caller vouches for the pointer.
        Ok(Self(unsafe { pointer.read() }))
    }
}

/// A real status to change.
impl FromC<*mut MPI_Status> for &mut MPI_Status {
    unsafe fn from_c(pointer: *mut MPI_Status, name: &'static str) -> Result<Self> {
        check_real(pointer, name)?;
        // SAFETY: the caller vouches for the pointer.
        Ok(unsafe { &mut *pointer })
    }
}
