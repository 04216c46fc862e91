//! The ways to describe a type.

use crate::error::{Result, product, require};
use crate::{Datatype, Dimension, Order, Predefined, Section};

/// How a type was made: MPI's envelope and contents.
///
/// Each variant holds the arguments of the [`Datatype`] function of the same name. Strides and
/// displacements count elements, but bytes in the `H` variants and in `Struct`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Constructor {
    Predefined(Predefined),
    Dup { element: Datatype },
    Contiguous { count: usize, element: Datatype },
    Vector { count: usize, length: usize, stride: isize, element: Datatype },
    Hvector { count: usize, length: usize, stride: isize, element: Datatype },
    Indexed { lengths: Vec<usize>, displacements: Vec<isize>, element: Datatype },
    Hindexed { lengths: Vec<usize>, displacements: Vec<isize>, element: Datatype },
    IndexedBlock { length: usize, displacements: Vec<isize>, element: Datatype },
    HindexedBlock { length: usize, displacements: Vec<isize>, element: Datatype },
    Struct { lengths: Vec<usize>, displacements: Vec<isize>, elements: Vec<Datatype> },
    Subarray { sections: Vec<Section>, order: Order, element: Datatype },
    Darray { rank: usize, dimensions: Vec<Dimension>, order: Order, element: Datatype },
    Resized { lower: isize, extent: isize, element: Datatype },
    FortranReal { precision: Option<i32>, range: Option<i32> },
    FortranComplex { precision: Option<i32>, range: Option<i32> },
    FortranInteger { range: i32 },
    ValueIndex { value: Predefined, index: Predefined },
}

/// `count` groups, `stride` bytes apart, each of `length` consecutive elements. Every typemap is a
/// list of these.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub offset: isize,
    pub count: usize,
    pub stride: isize,
    pub length: usize,
    pub element: &'a Datatype,
}

impl<'a> Block<'a> {
    pub fn single(offset: isize, length: usize, element: &'a Datatype) -> Self {
        Self { offset, count: 1, stride: 0, length, element }
    }

    /// Whether it holds any data.
    #[inline]
    pub fn has_data(&self) -> bool {
        self.count > 0 && self.length > 0 && self.element.size() > 0
    }
}

/// A typemap in terms of simpler constructors.
pub(crate) struct Expansion {
    pub inner: Datatype,
    /// Where the origin of `inner` lies.
    pub offset: isize,
    /// If it is set, the bounds are explicit, and start at the origin.
    pub extent: Option<isize>,
}

impl Expansion {
    #[inline]
    pub fn block(&self) -> Block<'_> {
        Block::single(self.offset, 1, &self.inner)
    }
}

/// The blocks of the four indexed constructors.
#[derive(Clone, Copy)]
pub(crate) struct List<'a> {
    /// One for each block, or one for all.
    lengths: &'a [usize],
    displacements: &'a [isize],
    /// The bytes that a displacement counts.
    pub unit: isize,
    pub element: &'a Datatype,
}

impl<'a> List<'a> {
    /// The length and displacement of a block.
    #[inline(always)]
    fn entry(self, i: usize) -> (usize, isize) {
        (*self.lengths.get(i).unwrap_or_else(|| &self.lengths[0]), self.displacements[i])
    }

    #[inline(always)]
    fn block(self, (length, displacement): (usize, isize)) -> Block<'a> {
        Block::single(displacement.wrapping_mul(self.unit), length, self.element)
    }

    #[inline(always)]
    pub fn entries(self) -> impl Iterator<Item = (usize, isize)> {
        (0..self.displacements.len()).map(move |i| self.entry(i))
    }

    /// Quicker than asking the constructor for each.
    #[inline(always)]
    pub fn blocks(self) -> impl Iterator<Item = Block<'a>> {
        self.entries().map(move |entry| self.block(entry))
    }
}

/// The types that a constructor was given, behind either kind of reference.
macro_rules! elements_of {
    ($constructor:expr, $slice_of_one:path) => {{
        use Constructor::*;
        match $constructor {
            Dup { element }
            | Contiguous { element, .. }
            | Vector { element, .. }
            | Hvector { element, .. }
            | Indexed { element, .. }
            | Hindexed { element, .. }
            | IndexedBlock { element, .. }
            | HindexedBlock { element, .. }
            | Subarray { element, .. }
            | Darray { element, .. }
            | Resized { element, .. } => $slice_of_one(element),
            Struct { elements, .. } => elements,
            Predefined(_)
            | FortranReal { .. }
            | FortranComplex { .. }
            | FortranInteger { .. }
            | ValueIndex { .. } => Default::default(),
        }
    }};
}

impl Constructor {
    /// The types that it was given.
    pub fn elements(&self) -> &[Datatype] {
        elements_of!(self, std::slice::from_ref)
    }

    /// The types that it was given, to be replaced by others.
    pub fn elements_mut(&mut self) -> &mut [Datatype] {
        elements_of!(self, std::slice::from_mut)
    }

    /// Checks that its arrays agree in length, and that its stride can be given in bytes.
    #[inline(always)]
    pub(crate) fn check(&self) -> Result<()> {
        use Constructor::*;
        if let Indexed { lengths, displacements, .. }
        | Hindexed { lengths, displacements, .. }
        | Struct { lengths, displacements, .. } = self
        {
            let (blocks, places) = (lengths.len(), displacements.len());
            require!(
                blocks == places,
                "there are {blocks} block lengths but {places} displacements"
            );
        }
        match self {
            Struct { lengths, elements, .. } => {
                let (blocks, types) = (lengths.len(), elements.len());
                require!(blocks == types, "there are {blocks} block lengths but {types} datatypes");
            }
            Vector { count: 2.., length: 1.., stride, element } => {
                _ = product(*stride, element.extent())?
            }
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn as_list(&self) -> Option<List<'_>> {
        use Constructor::*;
        let (lengths, displacements, element) = match self {
            Indexed { lengths, displacements, element }
            | Hindexed { lengths, displacements, element } => {
                (&lengths[..], displacements, element)
            }
            IndexedBlock { length, displacements, element }
            | HindexedBlock { length, displacements, element } => {
                (std::slice::from_ref(length), displacements, element)
            }
            _ => return None,
        };
        let in_bytes = matches!(self, Hindexed { .. } | HindexedBlock { .. });
        Some(List {
            lengths,
            displacements,
            unit: if in_bytes { 1 } else { element.extent() },
            element,
        })
    }

    /// The same typemap in terms of simpler constructors, for those that have no blocks of their own.
    #[inline(always)]
    pub(crate) fn expand(&self) -> Result<Option<Expansion>> {
        use crate::{arrays, fortran};
        let inner = match self {
            Self::Subarray { sections, order, element } => {
                return arrays::subarray(sections, *order, element).map(Some);
            }
            Self::Darray { rank, dimensions, order, element } => {
                arrays::darray(*rank, dimensions, *order, element)?
            }
            Self::FortranReal { precision, range } => {
                fortran::kind(*precision, *range)?.real.into()
            }
            Self::FortranComplex { precision, range } => {
                fortran::kind(*precision, *range)?.complex.into()
            }
            Self::FortranInteger { range } => fortran::integer_kind(*range)?.into(),
            Self::ValueIndex { value, index } => {
                let (value_name, index_name) = (value.name(), index.name());
                require!(
                    value.pairs_with(*index),
                    "{value_name} and {index_name} cannot be a value and its index"
                );
                let fields = [(1, 0, *value), (1, value.index_offset(*index) as isize, *index)];
                Datatype::structure(
                    fields.map(|(length, offset, field)| (length, offset, field.datatype())),
                )?
            }
            _ => return Ok(None),
        };
        Ok(Some(Expansion { inner, offset: 0, extent: None }))
    }

    /// Its `i`th block. Displacements that overflow belong to empty blocks.
    #[inline(always)]
    pub(crate) fn block(&self, i: usize) -> Option<Block<'_>> {
        use Constructor::*;
        Some(match self {
            Predefined(pair) => {
                let (value, index) = pair.pair()?;
                let (offset, field) = *[(0, value), (value.index_offset(index), index)].get(i)?;
                Block::single(offset as isize, 1, field.datatype())
            }
            Dup { element } | Resized { element, .. } if i == 0 => Block::single(0, 1, element),
            Contiguous { count, element } if i == 0 => Block::single(0, *count, element),
            &Vector { count, length, stride, ref element } if i == 0 => {
                let stride = stride.wrapping_mul(element.extent());
                Block { offset: 0, count, stride, length, element }
            }
            &Hvector { count, length, stride, ref element } if i == 0 => {
                Block { offset: 0, count, stride, length, element }
            }
            Struct { lengths, displacements, elements } => {
                Block::single(*displacements.get(i)?, lengths[i], &elements[i])
            }
            _ => {
                let list = self.as_list().filter(|list| i < list.displacements.len())?;
                list.block(list.entry(i))
            }
        })
    }
}

/// The constructors. Each fails with [`Error::Overflow`](crate::Error::Overflow) if the new type
/// would not fit in the address space.
impl Datatype {
    /// A separate type with the same typemap, committed if this one is.
    pub fn dup(&self) -> Self {
        Self::new(Constructor::Dup { element: self.clone() })
            .expect("the bounds are those of an existing type")
    }

    /// `count` consecutive elements.
    pub fn contiguous(count: usize, element: &Self) -> Result<Self> {
        Self::new(Constructor::Contiguous { count, element: element.clone() })
    }

    /// `count` blocks of `length` elements, which start `stride` elements apart.
    pub fn vector(count: usize, length: usize, stride: isize, element: &Self) -> Result<Self> {
        Self::new(Constructor::Vector { count, length, stride, element: element.clone() })
    }

    /// `count` blocks of `length` elements, which start `stride` bytes apart.
    pub fn hvector(count: usize, length: usize, stride: isize, element: &Self) -> Result<Self> {
        Self::new(Constructor::Hvector { count, length, stride, element: element.clone() })
    }

    /// Blocks given as (length, displacement in elements).
    pub fn indexed(
        blocks: impl IntoIterator<Item = (usize, isize)>,
        element: &Self,
    ) -> Result<Self> {
        let (lengths, displacements) = blocks.into_iter().collect();
        Self::new(Constructor::Indexed { lengths, displacements, element: element.clone() })
    }

    /// Blocks given as (length, displacement in bytes).
    pub fn hindexed(
        blocks: impl IntoIterator<Item = (usize, isize)>,
        element: &Self,
    ) -> Result<Self> {
        let (lengths, displacements) = blocks.into_iter().collect();
        Self::new(Constructor::Hindexed { lengths, displacements, element: element.clone() })
    }

    /// Blocks of `length` elements, at displacements in elements.
    pub fn indexed_block(
        length: usize,
        displacements: impl IntoIterator<Item = isize>,
        element: &Self,
    ) -> Result<Self> {
        let displacements = displacements.into_iter().collect();
        Self::new(Constructor::IndexedBlock { length, displacements, element: element.clone() })
    }

    /// Blocks of `length` elements, at displacements in bytes.
    pub fn hindexed_block(
        length: usize,
        displacements: impl IntoIterator<Item = isize>,
        element: &Self,
    ) -> Result<Self> {
        let displacements = displacements.into_iter().collect();
        Self::new(Constructor::HindexedBlock { length, displacements, element: element.clone() })
    }

    /// Fields given as (length, displacement in bytes, type). The extent is padded as a C struct's
    /// is, unless a field has explicit bounds.
    pub fn structure<'a>(
        fields: impl IntoIterator<Item = (usize, isize, &'a Self)>,
    ) -> Result<Self> {
        let fields = fields
            .into_iter()
            .map(|(length, displacement, element)| (length, displacement, element.clone()));
        let (lengths, displacements, elements) = fields.collect();
        Self::new(Constructor::Struct { lengths, displacements, elements })
    }

    /// A box within an array, with one section for each dimension. Its extent is the whole array.
    pub fn subarray(
        sections: impl IntoIterator<Item = Section>,
        order: Order,
        element: &Self,
    ) -> Result<Self> {
        Self::new(Constructor::Subarray {
            sections: sections.into_iter().collect(),
            order,
            element: element.clone(),
        })
    }

    /// The part of an array that `rank` owns in a row-major grid of processes. Its extent is the
    /// whole array.
    pub fn darray(
        rank: usize,
        dimensions: impl IntoIterator<Item = Dimension>,
        order: Order,
        element: &Self,
    ) -> Result<Self> {
        let dimensions = dimensions.into_iter().collect();
        Self::new(Constructor::Darray { rank, dimensions, order, element: element.clone() })
    }

    /// The same data with an explicit lower bound and extent, in bytes.
    pub fn resized(&self, lower: isize, extent: isize) -> Result<Self> {
        Self::new(Constructor::Resized { lower, extent, element: self.clone() })
    }

    /// The `REAL` that Fortran's `selected_real_kind(precision, range)` names.
    pub fn fortran_real(precision: Option<i32>, range: Option<i32>) -> Result<Self> {
        Self::new(Constructor::FortranReal { precision, range })
    }

    /// The `COMPLEX` that Fortran's `selected_real_kind(precision, range)` names.
    pub fn fortran_complex(precision: Option<i32>, range: Option<i32>) -> Result<Self> {
        Self::new(Constructor::FortranComplex { precision, range })
    }

    /// The `INTEGER` that Fortran's `selected_int_kind(range)` names.
    pub fn fortran_integer(range: i32) -> Result<Self> {
        Self::new(Constructor::FortranInteger { range })
    }

    /// The pair for `MPI_MINLOC` and `MPI_MAXLOC`: the predefined one, if there is one.
    pub fn value_index(value: Predefined, index: Predefined) -> Result<Self> {
        match Predefined::ALL.into_iter().find(|named| named.pair() == Some((value, index))) {
            Some(named) => Ok(named.into()),
            None => Self::new(Constructor::ValueIndex { value, index }),
        }
    }
}
