//! Locking.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A thread that has panicked does not keep the others from going on, or from ending the job.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
