//! Sleeping until another process has something to tell.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::time::Duration;

use crate::region::{Region, fence, sleep_while, wake_all};

/// The word counts rings in its upper bits, so that one sleeper cannot hide a ring from another.
const ARMED: u32 = 1;

/// Wakes the threads of one process.
///
/// A sleeper [arms](Self::arm) it, looks for news once more, and [sleeps](Self::sleep). Ringing
/// costs one load while nobody sleeps, because it has no fence. News that is published in the
/// very instant of arming can therefore go unannounced, which is why sleep has a time limit.
#[derive(Clone)]
pub struct Doorbell(Region);

/// Proof that a doorbell was armed.
#[derive(Clone, Copy)]
pub struct Ticket(u32);

impl Doorbell {
    /// The offset of the word in which a system without futexes says how to wake the sleepers.
    pub(crate) const WAKER: usize = 256;
    /// Only the first and the last word of these are the doorbell's.
    pub(crate) const BYTES: usize = Self::WAKER + 8;

    pub(crate) fn new(region: Region) -> Self {
        Self(region)
    }

    /// Wakes whoever sleeps. Call it after publishing the news.
    #[inline(always)]
    pub fn ring(&self) {
        std::sync::atomic::compiler_fence(SeqCst);
        let state = self.0.futex().load(Relaxed);
        if state & ARMED != 0 {
            self.wake(state);
        }
    }

    #[cold]
    fn wake(&self, state: u32) {
        let word = self.0.futex();
        if word.compare_exchange(state, state.wrapping_add(1), Release, Relaxed).is_ok() {
            wake_all(word, self.0.word(Self::WAKER));
        }
    }

    /// Whether the flag beside it is set, by which a ringer from outside the segment's members says
    /// that it has left something elsewhere.
    #[inline(always)]
    pub fn has_mail(&self) -> bool {
        self.0.after_futex().load(Relaxed) != 0
    }

    /// Clears that flag, before fetching what it stands for; or sets it again.
    pub fn set_mail(&self, has_mail: bool) {
        self.0.after_futex().swap(has_mail.into(), SeqCst);
    }

    /// Asks to be rung.
    pub fn arm(&self) -> Ticket {
        let state = self.0.futex().fetch_or(ARMED, Relaxed);
        fence(SeqCst);
        Ticket(state | ARMED)
    }

    /// Sleeps unless it was rung since `ticket` was taken. Returns false if the time ran out.
    pub fn sleep(&self, ticket: Ticket, limit: Duration) -> bool {
        sleep_while(self.0.futex(), self.0.word(Self::WAKER), ticket.0, limit)
    }
}
