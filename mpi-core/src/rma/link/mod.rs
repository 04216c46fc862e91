//! The origin's end of the messages to one target: batches on their way, and waiting for them.

mod rdma;
mod records;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Instant;

use mpi_shm::Doorbell;

pub use records::{Action, Place};

use super::access::stray;
use super::watch::{Expected, Watch};
use super::wire::{self, LAYOUTS, flag, remark, tag};
use super::{Flavor, LockKind, State, lock};
use crate::engine::{Data, is_troubled};
use crate::runtime::Impatience;
use crate::{Completion, Datatype, Error, ErrorClass, Request, Result, Status};

/// The most batches that await their replies, which bounds what a target has to keep.
const MOST_FLIGHTS: usize = 64;
/// How many spare flights keep their buffers.
const SPARE_FLIGHTS: usize = 8;
/// A target that was outside MPI is taken to stay there for this many operations.
const ABSENCE: u32 = 32;

/// A batch, from its first record until all that it stands for is over.
#[derive(Default)]
struct Flight {
    reply: Vec<u8>,
    /// The length of the reply, after its remarks.
    fetched: usize,
    /// Where each of the fetched pieces goes: the buffer, the offset and the length.
    results: Vec<(Data, usize, usize)>,
    /// The receive of the reply, which is posted only when the flight is the oldest.
    receive: Expected,
    is_answered: bool,
    /// The bytes of its long transfer.
    weight: usize,
    /// The long put or get that ends the batch, until it is over.
    transfer: Option<Request>,
}

#[derive(Default)]
pub struct Link {
    /// The next batch, or nothing.
    outbox: Vec<u8>,
    next: Box<Flight>,
    flights: VecDeque<Box<Flight>>,
    #[expect(clippy::vec_box, reason = "flights move between the three, and are large")]
    spare: Vec<Box<Flight>>,
    watch: Watch,
    /// How many batches have been sent.
    sent: u64,
    /// How many must be over before the origin's buffers are free, and before its long transfers are.
    borrowers: u64,
    transferrers: u64,
    /// Whether a lock has been asked for, and not yet given back.
    has_lock: bool,
    /// How many batches must be over before it is granted, and since when a death has put it in doubt.
    lockers: u64,
    lock_doubted: Option<Instant>,
    /// The datatypes that the target keeps, and the next one to replace.
    layouts: [Option<Datatype>; LAYOUTS],
    oldest_layout: usize,
    absence: u32,
    transfers: rdma::Transfers,
    /// What the target refused first, until a synchronization reports it.
    refusal: Option<Error>,
}

/// A link in use by one thread.
pub struct Line<'a> {
    state: &'a State,
    rank: u32,
    link: MutexGuard<'a, Link>,
}

impl Link {
    fn landed(&self) -> u64 {
        self.sent - self.flights.len() as u64
    }

    /// Concludes the flights that are over, in order. Returns whether `batches` are.
    #[inline(always)]
    fn reap(&mut self, state: &State, rank: u32, batches: u64, may_watch: bool) -> Result<bool> {
        let outcome = match self.conclude_flights(state, rank, batches, may_watch) {
            Ok(false) if self.landed() < self.lockers => {
                state.bear_with_lock(&mut self.lock_doubted).map(|()| false)
            }
            outcome => outcome,
        };
        if outcome.as_ref().is_err_and(Error::is_loss) {
            self.ground(state);
        }
        outcome
    }

    /// Gives up all flights, so that none of the origin's buffers stays in use.
    #[cold]
    fn ground(&mut self, state: &State) {
        let requests = self.flights.iter().flat_map(|it| [it.receive.0, it.transfer]).flatten();
        requests.for_each(|request| drop(state.runtime.awaited(request)));
        self.flights.clear();
        if self.lock_doubted.is_some() {
            // The target still holds back all that follows the request for the lock.
            self.lockers = u64::MAX;
        }
    }

    fn conclude_flights(
        &mut self,
        state: &State,
        rank: u32,
        batches: u64,
        may_watch: bool,
    ) -> Result<bool> {
        while self.landed() < batches {
            let number = self.landed() as u8;
            let flight = self.flights.front_mut().expect("it has been sent");
            if !flight.is_answered {
                let watch = may_watch.then_some(&mut self.watch);
                let Some(len) = flight.receive_reply(state, rank, number, watch)? else {
                    return Ok(false);
                };
                let (remarks, refusal) = flight.read_reply(rank, len);
                self.absence = if remarks & remark::BY_AGENT != 0 { ABSENCE } else { 0 };
                self.refusal = self.refusal.take().or(refusal);
            }
            if let Some(transfer) = flight.transfer {
                let Some(completion) = transfer.conclude(true)? else { return Ok(false) };
                flight.transfer = None;
                completion.into_result()?;
            }
            (flight.is_answered, flight.weight) = (false, 0);
            if let Some(flight) = self.flights.pop_front()
                && self.spare.len() < SPARE_FLIGHTS
            {
                self.spare.push(flight);
            }
        }
        Ok(true)
    }

    fn impatience(&self) -> Impatience {
        Impatience::allowing_for(self.flights.iter().map(|flight| flight.weight).sum())
    }

    /// Waits until `batches` are over, and keeps the link meanwhile.
    fn settle(&mut self, state: &State, rank: u32, batches: u64) -> Result<()> {
        state.wait_on(rank, self.impatience(), || self.reap(state, rank, batches, false))
    }
}

impl Flight {
    /// The length of the reply, if it has come.
    #[inline(always)]
    fn receive_reply(
        &mut self,
        state: &State,
        rank: u32,
        number: u8,
        watch: Option<&mut Watch>,
    ) -> Result<Option<usize>> {
        self.receive.poll(state.runtime, watch, || {
            let room = 1 + self.fetched + size_of::<i64>();
            self.reply.resize(room.max(self.reply.len()), 0);
            // SAFETY: the flight keeps the buffer, untouched, until the receive is over.
            let room = unsafe { Data::contiguous(self.reply.as_mut_ptr(), room) };
            state.from(rank, tag::REPLY + u32::from(number), room)
        })
    }

    #[inline(always)]
    fn read_reply(&mut self, rank: u32, len: usize) -> (u8, Option<Error>) {
        let mut rest = &self.reply[..len];
        let remarks = wire::take(&mut rest).unwrap_or(remark::MALFORMED);
        for (mut result, offset, len) in self.results.drain(..) {
            if let Some([1, bytes @ ..]) = rest.split_off(..1 + len) {
                result.write(offset, bytes);
            }
        }
        (self.fetched, self.is_answered) = (0, true);
        let refusal = if remarks & remark::MALFORMED != 0 {
            let problem = format_args!("rank {rank} did not understand a one-sided operation");
            Some(Error::new(ErrorClass::Intern, problem))
        } else {
            wire::take::<i64>(&mut rest).map(|address| stray(rank, address as isize))
        };
        (remarks, refusal)
    }
}

impl Line<'_> {
    /// Starts the next batch, unless it has been.
    #[inline]
    fn open_batch(&mut self) -> &mut Vec<u8> {
        let Link { outbox, sent, .. } = &mut *self.link;
        if outbox.is_empty() {
            outbox.extend([0, *sent as u8]);
        }
        outbox
    }

    /// Has the next batch wait for a lock, unless that has been asked for.
    #[inline]
    fn ask_for(&mut self, kind: Option<LockKind>) {
        if let Some(kind) = kind.filter(|_| !self.link.has_lock) {
            self.link.has_lock = true;
            if self.link.lockers != u64::MAX {
                (self.link.lockers, self.link.lock_doubted) = (self.link.sent + 1, None);
            }
            self.open_batch()[0] |= match kind {
                LockKind::Shared => flag::LOCK_SHARED,
                LockKind::Exclusive => flag::LOCK_EXCLUSIVE,
            };
        }
    }

    /// Sends the next batch, if there is one.
    fn dispatch(&mut self) -> Result<()> {
        let Self { state, rank, link } = self;
        let (rank, link) = (*rank, &mut **link);
        if link.outbox.is_empty() {
            return Ok(());
        }
        if link.flights.len() == MOST_FLIGHTS {
            link.settle(state, rank, link.landed() + 1)?;
        }
        state.send_batch(rank, &link.outbox)?;
        link.outbox.clear();
        let next = link.spare.pop().unwrap_or_default();
        link.flights.push_back(std::mem::replace(&mut link.next, next));
        link.sent += 1;
        Ok(())
    }

    /// Waits until `batches` are over, while other threads may use the link.
    fn land(mut self, batches: u64) -> Result<()> {
        let (state, rank) = (self.state, self.rank);
        if !self.link.reap(state, rank, batches, true)? {
            let (impatience, link) = (self.link.impatience(), state.link(rank));
            drop(self);
            state.wait_on(rank, impatience, || lock(link).reap(state, rank, batches, false))?;
            self = state.line(rank);
        }
        self.link.refusal.take().map_or(Ok(()), Err)
    }

    /// Completes every operation, at the target too.
    pub fn flush(mut self) -> Result<()> {
        self.dispatch()?;
        let (state, rank, batches) = (self.state, self.rank, self.link.sent);
        let fence = self.fence_transfers();
        self.land(batches).and(state.await_transfer(rank, fence))
    }

    /// Frees the origin's buffers.
    pub fn flush_locally(mut self) -> Result<()> {
        self.dispatch()?;
        let (state, rank, transfer) = (self.state, self.rank, self.link.transfers.last_borrower);
        let batches = self.link.borrowers;
        self.land(batches).and(state.await_transfer(rank, transfer))
    }

    /// Sends what is waiting, with a request for a lock if one is named.
    pub fn push(&mut self, lock: Option<LockKind>) -> Result<()> {
        self.ask_for(lock);
        self.dispatch()
    }

    /// Sends what is waiting. Returns whether that was all of an epoch that `start` opened and
    /// needs no reply, in which case it also tells the target that the epoch is complete.
    pub fn push_completion(&mut self) -> Result<bool> {
        let Link { outbox, next, flights, transfers, .. } = &mut *self.link;
        // Only the target can refuse an access to a dynamic window, and only a wait for it finds it dead.
        let needs_reply = next.fetched > 0 || self.state.flavor == Flavor::Dynamic || is_troubled();
        if outbox.is_empty() || needs_reply || !flights.is_empty() || transfers.needs_fence {
            return self.dispatch().map(|()| false);
        }
        outbox[0] |= flag::COMPLETE;
        let sent = self.state.send_batch(self.rank, outbox);
        outbox.clear();
        sent.map(|()| true)
    }

    /// Sends what is waiting, and gives the lock back after it. Its reply is still to be awaited.
    pub fn push_unlock(&mut self) -> Result<()> {
        if std::mem::take(&mut self.link.has_lock) {
            // The target would release the lock while long transfers are still under way.
            let batches = self.link.transferrers;
            self.link.settle(self.state, self.rank, batches)?;
            self.state.await_transfer(self.rank, self.fence_transfers())?;
            self.open_batch()[0] |= flag::UNLOCK;
        }
        self.dispatch()
    }
}

impl State {
    #[inline]
    fn link(&self, rank: u32) -> &Mutex<Link> {
        self.peers[rank as usize].link.get_or_init(|| {
            lock(&self.linked).push(rank);
            self.has_links.store(true, Relaxed);
            Box::default()
        })
    }

    #[inline]
    pub(super) fn line(&self, rank: u32) -> Line<'_> {
        Line { state: self, rank, link: lock(self.link(rank)) }
    }

    fn agent_of(&self, rank: u32) -> Option<&Doorbell> {
        self.peers[rank as usize].neighbour.as_ref().map(|neighbour| &neighbour.agent)
    }

    /// Waits for something that `rank` must do, and has its agent do it if it is slow to.
    #[inline]
    fn wait_on(
        &self,
        rank: u32,
        mut impatience: Impatience,
        mut is_over: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        let agent = self.agent_of(rank);
        self.runtime.wait_for(|| match is_over() {
            Ok(false) => {
                impatience.grow(self.runtime, agent);
                None
            }
            outcome => Some(outcome.map(drop)),
        })
    }

    /// Returns once all of it has left: a part would hold up the service for every other origin.
    pub(super) fn send_batch(&self, rank: u32, batch: &[u8]) -> Result<()> {
        // SAFETY: the send is over before this returns.
        let data = unsafe { Data::contiguous(batch.as_ptr(), batch.len()) };
        match self.runtime.start_send(self.to(rank, tag::BATCH, data), false)? {
            Request::SENT => Ok(()),
            send => self.wait_on(rank, Impatience::default(), || {
                // A dead target's silence is for whoever waits for the reply to find.
                let sent = |end: Completion| end.error.map_or(Ok(()), Error::unless_loss);
                send.conclude(true)?.map_or(Ok(false), |end| sent(end).map(|()| true))
            }),
        }
    }

    /// Calls `each` on every link, whatever fails, and returns the first failure.
    #[inline]
    pub(super) fn on_all_lines(&self, each: impl Fn(Line<'_>) -> Result<()>) -> Result<()> {
        if !self.has_links.load(Relaxed) {
            return Ok(());
        }
        let mut outcome = Ok(());
        for rank in (0..).map_while(|index| lock(&self.linked).get(index).copied()) {
            outcome = outcome.and(each(self.line(rank)));
        }
        outcome
    }

    pub(super) fn flush_all(&self) -> Result<()> {
        let start = |mut line: Line<'_>| {
            line.fence_transfers();
            line.push(None)
        };
        self.on_all_lines(start).and(self.on_all_lines(|line| line.flush()))
    }

    /// A request that ends when the buffers of all operations on `rank` so far are free.
    pub(super) fn request_for(self: &Arc<Self>, rank: u32) -> Result<Request> {
        let mut line = self.line(rank);
        let (batches, transfer) = (line.link.borrowers, line.link.transfers.last_borrower);
        if line.link.landed() >= batches && self.has_transfer_ended(rank, transfer)? {
            return Ok(Request::SENT);
        }
        line.dispatch()?;
        let (state, mut impatience) = (self.clone(), line.link.impatience());
        drop(line);
        self.runtime.spawn(poll_fn(move |context| {
            // This thread may be the one that holds the link.
            if state.has_transfer_ended(rank, transfer)?
                && let Ok(mut link) = state.link(rank).try_lock()
                && link.reap(&state, rank, batches, false)?
            {
                let refusal = link.refusal.clone().map(|it| it.on_context(state.comm.context()));
                return Poll::Ready(refusal.map_or(Ok(Status::EMPTY), Err));
            }
            impatience.grow(state.runtime, state.agent_of(rank));
            context.waker().wake_by_ref();
            Poll::Pending
        }))
    }
}
