//! A relay's end of a rank's [bell](crate::Client::hand_over_bell).

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use memmap2::{MmapOptions, MmapRaw};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::thread::futex;

use super::stream::Socket;

const BYTES: usize = size_of::<[AtomicU32; 2]>();

/// Two words of a rank's shared memory: one that it sleeps on, and a flag.
pub struct Bell(MmapRaw);

impl Bell {
    /// Maps the one at `offset`, if that lies within `file`.
    pub fn map(file: &OwnedFd, offset: u64) -> Option<Self> {
        let len = rustix::fs::fstat(file).ok()?.st_size as u64;
        let fits = offset.is_multiple_of(4) && offset.checked_add(BYTES as u64)? <= len;
        fits.then(|| MmapOptions::new().offset(offset).len(BYTES).map_raw(file).ok().map(Self))?
    }

    pub fn ring(&self) {
        // SAFETY: the words are mapped and aligned, and the rank too uses them as atomics.
        let [word, flag] = unsafe { &*self.0.as_ptr().cast::<[AtomicU32; 2]>() };
        flag.store(1, SeqCst);
        word.fetch_add(2, SeqCst);
        let _ = futex::wake(word, futex::Flags::empty(), i32::MAX as u32);
    }
}

/// Reads bytes, and the file that was sent with the last of them, if any was.
pub fn receive_with_file(
    socket: &Socket,
    bytes: &mut [u8],
) -> io::Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, flags) = (RecvAncillaryBuffer::new(&mut space), RecvFlags::CMSG_CLOEXEC);
    let got = rustix::net::recvmsg(socket, &mut [IoSliceMut::new(bytes)], &mut control, flags)?;
    let file = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut files)) => files.next(),
        _ => None,
    };
    Ok((got.bytes, file))
}
