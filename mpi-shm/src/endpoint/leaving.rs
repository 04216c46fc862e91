//! Members that go while others stay, and the memory that they give back.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{Endpoint, Link};
use crate::layout::{self, CELLS, desk};
use crate::region::Region;

/// Returns whether the member whose home this is had not left before.
pub fn mark_as_left(home: &Region) -> bool {
    home.word(desk::HAS_LEFT).swap(1, SeqCst) == 0
}

/// If so, all that it has sent can be seen.
pub fn has_left(home: &Region) -> bool {
    home.word(desk::HAS_LEFT).load(SeqCst) != 0
}

impl Link {
    fn is_deserted(&self) -> bool {
        has_left(&self.home)
    }
}

impl Endpoint {
    /// Tells the others that this member will send no more. What it has sent still arrives.
    ///
    /// With `frees_memory` its cells, and its channels to those that have left too, go back to the
    /// system, which is worth the time if the segment lives on.
    pub fn leave(&mut self, frees_memory: bool) {
        let Ok(home) = self.pool.homes.get(self.member) else { return };
        if !mark_as_left(home) {
            return;
        }
        self.segment.presence().fetch_sub(1, Relaxed);
        if frees_memory {
            self.drop_deserted_links();
            for cell in self.pool.owned() {
                let (home, offset) = CELLS.place(cell);
                let _ = self.segment.release(layout::home(home) + offset as u64, CELLS.cell);
            }
        }
    }

    /// Does for a member that has died what it would have done on leaving, and takes back the cells
    /// that were lent to it. Any number of members may call this.
    pub fn bury(&mut self, peer: usize) {
        self.pool.write_off(peer);
        if self.pool.homes.get(peer).is_ok_and(mark_as_left) {
            self.segment.presence().fetch_sub(1, Relaxed);
        }
        self.poll_thoroughly();
    }

    /// Whether a member has left, or any has [buried](Self::bury) it.
    pub fn has_left(&mut self, member: usize) -> bool {
        self.pool.homes.get(member).is_ok_and(has_left)
    }

    pub(super) fn drop_deserted_links(&mut self) {
        self.linked.retain(|&peer| {
            let link = self.links[peer].as_ref().expect("it is linked");
            let (start, shape) =
                (layout::channel(self.member, peer), layout::channel_shape(self.member, peer));
            // Zeroed, so that old messages cannot come again if the link is made anew.
            let is_gone = link.is_deserted()
                && link.channel.front().is_none()
                && self
                    .segment
                    .discard(start, shape.bytes().next_multiple_of(layout::MAPPING_UNIT))
                    .is_ok();
            if is_gone {
                self.links[peer] = None;
                self.pool.homes.forget(peer);
            }
            !is_gone
        });
    }
}
