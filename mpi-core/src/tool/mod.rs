//! What tools can see of the library: its queues, its traffic, and events.
//!
//! All of it can be set up before [`init`](crate::init), and costs nothing until it is.

mod events;
mod meter;
mod survey;

pub use crate::engine::{Event, EventKind, Queues, Traffic, Volume};
pub use events::{Listener, Subscription};
pub use meter::Meter;
pub use survey::survey;

use crate::runtime::Runtime;

/// The state of this process's queues, which are empty until MPI has started.
pub fn queues() -> Queues {
    Runtime::started().map_or_else(Queues::default, |runtime| runtime.engine().queues())
}

/// Puts into effect what was asked for before MPI started.
pub(crate) fn attach() -> crate::Result<()> {
    meter::attach();
    events::attach()
}
