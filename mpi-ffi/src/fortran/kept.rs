//! Words that are kept for as long as an attribute or a key has their address.
//!
//! An attribute that Fortran sets is an integer, which C sees as a pointer to that integer. A key
//! that Fortran makes needs a place for its two callbacks and their state.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::objects::lock;

/// The words do not start where an allocation could, so a pointer that the program has freed but
/// left in an attribute is not mistaken for them.
#[repr(C, align(16))]
#[cfg_attr(abi = "standard", allow(dead_code, reason = "Fortran uses the other ABI"))]
struct Kept {
    holders: usize,
    words: [i64; 3],
}

static KEPT: Mutex<BTreeMap<usize, Box<Kept>>> = Mutex::new(BTreeMap::new());

/// The address of a copy of `words`, which lasts until its last holder has released it.
#[cfg(abi = "mpich")]
pub fn keep(words: [i64; 3], holders: usize) -> usize {
    let mut kept = Box::new(Kept { holders, words });
    let address = (&raw mut kept.words).expose_provenance();
    lock(&KEPT).insert(address, kept);
    address
}

/// What Fortran sees of an attribute's value.
#[cfg(abi = "mpich")]
pub fn integer(value: usize) -> i64 {
    lock(&KEPT).get(&value).map_or(value as i64, |kept| kept.words[0])
}

/// Adds a holder, if `value` is the address of kept words.
pub fn hold(value: usize) {
    if let Some(kept) = lock(&KEPT).get_mut(&value) {
        kept.holders += 1;
    }
}

/// Undoes [`hold`].
pub fn release(value: usize) {
    let mut all = lock(&KEPT);
    match all.get_mut(&value) {
        Some(kept) if kept.holders > 1 => kept.holders -= 1,
        _ => drop(all.remove(&value)),
    }
}
