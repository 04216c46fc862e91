//! Large operations, which pass through the stage a window at a time. All ranks have agreed on the
//! size, and have left the operation before.

use std::ops::Range;

use super::rounds::{stamp, unstamp};
use super::{Node, Outcome, Slots, Small};
use crate::{Partition, Reduction};

/// The bytes that a rank copies between two signals of a broadcast.
const CHUNK: usize = 32 * 1024;
/// The smallest piece for each peer that is worth a round of an alltoall.
const LEAST_PIECE: usize = 1024;

pub(super) fn pieces(whole: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(length).map(move |start| start..whole.end.min(start + length))
}

impl<S: Slots> Node<S> {
    /// The stage saves copies only of data that several ranks read, and messages have more ways to copy.
    fn prefers_messages(&self, block: usize) -> bool {
        self.ranks() == 2 && !self.fits(block)
    }

    async fn synchronize(&self) {
        // No rank can have failed since they agreed.
        let _ = self.run_small(true, Small::Barrier).await;
    }

    async fn await_progress(&self, chain: usize, steps: usize) {
        let round = self.round.get();
        let done = || unstamp(self.slots.load(self.geometry.progress(chain)), round);
        self.slots.wait(|| done().filter(|&done| done >= steps as u64)).await;
    }

    fn report_progress(&self, chain: usize, steps: usize) {
        self.slots.store(self.geometry.progress(chain), stamp(self.round.get(), steps as u64));
    }

    /// The two halves of the stage serve in turn, so one barrier a window is enough.
    fn half(&self, window: usize) -> usize {
        self.geometry.stage() + window % 2 * (self.geometry.stage_bytes / 2)
    }

    /// The root copies in once, and the others copy out close behind it. A rank whose buffer is not
    /// of `size` has none here, but still keeps step.
    pub(super) async fn bcast_staged(
        &self,
        mut buffer: Option<&mut [u8]>,
        size: usize,
        root: usize,
    ) {
        for window in pieces(0..size, self.geometry.stage_bytes) {
            self.synchronize().await;
            let Some(buffer) = buffer.as_deref_mut() else { continue };
            for (index, chunk) in buffer[window].chunks_mut(CHUNK).enumerate() {
                let place = self.geometry.stage() + index * CHUNK;
                if self.rank == root {
                    // SAFETY: the barrier ended all use of the stage, and readers await the report.
                    S::copy(unsafe { self.write(place, chunk.len()) }, chunk);
                    self.report_progress(0, index + 1);
                    self.slots.wake(0..self.ranks());
                } else {
                    self.await_progress(0, index + 1).await;
                    // SAFETY: the root has written the chunk, and does not again before a barrier.
                    S::copy(chunk, unsafe { self.read(place, chunk.len()) });
                }
            }
        }
    }

    /// Each piece of a window is a *chain*: the ranks add their input to it in turn, round the ring
    /// from a fixed first rank, and then all copy it out. No input is copied but the first's.
    ///
    /// With a core for each rank there is a chain for each. With fewer cores there are just enough
    /// chains to keep them busy, since a rank may need a turn on a core for each.
    pub(super) async fn allreduce_staged(
        &self,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
    ) -> Outcome {
        let (ranks, unit) = (self.ranks(), op.element_size());
        let (chains, most) =
            (ranks.min(2 * self.geometry.cores), self.geometry.stage_bytes / 2 / unit);
        if most == 0 || !op.commutative() {
            return Outcome::Agreed;
        }
        let (nearest, next) = (((self.rank + 1) * chains - 1) / ranks, (self.rank + 1) % ranks);
        let count = (output.len() / unit).div_ceil(most);
        let windows = Partition::even(output.len(), unit, count);
        for index in 0..count {
            let window = windows.block(index);
            let (input, output) =
                (input.map(|input| &input[window.clone()]), &mut output[window.clone()]);
            let (blocks, mut copied) = (Partition::even(window.len(), unit, chains), 0..0);
            for chain in (0..=nearest).rev().chain((nearest + 1..chains).rev()) {
                let (turn, piece) =
                    ((self.rank + ranks - chain * ranks / chains) % ranks, blocks.block(chain));
                if turn > 0 {
                    self.await_progress(chain, turn).await;
                }
                // SAFETY: it is this rank's turn, and the half's readers have since passed a barrier.
                let sum = unsafe { self.write(self.half(index) + piece.start, piece.len()) };
                let mine = &input.unwrap_or(output)[piece.clone()];
                if turn == 0 {
                    S::copy(sum, mine)
                } else {
                    op.combine(mine, sum)
                }
                if turn + 1 < ranks {
                    self.report_progress(chain, turn + 1);
                    self.slots.wake(next..next + 1);
                } else {
                    // Now, before another rank's read takes these lines out of this core's cache.
                    S::copy(&mut output[piece.clone()], sum);
                    copied = piece;
                }
            }
            self.synchronize().await;
            for rest in [copied.end..window.len(), 0..copied.start] {
                // SAFETY: every rank has added its share, and none writes this half before the next barrier.
                let sum = unsafe { self.read(self.half(index) + rest.start, rest.len()) };
                S::copy(&mut output[rest], sum);
            }
        }
        Outcome::Done
    }

    /// Each rank copies its block in once, and all copy the rest out.
    pub(super) async fn allgather_staged(
        &self,
        input: Option<&[u8]>,
        output: &mut [u8],
        blocks: Partition<'_>,
    ) -> Outcome {
        let (own, share) = (blocks.block(self.rank), self.geometry.stage_bytes / 2 / self.ranks());
        if share == 0 || self.prefers_messages(output.len() / 2) {
            return Outcome::Agreed;
        }
        let longest = (0..self.ranks()).map(|rank| blocks.block(rank).len()).max().unwrap_or(0);
        for (index, window) in pieces(0..longest, share).enumerate() {
            let part = |length: usize| window.start.min(length)..window.end.min(length);
            let mine = &input.unwrap_or(&output[own.clone()])[part(own.len())];
            // SAFETY: this is the rank's own share of a half whose readers have since passed a barrier.
            S::copy(unsafe { self.write(self.half(index) + self.rank * share, mine.len()) }, mine);
            self.synchronize().await;
            if let Some(input) = input {
                S::copy(&mut output[own.clone()][part(own.len())], &input[part(own.len())]);
            }
            for peer in (self.rank + 1..self.ranks()).chain(0..self.rank) {
                let place = &mut output[blocks.block(peer)][part(blocks.block(peer).len())];
                // SAFETY: every rank has written its share, and none does again before the next barrier.
                S::copy(place, unsafe { self.read(self.half(index) + peer * share, place.len()) });
            }
        }
        Outcome::Done
    }

    /// In each window every rank writes a piece for every other, and then reads those for itself.
    pub(super) async fn alltoall_staged(&self, input: Option<&[u8]>, output: &mut [u8]) -> Outcome {
        let (ranks, block) = (self.ranks(), output.len() / self.ranks());
        let piece = block.min(self.geometry.stage_bytes / 2 / (ranks * ranks));
        if piece < block.min(LEAST_PIECE) || self.prefers_messages(block) {
            return Outcome::Agreed;
        }
        let peers = || (self.rank + 1..ranks).chain(0..self.rank);
        for (index, window) in pieces(0..block, piece).enumerate() {
            let part = |rank: usize| rank * block + window.start..rank * block + window.end;
            let cell = |from: usize, to: usize| self.half(index) + (to * ranks + from) * piece;
            for peer in peers() {
                // SAFETY: the cell is this rank's, in a half whose readers have since passed a barrier.
                S::copy(
                    unsafe { self.write(cell(self.rank, peer), window.len()) },
                    &input.unwrap_or(output)[part(peer)],
                );
            }
            self.synchronize().await;
            if let Some(input) = input {
                S::copy(&mut output[part(self.rank)], &input[part(self.rank)]);
            }
            for peer in peers() {
                // SAFETY: every rank has written its cells, and none does again before the next barrier.
                S::copy(&mut output[part(peer)], unsafe {
                    self.read(cell(peer, self.rank), window.len())
                });
            }
        }
        Outcome::Done
    }
}
