//! Carries standard input to a rank on another host.

use std::io::{self, Read};

use crate::launcher::channel::{CHUNK, HostId, Message};
use crate::launcher::site::Site;
use crate::os::stream::{self, Conduit, Watch};

pub struct Input {
    file: Conduit,
    host: HostId,
    process: u32,
    /// Whether the rank has yet to take the last piece.
    pub is_waiting: bool,
}

impl Input {
    pub fn new(host: HostId, process: u32) -> io::Result<Self> {
        Ok(Self { file: stream::own(io::stdin())?, host, process, is_waiting: false })
    }

    pub fn watch<'a, T>(&'a self, watch: &mut Watch<'a, T>, token: T) {
        // In the background, reading the terminal would stop us.
        if !self.is_waiting && !stream::is_in_background(&self.file) {
            watch.input(&self.file, token);
        }
    }

    /// Passes on one piece, and says whether the input has ended.
    pub fn pass(&mut self, site: &mut Site) -> bool {
        let mut bytes = vec![0; CHUNK];
        let length = match self.file.read(&mut bytes) {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return false,
            outcome => outcome.unwrap_or(0),
        };
        site.deliver(self.host, Message::Input(self.process, &bytes[..length]));
        self.is_waiting = true;
        length == 0
    }
}
