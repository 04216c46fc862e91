//! The `MPIX_` procedures of MPICH that programs built for it refer to.

mod callbacks;
mod gpu;
mod queries;

use super::prelude;
