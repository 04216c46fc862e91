//! Starting, finding and collecting processes.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io, ptr, thread};

use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::{self, Pid, WaitOptions};

use super::signal::{self, Signal};
use super::{CpuMask, host};
pub use crate::os::processes::{Exit, Launch, Reaped};

/// Text in the form that a new program receives it.
pub struct Word(CString);

impl Word {
    pub fn new(text: impl AsRef<OsStr>) -> io::Result<Self> {
        Ok(Self(CString::new(text.as_ref().as_bytes())?))
    }
}

/// What the child reads, and where it reports, while it runs in our memory.
struct Handover<'a> {
    launch: &'a Launch<'a>,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    parent: Pid,
    failure: Option<io::Error>,
}

impl Launch<'_> {
    /// Starts the program, which the kernel kills if this thread ends, and gives its process id.
    ///
    /// `posix_spawn` can set neither that nor the CPUs, and `fork` would copy our page tables.
    pub fn spawn(&self) -> io::Result<u32> {
        fn pointers<'a>(words: impl Iterator<Item = &'a Word>) -> Vec<*const c_char> {
            words.map(|word| word.0.as_ptr()).chain([ptr::null()]).collect()
        }
        extern "C" fn child(handover: *mut c_void) -> c_int {
            // SAFETY: `spawn` passes its `Handover`, and is suspended for as long as we use it.
            let handover = unsafe { &mut *handover.cast::<Handover<'_>>() };
            handover.failure = handover.become_program().err();
            127
        }
        let mut handover = Handover {
            launch: self,
            arguments: pointers(self.arguments.iter()),
            environment: pointers(self.environment.into_iter().flatten()),
            parent: process::getpid(),
            failure: None,
        };
        // `execvpe` copies the arguments' addresses to the stack to run a script that has no `#!`.
        let mut stack = Vec::<u128>::with_capacity(4096 + self.arguments.len());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: the child has its own aligned stack, and only makes system calls. We sleep until
        // it has left our memory.
        let pid = unsafe { libc::clone(child, top.cast(), flags, (&raw mut handover).cast()) };
        let pid = u32::try_from(pid).map_err(|_| io::Error::last_os_error())?;
        handover.failure.map_or(Ok(pid), Err)
    }
}

impl Handover<'_> {
    /// Must not allocate. Returns only if it fails.
    fn become_program(&self) -> io::Result<()> {
        process::set_parent_process_death_signal(Some(process::Signal::KILL))?;
        if process::getppid() != Some(self.parent) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        for (fd, number) in self.launch.stdio.iter().zip(0..) {
            // SAFETY: this changes only the child's own table of descriptors.
            if fd.is_some_and(|fd| unsafe { libc::dup2(fd.as_raw_fd(), number) } == -1) {
                return Err(io::Error::last_os_error());
            }
        }
        fcntl_setfd(self.launch.keep, FdFlags::empty())?;
        self.launch.directory.map_or(Ok(()), |path| process::chdir(path.0.as_c_str()))?;
        self.launch.cpus.as_ref().map_or(Ok(()), CpuMask::apply)?;
        host::restore_descriptor_limit()?;
        signal::reset();
        let path = self.launch.path.0.as_ptr();
        // SAFETY: both lists hold C strings and end in a null pointer.
        unsafe { libc::execvpe(path, self.arguments.as_ptr(), self.environment.as_ptr()) };
        Err(io::Error::last_os_error())
    }
}

/// The number by which a child knows a descriptor that it inherits.
pub fn inherited_number(fd: &OwnedFd) -> i32 {
    fd.as_raw_fd()
}

/// Has a copy of this process `shed` what it must not hold, and then `run`. Gives the copy's id.
///
/// # Safety
/// The process has one thread.
pub unsafe fn branch(shed: impl FnOnce(), run: impl FnOnce() -> bool) -> io::Result<u32> {
    // SAFETY: with one thread, no lock is held in the copy.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            shed();
            std::process::exit((!run()).into())
        }
        pid => Ok(pid as u32),
    }
}

/// Makes this process the parent of all its orphaned descendants, under a name of its own so that
/// it outlives a `killall mpiexec` and can end them.
pub fn become_guardian() -> io::Result<()> {
    rustix::thread::set_name(c"tutti-relay")?;
    match process::set_child_subreaper(Some(process::getpid())) {
        // qemu-user 7 lacks this. The ranks themselves are ended all the same.
        Err(Errno::INVAL) => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Collects one child that has ended, without waiting.
pub fn reap() -> Reaped {
    match process::wait(WaitOptions::NOHANG) {
        Ok(Some((pid, status))) => {
            let code = Exit::Code(status.exit_status().unwrap_or_default() as u8);
            let exit =
                status.terminating_signal().map_or(code, |number| Exit::Signal(Signal(number)));
            Reaped::Child(pid.as_raw_pid() as u32, exit)
        }
        Ok(None) => Reaped::AllRunning,
        Err(_) => Reaped::NoChildren,
    }
}

/// Waits for a child to end, so that its processor time counts as ours.
pub fn wait_for(pid: u32) {
    let _ = process::waitpid(Pid::from_raw(pid as i32), WaitOptions::empty());
}

/// Starts a command away from our terminal and its signals. It is asked to end if we die.
pub fn start_apart(command: &mut Command) -> io::Result<Child> {
    let prepare = || {
        process::setsid()?;
        signal::reset();
        host::restore_descriptor_limit()?;
        Ok(process::set_parent_process_death_signal(Some(process::Signal::TERM))?)
    };
    // SAFETY: it only makes system calls.
    unsafe { command.pre_exec(prepare) }.spawn()
}

/// Ends such a command and its process group, and gives its status.
pub fn end_apart(child: &mut Child) -> Option<ExitStatus> {
    // Until it is collected, no other group can have its number.
    let group = Pid::from_child(child);
    // `srun` ends its step only if it is asked.
    let _ = process::kill_process_group(group, process::Signal::TERM);
    let deadline = Instant::now() + Duration::from_millis(500);
    while Instant::now() < deadline {
        match child.try_wait() {
            Ok(None) => thread::sleep(Duration::from_micros(200)),
            outcome => return outcome.ok()?,
        }
    }
    let _ = process::kill_process_group(group, process::Signal::KILL);
    child.wait().ok()
}

/// Asks the process that holds the other end of our standard input, and started us, to end.
pub fn end_parent() {
    let creator = rustix::net::sockopt::socket_peercred(io::stdin()).ok().map(|peer| peer.pid);
    if let Some(parent) = process::getppid().filter(|&parent| Some(parent) == creator) {
        let _ = process::kill_process(parent, process::Signal::TERM);
    }
}

/// The descendants of a process, as far as `/proc` shows them.
pub fn descendants(ancestor: u32) -> Vec<u32> {
    // A `/proc` of another namespace would name the wrong processes.
    let own = std::process::id();
    if fs::read_link("/proc/self").ok() != Some(own.to_string().into()) {
        return Vec::new();
    }
    let (mut found, mut unvisited) = (Vec::new(), vec![ancestor]);
    while let Some(pid) = unvisited.pop() {
        for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let list = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            for child in list.split(' ').filter_map(|word| word.parse::<u32>().ok()) {
                found.push(child);
                unvisited.push(child);
            }
        }
    }
    found
}
