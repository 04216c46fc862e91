//! Where the bytes of an array section lie, and datatypes that say so.
//!
//! A call's count and datatype describe the section as if its elements had been gathered into one
//! run. Offsets into that run are called virtual here.

use mpi_core::{Datatype, Error, ErrorClass, Predefined, Result};

use super::contract::Axis;

/// The axes of a section, fastest first. The first is a run of bytes.
pub struct Shape(Vec<Axis>);

impl Shape {
    /// Joins the axes that continue one another.
    pub fn new(element_size: usize, axes: &[Axis]) -> Self {
        let mut inner = Axis { length: element_size, stride: 1 };
        if element_size == 0 || axes.iter().any(|axis| axis.length == 0) {
            return Self(vec![Axis { length: 0, stride: 1 }]);
        }
        let mut joined = Vec::new();
        for &axis in axes.iter().filter(|axis| axis.length > 1) {
            if axis.stride == inner.stride * inner.length as isize {
                inner.length *= axis.length;
            } else {
                joined.push(std::mem::replace(&mut inner, axis));
            }
        }
        joined.push(inner);
        Self(joined)
    }

    pub fn is_contiguous(&self) -> bool {
        self.0.len() == 1
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|axis| axis.length).product()
    }

    fn run(&self) -> usize {
        self.0[0].length
    }

    /// The true offset for a virtual one.
    fn locate(&self, mut offset: usize) -> isize {
        let step = |axis: &Axis| {
            let index = offset % axis.length;
            offset /= axis.length;
            index as isize * axis.stride
        };
        self.0.iter().map(step).sum()
    }

    /// A committed type, of which `partitions` elements cover what as many times `count` elements
    /// of `datatype` cover virtually.
    pub fn describe(
        &self,
        partitions: usize,
        count: usize,
        datatype: &Datatype,
    ) -> Result<Datatype> {
        let span = datatype.span(count.saturating_mul(partitions))?;
        if span.start < 0 || span.end as usize > self.size() {
            let (size, start, end) = (self.size(), span.start, span.end);
            return Err(Error::new(
                ErrorClass::Count,
                format_args!(
                    "the array section has {size} bytes, but the count and datatype cover bytes \
                     {start} to {end}"
                ),
            ));
        }
        let mut described = if self.is_tiled_by(datatype) {
            self.tile(count, datatype)?
        } else if let Some((count, basic)) = as_one_run(count, datatype)?
            && self.is_tiled_by(basic.datatype())
        {
            self.tile(count, basic.datatype())?
        } else {
            self.cut(count, datatype)?
        };
        if partitions > 1 {
            described =
                described.resized(0, self.partition_stride(partitions, count, datatype)?)?;
        }
        described.commit();
        Ok(described)
    }

    /// Whether each run holds a whole number of elements of this type.
    fn is_tiled_by(&self, item: &Datatype) -> bool {
        stays_within_extent(item) && self.run().is_multiple_of(item.extent() as usize)
    }

    /// The first `count` items: some whole slabs, then some whole rows of the next, and so on.
    fn tile(&self, count: usize, item: &Datatype) -> Result<Datatype> {
        let items = Axis { length: self.run() / item.extent() as usize, stride: item.extent() };
        let (mut unit, mut unit_items, mut parts) = (item.clone(), 1, Vec::new());
        for (index, axis) in [items].iter().chain(&self.0[1..]).enumerate() {
            let is_last = index + 1 == self.0.len();
            let units = if is_last { count / unit_items } else { count / unit_items % axis.length };
            if units > 0 {
                let first = count - count % unit_items - units * unit_items;
                let offset = self.locate(first * item.extent() as usize);
                parts.push((offset, Datatype::hvector(units, 1, axis.stride, &unit)?));
            }
            unit = Datatype::hvector(axis.length, 1, axis.stride, &unit)?;
            unit_items *= axis.length;
        }
        Ok(Datatype::structure(parts.iter().rev().map(|(offset, part)| (1, *offset, part)))?)
    }

    /// Cuts any typemap at the ends of the section's runs.
    fn cut(&self, count: usize, datatype: &Datatype) -> Result<Datatype> {
        let mut fields = Vec::new();
        for run in datatype.runs(count)? {
            let (mut offset, mut left) = (run.offset as usize, run.count);
            while left > 0 {
                let length = left.min((self.run() - offset % self.run()) / run.basic.size());
                if length == 0 {
                    let name = run.basic.name();
                    return Err(Error::new(
                        ErrorClass::Type,
                        format_args!("an {name} would span a gap in the array section"),
                    ));
                }
                fields.push((length, self.locate(offset), run.basic.datatype()));
                offset += length * run.basic.size();
                left -= length;
            }
        }
        Ok(Datatype::structure(fields)?)
    }

    /// How far apart the partitions are, which a datatype can say only if all lie alike.
    fn partition_stride(&self, partitions: usize, count: usize, item: &Datatype) -> Result<isize> {
        let mut units = count * item.extent().unsigned_abs();
        for axis in self.0.iter().take_while(|_| stays_within_extent(item)) {
            if units * partitions <= axis.length {
                return Ok(units as isize * axis.stride);
            } else if !units.is_multiple_of(axis.length) {
                break;
            }
            units /= axis.length;
        }
        Err(Error::new(ErrorClass::Buffer, "the partitions do not divide the array section evenly"))
    }
}

fn stays_within_extent(item: &Datatype) -> bool {
    let (start, extent) = (item.true_lower_bound(), item.extent());
    extent > 0 && start >= 0 && start + item.true_extent() <= extent
}

/// The same typemap as so many of one basic type, if it is that.
fn as_one_run(count: usize, datatype: &Datatype) -> Result<Option<(usize, Predefined)>> {
    let Some((0, bytes)) = datatype.as_run(count) else { return Ok(None) };
    let mut basics = datatype.runs(1)?.map(|run| run.basic);
    let only = basics.next().filter(|&first| basics.all(|basic| basic == first));
    Ok(only.map(|basic| (bytes / basic.size(), basic)))
}
