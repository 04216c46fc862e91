//! The predefined types that have no names.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::{Constructor, Datatype};

/// The process's one instance of a Fortran kind. A program cannot free these, and may ask for one
/// any number of times. Any other type is returned as it is.
pub fn unnamed_predefined(datatype: Datatype) -> Datatype {
    type Key = (&'static str, Option<i32>, Option<i32>);
    static KNOWN: Mutex<BTreeMap<Key, Datatype>> = Mutex::new(BTreeMap::new());
    let key = match *datatype.constructor() {
        Constructor::FortranReal { precision, range } => ("real", precision, range),
        Constructor::FortranComplex { precision, range } => ("complex", precision, range),
        Constructor::FortranInteger { range } => ("integer", None, Some(range)),
        _ => return datatype,
    };
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(datatype).clone()
}
