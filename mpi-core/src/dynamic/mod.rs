//! Processes that come and go: ports, spawning, published names, and disconnecting.
//!
//! Every way for two groups to meet ends with a [`Bridge`](crate::Bridge) between their roots,
//! over which [`Comm::join`] makes the intercommunicator.

mod names;
mod port;
mod spawn;
mod ties;

pub use port::Port;
pub(crate) use ties::Tie;

use crate::{Bridge, Comm, Error, ErrorClass, Result};

impl Comm {
    fn join_at_root(&self, root: u32, bridge: impl FnOnce() -> Result<Bridge>) -> Result<Self> {
        if root >= self.size() {
            let problem = format_args!("the root is {root}, but the size is {}", self.size());
            return Err(Error::new(ErrorClass::Root, problem));
        }
        self.join(root, bridge)
    }
}
