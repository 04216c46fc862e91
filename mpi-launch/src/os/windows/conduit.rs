//! A stream that can be watched, and then read or written without waiting.
//!
//! Windows does not say when a transfer would get on, only when one has ended. So a watched stream
//! reads ahead, and a write that has not ended counts as one that would block: the caller offers the
//! same bytes again, and is then told that they have gone.

use std::cell::{RefCell, RefMut};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use windows_sys::Win32::Foundation::ERROR_OPERATION_ABORTED;
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType};

use super::pipe::{CAPACITY, Direction, Operation};
use super::watch::{Port, Source, Watch};

/// The bytes that were moved.
type Outcome = io::Result<Vec<u8>>;

enum Transfer {
    Overlapped(Operation),
    /// A thread is at it.
    Delegated(Receiver<Outcome>),
    Over(Outcome),
}

impl Transfer {
    /// What has become of it so far.
    fn advanced(self) -> Self {
        match self {
            Self::Overlapped(operation) if operation.is_over() => Self::Over(operation.finish()),
            Self::Delegated(news) => news.try_recv().map_or(Self::Delegated(news), Self::Over),
            other => other,
        }
    }
}

struct State {
    file: Arc<File>,
    /// Whether it is a pipe of our making. Others may be consoles, files, or pipes that cannot overlap.
    overlaps: bool,
    is_attached: bool,
    blocks: bool,
    /// By direction.
    transfers: [Option<Transfer>; 2],
    received: Vec<u8>,
    has_ended: bool,
    /// What has been written, but not yet reported.
    written: usize,
}

/// Once it has been read, written or watched, it stays with that thread.
pub struct Conduit(RefCell<State>);

impl Conduit {
    pub(super) fn new(file: File, overlaps: bool, blocks: bool) -> Self {
        Self(RefCell::new(State {
            file: Arc::new(file),
            overlaps,
            is_attached: false,
            blocks,
            transfers: [None, None],
            received: Vec::new(),
            has_ended: false,
            written: 0,
        }))
    }

    pub(super) fn never_block(&self) {
        self.0.borrow_mut().blocks = false;
    }

    /// The bytes that have come and are yet to be taken, with any further ones if there are fewer
    /// than `wanted`. None at all mean the end.
    pub(super) fn peek(&self, wanted: usize) -> io::Result<RefMut<'_, Vec<u8>>> {
        self.when_ready(Direction::Read, |state| {
            state.fetch(wanted);
            (!state.received.is_empty() || state.has_ended).then_some(Ok(()))
        })?;
        Ok(RefMut::map(self.0.borrow_mut(), |state| &mut state.received))
    }

    fn when_ready<T>(
        &self,
        direction: Direction,
        mut attempt: impl FnMut(&mut State) -> Option<io::Result<T>>,
    ) -> io::Result<T> {
        loop {
            if let Some(outcome) = attempt(&mut self.0.borrow_mut()) {
                return outcome;
            } else if !self.0.borrow().blocks {
                return Err(ErrorKind::WouldBlock.into());
            }
            let mut watch = Watch::new();
            match direction {
                Direction::Read => watch.input(self, ()),
                Direction::Write => watch.room(self, ()),
            }
            watch.wait(None)?;
        }
    }
}

impl State {
    fn start(&mut self, direction: Direction, bytes: Vec<u8>) {
        let start = || {
            let port = Port::of_this_thread()?;
            if self.overlaps {
                if !std::mem::replace(&mut self.is_attached, true) {
                    port.attach(&*self.file)?;
                }
                return Operation::start(&self.file, direction, bytes).map(Transfer::Overlapped);
            }
            let (file, (report, news)) = (self.file.clone(), mpsc::channel());
            std::thread::Builder::new().spawn(move || {
                let _ = report.send(transfer_and_wait(&file, direction, bytes));
                port.wake();
            })?;
            Ok(Transfer::Delegated(news))
        };
        let transfer = start().unwrap_or_else(|cause| Transfer::Over(Err(cause)));
        self.transfers[direction as usize] = Some(transfer);
    }

    /// Whether no transfer is under way in that direction.
    fn is_idle(&mut self, direction: Direction) -> bool {
        let transfer = &mut self.transfers[direction as usize];
        *transfer = transfer.take().map(Transfer::advanced);
        matches!(transfer, None | Some(Transfer::Over(_)))
    }

    fn take_outcome(&mut self, direction: Direction) -> Option<Outcome> {
        let is_idle = self.is_idle(direction);
        match self.transfers[direction as usize].take_if(|_| is_idle)? {
            Transfer::Over(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// Reads until `wanted` bytes are here, the stream has ended, or a read is under way.
    fn read_ahead(&mut self, wanted: usize) {
        while self.received.len() < wanted && !self.has_ended {
            match self.take_outcome(Direction::Read) {
                Some(Ok(bytes)) => self.received.extend(bytes),
                Some(Err(cause)) => {
                    self.has_ended = cause.raw_os_error() != Some(ERROR_OPERATION_ABORTED as i32)
                }
                None if self.transfers[Direction::Read as usize].is_some() => return,
                None => self.start(Direction::Read, vec![0; CAPACITY]),
            }
        }
    }

    /// As [`read_ahead`](Self::read_ahead), but sure to find what a process wrote before it ended.
    /// A read that has those bytes may not have been marked as over yet.
    fn fetch(&mut self, wanted: usize) {
        let reading = &mut self.transfers[Direction::Read as usize];
        let is_wanted = self.received.len() < wanted;
        if let Some(Transfer::Overlapped(operation)) =
            reading.take_if(|it| is_wanted && matches!(it, Transfer::Overlapped(_)))
        {
            operation.cancel();
            *reading = Some(Transfer::Over(operation.finish()));
        }
        self.read_ahead(wanted);
    }

    fn write(&mut self, bytes: &[u8]) -> Option<io::Result<usize>> {
        // A write of no bytes would reach the reader, who takes it for the end.
        if self.written == 0 && !bytes.is_empty() {
            if self.transfers[Direction::Write as usize].is_none() {
                self.start(Direction::Write, bytes[..bytes.len().min(CAPACITY)].to_vec());
            }
            match self.take_outcome(Direction::Write)? {
                Ok(moved) => self.written = moved.len(),
                Err(cause) => return Some(Err(cause)),
            }
        }
        let reported = self.written.min(bytes.len());
        self.written -= reported;
        Some(Ok(reported))
    }
}

fn transfer_and_wait(file: &Arc<File>, direction: Direction, mut bytes: Vec<u8>) -> Outcome {
    // SAFETY: the handle is open.
    if unsafe { GetFileType(file.as_raw_handle()) } == FILE_TYPE_PIPE {
        return Operation::start(file, direction, bytes)?.finish();
    }
    let moved = match direction {
        Direction::Read => (&**file).read(&mut bytes)?,
        Direction::Write => (&**file).write(&bytes)?,
    };
    bytes.truncate(moved);
    if moved == 0 { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(bytes) }
}

impl Source for Conduit {
    fn is_ready(&self, direction: Direction) -> bool {
        let mut state = self.0.borrow_mut();
        if direction == Direction::Write {
            return state.is_idle(direction);
        }
        state.read_ahead(1);
        !state.received.is_empty() || state.has_ended
    }
}

impl Read for &Conduit {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let mut received = self.peek(1)?;
        let len = received.as_slice().read(room)?;
        received.drain(..len);
        Ok(len)
    }
}

impl Read for Conduit {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        (&*self).read(room)
    }
}

impl Write for &Conduit {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(Direction::Write, |state| state.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Conduit {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
