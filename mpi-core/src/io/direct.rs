//! A rank's own reads and writes through its view.

use std::ops::Range;

use mpi_datatype::Strip;
use mpi_shm::copy;

use super::scratch::Scratch;
use super::view::pieces_of;
use super::{Storage, View};
use crate::Result;

/// Reading small pieces together with the gaps between them.
#[derive(Clone, Copy)]
pub struct Sieve {
    /// The most bytes to read at once.
    size: u64,
    /// The bytes that take as long to read as one more call does.
    pub call: u64,
}

impl Sieve {
    pub const fn new(is_local: bool) -> Self {
        match is_local {
            true => Self { size: 256 << 10, call: 16 << 10 },
            false => Self { size: 4 << 20, call: 256 << 10 },
        }
    }
}

pub fn write(storage: &Storage, view: &View, start: usize, bytes: &[u8]) -> Result<()> {
    storage.write(view.strips(start..start + bytes.len()).flat_map(pieces_of), bytes)
}

#[inline]
pub fn read_piece(
    storage: &Storage,
    offset: u64,
    room: &mut [u8],
    image: &mut Scratch,
) -> Result<usize> {
    // A large block from `malloc` is placed just so. Two quick copies then beat the slow one.
    let crawls = storage.is_local() && copy::kernel_crawls(room.as_ptr().addr(), offset as usize);
    if !crawls && !storage.may_spoil_room() {
        return storage.read(offset, room);
    }
    let mut done = 0;
    for part in room.chunks_mut(Sieve::new(storage.is_local()).size as usize) {
        let (start, wanted) = (offset + done as u64, part.len());
        let image = image.like(start, wanted);
        let got = storage.read(start, image)?;
        copy::cached(&mut part[..got], &image[..got]);
        done += got;
        if got < wanted {
            break;
        }
    }
    Ok(done)
}

/// Pieces that are read with one call.
struct Batch {
    /// It encloses all of them.
    span: Range<u64>,
    positions: Range<usize>,
    pieces: usize,
}

impl Batch {
    /// Takes as many pieces off the front of `strip` as are worth it. Returns whether there were any.
    fn take_from(&mut self, strip: &mut Strip, sieve: Sieve) -> bool {
        let (start, end) = (strip.offset as u64, strip.offset as u64 + strip.len as u64);
        if self.pieces == 0 {
            self.span = start..end;
        }
        let limit = self.span.start + sieve.size;
        if self.pieces > 0
            && (start < self.span.start || end > limit.min(self.span.end + sieve.call))
        {
            return false;
        }
        let more = match u64::try_from(strip.stride) {
            Ok(stride @ 1..) if stride <= sieve.call => limit.saturating_sub(end) / stride,
            _ => 0,
        };
        let more = (more as usize).min(strip.count - 1);
        self.span.end = self.span.end.max(end + more as u64 * strip.stride as u64);
        self.positions.end += (more + 1) * strip.len;
        self.pieces += more + 1;
        strip.offset = strip.offset.wrapping_add(strip.stride.wrapping_mul(more as isize + 1));
        strip.count -= more + 1;
        true
    }

    fn read(
        &self,
        storage: &Storage,
        view: &View,
        room: &mut [u8],
        image: &mut Scratch,
    ) -> Result<usize> {
        if self.pieces <= 1 {
            return read_piece(storage, self.span.start, room, image);
        }
        let image = image.like(self.span.start, (self.span.end - self.span.start) as usize);
        let end = self.span.start + storage.read(self.span.start, image)? as u64;
        let mut len = room.len();
        if end < self.span.end {
            len = 0;
            for piece in view.strips(self.positions.clone()).flat_map(pieces_of) {
                len += piece.end.min(end).saturating_sub(piece.start) as usize;
                if piece.end > end {
                    break;
                }
            }
        }
        // SAFETY: the image is of the span, which encloses the pieces.
        unsafe { view.pick(self.positions.start, &mut room[..len], image, self.span.start) };
        Ok(len)
    }
}

/// Fills `room` from position `start`, unless the file ends first. Returns the bytes read.
pub fn read(storage: &Storage, view: &View, start: usize, room: &mut [u8]) -> Result<usize> {
    let sieve = Sieve::new(storage.is_local());
    let mut strips = view.strips(start..start + room.len());
    let (mut next, mut done, mut image) = (strips.next(), 0, Scratch::default());
    while next.is_some() {
        let mut batch = Batch { span: 0..0, positions: start + done..start + done, pieces: 0 };
        while let Some(strip) = &mut next
            && batch.take_from(strip, sieve)
        {
            if strip.count == 0 {
                next = strips.next();
            }
        }
        let wanted = batch.positions.len();
        let got = batch.read(storage, view, &mut room[done..done + wanted], &mut image)?;
        done += got;
        if got < wanted {
            break;
        }
    }
    Ok(done)
}
