//! The arguments of collectives: buffers whose counts and types come separately, and roots.

use std::ffi::{c_int, c_void};

use mpi_core::coll::Root;
use mpi_core::{Datatype, Error, ErrorClass, RecvBuffer, Result, SendBuffer};

use super::buffers::{Address, RawBuffer, check_address};
use super::{Array, Count, Counts, FromC, WideArray};
use crate::abi::{MPI_Datatype, MPI_IN_PLACE, MPI_PROC_NULL, MPI_ROOT};
use crate::objects::Object;

/// An address to send from or to receive into.
pub trait Direction: Address {
    /// A buffer there.
    type Buffer;

    /// # Safety
    /// As for [`SendBuffer::from_raw`] or [`RecvBuffer::from_raw`].
    unsafe fn buffer(address: *mut u8, count: usize, datatype: &Datatype) -> Result<Self::Buffer>;

    /// A buffer of nothing, for an argument that this process must ignore.
    fn nothing() -> Self::Buffer;
}

impl Direction for *const c_void {
    type Buffer = SendBuffer<'static>;

    #[inline(always)]
    unsafe fn buffer(address: *mut u8, count: usize, datatype: &Datatype) -> Result<Self::Buffer> {
        // SAFETY: the caller's promise.
        unsafe { SendBuffer::from_raw(address, count, datatype) }
    }

    #[inline(always)]
    fn nothing() -> Self::Buffer {
        SendBuffer::from(&[0_u8; 0])
    }
}

impl Direction for *mut c_void {
    type Buffer = RecvBuffer<'static>;

    #[inline(always)]
    unsafe fn buffer(address: *mut u8, count: usize, datatype: &Datatype) -> Result<Self::Buffer> {
        // SAFETY: the caller's promise.
        unsafe { RecvBuffer::from_raw(address, count, datatype) }
    }

    #[inline(always)]
    fn nothing() -> Self::Buffer {
        <&mut [u8]>::default().into()
    }
}

/// The product of two counts.
#[inline(always)]
pub fn multiply(count: usize, times: usize) -> Result<usize> {
    count.checked_mul(times).ok_or_else(|| {
        Error::new(ErrorClass::Count, format_args!("{times} times {count} is too large a count"))
    })
}

impl<P: Direction> RawBuffer<P> {
    /// That many `blocks` in a row. With none, the arguments are not looked at.
    #[inline(always)]
    pub fn times(&self, blocks: usize) -> Result<P::Buffer> {
        if blocks == 0 {
            return Ok(P::nothing());
        }
        let (address, count, datatype) = self.parts()?;
        // SAFETY: `from_c`'s caller vouches for a block for each peer.
        unsafe { P::buffer(address, multiply(count, blocks)?, datatype) }
    }

    /// The same, or `None` for `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn times_unless_in_place(&self, blocks: usize) -> Result<Option<P::Buffer>> {
        if blocks > 0 && self.is_in_place() { Ok(None) } else { self.times(blocks).map(Some) }
    }

    /// A buffer for each of that many `blocks`, which lie `step` (1 or 0) blocks apart.
    pub fn each(&self, blocks: usize, step: i64) -> Result<Vec<P::Buffer>> {
        let mut buffers = Vec::with_capacity(blocks);
        if blocks > 0 {
            let (address, count, datatype) = self.parts()?;
            for index in 0..blocks {
                let offset = displace(multiply(count, index)? as i64 * step, datatype.extent())?;
                // SAFETY: as in `times`.
                buffers
                    .push(unsafe { P::buffer(address.wrapping_offset(offset), count, datatype) }?);
            }
        }
        Ok(buffers)
    }
}

#[inline(always)]
fn displace(displacement: i64, unit: isize) -> Result<isize> {
    let offset =
        isize::try_from(displacement).ok().and_then(|displacement| displacement.checked_mul(unit));
    offset.ok_or_else(|| {
        Error::new(ErrorClass::Arg, format_args!("the displacement {displacement} is too large"))
    })
}

/// A buffer's address alone, which is checked only when it is opened.
#[derive(Clone, Copy)]
pub struct Area<P> {
    address: P,
    name: &'static str,
}

/// `const void *`
pub type SendArea = Area<*const c_void>;
/// `void *`
pub type RecvArea = Area<*mut c_void>;

impl<P: Direction> Area<P> {
    /// `None` for `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn unless_in_place(self) -> Option<Self> {
        (self.address.pointer().addr() != MPI_IN_PLACE).then_some(self)
    }

    /// Whether the two arguments are one address.
    pub fn is_at(self, other: Area<impl Address>) -> bool {
        self.address.pointer() == other.address.pointer()
    }

    /// `count` elements from the address.
    #[inline(always)]
    pub fn open(self, count: usize, datatype: &Datatype) -> Result<P::Buffer> {
        check_address(self.address.pointer(), count, datatype, self.name)?;
        // SAFETY: `from_c`'s caller vouches for the elements that the procedure's arguments describe.
        unsafe { P::buffer(self.address.pointer(), count, datatype) }
    }

    /// That many `blocks` of one type, with displacements in elements.
    pub fn blocks(
        self,
        blocks: usize,
        counts: Counts,
        displacements: WideArray,
        datatype: MPI_Datatype,
    ) -> Result<Vec<P::Buffer>> {
        self.layout(blocks, counts, displacements, |_| datatype, Datatype::extent)
    }

    /// That many `blocks`, each with a type of its own and a displacement in bytes.
    pub fn typed_blocks(
        self,
        blocks: usize,
        counts: Counts,
        displacements: WideArray,
        datatypes: Array<MPI_Datatype>,
    ) -> Result<Vec<P::Buffer>> {
        let datatypes = datatypes.get(blocks)?;
        self.layout(blocks, counts, displacements, |block| datatypes[block], |_| 1)
    }

    fn layout(
        self,
        blocks: usize,
        counts: Counts,
        displacements: WideArray,
        datatype: impl Fn(usize) -> MPI_Datatype,
        unit: impl Fn(&Datatype) -> isize,
    ) -> Result<Vec<P::Buffer>> {
        let (counts, displacements) = (counts.get(blocks)?, displacements.get(blocks)?);
        let mut buffers = Vec::with_capacity(blocks);
        for block in 0..blocks {
            // Programs leave the type of an empty block null.
            let count @ 1.. = Count::check(counts.at(block), self.name)? else {
                buffers.push(P::nothing());
                continue;
            };
            let datatype = Datatype::from_handle(datatype(block), "datatype")?;
            let address = self
                .address
                .pointer()
                .wrapping_offset(displace(displacements.at(block), unit(datatype))?);
            // From MPI_BOTTOM, a displacement is itself an address.
            let is_absolute = self.address.pointer().is_null() && address.addr() >= 4096;
            check_address(
                if is_absolute { address } else { self.address.pointer() },
                count,
                datatype,
                self.name,
            )?;
            // SAFETY: as in `open`.
            buffers.push(unsafe { P::buffer(address, count, datatype) }?);
        }
        Ok(buffers)
    }
}

impl<P> FromC<P> for Area<P> {
    #[inline(always)]
    unsafe fn from_c(address: P, name: &'static str) -> Result<Self> {
        Ok(Self { address, name })
    }
}

impl FromC<c_int> for Root {
    #[inline(always)]
    unsafe fn from_c(root: c_int, _: &'static str) -> Result<Self> {
        match root {
            0.. => Ok(Self::Rank(root as u32)),
            MPI_ROOT => Ok(Self::Own),
            MPI_PROC_NULL => Ok(Self::Null),
            _ => Err(Error::new(ErrorClass::Root, format_args!("the root is negative ({root})"))),
        }
    }
}
