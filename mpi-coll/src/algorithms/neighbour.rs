use std::pin::pin;

use super::{receive_each, send_each};
use crate::join::both;
use crate::{Group, Result};

/// The neighbourhood collectives: every transfer at once, for any graph.
///
/// Where two ranks are joined by several edges, their blocks pair up in the order given.
pub async fn neighbour_exchange(
    group: &impl Group,
    outgoing: &[(usize, &[u8])],
    incoming: &mut [(usize, &mut [u8])],
) -> Result {
    let receives = receive_each(
        group,
        incoming.iter_mut().map(|(peer, block)| (*peer, &mut **block)),
        usize::MAX,
    );
    both(pin!(send_each(group, outgoing.iter().copied(), usize::MAX)), pin!(receives)).await
}
