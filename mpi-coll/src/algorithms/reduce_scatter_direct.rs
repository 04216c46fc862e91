use std::pin::pin;

use super::send_each;
use crate::group::exchange_fold;
use crate::join::both;
use crate::{Fold, Group, Partition, Reduction, Result, Side};

/// Reduce-scatter in which every block goes straight to its rank, so that no rank waits for a relay.
/// For commutative operations.
///
/// A rank sends all its blocks `at_once`, or else one in each of n − 1 steps. Ranks may differ in that.
pub async fn reduce_scatter_direct(
    group: &impl Group,
    input: &[u8],
    output: &mut [u8],
    blocks: Partition<'_>,
    op: &dyn Reduction,
    at_once: bool,
) -> Result {
    let (steps, mine) = (1..group.size(), &input[blocks.block(group.rank())]);
    if steps.is_empty() {
        output.copy_from_slice(mine);
    }
    let given = |step| (group.ahead(step), &input[blocks.block(group.ahead(step))]);
    let early = send_each(group, steps.clone().filter(|_| at_once).map(given), usize::MAX);
    let rest = async {
        for step in steps.clone() {
            let fold = Fold::new(op, Side::Left, (step == 1).then_some(mine), output);
            match (at_once, given(step)) {
                (true, _) => group.receive_fold(group.behind(step), fold).await?,
                (false, (to, block)) => {
                    exchange_fold(group, to, block, group.behind(step), fold).await?
                }
            }
        }
        Ok(())
    };
    both(pin!(early), pin!(rest)).await
}
