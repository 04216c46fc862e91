//! Nonblocking calls whose buffers cannot be touched too early.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use slab::Slab;

use crate::runtime::Runtime;
use crate::{
    Comm, Destination, Elements, Message, RecvBuffer, Request, Result, SendBuffer, SendMode,
    Source, Status, Tag, TagFilter,
};

/// The place of a send that ended in the call that started it.
const NOWHERE: usize = usize::MAX;
/// How long a panic waits for an operation that cannot be cancelled.
const PATIENCE_IN_PANIC: Duration = Duration::from_secs(2);

thread_local! {
    /// The empty table of an earlier scope, so that a loop of them allocates nothing.
    static SPARE: Cell<Slab<Request>> = const { Cell::new(Slab::new()) };
}

/// Runs `body`, and then waits for every operation that it started and did not wait for.
///
/// Their buffers stay borrowed until then, even if a [`Pending`] is forgotten. After an error or a
/// panic, the operations that are left are cancelled where possible, and waited for. A panic that
/// has waited for two seconds ends the job.
#[inline]
pub fn scope<'buffers, T>(body: impl FnOnce(&Scope<'buffers>) -> Result<T>) -> Result<T> {
    let requests = RefCell::new(SPARE.try_with(Cell::take).unwrap_or_default());
    let mut scope = Scope { requests, buffers: PhantomData };
    let value = body(&scope)?;
    scope.wait_for_rest().map(|()| value)
}

/// Starts operations on buffers that outlive it.
pub struct Scope<'buffers> {
    requests: RefCell<Slab<Request>>,
    buffers: PhantomData<fn(&'buffers ()) -> &'buffers ()>,
}

/// An operation that was started in a scope, which waits for it if nobody else does.
///
/// One from [`Scope::receive_into`] or [`Scope::send_from`] gives its buffer `B` back.
pub struct Pending<'scope, 'buffers, B: ?Sized = ()> {
    scope: &'scope Scope<'buffers>,
    place: usize,
    buffer: NonNull<B>,
    borrow: PhantomData<&'buffers mut B>,
}

impl<'buffers> Scope<'buffers> {
    /// Starts a send.
    #[inline(always)]
    pub fn send(
        &self,
        comm: &Comm,
        buffer: impl Into<SendBuffer<'buffers>>,
        dest: impl Into<Destination>,
        tag: Tag,
    ) -> Result<Pending<'_, 'buffers>> {
        self.send_as(SendMode::Standard, comm, buffer, dest, tag)
    }

    /// Starts a send that ends when `mode` allows.
    #[inline(always)]
    pub fn send_as(
        &self,
        mode: SendMode,
        comm: &Comm,
        buffer: impl Into<SendBuffer<'buffers>>,
        dest: impl Into<Destination>,
        tag: Tag,
    ) -> Result<Pending<'_, 'buffers>> {
        // SAFETY: the buffer outlives the scope, which outlives the request.
        Ok(self.hold(unsafe { comm.start_send(buffer.into(), dest.into(), tag, mode) }?))
    }

    /// Starts a receive.
    #[inline(always)]
    pub fn receive(
        &self,
        comm: &Comm,
        buffer: impl Into<RecvBuffer<'buffers>>,
        source: impl Into<Source>,
        tag: impl Into<TagFilter>,
    ) -> Result<Pending<'_, 'buffers>> {
        // SAFETY: as for a send.
        Ok(self.hold(unsafe { comm.start_receive(buffer.into(), source.into(), tag.into()) }?))
    }

    /// Starts to receive a message that a [matched probe](Comm::matched_probe) has found.
    pub fn receive_message(
        &self,
        message: Message,
        buffer: impl Into<RecvBuffer<'buffers>>,
    ) -> Result<Pending<'_, 'buffers>> {
        // SAFETY: as for a send.
        Ok(self.hold(unsafe { message.start_receive(buffer.into()) }?))
    }

    /// Starts a send whose buffer can be [had back](Pending::wait_for_data) within the scope.
    #[inline]
    pub fn send_from<B: Elements + ?Sized>(
        &self,
        comm: &Comm,
        buffer: &'buffers mut B,
        dest: impl Into<Destination>,
        tag: Tag,
    ) -> Result<Pending<'_, 'buffers, B>> {
        self.lend(buffer, |buffer| self.send(comm, &*buffer, dest, tag))
    }

    /// Starts a receive whose buffer can be [had back](Pending::wait_for_data) within the scope.
    #[inline]
    pub fn receive_into<B: Elements + ?Sized>(
        &self,
        comm: &Comm,
        buffer: &'buffers mut B,
        source: impl Into<Source>,
        tag: impl Into<TagFilter>,
    ) -> Result<Pending<'_, 'buffers, B>> {
        self.lend(buffer, |buffer| self.receive(comm, buffer, source, tag))
    }

    /// `start` uses the buffer for the operation that it returns, and for nothing else.
    #[inline(always)]
    fn lend<'scope, B: ?Sized>(
        &'scope self,
        buffer: &'buffers mut B,
        start: impl FnOnce(&'buffers mut B) -> Result<Pending<'scope, 'buffers>>,
    ) -> Result<Pending<'scope, 'buffers, B>> {
        let mut buffer = NonNull::from(buffer);
        // SAFETY: it is the borrow that came in, and is not made again before the operation ends.
        let place = start(unsafe { buffer.as_mut() })?.place;
        Ok(Pending { scope: self, place, buffer, borrow: PhantomData })
    }

    /// Has the scope wait for a request before it ends.
    #[inline(always)]
    pub(crate) fn hold(&self, request: Request) -> Pending<'_, 'buffers> {
        let place = match request {
            Request::SENT => NOWHERE,
            _ => self.requests.borrow_mut().insert(request),
        };
        Pending { scope: self, place, buffer: NonNull::dangling(), borrow: PhantomData }
    }

    #[inline]
    fn wait_for_rest(&mut self) -> Result<()> {
        let requests = self.requests.get_mut();
        if !requests.is_empty() {
            for (_, request) in requests.iter_mut() {
                std::mem::replace(request, Request::SENT).finish()?;
            }
        }
        requests.clear();
        Ok(())
    }
}

/// Requests are left only after an error or a panic, when their partners may never come.
impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        let mut requests = self.requests.take();
        if !requests.is_empty() {
            withdraw(&Vec::from_iter(requests.drain()));
        }
        let _ = SPARE.try_with(|spare| spare.set(requests));
    }
}

impl Request {
    /// Waits until its buffer is free, which for a receive that is in doubt means giving it up.
    #[inline(always)]
    pub(super) fn finish(self) -> Result<Status> {
        match self.conclude_plain() {
            Some(status) => Ok(status),
            None => Runtime::get().finish(self),
        }
    }
}

/// Returns once the requests no longer use their buffers, whatever became of their operations.
#[cold]
pub(super) fn withdraw(requests: &[Request]) {
    requests.iter().for_each(|request| drop(request.cancel()));
    let (runtime, start) = (Runtime::get(), Instant::now());
    for request in requests {
        runtime.wait_for(|| {
            let end = request.conclude(true);
            let is_over = end.map_or(true, |end| end.is_some_and(|end| !end.is_in_doubt()));
            if !is_over && std::thread::panicking() && start.elapsed() > PATIENCE_IN_PANIC {
                runtime.fail(&"a panic would free the buffer of an operation that has not ended");
            }
            is_over.then_some(())
        });
    }
}

impl<'buffers, B: ?Sized> Pending<'_, 'buffers, B> {
    #[inline]
    pub(super) fn request(&self) -> Request {
        self.scope.requests.borrow().get(self.place).copied().unwrap_or(Request::SENT)
    }

    /// Takes the request off the scope's hands.
    #[inline(always)]
    fn release(&self) -> Request {
        self.scope.requests.borrow_mut().try_remove(self.place).unwrap_or(Request::SENT)
    }

    /// # Safety
    /// The request has ended, and is gone.
    pub(super) unsafe fn into_buffer(mut self) -> &'buffers mut B {
        self.release();
        // SAFETY: the borrow was handed to this operation, which no longer uses it.
        unsafe { self.buffer.as_mut() }
    }

    /// Whether it has ended.
    pub fn is_ready(&self) -> bool {
        !matches!(self.request().peek(), Ok(None))
    }

    /// Waits for its end.
    #[inline(always)]
    pub fn wait(self) -> Result<Status> {
        self.release().finish()
    }

    /// Waits for its end, and gives its buffer back.
    #[inline]
    pub fn wait_for_data(self) -> Result<(&'buffers mut B, Status)> {
        let outcome = self.request().finish();
        // SAFETY: it has been waited for.
        let buffer = unsafe { self.into_buffer() };
        outcome.map(|status| (buffer, status))
    }

    /// Tries to withdraw a send or a receive, and waits. The status tells whether that worked.
    pub fn cancel(self) -> Result<Status> {
        self.request().cancel().and_then(|()| self.wait())
    }
}
