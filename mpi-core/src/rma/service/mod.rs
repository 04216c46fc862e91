//! The task at a target that takes batches, and holds locks for origins on other hosts.
//!
//! It never waits for an origin, so that one which computes holds up no other.

pub(super) mod records;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::control::{QUEUED, SLEEPERS};
use super::watch::Watch;
use super::wire::{BATCH, flag, tag};
use super::{LockKind, State};
use crate::engine::{ANY, Data};
use crate::{Error, ErrorClass, Request, Result, Source, Status};
use records::{Layouts, Reply};

/// The most batches that are taken from one origin before everything else gets a turn.
const STREAK: u32 = 16;

struct Service {
    state: Arc<State>,
    layouts: HashMap<u32, Layouts>,
    reply: Reply,
    holders: HashMap<u32, LockKind>,
    /// The origins that wait for a shared lock, and for the exclusive one.
    readers: VecDeque<u32>,
    writers: VecDeque<u32>,
    /// The batches of those origins.
    held_back: HashMap<u32, Vec<Vec<u8>>>,
}

impl State {
    pub(super) fn start_service(self: &Arc<Self>) -> Result<Request> {
        let (layouts, reply, holders, readers, writers, held_back) = Default::default();
        let service =
            Service { state: self.clone(), layouts, reply, holders, readers, writers, held_back };
        let runtime = self.runtime;
        runtime.spawn_service(async move { service.run().await.inspect_err(|it| runtime.fail(it)) })
    }

    pub(super) fn stop(&self, service: Request) -> Result<()> {
        self.send_batch(self.comm.rank(), &[flag::STOP, 0])?;
        service.wait()?.into_result().map(drop)
    }
}

impl Service {
    async fn run(mut self) -> Result<Status> {
        let mut inbox = vec![0; BATCH];
        let (mut watch, mut latest, mut watched) = (Watch::default(), ANY, 0);
        let runtime = self.state.runtime;
        loop {
            // SAFETY: the receive ends, or is cancelled, before the buffer is used or dropped.
            let room = unsafe { Data::contiguous(inbox.as_mut_ptr(), BATCH) };
            let mut incoming = self.state.from(latest, tag::BATCH, room);
            // An origin that works alone often has its next batch right behind the reply.
            watched += 1;
            let seen = (watched < STREAK).then(|| watch.receive(runtime, &mut incoming)).flatten();
            let Status { source, bytes, .. } = match seen {
                Some(outcome) => outcome?,
                None => {
                    watched = 0;
                    let incoming = self.state.from(ANY, tag::BATCH, incoming.2);
                    match runtime.awaited(runtime.start_receive(incoming)?).await {
                        Err(error) if error.is_loss() => continue,
                        outcome => outcome?,
                    }
                }
            };
            if let Source::Rank(origin) = source
                && origin != std::mem::replace(&mut latest, origin)
            {
                watch.rest();
            }
            match (source, &inbox[..bytes]) {
                (_, [flag::STOP, _]) => return Ok(Status::EMPTY),
                (_, [flag::RELEASED, _]) => self.grant_locks(true)?,
                (Source::Rank(origin), batch @ [_, _, ..]) if origin < self.state.comm.size() => {
                    if batch[0] & flag::COMPLETE != 0 {
                        // No other will follow until this process has posted again.
                        watched = STREAK;
                    }
                    if let Some(marks) = self.take(origin, batch)? {
                        self.grant_locks(marks & SLEEPERS == 0)?;
                    }
                }
                _ => {}
            }
        }
    }

    /// Carries out a batch or holds it back. Returns the marks on a lock that it released.
    fn take(&mut self, origin: u32, batch: &[u8]) -> Result<Option<u32>> {
        if !self.held_back.is_empty()
            && let Some(batches) = self.held_back.get_mut(&origin)
        {
            batches.push(batch.to_vec());
            return Ok(None);
        }
        let wanted = match batch[0] & (flag::LOCK_SHARED | flag::LOCK_EXCLUSIVE) {
            0 => None,
            flag::LOCK_SHARED => Some(LockKind::Shared),
            _ => Some(LockKind::Exclusive),
        };
        if let Some(kind) = wanted {
            let is_in_turn = kind == LockKind::Shared || self.writers.is_empty();
            if !(is_in_turn && self.state.control().try_lock(kind, QUEUED)) {
                self.queue(kind).push_back(origin);
                self.held_back.insert(origin, vec![batch.to_vec()]);
                return Ok(None);
            }
            self.holders.insert(origin, kind);
        }
        self.carry_out(origin, batch)
    }

    fn queue(&mut self, kind: LockKind) -> &mut VecDeque<u32> {
        if kind == LockKind::Shared { &mut self.readers } else { &mut self.writers }
    }

    fn carry_out(&mut self, origin: u32, batch: &[u8]) -> Result<Option<u32>> {
        let (flags, number, records) = (batch[0], batch[1], &batch[2..]);
        self.reply.fill(&self.state, origin, records, &mut self.layouts)?;
        if flags & flag::COMPLETE != 0 {
            return self.complete_for(origin).map(|()| None);
        }
        let held = (flags & flag::UNLOCK != 0).then(|| self.holders.remove(&origin)).flatten();
        let marks = held.map(|kind| self.state.release(self.state.control(), kind));
        self.reply.send(&self.state, origin, tag::REPLY + u32::from(number))?;
        Ok(marks.filter(|marks| marks & QUEUED != 0))
    }

    /// Sends this process the message by which `origin` completes an epoch.
    fn complete_for(&self, origin: u32) -> Result<()> {
        if self.reply.is_refusal() {
            let problem = format_args!("a one-sided operation of rank {origin} makes no sense");
            return Err(Error::new(ErrorClass::Intern, problem));
        }
        let (_, envelope, data) = self.state.from(origin, tag::COMPLETE, Data::EMPTY);
        let runtime = self.state.runtime;
        runtime.start_send((runtime.process, envelope, data), false)?.free()
    }

    /// Hands the lock to those who wait. Writers stand back for a neighbour that has waited for
    /// long, who says so when it is done.
    fn grant_locks(&mut self, mut admits_writers: bool) -> Result<()> {
        let state = self.state.clone();
        loop {
            let is_granted = |kind, queue: &VecDeque<u32>| {
                !queue.is_empty() && state.control().try_lock(kind, QUEUED)
            };
            let kind = if is_granted(LockKind::Shared, &self.readers) {
                LockKind::Shared
            } else if admits_writers && is_granted(LockKind::Exclusive, &self.writers) {
                LockKind::Exclusive
            } else {
                break;
            };
            let origin = self.queue(kind).pop_front().expect("it is not empty");
            self.holders.insert(origin, kind);
            // Nothing follows an unlock before its reply, so only the first asks for a lock.
            for batch in self.held_back.remove(&origin).unwrap_or_default() {
                admits_writers &= self.carry_out(origin, &batch)?.unwrap_or(0) & SLEEPERS == 0;
            }
        }
        if self.held_back.is_empty() {
            state.control().clear_queued();
        }
        Ok(())
    }
}
