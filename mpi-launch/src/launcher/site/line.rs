//! A relay's end of one rank's PMI socket.

use std::collections::VecDeque;
use std::io::{ErrorKind, Write};

use crate::os::bell::{self, Bell};
use crate::os::stream::{Socket, Watch};
use crate::pmi::wire::BELL_REQUEST;

/// A rank that lets more than this pile up keeps asking and never listens.
const MAX_UNSENT: usize = 64 << 20;

pub struct Line {
    /// Gone once it has closed.
    socket: Option<Socket>,
    unsent: VecDeque<u8>,
    /// Only a rank that has handed one over understands notes. Until then they are kept back.
    bell: Option<Bell>,
    notes: Vec<u8>,
    must_ring: bool,
    /// The process that has called MPI, which a script may have started.
    pub speaker: Option<u32>,
}

impl Line {
    pub fn new(socket: Socket) -> Self {
        let (unsent, notes) = Default::default();
        Self { socket: Some(socket), unsent, bell: None, notes, must_ring: false, speaker: None }
    }

    pub fn watch<'a, T>(&'a self, watch: &mut Watch<'a, T>, input: Option<T>, room: T) {
        let Some(socket) = &self.socket else { return };
        input.into_iter().for_each(|token| watch.input(socket, token));
        if !self.unsent.is_empty() {
            watch.room(socket, room);
        }
    }

    /// What the rank has to say to the first process, if it has said anything.
    pub fn receive<'a>(&mut self, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let (length, file) = match bell::receive_with_file(self.socket.as_ref()?, buffer) {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => return None,
            Ok((0, _)) | Err(_) => {
                self.close();
                return None;
            }
            Ok(received) => received,
        };
        let bytes = &buffer[..length];
        let Some(file) = file else { return Some(bytes) };
        let start = bytes[..length - 1].iter().rposition(|&byte| byte == b'\n');
        let (before, last) = bytes.split_at(start.map_or(0, |end| end + 1));
        let text = String::from_utf8_lossy(last);
        if let Some((offset, pid)) =
            text.strip_prefix(BELL_REQUEST).and_then(|it| it.split_once(' '))
        {
            self.bell = offset.parse().ok().and_then(|offset| Bell::map(&file, offset));
            self.speaker = pid.trim_end().parse().ok();
        }
        self.note(&[]);
        Some(before)
    }

    pub fn is_open(&self) -> bool {
        self.socket.is_some()
    }

    pub fn reply(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
        self.flush();
    }

    pub fn note(&mut self, bytes: &[u8]) {
        if self.socket.is_some() && self.notes.len() < MAX_UNSENT {
            self.notes.extend(bytes);
        }
        if self.bell.is_some() && !self.notes.is_empty() {
            self.must_ring = true;
            self.unsent.extend(self.notes.drain(..));
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let Some(mut socket) = self.socket.as_ref() else { return self.unsent.clear() };
        while !self.unsent.is_empty() {
            match socket.write(self.unsent.as_slices().0) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                // What it said before it went is still to be read.
                Err(_) => self.unsent.clear(),
            }
        }
        self.bell.iter().filter(|_| self.must_ring).for_each(Bell::ring);
        self.must_ring &= !self.unsent.is_empty();
        if self.unsent.len() > MAX_UNSENT {
            self.close();
        }
    }

    fn close(&mut self) {
        (self.socket, self.bell, self.unsent, self.notes) = Default::default();
    }
}
