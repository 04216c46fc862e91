//! Passive-target epochs: locks and flushes.
//!
//! A target on this host is locked at once, in shared memory. One on another host is asked with the
//! first batch, so that a short epoch takes one round trip.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;
use std::time::{Duration, Instant};

use super::control::{Control, QUEUED, SLEEPERS};
use super::wire::flag;
use super::{LockKind, Peer, State, Window, epoch, grant, lock, misplaced};
use crate::engine::is_troubled;
use crate::explain::Subject;
use crate::transport::rouse;
use crate::{Destination, Result, os};

/// For this long, an origin lets those on other hosts go first, and does not ask to be woken.
const COURTESY: Duration = Duration::from_millis(1);
/// Programs poll windows in loops, which must not keep messages, or other ranks, from moving.
const FLUSHES_BETWEEN_POLLS: u32 = 64;

fn kind_of(grant: u8) -> Option<LockKind> {
    match grant {
        grant::SHARED => Some(LockKind::Shared),
        grant::EXCLUSIVE => Some(LockKind::Exclusive),
        _ => None,
    }
}

#[cold]
fn not_locked(rank: u32) -> crate::Error {
    misplaced(format_args!("rank {rank} has not been locked"))
}

impl State {
    fn acquire(&self, rank: u32, control: &Control, kind: LockKind) -> Result<()> {
        let (mut since, mut since_death) = (None, None);
        self.runtime.wait_about(Subject::Lock(self.comm.context(), rank), || {
            let is_tired = since.is_some_and(|since: Instant| since.elapsed() > COURTESY);
            let is_taken = (is_tired || !control.is_spoken_for())
                && control.try_lock(kind, if is_tired { SLEEPERS } else { 0 });
            if is_taken {
                return Some(Ok(()));
            }
            since.get_or_insert_with(Instant::now);
            self.bear_with_lock(&mut since_death).err().map(Err)
        })
    }

    /// Unlocks, wakes the neighbours that may sleep, and returns the lock's marks.
    pub(super) fn release(&self, control: &Control, kind: LockKind) -> u32 {
        let marks = control.unlock(kind);
        if marks & SLEEPERS != 0 {
            let neighbours = self.neighbours().filter_map(|peer| peer.neighbour.as_ref());
            neighbours.for_each(|neighbour| neighbour.doorbell.ring());
        }
        marks
    }

    /// Gives back the lock on a target, if that is on this host.
    fn release_neighbour(&self, rank: u32, kind: LockKind) -> Result<()> {
        let peer = &self.peers[rank as usize];
        if let Some((control, neighbour)) = peer.control().zip(peer.neighbour.as_ref())
            && self.release(control, kind) & QUEUED != 0
        {
            self.send_batch(rank, &[flag::RELEASED, 0])?;
            rouse(&neighbour.agent);
        }
        Ok(())
    }
}

impl Window {
    /// The lock under which messages to `peer` are to be carried out.
    #[inline]
    pub(super) fn lock_to_ask(&self, peer: &Peer) -> Option<LockKind> {
        match self.epoch.load(Relaxed) {
            _ if peer.control().is_some() => None,
            epoch::ALL_LOCKED => Some(LockKind::Shared),
            _ => kind_of(peer.grant.load(Relaxed)),
        }
    }

    /// Opens a target under a lock. `None` promises that nobody holds or wants a conflicting one.
    ///
    /// A target on another host is certain to be locked only after a [`flush`](Self::flush).
    pub fn lock(&self, target: Destination, kind: Option<LockKind>) -> Result<()> {
        let Destination::Rank(rank) = target else { return Ok(()) };
        let peer = self.state.peer(rank)?;
        match self.epoch.load(Relaxed) {
            epoch::NONE => {}
            epoch::AFTER_FENCE => self.epoch.store(epoch::NONE, Relaxed),
            _ => self.require_no_access_epoch()?,
        }
        let granted = match kind {
            None => grant::UNCHECKED,
            Some(LockKind::Shared) => grant::SHARED,
            Some(LockKind::Exclusive) => grant::EXCLUSIVE,
        };
        if peer.grant.load(Relaxed) != grant::NONE {
            return Err(misplaced(format_args!("rank {rank} is locked already")));
        }
        self.state.require_alive(rank)?;
        if let Some(kind) = kind {
            self.keep_lock_order(peer.control().is_none().then_some(rank))?;
            peer.control().map_or(Ok(()), |control| self.state.acquire(rank, control, kind))?;
        }
        peer.grant.store(granted, Relaxed);
        self.locks_held.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Programs avoid deadlock by nesting locks in one order, which a late request would upset.
    /// So this waits for the thread's previous lock, and notes the next if that is deferred too.
    fn keep_lock_order(&self, next: Option<u32>) -> Result<()> {
        if self.state.neighbours.len() == self.state.peers.len() {
            return Ok(());
        }
        let (thread, mut deferred) = (os::thread_id(), lock(&self.deferred));
        let previous = deferred.extract_if(.., |(owner, _)| *owner == thread).next();
        deferred.extend(next.map(|rank| (thread, rank)));
        drop(deferred);
        previous.map_or(Ok(()), |(_, rank)| self.flush_link(rank))
    }

    /// Completes the operations on a target, and unlocks it.
    pub fn unlock(&self, target: Destination) -> Result<()> {
        let Destination::Rank(rank) = target else { return Ok(()) };
        let (state, peer) = (&self.state, self.state.peer(rank)?);
        let granted = peer.grant.load(Relaxed);
        if granted < grant::UNCHECKED {
            return Err(not_locked(rank));
        }
        // First, so that no other thread asks for the lock anew.
        peer.grant.store(grant::NONE, Relaxed);
        let is_far = peer.control().is_none();
        if is_far {
            lock(&self.deferred).retain(|&(_, other)| other != rank);
        }
        let mut flushed = Ok(());
        if is_far || peer.link.get().is_some() {
            let mut line = state.line(rank);
            flushed = line.push_unlock().and_then(|()| line.flush());
        }
        self.locks_held.fetch_sub(1, SeqCst);
        kind_of(granted).map_or(Ok(()), |kind| state.release_neighbour(rank, kind))?;
        self.poll_now_and_then();
        flushed.and(state.require_alive(rank))
    }

    /// Opens every target under a shared lock, or under none if it `is_unchecked`.
    pub fn lock_all(&self, is_unchecked: bool) -> Result<()> {
        self.require_no_access_epoch()?;
        if !is_unchecked {
            let state = &self.state;
            for (taken, control) in state.neighbours().filter_map(Peer::control).enumerate() {
                if let Err(error) =
                    state.acquire(state.neighbours[taken], control, LockKind::Shared)
                {
                    let release = |&rank: &u32| state.release_neighbour(rank, LockKind::Shared);
                    return state.neighbours[..taken].iter().try_for_each(release).and(Err(error));
                }
            }
        }
        self.epoch
            .store(if is_unchecked { epoch::ALL_UNCHECKED } else { epoch::ALL_LOCKED }, Relaxed);
        Ok(())
    }

    /// Completes all operations, and ends the epoch that [`lock_all`](Self::lock_all) opened.
    pub fn unlock_all(&self) -> Result<()> {
        let (state, epoch) = (&self.state, self.epoch.load(Relaxed));
        if epoch < epoch::ALL_LOCKED {
            return Err(misplaced("MPI_Win_lock_all has not opened an epoch"));
        }
        let flushed = state.on_all_lines(|mut line| line.push_unlock()).and(state.flush_all());
        self.epoch.store(epoch::NONE, Relaxed);
        if epoch == epoch::ALL_LOCKED {
            let release = |&rank: &u32| state.release_neighbour(rank, LockKind::Shared);
            state.neighbours.iter().try_for_each(release)?;
        }
        self.sync();
        flushed
    }

    #[inline(always)]
    fn locked_peer(&self, rank: u32) -> Result<&Peer> {
        let peer = self.state.peer(rank)?;
        if self.is_locked(peer) { Ok(peer) } else { Err(not_locked(rank)) }
    }

    #[inline(always)]
    fn is_locked(&self, peer: &Peer) -> bool {
        self.epoch.load(Relaxed) >= epoch::ALL_LOCKED
            || peer.grant.load(Relaxed) >= grant::UNCHECKED
    }

    fn require_passive_epoch(&self) -> Result<()> {
        if self.epoch.load(Relaxed) < epoch::ALL_LOCKED && self.locks_held.load(Relaxed) == 0 {
            return Err(misplaced("no target has been locked"));
        }
        Ok(())
    }

    /// Completes the operations on a locked target, there too.
    #[inline(always)]
    pub fn flush(&self, target: Destination) -> Result<()> {
        let Destination::Rank(rank) = target else { return Ok(()) };
        let peer = self.locked_peer(rank)?;
        self.sync();
        if peer.mapped > 0 { self.state.require_alive(rank) } else { self.flush_link(rank) }
    }

    /// A [`flush`](Self::flush), if that is no more than a fence. Otherwise it does nothing.
    #[inline(always)]
    pub fn try_flush(&self, rank: u32) -> Option<()> {
        let (peer, flushes) =
            (self.state.peers.get(rank as usize)?, self.flushes.load(Relaxed).wrapping_add(1));
        let is_due = flushes.is_multiple_of(FLUSHES_BETWEEN_POLLS);
        (peer.mapped > 0 && self.is_locked(peer) && !is_due && !is_troubled()).then(|| {
            self.flushes.store(flushes, Relaxed);
            fence(SeqCst);
        })
    }

    #[inline(never)]
    fn flush_link(&self, rank: u32) -> Result<()> {
        let peer = &self.state.peers[rank as usize];
        let wanted = || kind_of(peer.grant.load(Relaxed)).filter(|_| peer.control().is_none());
        if peer.link.get().is_none() && wanted().is_none() {
            return Ok(());
        }
        let mut line = self.state.line(rank);
        line.push(wanted()).and_then(|()| line.flush())
    }

    /// Completes the operations on a locked target at the origin, whose buffers are then free.
    #[inline(always)]
    pub fn flush_local(&self, target: Destination) -> Result<()> {
        let Destination::Rank(rank) = target else { return Ok(()) };
        let peer = self.locked_peer(rank)?;
        self.poll_now_and_then();
        peer.link.get().map_or(Ok(()), |_| self.state.line(rank).flush_locally())
    }

    /// [`flush`](Self::flush), for every target.
    pub fn flush_all(&self) -> Result<()> {
        self.require_passive_epoch()?;
        self.sync();
        self.state.flush_all()
    }

    /// [`flush_local`](Self::flush_local), for every target.
    pub fn flush_local_all(&self) -> Result<()> {
        self.require_passive_epoch()?;
        self.poll_now_and_then();
        self.state.on_all_lines(|mut line| line.push(None))?;
        self.state.on_all_lines(|line| line.flush_locally())
    }

    /// Orders this process's loads and stores of the window with those of the others.
    #[inline(always)]
    pub fn sync(&self) {
        fence(SeqCst);
        self.poll_now_and_then();
    }

    #[inline(always)]
    fn poll_now_and_then(&self) {
        let flushes = self.flushes.load(Relaxed).wrapping_add(1);
        self.flushes.store(flushes, Relaxed);
        if flushes.is_multiple_of(FLUSHES_BETWEEN_POLLS) {
            self.poll();
        }
    }

    #[cold]
    fn poll(&self) {
        let runtime = self.state.runtime;
        if !runtime.progress() && runtime.is_crowded() {
            std::thread::yield_now();
        }
    }
}
