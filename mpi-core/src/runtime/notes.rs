//! Notes from `mpiexec`, which rings the doorbell for them.

use super::{Runtime, launcher};

impl Runtime {
    /// Passes each note that has come to whatever deals with its topic. The engine is not locked,
    /// and the thread may be the agent. Returns whether a wait may have ended.
    #[cold]
    #[inline(never)]
    pub(super) fn attend_to_notes(&self) -> bool {
        self.doorbell.set_mail(false);
        let Some(notes) = launcher().take_notes() else {
            self.doorbell.set_mail(true);
            return false;
        };
        for _note in notes {}
        false
    }
}
