//! What can go wrong.

use std::fmt;
use std::ops::Range;

use crate::Operation;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a type could not be built or used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A size, bound or extent of the new type does not fit in an address.
    Overflow,
    /// This many elements of the type do not fit in the address space.
    CountOverflow(usize),
    /// A constructor's arguments are out of range or contradict each other.
    Argument(String),
    /// The type was used before [`commit`](crate::Datatype::commit).
    Uncommitted,
    /// The packed buffer is too small.
    PackedTooSmall {
        /// The bytes that the data takes.
        needed: usize,
        /// The bytes in the buffer.
        available: usize,
    },
    /// The type reaches outside the slice.
    OutOfBounds {
        /// The bytes that the type spans, from the start of the slice.
        span: Range<isize>,
        /// The bytes in the slice.
        available: usize,
    },
    /// The operation is not defined on the type.
    UndefinedOperation {
        /// The operation.
        operation: Operation,
        /// The type, in words.
        datatype: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overflow => {
                write!(f, "the datatype's size or extent overflows {} bits", isize::BITS)
            }
            Self::CountOverflow(count) => {
                write!(
                    f,
                    "the size or extent of {count} elements of the datatype overflows {} bits",
                    isize::BITS
                )
            }
            Self::Argument(cause) => f.write_str(cause),
            Self::Uncommitted => f.write_str("the datatype has not been committed"),
            Self::PackedTooSmall { needed, available } => {
                write!(
                    f,
                    "the packed data takes {needed} bytes, but the buffer has {available} left"
                )
            }
            Self::OutOfBounds { span, available } => {
                write!(f, "the datatype spans bytes {span:?}, but the slice has {available}")
            }
            Self::UndefinedOperation { operation, datatype } => {
                write!(f, "{} is not defined on {datatype}", operation.name())
            }
        }
    }
}

impl std::error::Error for Error {}

/// Returns [`Error::Argument`] with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::Error::Argument(format!($($message)*)));
        }
    };
}
pub(crate) use require;

/// Narrows the result of wide arithmetic to an address.
#[inline]
pub(crate) fn address(wide: impl TryInto<isize>) -> Result<isize> {
    wide.try_into().map_err(|_| Error::Overflow)
}

/// `a × b`, as an address.
#[inline]
pub(crate) fn product(a: impl TryInto<isize>, b: isize) -> Result<isize> {
    let Some(product) = address(a)?.checked_mul(b) else { return Err(Error::Overflow) };
    Ok(product)
}
