//! Sessions: independent users of MPI in one process, and the process sets that they see.

use std::fmt;
use std::sync::Arc;

use crate::launcher::launcher;
use crate::{
    Error, ErrorClass, ErrorHandlerCell, Group, Info, Result, SendBuffers, Starting, ThreadLevel,
    Universe,
};

/// One user of MPI. Groups, and through them communicators, remember the session they came from.
#[derive(Clone)]
pub struct Session(Arc<State>);

struct State {
    level: ThreadLevel,
    error_handler: ErrorHandlerCell,
    send_buffers: SendBuffers,
}

impl Universe {
    /// A new session. No other process is involved.
    pub fn session(&self, level: ThreadLevel) -> Session {
        crate::explain::expect_calling_threads();
        Session::new(level)
    }
}

impl Starting {
    /// A new session, whose groups can be used once the start has [finished](Self::finish).
    pub fn session(&self, level: ThreadLevel) -> Session {
        crate::explain::expect_calling_threads();
        Session::new(level)
    }
}

impl Session {
    fn new(level: ThreadLevel) -> Self {
        let (error_handler, send_buffers) = Default::default();
        Self(Arc::new(State { level, error_handler, send_buffers }))
    }

    /// The names of the process sets.
    pub const PROCESS_SETS: [&str; 2] = ["mpi://WORLD", "mpi://SELF"];

    /// The group of the process set called `name`, in any case.
    pub fn process_set(&self, name: &str) -> Result<Group> {
        let (process, processes) = (launcher().rank(), launcher().size());
        let groups = [Group::range(0, processes), Group::range(process, 1)];
        let mut sets = Self::PROCESS_SETS.into_iter().zip(groups);
        match sets.find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, group)) => Ok(group.in_session(Some(self))),
            None => {
                Err(Error::new(ErrorClass::Arg, format_args!("there is no process set {name:?}")))
            }
        }
    }

    /// What is known of the process set called `name`.
    pub fn process_set_info(&self, name: &str) -> Result<Info> {
        let mut info = Info::new();
        info.set("mpi_size", &self.process_set(name)?.size().to_string())?;
        Ok(info)
    }

    /// The level that was asked for, which is always granted.
    pub fn thread_level(&self) -> ThreadLevel {
        self.0.level
    }

    /// What the C interface does with its errors.
    pub fn error_handler(&self) -> &ErrorHandlerCell {
        &self.0.error_handler
    }

    /// The buffer for buffered sends on those of its communicators that have none of their own.
    pub fn send_buffers(&self) -> &SendBuffers {
        &self.0.send_buffers
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Session({:p})", self.0)
    }
}
