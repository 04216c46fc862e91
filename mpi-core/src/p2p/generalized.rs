//! Requests for operations that the program carries out itself.

use std::sync::Arc;

use crate::engine::Managed;
use crate::runtime::Runtime;
use crate::{Error, ErrorClass, Request, Result, Status, Universe};

/// An operation of the program's own, which can be waited for like any other.
pub trait Generalized: Send + Sync {
    /// How it ended. This is asked only once it has been completed.
    fn query(&self) -> Result<Status>;

    /// Is called once, when it has been both completed and waited for or freed.
    fn free(&self) -> Result<()>;

    /// Is asked to cancel it.
    fn cancel(&self, is_complete: bool) -> Result<()>;
}

impl Universe {
    /// A request that ends when [`Request::complete`] is called.
    ///
    /// # Safety
    /// The request is not used once it is gone, when its number may name another.
    pub unsafe fn start_generalized(&self, operation: Arc<dyn Generalized>) -> Result<Request> {
        Runtime::get().manage(Managed::Generalized { operation, is_freed: false })
    }
}

impl Request {
    /// Declares that a generalized request's operation has ended.
    pub fn complete(self) -> Result<()> {
        let mut engine = Runtime::get().engine();
        let running = engine.requests().live(self.id()).filter(|slot| !slot.is_complete);
        let Some(&mut Managed::Generalized { is_freed, .. }) =
            running.and_then(|slot| slot.role.as_managed())
        else {
            return Err(Error::new(
                ErrorClass::Request,
                "the request is not a generalized one that is under way",
            ));
        };
        engine.requests().complete(self.id());
        drop(engine);
        if is_freed { self.free() } else { Ok(()) }
    }
}
