//! Duplicating communicators, making them from groups, comparing and freeing them.

use std::sync::atomic::Ordering::Relaxed;

use super::side_line::{Purpose, SideLine};
use crate::runtime::Runtime;
use crate::{Comm, Error, ErrorClass, Group, Likeness, Request, Result, Tag};

impl Comm {
    /// A new communicator that inherits the error handler. This process must be in `group`.
    pub(super) fn child(&self, context: u64, group: Group, remote: Option<Group>) -> Self {
        let session = self.group().session();
        let remote = remote.map(|remote| remote.in_session(session));
        let child = Self::new(self.runtime(), context, group.in_session(session), remote);
        child.error_handler().set(self.error_handler().get());
        child.tie();
        child
    }

    /// The child for `group`, if this process is in it. Every member of the parent calls it, with
    /// groups that are equal or disjoint.
    pub(crate) fn child_for(&self, group: Group) -> Result<Option<Self>> {
        let context = self.draw_context()?;
        Ok(group.contains(self.runtime().process).then(|| self.child(context, group, None)))
    }

    /// A child of all members for a window or file. It connects jobs only while it lives, and no
    /// death fails its receives from any source. Collective.
    pub(crate) fn private_twin(&self) -> Result<Self> {
        let twin = self.child(self.draw_context()?, self.group().clone(), None);
        twin.take_tie().into_iter().for_each(|tie| _ = twin.0.passing_tie.set(tie));
        twin.0.acknowledged.store(u32::MAX, Relaxed);
        twin.acknowledge(0);
        Ok(twin)
    }

    /// A communicator with the same groups and topology, whose messages never mix with this one's.
    /// Attributes are copied as their keys direct; the name and hints are not. Collective.
    pub fn dup(&self) -> Result<Self> {
        let copy = self.twin(self.draw_context()?);
        self.copy_attributes(&copy).map(|()| copy)
    }

    /// Starts a [`dup`](Self::dup). The duplicate may be used once the request has ended.
    ///
    /// # Safety
    /// The request is not used once it is gone, when its number may name another.
    /// No other thread is in a collective call on the communicator.
    pub unsafe fn start_dup(&self) -> Result<(Self, Request)> {
        // The first member's provisional context becomes everybody's.
        let copy = self.twin(self.mint(1));
        let request = self.start_to_settle_context(&copy)?;
        if let Err(error) = self.copy_attributes(&copy) {
            request.free()?;
            return Err(error);
        }
        Ok((copy, request))
    }

    fn twin(&self, context: u64) -> Self {
        let twin = self.child(context, self.group().clone(), self.remote_group().cloned());
        self.pass_placement_to(&twin);
        if let Some(topology) = self.topology_cell().get() {
            twin.topology_cell().get_or_init(|| topology.clone());
        }
        twin
    }

    fn copy_attributes(&self, copy: &Self) -> Result<()> {
        self.attributes().copy_to(self, copy.attributes()).inspect_err(|_| {
            // The first error is the one to report.
            let _ = copy.attributes().clear(copy);
        })
    }

    /// The communicator of `group`, a part of the local group, or `None` outside it. Collective.
    ///
    /// The members of an intracommunicator may pass disjoint groups. Those of an intercommunicator
    /// pass one group on each side, and all get `None` if either is empty.
    pub fn create(&self, group: &Group) -> Result<Option<Self>> {
        self.require_subgroup(group)?;
        let rank = group.rank_of(self.runtime().process);
        if self.is_inter() {
            return self.split(rank.map(|_| 0), rank.unwrap_or(0) as i32);
        }
        self.child_for(group.clone())
    }

    /// As [`create`](Self::create), but only the members of `group` take part. `tag` tells apart
    /// calls that threads make at the same time.
    pub fn create_group(&self, group: &Group, tag: Tag) -> Result<Option<Self>> {
        self.require_intra()?;
        self.require_subgroup(group)?;
        let Some(rank) = group.rank_of(self.runtime().process) else { return Ok(None) };
        let context = SideLine::of(self, Purpose::CreateGroup, tag).spread_context(group, rank)?;
        Ok(Some(self.child(context, group.clone(), None)))
    }

    /// The communicator of `group`, with no parent; `None` if the group is empty. Only its members
    /// call it, and `tag` tells apart calls that threads make at the same time.
    pub fn from_group(group: &Group, tag: &str) -> Result<Option<Self>> {
        if group.size() == 0 {
            return Ok(None);
        }
        let runtime = Runtime::get();
        let outside = || Error::new(ErrorClass::Group, "this process is not in the group");
        let rank = group.rank_of(runtime.process).ok_or_else(outside)?;
        let context = SideLine::named(tag, Purpose::CreateGroup).spread_context(group, rank)?;
        let comm = Self::new(runtime, context, group.clone(), None);
        comm.tie();
        comm.confirm().map(|()| Some(comm))
    }

    fn require_subgroup(&self, group: &Group) -> Result<()> {
        let Some(rank) = group.processes().position(|process| !self.group().contains(process))
        else {
            return Ok(());
        };
        let problem = format_args!("rank {rank} of the group is not in the communicator");
        Err(Error::new(ErrorClass::Group, problem))
    }

    /// Compares identity, members and order.
    pub fn compare(&self, other: &Self) -> Likeness {
        if self.context() == other.context() {
            return Likeness::Identical;
        }
        let remote = match (self.remote_group(), other.remote_group()) {
            (Some(ours), Some(theirs)) => ours.compare(theirs),
            (None, None) => Likeness::Identical,
            _ => Likeness::Unequal,
        };
        self.group().compare(other.group()).min(remote).min(Likeness::Congruent)
    }

    /// What `MPI_Comm_free` does before it drops a communicator: deletes its attributes, and waits
    /// until its buffer for buffered sends is empty. Operations under way go on.
    pub fn release(&self) -> Result<()> {
        self.attributes().clear(self)?;
        self.send_buffers().detach();
        Ok(())
    }
}
