//! A rank's side of what `mpiexec` knows best: who has died, and what the others have voted.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard};

use mpi_launch::fate::{Members, Notice, Question, Report, Vote};

use super::{RUNTIME, Runtime};
use crate::Result;
use crate::engine::is_troubled;
use crate::error::other;
use crate::launcher::launcher;
use crate::mutex::lock;
use crate::transport::{Identity, Process, rouse};

/// The result of a vote unless it has failed, and how many members had died.
type Decision = (Option<Vote>, u32);

/// What has been said to threads that wait for it.
#[derive(Default)]
pub struct Answers {
    decisions: Mutex<HashMap<Question, Decision>>,
    is_released: AtomicBool,
}

/// Whether a member of the host's segment has died. It may be asked while nothing else moves.
pub fn has_died(member: u32) -> bool {
    RUNTIME.get().is_some_and(|runtime| {
        if runtime.doorbell.has_mail() {
            runtime.attend_to_notes();
        }
        is_troubled() && runtime.engine().transports.has_left(member)
    })
}

impl Runtime {
    /// This process's number in the host's segment.
    pub fn member(&self) -> u32 {
        self.engine().transports.directory.own.member
    }

    fn decisions(&self) -> MutexGuard<'_, HashMap<Question, Decision>> {
        lock(&self.answers.decisions)
    }

    pub(super) fn on_notice(&self, notice: Notice) {
        match notice {
            Notice::Deaths { dead } => {
                self.mourn(dead.into_iter().map(|(job, rank)| Identity { job, rank }))
            }
            Notice::Revoked { context } => self.engine().revoke(context, false),
            Notice::Decided { question, result, dead } => {
                _ = self.decisions().insert(question, (result, dead))
            }
            Notice::Released {} => self.answers.is_released.store(true, Release),
        }
        // The thread that it concerns may be asleep.
        rouse(&self.doorbell);
    }

    /// The number by which `mpiexec` knows a process, if it has started it.
    pub fn number_of(&self, process: Process) -> Option<u32> {
        let Identity { job, rank } = self.identity(process);
        launcher().process_number(job, rank)
    }

    pub fn report(&self, report: &Report) -> Result<()> {
        launcher().report(report).map_err(other)
    }

    /// Takes part in a vote, and waits for its end.
    pub fn cast(&self, question: Question, members: Members, vote: Vote) -> Result<Decision> {
        self.report(&Report::Cast { question, members, vote })?;
        Ok(self.wait_for(|| self.decisions().remove(&question)))
    }

    /// Waits until the living ranks of this job, and of those that are tied to it, have got here.
    pub(super) fn await_release(&self) -> Result<()> {
        self.report(&Report::Leaving {})?;
        self.wait_for(|| self.answers.is_released.load(Acquire).then_some(()));
        Ok(())
    }
}
