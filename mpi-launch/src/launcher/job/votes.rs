//! Settles what the members of a communicator vote on, whoever dies meanwhile.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::fate::{Members, Notice, Question, Vote};

/// Communicators with no member in common may have the same context, so the first is named too.
type Key<T> = (T, u32);

fn key<T>(subject: T, members: &Members) -> Key<T> {
    (subject, members.runs().next().map_or(0, |run| run.start))
}

struct Ballot {
    members: Members,
    voters: HashSet<u32>,
    /// The members that live and have not voted.
    awaited: usize,
    dead: u32,
    result: Vote,
}

/// What to tell whom.
pub type Announcement = (Members, Notice);

#[derive(Default)]
pub struct Votes {
    open: BTreeMap<Key<Question>, Ballot>,
    revoked: HashSet<Key<u64>>,
    /// Those whose deaths the ranks have been told of.
    dead: BTreeSet<u32>,
}

impl Votes {
    pub fn cast(
        &mut self,
        voter: u32,
        question: Question,
        members: Members,
        vote: Vote,
    ) -> Option<Announcement> {
        let key = key(question, &members);
        let ballot = self.open.entry(key).or_insert_with(|| {
            let dead = members
                .runs()
                .map(|run| self.dead.range(run.start..run.end.max(run.start)).count());
            let (dead, size) =
                (dead.sum::<usize>(), members.runs().map(|run| run.len()).sum::<usize>());
            let (voters, awaited) = (HashSet::new(), size - dead);
            Ballot { members, voters, awaited, dead: dead as u32, result: Vote::BLANK }
        });
        if ballot.voters.insert(voter) {
            ballot.awaited = ballot.awaited.saturating_sub(1);
            ballot.result = ballot.result.and(vote);
        }
        self.close_if_decided(key)
    }

    pub fn revoke(&mut self, context: u64, members: Members) -> Vec<Announcement> {
        if !self.revoked.insert(key(context, &members)) {
            return Vec::new();
        }
        let failed = self.close_if_decided(key(Question { context, needs_all: true }, &members));
        [(members, Notice::Revoked { context })].into_iter().chain(failed).collect()
    }

    /// Counts the deaths that the ranks have just been told of.
    pub fn bury(&mut self, dead: &[u32]) -> Vec<Announcement> {
        self.dead.extend(dead);
        for ballot in self.open.values_mut() {
            for process in dead.iter().filter(|&&process| ballot.members.contains(process)) {
                ballot.dead += 1;
                let was_awaited = !ballot.voters.contains(process);
                ballot.awaited = ballot.awaited.saturating_sub(was_awaited.into());
            }
        }
        let keys = Vec::from_iter(self.open.keys().copied());
        keys.into_iter().filter_map(|key| self.close_if_decided(key)).collect()
    }

    fn close_if_decided(&mut self, key @ (question, first): Key<Question>) -> Option<Announcement> {
        let ballot = self.open.get(&key)?;
        let is_spoilt = ballot.dead > 0 || self.revoked.contains(&(question.context, first));
        let has_failed = question.needs_all && is_spoilt;
        if !has_failed && ballot.awaited > 0 {
            return None;
        }
        let Ballot { voters, dead, result, .. } = self.open.remove(&key)?;
        let result = (!has_failed).then_some(result);
        Some((voters.into_iter().collect(), Notice::Decided { question, result, dead }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cast(votes: &mut Votes, voter: u32, needs_all: bool) -> Option<Announcement> {
        let vote = Vote { bits: !(1 << voter), least: (10 - voter).into() };
        votes.cast(voter, Question { context: 8, needs_all }, (0..4).collect(), vote)
    }

    fn decided(to: &[u32], needs_all: bool, result: Option<Vote>, dead: u32) -> Announcement {
        let question = Question { context: 8, needs_all };
        (to.iter().copied().collect(), Notice::Decided { question, result, dead })
    }

    #[test]
    fn an_agreement_waits_for_exactly_the_living() {
        let mut votes = Votes::default();
        assert_eq!((cast(&mut votes, 0, false), cast(&mut votes, 1, false)), (None, None));
        assert_eq!((votes.bury(&[1, 7]), cast(&mut votes, 2, false)), (vec![], None));
        let result = Some(Vote { bits: !7, least: 8 });
        assert_eq!(votes.bury(&[3]), [decided(&[0, 1, 2], false, result, 2)]);
        assert_eq!(cast(&mut votes, 0, false), None);
        let result = Some(Vote { bits: !5, least: 8 });
        assert_eq!(cast(&mut votes, 2, false), Some(decided(&[0, 2], false, result, 2)));
    }

    #[test]
    fn a_vote_that_needs_all_fails_for_early_and_late_voters_alike() {
        let mut votes = Votes::default();
        assert_eq!(cast(&mut votes, 0, true), None);
        assert_eq!(votes.revoke(8, (0..4).collect())[1..], [decided(&[0], true, None, 0)]);
        assert_eq!(votes.revoke(8, (0..4).collect()), []);
        assert_eq!(cast(&mut votes, 1, true), Some(decided(&[1], true, None, 0)));
    }
}
