//! The predefined reductions.

mod loops;
#[cfg(target_arch = "aarch64")]
mod neon;
mod numbers;
mod operators;
#[cfg(target_arch = "x86_64")]
mod realign;
mod table;
mod wide;

use std::sync::LazyLock;

use crate::predefined::Number;
use crate::{Constructor, Datatype, Element, Error, Isa, Predefined, Result};

macro_rules! operations {
    ($($variant:ident = $name:literal,)*) => {
        /// A predefined reduction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Operation {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Operation {
            /// How many operations there are.
            pub const COUNT: usize = [$($name),*].len();

            /// Every operation, so that `ALL[o as usize] == o`.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$variant),*];

            /// Its name in C, such as `"MPI_SUM"`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

operations! {
    Max = "MPI_MAX",
    Min = "MPI_MIN",
    Sum = "MPI_SUM",
    Prod = "MPI_PROD",
    Land = "MPI_LAND",
    Band = "MPI_BAND",
    Lor = "MPI_LOR",
    Bor = "MPI_BOR",
    Lxor = "MPI_LXOR",
    Bxor = "MPI_BXOR",
    Minloc = "MPI_MINLOC",
    Maxloc = "MPI_MAXLOC",
    Replace = "MPI_REPLACE",
    NoOp = "MPI_NO_OP",
}

/// `out = left op right` over `len` packed bytes: `(left, right, out, len, pair)`. Only the loop
/// for pairs without a name reads the last, which holds their value and index.
type Loop = unsafe fn(*const u8, *const u8, *mut u8, usize, (Number, Number));

/// One operation on one type. It works on packed elements, so a pair has no padding.
///
/// `left` is MPI's `in` and `right` its `inout`: [`Replace`](Operation::Replace) gives the left
/// operand and [`NoOp`](Operation::NoOp) the right.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    run: Loop,
    pair: (Number, Number),
    size: u8,
    operation: Operation,
}

static BEST: LazyLock<Box<[[Option<Kernel>; Operation::COUNT]]>> = LazyLock::new(|| {
    let isa = Isa::best();
    Predefined::ALL
        .iter()
        .map(|&each| Operation::ALL.map(|operation| operation.kernel_for(each, isa)))
        .collect()
});

impl Operation {
    /// Whether the operands can change places.
    pub const fn is_commutative(self) -> bool {
        !matches!(self, Self::Replace | Self::NoOp)
    }

    /// Its kernel for a predefined type, if it is defined on that. This is a table look-up.
    #[inline]
    pub fn kernel(self, predefined: Predefined) -> Option<Kernel> {
        BEST[predefined as usize][self as usize]
    }

    /// [`kernel`](Self::kernel), with the instructions of `isa`.
    pub fn kernel_for(self, predefined: Predefined, isa: Isa) -> Option<Kernel> {
        let run = table::select(self, predefined.kind(), isa)?;
        Some(Kernel {
            run,
            pair: (Number::U8, Number::U8),
            size: predefined.size() as u8,
            operation: self,
        })
    }

    /// Its kernel for a predefined type, with or without a name, or a duplicate of one.
    #[inline]
    pub fn bind(self, datatype: &Datatype) -> Result<Kernel> {
        match datatype.as_predefined().and_then(|predefined| self.kernel(predefined)) {
            Some(kernel) => Ok(kernel),
            None => self.bind_unnamed(datatype),
        }
    }

    fn bind_unnamed(self, datatype: &Datatype) -> Result<Kernel> {
        let mut inner = datatype;
        let kernel = loop {
            match *inner.constructor() {
                Constructor::Predefined(predefined) => break self.kernel(predefined),
                Constructor::ValueIndex { value, index } => {
                    let (run, pair) =
                        (table::select_for_any_pair(self), value.number().zip(index.number()));
                    break run.zip(pair).map(|(run, pair)| Kernel {
                        run,
                        pair,
                        size: inner.size() as u8,
                        operation: self,
                    });
                }
                Constructor::Dup { ref element } => inner = element,
                _ => match inner.block(0).filter(|_| inner.is_unnamed_predefined()) {
                    Some(kind) => inner = kind.element,
                    None => break None,
                },
            }
        };
        kernel.ok_or_else(|| Error::UndefinedOperation {
            operation: self,
            datatype: format!("{datatype:?}"),
        })
    }

    /// Sets `inout[i] = input[i] op inout[i]`, for slices of numbers.
    pub fn reduce<T: Element>(self, input: &[T], inout: &mut [T]) -> Result<()> {
        let (datatype, (given, wanted)) = (Datatype::of::<T>(), (input.len(), inout.len()));
        let kernel = self.bind(datatype)?;
        crate::error::require!(given == wanted, "the operands have {given} and {wanted} elements");
        crate::error::require!(
            kernel.size() == size_of::<T>(),
            "{datatype:?} has padding, so it must be packed first"
        );
        // SAFETY: both slices hold that many elements without gaps, and any bytes make a `T`.
        unsafe { kernel.accumulate(input.as_ptr().cast(), inout.as_mut_ptr().cast(), given) };
        Ok(())
    }
}

impl Kernel {
    /// The operation that it carries out.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The packed bytes of one element.
    #[inline]
    pub fn size(&self) -> usize {
        self.size.into()
    }

    /// Sets `out[i] = left[i] op right[i]` for `count` elements, at any alignment.
    ///
    /// # Safety
    ///
    /// All three are valid for `count` packed elements. `out` is one of the operands, or overlaps
    /// neither.
    #[inline]
    pub unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.combine_bytes(left, right, out, count * self.size()) }
    }

    /// [`combine`](Self::combine), with the length in bytes.
    ///
    /// # Safety
    ///
    /// That of `combine`, for `len` bytes.
    #[inline]
    pub unsafe fn combine_bytes(
        &self,
        left: *const u8,
        right: *const u8,
        out: *mut u8,
        len: usize,
    ) {
        // SAFETY: the caller's promise; the loop was chosen for an `Isa` that the processor has.
        unsafe { (self.run)(left, right, out, len, self.pair) }
    }

    /// Sets `inout[i] = input[i] op inout[i]` for `count` elements, at any alignment.
    ///
    /// # Safety
    ///
    /// Both are valid for `count` packed elements, and are the same or do not overlap.
    #[inline]
    pub unsafe fn accumulate(&self, input: *const u8, inout: *mut u8, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.combine(input, inout, inout, count) }
    }

    /// [`accumulate`](Self::accumulate), on slices of packed elements.
    ///
    /// # Panics
    ///
    /// If the slices differ in length, or end within an element.
    pub fn accumulate_packed(&self, input: &[u8], inout: &mut [u8]) {
        assert!(input.len() == inout.len(), "the operands differ in length");
        assert!(input.len().is_multiple_of(self.size()), "the operands end within an element");
        let inout = inout.as_mut_ptr();
        // SAFETY: both hold that many bytes, and cannot overlap.
        unsafe { self.combine_bytes(input.as_ptr(), inout, inout, input.len()) }
    }
}
