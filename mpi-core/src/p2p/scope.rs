//! Nonblocking calls whose buffers cannot be touched too early.

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::runtime::Runtime;
use crate::{
    Comm, Destination, RecvBuffer, Request, Result, SendBuffer, SendMode, Source, Status, Tag,
    TagFilter,
};

/// Runs `body`, and then waits for every operation that it started and did not wait for.
///
/// Their buffers stay borrowed until then, even if a [`Pending`] is forgotten.
pub fn scope<'buffers, T>(body: impl FnOnce(&Scope<'buffers>) -> Result<T>) -> Result<T> {
    let scope = Scope { requests: RefCell::default(), buffers: PhantomData };
    let value = body(&scope)?;
    let places = scope.requests.borrow().len();
    (0..places).try_for_each(|place| {
        scope.take(place).map_or(Ok(()), |request| Runtime::get().finish(request).map(drop))
    })?;
    Ok(value)
}

/// Starts operations on buffers that outlive it.
pub struct Scope<'buffers> {
    requests: RefCell<Vec<Option<Request>>>,
    buffers: PhantomData<fn(&'buffers ()) -> &'buffers ()>,
}

/// An operation that was started in a scope.
pub struct Pending<'scope, 'buffers> {
    scope: &'scope Scope<'buffers>,
    place: usize,
}

impl<'buffers> Scope<'buffers> {
    /// Starts a send.
    pub fn send(
        &self,
        comm: &Comm,
        buffer: impl Into<SendBuffer<'buffers>>,
        dest: impl Into<Destination>,
        tag: Tag,
    ) -> Result<Pending<'_, 'buffers>> {
        // SAFETY: the buffer outlives the scope, which outlives the request.
        Ok(self
            .hold(unsafe { comm.start_send(buffer.into(), dest.into(), tag, SendMode::Standard) }?))
    }

    /// Starts a receive.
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

    /// Has the scope wait for a request before it ends.
    pub(crate) fn hold(&self, request: Request) -> Pending<'_, 'buffers> {
        let mut requests = self.requests.borrow_mut();
        requests.push(Some(request));
        Pending { scope: self, place: requests.len() - 1 }
    }

    fn take(&self, place: usize) -> Option<Request> {
        self.requests.borrow_mut()[place].take()
    }
}

/// Requests are left only after an error or a panic, when their partners may never come.
impl Drop for Scope<'_> {
    fn drop(&mut self) {
        for request in self.requests.take().into_iter().flatten() {
            let _ = request.cancel().and_then(|()| request.wait());
        }
    }
}

impl Pending<'_, '_> {
    /// Whether it has ended.
    pub fn is_ready(&self) -> bool {
        let request = self.scope.requests.borrow()[self.place];
        !request.is_some_and(|request| matches!(request.peek(), Ok(None)))
    }

    /// Waits for its end.
    pub fn wait(self) -> Result<Status> {
        Runtime::get().finish(self.scope.take(self.place).expect("only this takes it"))
    }
}
