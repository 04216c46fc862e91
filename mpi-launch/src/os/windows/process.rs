//! Starting, finding and collecting processes.
//!
//! A relay is a thread. Each of its ranks is born into a job object, which holds all that the rank
//! starts, and which the system ends when its handle closes, however we end.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_OBJECT_0};
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Pipes::GetNamedPipeClientProcessId;
use windows_sys::Win32::System::Threading::*;

pub use super::command::Word;
use super::signal::{Signal, Signals};
use super::{check, command, host, owned, pipe, stream, wide};
pub use crate::os::processes::{Exit, Launch, Reaped};

/// Held while handles can be inherited, since `Command` passes on all that can.
static SPAWNING: Mutex<()> = Mutex::new(());

/// A job object.
struct Job(OwnedHandle);

impl Job {
    fn new() -> io::Result<Self> {
        // SAFETY: the handle is new, and the limits are plain data, whose size the call is told.
        unsafe {
            let job = owned(CreateJobObjectW(null(), null()))?;
            let mut limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = mem::zeroed();
            // A crash must end the rank, not open a dialogue.
            limits.BasicLimitInformation.LimitFlags =
                JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
            let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
            check(SetInformationJobObject(
                job.as_raw_handle(),
                class,
                (&raw const limits).cast(),
                size,
            ))?;
            Ok(Self(job))
        }
    }

    /// The ids of its processes, or of the first thousand.
    fn processes(&self) -> Vec<u32> {
        // Two 32-bit counts, of those there are and those listed, and then the ids.
        let mut list = [0_usize; 1024];
        let (job, class) = (self.0.as_raw_handle(), JobObjectBasicProcessIdList);
        let size = size_of_val(&list) as u32;
        // SAFETY: the call is told the size of the list.
        unsafe {
            QueryInformationJobObject(job, class, list.as_mut_ptr().cast(), size, null_mut())
        };
        list[1..].iter().take(list[0] >> 32).map(|&pid| pid as u32).collect()
    }
}

struct Rank {
    pid: u32,
    /// It keeps the id from being reused.
    process: Arc<OwnedHandle>,
    job: Arc<Job>,
    is_reaped: bool,
}

thread_local! {
    static RANKS: RefCell<Vec<Rank>> = const { RefCell::new(Vec::new()) };
    static NEWS: RefCell<Option<Signals>> = const { RefCell::new(None) };
    static BRANCHES: RefCell<BTreeMap<u32, JoinHandle<bool>>> = const { RefCell::new(BTreeMap::new()) };
}

pub(super) fn news() -> io::Result<Signals> {
    let fresh = Signals::new()?;
    Ok(NEWS.with_borrow_mut(|news| news.get_or_insert(fresh).clone()))
}

fn has_ended(process: &impl AsRawHandle, milliseconds: u32) -> bool {
    // SAFETY: the handle is open.
    unsafe { WaitForSingleObject(process.as_raw_handle(), milliseconds) == WAIT_OBJECT_0 }
}

fn set_inheritable(handle: &OwnedHandle, is_inheritable: bool) -> io::Result<()> {
    let handle = handle.as_raw_handle();
    // SAFETY: the handle is open.
    check(unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, is_inheritable.into()) })
}

/// Calls `create` with a list of attributes, each a number, an address and a size.
///
/// # Safety
/// Each value is what its attribute takes.
unsafe fn with_attributes(
    attributes: &[(u32, *const c_void, usize)],
    create: impl FnOnce(LPPROC_THREAD_ATTRIBUTE_LIST) -> io::Result<()>,
) -> io::Result<()> {
    let (count, mut size) = (attributes.len() as u32, 0);
    // SAFETY: the list has the size that the first call asks for, and the values outlive it.
    unsafe {
        InitializeProcThreadAttributeList(null_mut(), count, 0, &mut size);
        let mut memory = vec![0_u128; size.div_ceil(size_of::<u128>())];
        let list = memory.as_mut_ptr().cast();
        check(InitializeProcThreadAttributeList(list, count, 0, &mut size))?;
        let add = |&(name, value, size): &(u32, _, _)| {
            check(UpdateProcThreadAttribute(
                list,
                0,
                name as usize,
                value,
                size,
                null_mut(),
                null(),
            ))
        };
        let outcome = attributes.iter().try_for_each(add).and_then(|()| create(list));
        DeleteProcThreadAttributeList(list);
        outcome
    }
}

impl Launch<'_> {
    /// Starts the program, which the system kills if this thread ends, and gives its process id.
    pub fn spawn(&self) -> io::Result<u32> {
        let (job, news) = (Arc::new(Job::new()?), news()?);
        let created = self.create(&job)?;
        // SAFETY: both handles are new.
        let (process, first) = unsafe { (owned(created.hProcess)?, owned(created.hThread)?) };
        // SAFETY: both handles are open.
        unsafe {
            if let Some(cpus) = &self.cpus {
                let mask = cpus.first_group().Mask;
                let is_set = SetProcessAffinityMask(process.as_raw_handle(), mask) != 0;
                // With several groups this may be refused, and the first thread is bound already.
                check((is_set || super::groups() > 1).into())?;
            }
            check((ResumeThread(first.as_raw_handle()) != u32::MAX).into())?;
        }
        let process = Arc::new(process);
        let (watched, rest) = (process.clone(), Arc::downgrade(&job));
        thread::Builder::new().stack_size(64 << 10).spawn(move || {
            has_ended(&*watched, INFINITE);
            news.post(Signal::CHILD);
            // The system does not promise to tell when a job is empty.
            let mut pause = Duration::from_millis(1);
            while rest.upgrade().is_some_and(|job| !job.processes().is_empty()) {
                thread::sleep(pause);
                pause = Duration::from_millis(100).min(2 * pause);
            }
            news.post(Signal::CHILD);
        })?;
        let pid = created.dwProcessId;
        RANKS.with_borrow_mut(|ranks| ranks.push(Rank { pid, process, job, is_reaped: false }));
        Ok(pid)
    }

    /// Makes the process, suspended.
    fn create(&self, job: &Job) -> io::Result<PROCESS_INFORMATION> {
        let path = host::program_file(Path::new(&self.path.0)).ok_or(io::ErrorKind::NotFound)?;
        let (path, mut line) = (wide(command::plain(&path)), command::line(self.arguments));
        let environment = command::environment(self.environment.into_iter().flatten())?;
        let directory = self.directory.map(|path| wide(command::plain(path.0.as_ref())));

        let _turn = SPAWNING.lock();
        let own_input = io::stdin();
        let copy = |stream: Option<&OwnedHandle>| {
            let copy = match stream.map_or(own_input.as_handle(), AsHandle::as_handle) {
                handle if handle.as_raw_handle().is_null() => stream::empty_input(),
                handle => handle.try_clone_to_owned(),
            }?;
            set_inheritable(&copy, true).map(|()| copy)
        };
        let [input, output, errors] = self.stdio.map(copy);
        let (input, output, errors) = (input?, output?, errors?);
        let handles = [&input, &output, &errors, self.keep].map(AsRawHandle::as_raw_handle);
        let (job, group) = (job.0.as_raw_handle(), self.cpus.as_ref().map(|it| it.first_group()));
        let mut attributes = vec![
            (PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles.as_ptr().cast(), size_of_val(&handles)),
            (PROC_THREAD_ATTRIBUTE_JOB_LIST, (&raw const job).cast(), size_of_val(&job)),
        ];
        if let Some(group) = group.as_ref().filter(|_| super::groups() > 1) {
            let value = std::ptr::from_ref(group).cast();
            attributes.push((PROC_THREAD_ATTRIBUTE_GROUP_AFFINITY, value, size_of_val(group)));
        }
        set_inheritable(self.keep, true)?;
        // SAFETY: the structures are plain data, and the strings end in nulls.
        unsafe {
            let (mut startup, mut created): (STARTUPINFOEXW, _) = (mem::zeroed(), mem::zeroed());
            startup.StartupInfo.cb = size_of_val(&startup) as u32;
            let plain = &mut startup.StartupInfo;
            plain.dwFlags = STARTF_USESTDHANDLES;
            [plain.hStdInput, plain.hStdOutput, plain.hStdError, _] = handles;
            let outcome = with_attributes(&attributes, |list| {
                startup.lpAttributeList = list;
                check(CreateProcessW(
                    path.as_ptr(),
                    line.as_mut_ptr(),
                    null(),
                    null(),
                    1,
                    CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                    environment.as_ptr().cast(),
                    directory.as_ref().map_or(null(), |path| path.as_ptr()),
                    (&raw const startup).cast(),
                    &mut created,
                ))
            });
            set_inheritable(self.keep, false).and(outcome).map(|()| created)
        }
    }
}

/// The number by which a child knows a handle that it inherits.
pub fn inherited_number(handle: &OwnedHandle) -> usize {
    handle.as_raw_handle().addr()
}

/// Has a thread `run`, and gives a number for it. It shares our memory, so it has nothing to `shed`.
///
/// # Safety
/// There is nothing to promise here, unlike where it forks.
pub unsafe fn branch(
    _shed: impl FnOnce(),
    run: impl FnOnce() -> bool + Send + 'static,
) -> io::Result<u32> {
    let thread = thread::Builder::new().name("tutti-relay".into()).spawn(run)?;
    BRANCHES.with_borrow_mut(|branches| {
        let number = branches.last_key_value().map_or(0, |(last, _)| last + 1);
        branches.insert(number, thread);
        Ok(number)
    })
}

/// Waits for a [`branch`] to end.
pub fn wait_for(number: u32) {
    let _ = BRANCHES.with_borrow_mut(|branches| branches.remove(&number)).map(JoinHandle::join);
}

/// The job objects see to descendants. A rank that lacks a DLL must end, not open a dialogue, and
/// inherits that from us.
pub fn become_guardian() -> io::Result<()> {
    use windows_sys::Win32::System::Diagnostics::Debug::{SEM_FAILCRITICALERRORS, SetErrorMode};
    // SAFETY: the call takes only a number.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS) };
    Ok(())
}

/// Collects one rank that has ended, without waiting.
pub fn reap() -> Reaped {
    RANKS.with_borrow_mut(|ranks| {
        let ended = ranks.iter_mut().find(|rank| !rank.is_reaped && has_ended(&*rank.process, 0));
        let Some(rank) = ended else {
            ranks.retain(|rank| !rank.is_reaped || !rank.job.processes().is_empty());
            return if ranks.is_empty() { Reaped::NoChildren } else { Reaped::AllRunning };
        };
        let mut status = 1;
        // SAFETY: the handle is open, and the call writes only to `status`.
        unsafe { GetExitCodeProcess(rank.process.as_raw_handle(), &mut status) };
        rank.is_reaped = true;
        // Only the low byte is kept, and 256 must not read as success.
        let code = Exit::Code((status as u8).max((status != 0).into()));
        Reaped::Child(rank.pid, Signal::behind(status).map_or(code, Exit::Signal))
    })
}

/// Ends all processes of the rank that has this one.
pub(super) fn end_rank(pid: u32, status: u32) {
    RANKS.with_borrow(|ranks| {
        let first = ranks.iter().find(|rank| rank.pid == pid);
        let rank = first.or_else(|| ranks.iter().find(|rank| rank.job.processes().contains(&pid)));
        // SAFETY: the handle is open.
        rank.map(|rank| unsafe { TerminateJobObject(rank.job.0.as_raw_handle(), status) })
    });
}

/// The processes of the rank that began as `ancestor`, or for our own id, of all this thread's ranks.
pub fn descendants(ancestor: u32) -> Vec<u32> {
    let is_below = |rank: &&Rank| rank.pid == ancestor || ancestor == std::process::id();
    RANKS.with_borrow(|ranks| {
        ranks.iter().filter(is_below).flat_map(|it| it.job.processes()).collect()
    })
}

/// Starts a command that Ctrl-C does not reach. It is ended if we die.
pub fn start_apart(command: &mut Command) -> io::Result<Child> {
    static ALL: OnceLock<Job> = OnceLock::new();
    let fresh = Job::new()?;
    let (job, _turn) = (ALL.get_or_init(|| fresh), SPAWNING.lock());
    let child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
    // SAFETY: both handles are open. Failing this, it still ends with its input.
    unsafe { AssignProcessToJobObject(job.0.as_raw_handle(), child.as_raw_handle()) };
    Ok(child)
}

/// Ends such a command, whose input has closed, and gives its status.
pub fn end_apart(child: &mut Child) -> Option<ExitStatus> {
    if !has_ended(child, 100) {
        let _ = child.kill();
    }
    child.wait().ok()
}

/// Ends the process that holds the other end of our standard input, and started us.
pub fn end_parent() {
    let (input, mut pid) = (io::stdin(), 0);
    // SAFETY: the handles are open or new, and the first call writes only to `pid`.
    unsafe {
        // While its end is open it lives, so the id was still its own.
        if GetNamedPipeClientProcessId(input.as_raw_handle(), &mut pid) != 0
            && let Ok(parent) = owned(OpenProcess(PROCESS_TERMINATE, 0, pid))
            && pipe::waiting(&input).is_ok()
        {
            TerminateProcess(parent.as_raw_handle(), 1);
        }
    }
}
