//! Memory that the other ranks of a host can reach directly.

use std::sync::Mutex;

use super::prelude::*;
use crate::objects::Blocks;

static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks::empty());

pub(super) fn checked_size(size: MPI_Aint) -> Result<usize> {
    usize::try_from(size)
        .map_err(|_| Error::new(ErrorClass::Size, format_args!("`size` is negative ({size})")))
}

#[procedure]
fn alloc_mem(mpi: &Universe, size: MPI_Aint, info: Info, baseptr: AddressOut) -> Result<()> {
    const CACHE_LINE: usize = 64;
    // Even an empty block has an address of its own.
    let (size, align) = (checked_size(size)?.max(1), info.memory_alignment().max(CACHE_LINE));
    baseptr.set(lock(&BLOCKS).lend(size, align, || mpi.allocate(size, align))?);
    Ok(())
}

#[procedure]
fn free_mem(base: *mut c_void) -> Result<()> {
    if !lock(&BLOCKS).take_back(base.addr()) && !base.is_null() {
        let problem = format_args!("{base:p} did not come from MPI_Alloc_mem, or has been freed");
        return Err(Error::new(ErrorClass::Base, problem));
    }
    Ok(())
}
