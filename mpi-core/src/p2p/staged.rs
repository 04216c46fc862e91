//! Requests that work on a copy of the program's data.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use crate::engine::Managed;
use crate::runtime::{Runtime, task_of};
use crate::{Request, Result};

/// A copy that an operation uses in place of the program's buffers.
pub trait Staging: Send + Sync + 'static {
    /// Brings the copy up to date.
    fn fill(&self);

    /// Hands the results to the program.
    fn drain(&self);
}

impl Request {
    /// A request to use in place of this one, which drains `staging` before it counts as ended.
    /// One that is persistent, and has not been started, also fills it for each round.
    ///
    /// # Safety
    /// The request is not used once it is gone, when its number may name another.
    pub unsafe fn staged(self, staging: Arc<dyn Staging>) -> Result<Self> {
        let mut engine = Runtime::get().engine();
        let managed = engine.requests().live(self.id()).and_then(|slot| slot.role.as_managed());
        if let Some(Managed::Persistent { starter, .. }) = managed
            && let Some(mut start) = starter.take()
        {
            *starter = Some(Box::new(move || {
                staging.fill();
                start()?.then_drain(staging.clone())
            }));
            return Ok(self);
        }
        drop(engine);
        self.then_drain(staging)
    }

    fn then_drain(self, staging: Arc<dyn Staging>) -> Result<Self> {
        let runtime = Runtime::get();
        runtime.spawn(async move {
            let end = poll_fn(|context| match runtime.engine().requests().live(self.id()) {
                Some(slot) if !slot.is_complete => {
                    slot.waiter = task_of(context.waker()).expect("it was spawned");
                    Poll::Pending
                }
                _ => Poll::Ready(()),
            });
            end.await;
            staging.drain();
            self.conclude(true)?.ok_or_else(Self::unknown)?.into_result()
        })
    }
}
