//! Buffered sends, and the buffers that hold them.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::Poll;

use crate::engine::Data;
use crate::runtime::{Outgoing, Runtime};
use crate::{Comm, Error, ErrorClass, Request, Result, Status, Universe};

/// Where buffered messages wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// In as much of the library's memory as they need.
    Automatic,
    /// In the program's memory. A message takes its packed size, and nothing more.
    Memory {
        /// The first byte.
        address: usize,
        /// The number of bytes.
        len: usize,
    },
}

struct Parcel {
    request: Request,
    /// Its place in attached memory.
    offset: usize,
    len: usize,
    /// Its bytes, in an automatic buffer.
    _copy: Vec<u8>,
}

/// A circular queue, as in the standard's model of buffered mode.
#[derive(Default)]
struct Queue {
    attachment: Option<Attachment>,
    parcels: VecDeque<Parcel>,
    /// How many have left the queue.
    delivered: usize,
}

impl Queue {
    fn reap(&mut self) {
        while self
            .parcels
            .pop_front_if(|parcel| !matches!(parcel.request.conclude(true), Ok(None)))
            .is_some()
        {
            self.delivered += 1;
        }
    }

    fn find_room(&mut self, len: usize, capacity: usize) -> Option<usize> {
        self.reap();
        let (Some(oldest), Some(newest)) = (self.parcels.front(), self.parcels.back()) else {
            return (len <= capacity).then_some(0);
        };
        let end = newest.offset + newest.len;
        if newest.offset < oldest.offset {
            (len <= oldest.offset - end).then_some(end)
        } else if len <= capacity - end {
            Some(end)
        } else {
            (len <= oldest.offset).then_some(0)
        }
    }

    fn send(&mut self, runtime: &Runtime, (peer, envelope, mut data): Outgoing) -> Result<()> {
        let len = data.len();
        let (offset, copy, start) = match self.attachment {
            Some(Attachment::Memory { address, len: capacity }) => {
                let offset = self.find_room(len, capacity).or_else(|| {
                    while runtime.engine().progress().unwrap_or(false) {}
                    self.find_room(len, capacity)
                });
                let offset = offset.ok_or_else(|| self.no_room(len, capacity))?;
                let start = std::ptr::with_exposed_provenance_mut(address + offset);
                if len > 0 {
                    // SAFETY: the attached memory is the library's, and no other parcel has this part.
                    data.read(0, unsafe { std::slice::from_raw_parts_mut(start, len) }.into());
                }
                (offset, Vec::new(), start.cast_const())
            }
            _ => {
                self.reap();
                let copy = data.packed()?;
                let start = copy.as_ptr();
                (0, copy, start)
            }
        };
        // SAFETY: the parcel keeps those bytes until the request has ended.
        let request =
            runtime.start_send((peer, envelope, unsafe { Data::contiguous(start, len) }), false)?;
        if request != Request::SENT {
            self.parcels.push_back(Parcel { request, offset, len, _copy: copy });
        }
        Ok(())
    }

    #[cold]
    fn no_room(&self, len: usize, capacity: usize) -> Error {
        let used: usize = self.parcels.iter().map(|parcel| parcel.len).sum();
        Error::new(
            ErrorClass::Buffer,
            format_args!(
                "no room for {len} bytes in the attached buffer of {capacity}, of which {used} are in use"
            ),
        )
    }
}

/// A buffer that goes while messages are in it waits for them.
impl Drop for Queue {
    fn drop(&mut self) {
        for parcel in &self.parcels {
            let _ = parcel.request.wait();
        }
    }
}

/// The buffer for buffered sends of a process or of a communicator.
#[derive(Default)]
pub struct SendBuffers(OnceLock<Arc<Mutex<Queue>>>);

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SendBuffers {
    /// Provides the buffer.
    ///
    /// # Safety
    /// Attached memory stays valid, and is left alone, until it has been detached.
    pub unsafe fn attach(&self, attachment: Attachment) -> Result<()> {
        let mut queue = lock(self.0.get_or_init(Arc::default));
        if queue.attachment.is_some() {
            return Err(Error::new(ErrorClass::Buffer, "a buffer is attached already"));
        }
        queue.attachment = Some(attachment);
        Ok(())
    }

    /// Waits until all messages have left the buffer, and gives it back, if there is one.
    pub fn detach(&self) -> Option<Attachment> {
        let queue = self.0.get()?;
        Runtime::get().wait_for(|| {
            let mut queue = lock(queue);
            queue.reap();
            queue.parcels.is_empty().then(|| queue.attachment.take())
        })
    }

    /// Starts to wait until the messages that are in the buffer now have left it.
    ///
    /// # Safety
    /// The request is not used once it is gone, when its number may name another.
    pub unsafe fn start_flush(&self) -> Result<Request> {
        let Some(queue) = self.0.get().cloned() else { return Ok(Request::SENT) };
        let mut goal = None;
        Runtime::get().spawn(poll_fn(move |context| {
            let mut queue = lock(&queue);
            queue.reap();
            if queue.delivered >= *goal.get_or_insert(queue.delivered + queue.parcels.len()) {
                return Poll::Ready(Ok(Status::EMPTY));
            }
            context.waker().wake_by_ref();
            Poll::Pending
        }))
    }

    fn attached(&self) -> Option<MutexGuard<'_, Queue>> {
        self.0.get().map(|queue| lock(queue)).filter(|queue| queue.attachment.is_some())
    }
}

impl Universe {
    /// The buffer for buffered sends on communicators that have none of their own.
    pub fn send_buffers(&self) -> &SendBuffers {
        &Runtime::get().send_buffers
    }
}

impl Comm {
    #[inline(never)]
    pub(super) fn send_buffered(&self, outgoing: Outgoing) -> Result<()> {
        let runtime = self.runtime();
        let of_session = || self.group().session()?.send_buffers().attached();
        match self
            .send_buffers()
            .attached()
            .or_else(of_session)
            .or_else(|| runtime.send_buffers.attached())
        {
            Some(mut queue) => queue.send(runtime, outgoing),
            None => Err(Error::new(ErrorClass::Buffer, "no buffer is attached for buffered sends")),
        }
    }
}
