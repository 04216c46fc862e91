//! Operations on one run of mapped memory. Each gives `None`, having done nothing, if the target is
//! anything else or if anything is wrong.

use std::sync::atomic::Ordering::AcqRel;
use std::sync::atomic::{AtomicU32, AtomicU64};

use mpi_shm::copy::bulk;

use super::control::Control;
use super::{Target, Window};
use crate::Destination;

impl Window {
    /// The target's bytes, and what guards them.
    #[inline(always)]
    pub(super) fn mapped_run(&self, target: Target<'_>) -> Option<(&Control, *mut u8, usize)> {
        let Destination::Rank(rank) = target.rank else { return None };
        let peer = self.state.peers.get(rank as usize)?;
        let (offset, len) = target.datatype.as_run(target.count)?;
        let start = target.displacement.checked_mul(peer.unit as isize)?.checked_add(offset)?;
        let room = peer.mapped.checked_sub(start as usize)?;
        if len == 0 || len > room || !self.is_open(peer) {
            return None;
        }
        Some((peer.control()?, peer.base.wrapping_offset(start), len))
    }

    /// A [`put`](Self::put), if it is one copy into memory that this process has mapped.
    ///
    /// # Safety
    /// That of `put`, for as many bytes at `from` as the target has.
    #[inline(always)]
    pub unsafe fn try_put(&self, from: *const u8, target: Target<'_>) -> Option<()> {
        // SAFETY: both are that long, and the caller rules out conflicts.
        self.mapped_run(target).map(
            #[inline(always)]
            |(_, place, len)| unsafe { bulk(place, from, len) },
        )
    }

    /// The same for a [`get`](Self::get).
    ///
    /// # Safety
    /// As for [`try_put`](Self::try_put).
    #[inline(always)]
    pub unsafe fn try_get(&self, to: *mut u8, target: Target<'_>) -> Option<()> {
        // SAFETY: both are that long, and the caller rules out conflicts.
        self.mapped_run(target).map(
            #[inline(always)]
            |(_, place, len)| unsafe { bulk(to, place, len) },
        )
    }

    /// An [`accumulate`](Self::accumulate) that adds to one integer, if that is one instruction.
    ///
    /// # Safety
    /// `operand` and `result` are valid for one element of the target's type.
    #[inline(always)]
    pub unsafe fn try_fetch_add(
        &self,
        operand: *const u8,
        result: *mut u8,
        target: Target<'_>,
    ) -> Option<()> {
        let (control, place, len) = self.mapped_run(target)?;
        let is_counter = target.count == 1 && target.datatype.as_predefined()?.is_integer();
        (is_counter && place.addr() & (len - 1) == 0).then_some(())?;
        let _admitted = control.try_admit_instruction(self.state.control())?;
        macro_rules! add {
            ($atomic:ty, $word:ty) => {{
                let old = <$atomic>::from_ptr(place.cast())
                    .fetch_add(operand.cast::<$word>().read_unaligned(), AcqRel);
                result.cast::<$word>().write_unaligned(old);
                Some(())
            }};
        }
        // SAFETY: the caller's promise, and the element is aligned.
        unsafe {
            match len {
                8 => add!(AtomicU64, u64),
                4 => add!(AtomicU32, u32),
                _ => None,
            }
        }
    }
}
