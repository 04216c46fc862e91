//! What is said of processes in the same way on every system.

use super::CpuMask;
use super::process::Word;
use super::signal::Signal;
use super::stream::Inherited;

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    Signal(Signal),
}

/// Everything that a rank is started with.
pub struct Launch<'a> {
    pub path: &'a Word,
    pub arguments: &'a [Word],
    /// `NAME=value` pairs: those common to many ranks, and the rank's own.
    pub environment: [&'a [Word]; 2],
    pub directory: Option<&'a Word>,
    /// Standard input, output and error; `None` is inherited.
    pub stdio: [Option<&'a Inherited>; 3],
    /// A descriptor to leave open.
    pub keep: &'a Inherited,
    pub cpus: Option<CpuMask>,
}

/// What there is to collect among our children.
pub enum Reaped {
    Child(u32, Exit),
    AllRunning,
    NoChildren,
}

/// A signal that has arrived.
pub struct Arrival {
    pub signal: Signal,
    /// Whether a key press caused it, so that the whole process group has it too.
    pub from_keyboard: bool,
}
