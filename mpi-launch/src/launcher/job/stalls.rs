//! Noticing a deadlock, and showing what the ranks wait for.
//!
//! A rank says when it has become stuck, and not when it goes on. Once all have said so they are
//! asked, twice. A message that was on its way has arrived by the first time, and changed its
//! receiver's answer by the second. A rank that computes, or is stopped, gives no answer.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Job;
use super::table::{self, Row};
use crate::insight::{Inquiry, Standing};
use crate::launcher::channel::HostId;
use crate::launcher::failure::Failure;
use crate::launcher::options::OnDeadlock;
use crate::pmi::server::Phase;

/// How often the state is looked at while any rank is stuck.
const TICK: Duration = Duration::from_millis(500);
const CONFIRMATIONS: u32 = 2;
/// How long ranks have to answer for a table that is due anyway.
const TIME_TO_ANSWER: Duration = Duration::from_secs(1);
const DEADLOCK_STATUS: u8 = 123;

/// An inquiry, and the answers so far.
#[derive(Default)]
struct Round {
    number: u32,
    answers: BTreeMap<u32, Standing>,
}

#[derive(Default)]
pub struct Stalls {
    inquiries: u32,
    /// What each process has last said it was stuck as.
    stuck: BTreeMap<u32, u64>,
    next_look: Option<Instant>,
    /// The round that tests a suspicion, how many have confirmed it, and how many processes they asked.
    test: Option<(Round, u32, usize)>,
    /// The round for a table that the user has asked for, and when that is printed.
    requested: Option<(Round, Instant)>,
    /// When to ask for the table at the time limit, and then that round.
    last_call: Option<Instant>,
    last_round: Round,
}

impl Stalls {
    pub fn new(time_limit: Option<Duration>) -> Self {
        let last_call = time_limit.map(|it| Instant::now() + it - TIME_TO_ANSWER.min(it / 2));
        Self { last_call, ..Self::default() }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let requested = self.requested.as_ref().map(|&(_, due)| due);
        [self.next_look, requested, self.last_call].into_iter().flatten().min()
    }
}

impl Job {
    fn inquire(&mut self) -> Round {
        self.stalls.inquiries += 1;
        let number = self.stalls.inquiries;
        self.send_note(0..self.next_process, &Inquiry { number }.to_note());
        Round { number, answers: BTreeMap::new() }
    }

    pub(super) fn on_standing(&mut self, process: u32, standing: Standing) {
        let stalls = &mut self.stalls;
        if standing.answers == 0 || stalls.stuck.get(&process).copied() != standing.stuck_as {
            stalls.stuck.remove(&process);
            stalls.stuck.extend(standing.stuck_as.map(|mark| (process, mark)));
            stalls.test = None;
            stalls.next_look.get_or_insert(Instant::now() + TICK);
        }
        let test = stalls.test.as_mut().map(|(round, ..)| round);
        let requested = stalls.requested.as_mut().map(|(round, _)| round);
        let mut rounds = test.into_iter().chain(requested).chain([&mut stalls.last_round]);
        if let Some(round) = rounds.find(|it| it.number == standing.answers && it.number != 0) {
            round.answers.insert(process, standing);
        }
    }

    /// The running processes, with their hosts and phases.
    fn phases(&self) -> impl Iterator<Item = (u32, HostId, Phase)> {
        (0..).zip(&self.running).flat_map(move |(host, running)| {
            running.iter().filter_map(move |&process| {
                let (_, world) = self.worlds.range(..=process).next_back()?;
                Some((process, host, world.server.phase(process - world.first)))
            })
        })
    }

    /// The processes that have yet to finalize, if all of them have said that they are stuck.
    fn suspects(&self) -> Option<Vec<u32>> {
        let members = self.phases().filter(|&(.., phase)| phase != Phase::Finalized);
        let stuck = members.map(|(process, ..)| self.stalls.stuck.get(&process).map(|_| process));
        // Once one rank of a world has finalized, the others wait only for its last words.
        let is_ending = |process: &u32| {
            self.worlds.get(process).is_some_and(|world| {
                let has_finalized = |rank| world.server.phase(rank) == Phase::Finalized;
                (0..world.end() - world.first).any(has_finalized)
                    && self.stalls.stuck.range(world.first..world.end()).next().is_some()
            })
        };
        let stuck: Vec<_> = stuck.collect::<Option<_>>()?;
        // The news of a death would end some of the waits.
        let has_news = self.losses.deadline().is_some() || !self.losses.doomed.is_empty();
        (!stuck.is_empty() && !has_news && !self.worlds.keys().any(is_ending)).then_some(stuck)
    }

    /// Does what time has made due.
    pub(super) fn watch_for_stalls(&mut self, now: Instant) {
        if self.stalls.last_call.take_if(|time| *time <= now).is_some() {
            self.stalls.last_round = self.inquire();
        }
        if let Some((round, _)) = self.stalls.requested.take_if(|(_, due)| *due <= now) {
            self.show("what the ranks are doing", &round);
        }
        if self.stalls.next_look.take_if(|time| *time <= now).is_some() && !self.ending {
            self.look_for_deadlock(now);
        }
    }

    fn look_for_deadlock(&mut self, now: Instant) {
        let members = self.phases().filter(|&(.., phase)| phase != Phase::Finalized);
        let kept = members.filter_map(|(process, ..)| self.stalls.stuck.get_key_value(&process));
        self.stalls.stuck = kept.map(|(&process, &mark)| (process, mark)).collect();
        self.stalls.next_look = (!self.stalls.stuck.is_empty()).then_some(now + TICK);
        let (test, Some(suspects)) = (self.stalls.test.take(), self.suspects()) else { return };
        let confirmations = match test.filter(|&(.., asked)| asked == suspects.len()) {
            Some(test) if !suspects.iter().all(|process| test.0.answers.contains_key(process)) => {
                self.stalls.test = Some(test);
                return;
            }
            Some((round, confirmations, _)) if confirmations + 1 == CONFIRMATIONS => {
                return self.on_deadlock(&round);
            }
            Some((_, confirmations, _)) => confirmations + 1,
            None => 0,
        };
        self.stalls.test = Some((self.inquire(), confirmations, suspects.len()));
    }

    fn on_deadlock(&mut self, round: &Round) {
        // It is looked at again only when a rank has news.
        self.stalls.next_look = None;
        self.show("deadlock: every rank waits in MPI, and no message is on its way", round);
        match self.planner.options.on_deadlock {
            OnDeadlock::Abort => self.end(Failure::new(DEADLOCK_STATUS, "ended the job")),
            OnDeadlock::Report => self.say(
                "mpiexec: the job goes on, so that a debugger can attach; \
                 --on-deadlock abort would end it\n",
            ),
        }
    }

    /// Has the table printed in a moment.
    pub(super) fn request_table(&mut self, now: Instant) {
        if self.stalls.requested.is_none() {
            self.stalls.requested = Some((self.inquire(), now + TIME_TO_ANSWER));
        }
    }

    pub(super) fn show_at_time_limit(&mut self) {
        if !self.ending && self.worlds.values().any(|world| world.server.in_use()) {
            let round = std::mem::take(&mut self.stalls.last_round);
            self.show("what the ranks were doing at the time limit", &round);
        }
    }

    fn show(&mut self, title: &str, round: &Round) {
        let row = |(process, host, phase): (u32, HostId, Phase)| {
            let (&first, world) = self.worlds.range(..=process).next_back()?;
            let silent = match phase {
                Phase::Silent => "has not called MPI_Init",
                Phase::Initialized => "is not waiting in MPI",
                Phase::Finalized => "has finalized",
            };
            Some(Row {
                job: (first, world.title()),
                rank: process - first,
                host: self.planner.cluster.name(host).to_string(),
                standing: round
                    .answers
                    .get(&process)
                    .filter(|it| !it.text.is_empty())
                    .ok_or(silent),
            })
        };
        let rows = self.phases().filter_map(row).collect();
        self.say(&format!("mpiexec: {title}\n{}", table::render(rows)));
    }
}
