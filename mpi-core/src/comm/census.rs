//! The communicators that may outlive one of their members, and what a death does to each.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use super::{Comm, State};
use crate::engine::Engine;
use crate::mutex::lock;
use crate::runtime::Runtime;
use crate::transport::Identity;

/// The lanes of collective operations, which no communicator with a dead member can complete.
pub(super) const COLLECTIVE_LANES: [u64; 2] = [1, 2];

/// It is locked before the engine.
static CENSUS: Mutex<Vec<Weak<State>>> = Mutex::new(Vec::new());

fn census() -> MutexGuard<'static, Vec<Weak<State>>> {
    lock(&CENSUS)
}

impl Comm {
    /// Lists a new communicator, unless the death of any member would end this process too.
    pub(super) fn enrol(&self) {
        if !self.runtime().keeps_going && !self.has_strangers() {
            return;
        }
        let mut census = census();
        if census.len() == census.capacity() {
            census.retain(|state| state.strong_count() > 0);
            let living = census.len();
            census.reserve(living);
        }
        census.push(Arc::downgrade(&self.0));
        self.take_stock(&mut self.runtime().engine());
    }

    /// Tells the engine what the deaths so far mean for this communicator.
    pub(super) fn take_stock(&self, engine: &mut Engine) {
        let dead = self.dead_among(engine.obituaries());
        let Some(loss) = dead.first().and_then(|&first| engine.death_of(first)) else { return };
        COLLECTIVE_LANES.into_iter().for_each(|lane| engine.close(self.context() + lane, loss));
        if self.0.is_all_collective.load(Relaxed) {
            engine.close(self.context(), loss);
        }
        let mut unacknowledged = dead.iter().skip(self.0.acknowledged.load(Relaxed) as usize);
        let sender = unacknowledged.find(|&&process| self.peers().contains(process));
        engine.set_doubt(self.context(), sender.copied());
    }

    /// Has a death fail all its messages, as it does those of collective operations.
    pub(crate) fn all_collective(self) -> Self {
        self.0.is_all_collective.store(true, Relaxed);
        self.take_stock(&mut self.runtime().engine());
        self
    }

    pub(super) fn dead_among(&self, obituaries: &[u32]) -> Vec<u32> {
        let is_member =
            |process: &u32| self.group().contains(*process) || self.peers().contains(*process);
        obituaries.iter().copied().filter(is_member).collect()
    }
}

impl Runtime {
    /// Ends everything that waits for these processes.
    pub(crate) fn mourn(&self, dead: impl Iterator<Item = Identity>) {
        let census = census();
        let comms: Vec<_> = census.iter().filter_map(Weak::upgrade).map(Comm).collect();
        let mut engine = self.engine();
        dead.for_each(|identity| _ = engine.bury(identity));
        if self.keeps_going {
            engine.be_wary();
        }
        comms.iter().for_each(|comm| comm.take_stock(&mut engine));
        engine.sweep();
        // A communicator that has been freed meanwhile ends here, and may need both.
        drop((engine, census));
    }
}
