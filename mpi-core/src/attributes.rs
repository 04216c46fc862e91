//! Attributes: words that a program caches on a communicator, datatype or window.
//!
//! Copy and delete callbacks may call MPI, even on the same object, so none runs under a lock.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Result;

/// Identifies a [`Keyval`]. None is used twice in a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KeyId(pub u64);

type CopyFn<T> = dyn Fn(&T, KeyId, usize) -> Result<Option<usize>> + Send + Sync;
type DeleteFn<T> = dyn Fn(&T, KeyId, usize) -> Result<()> + Send + Sync;

/// A key for attributes on objects of type `T`. Attributes keep their key alive.
pub struct Keyval<T>(Arc<Key<T>>);

struct Key<T> {
    id: KeyId,
    copy: Box<CopyFn<T>>,
    delete: Box<DeleteFn<T>>,
}

impl<T> Keyval<T> {
    /// `copy` gives the value for a duplicate of the object, or `None` to leave it out.
    /// `delete` runs when a value is replaced or deleted, or its object is freed.
    pub fn new(
        copy: impl Fn(&T, KeyId, usize) -> Result<Option<usize>> + Send + Sync + 'static,
        delete: impl Fn(&T, KeyId, usize) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = KeyId(NEXT.fetch_add(1, Ordering::Relaxed));
        Self(Arc::new(Key { id, copy: Box::new(copy), delete: Box::new(delete) }))
    }

    /// The key's identity.
    pub fn id(&self) -> KeyId {
        self.0.id
    }
}

impl<T> Clone for Keyval<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

struct Entries<T> {
    /// By numbers that grow with each that is set.
    in_order: BTreeMap<u64, (Keyval<T>, usize)>,
    numbers: BTreeMap<KeyId, u64>,
}

impl<T> Entries<T> {
    fn get(&self, key: KeyId) -> Option<&(Keyval<T>, usize)> {
        self.in_order.get(self.numbers.get(&key)?)
    }

    fn insert(&mut self, key: Keyval<T>, value: usize) {
        let number = self.in_order.last_key_value().map_or(0, |(last, _)| last + 1);
        // Another thread, or a delete callback, may have set the key meanwhile.
        if let Some(earlier) = self.numbers.insert(key.id(), number) {
            self.in_order.remove(&earlier);
        }
        self.in_order.insert(number, (key, value));
    }

    fn remove(&mut self, key: KeyId) {
        if let Some(number) = self.numbers.remove(&key) {
            self.in_order.remove(&number);
        }
    }
}

/// The attributes of one object of type `T`, oldest first.
///
/// Dropping the set runs no callback: the owner calls [`clear`](Self::clear) when it is freed.
pub struct Attributes<T>(Mutex<Entries<T>>);

impl<T> Attributes<T> {
    /// An empty set.
    pub const fn new() -> Self {
        Self(Mutex::new(Entries { in_order: BTreeMap::new(), numbers: BTreeMap::new() }))
    }

    /// The value stored under `key`.
    pub fn get(&self, key: KeyId) -> Option<usize> {
        self.entries().get(key).map(|&(_, value)| value)
    }

    /// Stores `value`, after deleting the key's previous value.
    pub fn set(&self, owner: &T, key: &Keyval<T>, value: usize) -> Result<()> {
        self.delete(owner, key.id())?;
        self.entries().insert(key.clone(), value);
        Ok(())
    }

    /// Deletes the value under `key`, if there is one. It stays if its callback fails.
    pub fn delete(&self, owner: &T, key: KeyId) -> Result<()> {
        let entry = self.entries().get(key).cloned();
        if let Some((keyval, value)) = entry {
            (keyval.0.delete)(owner, key, value)?;
            self.entries().remove(key);
        }
        Ok(())
    }

    /// Deletes every attribute, newest first, and stops at a callback that fails.
    pub fn clear(&self, owner: &T) -> Result<()> {
        while let Some(key) = self.newest() {
            self.delete(owner, key)?;
        }
        Ok(())
    }

    /// Runs the copy callbacks, and adds what they give to `duplicate`, the set of a new object.
    /// After a failure, `duplicate` holds the values copied so far.
    pub fn copy_to(&self, owner: &T, duplicate: &Self) -> Result<()> {
        let entries = Vec::from_iter(self.entries().in_order.values().cloned());
        for (key, value) in entries {
            if let Some(copy) = (key.0.copy)(owner, key.id(), value)? {
                duplicate.entries().insert(key, copy);
            }
        }
        Ok(())
    }

    fn newest(&self) -> Option<KeyId> {
        self.entries().in_order.last_key_value().map(|(_, (key, _))| key.id())
    }

    fn entries(&self) -> MutexGuard<'_, Entries<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Default for Attributes<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Attributes<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.entries();
        formatter
            .debug_map()
            .entries(entries.in_order.values().map(|(key, value)| (key.id(), value)))
            .finish()
    }
}
