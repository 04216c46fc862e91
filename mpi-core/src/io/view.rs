//! The part of a file that a rank sees. A *position* counts the bytes of that part alone.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use mpi_datatype::{Strip, Succession};

use super::{File, Mode, Representation};
use crate::{Datatype, Error, ErrorClass, Info, Predefined, Result};

/// Copies of a filetype, laid end to end from a displacement, and counted in etypes.
pub struct View {
    displacement: u64,
    etype: Datatype,
    filetype: Datatype,
    representation: Representation,
    /// The size of the etype in the file.
    unit: usize,
    /// The filetype as it lies in the file.
    tile: Datatype,
    tile_ascends: bool,
}

/// The runs of a strip whose offsets are those of the file.
pub(super) fn pieces_of(strip: Strip) -> impl Iterator<Item = Range<u64>> {
    (0..strip.count as isize).map(move |index| {
        let start = (strip.offset + index * strip.stride) as u64;
        start..start + strip.len as u64
    })
}

/// The first of `range` that fails `test`, which all before it pass.
fn partition_point(
    Range { mut start, mut end }: Range<usize>,
    test: impl Fn(usize) -> bool,
) -> usize {
    while start < end {
        let middle = start + (end - start) / 2;
        if test(middle) { start = middle + 1 } else { end = middle }
    }
    start
}

/// Returns whether the bytes of a type ascend.
fn check_displacements(name: &str, datatype: &Datatype, mode: Mode) -> Result<bool> {
    let problem = match datatype.succession() {
        _ if datatype.size() > 0 && datatype.true_lower_bound() < 0 => "has negative displacements",
        Succession::Unordered => "has decreasing displacements",
        Succession::Overlapping if mode.is_writable() => {
            "overlaps itself, and the file is writable"
        }
        succession => return Ok(succession == Succession::Ascending),
    };
    // Programs expect ROMIO's class, which the standard leaves open.
    Err(Error::new(ErrorClass::Io, format_args!("the {name} {problem}")))
}

#[cold]
fn out_of_range() -> Error {
    Error::new(ErrorClass::Arg, "the access lies outside the offsets that a file can have")
}

impl View {
    pub(super) fn of_bytes() -> Self {
        let byte = Predefined::Byte.datatype();
        Self::new(0, byte, byte, Representation::NATIVE, Mode::READ_WRITE).expect("it is valid")
    }

    fn new(
        displacement: u64,
        etype: &Datatype,
        filetype: &Datatype,
        representation: Representation,
        mode: Mode,
    ) -> Result<Self> {
        etype.packed_size(1).and(filetype.packed_size(1))?;
        isize::try_from(displacement).map_err(|_| out_of_range())?;
        let (element, tile) = (representation.in_file(etype)?, representation.in_file(filetype)?);
        check_displacements("etype", &element, mode)?;
        let tile_ascends = check_displacements("filetype", &tile, mode)?;
        let (unit, size) = (element.size(), tile.size());
        if unit == 0 || !size.is_multiple_of(unit) {
            let problem =
                format_args!("a filetype of {size} bytes is not made of etypes of {unit}");
            return Err(Error::new(ErrorClass::Type, problem));
        }
        let (etype, filetype) = (etype.clone(), filetype.clone());
        Ok(Self { displacement, etype, filetype, representation, unit, tile, tile_ascends })
    }

    /// Where it begins, in bytes.
    pub fn displacement(&self) -> u64 {
        self.displacement
    }

    /// The unit of offsets.
    pub fn etype(&self) -> &Datatype {
        &self.etype
    }

    /// The pattern of bytes that are visible.
    pub fn filetype(&self) -> &Datatype {
        &self.filetype
    }

    /// How values are stored.
    pub fn representation(&self) -> &Representation {
        &self.representation
    }

    /// The extent that `datatype` has in the file.
    pub fn extent_of(&self, datatype: &Datatype) -> Result<isize> {
        Ok(self.representation.in_file(&datatype.dup())?.extent())
    }

    /// The byte of the file at which the etype at `offset` starts.
    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        if self.is_empty() {
            return Ok(self.displacement);
        }
        Ok(self.offset_of(self.positions(offset, 1)?.start))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tile.size() == 0
    }

    /// How many etypes make `len` bytes of the file.
    pub(super) fn etypes_in(&self, len: usize) -> Result<u64> {
        if !len.is_multiple_of(self.unit) {
            let problem =
                format_args!("{len} bytes are not a whole number of etypes of {}", self.unit);
            return Err(Error::new(ErrorClass::Type, problem));
        }
        Ok((len / self.unit) as u64)
    }

    /// The positions of `len` bytes from the etype at `offset`. The functions below take no others.
    pub(super) fn positions(&self, offset: u64, len: usize) -> Result<Range<usize>> {
        if len == 0 {
            return Ok(0..0);
        }
        let positions = || {
            let start = usize::try_from(offset).ok()?.checked_mul(self.unit)?;
            let end = start.checked_add(len)?;
            let span = self.tile.span((end - 1).checked_div(self.tile.size())? + 1).ok()?;
            let displacement = self.displacement as isize;
            displacement.checked_add(span.end)?;
            (displacement + span.start >= 0).then_some(start..end)
        };
        positions().ok_or_else(out_of_range)
    }

    /// If `len` bytes from the etype at `offset` are one run of the file and need no conversion,
    /// where that starts, and how many etypes it has.
    #[inline]
    pub(super) fn run_at(&self, offset: u64, len: usize) -> Option<(u64, u64)> {
        if self.representation.conversion().is_some() || self.is_empty() {
            return None;
        }
        let (count, positions) = (self.etypes_in(len).ok()?, self.positions(offset, len).ok()?);
        let first = self.strips(positions).next().filter(|first| first.len == len)?;
        Some((first.offset as u64, count))
    }

    /// Where `positions` lie in the file.
    pub(super) fn strips(&self, positions: Range<usize>) -> impl Iterator<Item = Strip> {
        let shift =
            |strip: Strip| Strip { offset: strip.offset + self.displacement as isize, ..strip };
        self.tile.strips(positions).map(shift)
    }

    pub(super) fn offset_of(&self, position: usize) -> u64 {
        self.strips(position..position + 1).next().expect("the view has data").offset as u64
    }

    /// Whether each of `positions` lies after the one before.
    pub(super) fn ascends(&self, positions: &Range<usize>) -> bool {
        let tile_of = |position| position / self.tile.size();
        self.tile_ascends
            && (self.tile.extent() >= self.tile.true_extent()
                || tile_of(positions.start) == tile_of(positions.end - 1))
    }

    /// The first of ascending `positions` that lies at or after `offset`, or their end.
    pub(super) fn first_from(&self, offset: u64, positions: Range<usize>) -> usize {
        partition_point(positions, |position| self.offset_of(position) < offset)
    }

    /// About how many runs `len` bytes lie in.
    pub(super) fn pieces_in(&self, len: usize) -> usize {
        match self.tile.as_run(2) {
            Some(_) => 1,
            None => len.div_ceil(self.tile.size() / self.tile.run_count()),
        }
    }

    /// The offset of the first etype that starts after the last byte of a file of `size` bytes.
    pub(super) fn end_of(&self, size: u64) -> u64 {
        let tiles = match u64::try_from(self.tile.extent()) {
            Ok(extent @ 1..) => size.saturating_sub(self.displacement).div_ceil(extent) as usize,
            _ => 1,
        };
        let offsets = 0..tiles.saturating_mul(self.tile.size() / self.unit);
        partition_point(offsets, |offset| self.byte_offset(offset as u64).is_ok_and(|at| at < size))
            as u64
    }

    /// Copies the bytes from position `start` on out of `image`, which holds the file from `offset`.
    ///
    /// # Safety
    /// All of those bytes lie within `image`.
    pub(super) unsafe fn pick(&self, start: usize, out: &mut [u8], image: &[u8], offset: u64) {
        let origin = image.as_ptr().wrapping_add(self.displacement.wrapping_sub(offset) as usize);
        // SAFETY: the caller's promise, and `positions` has checked the range.
        unsafe { self.tile.pack_raw(origin, start, out.as_mut_ptr(), out.len()) }
    }
}

impl File {
    /// This rank's view.
    pub fn view(&self) -> Arc<View> {
        self.local().view.clone()
    }

    /// Changes this rank's view, and sets all pointers to zero. Collective.
    ///
    /// A sequential file takes `None` for a displacement, which means the shared pointer's place.
    pub fn set_view(
        &self,
        displacement: Option<u64>,
        etype: &Datatype,
        filetype: &Datatype,
        representation: &str,
        info: &Info,
    ) -> Result<()> {
        let make = || {
            self.check_no_split()?;
            if displacement.is_none() != self.mode().contains(Mode::SEQUENTIAL) {
                let problem = "the displacement must be MPI_DISPLACEMENT_CURRENT if, and only if, \
                               the file is open with MPI_MODE_SEQUENTIAL";
                return Err(Error::new(ErrorClass::Arg, problem));
            }
            let representation = Representation::named(representation)?;
            View::new(displacement.unwrap_or(0), etype, filetype, representation, self.mode())
        };
        let (view, mut name) = (make(), DefaultHasher::new());
        representation.hash(&mut name);
        let unit = view.as_ref().map_or(0, |view| view.unit as u64);
        let same = [("the data representation", name.finish()), ("the size of the etype", unit)];
        self.together(async |turn| {
            let mut view = turn.agree_on(view, &same).await?;
            let restart = || {
                let pointer = self.state.arbiter.replace_pointer(0)?;
                displacement.map_or_else(|| self.view().byte_offset(pointer), Ok)
            };
            let current = turn.by_first(restart).await?;
            view.displacement = displacement.unwrap_or(current);
            self.adopt_hints(turn, info).await?;
            let mut local = self.local();
            (local.view, local.pointer) = (Arc::new(view), 0);
            Ok(())
        })
    }
}
