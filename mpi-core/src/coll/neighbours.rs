//! The neighbourhood collectives, which all come down to one block for each edge.

use mpi_coll::algorithms::neighbour_exchange;

use super::packed::{Blocks, List};
use super::plan::{Body, Plan, Sharing};
use super::signature::{Kind, Signature};
use super::terms::Terms;
use crate::{Comm, RecvBuffer, Result, SendBuffer};

impl Comm {
    /// Sends each of `inputs` to its destination in the topology, and receives each of `outputs`
    /// from its source. A block for a neighbour beyond the edge of a grid is left alone.
    pub fn plan_neighbour_exchange<'a>(
        &'a self,
        inputs: Vec<SendBuffer<'a>>,
        outputs: Vec<RecvBuffer<'a>>,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        let neighbours = self.neighbours()?;
        let mut inputs = Blocks::inputs(inputs, neighbours.destinations.len())?;
        let mut outputs = Blocks::outputs(outputs, neighbours.sources.len())?;
        let (mut sources, mut destinations) =
            (List::from_slice(&neighbours.sources), List::from_slice(&neighbours.destinations));
        if neighbours.crosswise {
            // Messages from one rank match in order, and its first is for the second block.
            sources.chunks_mut(2).for_each(<[_]>::reverse);
            outputs.0.chunks_mut(2).for_each(<[_]>::reverse);
        }
        for (blocks, peers) in [(&mut inputs, &mut destinations), (&mut outputs, &mut sources)] {
            let mut present = peers.iter().map(Option::is_some);
            blocks.0.retain(|_| present.next() == Some(true));
        }
        inputs.0.first().map_or(Ok(()), |first| outputs.check_apart(first))?;
        let ranks = |peers: &List<Option<u32>>| {
            peers.iter().flatten().map(|&peer| peer as usize).collect::<List<_>>()
        };
        let terms = Terms::if_checking(|terms| {
            terms.sends_to(ranks(&destinations).into_iter().zip(&inputs.0));
            terms.expects_from(ranks(&sources).into_iter().zip(&outputs.0))
        });
        let heading = (Signature::of(Kind::Neighbour), terms);
        Ok(self.plan(heading, Sharing::Never, None, async move |call, _| {
            let outgoing: List<_> = ranks(&destinations).into_iter().zip(inputs.load()).collect();
            let mut incoming: List<_> =
                ranks(&sources).into_iter().zip(outputs.open(|_| false)).collect();
            neighbour_exchange(call.channel, &outgoing, &mut incoming).await?;
            drop(incoming);
            outputs.store_filled(&call.channel.unfilled());
            Ok(())
        }))
    }
}
