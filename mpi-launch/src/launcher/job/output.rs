//! Writes merged output without ever blocking on its reader.

use std::io::{self, ErrorKind, Write};

use super::merger::Merger;
use crate::launcher::channel::{Message, Stream};
use crate::os::stream::{self, Conduit, Watch};

/// Ranks are held when this much output is unwritten, and let go at a quarter of it.
const MAX_BACKLOG: usize = 1 << 20;

/// Our standard output or standard error.
pub struct Output {
    pub merger: Merger,
    /// Gone once a write has failed.
    file: Option<Conduit>,
    write_size: usize,
    holding: bool,
}

impl Output {
    pub fn new(destination: impl stream::Standard, label: bool) -> io::Result<Self> {
        let file = stream::own(destination)?;
        let write_size = stream::safe_write_size(&file)?;
        Ok(Self { merger: Merger::new(label), file: Some(file), write_size, holding: false })
    }

    /// Whether nothing is left to write.
    pub fn is_flushed(&self) -> bool {
        self.file.is_none() || self.merger.ready.is_empty()
    }

    /// Has `watch` wake when [`write`](Self::write) can get on.
    pub fn watch<'a, T>(&'a self, watch: &mut Watch<'a, T>, token: T) {
        if let Some(file) = self.file.as_ref().filter(|_| !self.is_flushed()) {
            watch.room(file, token);
        }
    }

    /// Writes one piece. After an error, all further output is dropped.
    pub fn write(&mut self) -> io::Result<()> {
        let (Some(file), ready) = (&mut self.file, &mut self.merger.ready) else { return Ok(()) };
        let length = self.write_size.min(ready.len());
        let mut piece = match ready.as_slices().0.get(..length) {
            Some(piece) => piece,
            None => &ready.make_contiguous()[..length],
        };
        // Whole lines, where possible, in case another process writes to the same pipe.
        if length == self.write_size
            && let Some(end) = piece.iter().rposition(|&byte| byte == b'\n')
        {
            piece = &piece[..=end];
        }
        match file.write(piece) {
            Ok(written) => drop(ready.drain(..written)),
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
            Err(cause) => {
                self.file = None;
                return Err(cause);
            }
        }
        Ok(())
    }

    /// What new relays have not heard about this `stream`.
    pub fn standing_order(&self, stream: Stream) -> Option<Message<'static>> {
        match self.file {
            Some(_) => self.holding.then_some(Message::Hold(stream, true)),
            None => Some(Message::Close(stream)),
        }
    }

    /// Whether ranks should now be held or let go, if that has changed.
    pub fn change_of_hold(&mut self) -> Option<bool> {
        let limit = if self.holding { MAX_BACKLOG / 4 } else { MAX_BACKLOG };
        let hold = !self.is_flushed() && self.merger.ready.len() > limit;
        (std::mem::replace(&mut self.holding, hold) != hold).then_some(hold)
    }
}
