//! The connections between the first process, agents and relays.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use crate::os::process::Exit;
use crate::os::signal::Signal;
use crate::os::stream::{self, Conduit, Watch};

/// What an agent says first, before its [`VERSION`] and a newline.
pub const GREETING: &str = "tutti-agent ";
/// The release, and a number to raise whenever a message or order changes.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/2");

/// How often an agent says that it is still there.
pub const BEAT: Duration = Duration::from_secs(4);

/// The most bytes of input or output that one message carries.
pub const CHUNK: usize = 64 << 10;
/// The most bytes of any message.
pub const MAX_PAYLOAD: usize = 256 << 20;

/// Standard output (0) or standard error (1).
pub type Stream = usize;

/// The host that a message is for, or comes from.
pub type HostId = u32;
/// The host of the first process.
pub const HERE: HostId = 0;
/// Every host.
pub const ALL: HostId = HostId::MAX;

/// What a host reports, and what it is told to do. Processes are numbered across all jobs.
///
/// Each process that is ordered gives exactly one of `Ended`, `NotStarted` and `Vanished`, unless
/// its host is `Lost`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// Bytes from, or for, a process's PMI socket.
    Pmi(u32, &'a [u8]),
    /// Bytes that a process wrote. None at all mean the end of the stream.
    Output(u32, Stream, &'a [u8]),
    Started(u32),
    /// A process has ended, and all that it wrote and asked has been reported.
    Ended(u32, Exit),
    /// A process could not be started: the job's status, and the reason.
    NotStarted(u32, u8, &'a [u8]),
    /// A process has died with its relay.
    Vanished(u32),
    /// The connection to the host is over, for the reason given.
    Lost(&'a [u8]),
    /// Text for the user.
    Notice(&'a [u8]),
    /// The last `Input` has been taken.
    Fed,
    /// The host is still there; and whether it may be about to be suspended.
    Beat(bool),

    /// Reach a new host, by this `Route`.
    Connect(HostId, &'a [u8]),
    /// Start the processes of an `Order`; to a relay, of a `Block`.
    Start(&'a [u8]),
    /// Bytes for a process's standard input. None at all mean its end.
    Input(u32, &'a [u8]),
    /// Send these bytes to the PMI socket of each process from the first number to before the second.
    PmiToAll(u32, u32, &'a [u8]),
    /// The same with the lines of a note, for which each is woken.
    Note(u32, u32, &'a [u8]),
    /// Kill the processes from the first number to before the second.
    Cancel(u32, u32),
    /// Send a signal to all processes and their descendants.
    Raise(Signal),
    /// Nothing more will be started: leave once all descendants have ended.
    Finish,
    /// The job has run its course: do not wait for what the ranks left running.
    Dismiss,
    /// Stop reading a stream, or go on.
    Hold(Stream, bool),
    /// Nobody reads a stream any more.
    Close(Stream),
}

const HEADER: usize = 20;

/// What a stream of bytes begins with.
enum Front<'a> {
    Message(HostId, Message<'a>, &'a [u8]),
    Incomplete,
    Nonsense,
}

impl<'a> Message<'a> {
    fn fields(self) -> (u32, u32, u32, &'a [u8]) {
        match self {
            Self::Pmi(process, bytes) => (0, process, 0, bytes),
            Self::Output(process, stream, bytes) => (1, process, stream as u32, bytes),
            Self::Started(process) => (2, process, 0, &[]),
            Self::Ended(process, Exit::Code(code)) => (3, process, code.into(), &[]),
            Self::Ended(process, Exit::Signal(signal)) => (4, process, signal.0 as u32, &[]),
            Self::NotStarted(process, status, reason) => (5, process, status.into(), reason),
            Self::Vanished(process) => (6, process, 0, &[]),
            Self::Lost(reason) => (7, 0, 0, reason),
            Self::Notice(text) => (8, 0, 0, text),
            Self::Fed => (9, 0, 0, &[]),
            Self::Connect(host, route) => (10, host, 0, route),
            Self::Start(order) => (11, 0, 0, order),
            Self::Input(process, bytes) => (12, process, 0, bytes),
            Self::PmiToAll(first, end, bytes) => (13, first, end, bytes),
            Self::Cancel(first, end) => (14, first, end, &[]),
            Self::Raise(signal) => (15, 0, signal.0 as u32, &[]),
            Self::Finish => (16, 0, 0, &[]),
            Self::Dismiss => (17, 0, 0, &[]),
            Self::Hold(stream, held) => (18, held.into(), stream as u32, &[]),
            Self::Close(stream) => (19, 0, stream as u32, &[]),
            Self::Note(first, end, lines) => (20, first, end, lines),
            Self::Beat(may_pause) => (21, may_pause.into(), 0, &[]),
        }
    }

    fn from_fields(kind: u32, first: u32, second: u32, bytes: &'a [u8]) -> Option<Self> {
        let stream = (second < 2).then_some(second as Stream);
        let signal = (second < 128).then_some(Signal(second as i32));
        Some(match kind {
            0 => Self::Pmi(first, bytes),
            1 => Self::Output(first, stream?, bytes),
            2 => Self::Started(first),
            3 => Self::Ended(first, Exit::Code(second as u8)),
            4 => Self::Ended(first, Exit::Signal(signal?)),
            5 => Self::NotStarted(first, second as u8, bytes),
            6 => Self::Vanished(first),
            7 => Self::Lost(bytes),
            8 => Self::Notice(bytes),
            9 => Self::Fed,
            10 => Self::Connect(first, bytes),
            11 => Self::Start(bytes),
            12 => Self::Input(first, bytes),
            13 => Self::PmiToAll(first, second, bytes),
            14 => Self::Cancel(first, second),
            15 => Self::Raise(signal?),
            16 => Self::Finish,
            17 => Self::Dismiss,
            18 => Self::Hold(stream?, first != 0),
            19 => Self::Close(stream?),
            20 => Self::Note(first, second, bytes),
            21 => Self::Beat(first != 0),
            _ => return None,
        })
    }

    fn encode(self, host: HostId, stream: &mut impl Write) {
        let (kind, first, second, bytes) = self.fields();
        let header = [kind, host, first, second, bytes.len() as u32].map(u32::to_le_bytes);
        // Both kinds of stream are in memory.
        let _ = stream.write_all(header.as_flattened()).and_then(|()| stream.write_all(bytes));
    }

    fn decode(bytes: &'a [u8]) -> Front<'a> {
        let Some((header, rest)) = bytes.split_first_chunk::<HEADER>() else {
            return Front::Incomplete;
        };
        let word = |at: usize| u32::from_le_bytes(header.as_chunks().0[at]);
        let parts = rest.split_at_checked(word(4) as usize);
        let payload = parts.unwrap_or_default().0;
        match (Self::from_fields(word(0), word(2), word(3), payload), parts) {
            (Some(message), Some((_, rest))) => Front::Message(word(1), message, rest),
            (Some(_), None) if word(4) as usize <= MAX_PAYLOAD => Front::Incomplete,
            _ => Front::Nonsense,
        }
    }
}

/// Complete messages.
#[derive(Default)]
pub struct Batch(pub(super) Vec<u8>);

impl Batch {
    pub fn push(&mut self, host: HostId, message: Message<'_>) {
        message.encode(host, &mut self.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn messages(&self) -> impl Iterator<Item = (HostId, Message<'_>)> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let Front::Message(host, message, after) = Message::decode(rest) else { return None };
            rest = after;
            Some((host, message))
        })
    }
}

/// One end of a connection. Nothing that it does blocks.
pub struct Channel {
    input: Conduit,
    /// Absent if `input` is a socket.
    output: Option<Conduit>,
    received: Vec<u8>,
    unsent: VecDeque<u8>,
}

impl Channel {
    pub fn new(input: Conduit, output: Option<Conduit>) -> io::Result<Self> {
        [&input].into_iter().chain(&output).try_for_each(stream::never_block)?;
        Ok(Self { input, output, received: Vec::new(), unsent: VecDeque::new() })
    }

    /// Queues a message for the next [`flush`](Self::flush).
    pub fn send(&mut self, host: HostId, message: Message<'_>) {
        message.encode(host, &mut self.unsent);
    }

    pub fn forward(&mut self, batch: Batch) {
        self.unsent.extend(batch.0);
    }

    /// Sends what the system takes. If the other end has gone, the next `receive` says so.
    pub fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match self.output.as_ref().unwrap_or(&self.input).write(self.unsent.as_slices().0) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => return,
                Err(_) => self.unsent.clear(),
            }
        }
    }

    /// Whether all messages have been sent.
    pub fn is_flushed(&self) -> bool {
        self.unsent.is_empty()
    }

    /// Has `watch` wake when there is something to receive.
    pub fn watch_input<'a, T>(&'a self, watch: &mut Watch<'a, T>, token: T) {
        watch.input(&self.input, token);
    }

    /// Has `watch` wake when a flush can get on.
    pub fn watch_room<'a, T>(&'a self, watch: &mut Watch<'a, T>, token: T) {
        if !self.is_flushed() {
            watch.room(self.output.as_ref().unwrap_or(&self.input), token);
        }
    }

    /// Says whether the other end is still there.
    fn fill(&mut self) -> bool {
        self.received.reserve(CHUNK + HEADER);
        match stream::read_more(&self.input, &mut self.received) {
            Ok(length) => length > 0,
            Err(cause) => cause.kind() == ErrorKind::WouldBlock,
        }
    }

    /// The bytes that have arrived, before messages begin; `None` once the other end has gone.
    pub fn receive_text(&mut self) -> Option<Vec<u8>> {
        self.fill().then(|| std::mem::take(&mut self.received))
    }

    /// The messages that have arrived, or `None` once the other end has gone or talks nonsense.
    pub fn receive(&mut self) -> Option<Batch> {
        if !self.fill() {
            return None;
        }
        let mut rest = &self.received[..];
        loop {
            match Message::decode(rest) {
                Front::Message(.., after) => rest = after,
                Front::Incomplete => break,
                Front::Nonsense => return None,
            }
        }
        let complete = self.received.len() - rest.len();
        Some(Batch(self.received.drain(..complete).collect()))
    }
}
