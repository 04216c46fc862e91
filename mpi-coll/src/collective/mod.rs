//! The collectives of one group: by shared memory within a host, and by leaders between hosts.
//!
//! An operation is a series of *phases*. A phase notes its error in the [`Check`] and the next one
//! runs all the same, since other ranks are waiting for this one in it.

mod everyone;
mod reductions;
mod rooted;
mod varying;

use crate::node::{NoSlots, Node, Slots};
use crate::selection::Reach;
use crate::team::{Check, Team};
use crate::{Error, Group, Hosts, Result};

/// One collective operation on one rank. Make one for each operation, on every rank.
///
/// An `input` of `None` means *in place*: this rank's data is already in `output`. If ranks disagree
/// on a size, all return, nothing is written outside `output`, and every rank whose result depends
/// on the difference gets an error.
///
/// # Panics
///
/// If the root is not a rank, or a reduction's own buffers do not fit each other.
pub struct Collective<'a, G, S = NoSlots> {
    group: &'a G,
    hosts: Option<&'a Hosts>,
    node: Option<&'a Node<S>>,
    reach: Reach,
    pub(crate) check: Check,
}

impl<'a, G: Group> Collective<'a, G> {
    /// An operation on ranks that are each on a host of their own.
    #[inline]
    pub fn new(group: &'a G) -> Self {
        Self { group, hosts: None, node: None, reach: Reach::Network, check: Check::default() }
    }

    /// An operation on ranks that are all on one host.
    #[inline]
    pub fn on_one_host(group: &'a G) -> Self {
        Self { reach: Reach::Host, ..Self::new(group) }
    }

    /// An operation on ranks that are placed as `hosts` says.
    #[inline]
    pub fn on_hosts(group: &'a G, hosts: &'a Hosts) -> Self {
        assert_eq!(hosts.ranks(), group.size(), "the hosts are those of another group");
        match hosts.count() {
            1 => Self::on_one_host(group),
            _ => Self {
                hosts: Some(hosts).filter(|hosts| hosts.has_two_levels()),
                ..Self::new(group)
            },
        }
    }

    /// Uses `node`, if any, among the ranks of this host. They must all do so or none, and run the
    /// operations that use it one at a time, in the same order.
    #[inline]
    pub fn with_node<S>(self, node: Option<&'a Node<S>>) -> Collective<'a, G, S> {
        Collective {
            group: self.group,
            hosts: self.hosts,
            node,
            reach: self.reach,
            check: self.check,
        }
    }
}

/// The two levels of an operation, as one rank sees them.
struct Levels<'a, G> {
    host: Team<'a, G>,
    /// The position in `host` of the rank that speaks for it.
    leader: usize,
    /// The team of all leaders, if this rank is one.
    leaders: Option<Team<'a, G>>,
    /// The root's position among the leaders.
    root: usize,
}

impl<'a, G: Group> Levels<'a, G> {
    /// The root leads its own host, and the lowest rank leads each of the others.
    fn new(everyone: Team<'a, G>, hosts: &'a Hosts, root: usize) -> Self {
        let (home, root_home) = (hosts.host_of(everyone.rank()), hosts.host_of(root));
        let host = everyone
            .part(hosts.members(home), hosts.local_rank(everyone.rank()))
            .within(Reach::Host);
        let leader = if home == root_home { hosts.local_rank(root) } else { 0 };
        let leaders = (host.rank() == leader)
            .then(|| everyone.part(hosts.leaders(), home).with_deputy(root_home, root));
        Self { host, leader, leaders, root: root_home }
    }
}

impl<G: Group, S: Slots> Collective<'_, G, S> {
    #[inline]
    pub(crate) fn everyone(&self) -> Team<'_, G> {
        Team::whole(self.group, &self.check).within(self.reach)
    }

    #[inline]
    fn finish(&self, last_phase: Result) -> Result {
        self.check.note(last_phase);
        self.check.verdict()
    }

    /// Whether this rank's own block of `bytes` is as long as its other buffer implies. If not, it
    /// goes on without the block, as one that has failed.
    #[inline]
    fn fits(&self, bytes: usize, expected: usize) -> bool {
        let outcome = Error::check_size(self.group.rank(), expected, bytes);
        self.check.note(outcome.inspect_err(|&error| self.group.on_disagreement(error)));
        bytes == expected
    }

    /// This rank's `input`, if it [fits](Self::fits) its `room`. A shorter one is put there at once,
    /// if the group allows that.
    #[inline]
    fn own_block<'i>(&self, input: Option<&'i [u8]>, room: &mut [u8]) -> Option<&'i [u8]> {
        let input = input?;
        if input.len() < room.len() && self.group.accepts_short(&room[input.len()..]) {
            G::copy(&mut room[..input.len()], input);
            return None;
        }
        self.fits(input.len(), room.len()).then_some(input)
    }

    /// An error from the node of the ranks of `host`, in the group's terms.
    #[cold]
    fn of_node(&self, host: Team<'_, G>, error: Error) -> Error {
        let error = error.renumbered(|position| host.member(position));
        self.group.on_disagreement(error);
        error
    }

    /// The node, for operations with a root. Between two ranks one message is the best there is.
    fn node_for_roots(&self) -> Option<&Node<S>> {
        self.node.filter(|node| node.ranks() > 2)
    }
}
