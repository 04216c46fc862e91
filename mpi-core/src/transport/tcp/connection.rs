//! The engine's end of one connection.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mpi_shm::Header;

use super::frames::{Front, Input};
use super::link::Link;
use crate::os;

/// This many messages in quick succession go at once. Those that follow wait for company.
const LONE_MESSAGES: u32 = 2;
/// A longer pause ends a burst, and so does any look at the network.
const BURST_GAP: Duration = Duration::from_micros(20);

/// Why no more will come.
pub enum End {
    Goodbye,
    Lost(String),
}

pub struct Connection {
    pub link: Arc<Link>,
    input: Input,
    /// The last read emptied the socket, so another at once would be wasted.
    is_drained: bool,
    pub end: Option<End>,
    /// Whether its loss would be no error.
    pub is_expendable: bool,
    /// Whether its stream is among those that are polled.
    pub is_counted: bool,
    pub is_listed_ready: bool,
    pub is_listed_unflushed: bool,
    /// The next packet is followed by another at once.
    pub is_held: bool,
    burst: Burst,
}

struct Burst {
    len: u32,
    last: Instant,
    looks: u64,
}

impl Connection {
    pub fn new(link: Arc<Link>) -> Self {
        Self {
            link,
            input: Input::default(),
            is_drained: false,
            end: None,
            is_expendable: false,
            is_counted: false,
            is_listed_ready: false,
            is_listed_unflushed: false,
            is_held: false,
            burst: Burst { len: 0, last: Instant::now(), looks: 0 },
        }
    }

    /// Counts a packet, and says whether more are likely to follow it.
    #[inline]
    pub fn is_in_burst(&mut self, looks: u64) -> bool {
        let Burst { len, last, looks: known } = &mut self.burst;
        if std::mem::replace(known, looks) != looks {
            *len = 0;
        } else {
            let now = Instant::now();
            *len = if now - std::mem::replace(last, now) < BURST_GAP {
                len.saturating_add(1)
            } else {
                1
            };
        }
        self.is_held || *len >= LONE_MESSAGES
    }

    /// Keeps the time that a write took from counting as a pause.
    pub fn note_write(&mut self) {
        if self.burst.len > 0 {
            self.burst.last = Instant::now();
        }
    }

    pub fn has_input(&mut self) -> bool {
        self.input.front() != Front::Incomplete
    }

    /// Reads into `room`, or into the input. Returns how much.
    #[inline]
    fn read(&mut self, room: Option<&mut [u8]>) -> usize {
        let Some(stream) = self.link.stream.get() else { return 0 };
        let room = room.unwrap_or_else(|| self.input.room());
        match os::receive(stream, room) {
            Ok(0) => self.end = Some(End::Lost("it ended without MPI_Finalize".into())),
            Ok(len) => {
                self.is_drained = len < room.len();
                return len;
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => self.end = Some(End::Lost(error.to_string())),
        }
        0
    }

    /// As `Transports::receive`. With `leaves_long`, it does not read the rest of a long packet.
    #[inline]
    pub fn receive(
        &mut self,
        leaves_long: bool,
        take: impl FnOnce(Header, &[u8]) -> bool,
    ) -> Option<bool> {
        loop {
            match self.input.front() {
                Front::Packet(header, range) => {
                    let is_taken = take(header, self.input.bytes(range.clone()));
                    if is_taken {
                        self.input.consume(range.len());
                    }
                    return Some(is_taken);
                }
                Front::Incomplete if leaves_long && self.input.long_rest().is_some() => {
                    return None;
                }
                Front::Incomplete if std::mem::take(&mut self.is_drained) => return None,
                Front::Incomplete => match self.read(None) {
                    0 => return None,
                    len => self.input.fill(len),
                },
                Front::Goodbye => self.end = Some(End::Goodbye),
                Front::Malformed => self.end = Some(End::Lost("it sent a malformed packet".into())),
            }
            if self.end.is_some() {
                return None;
            }
        }
    }

    /// The header and length of what is left of a long packet.
    pub fn long_rest(&self) -> Option<(Header, usize)> {
        self.input.long_rest().map(|(header, len, _)| (header, len))
    }

    /// Reads as much of that as has come straight into `room`, which is as long. Returns how much.
    pub fn receive_into(&mut self, room: &mut [u8]) -> usize {
        let (_, _, buffered) = self.input.long_rest().expect("a long packet is open");
        let (first, rest) = room.split_at_mut(buffered.len());
        first.copy_from_slice(buffered);
        self.input.consume(first.len());
        let len = self.read(Some(rest));
        self.input.advance(len);
        self.is_drained &= len < rest.len();
        first.len() + len
    }

    /// Unread bytes would turn the close into a reset, which may discard what has not left yet.
    pub fn discard_input(&mut self) {
        while self.read(Some(&mut [0; 4096])) > 0 {}
        self.link.stream.get().inspect(|stream| os::finish_sending(stream));
    }
}
