//! Each operation, at any size. `sound` is false on a rank that has already met an error: it takes
//! part without data, and the ranks that depend on it fail.

use super::rounds::{Collection, Label};
use super::staged::pieces;
use super::{Node, Outcome, Slots, Small};
use crate::reduction::whole_elements;
use crate::{Error, Partition, Reduction, Result};

/// A broadcast of more entries than this goes through the stage.
const MOST_ENTRIES: usize = 8;

impl<S: Slots> Node<S> {
    #[inline(always)]
    pub(super) fn fits(&self, bytes: usize) -> bool {
        bytes <= self.geometry.capacity
    }

    /// Posts `data`, or only its size if it does not fit.
    pub(super) fn post_data_or_size(&self, sound: bool, data: &[u8]) -> Label {
        if !self.fits(data.len()) {
            return self.post_size(sound, data.len());
        }
        let label = Label::of(data.len()).unless_failed(sound);
        self.post(self.rank, label, |place| S::copy(place, data));
        label
    }

    fn post_size(&self, sound: bool, size: usize) -> Label {
        let label = Label::SIZE.unless_failed(sound);
        self.post(self.rank, label, |place| place.copy_from_slice(&(size as u64).to_le_bytes()));
        label
    }

    pub(super) async fn await_all(
        &self,
        mut collection: Collection,
    ) -> Result<super::geometry::Level> {
        self.await_top(&mut collection).await?;
        self.outcome(&collection)
    }

    /// Succeeds on all ranks, or on none. After it no rank is using the stage.
    async fn agree(&self, sound: bool, size: usize) -> Result {
        self.begin();
        self.await_all(self.announce(self.post_size(sound, size), None)).await.map(drop)
    }

    /// Runs an operation that every rank waits for, whatever its size.
    pub(crate) async fn run(&self, sound: bool, operation: Small<'_>) -> Result<Outcome> {
        if self.holds(&operation) {
            return self.run_small(sound, operation).await.map(|()| Outcome::Done);
        }
        Box::pin(async move {
            match operation {
                Small::Barrier => unreachable!("a barrier has no data"),
                Small::Allreduce { input, output, op } => {
                    self.allreduce_large(sound, input, output, op).await
                }
                Small::Allgather { input, output, block } => {
                    self.allgatherv(sound, input, output, Partition::Equal(block)).await
                }
                Small::Alltoall { input, output, .. } => {
                    self.agree(sound, output.len()).await?;
                    Ok(self.alltoall_staged(input, output).await)
                }
            }
        })
        .await
    }

    async fn allreduce_large(
        &self,
        sound: bool,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
    ) -> Result<Outcome> {
        self.agree(sound, output.len()).await?;
        if self.geometry.stages_allreduce(output.len()) || !self.fits(op.element_size()) {
            return Ok(self.allreduce_staged(input, output, op).await);
        }
        let piece = whole_elements(self.geometry.capacity, op);
        for (index, output) in output.chunks_mut(piece).enumerate() {
            let input = input.map(|input| &input[index * piece..][..output.len()]);
            self.run_small(true, Small::Allreduce { input, output, op }).await?;
        }
        Ok(Outcome::Done)
    }

    pub(crate) async fn allgatherv(
        &self,
        sound: bool,
        input: Option<&[u8]>,
        output: &mut [u8],
        blocks: Partition<'_>,
    ) -> Result<Outcome> {
        // Ranks whose blocks differ but sum alike would read each other's in the wrong lengths.
        let fingerprint = (1..self.ranks())
            .fold(output.len(), |hash, rank| hash.wrapping_mul(0x0100_0193) ^ blocks.start(rank));
        let as_blocks = |error| match error {
            Error::Size { peer, .. } => Error::Blocks { peer },
            other => other,
        };
        let mark = fingerprint.to_le_bytes();
        let longest = (0..self.ranks()).map(|rank| blocks.block(rank).len()).max().unwrap_or(0);
        let entry = mark.len() + longest;
        if !self.fits(entry) {
            self.agree(sound, fingerprint).await.map_err(as_blocks)?;
            return Ok(self.allgather_staged(input, output, blocks).await);
        }
        // One round, in which every entry is as long as the longest.
        let (own, label) = (blocks.block(self.rank), Label::of(entry).unless_failed(sound));
        self.begin();
        self.post(self.rank, label, |place| {
            place[..mark.len()].copy_from_slice(&mark);
            S::copy(&mut place[mark.len()..][..own.len()], input.unwrap_or(&output[own.clone()]));
        });
        let collection = self.announce(label, None);
        input.inspect(|input| S::copy(&mut output[own], input));
        self.await_all(collection).await.map_err(as_blocks)?;
        for peer in (0..self.ranks()).filter(|&peer| peer != self.rank) {
            let room = &mut output[blocks.block(peer)];
            let data = self
                .data(peer, entry)
                .strip_prefix(&mark)
                .ok_or(Error::Blocks { peer: peer as u32 })?;
            S::copy(room, &data[..room.len()]);
        }
        Ok(Outcome::Done)
    }

    /// Only the root waits, unless the data is large.
    pub(crate) async fn reduce(
        &self,
        sound: bool,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
        root: usize,
    ) -> Result<Outcome> {
        self.begin_unawaited().await?;
        let data = input.unwrap_or(output);
        let collection = self.announce(self.post_data_or_size(sound, data), Some(op));
        if !self.fits(data.len()) {
            return self.await_all(collection).await.map(|_| Outcome::Agreed);
        } else if self.rank == root {
            let top = self.await_all(collection).await?;
            self.combine(top, 0..top.cube().corners, output, op);
        }
        Ok(Outcome::Done)
    }

    /// The root waits for no one, unless the data goes through the stage. Its size decides what all ranks do.
    pub(crate) async fn bcast(&self, sound: bool, buffer: &mut [u8], root: usize) -> Result {
        assert!(root < self.ranks());
        self.begin_unawaited().await?;
        if self.rank == root {
            let rival = self.claim();
            self.post_data_or_size(sound, buffer);
            self.slots.wake(0..self.ranks());
            if let Some(rival) = rival {
                self.slots.wait(|| self.label(rival)).await;
                return Err(self.stranger(rival));
            }
        }
        let rival = || self.claimant().filter(|&rank| rank != root).map(Err);
        let posted = self.slots.wait_in_doubt(|| self.label(root).map(Ok), rival).await;
        let label = posted.map_err(|rival| self.stranger(rival))?;
        let size = self.stated_size(root).ok_or_else(|| self.stranger(root))?;
        let fits = Error::check_size(root, buffer.len(), size);
        if label == Label::SIZE && size <= MOST_ENTRIES * self.geometry.capacity {
            Box::pin(self.bcast_by_entries(fits.is_ok().then_some(buffer), size, root)).await?;
        } else if label == Label::SIZE {
            Box::pin(self.bcast_staged(fits.is_ok().then_some(buffer), size, root)).await;
        } else if fits.is_ok() && self.rank != root {
            S::copy(buffer, self.data(root, size));
        }
        fits
    }

    /// A round for each piece, so that the root still waits for no one. A rank whose buffer is not of
    /// `size` has none here, but still keeps step.
    async fn bcast_by_entries(
        &self,
        mut buffer: Option<&mut [u8]>,
        size: usize,
        root: usize,
    ) -> Result {
        for piece in pieces(0..size, self.geometry.capacity) {
            self.begin_unawaited().await?;
            match buffer.as_deref_mut().map(|buffer| &mut buffer[piece]) {
                Some(data) if self.rank == root => {
                    self.post_data_or_size(true, data);
                    self.slots.wake(0..self.ranks());
                }
                Some(room) => {
                    self.slots.wait(|| self.label(root)).await;
                    S::copy(room, self.data(root, room.len()));
                }
                None => {}
            }
        }
        Ok(())
    }
}
