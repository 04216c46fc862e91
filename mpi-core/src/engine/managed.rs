//! Requests that the engine stores but does not drive: their code runs outside its lock.

use std::pin::Pin;
use std::sync::Arc;

use super::requests::RequestId;
use super::{Data, Envelope};
use crate::p2p::Partitioned;
use crate::transport::Process;
use crate::{Generalized, Request, Result, Status};

pub type Task = Pin<Box<dyn Future<Output = Result<Status>> + Send>>;

/// Starts one round of a persistent operation.
pub type Starter = Box<dyn FnMut() -> Result<Request> + Send>;

/// What a persistent request is, beyond what its starter does.
pub enum Nature {
    /// A standard send of bytes that lie side by side.
    PlainSend(Process, Envelope, Data),
    /// A receive of such bytes.
    PlainReceive(Option<Process>, Envelope, Data),
    Partitioned(Partitioned),
    Other,
}

pub enum Managed {
    Task {
        /// `None` while it is being polled.
        future: Option<Task>,
        is_scheduled: bool,
        /// It runs none of the program's code, so the agent may poll it.
        is_service: bool,
    },
    /// A task that has ended.
    Outcome(Result<Status>),
    Persistent {
        /// `None` while it is being called.
        starter: Option<Starter>,
        round: Option<RequestId>,
        nature: Nature,
    },
    Generalized {
        operation: Arc<dyn Generalized>,
        is_freed: bool,
    },
}
