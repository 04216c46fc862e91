//! Signals, received through a descriptor.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::{fmt, mem, ptr};

pub use crate::os::processes::Arrival;

/// A signal's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub i32);

impl Signal {
    pub const INTERRUPT: Self = Self(libc::SIGINT);
    pub const TERMINATE: Self = Self(libc::SIGTERM);
    pub const KILL: Self = Self(libc::SIGKILL);
    pub const BROKEN_PIPE: Self = Self(libc::SIGPIPE);
    pub const SUSPEND: Self = Self(libc::SIGTSTP);
    /// Asks what the ranks are doing. A process that does not expect it ignores it.
    pub const INQUIRE: Self = Self(libc::SIGURG);
    const CHILD: Self = Self(libc::SIGCHLD);

    /// Whether it is one of the usual requests to end.
    pub fn asks_to_end(self) -> bool {
        matches!(self.0, libc::SIGHUP | libc::SIGINT | libc::SIGQUIT | libc::SIGTERM)
    }

    /// Sends it to a process, which may have gone already.
    pub fn send(self, pid: u32) {
        // SAFETY: no memory is involved.
        unsafe { libc::kill(pid as libc::pid_t, self.0) };
    }

    /// Suffers the signal's default action, although it is blocked.
    pub fn obey(self) {
        let set = set_of([self]);
        self.send(std::process::id());
        mask(libc::SIG_UNBLOCK, &set);
        mask(libc::SIG_BLOCK, &set);
    }

    fn is_ignored(self) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(self.0, ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }

    fn set_default(self) {
        // SAFETY: the default action runs none of our code.
        unsafe { libc::signal(self.0, libc::SIG_DFL) };
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: `strsignal` gives a C string for any number, valid until this thread's next call.
        let description = unsafe { CStr::from_ptr(libc::strsignal(self.0)) };
        write!(f, "signal {} ({})", self.0, description.to_string_lossy())
    }
}

fn set_of(signals: impl IntoIterator<Item = Signal>) -> libc::sigset_t {
    // SAFETY: zeros are the empty set, and `sigaddset` checks the number.
    unsafe {
        let mut set = mem::zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal.0);
        }
        set
    }
}

fn mask(how: i32, set: &libc::sigset_t) {
    // SAFETY: the set is valid, and the old one is not asked for.
    unsafe { libc::sigprocmask(how, set, ptr::null_mut()) };
}

/// Undoes, in a child about to run a program, what this process did to its signals.
pub(super) fn reset() {
    Signal::BROKEN_PIPE.set_default();
    mask(libc::SIG_SETMASK, &set_of([]));
}

/// A descriptor on which blocked signals arrive.
pub struct Signals(File);

impl Signals {
    /// The signals that are meant for the job, but not those that we were started ignoring.
    pub fn for_the_job() -> io::Result<Self> {
        use libc::{SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
        let all = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT];
        let heeded = all.map(Signal).into_iter().filter(|signal| !signal.is_ignored());
        Self::receive(&set_of(heeded.chain([Signal::INQUIRE])))
    }

    /// The signal that says that a child has ended.
    pub fn of_children() -> io::Result<Self> {
        // If it were ignored, the kernel would throw exit statuses away.
        Signal::CHILD.set_default();
        Self::receive(&set_of([Signal::CHILD]))
    }

    fn receive(set: &libc::sigset_t) -> io::Result<Self> {
        mask(libc::SIG_BLOCK, set);
        // SAFETY: the set is valid, and a descriptor that the call returns is new and ours.
        unsafe {
            match libc::signalfd(-1, set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
                -1 => Err(io::Error::last_os_error()),
                fd => Ok(Self(File::from_raw_fd(fd))),
            }
        }
    }

    /// The next signal, if one is waiting.
    pub fn take(&mut self) -> Option<Arrival> {
        use libc::signalfd_siginfo as Record;
        let mut record = [0; size_of::<Record>()];
        self.0.read_exact(&mut record).ok()?;
        let field = |at: usize| i32::from_ne_bytes(std::array::from_fn(|i| record[at + i]));
        let number = field(mem::offset_of!(Record, ssi_signo));
        let from_keyboard = field(mem::offset_of!(Record, ssi_code)) == libc::SI_KERNEL
            && matches!(number, libc::SIGINT | libc::SIGQUIT | libc::SIGTSTP);
        Some(Arrival { signal: Signal(number), from_keyboard })
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
