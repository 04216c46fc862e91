//! The objects behind one kind of handle.
//!
//! A handle has 4 bits of kind, 4 of generation and 24 of index. Its slot holds the whole handle,
//! so one comparison rejects the stale, the wrong kind and garbage. Slots never move and are never
//! unmapped, so a lookup takes no lock.

use std::alloc::{Layout, alloc_zeroed};
use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use mpi_core::{Error, ErrorClass, Result};

use super::lock;

const CHUNK: usize = 1 << 12;
const INDICES: usize = 1 << 24;
const GENERATION: u32 = 0x0f00_0000;
/// How many slots rest before one is reused. With the generation, a stale handle is recognized for
/// the next thousand frees at least.
const RESTING: usize = 64;

/// The top bits of a handle. Of MPICH's predefined handles, only some datatypes have one of these.
#[derive(Clone, Copy)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Kind {
    Comm = 0x7,
    File = 0x8,
    Datatype = 0x9,
    Group = 0xa,
    Op = 0xb,
    Info = 0xc,
    ErrorHandler = 0xd,
    Window = 0xe,
    Session = 0xf,
}

#[repr(C)]
struct Slot<T> {
    /// Zero while vacant.
    handle: AtomicU32,
    value: UnsafeCell<MaybeUninit<T>>,
}

struct Vacancies {
    /// The last handles of slots that were vacated, oldest first.
    freed: VecDeque<u32>,
    /// How many slots have ever been taken.
    used: usize,
}

/// Objects of type `T`, by handle.
pub struct Table<T> {
    chunks: [AtomicPtr<Slot<T>>; INDICES / CHUNK],
    vacancies: Mutex<Vacancies>,
    kind: Kind,
    shared: PhantomData<std::sync::Arc<T>>,
}

impl<T> Table<T> {
    /// An empty table, to be kept in a `static`.
    pub const fn new(kind: Kind) -> Self {
        Self {
            chunks: [const { AtomicPtr::new(null_mut()) }; INDICES / CHUNK],
            vacancies: Mutex::new(Vacancies { freed: VecDeque::new(), used: 0 }),
            kind,
            shared: PhantomData,
        }
    }

    /// The object of a live handle.
    #[inline(always)]
    pub fn get(&self, handle: u64) -> Option<&T> {
        let slot = self.slot(handle as usize)?;
        let live = u64::from(slot.handle.load(Ordering::Acquire)) == handle;
        // SAFETY: the handle is stored after the value, and `remove`'s caller ends its borrows.
        live.then(|| unsafe { (*slot.value.get()).assume_init_ref() })
    }

    /// Stores `value`, and returns its handle.
    pub fn insert(&self, value: T) -> Result<u32> {
        let handle = self.vacancy()?;
        let slot = self.slot(handle as usize).expect("a vacancy has a chunk");
        // SAFETY: the slot is vacant, and no other thread was given it.
        unsafe { (*slot.value.get()).write(value) };
        slot.handle.store(handle, Ordering::Release);
        if mpi_core::explain::is_checking() {
            crate::explain::note_made(handle, self.kind);
        }
        Ok(handle)
    }

    /// Takes out the object of a live handle.
    ///
    /// # Safety
    /// No reference to the object is in use.
    pub unsafe fn remove(&self, handle: u32) -> Option<T> {
        let slot = self.slot(handle as usize)?;
        let mut vacancies = lock(&self.vacancies);
        (slot.handle.load(Ordering::Acquire) == handle)
            .then(|| slot.handle.store(0, Ordering::Relaxed))?;
        // SAFETY: the slot was live, and the lock lets only one thread find it so.
        let value = unsafe { (*slot.value.get()).assume_init_read() };
        vacancies.freed.push_back(handle);
        if mpi_core::explain::is_checking() {
            crate::explain::note_freed(handle);
        }
        Some(value)
    }

    /// The handle of an object that lies in this table.
    pub fn handle_of(&self, object: &T) -> Option<u32> {
        let address = std::ptr::from_ref(object).addr();
        let mut chunks = self
            .chunks
            .iter()
            .map_while(|chunk| std::ptr::NonNull::new(chunk.load(Ordering::Acquire)))
            .enumerate();
        let index = chunks.find_map(|(number, chunk)| {
            let offset = address.wrapping_sub(chunk.addr().get()) / size_of::<Slot<T>>();
            (offset < CHUNK).then(|| number * CHUNK + offset)
        })?;
        Some(self.slot(index)?.handle.load(Ordering::Relaxed))
    }

    /// The first live object that passes `test`, and its handle. It visits every slot.
    pub fn find(&self, test: impl Fn(&T) -> bool) -> Option<(u32, &T)> {
        // The lock keeps other threads from freeing what `test` is looking at.
        let vacancies = lock(&self.vacancies);
        (1..vacancies.used).find_map(|index| {
            let handle = self.slot(index)?.handle.load(Ordering::Relaxed);
            self.get(handle.into()).filter(|object| test(object)).map(|object| (handle, object))
        })
    }

    #[inline(always)]
    fn slot(&self, handle: usize) -> Option<&Slot<T>> {
        let chunk = self.chunks[handle % INDICES / CHUNK].load(Ordering::Acquire);
        // SAFETY: a chunk has `CHUNK` slots, is valid as zeros, and is never freed.
        (!chunk.is_null()).then(|| unsafe { &*chunk.add(handle % CHUNK) })
    }

    /// Reserves a slot, and returns the handle that it will have.
    fn vacancy(&self) -> Result<u32> {
        let mut vacancies = lock(&self.vacancies);
        if (vacancies.freed.len() > RESTING || vacancies.used == INDICES)
            && let Some(old) = vacancies.freed.pop_front()
        {
            return Ok(old & !GENERATION | (old + INDICES as u32) & GENERATION);
        }
        if vacancies.used == INDICES {
            let problem = format_args!("all {INDICES} handles of this kind are in use");
            return Err(Error::new(ErrorClass::NoMem, problem));
        }
        if vacancies.used.is_multiple_of(CHUNK) {
            // SAFETY: the layout is not empty.
            let chunk =
                unsafe { alloc_zeroed(Layout::new::<[Slot<T>; CHUNK]>()) }.cast::<Slot<T>>();
            if chunk.is_null() {
                return Err(Error::new(ErrorClass::NoMem, "no memory for more handles"));
            }
            let number = vacancies.used / CHUNK;
            if number == 0 {
                // Slot 0 stays unused, with a handle that cannot lead to it: vacant, it would match 0.
                // SAFETY: the chunk is ours alone, and valid as zeros.
                unsafe { (*chunk).handle = AtomicU32::new(1) };
                vacancies.used = 1;
            }
            self.chunks[number].store(chunk, Ordering::Release);
        }
        vacancies.used += 1;
        Ok((self.kind as u32) << 28 | (vacancies.used - 1) as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_and_foreign_handles_are_rejected() {
        static TABLE: Table<usize> = Table::new(Kind::Comm);
        assert_eq!(TABLE.get(0), None);
        let first = TABLE.insert(7).unwrap();
        for wrong in [0, 1, u64::from(first) | 1 << 32, u64::from(first) ^ 1 << 28, u64::MAX] {
            assert_eq!(TABLE.get(wrong), None, "{wrong:#x}");
        }
        // SAFETY: no reference is kept, here or below.
        let remove = |handle| unsafe { TABLE.remove(handle) };
        assert_eq!((remove(first), remove(first)), (Some(7), None));
        for value in 0..1000 {
            let handle = TABLE.insert(value).unwrap();
            assert_eq!(TABLE.get(first.into()), None);
            assert_eq!(remove(handle), Some(value));
        }
        assert!(lock(&TABLE.vacancies).used <= RESTING + 2, "slots are reused");
    }

    #[test]
    fn threads_fill_many_chunks_at_once() {
        static TABLE: Table<(usize, usize)> = Table::new(Kind::Op);
        std::thread::scope(|scope| {
            for thread in 0..4 {
                scope.spawn(move || {
                    let insert = |item| TABLE.insert((thread, item)).unwrap();
                    let handles: Vec<_> = (0..2 * CHUNK).map(insert).collect();
                    for (item, &handle) in handles.iter().enumerate() {
                        let object = TABLE.get(handle.into()).unwrap();
                        assert_eq!(
                            (*object, TABLE.handle_of(object)),
                            ((thread, item), Some(handle))
                        );
                    }
                });
            }
        });
        assert_eq!(TABLE.handle_of(&(0, 0)), None);
        assert_eq!(TABLE.find(|object| *object == (3, 5)).map(|(_, object)| *object), Some((3, 5)));
    }
}
