//! The sending side of a connection, which the engine and the watcher share.

use std::io::ErrorKind;
use std::net::TcpStream;
use std::sync::{Mutex, MutexGuard, OnceLock};

use mpi_shm::{Header, Space};

use super::frames::{Form, Frame};
use crate::mutex::lock;
use crate::os;
use crate::transport::contact::Identity;

/// It exists from the first send or the first call, and keeps bytes until it has a stream.
pub struct Link {
    pub peer: Identity,
    pub stream: OnceLock<TcpStream>,
    output: Mutex<Output>,
}

impl Link {
    pub fn new(peer: Identity) -> Self {
        Self { peer, stream: OnceLock::new(), output: Mutex::default() }
    }

    #[inline]
    pub fn output(&self) -> MutexGuard<'_, Output> {
        lock(&self.output)
    }
}

/// A payload that is written from where it lies.
struct Borrowed {
    header: Header,
    /// How many of the buffered bytes go before it.
    after: usize,
    rest: *const [u8],
}

// SAFETY: its lender keeps the bytes until it hears that they have gone.
unsafe impl Send for Borrowed {}

#[derive(Default)]
pub struct Output {
    bytes: Vec<u8>,
    written: usize,
    borrowed: Option<Borrowed>,
    /// The borrowed packets that have gone, until their sender asks.
    returned: Vec<Header>,
    /// Whether the watcher knows that there are bytes to write.
    pub is_watched: bool,
    /// Whether the engine has found the socket full since the watcher last looked.
    pub is_attended: bool,
}

impl Output {
    #[inline]
    pub fn buffered(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    pub fn push(&mut self, form: Form, header: Header, len: usize, fill: impl FnOnce(Space)) {
        self.bytes.extend_from_slice(bytemuck::bytes_of(&Frame::new(form, header, len)));
        let start = self.bytes.len();
        self.bytes.resize(start + len, 0);
        fill((&mut self.bytes[start..]).into());
    }

    /// Queues a packet without copying it, unless one is queued or this one has gone already.
    ///
    /// # Safety
    /// The bytes stay valid and unchanged until [`has_returned`](Self::has_returned) says so.
    pub unsafe fn lend(&mut self, header: Header, payload: &[u8]) {
        if self.borrowed.is_none() && !self.returned.contains(&header) {
            Frame::append_for(header, payload, &mut self.bytes);
            self.borrowed = Some(Borrowed { header, after: self.bytes.len(), rest: payload });
        }
    }

    /// Says, once, that a packet which was lent has gone.
    pub fn has_returned(&mut self, header: Header) -> bool {
        let place = self.returned.iter().position(|&other| other == header);
        place.map(|place| self.returned.swap_remove(place)).is_some()
    }

    /// Writes what the socket takes. Returns whether that was anything.
    pub fn flush(&mut self, stream: &TcpStream) -> bool {
        let mut has_moved = false;
        while !self.is_empty() {
            let (end, lent) = match &self.borrowed {
                // SAFETY: the lender's promise.
                Some(borrowed) => (borrowed.after, unsafe { &*borrowed.rest }),
                None => (self.bytes.len(), &[][..]),
            };
            let own = &self.bytes[self.written..end];
            let offered = own.len() + lent.len();
            let taken = match os::send(stream, [own, lent]) {
                Ok(taken) => taken,
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    break;
                }
                // The reading side reports the loss, if it is one.
                Err(_) => offered,
            };
            has_moved = true;
            if taken < offered {
                if let Some(borrowed) = &mut self.borrowed {
                    borrowed.rest = &lent[taken.saturating_sub(own.len())..];
                }
                self.written += taken.min(own.len());
                break;
            }
            self.returned.extend(self.borrowed.take().map(|borrowed| borrowed.header));
            self.bytes.drain(..end);
            self.written = 0;
        }
        has_moved
    }
}
