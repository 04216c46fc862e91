//! Pipes, terminals, and waiting for them.

use std::fs::File;
use std::io;
pub use std::os::fd::AsFd as Standard;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::{Errno, fcntl_dupfd_cloexec, ioctl_fionbio};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{self, OptionalActions, OutputModes, Winsize};

/// One end of a connection between two processes.
pub type Socket = UnixStream;
/// A stream that can be watched.
pub type Conduit = File;
/// The end of a stream that a new process gets.
pub type Inherited = OwnedFd;

/// A connection whose first end never blocks, and whose second is for a rank to inherit.
pub fn rank_socket() -> io::Result<(Socket, OwnedFd)> {
    let (ours, theirs) = Socket::pair()?;
    ours.set_nonblocking(true)?;
    // Shell scripts use the descriptors below 10 as they please.
    Ok((ours, fcntl_dupfd_cloexec(theirs, 10)?))
}

/// Both ends of a new connection.
pub fn socket_pair() -> io::Result<(File, File)> {
    let (one, other) = Socket::pair()?;
    Ok((OwnedFd::from(one).into(), OwnedFd::from(other).into()))
}

/// Gives `command` its input and output. Returns the end to read, which is also the end to write.
pub fn converse(command: &mut Command) -> io::Result<(File, Option<File>)> {
    let (ours, theirs) = socket_pair()?;
    command.stdin(theirs.try_clone()?).stdout(theirs);
    Ok((ours, None))
}

/// Makes reads and writes fail rather than wait.
pub fn never_block(file: &File) -> io::Result<()> {
    Ok(ioctl_fionbio(file, true)?)
}

/// Reads once, into the spare capacity of `bytes`.
pub fn read_more(file: &File, bytes: &mut Vec<u8>) -> io::Result<usize> {
    Ok(rustix::io::read(file, rustix::buffer::spare_capacity(bytes))?)
}

/// A descriptor of our own for a standard stream, with no buffer.
pub fn own(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// A way to give a rank input: an end to write that never blocks, and one for it to read.
pub fn feed() -> io::Result<(File, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    ioctl_fionbio(&writer, true)?;
    Ok((OwnedFd::from(writer).into(), reader.into()))
}

/// The rows and columns of `fd`, if it is a terminal.
pub fn window(fd: impl AsFd) -> Option<(u32, u32)> {
    termios::tcgetwinsize(fd).ok().map(|window| (window.ws_row.into(), window.ws_col.into()))
}

/// Whether `fd` is our terminal, and another job has it.
pub fn is_in_background(fd: impl AsFd) -> bool {
    termios::tcgetpgrp(fd).is_ok_and(|group| group != rustix::process::getpgrp())
}

/// A way to catch a rank's output: an end to read that never blocks, and one for it to write.
///
/// If the output is bound for a terminal of some `window`, the rank gets one too, so that it
/// buffers by the line.
pub fn capture(window: Option<(u32, u32)>) -> io::Result<(File, OwnedFd)> {
    let (ours, theirs) = match window.map(terminal) {
        Some(Ok(ends)) => ends,
        _ => io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?,
    };
    ioctl_fionbio(&ours, true)?;
    Ok((ours.into(), theirs))
}

fn terminal((rows, columns): (u32, u32)) -> io::Result<(OwnedFd, OwnedFd)> {
    let window =
        Winsize { ws_row: rows as u16, ws_col: columns as u16, ws_xpixel: 0, ws_ypixel: 0 };
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    let mut modes = termios::tcgetattr(&theirs)?;
    modes.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    termios::tcsetwinsize(&theirs, window)?;
    Ok((ours, theirs))
}

/// An input that is always at its end.
pub fn empty_input() -> io::Result<OwnedFd> {
    Ok(File::open("/dev/null")?.into())
}

/// Whether two descriptors lead to the same place.
pub fn same_file(a: impl AsFd, b: impl AsFd) -> io::Result<bool> {
    let (a, b) = (fstat(a)?, fstat(b)?);
    Ok((a.st_dev, a.st_ino) == (b.st_dev, b.st_ino))
}

/// How much can be written without blocking once `fd` is ready. Making it nonblocking instead
/// would affect every process that shares it.
pub fn safe_write_size(fd: impl AsFd) -> io::Result<usize> {
    let regular = FileType::from_raw_mode(fstat(fd)?.st_mode).is_file();
    Ok(if regular { usize::MAX } else { libc::PIPE_BUF })
}

/// Descriptors to wait for, each with a token that says what it is.
pub struct Watch<'fd, T> {
    fds: Vec<PollFd<'fd>>,
    tokens: Vec<T>,
}

impl<'fd, T> Watch<'fd, T> {
    pub fn new() -> Self {
        Self { fds: Vec::new(), tokens: Vec::new() }
    }

    /// Watches for something to read, or for the end.
    pub fn input(&mut self, fd: &'fd impl AsFd, token: T) {
        self.fds.push(PollFd::new(fd, PollFlags::IN));
        self.tokens.push(token);
    }

    /// Watches for room to write, or for an error.
    pub fn room(&mut self, fd: &'fd impl AsFd, token: T) {
        self.fds.push(PollFd::new(fd, PollFlags::OUT));
        self.tokens.push(token);
    }

    /// Sleeps until something is ready or `deadline` comes, and gives the tokens of what is ready.
    pub fn wait(mut self, deadline: Option<Instant>) -> io::Result<Vec<T>> {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        match poll(&mut self.fds, left.and_then(|left| Timespec::try_from(left).ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(cause) => return Err(cause.into()),
        }
        let ready = self.fds.iter().zip(self.tokens).filter(|(fd, _)| !fd.revents().is_empty());
        Ok(ready.map(|(_, token)| token).collect())
    }
}
