//! The neighbourhood collectives, which all come down to one block for each edge.

use mpi_coll::algorithms::neighbour_exchange;

use super::packed::{Blocks, List, Packed};
use super::plan::{Body, Plan, Sharing};
use super::shortcut::{Buffers, Operands};
use super::signature::{Kind, Signature};
use super::terms::Terms;
use crate::topology::Neighbours;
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
        if neighbours.crosswise {
            outputs.0.chunks_mut(2).for_each(<[_]>::reverse);
        }
        inputs.keep_present(neighbours.destinations.iter().copied());
        outputs.keep_present(sources_in_order(neighbours));
        inputs.0.first().map_or(Ok(()), |first| outputs.check_apart(first))?;
        let terms = Terms::if_checking(|terms| {
            let (sources, destinations) = edges(neighbours);
            terms.sends_to(destinations.zip(&inputs.0)).expects_from(sources.zip(&outputs.0))
        });
        let heading = (Signature::of(Kind::Neighbour), terms);
        let buffers = Buffers::NONE.with_inputs(&mut inputs).with_outputs(&mut outputs);
        let plan = self.plan(heading, Sharing::Never, None, async move |call, _| {
            let (sources, destinations) =
                edges(call.channel.comm().neighbours().expect("it had them for the plan"));
            let outgoing: List<_> =
                destinations.zip(inputs.0.iter_mut().map(Packed::load)).collect();
            let mut incoming: List<_> =
                sources.zip(outputs.0.iter_mut().map(Packed::room)).collect();
            neighbour_exchange(call.channel, &outgoing, &mut incoming).await?;
            drop(incoming);
            outputs.store_filled(&call.channel.unfilled());
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, |direct, Operands { inputs, outputs, .. }| {
            let (sources, destinations) = edges(direct.comm.neighbours().ok()?);
            direct.suits_blocks(outputs).then(|| {
                let sends = destinations.zip(inputs.iter_mut().map(Packed::load));
                direct.exchange(
                    sends,
                    (&[], &mut []),
                    sources.zip(outputs.iter_mut().map(Packed::room)),
                )
            })
        }))
    }
}

/// Messages from one rank match in order, and on a grid its first is for the second block.
fn sources_in_order(neighbours: &Neighbours) -> impl Iterator<Item = Option<u32>> {
    let Neighbours { sources, crosswise, .. } = neighbours;
    (0..sources.len()).map(|block| sources[block ^ usize::from(*crosswise)])
}

/// The sources and the destinations that are there, in the order of their messages.
fn edges(neighbours: &Neighbours) -> (impl Iterator<Item = usize>, impl Iterator<Item = usize>) {
    let rank = |peer: Option<u32>| Some(peer? as usize);
    (
        sources_in_order(neighbours).filter_map(rank),
        neighbours.destinations.iter().copied().filter_map(rank),
    )
}

impl Blocks {
    fn keep_present(&mut self, mut peers: impl Iterator<Item = Option<u32>>) {
        self.0.retain(|_| peers.next().flatten().is_some());
    }
}
