//! How a ringer learns the name of what the sleepers wait for, where that is no futex.
//!
//! Either the ringer sees the name, or the sleeper that chose it sees that it was rung.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::region::{AtomicU64, fence};

/// For a sleeper, before it looks at the word.
pub fn publish(waker: &AtomicU64, name: u64) {
    waker.store(name, Relaxed);
    fence(SeqCst);
}

/// For a ringer, after it has changed the word.
pub fn look_up(waker: &AtomicU64) -> Option<u64> {
    fence(SeqCst);
    Some(waker.load(Relaxed)).filter(|&name| name != 0)
}
