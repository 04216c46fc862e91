//! Reduction operations, predefined and the program's own.

mod reducer;
mod staging;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

pub use mpi_datatype::Operation;
pub use reducer::Reducer;

use crate::datatype::{Datatype, Element};
use crate::{Error, ErrorClass, Result};

/// A reduction operation. Clones share a program's function, which lives as long as any of them.
#[derive(Clone)]
pub struct Op(Kind);

#[derive(Clone)]
enum Kind {
    Predefined(Operation),
    User(Arc<UserOp>),
}

/// Sets `inout[i] = input[i] op inout[i]`, given `(input, inout, count, datatype)`. Both buffers
/// are laid out as the datatype says.
type UserFunction = dyn Fn(*const u8, *mut u8, usize, &Datatype) + Send + Sync;

struct UserOp {
    function: Box<UserFunction>,
    commutative: bool,
    /// The only type that the function takes, if it was written for one.
    only: Option<&'static Datatype>,
    /// The alignment that it needs, beyond that of the datatype.
    alignment: usize,
}

impl UserOp {
    fn check(&self, datatype: &Datatype) -> Result<()> {
        match self.only {
            Some(only) if only != datatype => Err(Error::new(
                ErrorClass::Op,
                format_args!("the operation was written for another type than {datatype:?}"),
            )),
            _ => Ok(()),
        }
    }
}

macro_rules! predefined {
    ($($constant:ident $operation:ident),*) => {
        impl Op {
            $(
                #[doc = concat!("`MPI_", stringify!($constant), "`")]
                pub const $constant: Self = Self(Kind::Predefined(Operation::$operation));
            )*

            /// A predefined operation.
            #[inline]
            pub fn predefined(operation: Operation) -> &'static Self {
                static ALL: [Op; Operation::COUNT] = [$(Op::$constant),*];
                &ALL[operation as usize]
            }
        }
    };
}

predefined!(
    MAX Max, MIN Min, SUM Sum, PROD Prod, LAND Land, BAND Band, LOR Lor, BOR Bor, LXOR Lxor, BXOR Bxor,
    MINLOC Minloc, MAXLOC Maxloc, REPLACE Replace, NO_OP NoOp
);

impl Op {
    /// An associative operation on `T`. `function` sets `inout[i]` to `input[i] op inout[i]`.
    /// Unless it is `commutative`, `input` always comes from the lower ranks. If `function` panics
    /// in a collective operation, the job ends.
    pub fn new<T: Element>(
        commutative: bool,
        function: impl Fn(&[T], &mut [T]) + Send + Sync + 'static,
    ) -> Self {
        let function = move |input: *const u8, inout: *mut u8, count: usize, _: &Datatype| {
            use std::slice::{from_raw_parts, from_raw_parts_mut};
            // SAFETY: with `only` and `alignment` set, it gets separate, aligned arrays of `T`.
            let (input, inout) = unsafe {
                (from_raw_parts(input.cast(), count), from_raw_parts_mut(inout.cast(), count))
            };
            function(input, inout);
        };
        let (only, alignment) = (Some(Datatype::of::<T>()), align_of::<T>());
        Self(Kind::User(Arc::new(UserOp {
            function: Box::new(function),
            commutative,
            only,
            alignment,
        })))
    }

    /// An operation on any datatype, as C defines one. `function` gets `(input, inout, count,
    /// datatype)`, with both buffers laid out as the datatype says, and a count of at least 1.
    pub fn untyped(
        commutative: bool,
        function: impl Fn(*const u8, *mut u8, usize, &Datatype) + Send + Sync + 'static,
    ) -> Self {
        Self(Kind::User(Arc::new(UserOp {
            function: Box::new(function),
            commutative,
            only: None,
            alignment: 1,
        })))
    }

    /// Which predefined operation it is, if any.
    #[inline]
    pub fn as_predefined(&self) -> Option<Operation> {
        match self.0 {
            Kind::Predefined(operation) => Some(operation),
            Kind::User(_) => None,
        }
    }

    /// Whether its operands can change places.
    #[inline]
    pub fn is_commutative(&self) -> bool {
        match &self.0 {
            Kind::Predefined(operation) => operation.is_commutative(),
            Kind::User(user) => user.commutative,
        }
    }

    /// Sets `inout[i]` to `input[i] op inout[i]`.
    pub fn reduce_local<T: Element>(&self, input: &[T], inout: &mut [T]) -> Result<()> {
        let (given, wanted) = (input.len(), inout.len());
        if given != wanted {
            return Err(Error::new(
                ErrorClass::Count,
                format_args!("the operands have {given} and {wanted} elements"),
            ));
        }
        // SAFETY: both are aligned arrays of that many `T`, and cannot overlap.
        unsafe {
            self.reduce_local_raw(
                input.as_ptr().cast(),
                inout.as_mut_ptr().cast(),
                given,
                Datatype::of::<T>(),
            )
        }
    }

    /// [`reduce_local`](Self::reduce_local), on `count` elements of `datatype`.
    ///
    /// # Safety
    /// Both buffers hold that many elements, aligned as the operation needs, and do not overlap.
    pub unsafe fn reduce_local_raw(
        &self,
        input: *const u8,
        inout: *mut u8,
        count: usize,
        datatype: &Datatype,
    ) -> Result<()> {
        let size = datatype.packed_size(count)?;
        match &self.0 {
            Kind::User(user) => {
                user.check(datatype)?;
                if count > 0 {
                    (user.function)(input, inout, count, datatype);
                }
            }
            Kind::Predefined(operation) => {
                let kernel = reducer::kernel(*operation, datatype)?;
                // SAFETY: the caller's promise. Without padding, the elements are already packed.
                unsafe {
                    match datatype.as_run(count) {
                        Some(_) => kernel.accumulate(input, inout, count),
                        None => staging::accumulate_padded(kernel, input, inout, size, datatype),
                    }
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .write_str(self.as_predefined().map_or("a user-defined operation", Operation::name))
    }
}
