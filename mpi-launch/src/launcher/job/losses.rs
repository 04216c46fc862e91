//! How far the loss of a process reaches, and telling those who go on without it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use super::ties::Ties;
use super::votes::{Announcement, Votes};
use super::world::Birth;
use super::{Job, PARENT};
use crate::fate::{Members, Notice, Report};
use crate::launcher::channel::{ALL, Message};
use crate::launcher::failure::Failure;
use crate::pmi::server::Phase;

/// How long the news of a death is kept back, so that what the process sent last can arrive, and
/// the collective calls in which it has done its part can end well.
const MOURNING: Duration = Duration::from_millis(50);
/// A process that another cannot reach must prove dead within this time, which is longer than the
/// loss of a host takes to be noticed.
const TIME_TO_PROVE_DEAD: Duration = Duration::from_secs(30);

/// A broken connection.
struct Rift {
    due: Instant,
    ends: [u32; 2],
    line: String,
}

#[derive(Default)]
pub struct Losses {
    pub ties: Ties,
    votes: Votes,
    /// Processes that have been given up, and whose exits are no news.
    pub doomed: BTreeSet<u32>,
    /// Deaths yet to be announced: when, and the first process of the world and the dead one.
    unannounced: VecDeque<(Instant, u32, u32)>,
    rifts: VecDeque<Rift>,
    victims: BTreeMap<u32, Members>,
    /// The processes that wait to finalize.
    leaving: BTreeSet<u32>,
    /// The last line about a loss. Those of a host's processes are all the same.
    pub last_line: Option<String>,
}

impl Losses {
    pub fn deadline(&self) -> Option<Instant> {
        let death = self.unannounced.front().map(|&(due, ..)| due);
        death.into_iter().chain(self.rifts.front().map(|rift| rift.due)).min()
    }
}

impl Job {
    /// A process that others may depend on has ended.
    pub(super) fn on_loss(&mut self, process: u32, failure: Failure) {
        let (keeps_going, is_ending) = (self.planner.options.keeps_going, self.ending);
        match self.world_of(process) {
            Some(world) if keeps_going && !is_ending && world.server.is_formed() => {
                self.give_up(std::iter::once(process..process + 1), failure)
            }
            _ => self.on_abort(process, failure),
        }
    }

    /// Ends the processes that `process` has named, or else all that are connected with it.
    pub(super) fn on_abort(&mut self, process: u32, failure: Failure) {
        if self.ending {
            return;
        }
        let keeps_going = self.planner.options.keeps_going;
        let named = self.losses.victims.remove(&process).filter(|_| keeps_going);
        let Some(world) = self.world_of(process) else { return };
        let (whole, is_first) = (world.first..world.end(), matches!(world.birth, Birth::First));
        let victims: Vec<Range<u32>> = match named {
            Some(members) => members.runs().chain(std::iter::once(process..process + 1)).collect(),
            // Its parents will hear that their spawn has failed.
            None if keeps_going && !is_first && !world.server.is_formed() => vec![whole],
            None => {
                let worlds = self.losses.ties.connected(whole.start).into_iter();
                worlds.filter_map(|first| Some(first..self.worlds.get(&first)?.end())).collect()
            }
        };
        let first_job = 0..self.worlds.get(&0).map_or(0, |world| world.end());
        let is_lost = |process: &u32| {
            self.losses.doomed.contains(process) || victims.iter().any(|run| run.contains(process))
        };
        if victims.iter().any(|run| run.start < first_job.end)
            && self.running_among(first_job).iter().all(is_lost)
        {
            return self.end(failure);
        }
        self.give_up(victims.into_iter(), failure);
    }

    fn running_among(&self, processes: Range<u32>) -> Vec<u32> {
        let hosts = self.running.iter().filter(|_| !processes.is_empty());
        hosts.flat_map(|running| running.range(processes.clone())).copied().collect()
    }

    /// Ends some processes, and lets the rest go on.
    fn give_up(&mut self, victims: impl Iterator<Item = Range<u32>>, failure: Failure) {
        for run in victims {
            self.losses.doomed.extend(self.running_among(run.clone()));
            self.site.deliver(ALL, Message::Cancel(run.start, run.end));
        }
        if self.losses.last_line.replace(failure.line.clone()).as_ref() != Some(&failure.line) {
            self.say(&failure.line);
        }
        self.failure.get_or_insert(Failure { line: String::new(), ..failure });
    }

    /// Strikes off a process of the world that begins at `first`, which no longer counts it.
    pub(super) fn on_end(&mut self, process: u32, first: u32) {
        if self.losses.doomed.remove(&process) {
            self.losses.unannounced.push_back((Instant::now() + MOURNING, first, process));
        }
        let was_leaving = self.losses.leaving.remove(&process);
        let neighbours = Vec::from_iter(self.losses.ties.neighbours(first));
        self.losses.ties.forget(process, first);
        if let Some(world) = self.worlds.get_mut(&first) {
            world.leaving -= u32::from(was_leaving);
        }
        self.release_around(first, neighbours);
    }

    /// Lets those finalize who have been waiting for the world that begins at `first`.
    fn release_around(&mut self, first: u32, neighbours: Vec<u32>) {
        if self.losses.leaving.is_empty() {
            return;
        }
        for first in neighbours.into_iter().chain([first]) {
            let is_through =
                |first| self.worlds.get(&first).is_none_or(|it| it.leaving == it.running);
            if is_through(first)
                && self.losses.ties.neighbours(first).all(is_through)
                && let Some(world) = self.worlds.get_mut(&first)
                && !std::mem::replace(&mut world.is_released, true)
            {
                let whole = first..world.end();
                self.send_note(whole, &Notice::Released {}.to_note());
            }
        }
    }

    /// A process has finalized, and may start another MPI program.
    pub(super) fn on_restart(&mut self, process: u32) {
        if self.losses.leaving.remove(&process)
            && let Some(world) = self.world_of(process)
        {
            (world.leaving, world.is_released) = (world.leaving - 1, false);
        }
    }

    pub(super) fn on_fate(&mut self, process: u32, report: Report) {
        let Some(own) = self.world_of(process).map(|world| world.first) else { return };
        match report {
            Report::Tie { job, is_tied } => {
                // The job of the process that we help has a number of its own.
                let other = self.family.first_of(job).or(self.parent.as_ref().map(|_| PARENT));
                other
                    .into_iter()
                    .for_each(|other| self.losses.ties.set(process, own, other, is_tied));
                self.release_around(own, Vec::from_iter(other));
            }
            Report::Leaving {} => {
                let is_new = self.losses.leaving.insert(process);
                self.worlds.entry(own).and_modify(|world| world.leaving += u32::from(is_new));
                self.release_around(own, self.losses.ties.neighbours(own).collect());
            }
            Report::Victims { members } => drop(self.losses.victims.insert(process, members)),
            Report::Unreachable { job, rank, line } => match self.family.first_of(job) {
                Some(first) => {
                    let (due, ends) =
                        (Instant::now() + TIME_TO_PROVE_DEAD, [process, first.wrapping_add(rank)]);
                    self.losses.rifts.push_back(Rift { due, ends, line });
                }
                None => self.tell_of_deaths(vec![(job, rank)]),
            },
            Report::Revoke { context, members } => {
                let announcements = self.losses.votes.revoke(context, members);
                self.announce(announcements);
            }
            Report::Cast { question, members, vote } => {
                let decision = self.losses.votes.cast(process, question, members, vote);
                self.announce(decision);
            }
        }
    }

    fn announce(&mut self, announcements: impl IntoIterator<Item = Announcement>) {
        for (members, notice) in announcements {
            let note = notice.to_note();
            members.runs().for_each(|run| self.send_note(run, &note));
        }
    }

    fn tell_of_deaths(&mut self, dead: Vec<(u64, u32)>) {
        for dead in dead.chunks(1 << 16) {
            self.send_note(0..self.next_process, &Notice::Deaths { dead: dead.into() }.to_note());
        }
    }

    /// Does what time has made due.
    pub(super) fn mourn(&mut self, now: Instant) {
        let due = self.losses.unannounced.partition_point(|&(due, ..)| due <= now);
        if due > 0 {
            let name = |(_, first, process)| ((self.family.job(first), process - first), process);
            let (names, numbers): (_, Vec<_>) =
                self.losses.unannounced.drain(..due).map(name).unzip();
            self.tell_of_deaths(names);
            let decisions = self.losses.votes.bury(&numbers);
            self.announce(decisions);
        }
        while let Some(Rift { ends, line, .. }) = self.losses.rifts.pop_front_if(|it| it.due <= now)
        {
            let is_in_mpi = |end: u32| {
                self.running.iter().any(|running| running.contains(&end))
                    && self
                        .world_of(end)
                        .is_some_and(|it| it.server.phase(end - it.first) == Phase::Initialized)
            };
            if ends.into_iter().all(is_in_mpi) {
                self.end(Failure { status: 1, line: line + "\n" });
            }
        }
    }
}
