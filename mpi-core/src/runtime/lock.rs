//! A lock that costs a few plain loads and stores while only one thread uses it.
//!
//! The founding thread only notes that it is inside. Any other takes a mutex, and ends that
//! privilege with a fence on all threads, which stands in for the one that the founder leaves out.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::os;

/// The founder gets its privilege back once it has been alone for this many turns.
const TURNS_TO_FORGET: u32 = 1 << 16;
/// The same, after a thread has said that it is done.
const TURNS_AFTER_CONCESSION: u32 = 1 << 8;

pub struct BiasedLock<T> {
    founder: usize,
    founder_is_inside: AtomicBool,
    /// Changed only under the mutex.
    is_shared: AtomicBool,
    can_favour: bool,
    /// Holds the number of the founder's turns since another thread's.
    mutex: Mutex<u32>,
    value: UnsafeCell<T>,
}

// SAFETY: one guard at a time reaches the value, as with a mutex.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

pub struct Guard<'a, T> {
    lock: &'a BiasedLock<T>,
    turn: Option<MutexGuard<'a, u32>>,
}

impl<T> BiasedLock<T> {
    pub fn new(value: T, founder: usize) -> Self {
        let can_favour = os::enable_fencing_all_threads();
        Self {
            founder,
            founder_is_inside: AtomicBool::new(false),
            is_shared: AtomicBool::new(!can_favour),
            can_favour,
            mutex: Mutex::new(0),
            value: UnsafeCell::new(value),
        }
    }

    #[inline(always)]
    pub fn is_founder(&self) -> bool {
        os::thread_id() == self.founder
    }

    /// Whether other threads have used it lately.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        match self.lock_by_privilege() {
            Some(guard) => guard,
            None => Guard { lock: self, turn: Some(self.take_turn()) },
        }
    }

    /// Locks it if that takes no mutex.
    #[inline(always)]
    pub fn lock_by_privilege(&self) -> Option<Guard<'_, T>> {
        if self.is_founder() {
            assert!(!self.founder_is_inside.load(Relaxed), "MPI was called from within itself");
            self.founder_is_inside.store(true, Relaxed);
            compiler_fence(SeqCst);
            if !self.is_shared() {
                return Some(Guard { lock: self, turn: None });
            }
            self.founder_is_inside.store(false, Release);
        }
        None
    }

    /// Says that this thread will not be back for long, so that the founder is soon favoured again.
    pub fn concede(&self) {
        let mut turns = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        *turns = (*turns).max(TURNS_TO_FORGET - TURNS_AFTER_CONCESSION);
    }

    #[cold]
    fn take_turn(&self) -> MutexGuard<'_, u32> {
        let mut turns = self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        if self.is_founder() {
            *turns = turns.saturating_add(1);
            if *turns == TURNS_TO_FORGET && self.can_favour {
                self.is_shared.store(false, Relaxed);
            }
            return turns;
        }
        *turns = 0;
        if !self.is_shared() {
            self.is_shared.store(true, Relaxed);
            os::fence_all_threads();
            while self.founder_is_inside.load(Acquire) {
                std::thread::yield_now();
            }
        }
        turns
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        match self.turn.take() {
            None => self.lock.founder_is_inside.store(false, Release),
            Some(turn) => end_turn(turn),
        }
    }
}

#[cold]
#[inline(never)]
fn end_turn(_turn: MutexGuard<'_, u32>) {}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.lock.value.get() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_increment_is_lost_as_the_privilege_comes_and_goes() {
        let lock = BiasedLock::new(0u64, os::thread_id());
        let add = |times| (0..times).for_each(|_| *lock.lock() += 1);
        let mut expected = 0;
        for _ in 0..5 {
            assert_eq!(lock.is_shared(), !lock.can_favour);
            std::thread::scope(|scope| {
                let other = scope.spawn(|| add(1000));
                while !other.is_finished() {
                    add(10);
                    expected += 10;
                }
            });
            assert!(lock.is_shared());
            add(TURNS_TO_FORGET);
            expected += 1000 + u64::from(TURNS_TO_FORGET);
        }
        assert_eq!(*lock.lock(), expected);
    }
}
