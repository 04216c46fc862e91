//! Buffers as runs of bytes. One with gaps is packed into a copy before, and unpacked from it after.

use std::ops::Range;
use std::slice;

use mpi_coll::Partition;
use smallvec::SmallVec;

use crate::engine::Data;
use crate::{Datatype, Error, ErrorClass, RecvBuffer, Result, SendBuffer};

/// Enough for the neighbours in three dimensions, without allocating.
pub type List<T> = SmallVec<[T; 6]>;

/// A buffer that a plan has borrowed.
pub struct Packed {
    start: *mut u8,
    len: usize,
    /// The buffer, and the copy that `start` points into.
    scattered: Option<Box<(Data, Vec<u8>)>>,
}

/// Room for `len` bytes, or an error where `vec!` would end the process.
pub fn staging(len: usize) -> Result<Vec<u8>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        Error::new(ErrorClass::NoMem, format_args!("no memory for a packed copy of {len} bytes"))
    })
}

impl Packed {
    #[inline(always)]
    fn new(data: Data) -> Result<Self> {
        match data.start() {
            Some(start) => Ok(Self { start, len: data.len(), scattered: None }),
            None => Self::staged(data),
        }
    }

    #[inline(never)]
    fn staged(data: Data) -> Result<Self> {
        let mut copy = staging(data.len())?;
        Ok(Self {
            start: copy.as_mut_ptr(),
            len: data.len(),
            scattered: Some(Box::new((data, copy))),
        })
    }

    #[inline(always)]
    pub fn input(buffer: SendBuffer<'_>) -> Result<Self> {
        Self::new(buffer.data)
    }

    #[inline(always)]
    pub fn output(buffer: RecvBuffer<'_>) -> Result<Self> {
        Self::new(buffer.data)
    }

    /// An input, unless it is in place, and an output that does not overlap it.
    #[inline(always)]
    pub fn pair(
        input: Option<SendBuffer<'_>>,
        output: RecvBuffer<'_>,
    ) -> Result<(Option<Self>, Self)> {
        let (input, output) = (input.map(Self::input).transpose()?, Self::output(output)?);
        input.as_ref().map_or(Ok(()), |input| input.check_apart(&output))?;
        Ok((input, output))
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Its type, which is known if it has gaps or checks are on.
    #[inline(always)]
    pub fn datatype(&self) -> Option<&Datatype> {
        self.scattered.as_ref()?.0.datatype()
    }

    /// The buffer's own bytes, if it has no gaps.
    #[inline(always)]
    pub fn in_memory(&self) -> Option<*mut [u8]> {
        self.scattered.is_none().then(|| std::ptr::slice_from_raw_parts_mut(self.start, self.len))
    }

    /// Addresses that the buffer is sure to cover.
    #[inline(always)]
    fn addresses(&self) -> Range<usize> {
        match &self.scattered {
            None => self.start.addr()..self.start.addr() + self.len,
            Some(scattered) => {
                scattered.0.first_address()..scattered.0.first_address() + self.len.min(1)
            }
        }
    }

    #[inline(always)]
    pub fn check_apart(&self, other: &Self) -> Result<()> {
        let (own, other) = (self.addresses(), other.addresses());
        if own.start.max(other.start) >= own.end.min(other.end) {
            return Ok(());
        }
        Err(Error::new(
            ErrorClass::Buffer,
            "the send and receive buffers overlap; to use one buffer for both, pass MPI_IN_PLACE",
        ))
    }

    /// The bytes to be written, which need not be those of the buffer yet.
    #[inline(always)]
    pub fn room(&mut self) -> &mut [u8] {
        // SAFETY: the plan has borrowed the buffer, or the copy is this value's own.
        unsafe { slice::from_raw_parts_mut(self.start, self.len) }
    }

    /// The buffer's present bytes.
    #[inline(always)]
    pub fn load(&mut self) -> &[u8] {
        if let Some(scattered) = &mut self.scattered {
            // SAFETY: `start` points into the copy.
            scattered.0.read(0, unsafe { slice::from_raw_parts_mut(self.start, self.len) }.into());
        }
        // SAFETY: as for `room`.
        unsafe { slice::from_raw_parts(self.start, self.len) }
    }

    /// The bytes to be written, holding the buffer's own if it is also the input.
    #[inline(always)]
    pub fn open(&mut self, is_input: bool) -> &mut [u8] {
        if is_input {
            self.load();
        }
        self.room()
    }

    /// Puts what was written in the buffer.
    #[inline(always)]
    pub fn store(&mut self) {
        if let Some(scattered) = &mut self.scattered {
            // SAFETY: `start` points into the copy.
            scattered.0.write(0, unsafe { slice::from_raw_parts(self.start, self.len) });
        }
    }
}

impl Packed {
    /// As [`store`](Self::store), but for the addresses that are `unfilled`, which are in order.
    pub fn store_filled(&mut self, unfilled: &[Range<usize>]) {
        let Some(scattered) = &mut self.scattered else { return };
        let (data, start) = (&mut scattered.0, self.start.addr());
        // SAFETY: `start` points into the copy.
        let copy = unsafe { slice::from_raw_parts(self.start, self.len) };
        let later = &unfilled[unfilled.partition_point(|gap| gap.start < start)..];
        let mut from = 0;
        for gap in later.iter().take_while(|gap| gap.start < start + copy.len()) {
            data.write(from, &copy[from..gap.start - start]);
            from = gap.end - start;
        }
        data.write(from, &copy[from..]);
    }
}

/// One buffer for each peer.
pub struct Blocks(pub Vec<Packed>);

impl Blocks {
    fn new(blocks: impl ExactSizeIterator<Item = Data>, peers: usize) -> Result<Self> {
        if blocks.len() != peers {
            return Err(Error::new(
                ErrorClass::Arg,
                format_args!("there are {} blocks for {peers} ranks", blocks.len()),
            ));
        }
        // A block that passed through a `Result` would be read back before its parts are written.
        let mut packed = Vec::with_capacity(peers);
        for data in blocks {
            match data.start() {
                Some(start) => packed.push(Packed { start, len: data.len(), scattered: None }),
                None => packed.push(Packed::staged(data)?),
            }
        }
        Ok(Self(packed))
    }

    pub fn inputs(blocks: Vec<SendBuffer<'_>>, peers: usize) -> Result<Self> {
        Self::new(blocks.into_iter().map(|block| block.data), peers)
    }

    pub fn outputs(blocks: Vec<RecvBuffer<'_>>, peers: usize) -> Result<Self> {
        Self::new(blocks.into_iter().map(|block| block.data), peers)
    }

    pub fn check_apart(&self, other: &Packed) -> Result<()> {
        self.0.iter().try_for_each(|block| block.check_apart(other))
    }

    /// Compares each block with the same peer's, which finds one array given for both directions.
    pub fn check_pairs_apart(&self, other: &Self) -> Result<()> {
        self.0.iter().zip(&other.0).try_for_each(|(own, other)| own.check_apart(other))
    }

    pub fn load(&mut self) -> List<&[u8]> {
        self.0.iter_mut().map(Packed::load).collect()
    }

    /// The blocks to be written, holding their own bytes where `is_input` says.
    pub fn open(&mut self, is_input: impl Fn(usize) -> bool) -> List<&mut [u8]> {
        self.0.iter_mut().enumerate().map(|(peer, block)| block.open(is_input(peer))).collect()
    }

    pub fn store_filled(&mut self, unfilled: &[Range<usize>]) {
        self.0.iter_mut().for_each(|block| block.store_filled(unfilled));
    }
}

/// Where each of some blocks starts if they are laid end to end, and then their total.
pub fn bounds_of(lengths: impl IntoIterator<Item = usize>) -> Result<Vec<usize>> {
    let lengths = lengths.into_iter();
    let mut bounds = Vec::with_capacity(lengths.size_hint().0 + 1);
    bounds.push(0_usize);
    for length in lengths {
        let end = bounds[bounds.len() - 1].checked_add(length);
        bounds.push(
            end.ok_or_else(|| Error::new(ErrorClass::Count, "the sum of the counts is too large"))?,
        );
    }
    Ok(bounds)
}

/// Output blocks as one run of bytes: their own memory if they lie end to end, or else a copy.
pub struct Joined {
    blocks: Blocks,
    bounds: Vec<usize>,
    copy: Option<Vec<u8>>,
}

impl Joined {
    pub fn new(blocks: Blocks) -> Result<Self> {
        let bounds = bounds_of(blocks.0.iter().map(Packed::len))?;
        let filled = || blocks.0.iter().filter(|block| block.len > 0);
        let adjoin = filled().all(|block| block.scattered.is_none())
            && filled()
                .zip(filled().skip(1))
                .all(|(low, high)| low.addresses().end == high.start.addr());
        let copy = (!adjoin).then(|| staging(bounds[blocks.0.len()])).transpose()?;
        Ok(Self { blocks, bounds, copy })
    }

    /// The bytes to be written, holding the block of `in_place`, and their partition.
    pub fn open(&mut self, in_place: Option<usize>) -> (&mut [u8], Partition<'_>) {
        let partition = Partition::Bounds { bounds: &self.bounds, unit: 1 };
        let bytes = match (&mut self.copy, self.blocks.0.iter().find(|block| block.len > 0)) {
            (Some(copy), _) => {
                if let Some(own) = in_place {
                    copy[partition.block(own)].copy_from_slice(self.blocks.0[own].load());
                }
                copy
            }
            // SAFETY: the plan has borrowed every block, and they lie end to end from this one.
            (None, Some(first)) => unsafe {
                slice::from_raw_parts_mut(first.start, self.bounds[self.bounds.len() - 1])
            },
            (None, None) => &mut [][..],
        };
        (bytes, partition)
    }

    pub fn store(&mut self) {
        let Some(copy) = &self.copy else { return };
        for (block, bounds) in self.blocks.0.iter_mut().zip(self.bounds.windows(2)) {
            block.room().copy_from_slice(&copy[bounds[0]..bounds[1]]);
            block.store();
        }
    }
}

/// The blocks of a buffer that has an equal one for each of `peers`.
#[inline(always)]
pub fn equal_blocks(bytes: usize, peers: usize) -> Result<Partition<'static>> {
    // Dividing 32 bits is several times as fast on some processors.
    let block = if let Ok(bytes) = u32::try_from(bytes) {
        (bytes / peers.max(1) as u32) as usize
    } else {
        bytes / peers.max(1)
    };
    if block * peers != bytes {
        return Err(Error::new(
            ErrorClass::Count,
            format_args!("a buffer of {bytes} bytes does not divide among {peers} ranks"),
        ));
    }
    Ok(Partition::Equal(block))
}
