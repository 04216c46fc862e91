//! What an accumulate does to each element.

use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use mpi_datatype::{Constructor, Kernel};

use crate::{Datatype, Error, ErrorClass, Op, Operation, Predefined, Result};

/// The longest type that can be compared and swapped.
pub const LONGEST_SWAP: usize = 16;
/// In a code, in place of an operation.
const SWAP: u8 = u8::MAX;
/// In a code, in place of the index of a pair that has no name.
const NO_INDEX: u8 = u8::MAX;

#[derive(Clone, Copy)]
pub struct Rule {
    /// For a swap, that of `MPI_REPLACE`.
    kernel: Kernel,
    /// The operation, the type and its index, as they travel.
    pub code: [u8; 3],
    is_integer_sum: bool,
}

impl Rule {
    #[inline]
    pub fn new(op: &Op, datatype: &Datatype) -> Result<Self> {
        Self::of_named(op, datatype).map_or_else(|| Self::of_any(op, datatype), Ok)
    }

    /// The rule, if both are predefined and go together.
    #[inline(always)]
    pub fn of_named(op: &Op, datatype: &Datatype) -> Option<Self> {
        Self::of_predefined(op.as_predefined()?, datatype.as_predefined()?)
    }

    #[inline(always)]
    fn of_predefined(operation: Operation, element: Predefined) -> Option<Self> {
        Some(Self {
            kernel: operation.kernel(element)?,
            code: [operation as u8, element as u8, NO_INDEX],
            is_integer_sum: operation == Operation::Sum && element.is_integer(),
        })
    }

    #[inline(never)]
    fn of_any(op: &Op, datatype: &Datatype) -> Result<Self> {
        let Some(operation) = op.as_predefined() else {
            return Err(Error::new(ErrorClass::Op, "only predefined operations can accumulate"));
        };
        if datatype.size() == 0 {
            return Self::new(&Op::NO_OP, Predefined::Byte.datatype());
        }
        let element = datatype.sole_element().ok_or_else(|| {
            let problem = "the target's datatype is not built from a single predefined one";
            Error::new(ErrorClass::Type, problem)
        })?;
        let kernel = operation.bind(element)?;
        let &Constructor::ValueIndex { value, index } = element.constructor() else {
            return Self::new(op, element);
        };
        Ok(Self {
            kernel,
            code: [operation as u8, value as u8, index as u8],
            is_integer_sum: false,
        })
    }

    /// Compare and swap. Its operand is the new value, followed by the expected one.
    #[inline]
    pub fn swap(datatype: &Datatype) -> Result<Self> {
        let element = match datatype.is_unnamed_predefined() {
            true => datatype.sole_element().and_then(Datatype::as_predefined),
            false => datatype.as_predefined(),
        };
        let element = element.filter(|element| element.is_discrete()).ok_or_else(|| {
            let problem = format_args!(
                "only integers, logicals and bytes can be compared and swapped, not {datatype:?}"
            );
            Error::new(ErrorClass::Type, problem)
        })?;
        let replace =
            Self::of_predefined(Operation::Replace, element).expect("any type can be replaced");
        Ok(Self { code: [SWAP, element as u8, NO_INDEX], ..replace })
    }

    pub fn decode([operation, value, index]: [u8; 3]) -> Option<Self> {
        let predefined = |number| Predefined::ALL.get(usize::from(number)).copied();
        let value = predefined(value)?;
        if operation == SWAP {
            return Self::swap(value.datatype()).ok();
        }
        let operation = *Operation::ALL.get(usize::from(operation))?;
        if index == NO_INDEX {
            return Self::of_predefined(operation, value);
        }
        let pair = Datatype::new(Constructor::ValueIndex { value, index: predefined(index)? });
        Self::of_any(Op::predefined(operation), &pair.ok()?).ok()
    }

    /// The packed bytes of one element.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.kernel.size()
    }

    #[inline(always)]
    pub fn is_swap(&self) -> bool {
        self.code[0] == SWAP
    }

    #[inline(always)]
    pub fn only_reads(&self) -> bool {
        self.code[0] == Operation::NoOp as u8
    }

    /// The length of the operand for `len` bytes at the target.
    #[inline(always)]
    pub fn operand_len(&self, len: usize) -> usize {
        if self.only_reads() { 0 } else { len << u8::from(self.is_swap()) }
    }

    /// Whether one atomic instruction can apply it to these bytes.
    #[inline(always)]
    pub fn fits_instruction(&self, place: *const u8, len: usize) -> bool {
        len == self.size() && matches!(len, 1 | 2 | 4 | 8) && place.addr() & (len - 1) == 0
    }

    /// Applies it to packed elements, of which a swap takes one.
    #[inline(always)]
    pub fn apply(&self, operand: &[u8], elements: &mut [u8]) {
        if self.is_swap() {
            let (new, expected) = operand.split_at(elements.len());
            if elements == expected {
                elements.copy_from_slice(new);
            }
        } else if !self.only_reads() {
            let (operand, len) = (&operand[..elements.len()], elements.len());
            let inout = elements.as_mut_ptr();
            // SAFETY: both are that long, and cannot overlap.
            unsafe { self.kernel.combine_bytes(operand.as_ptr(), inout, inout, len) };
        }
    }

    /// Applies it to one element atomically, and stores the old value unless `result` is null.
    ///
    /// # Safety
    /// It [fits](Self::fits_instruction) `place`, and the other two are valid for their lengths.
    #[inline(always)]
    pub unsafe fn apply_atomically(&self, place: *mut u8, operand: *const u8, result: *mut u8) {
        macro_rules! on {
            ($atomic:ty, $word:ty) => {{
                let (cell, operand) = (<$atomic>::from_ptr(place.cast()), operand.cast::<$word>());
                let (Ok(old) | Err(old)) = if self.is_integer_sum {
                    Ok(cell.fetch_add(operand.read_unaligned(), AcqRel))
                } else if self.only_reads() {
                    Ok(cell.load(Acquire))
                } else if self.is_swap() {
                    let (new, expected) =
                        (operand.read_unaligned(), operand.add(1).read_unaligned());
                    cell.compare_exchange(expected, new, AcqRel, Acquire)
                } else {
                    cell.fetch_update(AcqRel, Acquire, |mut value| {
                        self.kernel.accumulate(operand.cast(), (&raw mut value).cast(), 1);
                        Some(value)
                    })
                };
                if !result.is_null() {
                    result.cast::<$word>().write_unaligned(old);
                }
            }};
        }
        // SAFETY: the caller's promise.
        unsafe {
            match self.size() {
                8 => on!(AtomicU64, u64),
                4 => on!(AtomicU32, u32),
                2 => on!(AtomicU16, u16),
                _ => on!(AtomicU8, u8),
            }
        }
    }
}
