use crate::scratch::Scratch;
use crate::trees::powers_of_two_below;
use crate::{Fold, Group, Reduction, Result, Side};

/// Which ranks a scan covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    /// All up to this one.
    Inclusive,
    /// All before this one. Rank 0's output is left alone, and may be empty unless it is in place.
    Exclusive,
}

/// Scan by recursive doubling (Hillis and Steele): ⌈log₂ n⌉ rounds. Keeps rank order.
pub async fn scan_doubling(
    group: &impl Group,
    input: Option<&[u8]>,
    output: &mut [u8],
    op: &dyn Reduction,
    prefix: Prefix,
) -> Result {
    let (rank, size) = (group.rank(), group.size());
    if rank == 0 {
        for distance in powers_of_two_below(size) {
            group.send(distance, input.unwrap_or(output)).await?;
        }
        if let (Some(input), Prefix::Inclusive) = (input, prefix) {
            output.copy_from_slice(input);
        }
        return Ok(());
    }
    // What goes to the ranks ahead, and room for what comes meanwhile. The last needs neither.
    let passed_on = if rank + 1 < size { input.unwrap_or(output) } else { &[] };
    let mut inclusive = Scratch::copy_of(group, passed_on);
    let mut incoming = Scratch::new(group, inclusive.len());
    for distance in powers_of_two_below(size) {
        let (to, is_first) = (rank + distance, distance == 1);
        let Some(from) = rank.checked_sub(distance) else {
            if to < size {
                group.send(to, &inclusive).await?;
            }
            continue;
        };
        let replaces = is_first && prefix == Prefix::Exclusive;
        let mut fold = Fold::new(op, Side::Left, input.filter(|_| is_first), output);
        if to < size {
            group.exchange(to, &inclusive, from, &mut incoming).await?;
            if to + distance < size {
                op.combine(&incoming, &mut inclusive);
            }
            if replaces { output.copy_from_slice(&incoming) } else { fold.apply(0, &incoming) }
        } else if replaces {
            group.receive(from, output).await?;
        } else {
            group.receive_fold(from, fold).await?;
        }
    }
    Ok(())
}
