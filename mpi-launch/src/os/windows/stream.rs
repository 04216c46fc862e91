//! Pipes, and the standard streams.

use std::fs::File;
use std::io::{self, IsTerminal};
pub use std::os::windows::io::AsHandle as Standard;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::Command;

use windows_sys::Win32::Foundation::CompareObjectHandles;

pub use super::conduit::Conduit;
use super::pipe;
pub use super::watch::Watch;

/// One end of a connection between two processes.
pub type Socket = Conduit;
/// The end of a stream that a new process gets.
pub type Inherited = OwnedHandle;

fn pipe_for_child(overlaps: bool) -> io::Result<(Conduit, Inherited)> {
    let (ours, theirs) = pipe::pair(overlaps)?;
    Ok((Conduit::new(ours, true, false), theirs.into()))
}

/// A connection whose first end never blocks, and whose second is for a rank to inherit.
pub fn rank_socket() -> io::Result<(Socket, Inherited)> {
    pipe_for_child(true)
}

/// Both ends of a new connection.
pub fn socket_pair() -> io::Result<(Conduit, Conduit)> {
    let (one, other) = pipe::pair(true)?;
    Ok((Conduit::new(one, true, true), Conduit::new(other, true, true)))
}

/// Gives `command` its input and output. Returns the end to read, and the end to write. A program
/// that waits to read a pipe cannot write to the same one, so there are two.
pub fn converse(command: &mut Command) -> io::Result<(Conduit, Option<Conduit>)> {
    let ((input, their_output), (output, their_input)) = (capture(None)?, feed()?);
    command.stdin(their_input).stdout(their_output);
    Ok((input, Some(output)))
}

/// Makes reads and writes fail rather than wait.
pub fn never_block(conduit: &Conduit) -> io::Result<()> {
    conduit.never_block();
    Ok(())
}

/// Reads once, to the end of `bytes`.
pub fn read_more(conduit: &Conduit, bytes: &mut Vec<u8>) -> io::Result<usize> {
    let mut received = conduit.peek(1)?;
    let len = received.len();
    bytes.append(&mut received);
    Ok(len)
}

/// A handle of our own for a standard stream, with no buffer. A process may lack the stream.
pub fn own(stream: impl Standard) -> io::Result<Conduit> {
    let file = match stream.as_handle() {
        handle if handle.as_raw_handle().is_null() => empty_input()?,
        handle => handle.try_clone_to_owned()?,
    };
    Ok(Conduit::new(file.into(), false, true))
}

/// A way to give a rank input: an end to write that never blocks, and one for it to read.
pub fn feed() -> io::Result<(Conduit, Inherited)> {
    pipe_for_child(false)
}

/// Ranks get no console of their own, since that would add escape codes to their output.
pub fn window(_: impl Standard) -> Option<(u32, u32)> {
    None
}

pub fn is_in_background(_: &Conduit) -> bool {
    false
}

/// A way to catch a rank's output: an end to read that never blocks, and one for it to write.
pub fn capture(_window: Option<(u32, u32)>) -> io::Result<(Conduit, Inherited)> {
    pipe_for_child(false)
}

/// An input that is always at its end.
pub fn empty_input() -> io::Result<Inherited> {
    Ok(File::options().read(true).write(true).open("NUL")?.into())
}

/// Whether two handles lead to the same place.
pub fn same_file(a: impl Standard, b: impl Standard) -> io::Result<bool> {
    let (a, b) = (a.as_handle(), b.as_handle());
    // SAFETY: the call only looks at the handles.
    let are_one = unsafe { CompareObjectHandles(a.as_raw_handle(), b.as_raw_handle()) } != 0;
    Ok(are_one || a.is_terminal() && b.is_terminal())
}

/// How much to write at a time. From now on no write blocks, which affects no other process.
pub fn safe_write_size(conduit: &Conduit) -> io::Result<usize> {
    never_block(conduit).map(|()| pipe::CAPACITY)
}
