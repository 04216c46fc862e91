//! Memory that one member allocates and any other can map.

mod extents;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, Zeroable};

use crate::layout::MAPPING_UNIT;
use crate::os::{self, Mapping};
use crate::segment::Segment;
use extents::Extents;

/// Blocks never share a cache line.
const GRANULE: usize = 64;
const LEAST_CHUNK: usize = 4 << 20;
/// An empty chunk up to this size is kept, so that a loop of allocate and free makes no system call.
const LARGEST_SPARE: usize = 64 << 20;
/// How many of other members' chunks stay mapped although no view uses them.
const IDLE_MAPPINGS: usize = 256;

/// Names a place in the heap, in a form that means the same to every member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Location {
    chunk: u64,
    chunk_len: u64,
    offset: u64,
}

impl Location {
    pub(crate) fn advanced(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as u64, ..self }
    }
}

struct Chunk {
    mapping: Mapping,
    position: u64,
}

impl Chunk {
    fn addresses(&self) -> Range<usize> {
        let start = self.mapping.as_ptr().addr();
        start..start + self.mapping.len()
    }

    fn locate(&self, address: usize) -> Location {
        let offset = (address - self.addresses().start) as u64;
        Location { chunk: self.position, chunk_len: self.mapping.len() as u64, offset }
    }
}

#[derive(Default)]
struct State {
    /// This member's chunks, by address.
    chunks: BTreeMap<usize, Chunk>,
    free: Extents,
    /// The chunk that last became empty.
    spare: Option<usize>,
    /// The chunks that were viewed, by position in the segment.
    viewed: BTreeMap<u64, Arc<Mapping>>,
    prune_at: usize,
}

impl State {
    fn chunk_at(&self, address: usize) -> Option<&Chunk> {
        let (_, chunk) = self.chunks.range(..=address).next_back()?;
        chunk.addresses().contains(&address).then_some(chunk)
    }
}

struct Shared {
    segment: Segment,
    state: Mutex<State>,
}

/// One member's allocator of shared memory.
#[derive(Clone)]
pub struct Heap(Arc<Shared>);

impl Heap {
    pub(crate) fn new(segment: Segment) -> Self {
        Self(Arc::new(Shared { segment, state: Mutex::default() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Allocates `len` bytes at a multiple of `align`. They hold whatever was there before.
    pub fn allocate(&self, len: usize, align: usize) -> io::Result<Block> {
        if !align.is_power_of_two() {
            let cause = format!("the alignment {align} is not a power of two");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let worst_case = len.saturating_add(align);
        if worst_case > LEAST_CHUNK && worst_case as u64 > os::total_memory() {
            let cause = format!("{len} bytes are more than this host or container has");
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, cause));
        }
        let (size, align) = (len.max(1).next_multiple_of(GRANULE), align.max(GRANULE));
        let padded = size + align - GRANULE;
        let mut state = self.state();
        loop {
            if let Some(address) = state.free.take(size, align, padded) {
                let chunk = state.chunk_at(address).expect("free space lies in a chunk");
                let start = chunk.mapping.as_mut_ptr().with_addr(address);
                return Ok(Block {
                    heap: self.clone(),
                    start,
                    size,
                    location: chunk.locate(address),
                });
            }
            let chunk = self.new_chunk(padded.max(LEAST_CHUNK).next_multiple_of(MAPPING_UNIT))?;
            state.free.give(chunk.addresses(), chunk.addresses());
            state.chunks.insert(chunk.addresses().start, chunk);
        }
    }

    fn new_chunk(&self, len: usize) -> io::Result<Chunk> {
        let position = self.0.segment.extend_heap(len)?;
        Ok(Chunk { mapping: os::map(self.0.segment.heap_file(), position, len)?, position })
    }

    fn free(&self, block: Range<usize>) {
        let mut state = self.state();
        let chunk = state.chunk_at(block.start).expect("a block lies in a chunk").addresses();
        if state.free.give(block, chunk.clone()) != chunk {
            return;
        }
        let surplus = match chunk.len() {
            ..=LARGEST_SPARE => state.spare.replace(chunk.start).filter(|&old| old != chunk.start),
            _ => Some(chunk.start),
        };
        if let Some(start) = surplus {
            self.release_if_empty(&mut state, start);
        }
    }

    fn release_if_empty(&self, state: &mut State, start: usize) {
        let chunk = state.chunks[&start].addresses();
        match state.free.remove(start) {
            Some(end) if end == chunk.end => {
                let Chunk { position, .. } = state.chunks.remove(&start).expect("just seen");
                // If this fails, the pages go when the segment does.
                let _ = os::recycle(self.0.segment.heap_file(), position, chunk.len() as u64);
            }
            Some(end) => drop(state.free.give(start..end, chunk)),
            None => {}
        }
    }

    /// Where a range lies, if it is all in this member's part of the heap.
    pub fn locate(&self, start: *const u8, len: usize) -> Option<Location> {
        let state = self.state();
        let chunk = state.chunk_at(start.addr())?;
        (len <= chunk.addresses().end - start.addr()).then(|| chunk.locate(start.addr()))
    }

    /// Maps a place that any member allocated. Mappings are kept, so this is cheap when repeated.
    pub fn view(&self, location: Location) -> io::Result<View> {
        let mut state = self.state();
        let mapping = match state.viewed.get(&location.chunk) {
            // A longer chunk may have taken the place of the one that was viewed.
            Some(mapping) if mapping.len() as u64 >= location.chunk_len => mapping.clone(),
            _ => {
                if state.viewed.len() >= state.prune_at {
                    state.viewed.retain(|_, mapping| Arc::strong_count(mapping) > 1);
                    state.prune_at = 2 * state.viewed.len() + IDLE_MAPPINGS;
                }
                let len = location.chunk_len as usize;
                let mapping = Arc::new(os::map(self.0.segment.heap_file(), location.chunk, len)?);
                state.viewed.insert(location.chunk, mapping.clone());
                mapping
            }
        };
        Ok(View { mapping, offset: location.offset as usize })
    }
}

/// An allocation, which is freed on drop.
pub struct Block {
    heap: Heap,
    start: *mut u8,
    size: usize,
    location: Location,
}

// SAFETY: it gives out only a raw pointer, and the heap is behind a lock.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// The first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    /// Whether it would do for an allocation of `len` bytes at a multiple of `align`, with little
    /// to spare.
    #[inline]
    pub fn suits(&self, len: usize, align: usize) -> bool {
        self.size.checked_sub(len).is_some_and(|spare| spare < GRANULE + len / 4)
            && self.start.addr() & (align - 1) == 0
    }

    /// Whether it keeps no more than a few megabytes from being given back to the system.
    #[inline]
    pub fn is_light(&self) -> bool {
        self.location.chunk_len <= LEAST_CHUNK as u64
    }

    /// What another member passes to [`Heap::view`].
    pub fn location(&self) -> Location {
        self.location
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.heap.free(self.start.addr()..self.start.addr() + self.size);
    }
}

/// A block as another member sees it. It stays mapped after the block is freed, but means nothing.
pub struct View {
    mapping: Arc<Mapping>,
    offset: usize,
}

impl View {
    #[cfg(not(loom))]
    pub(crate) fn region(self, len: usize) -> crate::region::Region {
        crate::region::Region::shared(self.mapping).part(self.offset, len)
    }

    /// The byte that the location names.
    pub fn as_ptr(&self) -> *mut u8 {
        self.mapping.as_mut_ptr().wrapping_add(self.offset)
    }
}
