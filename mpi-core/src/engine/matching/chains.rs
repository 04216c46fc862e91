//! A first-in, first-out queue for each envelope, all in one hash table.

use crate::engine::packet::Envelope;

const NONE: u32 = u32::MAX;
const LEAST_BUCKETS: usize = 256;

#[derive(Clone, Copy, Default)]
struct Link {
    key: Envelope,
    sequence: u64,
    previous: u32,
    next: u32,
}

#[derive(Clone, Copy)]
struct Bucket {
    first: u32,
    last: u32,
}

impl Bucket {
    const EMPTY: Self = Self { first: NONE, last: NONE };
}

/// Items are the indices of some other table.
pub struct Chains {
    buckets: Vec<Bucket>,
    links: Vec<Link>,
    len: usize,
    /// Leaves as many of a hash's top bits as number the buckets.
    shift: u32,
}

impl Default for Chains {
    fn default() -> Self {
        Self {
            buckets: vec![Bucket::EMPTY; LEAST_BUCKETS],
            links: Vec::new(),
            len: 0,
            shift: 64 - LEAST_BUCKETS.ilog2(),
        }
    }
}

impl Chains {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Counts an item that is not there.
    pub fn seem_occupied(&mut self) {
        self.len += 1;
    }

    /// Neighbouring tags get neighbouring buckets, which spares the cache.
    #[inline(always)]
    fn bucket(&self, key: Envelope) -> usize {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let rest = u64::from(key.source) << 19 ^ u64::from(key.tag >> 6);
        let mixed = ((key.context.rotate_left(37) ^ rest).wrapping_mul(ODD) >> self.shift) as usize;
        mixed.wrapping_add(key.tag as usize) & (self.buckets.len() - 1)
    }

    #[inline(always)]
    pub fn push(&mut self, item: u32, key: Envelope, sequence: u64) {
        self.len += 1;
        if item as usize >= self.links.len() || self.len > self.buckets.len() {
            self.grow(item);
        }
        self.append(item, key, sequence);
    }

    #[inline(always)]
    fn append(&mut self, item: u32, key: Envelope, sequence: u64) {
        let bucket = self.bucket(key);
        let bucket = &mut self.buckets[bucket];
        let previous = std::mem::replace(&mut bucket.last, item);
        match self.links.get_mut(previous as usize) {
            Some(link) => link.next = item,
            None => bucket.first = item,
        }
        self.links[item as usize] = Link { key, sequence, previous, next: NONE };
    }

    #[cold]
    fn grow(&mut self, item: u32) {
        self.links.resize(self.links.len().max(item as usize + 1), Link::default());
        if self.len > self.buckets.len() {
            self.shift -= 1;
            let larger = vec![Bucket::EMPTY; 2 * self.buckets.len()];
            for Bucket { first: mut item, .. } in std::mem::replace(&mut self.buckets, larger) {
                while let Some(&link) = self.links.get(item as usize) {
                    self.append(item, link.key, link.sequence);
                    item = link.next;
                }
            }
        }
    }

    /// The items under `key`, oldest first.
    #[inline(always)]
    pub fn items(&self, key: Envelope) -> impl Iterator<Item = u32> {
        let mut next = self.buckets[self.bucket(key)].first;
        std::iter::from_fn(move || {
            loop {
                let link = self.links.get(next as usize)?;
                let item = std::mem::replace(&mut next, link.next);
                if link.key == key {
                    return Some(item);
                }
            }
        })
    }

    /// Removes the oldest item under `key`.
    #[inline(always)]
    pub fn pop(&mut self, key: Envelope) -> Option<u32> {
        let bucket = self.bucket(key);
        let mut item = self.buckets[bucket].first;
        loop {
            let link = self.links.get(item as usize)?;
            if link.key == key {
                self.unlink(bucket, link.previous, link.next);
                return Some(item);
            }
            item = link.next;
        }
    }

    #[inline(always)]
    pub fn key(&self, item: u32) -> Envelope {
        self.links[item as usize].key
    }

    pub fn sequence(&self, item: u32) -> u64 {
        self.links[item as usize].sequence
    }

    #[inline(always)]
    pub fn remove(&mut self, item: u32) {
        let Link { key, previous, next, .. } = self.links[item as usize];
        self.unlink(self.bucket(key), previous, next);
    }

    #[inline(always)]
    fn unlink(&mut self, bucket: usize, previous: u32, next: u32) {
        self.len -= 1;
        let bucket = &mut self.buckets[bucket];
        match self.links.get_mut(previous as usize) {
            Some(link) => link.next = next,
            None => bucket.first = next,
        }
        match self.links.get_mut(next as usize) {
            Some(link) => link.previous = previous,
            None => bucket.last = previous,
        }
    }
}
