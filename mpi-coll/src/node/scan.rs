//! A scan in one round: each rank reads the entries of those before it, and waits for no other.

use super::{Node, Outcome, Slots};
use crate::algorithms::Prefix;
use crate::trees::powers_of_two_below;
use crate::{Reduction, Result};

impl<S: Slots> Node<S> {
    /// It gives the same bits as [`scan_doubling`](crate::algorithms::scan_doubling).
    pub(crate) async fn scan(
        &self,
        sound: bool,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
        prefix: Prefix,
    ) -> Result<Outcome> {
        self.begin_unawaited().await?;
        let data = input.unwrap_or(output);
        let label = self.post_data_or_size(sound, data);
        let collection = self.announce(label, None);
        if !self.geometry.leaves().is_top() {
            self.slots.wake(self.rank + 1..self.ranks());
        }
        if !self.fits(data.len()) {
            return self.await_all(collection).await.map(|_| Outcome::Agreed);
        }
        self.await_lower(label).await?;
        let (nearest, first_width) = match prefix {
            Prefix::Inclusive => (Some(self.rank), 1),
            Prefix::Exclusive => (self.rank.checked_sub(1), 2),
        };
        if let Some(nearest) = nearest.filter(|_| !output.is_empty()) {
            let mut spare = self.spare(self.ranks().ilog2() as usize * output.len());
            S::copy(output, self.data(nearest, output.len()));
            for width in powers_of_two_below(self.rank + 1).filter(|&width| width >= first_width) {
                self.prepend(self.rank - width, width, output, &mut spare, op);
            }
        }
        Ok(Outcome::Done)
    }

    /// Combines the entries of up to `width` ranks that end with `last`, and puts that before `out`.
    fn prepend(
        &self,
        last: usize,
        width: usize,
        out: &mut [u8],
        spare: &mut [u8],
        op: &dyn Reduction,
    ) {
        let own = self.data(last, out.len());
        if width == 1 || last == 0 {
            return op.combine(own, out);
        }
        let (sum, spare) = spare.split_at_mut(out.len());
        S::copy(sum, own);
        for part in powers_of_two_below(width.min(last + 1)) {
            self.prepend(last - part, part, sum, spare, op);
        }
        op.combine(sum, out);
    }
}
