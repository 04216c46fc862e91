//! Memory that other ranks of the host can reach without the kernel's help.

use std::io::ErrorKind;

use mpi_shm::Block;

use super::Runtime;
use crate::{Error, ErrorClass, Result};

impl Runtime {
    pub fn allocate(&self, len: usize, align: usize) -> Result<Block> {
        self.heap.allocate(len, align).map_err(|cause| {
            let is_misuse = cause.kind() == ErrorKind::InvalidInput;
            let class = if is_misuse { ErrorClass::Arg } else { ErrorClass::NoMem };
            Error::new(class, format_args!("cannot allocate {len} bytes: {cause}"))
        })
    }
}
