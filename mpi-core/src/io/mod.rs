//! Parallel files.
//!
//! ```
//! use mpi_core::io::{Buffer, File, Mode, Position};
//! use mpi_core::{Datatype, Info, ThreadLevel};
//!
//! let universe = mpi_core::init(ThreadLevel::Single)?;
//! let (world, path) = (universe.world(), std::env::temp_dir().join("tutti-example.dat"));
//! let mode = Mode::CREATE | Mode::READ_WRITE | Mode::DELETE_ON_CLOSE;
//! let file = File::open(world, path, mode, &Info::new())?;
//!
//! // The ranks' numbers alternate in the file.
//! let number = Datatype::of::<f64>();
//! let own = number.resized(0, 8 * world.size() as isize)?;
//! let start = Some(8 * u64::from(world.rank()));
//! file.set_view(start, number, own.commit(), "external32", &Info::new())?;
//! file.write_all(Position::Individual, &[0.5, 1.5, 2.5])?;
//!
//! let mut tail = [0.0; 4];
//! let status = mpi_core::scope(|scope| {
//!     file.access(Position::At(1), Buffer::reading(&mut tail)).start_in(scope)?.wait()
//! })?;
//! assert_eq!((status.bytes, tail), (16, [1.5, 2.5, 0.0, 0.0]));
//! file.close()?;
//! # Ok::<(), mpi_core::Error>(())
//! ```

mod access;
mod arbiter;
mod background;
mod buffer;
mod direct;
mod hints;
mod merge;
mod mode;
mod open;
mod pointers;
mod representation;
mod scratch;
mod storage;
mod team;
mod transfer;
mod view;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use access::{Access, Position, SplitKind};
pub use buffer::Buffer;
pub use mode::Mode;
pub use pointers::Seek;
pub use representation::{Conversion, Representation};
pub use view::View;

use crate::{ErrorHandler, ErrorHandlerCell, Group, Request, Result};
use arbiter::Arbiter;
use background::Background;
use hints::Hints;
use storage::Storage;
use team::{Team, Turn};

/// A file that the ranks of a communicator have opened together.
///
/// A collective call that fails on one rank fails on all. Dropping it closes it, which is collective
/// and loses any error; [`close`](Self::close) reports it.
pub struct File {
    state: Arc<State>,
    error_handler: ErrorHandlerCell,
    local: Mutex<Local>,
}

/// What operations under way need.
struct State {
    team: Arc<Team>,
    storage: Storage,
    /// Whether all ranks write through one cache, which any of them can flush.
    shares_cache: bool,
    mode: Mode,
    arbiter: Arbiter,
    background: Background,
}

/// What calls change.
struct Local {
    view: Arc<View>,
    /// The individual pointer, in etypes.
    pointer: u64,
    hints: Hints,
    is_atomic: bool,
    is_closed: bool,
    split: Option<(SplitKind, Request)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl File {
    fn local(&self) -> MutexGuard<'_, Local> {
        lock(&self.local)
    }

    /// Runs a blocking collective call, after those that were started before it.
    fn together<T>(&self, body: impl AsyncFnOnce(&Turn) -> Result<T>) -> Result<T> {
        self.state.team.run(body)
    }

    /// The processes that opened it.
    pub fn group(&self) -> &Group {
        self.state.team.comm.group()
    }

    /// The mode that it was opened in.
    pub fn mode(&self) -> Mode {
        self.state.mode
    }

    /// The [context](crate::Error::context) of the errors of its requests.
    pub fn context(&self) -> u64 {
        self.state.team.comm.context()
    }

    pub(crate) fn comm_and_name(&self) -> (&crate::Comm, String) {
        (&self.state.team.comm, self.state.storage.name.display().to_string())
    }

    /// What the C interface does with its errors.
    pub fn error_handler(&self) -> &ErrorHandlerCell {
        &self.error_handler
    }

    /// The handler that files start with, and that applies where there is no file.
    pub fn default_error_handler() -> &'static ErrorHandlerCell {
        static HANDLER: ErrorHandlerCell = ErrorHandlerCell::new(ErrorHandler::Return);
        &HANDLER
    }

    /// Takes this rank's part in a collective call, other than a read or write, for which it has no
    /// valid arguments. Every rank gets `error`.
    pub fn refuse(&self, error: crate::Error) -> Result<()> {
        self.together(async |turn| turn.agree(Err(error)).await)
    }
}
