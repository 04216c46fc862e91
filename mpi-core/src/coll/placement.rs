//! How a communicator's ranks lie on hosts, from the runtime's map.

use std::sync::Arc;

use mpi_coll::{Collective, Hosts};

use super::channel::Channel;
use crate::Comm;
use crate::engine::Envelope;

/// The same on every rank of a group.
#[derive(Clone)]
pub enum Placement {
    OneHost,
    /// No two ranks share a host.
    Apart,
    TwoLevels(Arc<Hosts>),
}

impl Placement {
    #[cold]
    fn of(comm: &Comm) -> Self {
        let (runtime, most) = (comm.runtime(), Envelope::MOST_RANKS);
        if comm.size().max(comm.peers().size()) > most {
            runtime.fail(&format_args!("a collective can have at most {most} ranks in a group"));
        }
        let hosts = || comm.group().processes().map(|process| runtime.host_of(process));
        let own = runtime.host_of(runtime.process);
        if hosts().all(|host| host == own) {
            return Self::OneHost;
        }
        let hosts = Hosts::new(hosts());
        if hosts.has_two_levels() { Self::TwoLevels(Arc::new(hosts)) } else { Self::Apart }
    }

    #[inline(always)]
    pub fn collective<'a>(&'a self, channel: &'a Channel<'a>) -> Collective<'a, Channel<'a>> {
        match self {
            Self::OneHost => Collective::on_one_host(channel),
            Self::Apart => Collective::new(channel),
            Self::TwoLevels(hosts) => Collective::on_hosts(channel, hosts),
        }
    }

    /// The ranks that share this process's host, ascending.
    pub fn companions(&self, comm: &Comm) -> Vec<u32> {
        match self {
            Self::OneHost => (0..comm.size()).collect(),
            Self::Apart => vec![comm.rank()],
            Self::TwoLevels(hosts) => hosts.members(hosts.host_of(comm.rank() as usize)).to_vec(),
        }
    }
}

impl Comm {
    #[inline(always)]
    pub(super) fn placement(&self) -> &Placement {
        self.collectives().placement.get_or_init(|| Placement::of(self))
    }

    /// Lets a new communicator of the same group share this one's tables.
    pub(crate) fn pass_placement_to(&self, twin: &Self) {
        twin.collectives().placement.get_or_init(|| self.placement().clone());
    }
}
