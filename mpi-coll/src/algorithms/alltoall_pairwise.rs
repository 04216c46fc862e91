use std::pin::pin;

use super::{receive_each, send_each};
use crate::join::both;
use crate::{Group, Result};

/// Throttled pairwise alltoall: step i sends to the rank i ahead and receives from the rank i
/// behind, with `width` steps under way at a time.
///
/// The ring has `ring` places, which is more than the group's size if the group is the remote side
/// of a larger one. A pair whose block is `None` is skipped; both of its ranks must skip it.
pub async fn alltoall_pairwise<'a>(
    group: &impl Group,
    ring: usize,
    mut outgoing: impl FnMut(usize) -> Option<&'a [u8]>,
    mut incoming: impl FnMut(usize) -> Option<&'a mut [u8]>,
    width: usize,
) -> Result {
    let (rank, size) = (group.rank(), group.size());
    let ahead = (rank..ring).chain(0..rank).filter(|&peer| peer < size);
    let behind = (rank + 1..ring).chain(0..rank + 1).rev().filter(|&peer| peer < size);
    let receives =
        receive_each(group, behind.filter_map(|peer| Some((peer, incoming(peer)?))), width);
    let sends = send_each(group, ahead.filter_map(|peer| Some((peer, outgoing(peer)?))), width);
    both(pin!(sends), pin!(receives)).await
}
