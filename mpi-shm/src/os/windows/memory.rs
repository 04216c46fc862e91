//! Shared memory, as sections of the paging file.
//!
//! A section cannot grow, so each reserves more than it will need, and a part is committed when it
//! is mapped. Only pages that are touched take memory, but a commitment lasts as long as the section.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null;
use std::sync::Mutex;

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_WRITE, MEM_COMMIT, MEM_RESET, MEMORY_MAPPED_VIEW_ADDRESS,
    MapViewOfFile, PAGE_READWRITE, SEC_RESERVE, UnmapViewOfFile, VirtualAlloc,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::{create_named, lock};
use crate::layout::MAPPING_UNIT;

const RESERVED: u64 = 2 << 40;
const PAGE: usize = 4096;

pub struct Memory {
    section: File,
    pub(super) name: u64,
    /// The positions and [spans](span) that this process has [recycled](recycle).
    vacant: Mutex<Vec<(u64, usize)>>,
}

impl Memory {
    pub(super) fn new((section, name): (OwnedHandle, u64)) -> Self {
        Self { section: section.into(), name, vacant: Mutex::default() }
    }
}

/// The section, in the form in which handles pass between crates.
impl Deref for Memory {
    type Target = File;

    fn deref(&self) -> &File {
        &self.section
    }
}

pub fn anonymous_file() -> io::Result<Memory> {
    let (flags, high) = (PAGE_READWRITE | SEC_RESERVE, (RESERVED >> 32) as u32);
    // SAFETY: the name is a string, and the handle is new.
    unsafe {
        create_named(|name| CreateFileMappingW(INVALID_HANDLE_VALUE, null(), flags, high, 0, name))
    }
    .map(Memory::new)
}

pub fn grow(_: &Memory, len: u64) -> io::Result<()> {
    if len <= RESERVED {
        return Ok(());
    }
    let cause = format!("{len} bytes of shared memory exceed the limit of {RESERVED} on Windows");
    Err(io::Error::new(io::ErrorKind::FileTooLarge, cause))
}

pub struct Mapping {
    start: *mut u8,
    len: usize,
}

// SAFETY: it gives out only raw pointers.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn as_ptr(&self) -> *const u8 {
        self.start
    }

    pub fn as_mut_ptr(&self) -> *mut u8 {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the view is ours, and whoever uses its memory keeps this alive.
        unsafe { UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: self.start.cast() }) };
    }
}

/// `offset` is a multiple of [`MAPPING_UNIT`].
pub fn map(memory: &Memory, offset: u64, len: usize) -> io::Result<Mapping> {
    let (high, low) = ((offset >> 32) as u32, offset as u32);
    // SAFETY: a new view changes no memory that is in use.
    let view = unsafe { MapViewOfFile(memory.as_raw_handle(), FILE_MAP_WRITE, high, low, len) };
    if view.Value.is_null() {
        return Err(io::Error::last_os_error());
    }
    let mapping = Mapping { start: view.Value.cast(), len };
    // SAFETY: the range is that view. Pages that are committed already keep their contents.
    match unsafe { VirtualAlloc(view.Value, len, MEM_COMMIT, PAGE_READWRITE) }.is_null() {
        true => {
            let cause = "out of memory that the system will commit (the size of the paging file)";
            Err(io::Error::new(io::ErrorKind::OutOfMemory, cause))
        }
        false => Ok(mapping),
    }
}

/// Maps any range, and gives its address too.
fn map_around(memory: &Memory, offset: u64, len: usize) -> io::Result<(Mapping, *mut u8)> {
    let lead = offset as usize % MAPPING_UNIT;
    let mapping = map(memory, offset - lead as u64, lead + len)?;
    let start = mapping.start.wrapping_add(lead);
    Ok((mapping, start))
}

/// A section has no holes, so the range is filled with zeros.
pub fn discard(memory: &Memory, offset: u64, len: u64) -> io::Result<()> {
    let (_mapping, start) = map_around(memory, offset, len as usize)?;
    // SAFETY: the range is mapped, and its users have gone.
    unsafe { start.write_bytes(0, len as usize) };
    Ok(())
}

/// Lets the system take the whole pages of a range whose contents no longer matter.
pub fn release(memory: &Memory, offset: u64, len: u64) -> io::Result<()> {
    let first = offset.next_multiple_of(PAGE as u64);
    let whole = (offset + len).saturating_sub(first) as usize / PAGE * PAGE;
    if whole > 0 {
        let (_mapping, start) = map_around(memory, first, whole)?;
        // SAFETY: the range is mapped, and its users have gone.
        unsafe { VirtualAlloc(start.cast(), whole, MEM_RESET, PAGE_READWRITE) };
    }
    Ok(())
}

/// The room to set aside for a chunk of `len` bytes. With few sizes, a vacant place soon fits again.
pub fn span(len: usize) -> usize {
    len.next_power_of_two()
}

/// Releases a chunk, and keeps its place, which stays committed, for [`reuse`].
pub fn recycle(memory: &Memory, position: u64, len: u64) -> io::Result<()> {
    let outcome = release(memory, position, len);
    lock(&memory.vacant).push((position, span(len as usize)));
    outcome
}

pub fn reuse(memory: &Memory, len: usize) -> Option<u64> {
    let mut vacant = lock(&memory.vacant);
    let index = vacant.iter().rposition(|&(_, room)| room == span(len))?;
    Some(vacant.swap_remove(index).0)
}

/// Ordinary dumps leave out mapped memory.
pub fn exclude_from_core_dumps(_: &Mapping) {}

/// Main memory and the paging files, in bytes.
pub fn total_memory() -> u64 {
    // SAFETY: the structure is plain data, and holds its own size.
    unsafe {
        let mut status: MEMORYSTATUSEX = std::mem::zeroed();
        status.dwLength = size_of_val(&status) as u32;
        if GlobalMemoryStatusEx(&mut status) == 0 { u64::MAX } else { status.ullTotalPageFile }
    }
}
