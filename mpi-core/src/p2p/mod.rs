//! Point-to-point communication, and the requests that every nonblocking call returns.

mod address;
mod buffered;
mod exchange;
mod generalized;
mod many;
mod owned;
mod partitioned;
mod pending_set;
mod persistent;
mod probe;
mod receive;
mod request;
mod scope;
mod send;
mod staged;
mod status;
mod types;
mod values;

pub use address::{Destination, Source, Tag, TagFilter};
pub use buffered::{Attachment, SendBuffers};
pub use generalized::Generalized;
pub use many::{Found, RequestList, Waiting};
pub use owned::{Arrivals, Partition, PartitionedReceive, PartitionedSend, Persistent, Round};
pub(crate) use partitioned::Partitioned;
pub use pending_set::{Ended, PendingSet};
pub use probe::Message;
pub use request::{Completion, Request};
pub use scope::{Pending, Scope, scope};
pub use send::SendMode;
pub use staged::Staging;
pub use status::Status;
