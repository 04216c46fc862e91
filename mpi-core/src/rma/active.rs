//! Active-target epochs: fences, and post, start, complete and wait.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use super::wire::tag;
use super::{Window, epoch, grant, lock, misplaced};
use crate::engine::Data;
use crate::{Error, ErrorClass, Group, Result};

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

    fn ranks_of(&self, group: &Group) -> Result<Vec<u32>> {
        let rank_of = |(index, process)| {
            self.group().rank_of(process).ok_or_else(|| {
                let problem =
                    format_args!("rank {index} of the group is not a member of the window");
                Error::new(ErrorClass::Group, problem)
            })
        };
        group.processes().enumerate().map(rank_of).collect()
    }

    /// Opens this member's part to `origins`, until they have all completed. If it `is_unchecked`,
    /// they must know that it has been called, and say the same to [`start`](Self::start).
    pub fn post(&self, origins: &Group, is_unchecked: bool) -> Result<()> {
        self.require_no_exposure_epoch()?;
        let (state, mut receives) = (&self.state, Vec::new());
        for origin in self.ranks_of(origins)? {
            if !is_unchecked {
                state
                    .runtime
                    .start_send(state.to(origin, tag::POST, Data::EMPTY), false)?
                    .free()?;
            }
            receives.push(state.runtime.start_receive(state.from(
                origin,
                tag::COMPLETE,
                Data::EMPTY,
            ))?);
        }
        *lock(&self.posted) = Some(receives);
        Ok(())
    }

    /// Opens `targets`, once they have all posted.
    pub fn start(&self, targets: &Group, is_unchecked: bool) -> Result<()> {
        self.require_no_access_epoch()?;
        let (state, targets) = (&self.state, self.ranks_of(targets)?);
        for &target in &targets {
            if !is_unchecked {
                let posting =
                    state.runtime.receive_async(state.from(target, tag::POST, Data::EMPTY));
                state.runtime.block_on(state.comm.while_whole(posting))?;
            }
        }
        for &target in &targets {
            state.peers[target as usize].grant.store(grant::STARTED, Relaxed);
        }
        *lock(&self.started) = targets;
        self.epoch.store(epoch::STARTED, Relaxed);
        Ok(())
    }

    /// Completes the operations since [`start`](Self::start), and tells their targets.
    pub fn complete(&self) -> Result<()> {
        if self.epoch.load(Relaxed) != epoch::STARTED {
            return Err(misplaced("MPI_Win_start has not opened an epoch"));
        }
        let (state, targets) = (&self.state, std::mem::take(&mut *lock(&self.started)));
        let linked =
            || targets.iter().filter(|&&rank| state.peers[rank as usize].link.get().is_some());
        let mut flushed = linked().try_for_each(|&rank| state.line(rank).push(None));
        for &rank in linked() {
            flushed = flushed.and(state.line(rank).flush());
        }
        self.epoch.store(epoch::NONE, Relaxed);
        for &target in &targets {
            state.peers[target as usize].grant.store(grant::NONE, Relaxed);
            flushed = flushed
                .and(state.runtime.send(state.to(target, tag::COMPLETE, Data::EMPTY), false));
        }
        flushed
    }

    /// Ends the epoch that [`post`](Self::post) opened, if all its origins have completed.
    fn try_to_end_exposure(&self) -> Result<Option<()>> {
        let mut posted = lock(&self.posted);
        let receives =
            posted.as_mut().ok_or_else(|| misplaced("MPI_Win_post has not opened an epoch"))?;
        if let Err(error) = self.state.comm.require_whole() {
            posted.take().into_iter().flatten().for_each(|it| drop(self.state.runtime.awaited(it)));
            return Err(error);
        }
        while let Some(receive) = receives.last() {
            let Some(completion) = receive.conclude(true)? else { return Ok(None) };
            receives.pop();
            completion.into_result()?;
        }
        *posted = None;
        fence(SeqCst);
        Ok(Some(()))
    }

    /// Waits until the origins that were named to [`post`](Self::post) have completed.
    pub fn wait(&self) -> Result<()> {
        self.state.runtime.wait_for(|| self.try_to_end_exposure().transpose())
    }

    /// Like [`wait`](Self::wait), if they have.
    pub fn test(&self) -> Result<bool> {
        let outcome = self.state.runtime.test_for(|| self.try_to_end_exposure().transpose());
        Ok(outcome.transpose()?.is_some())
    }
}
