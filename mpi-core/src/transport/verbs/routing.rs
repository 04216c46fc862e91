//! Which ranks are reached by verbs, and what happens when one cannot be.
//!
//! A rank on another host has the route of TCP until it is first called, or is first heard from.
//! Both sides see the same two addresses, so they choose alike. One that has chosen TCP all the same
//! refuses the other's call, and no packet leaves before a call has been answered.

use std::io;

use mpi_verbs::Mishap;

use super::{Fabric, Terms, inward};
use crate::transport::{Process, Round, Route, Transports};

impl Transports {
    pub fn open_fabric(&mut self, terms: &Terms) -> io::Result<()> {
        self.fabric =
            Some(Box::new(Fabric::start(&mut self.directory, terms, self.doorbell.clone())?));
        Ok(())
    }

    #[inline]
    pub fn fabric(&mut self) -> Option<&mut Fabric> {
        self.fabric.as_deref_mut()
    }

    /// Calls a peer on another host by verbs, unless that is for TCP to do.
    pub(in crate::transport) fn call_by_verbs(&mut self, peer: Process) -> io::Result<bool> {
        let has_socket = self.network().is_some_and(|network| network.connection(peer).is_some());
        let Self { fabric: Some(fabric), directory, .. } = self else { return Ok(false) };
        if has_socket || directory.identity(peer).job != directory.own.identity().job {
            return Ok(false);
        }
        let (own, theirs) = (directory.own.rdma, directory.contact(peer)?.rdma);
        if !own.may_reach(&theirs) {
            let cause = format!("{} has {theirs}, and this host {own}", directory.describe(peer));
            if fabric.is_required {
                return Err(io::Error::other(format!("TUTTI_TRANSPORT is verbs, but {cause}")));
            }
            // One that has no port has said why.
            if theirs.exists() {
                (fabric.warn)(&cause);
            }
            return Ok(false);
        }
        let is_called = fabric.shared.with(|endpoint| {
            let is_in_doubt = fabric.is_doubted && !endpoint.has_opened_any();
            !(is_in_doubt && endpoint.shun(peer)) && endpoint.connect(peer, &theirs)
        });
        if is_called != Some(true) && fabric.is_required {
            let peer = directory.describe(peer);
            return Err(io::Error::other(format!(
                "cannot reach {peer} by verbs: its call could not be taken"
            )));
        }
        directory.reroute(peer, if is_called == Some(true) { Route::Verbs } else { Route::Tcp });
        Ok(is_called == Some(true))
    }

    #[inline(never)]
    pub(in crate::transport) fn poll_fabric(&mut self, round: &mut Round) -> io::Result<()> {
        let Some(fabric) = &mut self.fabric else { return Ok(()) };
        let (has_moved, mishap) = fabric.poll();
        fabric.ready.iter().for_each(|&peer| self.directory.reroute(peer, Route::Verbs));
        round.senders += fabric.ready.len();
        round.has_moved |= has_moved || mishap.is_some();
        match mishap {
            None => Ok(()),
            Some(Mishap::Lost(peer, cause)) => {
                self.directory.link_broke("lost the connection to", peer, &cause)
            }
            Some(Mishap::Unreachable(peer, cause)) if fabric.is_required => {
                fabric.abandon(peer);
                self.directory.link_broke("cannot reach", peer, &cause)
            }
            Some(Mishap::Unreachable(peer, cause)) => self.fall_back(peer, &cause),
        }
    }

    /// Has TCP take a peer over, with the packets that were waiting for it.
    #[cold]
    fn fall_back(&mut self, peer: Process, cause: &str) -> io::Result<()> {
        let Self { fabric: Some(fabric), network: Some(network), directory, .. } = self else {
            unreachable!("a rank with peers on other hosts listens")
        };
        (fabric.warn)(&format!("cannot reach {}: {cause}", directory.describe(peer)));
        fabric.is_doubted = true;
        fabric.end_loans(peer, |_| true);
        directory.reroute(peer, Route::Tcp);
        network.connect(peer, directory)?;
        fabric.shared.with(|endpoint| {
            endpoint.take_unsent(peer, |header, bytes| {
                let is_taken =
                    network.send(peer, inward(header), bytes.len(), |space| space.copy_from(bytes));
                assert!(is_taken, "a connection keeps more than an outbox");
            })
        });
        Ok(())
    }
}
