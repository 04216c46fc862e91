//! Running futures: on the caller's stack for a blocking call, or boxed as a request.

use std::pin::pin;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use super::Runtime;
use crate::engine::{Managed, RequestId, Task};
use crate::explain::Subject;
use crate::{Request, Result, Status};

/// A task's waker holds nothing but its request's number.
static TASK_WAKER: RawWakerVTable =
    RawWakerVTable::new(|id| RawWaker::new(id, &TASK_WAKER), wake, wake, drop);

fn wake(id: *const ()) {
    Runtime::get().engine().requests().schedule(id.addr() as RequestId);
}

fn waker_of(task: RequestId) -> Waker {
    // SAFETY: the functions of the table are thread-safe, and never read through the pointer.
    unsafe { Waker::new(std::ptr::without_provenance(task as usize), &TASK_WAKER) }
}

/// The task that `waker` wakes, if it is one of this runtime's.
#[inline]
pub fn task_of(waker: &Waker) -> Option<RequestId> {
    std::ptr::eq(waker.vtable(), &TASK_WAKER).then(|| waker.data().addr() as RequestId)
}

impl Runtime {
    /// Whether a future that has `waker` runs as a request, rather than in a blocking call.
    #[inline]
    pub fn is_task(waker: &Waker) -> bool {
        task_of(waker).is_some()
    }

    /// Runs a future to its end, polling it in every round of progress.
    #[inline(always)]
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.block_about(Subject::Any, future)
    }

    /// The same for a wait that can say what it is for.
    #[inline(always)]
    pub fn block_about<T>(&self, subject: Subject, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        let mut context = Context::from_waker(Waker::noop());
        self.wait_about(subject, || match future.as_mut().poll(&mut context) {
            Poll::Ready(outcome) => Some(outcome),
            Poll::Pending => None,
        })
    }

    /// Makes a request of a future, and polls it once now. It is polled again when a transfer that
    /// it awaits ends; one that watches memory must wake itself each time it is pending.
    pub fn spawn(
        &self,
        future: impl Future<Output = Result<Status>> + Send + 'static,
    ) -> Result<Request> {
        self.start_task(Box::pin(future), false)
    }

    /// As [`spawn`](Self::spawn), for a future that the agent may poll too.
    pub fn spawn_service(
        &self,
        future: impl Future<Output = Result<Status>> + Send + 'static,
    ) -> Result<Request> {
        self.start_task(Box::pin(future), true)
    }

    #[inline]
    fn start_task(&self, future: Task, is_service: bool) -> Result<Request> {
        let task = self.manage(Managed::Task { future: None, is_scheduled: false, is_service })?;
        self.poll_task(task.id(), future);
        Ok(task)
    }

    /// Returns whether it has ended.
    fn poll_task(&self, task: RequestId, mut future: Task) -> bool {
        let poll = || future.as_mut().poll(&mut Context::from_waker(&waker_of(task)));
        let Poll::Ready(outcome) = crate::run::fatal_if_panics("a callback", poll) else {
            if let Managed::Task { future: place, .. } = self.engine().requests()[task].managed() {
                *place = Some(future);
            }
            return false;
        };
        drop(future);
        let mut engine = self.engine();
        *engine.requests()[task].managed() = Managed::Outcome(outcome);
        engine.requests().complete(task);
        true
    }

    /// Polls up to `most` of the scheduled tasks. Returns whether any has ended, or was a service.
    #[inline(never)]
    pub(super) fn run_tasks(&self, most: usize, only_services: bool) -> bool {
        let mut has_moved = false;
        for _ in 0..most {
            let mut engine = self.engine();
            let requests = engine.requests();
            let Some(task) = requests.scheduled.pop_front() else { break };
            // A task that woke itself just before it ended is still listed.
            let Some(Managed::Task { future, is_scheduled, is_service }) =
                requests[task].role.as_managed()
            else {
                continue;
            };
            let Some(future) = future.take_if(|_| *is_service || !only_services) else {
                // It is not for this thread; or it is being polled, perhaps past the point that it
                // was woken for.
                requests.scheduled.push_back(task);
                continue;
            };
            *is_scheduled = false;
            has_moved |= *is_service;
            drop(engine);
            has_moved |= self.poll_task(task, future);
        }
        has_moved
    }
}
