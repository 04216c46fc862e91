//! The words in shared memory that guard one member's part of a window.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::runtime::has_died;

/// How a target is locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    /// Together with any other shared locks.
    Shared,
    /// Alone.
    Exclusive,
}

/// Set while origins on other hosts wait for the lock in the target's service.
pub const QUEUED: u32 = 1 << 31;
/// Set by an origin on this host that has waited for long, and may fall asleep.
pub const SLEEPERS: u32 = 1 << 30;
const EXCLUSIVE: u32 = 1 << 29;
/// The exclusive holder, and the number of shared ones.
const HOLDERS: u32 = SLEEPERS - 1;

/// Spins before a wait for a few instructions of another process starts to offer the core.
const SPINS: u32 = 128;

/// What this process leaves in a flag that it holds: one more than its number in the segment.
static MARK: AtomicU32 = AtomicU32::new(1);

impl LockKind {
    fn weight(self) -> u32 {
        if self == Self::Shared { 1 } else { EXCLUSIVE }
    }

    fn is_barred_by(self, word: u32) -> bool {
        word & if self == Self::Shared { EXCLUSIVE } else { HOLDERS } != 0
    }
}

/// Two cache lines, since processors fetch them in pairs.
#[derive(Default)]
#[repr(C, align(128))]
struct Apart<T>(T);

/// Accumulates on single elements are atomic instructions and take no lock, until the first one
/// that no instruction can do. From then on all take the update lock.
#[derive(Default)]
#[repr(C)]
pub struct Control {
    /// The lock of passive-target epochs.
    epochs: Apart<AtomicU32>,
    is_updated: Apart<AtomicU32>,
    needs_update_lock: Apart<AtomicBool>,
    /// Whether this member, as an origin, is in an accumulate that took no lock.
    is_unguarded: Apart<AtomicU32>,
}

/// Clears a flag when it is dropped.
pub struct Held<'a>(&'a AtomicU32);

impl Drop for Held<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(0, Release);
    }
}

/// Waits for a flag whose holder waits for nothing, but may have lost its core, or died.
#[cold]
fn wait_until_clear(flag: &AtomicU32) {
    let mut spins = 0..SPINS;
    while let holder @ 1.. = flag.load(SeqCst) {
        if spins.next().is_some() {
            std::hint::spin_loop();
        } else if has_died(holder - 1) {
            let _ = flag.compare_exchange(holder, 0, SeqCst, Relaxed);
        } else {
            std::thread::yield_now();
        }
    }
}

#[inline(always)]
fn take(flag: &AtomicU32) -> bool {
    flag.compare_exchange(0, MARK.load(Relaxed), SeqCst, SeqCst).is_ok()
}

impl Control {
    /// Says which member of the segment this process is.
    pub fn hold_as(member: u32) {
        MARK.store(member + 1, Relaxed);
    }

    /// Takes the epoch lock if it can. Otherwise it sets `mark`, for the holder to find.
    pub fn try_lock(&self, kind: LockKind, mark: u32) -> bool {
        let changed = self.epochs.0.fetch_update(AcqRel, Acquire, |word| {
            if kind.is_barred_by(word) {
                (word & mark != mark).then_some(word | mark)
            } else {
                Some(word + kind.weight())
            }
        });
        changed.is_ok_and(|word| !kind.is_barred_by(word))
    }

    /// Returns the marks of those who must be told, if this was the last holder.
    pub fn unlock(&self, kind: LockKind) -> u32 {
        let is_last = |word| word & HOLDERS == kind.weight();
        let release = |word| Some(if is_last(word) { word & QUEUED } else { word - kind.weight() });
        let (Ok(word) | Err(word)) = self.epochs.0.fetch_update(AcqRel, Relaxed, release);
        if is_last(word) { word & !HOLDERS } else { 0 }
    }

    /// Whether the lock is free only until the service hands it to somebody in its queue.
    pub fn is_spoken_for(&self) -> bool {
        self.epochs.0.load(Relaxed) == QUEUED
    }

    pub fn clear_queued(&self) {
        self.epochs.0.fetch_and(!QUEUED, Relaxed);
    }

    /// Lets `origin`, which is this process, use one atomic instruction on the part.
    #[inline(always)]
    pub fn admit_instruction<'a>(&'a self, origin: &'a Self) -> Held<'a> {
        self.try_admit_instruction(origin).unwrap_or_else(|| self.lock_updates())
    }

    /// The same, unless it takes the lock.
    #[inline(always)]
    pub fn try_admit_instruction<'a>(&self, origin: &'a Self) -> Option<Held<'a>> {
        let (needs_lock, flag) = (&self.needs_update_lock.0, &origin.is_unguarded.0);
        // If another thread has the flag, the lock will do as well.
        let held = (!needs_lock.load(Relaxed) && take(flag)).then(|| Held(flag));
        held.filter(|_| !needs_lock.load(SeqCst))
    }

    /// Keeps every other accumulate off the part. `origins` are all members on this host.
    #[inline]
    pub fn admit_loop<'a>(&self, origins: impl Iterator<Item = &'a Self>) -> Held<'_> {
        let held = self.lock_updates();
        if !self.needs_update_lock.0.load(Relaxed) {
            self.needs_update_lock.0.store(true, SeqCst);
            origins.for_each(|origin| wait_until_clear(&origin.is_unguarded.0));
        }
        held
    }

    #[inline]
    fn lock_updates(&self) -> Held<'_> {
        while !take(&self.is_updated.0) {
            wait_until_clear(&self.is_updated.0);
        }
        Held(&self.is_updated.0)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;

    use super::LockKind::{Exclusive, Shared};
    use super::*;

    #[test]
    fn only_the_last_holder_finds_the_marks() {
        let control = Control::default();
        assert!(control.try_lock(Shared, QUEUED) && control.try_lock(Shared, 0));
        assert!(!control.try_lock(Exclusive, QUEUED) && !control.try_lock(Exclusive, SLEEPERS));
        assert_eq!([control.unlock(Shared), control.unlock(Shared)], [0, QUEUED | SLEEPERS]);
        assert!(control.is_spoken_for() && control.try_lock(Exclusive, 0));
        assert!(!control.try_lock(Shared, 0));
        control.clear_queued();
        assert_eq!(control.unlock(Exclusive), 0);
    }

    #[test]
    fn the_first_loop_waits_for_instructions_under_way() {
        for _ in 0..50 {
            let (members, sum) = (<[Control; 2]>::default(), AtomicU64::new(0));
            let [target, origin] = &members;
            let add_in_two_steps = |_held: Held| {
                let before = sum.load(Relaxed);
                std::thread::yield_now();
                sum.store(before + 1, Relaxed);
            };
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    (0..4).for_each(|_| add_in_two_steps(target.admit_instruction(origin)));
                });
                while sum.load(Relaxed) == 0 {
                    std::thread::yield_now();
                }
                add_in_two_steps(target.admit_loop(members.iter()));
            });
            assert_eq!(sum.into_inner(), 5);
        }
    }
}
