//! Notes from `mpiexec`, which rings the doorbell for them.

use std::sync::Mutex;

use mpi_launch::fate::Notice;
use mpi_launch::insight::Inquiry;

use super::Runtime;
use crate::launcher::launcher;

impl Runtime {
    /// Passes each note that has come to whatever deals with its topic. The engine is not locked,
    /// and the thread may be the agent. Returns whether a wait may have ended.
    #[cold]
    #[inline(never)]
    pub(super) fn attend_to_notes(&self) -> bool {
        // One thread at a time, so that they take effect in order.
        static TURN: Mutex<()> = Mutex::new(());
        let Ok(_turn) = TURN.try_lock() else { return false };
        crate::explain::note_delivery();
        self.doorbell.set_mail(false);
        let Some(notes) = launcher().take_notes() else {
            self.doorbell.set_mail(true);
            return false;
        };
        let mut has_news = false;
        for note in notes {
            if let Some(notice) = Notice::from_note(&note) {
                self.on_notice(notice);
                has_news = true;
            } else if let Some(inquiry) = Inquiry::from_note(&note) {
                crate::explain::answer(self, &inquiry);
            }
        }
        has_news
    }
}
