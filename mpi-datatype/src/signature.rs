//! Type signatures: the sequence of basic types in some data, wherever they lie.

use std::collections::HashMap;
use std::fmt;

use crate::{Datatype, Predefined};

const MODULUS: u64 = (1 << 61) - 1;
const BASE: u64 = 0x0d6e_8feb_8666_59fd;

fn multiply_add(left: u64, right: u64, addend: u64) -> u64 {
    ((u128::from(left) * u128::from(right) + u128::from(addend)) % u128::from(MODULUS)) as u64
}

/// A digest of a type signature, which is the same however the types were put together.
///
/// Basic types that are stored alike, such as `MPI_INT` and `MPI_INT32_T`, count as one.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The numbers' codes as the digits of one number, and the weight of the next digit.
    hash: u64,
    scale: u64,
    bytes: usize,
    first: Predefined,
    is_uniform: bool,
    is_typed: bool,
}

impl Signature {
    /// That of no data.
    pub const EMPTY: Self = Self {
        hash: 0,
        scale: 1,
        bytes: 0,
        first: Predefined::Byte,
        is_uniform: true,
        is_typed: true,
    };

    /// That of data which may hold any types.
    pub fn untyped(bytes: usize) -> Self {
        Self::of_basic(Predefined::Byte).times(bytes)
    }

    fn of_basic(basic: Predefined) -> Self {
        let Some(number) = basic.number() else { return Self::EMPTY };
        let is_typed = !matches!(basic, Predefined::Byte | Predefined::Packed);
        let (hash, bytes) = (number as u64 + 1, number.size());
        Self { hash, scale: BASE, bytes, first: basic, is_uniform: true, is_typed }
            .times(basic.size() / bytes)
    }

    /// That of this data followed by the `next`.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        match (self.bytes, next.bytes) {
            (0, _) => next,
            (_, 0) => self,
            _ => Self {
                hash: multiply_add(self.hash, next.scale, next.hash),
                scale: multiply_add(self.scale, next.scale, 0),
                bytes: self.bytes + next.bytes,
                first: self.first,
                is_uniform: self.is_uniform
                    && next.is_uniform
                    && self.first.number() == next.first.number(),
                is_typed: self.is_typed && next.is_typed,
            },
        }
    }

    fn times(self, count: usize) -> Self {
        (0..usize::BITS - count.leading_zeros()).rev().fold(Self::EMPTY, |whole, bit| {
            whole.then(whole).then(if count >> bit & 1 == 1 { self } else { Self::EMPTY })
        })
    }

    /// The packed length of the data.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// A number below 2⁶¹ that is equal for equal signatures, and almost never for others. Data with
    /// `MPI_BYTE` or `MPI_PACKED` in it may hold anything, and has none.
    pub fn digest(&self) -> Option<u64> {
        self.is_typed.then_some(self.hash)
    }

    /// Its first basic type, if all are stored alike.
    pub fn only_type(&self) -> Option<Predefined> {
        self.is_uniform.then_some(self.first)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bytes, name, size) = (self.bytes, self.first.name(), self.first.size());
        if bytes == 0 {
            formatter.write_str("nothing")
        } else if self.is_uniform && bytes.is_multiple_of(size) {
            write!(formatter, "{} {name}", bytes / size)
        } else {
            write!(formatter, "{bytes} bytes of mixed types from {name} on")
        }
    }
}

/// The signatures of single elements, by the addresses of their types.
#[derive(Default)]
struct Elements(HashMap<usize, Signature>);

impl Elements {
    fn key(datatype: &Datatype) -> usize {
        std::ptr::from_ref(datatype.bounds()).addr()
    }

    fn known(&self, datatype: &Datatype) -> Option<Signature> {
        let derived = || self.0.get(&Self::key(datatype)).copied();
        datatype.as_basic().map(Signature::of_basic).or_else(derived)
    }

    /// Works from the innermost types outwards, each once, without recursion.
    fn of(&mut self, datatype: &Datatype) -> Signature {
        let mut open = Vec::new();
        let (mut current, mut index, mut so_far) = (datatype, 0, Signature::EMPTY);
        loop {
            if let Some(signature) = self.known(datatype) {
                return signature;
            }
            let Some(block) = current.block(index) else {
                self.0.insert(Self::key(current), so_far);
                (current, index, so_far) = open.pop().unwrap_or((current, index, so_far));
                continue;
            };
            if !block.has_data() {
                index += 1;
            } else if let Some(element) = self.known(block.element) {
                so_far = so_far.then(element.times(block.count * block.length));
                index += 1;
            } else {
                open.push((current, index, so_far));
                (current, index, so_far) = (block.element, 0, Signature::EMPTY);
            }
        }
    }
}

impl Datatype {
    /// The signature of the first `bytes` of an array of this type, or `None` if they end within a
    /// basic element. The time follows the size of the type's description, not of the data.
    pub fn signature(&self, bytes: usize) -> Option<Signature> {
        let (mut elements, mut signature) = (Elements::default(), Signature::EMPTY);
        self.walk_prefix(
            bytes,
            |bounds| bounds.size,
            |element, count| {
                signature = signature.then(elements.of(element).times(count));
                Some(())
            },
        )?;
        Some(signature)
    }
}
