//! What a window does once one of its members has died.
//!
//! Active-target epochs then fail, as collective calls do. Passive-target epochs go on among the
//! living, but a lock does not record its holders, so one that stays taken is presumed to be lost.

use std::time::{Duration, Instant};

use super::State;
use crate::engine::is_troubled;
use crate::{Error, ErrorClass, Result};

const PATIENCE_WITH_LOCKS: Duration = Duration::from_secs(1);

impl State {
    /// Fails if `rank` is known to have died.
    #[inline(always)]
    pub(super) fn require_alive(&self, rank: u32) -> Result<()> {
        if is_troubled() { self.check_alive(rank) } else { Ok(()) }
    }

    #[cold]
    fn check_alive(&self, rank: u32) -> Result<()> {
        let death = self.runtime.engine().death_of(self.process(rank));
        death.map_or(Ok(()), |death| Err(death.error(self.comm.context())))
    }

    /// To be called while a lock is waited for. `since` is kept from one call to the next.
    pub(super) fn bear_with_lock(&self, since: &mut Option<Instant>) -> Result<()> {
        match self.comm.require_whole() {
            Err(death)
                if since.get_or_insert_with(Instant::now).elapsed() > PATIENCE_WITH_LOCKS =>
            {
                let problem = format_args!("{death}, and may have held the lock");
                Err(Error::new(ErrorClass::ProcFailed, problem).on_context(self.comm.context()))
            }
            _ => Ok(()),
        }
    }
}
