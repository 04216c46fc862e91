//! An operation bound to a datatype, as the collectives use it.

use mpi_datatype::Kernel;

use super::staging::UserReducer;
use super::{Kind, Op, Operation};
use crate::datatype::{Datatype, Element};
use crate::{Error, ErrorClass, Result};

/// Combines packed elements, at any alignment. It keeps its operation and its datatype alive.
pub struct Reducer(Flavor);

enum Flavor {
    Predefined(Kernel),
    User(Box<UserReducer>),
}

/// The kernel for a reduction.
#[inline]
pub(super) fn kernel(operation: Operation, datatype: &Datatype) -> Result<Kernel> {
    if let Operation::Replace | Operation::NoOp = operation {
        let problem = format_args!("{} is only for one-sided accumulation", operation.name());
        return Err(Error::new(ErrorClass::Op, problem));
    }
    Ok(operation.bind(datatype)?)
}

impl Op {
    /// Binds it to `datatype`, or fails if it is not defined on that. For a predefined operation,
    /// this is a table look-up.
    #[inline]
    pub fn reducer(&self, datatype: &Datatype) -> Result<Reducer> {
        Ok(Reducer(match &self.0 {
            Kind::Predefined(operation) => Flavor::Predefined(kernel(*operation, datatype)?),
            Kind::User(user) => Flavor::User(UserReducer::new(user, datatype)?),
        }))
    }

    /// Binds it to `T`. A predefined operation takes an array, or a struct whose numbers all have
    /// one type, number by number.
    #[inline(always)]
    pub fn reducer_for<T: Element>(&self) -> Result<Reducer> {
        let datatype = Datatype::of::<T>();
        let is_by_number = T::PREDEFINED.is_none() && self.as_predefined().is_some();
        self.reducer(is_by_number.then(|| datatype.sole_element()).flatten().unwrap_or(datatype))
    }
}

impl Reducer {
    /// The packed bytes of one element, or 1 if the type is empty.
    #[inline]
    pub fn element_size(&self) -> usize {
        match &self.0 {
            Flavor::Predefined(kernel) => kernel.size(),
            Flavor::User(user) => user.datatype.size().max(1),
        }
    }

    /// Whether the operands can change places.
    #[inline]
    pub fn commutative(&self) -> bool {
        match &self.0 {
            Flavor::Predefined(_) => true,
            Flavor::User(user) => user.op.commutative,
        }
    }

    /// Its operation, if that is predefined.
    #[inline]
    pub fn operation(&self) -> Option<Operation> {
        match &self.0 {
            Flavor::Predefined(kernel) => Some(kernel.operation()),
            Flavor::User(_) => None,
        }
    }

    /// Whether it runs a function of the program's, which may call MPI.
    #[inline]
    pub fn is_user_defined(&self) -> bool {
        matches!(self.0, Flavor::User(_))
    }

    /// Sets `right` to `left op right`.
    ///
    /// # Panics
    /// If the two differ in length.
    #[inline]
    pub fn combine(&self, left: &[u8], right: &mut [u8]) {
        assert!(left.len() == right.len(), "the operands differ in length");
        match &self.0 {
            // SAFETY: both have that length, and cannot overlap.
            Flavor::Predefined(kernel) => unsafe {
                let inout = right.as_mut_ptr();
                kernel.combine_bytes(left.as_ptr(), inout, inout, left.len())
            },
            Flavor::User(user) => user.combine(left, right),
        }
    }

    /// Sets `left` to `left op right`.
    ///
    /// # Panics
    /// If the two differ in length.
    #[inline]
    pub fn combine_onto_left(&self, left: &mut [u8], right: &[u8]) {
        assert!(left.len() == right.len(), "the operands differ in length");
        let Flavor::Predefined(kernel) = &self.0 else {
            return mpi_coll::combine_through_copy(
                left,
                right,
                self.element_size(),
                |left, right, out| self.combine_into(left, right, out),
            );
        };
        let inout = left.as_mut_ptr();
        // SAFETY: both have that length, and cannot overlap.
        unsafe { kernel.combine_bytes(inout, right.as_ptr(), inout, right.len()) }
    }

    /// Sets `out` to `left op right`.
    ///
    /// # Panics
    /// If the three differ in length.
    #[inline]
    pub fn combine_into(&self, left: &[u8], right: &[u8], out: &mut [u8]) {
        assert!(
            left.len() == out.len() && right.len() == out.len(),
            "the operands differ in length"
        );
        match &self.0 {
            // SAFETY: all have that length, and `out` overlaps neither operand.
            Flavor::Predefined(kernel) => unsafe {
                kernel.combine_bytes(left.as_ptr(), right.as_ptr(), out.as_mut_ptr(), out.len())
            },
            Flavor::User(user) => {
                out.copy_from_slice(right);
                user.combine(left, out);
            }
        }
    }
}
