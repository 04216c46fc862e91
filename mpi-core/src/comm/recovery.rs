//! Going on after members have died: revoking, agreeing and shrinking, as ULFM describes them.

use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use mpi_launch::fate::{Members, Question, Report, Vote};

use super::census::COLLECTIVE_LANES;
use super::side_line::NAMED;
use crate::engine::{ANY, Loss, is_troubled};
use crate::{Comm, Error, ErrorClass, Group, Op, Result};

/// How a vote has ended, which is the same for all members that live.
struct Verdict {
    result: Vote,
    /// The members that had died by then.
    dead: Vec<u32>,
}

impl Comm {
    /// Fails if collective operations can no longer be made on it.
    #[inline(always)]
    pub(crate) fn require_whole(&self) -> Result<()> {
        if is_troubled() { self.check_lane(COLLECTIVE_LANES[0]) } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn check_lane(&self, lane: u64) -> Result<()> {
        let refusal = self.runtime().engine().refusal(self.context() + lane, ANY);
        refusal.map_or(Ok(()), |loss| Err(loss.error(self.context())))
    }

    /// A collective `operation` that is dropped where it stands once it [cannot end](Self::require_whole).
    #[inline(always)]
    pub(crate) fn while_whole<F>(&self, operation: F) -> WhileWhole<'_, F> {
        WhileWhole { comm: self, operation }
    }

    /// Its members, if `mpiexec` would outlive any of them and knows them all.
    pub(crate) fn surviving_members(&self) -> Option<Members> {
        let runtime = self.runtime();
        if !runtime.keeps_going {
            return None;
        }
        let groups = [self.group()].into_iter().chain(self.remote_group());
        groups.flat_map(Group::processes).map(|process| runtime.number_of(process)).collect()
    }

    /// Ends a constructor's exchange, so that it succeeds for all members or fails for all.
    #[inline]
    pub(crate) fn confirm(&self) -> Result<()> {
        if let Some(members) = self.surviving_members().filter(|_| self.whole().size() > 1) {
            let question = Question { context: self.context(), needs_all: true };
            if self.runtime().cast(question, members, Vote::BLANK)?.0.is_some() {
                return Ok(());
            }
        }
        self.require_whole()
    }

    /// Makes all operations on it fail, here and in every member, but for [`agree`](Self::agree) and
    /// [`shrink`](Self::shrink). Any one member may call it.
    pub fn revoke(&self) -> Result<()> {
        let (runtime, context) = (self.runtime(), self.context());
        if self.is_known_revoked() {
            return Ok(());
        }
        runtime.engine().revoke(context, self.is_inter());
        if let Some(members) = self.surviving_members() {
            let contexts = [context, self.whole().context()];
            return contexts[..=usize::from(self.is_inter())].iter().try_for_each(|&context| {
                runtime.report(&Report::Revoke { context, members: members.clone() })
            });
        }
        let others = self.whole().group().processes().filter(|&it| it != runtime.process);
        others.for_each(|peer| runtime.engine().pass_revocation(peer, context, self.is_inter()));
        Ok(())
    }

    /// Has an [`abort`](crate::abort) that follows end only the local group, if the job keeps going.
    pub fn confine_abort(&self) {
        let runtime = self.runtime();
        if runtime.keeps_going {
            let members = self.group().processes().filter_map(|it| runtime.number_of(it)).collect();
            // Without it, the abort reaches further.
            let _ = runtime.report(&Report::Victims { members });
        }
    }

    /// Whether this process knows it to have been revoked.
    pub fn is_revoked(&self) -> bool {
        self.runtime().test_for(|| self.is_known_revoked().then_some(())).is_some()
    }

    fn is_known_revoked(&self) -> bool {
        let refusal = self.runtime().engine().refusal(self.context(), ANY);
        matches!(refusal, Some(Loss::Revocation))
    }

    /// The members that this process knows to have died. Later answers begin with this one.
    pub fn failed(&self) -> Group {
        self.runtime().progress();
        let dead = self.dead_among(self.runtime().engine().obituaries());
        Group::from_iter(dead).in_session(self.group().session())
    }

    /// Accepts the deaths of the first `count` [failed](Self::failed) members, which then fail
    /// neither receives from any source nor [`agree`](Self::agree). Gives how many are accepted now.
    pub fn acknowledge(&self, count: u32) -> u32 {
        let count = count.min(self.dead_among(self.runtime().engine().obituaries()).len() as u32);
        let earlier = self.0.acknowledged.fetch_max(count, Relaxed);
        self.take_stock(&mut self.runtime().engine());
        earlier.max(count)
    }

    fn vote(&self, vote: Vote) -> Result<Verdict> {
        if let Some(members) = self.surviving_members() {
            let question = Question { context: self.context(), needs_all: false };
            let (result, dead) = self.runtime().cast(question, members, vote)?;
            let dead = self.failed().processes().take(dead as usize).collect();
            return Ok(Verdict { result: result.unwrap_or(vote), dead });
        }
        // No death is survived, so all that is needed is a context that no revocation closes.
        let spare = self.0.spare.get_or_init(|| {
            Self::new(self.runtime(), self.context() | NAMED, self.whole().group().clone(), None)
        });
        let (mut bits, mut least) = ([0], [0]);
        spare.allreduce(&[vote.bits], &mut bits, &Op::BAND)?;
        spare.allreduce(&[vote.least], &mut least, &Op::MIN)?;
        Ok(Verdict { result: Vote { bits: bits[0], least: least[0] }, dead: Vec::new() })
    }

    /// Gives the members that live the bitwise and of their `flag`s; those of an intercommunicator,
    /// that of the remote group's. Collective among them.
    ///
    /// If a member has died and not all have [acknowledged](Self::acknowledge) it, all get an error,
    /// and the flag is set none the less.
    pub fn agree(&self, flag: &mut u32) -> Result<()> {
        // Each group of an intercommunicator has half of the bits.
        let half_of =
            |group: &Group| 32 * u32::from(group.process(0) != self.whole().group().process(0));
        let bits = !(u64::from(!*flag) << half_of(self.group()));
        let Verdict { result, dead } =
            self.vote(Vote { bits, least: self.acknowledge(0).into() })?;
        *flag = (result.bits >> half_of(self.peers())) as u32;
        let news = dead.get(result.least as usize);
        let loss = news.and_then(|&process| self.runtime().engine().death_of(process));
        loss.map_or(Ok(()), |loss| Err(loss.error(self.context())))
    }

    /// A communicator of the members that live, in their order. Collective among them.
    pub fn shrink(&self) -> Result<Self> {
        let Verdict { result, dead } = self.vote(Vote { least: self.mint(1), ..Vote::BLANK })?;
        let dead = Group::from_iter(dead);
        let remote = self.remote_group().map(|remote| remote.difference(&dead));
        if remote.as_ref().is_some_and(|remote| remote.size() == 0) {
            return Err(Error::new(ErrorClass::ProcFailed, "the whole remote group has died"));
        }
        Ok(self.child(result.least, self.group().difference(&dead), remote))
    }
}

/// The future of [`Comm::while_whole`].
pub(crate) struct WhileWhole<'a, F> {
    comm: &'a Comm,
    operation: F,
}

impl<T, F: Future<Output = Result<T>>> Future for WhileWhole<'_, F> {
    type Output = Result<T>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        // First, so that an operation never goes on with what a failed transfer has left.
        self.comm.require_whole()?;
        // SAFETY: the field is never moved out of a pinned value.
        unsafe { self.map_unchecked_mut(|this| &mut this.operation) }.poll(context)
    }
}
