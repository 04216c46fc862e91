//! The process's one instance of MPI.

use std::ffi::c_int;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, Once, OnceLock};

use mpi_core::{Comm, Error, ErrorClass, Info, Result, Session, Starting, ThreadLevel, Universe};

use crate::abi::*;
use crate::args::FromC;
use crate::objects::{InfoObject, lock};

static UNIVERSE: OnceLock<Universe> = OnceLock::new();
/// `MPI_COMM_WORLD` and `MPI_COMM_SELF`. They are null except between `MPI_Init` and
/// `MPI_Finalize`, so looking one up also checks that.
static PREDEFINED: [AtomicPtr<Comm>; 2] = [const { AtomicPtr::new(null_mut()) }; 2];
static HAS_FINISHED: AtomicBool = AtomicBool::new(false);
/// The open sessions, and one more between `MPI_Init` and `MPI_Finalize`.
static USERS: AtomicUsize = AtomicUsize::new(0);
/// Held while a user comes or goes.
static MEMBERSHIP: Mutex<Membership> =
    Mutex::new(Membership { process: None, starting: None, early_sessions: 0 });

struct Membership {
    /// The id of the process, while that is part of the job.
    process: Option<u32>,
    /// The start that a session has begun, until a call needs it to be over.
    starting: Option<Starting>,
    /// The sessions that are open meanwhile. They are not yet counted as users.
    early_sessions: usize,
}

impl Membership {
    fn begin(&mut self) {
        crate::errors::report_panics();
        mpi_core::explain::introduce(&crate::explain::C);
        if mpi_core::place_in_job().is_some_and(|(_, size)| size > 1) {
            crate::os::buffer_output_by_line();
        }
        self.process = Some(std::process::id());
    }

    fn adopt(universe: Universe) -> &'static Universe {
        if universe.is_spawned() {
            crate::os::buffer_output_by_line();
        }
        UNIVERSE.get_or_init(|| universe)
    }

    /// Waits for a start that is under way.
    fn settle(&mut self) -> Result<()> {
        if let Some(starting) = self.starting.take() {
            Self::adopt(starting.finish()?);
            USERS.fetch_add(std::mem::take(&mut self.early_sessions), Ordering::Release);
        }
        Ok(())
    }

    /// Counts one more user. The first ever joins the job.
    fn enter(&mut self, level: ThreadLevel) -> Result<&'static Universe> {
        self.settle()?;
        let universe = match UNIVERSE.get() {
            Some(_) if self.process.is_none() => {
                let problem = "MPI_Finalize has ended this process's part in the job; open a session before it to go on";
                return Err(Error::new(ErrorClass::Other, problem));
            }
            Some(universe) => universe,
            None => Self::adopt(mpi_core::init(level).inspect(|_| self.begin())?),
        };
        USERS.fetch_add(1, Ordering::Release);
        Ok(universe)
    }
}

/// Leaves the job, unless it has users, has been left, or this is a forked copy of its member.
fn leave_if_unused() -> Result<()> {
    let mut membership = lock(&MEMBERSHIP);
    let is_unused = !is_running() && membership.early_sessions == 0;
    if membership.process.take_if(|id| is_unused && *id == std::process::id()).is_none() {
        return Ok(());
    }
    membership.settle()?;
    drop(membership);
    UNIVERSE.get().map_or(Ok(()), Universe::finalize)
}

/// `MPI_Init`
pub fn start(level: ThreadLevel) -> Result<()> {
    if has_started() {
        return Err(Error::new(ErrorClass::Other, "MPI has already been initialized"));
    }
    let universe = lock(&MEMBERSHIP).enter(level)?;
    InfoObject::refresh_environment();
    for (place, comm) in PREDEFINED.iter().zip([universe.world(), universe.own()]) {
        place.store(from_ref(comm).cast_mut(), Ordering::Release);
    }
    Ok(())
}

/// `MPI_Finalize`. The delete callbacks of `MPI_COMM_SELF` run first, while all of MPI still works.
pub fn finish(universe: &Universe) -> Result<()> {
    if predefined_comm(0).is_none() {
        return Err(not_running());
    }
    for comm in [universe.own(), universe.world()] {
        comm.attributes().clear(comm)?;
    }
    HAS_FINISHED.store(true, Ordering::Release);
    PREDEFINED.iter().for_each(|place| place.store(null_mut(), Ordering::Release));
    USERS.fetch_sub(1, Ordering::Release);
    leave_if_unused()
}

/// A new session. This waits for no other process.
pub fn open_session(level: ThreadLevel) -> Result<Session> {
    static AT_EXIT: Once = Once::new();
    extern "C" fn leave() {
        // The launcher reports a process that fails to leave.
        let _ = leave_if_unused();
    }
    // Another session may always follow, so without `MPI_Finalize` only the exit is known to be last.
    AT_EXIT.call_once(|| crate::os::at_exit(leave));
    let mut membership = lock(&MEMBERSHIP);
    if UNIVERSE.get().is_some() {
        return Ok(membership.enter(ThreadLevel::Multiple)?.session(level));
    }
    let starting = match membership.starting.take() {
        Some(starting) => starting,
        None => Starting::new(ThreadLevel::Multiple).inspect(|_| membership.begin())?,
    };
    membership.early_sessions += 1;
    Ok(membership.starting.insert(starting).session(level))
}

/// Counts the end of a session.
pub fn close_session() -> Result<()> {
    match &mut lock(&MEMBERSHIP).early_sessions {
        0 => _ = USERS.fetch_sub(1, Ordering::Release),
        early => *early -= 1,
    }
    if has_finished() { leave_if_unused() } else { Ok(()) }
}

/// `MPI_COMM_WORLD` for 0 and `MPI_COMM_SELF` for 1, while MPI is running.
#[inline(always)]
pub fn predefined_comm(index: usize) -> Option<&'static Comm> {
    // SAFETY: the pointer is null, or points into a static that is never changed again.
    unsafe { PREDEFINED.get(index)?.load(Ordering::Acquire).as_ref() }
}

/// Whether `MPI_Init` has been called.
pub fn has_started() -> bool {
    predefined_comm(0).is_some() || has_finished()
}

/// Whether `MPI_Finalize` has been called.
pub fn has_finished() -> bool {
    HAS_FINISHED.load(Ordering::Acquire)
}

/// Whether MPI is in use, through `MPI_Init` or a session.
#[inline(always)]
pub fn is_running() -> bool {
    USERS.load(Ordering::Acquire) > 0
}

/// This process's rank in `MPI_COMM_WORLD`, once it has one.
pub fn world_rank() -> Option<u32> {
    mpi_core::place_in_job().map(|(rank, _)| rank)
}

/// MPI, if it is running.
#[inline(always)]
pub fn universe() -> Result<&'static Universe> {
    if !is_running() {
        await_start()?;
    }
    // SAFETY: the universe is set before any user is counted.
    Ok(unsafe { UNIVERSE.get().unwrap_unchecked() })
}

/// Succeeds if the open sessions only had to wait for the other ranks.
#[cold]
#[inline(never)]
fn await_start() -> Result<()> {
    let mut membership = lock(&MEMBERSHIP);
    if membership.early_sessions > 0 {
        membership.settle()?;
    }
    if is_running() { Ok(()) } else { Err(not_running()) }
}

/// The error for a call before `MPI_Init` or after `MPI_Finalize`.
#[cold]
#[inline(never)]
pub fn not_running() -> Error {
    let cause = if has_finished() {
        "MPI_Finalize has been called"
    } else {
        "MPI_Init has not been called"
    };
    Error::new(ErrorClass::Other, cause)
}

impl FromC<()> for &Universe {
    #[inline(always)]
    unsafe fn from_c((): (), _: &'static str) -> Result<Self> {
        universe()
    }
}

/// The least level that gives what was asked for, or else the highest.
impl FromC<c_int> for ThreadLevel {
    unsafe fn from_c(required: c_int, _: &'static str) -> Result<Self> {
        let mut levels = [Self::Single, Self::Funneled, Self::Serialized].into_iter();
        Ok(levels.find(|&level| level_constant(level).0 >= required).unwrap_or(Self::Multiple))
    }
}

/// The value and name of a thread level's constant.
pub fn level_constant(level: ThreadLevel) -> (c_int, &'static str) {
    match level {
        ThreadLevel::Single => (MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"),
        ThreadLevel::Funneled => (MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"),
        ThreadLevel::Serialized => (MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"),
        ThreadLevel::Multiple => (MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"),
    }
}

/// The contents of `MPI_INFO_ENV`.
pub fn environment() -> Info {
    let mut info = command_info(None);
    if let Some(universe) = UNIVERSE.get() {
        _ = info.set("maxprocs", &universe.world().size().to_string());
        _ = info.set("thread_level", level_constant(universe.thread_level()).1);
    }
    info
}

/// What is known of the process without starting MPI. `command` replaces its own command line.
pub fn command_info(command: Option<Vec<String>>) -> Info {
    let own = || std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let command: Vec<String> = command.unwrap_or_else(own);
    let directory = std::env::current_dir().ok().map(|path| path.display().to_string());
    let facts = [
        ("command", command.first().cloned()),
        ("argv", command.get(1..).map(|words| words.join(" "))),
        ("arch", Some(std::env::consts::ARCH.to_owned())),
        ("wdir", directory),
        ("host", Some(mpi_core::host_name())),
    ];
    let mut info = Info::new();
    for (key, value) in facts {
        // Each key is optional, so one whose value is too long is left out.
        _ = value.map(|value| info.set(key, &value));
    }
    info
}
