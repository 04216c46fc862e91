//! A contiguous copy of an array section, for the buffers that no one datatype describes: those
//! that are reduced, or hold a block for each rank.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::slice;

use mpi_core::{Datatype, Error, ErrorClass, Predefined, Result, Staging};

use super::shape::Shape;

pub struct Stage {
    section: *mut u8,
    bytes: Datatype,
    /// The copy; then, if the operation may write to it, what it was filled with.
    memory: NonNull<u8>,
    layout: Layout,
    /// The size of the section's elements, if the operation may write to them.
    written_unit: Option<usize>,
}

// SAFETY: the memory is used only before and after the operation, which has it in between.
unsafe impl Send for Stage {}
// SAFETY: as above.
unsafe impl Sync for Stage {}

impl Stage {
    /// # Safety
    /// The section has this shape, which is not contiguous, and is there whenever this is filled
    /// or drained.
    pub unsafe fn new(
        section: *mut u8,
        shape: &Shape,
        written_unit: Option<usize>,
    ) -> Result<Self> {
        let bytes = shape.describe(1, shape.size(), Predefined::Byte.datatype())?;
        let no_memory = || Error::new(ErrorClass::NoMem, "no memory to copy the array section");
        let copies = 1 + usize::from(written_unit.is_some());
        let layout = Layout::from_size_align(shape.size() * copies, 16).map_err(|_| no_memory())?;
        // SAFETY: a section that is not contiguous is not empty.
        let memory = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(no_memory)?;
        Ok(Self { section, bytes, memory, layout, written_unit })
    }

    pub fn copy(&self) -> *mut u8 {
        self.memory.as_ptr()
    }

    fn fill(&self) {
        let size = self.bytes.size();
        // SAFETY: the section is there, and the memory has room for each copy.
        unsafe {
            self.bytes.pack_raw(self.section, 0, self.copy(), size);
            if self.written_unit.is_some() {
                self.copy().add(size).copy_from_nonoverlapping(self.copy(), size);
            }
        }
    }

    /// Writes back only the elements that changed: the others may be in use by now.
    fn drain(&self) {
        let (Some(unit), size) = (self.written_unit, self.bytes.size()) else { return };
        // SAFETY: both copies have been filled, and the operation has ended.
        let (now, before) = unsafe { slice::from_raw_parts(self.copy(), 2 * size) }.split_at(size);
        let has_changed = |&start: &usize| now[start..][..unit] != before[start..][..unit];
        let mut elements = (0..size).step_by(unit);
        while let Some(start) = elements.find(has_changed) {
            let end = elements.find(|start| !has_changed(start)).unwrap_or(size);
            // SAFETY: the section is there, and these bytes are among its own.
            unsafe {
                self.bytes.unpack_raw(self.section, start, now[start..].as_ptr(), end - start)
            };
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // SAFETY: it was allocated so.
        unsafe { alloc::dealloc(self.copy(), self.layout) };
    }
}

/// The stages of one call.
#[derive(Default)]
pub struct Stages(pub Vec<Stage>);

impl Staging for Stages {
    fn fill(&self) {
        self.0.iter().for_each(Stage::fill);
    }

    fn drain(&self) {
        self.0.iter().for_each(Stage::drain);
    }
}
