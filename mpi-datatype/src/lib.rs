#![doc = include_str!("../README.md")]

mod arrays;
mod bounds;
mod constructor;
mod copy;
mod cursor;
mod datatype;
mod element;
mod error;
mod external32;
mod fortran;
mod isa;
mod layout;
#[cfg(feature = "rayon")]
mod parallel;
mod predefined;
mod reduce;
mod signature;
mod slices;
mod typemap;
mod wire;

pub use arrays::{Dimension, Distribution, Order, Section};
pub use constructor::Constructor;
pub use cursor::Cursor;
pub use datatype::Datatype;
pub use element::{Element, Elements, Located};
pub use error::{Error, Result};
pub use fortran::TypeClass;
pub use isa::Isa;
pub use layout::{Strip, Strips, Succession};
/// It refuses a struct without a fixed layout,
///
/// ```compile_fail
/// #[derive(Clone, Copy, mpi_datatype::Element)]
/// struct Loose(u8, f64);
/// ```
///
/// and a field that not all bytes are valid for.
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, mpi_datatype::Element)]
/// #[repr(C)]
/// struct Flagged(bool, f64);
/// ```
///
#[cfg(feature = "derive")]
pub use mpi_datatype_derive::Element;
pub use predefined::Predefined;
pub use reduce::{Kernel, Operation};
pub use signature::Signature;
pub use typemap::{Run, Runs};
