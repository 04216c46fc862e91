//! Whole transfers between processes, blocking or as futures, on any context.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::Runtime;
use super::tasks::task_of;
use crate::engine::{Data, Envelope, Receipt, is_troubled};
use crate::explain::Idle;
use crate::transport::Process;
use crate::{Completion, Error, ErrorClass, Request, Result, Status};

/// How many times a blocking receive looks at its sender alone before it attends to everything.
const LOOKS: u32 = 256;

/// The destination, the envelope and the bytes.
pub type Outgoing = (Process, Envelope, Data);
/// The sender if the pattern names one, the pattern and the room.
pub type Incoming = (Option<Process>, Envelope, Data);

impl Runtime {
    #[inline(always)]
    pub fn start_send(
        &self,
        (peer, envelope, data): Outgoing,
        is_synchronous: bool,
    ) -> Result<Request> {
        if !is_synchronous
            && let Some(bytes) = data.as_bytes()
            && let Some(mut engine) = self.engine_by_privilege()
            && engine.try_send_nearby(peer, envelope, bytes)
        {
            // It owns nothing, which the compiler no longer knows.
            std::mem::forget(data);
            return Ok(Request::SENT);
        }
        self.start_any_send(peer, envelope.rebuilt(), data.rebuilt(), is_synchronous)
    }

    #[inline(never)]
    fn start_any_send(
        &self,
        peer: Process,
        envelope: Envelope,
        mut data: Data,
        is_synchronous: bool,
    ) -> Result<Request> {
        let mut engine = self.engine();
        engine.count_sent(peer, envelope, data.len());
        if !is_synchronous && engine.try_send(peer, envelope, &mut data) {
            return Ok(Request::SENT);
        }
        engine.start_send(peer, envelope, data, is_synchronous).map(Request::new)
    }

    #[inline(always)]
    pub fn start_receive(&self, (peer, pattern, data): Incoming) -> Result<Request> {
        self.engine().start_receive(peer, pattern, data).map(Request::new)
    }

    /// Takes a short message straight from its sender, with no request, if it is there or comes
    /// while the caller `watches` for a moment.
    #[inline(always)]
    pub fn receive_at_once(
        &self,
        (peer, pattern, data): &mut Incoming,
        watches: bool,
    ) -> Option<Result<Status>> {
        match self.receive_nearby(*peer, *pattern, data, watches) {
            Receipt::Received(envelope, len) => Some(Ok(Status::of_message(envelope, len))),
            Receipt::NothingYet => None,
            Receipt::Otherwise => self.receive_any_at_once(*peer, *pattern, data, watches),
        }
    }

    /// Takes a short message from a sender on this host, if it is the next to come within `looks`.
    /// Other receives may be posted, but none that could match it.
    #[inline(always)]
    pub fn receive_if_next(&self, incoming: &mut Incoming, looks: u32) -> Option<Result<Status>> {
        let (peer, pattern, room) = (incoming.0?, incoming.1, incoming.2.as_room()?);
        let mut engine = self.engine_by_privilege()?;
        match engine
            .is_idle_for(pattern)
            .then(|| engine.try_receive_nearby(peer, pattern, room, looks))?
        {
            Receipt::Received(envelope, len) => Some(Ok(Status::of_message(envelope, len))),
            _ => None,
        }
    }

    #[inline(always)]
    fn receive_nearby(
        &self,
        peer: Option<Process>,
        pattern: Envelope,
        data: &mut Data,
        watches: bool,
    ) -> Receipt {
        if let Some(peer) = peer
            && let Some(room) = data.as_room()
            && let Some(mut engine) = self.engine_by_privilege()
            && engine.is_idle()
        {
            return engine.try_receive_nearby(
                peer,
                pattern,
                room,
                if watches && !self.is_crowded() { LOOKS } else { 1 },
            );
        }
        Receipt::Otherwise
    }

    #[inline(never)]
    fn receive_any_at_once(
        &self,
        peer: Option<Process>,
        pattern: Envelope,
        data: &mut Data,
        watches: bool,
    ) -> Option<Result<Status>> {
        let peer = peer?;
        let mut engine = self.engine();
        if !engine.is_idle() {
            return None;
        }
        let mut looks = if watches && self.may_hog() { LOOKS } else { 1 };
        loop {
            match engine.try_receive(peer, pattern, data) {
                Receipt::Received(envelope, len) => {
                    let (status, error) = Status::of_receive(envelope, len, data.len());
                    return Some(error.map_or(Ok(status), Err));
                }
                Receipt::NothingYet if looks > 1 => looks -= 1,
                _ => return None,
            }
            std::hint::spin_loop();
        }
    }

    #[inline(always)]
    pub fn send(&self, outgoing: Outgoing, is_synchronous: bool) -> Result<()> {
        match self.start_send(outgoing, is_synchronous)? {
            Request::SENT => Ok(()),
            request => self.finish(request).map(drop),
        }
    }

    #[inline(always)]
    pub fn receive(&self, (peer, pattern, mut data): Incoming) -> Result<Status> {
        let watches = match self.receive_nearby(peer, pattern, &mut data, true) {
            Receipt::Received(envelope, len) => {
                // As in `start_send`.
                std::mem::forget(data);
                return Ok(Status::of_message(envelope, len));
            }
            Receipt::NothingYet => false,
            Receipt::Otherwise => true,
        };
        self.receive_any(peer, pattern.rebuilt(), data.rebuilt(), watches)
    }

    #[inline(never)]
    fn receive_any(
        &self,
        peer: Option<Process>,
        pattern: Envelope,
        mut data: Data,
        watches: bool,
    ) -> Result<Status> {
        if watches && let Some(outcome) = self.receive_any_at_once(peer, pattern, &mut data, true) {
            return outcome;
        }
        // Most waits on a crowded host end after one turn, and then need no request.
        if !watches && self.is_crowded() {
            let _idle = Idle::begin();
            std::thread::yield_now();
            if let Receipt::Received(envelope, len) =
                self.receive_nearby(peer, pattern, &mut data, false)
            {
                return Ok(Status::of_message(envelope, len));
            }
        }
        self.finish(self.start_receive((peer, pattern.unsigned(), data))?)
    }

    /// Sends and receives at the same time.
    #[inline(always)]
    pub fn exchange(&self, outgoing: Outgoing, incoming: Incoming) -> Result<Status> {
        let send = self.start_send(outgoing, false)?;
        let received = self.receive(incoming);
        if send != Request::SENT {
            self.finish(send)?;
        }
        received
    }

    /// Waits for a request that is not persistent, and leaves nothing of it.
    #[inline(never)]
    pub fn finish(&self, request: Request) -> Result<Status> {
        let completion = request.wait()?;
        if completion.is_in_doubt() {
            self.give_up(request, completion)
        } else {
            completion.into_result()
        }
    }

    #[cold]
    fn give_up(&self, request: Request, doubt: Completion) -> Result<Status> {
        request.cancel()?;
        match (request.wait()?.into_result()?, doubt.error) {
            (Status { cancelled: true, .. }, Some(doubt)) => {
                let error = Error::new(ErrorClass::ProcFailed, &doubt);
                Err(doubt.context().into_iter().fold(error, Error::on_context))
            }
            (status, _) => Ok(status),
        }
    }

    /// Starts when it is first polled.
    pub async fn send_async(&'static self, outgoing: Outgoing) -> Result<()> {
        match self.start_send(outgoing, false)? {
            Request::SENT => Ok(()),
            request => self.awaited(request).await.map(drop),
        }
    }

    /// Starts when it is first polled.
    pub async fn receive_async(&'static self, mut incoming: Incoming) -> Result<Status> {
        match self.receive_at_once(&mut incoming, false) {
            Some(outcome) => outcome,
            None => self.awaited(self.start_receive(incoming)?).await,
        }
    }

    /// The end of a request that is not persistent.
    pub fn awaited(&'static self, request: Request) -> Awaited {
        Awaited { runtime: self, request: Some(request) }
    }
}

/// Dropped before its end, it cancels the request and waits, so that no buffer is used afterwards.
pub struct Awaited {
    runtime: &'static Runtime,
    request: Option<Request>,
}

impl Future for Awaited {
    type Output = Result<Status>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let request = self.request.expect("it has not ended");
        let (waker, mut engine) = (context.waker(), self.runtime.engine());
        let is_in_doubt = is_troubled() && engine.doubt_about(request.id()).is_some();
        if let Some(slot) =
            engine.requests().live(request.id()).filter(|slot| !slot.is_complete && !is_in_doubt)
        {
            if let Some(task) = task_of(waker) {
                slot.waiter = task;
            } else if !waker.will_wake(Waker::noop()) {
                drop(engine);
                waker.wake_by_ref();
            }
            return Poll::Pending;
        }
        drop(engine);
        self.request = None;
        Poll::Ready(self.runtime.finish(request))
    }
}

impl Drop for Awaited {
    #[inline]
    fn drop(&mut self) {
        if let Some(request) = self.request {
            let _ = request.cancel().and_then(|()| request.wait());
        }
    }
}
