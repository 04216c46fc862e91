//! Links that break, and peers that have died.

use std::io;
use std::time::Duration;

use mpi_launch::fate::Report;

use super::{Directory, Identity, Process, Route, Transports};
use crate::launcher::{host_name, launcher};

/// A peer's death is for its launcher to report, which knows the cause.
const TIME_FOR_LAUNCHER: Duration = Duration::from_secs(2);

impl Directory {
    /// Deals with a link that was needed. In a job that keeps going, `mpiexec` then either says that
    /// the peer has died, or ends the job. In any other, this gives the error that ends it.
    #[cold]
    pub fn link_broke(&mut self, what: &str, peer: Process, cause: &str) -> io::Result<()> {
        if !launcher().keeps_going() {
            std::thread::sleep(TIME_FOR_LAUNCHER);
            return Err(io::Error::other(format!("{what} {}: {cause}", self.describe(peer))));
        }
        let (Identity { job, rank }, own) = (self.identity(peer), self.own.identity().rank);
        let line = format!(
            "tutti: rank {own} on {}: {what} {}: {cause}",
            host_name(),
            self.describe(peer)
        );
        launcher().report(&Report::Unreachable { job, rank, line }).map_err(io::Error::other)
    }
}

impl Transports {
    /// Makes [`receive`](Self::receive) show all that a dead peer has sent.
    pub fn prepare_last_look(&mut self, peer: Process) {
        self.include_network();
        // What cannot be reached now is lost with its sender.
        let _ = self.poll();
        if let Route::Shm(member) = self.route(peer) {
            let _ = self.shm.connect(member as usize);
        }
    }

    /// Whether a member of this host's segment has left it, or has been buried by any other.
    pub fn has_left(&mut self, member: u32) -> bool {
        self.shm.has_left(member as usize)
    }

    /// Drops all that is kept for a dead peer. No buffer that was lent for it is read afterwards.
    pub fn forget(&mut self, peer: Process) {
        if let Route::Shm(member) = self.route(peer) {
            self.shm.bury(member as usize);
        }
        self.fabric().into_iter().for_each(|fabric| fabric.abandon(peer));
        self.network().into_iter().for_each(|network| network.abandon(peer));
    }
}
