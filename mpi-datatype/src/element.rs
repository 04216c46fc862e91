//! The datatypes of Rust types.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::{OnceLock, PoisonError, RwLock};

use crate::{Datatype, Predefined};

/// A Rust type that has a datatype. Derive it for a `#[repr(C)]` struct.
///
/// # Safety
///
/// Any bytes must make a valid value, so `bool`, `char`, enums and references are ruled out. The
/// datatype's lower bound must be 0 and its extent `size_of::<Self>()`, with all data in between and
/// none in padding. The items that have defaults must be true to that datatype.
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// The predefined type that it is, if any.
    const PREDEFINED: Option<Predefined> = None;

    /// Whether its packed bytes are known to be those in memory, with no padding.
    const IS_DENSE: bool = false;

    /// Builds its datatype. [`Datatype::of`] commits and keeps the result.
    fn describe() -> Datatype;

    /// A place of this type's own for that result, which saves a search on each use.
    #[doc(hidden)]
    fn cache() -> Option<&'static OnceLock<&'static Datatype>> {
        None
    }
}

/// Anything that holds elements side by side: a slice, a vector, or one element, such as an array.
pub trait Elements {
    /// The type of the elements.
    type Item: Element;

    /// The elements.
    fn items(&self) -> &[Self::Item];

    /// The elements, to be overwritten.
    fn items_mut(&mut self) -> &mut [Self::Item];
}

impl<T: Element> Elements for T {
    type Item = T;

    #[inline(always)]
    fn items(&self) -> &[T] {
        std::slice::from_ref(self)
    }

    #[inline(always)]
    fn items_mut(&mut self) -> &mut [T] {
        std::slice::from_mut(self)
    }
}

macro_rules! slices {
    ($($type:ty),*) => {$(
        impl<T: Element> Elements for $type {
            type Item = T;

            #[inline(always)]
            fn items(&self) -> &[T] {
                self
            }

            #[inline(always)]
            fn items_mut(&mut self) -> &mut [T] {
                self
            }
        }
    )*};
}

slices!([T], Vec<T>, Box<[T]>);

/// A value and where it was found, for [`Minloc`](crate::Operation::Minloc) and
/// [`Maxloc`](crate::Operation::Maxloc).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Located<V> {
    /// What is compared: an `f32`, `f64`, `i16` or `i32`.
    pub value: V,
    /// Among equal values, the lowest index wins.
    pub index: i32,
}

macro_rules! primitives {
    ($($type:ty => $predefined:ident),*) => {$(
        // SAFETY: any bytes make a number, and the two types have the layout of the same C type.
        unsafe impl Element for $type {
            const PREDEFINED: Option<Predefined> = {
                let size = Predefined::$predefined.size();
                assert!(size.next_multiple_of(align_of::<Self>()) == size_of::<Self>());
                Some(Predefined::$predefined)
            };
            const IS_DENSE: bool = Predefined::$predefined.size() == size_of::<Self>();

            fn describe() -> Datatype {
                Predefined::$predefined.into()
            }
        }
    )*};
}

primitives! {
    i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, i128 => Integer16, isize => Aint,
    u8 => Uint8, u16 => Uint16, u32 => Uint32, u64 => Uint64, usize => Uint64, f32 => Float, f64 => Double,
    Located<f32> => FloatInt, Located<f64> => DoubleInt, Located<i16> => ShortInt, Located<i32> => TwoInt
}

// SAFETY: an array is its elements, one extent apart, and nothing else.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const IS_DENSE: bool = T::IS_DENSE;

    fn describe() -> Datatype {
        Datatype::contiguous(N, Datatype::of::<T>())
            .expect("a Rust array fits in the address space")
    }
}

impl Datatype {
    /// The committed datatype of `T`, which is built on first use.
    #[inline]
    pub fn of<T: Element>() -> &'static Self {
        let search = || described(TypeId::of::<T>(), T::describe);
        match (T::PREDEFINED, T::cache()) {
            (Some(predefined), _) => predefined.datatype(),
            (None, Some(cache)) => cache.get_or_init(search),
            (None, None) => search(),
        }
    }
}

fn described(id: TypeId, describe: fn() -> Datatype) -> &'static Datatype {
    static KNOWN: RwLock<BTreeMap<TypeId, &'static Datatype>> = RwLock::new(BTreeMap::new());
    if let Some(known) = KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(&id) {
        return known;
    }
    // Outside the lock, since it asks for the types of its fields.
    let datatype = describe();
    datatype.commit();
    KNOWN
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .entry(id)
        .or_insert_with(|| Box::leak(Box::new(datatype)))
}
