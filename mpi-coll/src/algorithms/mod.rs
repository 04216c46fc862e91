//! The algorithms, each for any number of ranks. [`Collective`](crate::Collective) chooses among them.
//!
//! An `input` of `None` means *in place*: this rank's data is already in `output`. All ranks must
//! pass the same sizes and root. An algorithm panics if a buffer is shorter than they imply.

mod allgather_bruck;
mod allgather_ring;
mod allreduce_doubling;
mod allreduce_rabenseifner;
mod allreduce_ring;
mod alltoall_bruck;
mod alltoall_pairwise;
mod alltoall_swap;
mod barrier_dissemination;
mod bcast_knomial;
mod bcast_pipelined;
mod bcast_scatter_allgather;
mod direct;
mod gather_binomial;
mod halving;
mod neighbour;
mod reduce_binomial;
mod reduce_rabenseifner;
mod reduce_scatter_direct;
mod reduce_scatter_halving;
mod reduce_scatter_ring;
mod route;
mod scan_chain;
mod scan_doubling;
mod scatter_binomial;

pub use allgather_bruck::allgather_bruck;
pub use allgather_ring::allgather_ring;
pub use allreduce_doubling::allreduce_doubling;
pub use allreduce_rabenseifner::allreduce_rabenseifner;
pub use allreduce_ring::allreduce_ring;
pub use alltoall_bruck::alltoall_bruck;
pub use alltoall_pairwise::alltoall_pairwise;
pub use alltoall_swap::alltoall_swap;
pub use barrier_dissemination::barrier_dissemination;
pub use bcast_knomial::bcast_knomial;
pub use bcast_pipelined::bcast_pipelined;
pub use bcast_scatter_allgather::bcast_scatter_allgather;
pub use direct::{receive_each, send_each};
pub use gather_binomial::gather_binomial;
pub use neighbour::neighbour_exchange;
pub use reduce_binomial::reduce_binomial;
pub use reduce_rabenseifner::reduce_rabenseifner;
pub use reduce_scatter_direct::reduce_scatter_direct;
pub use reduce_scatter_halving::reduce_scatter_halving;
pub use reduce_scatter_ring::reduce_scatter_ring;
pub use route::{Traffic, route};
pub use scan_chain::scan_chain;
pub use scan_doubling::{Prefix, scan_doubling};
pub use scatter_binomial::scatter_binomial;

/// Copies `input` to `output`, unless it is there already.
#[inline]
pub(crate) fn settle<G: crate::Group>(_: &G, input: Option<&[u8]>, output: &mut [u8]) {
    if let Some(input) = input {
        G::copy(output, input);
    }
}
