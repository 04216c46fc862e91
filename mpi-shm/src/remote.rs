//! Copies straight between the buffers of two processes.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};

use crate::heap::{Heap, Location};
use crate::layout::desk;
use crate::os::{self, Direction};
use crate::region::Region;

/// Describes a buffer to another member.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Remote {
    address: u64,
    /// All zero for private memory.
    location: Location,
}

impl Remote {
    /// Describes `len` bytes of this process.
    pub fn new(start: *const u8, len: usize, heap: &Heap) -> Self {
        let location = heap.locate(start, len).unwrap_or_default();
        Self { address: start.expose_provenance() as u64, location }
    }

    /// The buffer's address in its own process.
    pub fn address(&self) -> usize {
        self.address as usize
    }

    /// Whether it lies in the shared heap, where a copy needs no system call.
    pub fn is_shared(&self) -> bool {
        self.location != Location::default()
    }

    /// Where it lies in the shared heap, if it does.
    pub fn location(&self) -> Option<Location> {
        self.is_shared().then_some(self.location)
    }

    /// The part of it that starts `bytes` further on.
    #[must_use]
    pub fn advanced(self, bytes: usize) -> Self {
        let location = self.location().map(|location| location.advanced(bytes));
        Self { address: self.address + bytes as u64, location: location.unwrap_or_default() }
    }

    /// # Safety
    /// `len` bytes at `local`, and at `offset` in this buffer, are valid and not otherwise in use.
    pub(crate) unsafe fn copy(
        &self,
        direction: Direction,
        (process, heap): (Option<u32>, &Heap),
        offset: usize,
        local: *mut u8,
        len: usize,
    ) -> io::Result<()> {
        if !self.is_shared() {
            let process = process.ok_or(io::ErrorKind::PermissionDenied)?;
            let remote = self.address + offset as u64;
            // SAFETY: the caller vouches for both ranges.
            return unsafe { os::copy_across(direction, process, local, remote, len) };
        }
        let view = heap.view(self.location)?;
        let mapped = view.as_ptr().wrapping_add(offset);
        let (to, from) = match direction {
            Direction::Read => (local, mapped),
            Direction::Write => (mapped, local),
        };
        // SAFETY: the caller vouches for both ranges, and the view keeps one of them mapped.
        unsafe { crate::copy::bulk(to, from, len) };
        Ok(())
    }
}

/// Fails if the system denies this process all copies between processes, as containers may.
pub fn try_direct_copy() -> io::Result<()> {
    let (from, mut to) = (0_u8, 0_u8);
    let address = (&raw const from).expose_provenance() as u64;
    // SAFETY: it writes only to `to`.
    unsafe { os::copy_across(Direction::Read, std::process::id(), &raw mut to, address, 1) }
}

/// What lets others check that a process id means this process, which in another PID namespace
/// it does not.
pub struct Identity {
    _cookie: Box<u64>,
}

impl Identity {
    /// Fills in a desk, unless it is taken.
    pub fn publish(desk: &Region) -> io::Result<Self> {
        let process = u64::from(std::process::id());
        if desk.word(desk::PROCESS).compare_exchange(0, process, Relaxed, Relaxed).is_err() {
            return Err(io::Error::new(io::ErrorKind::AddrInUse, "that member has joined already"));
        }
        let cookie = Box::new(getrandom::u64()?);
        desk.word(desk::COOKIE).store(*cookie, Relaxed);
        let address = std::ptr::from_ref(&*cookie).expose_provenance();
        // Valgrind would take what another process writes here for uninitialized, so none may.
        let is_checked =
            std::env::var("LD_PRELOAD").is_ok_and(|list| list.contains("vgpreload_memcheck"));
        desk.word(desk::COOKIE_ADDRESS).store(if is_checked { 0 } else { address as u64 }, Relaxed);
        Ok(Self { _cookie: cookie })
    }

    /// The process at a desk, if the system lets this one copy from it.
    pub fn reach(desk: &Region) -> Option<u32> {
        let process = desk.word(desk::PROCESS).load(Relaxed) as u32;
        let address = desk.word(desk::COOKIE_ADDRESS).load(Relaxed);
        let mut cookie = [0; 8];
        // SAFETY: it writes only to `cookie`.
        unsafe { os::copy_across(Direction::Read, process, cookie.as_mut_ptr(), address, 8) }
            .ok()?;
        (u64::from_ne_bytes(cookie) == desk.word(desk::COOKIE).load(Relaxed)).then_some(process)
    }
}
