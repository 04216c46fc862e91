//! Active-target epochs: fences, and post, start, complete and wait.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use super::watch::{Expected, Watch};
use super::wire::tag;
use super::{State, Window, epoch, grant, lock, misplaced};
use crate::engine::Data;
use crate::{Completion, Error, ErrorClass, Group, Request, Result};

/// The other side of an epoch, each of which sends one empty message.
#[derive(Default)]
pub struct Partners {
    ranks: Vec<u32>,
    /// How many have been heard from, in order.
    heard: usize,
    next: Expected,
    watch: Watch,
}

impl Partners {
    fn choose(&mut self, group: &Group, members: &Group) -> Result<()> {
        self.ranks.clear();
        self.heard = 0;
        for (index, process) in group.processes().enumerate() {
            self.ranks.push(members.rank_of(process).ok_or_else(|| {
                let problem =
                    format_args!("rank {index} of the group is not a member of the window");
                Error::new(ErrorClass::Group, problem)
            })?);
        }
        Ok(())
    }

    /// The outcome, once all have sent `tag` or that has failed.
    fn hear(&mut self, state: &State, tag: u32, may_watch: bool) -> Option<Result<()>> {
        if let Err(error) = state.comm.require_whole() {
            self.next.0.take().into_iter().for_each(|it| drop(state.runtime.awaited(it)));
            return Some(Err(error));
        }
        while let Some(&rank) = self.ranks.get(self.heard) {
            let (watch, incoming) =
                (may_watch.then_some(&mut self.watch), || state.from(rank, tag, Data::EMPTY));
            if let Err(error) = self.next.poll(state.runtime, watch, incoming).transpose()? {
                return Some(Err(error));
            }
            self.heard += 1;
        }
        Some(Ok(()))
    }
}

impl State {
    /// Returns once the message has left. A target that is flooded takes it only when it waits, and
    /// may have an epoch of its own to complete before that.
    fn say_complete(&self, rank: u32) -> Result<()> {
        let outgoing @ (process, ..) = self.to(rank, tag::COMPLETE, Data::EMPTY);
        match self.runtime.start_send(outgoing, false)? {
            Request::SENT => Ok(()),
            send => self.runtime.wait_for(|| match send.conclude(true).transpose() {
                Some(end) => Some(end.and_then(Completion::into_result).map(drop)),
                None if self.runtime.engine().is_backlogged(process) => None,
                None => Some(send.free()),
            }),
        }
    }
}

impl Window {
    /// Completes all members' operations since the last fence, and opens every target unless this
    /// one `is_last`. Collective.
    pub fn fence(&self, is_last: bool) -> Result<()> {
        if self.epoch.load(Relaxed) != epoch::FENCE {
            self.require_no_access_epoch()?;
        }
        self.require_no_exposure_epoch()?;
        let flushed = self.state.flush_all();
        let met = self.state.comm.barrier();
        self.epoch.store(if is_last { epoch::NONE } else { epoch::AFTER_FENCE }, Relaxed);
        met.and(flushed)
    }

    /// Opens this member's part to `origins`, until they have all completed. If it `is_unchecked`,
    /// they must know that it has been called, and say the same to [`start`](Self::start).
    pub fn post(&self, origins: &Group, is_unchecked: bool) -> Result<()> {
        self.require_no_exposure_epoch()?;
        let (state, mut posted) = (&self.state, lock(&self.posted));
        posted.choose(origins, self.group())?;
        for &origin in posted.ranks.iter().filter(|_| !is_unchecked) {
            state.runtime.start_send(state.to(origin, tag::POST, Data::EMPTY), false)?.free()?;
        }
        self.is_posted.store(true, Relaxed);
        Ok(())
    }

    /// Opens `targets`, once they have all posted.
    pub fn start(&self, targets: &Group, is_unchecked: bool) -> Result<()> {
        self.require_no_access_epoch()?;
        let (state, mut started) = (&self.state, lock(&self.started));
        started.choose(targets, self.group())?;
        if !is_unchecked && !started.ranks.is_empty() {
            state.runtime.wait_for(|| started.hear(state, tag::POST, true))?;
        }
        for &target in &started.ranks {
            state.peers[target as usize].grant.store(grant::STARTED, Relaxed);
        }
        self.epoch.store(epoch::STARTED, Relaxed);
        Ok(())
    }

    /// Completes the operations since [`start`](Self::start), and tells their targets.
    pub fn complete(&self) -> Result<()> {
        if self.epoch.load(Relaxed) != epoch::STARTED {
            return Err(misplaced("MPI_Win_start has not opened an epoch"));
        }
        let (state, mut started, mut outcome) = (&self.state, lock(&self.started), Ok(()));
        let peer = |rank: u32| &state.peers[rank as usize];
        // Those remain that cannot be told before they have replied.
        started.ranks.retain(|&rank| {
            peer(rank).grant.store(grant::NONE, Relaxed);
            let is_told = match peer(rank).link.get() {
                Some(_) => state.line(rank).push_completion(),
                None => state.say_complete(rank).map(|()| true),
            };
            let remains = matches!(is_told, Ok(false));
            outcome = std::mem::replace(&mut outcome, Ok(())).and(is_told.map(drop));
            remains
        });
        for &rank in &started.ranks {
            outcome = outcome.and(state.line(rank).flush()).and(state.say_complete(rank));
        }
        self.epoch.store(epoch::NONE, Relaxed);
        outcome
    }

    /// Ends the epoch that [`post`](Self::post) opened, if all its origins have completed.
    fn try_to_end_exposure(&self, may_watch: bool) -> Option<Result<()>> {
        let mut posted = lock(&self.posted);
        if !self.is_posted.load(Relaxed) {
            return Some(Err(misplaced("MPI_Win_post has not opened an epoch")));
        }
        let outcome = posted.hear(&self.state, tag::COMPLETE, may_watch)?;
        self.is_posted.store(false, Relaxed);
        fence(SeqCst);
        Some(outcome)
    }

    /// Waits until the origins that were named to [`post`](Self::post) have completed.
    pub fn wait(&self) -> Result<()> {
        self.state.runtime.wait_for(|| self.try_to_end_exposure(true))
    }

    /// Like [`wait`](Self::wait), if they have.
    pub fn test(&self) -> Result<bool> {
        let outcome = self.state.runtime.test_for(|| self.try_to_end_exposure(false));
        Ok(outcome.transpose()?.is_some())
    }
}
