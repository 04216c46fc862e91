#![doc = include_str!("../README.md")]

mod allocator;
mod attributes;
mod buffer;
pub mod coll;
mod comm;
pub mod datatype;
mod dynamic;
mod engine;
mod errhandler;
mod error;
pub mod explain;
#[cfg(fuzzing)]
pub mod fuzzing;
mod info;
pub mod io;
mod launcher;
mod mutex;
mod op;
mod os;
mod p2p;
pub mod rma;
mod run;
mod runtime;
mod session;
pub mod tool;
pub mod topology;
mod transport;
mod universe;

pub use allocator::Allocator;
pub use attributes::{Attributes, KeyId, Keyval};
pub use buffer::{RecvBuffer, SendBuffer};
pub use comm::group::{Group, Likeness, RankRange};
pub use comm::{Bridge, Comm, MEMORY_KINDS, Resource};
pub use datatype::{Datatype, Element, Elements, Labelled, Located, Predefined};
pub use dynamic::Port;
pub use errhandler::{AnyClass, ErrorHandler, ErrorHandlerCell, UserCode, UserErrors, UserHandler};
pub use error::{Error, ErrorClass, Result};
pub use info::Info;
pub use launcher::{abort, host_name, place_in_job};
pub use mpi_launch::Program;
pub use mpi_launch::cpus::Level as HardwareLevel;
pub use mpi_shm::Block;
pub use op::{Op, Operation, Reducer};
pub use p2p::{
    Arrivals, Attachment, Completion, Destination, Ended, Found, Generalized, Message, Partition,
    PartitionedReceive, PartitionedSend, Pending, PendingSet, Persistent, Request, RequestList,
    Round, Scope, SendBuffers, SendMode, Source, Staging, Status, Tag, TagFilter, Waiting, scope,
};
pub use run::run;
pub use runtime::{SETTINGS, Setting, Values, misspelled_variables};
pub use session::Session;
pub use universe::{Starting, ThreadLevel, Universe, init, tick, time};
