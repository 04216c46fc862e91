//! Arguments that are an `int` in C, and may not be negative.

use super::prelude::*;

pub fn unsigned(value: c_int, class: ErrorClass, name: &str) -> Result<u32> {
    u32::try_from(value)
        .map_err(|_| Error::new(class, format_args!("`{name}` is negative ({value})")))
}

/// The argument `name`, which is the length of an array or a string.
pub fn length(value: c_int, name: &str) -> Result<usize> {
    unsigned(value, ErrorClass::Arg, name).map(|length| length as usize)
}

pub fn rank_named(rank: c_int, name: &str) -> Result<u32> {
    unsigned(rank, ErrorClass::Rank, name)
}
