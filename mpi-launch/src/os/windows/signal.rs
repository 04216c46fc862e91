//! Console events, crashes and kills, under the numbers that such signals have elsewhere.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, io};

use windows_sys::Win32::Foundation::{BOOL, STATUS_CONTROL_C_EXIT};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

use super::pipe::Direction;
use super::watch::{Port, Source};
use super::{check, process};
pub use crate::os::processes::Arrival;

/// The status of a process that we end, less the signal's number. Bit 29 marks it as no code of
/// the system's.
const KILLED: u32 = 0xe747_7100;

/// Each signal that has a name here, and the exceptions that stand for it.
const NAMED: [(i32, &str, &[u32]); 9] = [
    (2, "Ctrl-C", &[STATUS_CONTROL_C_EXIT as u32]),
    (3, "Ctrl-Break", &[]),
    (4, "an illegal instruction", &[0xc000_001d, 0xc000_0096]),
    (5, "a missing or unfit DLL", &[0xc000_007b, 0xc000_0135, 0xc000_0139, 0xc000_0142]),
    (6, "an unhandled exception", &[0x8000_0003, 0xe06d_7363]),
    (7, "a stack overflow", &[0xc000_00fd]),
    (8, "an arithmetic exception", &[0xc000_008e, 0xc000_0090, 0xc000_0091, 0xc000_0094]),
    (9, "force", &[]),
    (11, "an access violation", &[0xc000_0005, 0xc000_0006]),
];

/// A signal's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub i32);

impl Signal {
    pub const INTERRUPT: Self = Self(2);
    const BREAK: Self = Self(3);
    const ABORT: Self = Self(6);
    pub const KILL: Self = Self(9);
    pub const BROKEN_PIPE: Self = Self(13);
    pub const TERMINATE: Self = Self(15);
    pub(super) const CHILD: Self = Self(17);
    pub const SUSPEND: Self = Self(20);
    /// Like the one before, it never arrives.
    pub const INQUIRE: Self = Self(23);

    /// Whether it is one of the usual requests to end.
    pub fn asks_to_end(self) -> bool {
        matches!(self, Self::INTERRUPT | Self::BREAK | Self::TERMINATE)
    }

    /// A process cannot be asked to end, so this ends it, with all others of its rank.
    pub fn send(self, pid: u32) {
        if self.asks_to_end() || self == Self::KILL {
            process::end_rank(pid, KILLED + self.0 as u32);
        }
    }

    /// Ends as a program does that has no handler for Ctrl-C.
    pub fn obey(self) {
        if self == Self::INTERRUPT {
            std::process::exit(STATUS_CONTROL_C_EXIT);
        }
    }

    /// The signal that an exit status stands for, if the process did not choose it.
    pub(super) fn behind(status: u32) -> Option<Self> {
        let named = NAMED.iter().find(|(.., statuses)| statuses.contains(&status));
        named.map(|&(number, ..)| Self(number)).or(match status.wrapping_sub(KILLED) {
            number @ 1..128 => Some(Self(number as i32)),
            _ => (status >> 28 == 0xc).then_some(Self::ABORT),
        })
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMED.iter().find(|(number, ..)| *number == self.0) {
            Some((_, name, _)) => f.write_str(name),
            None => write!(f, "signal {}", self.0),
        }
    }
}

/// A queue of signals, which any thread can add to.
#[derive(Clone)]
pub struct Signals(Arc<Mutex<VecDeque<Signal>>>, Port);

impl Signals {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self(Arc::default(), Port::of_this_thread()?))
    }

    /// Ctrl-C and Ctrl-Break. Other console events end us at once, and so the ranks.
    pub fn for_the_job() -> io::Result<Self> {
        static CONSOLE: OnceLock<Signals> = OnceLock::new();
        extern "system" fn handle(event: u32) -> BOOL {
            let signal = match event {
                CTRL_C_EVENT => Signal::INTERRUPT,
                CTRL_BREAK_EVENT => Signal::BREAK,
                _ => return 0,
            };
            CONSOLE.get().inspect(|signals| signals.post(signal)).is_some().into()
        }
        let signals = Self::new()?;
        // SAFETY: the handler lives as long as the process.
        check(unsafe { SetConsoleCtrlHandler(Some(handle), 1) })?;
        Ok(CONSOLE.get_or_init(|| signals).clone())
    }

    /// The signal that says that a process has ended which this thread started.
    pub fn of_children() -> io::Result<Self> {
        process::news()
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<Signal>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn post(&self, signal: Signal) {
        let mut queue = self.queue();
        if !queue.contains(&signal) {
            queue.push_back(signal);
        }
        self.1.wake();
    }

    /// The next signal, if one is waiting.
    pub fn take(&mut self) -> Option<Arrival> {
        // A console event reaches every process of the console.
        self.queue().pop_front().map(|signal| Arrival { signal, from_keyboard: true })
    }
}

impl Source for Signals {
    fn is_ready(&self, _: Direction) -> bool {
        !self.queue().is_empty()
    }
}
