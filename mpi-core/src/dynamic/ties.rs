//! Which processes of other jobs this one is connected to, and parting from them.

use std::collections::btree_map::{BTreeMap, Entry};
use std::hash::Hasher;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use mpi_launch::fate::Report;

use crate::comm::side_line::{Fingerprint, named_context};
use crate::launcher::launcher;
use crate::mutex::lock;
use crate::runtime::Runtime;
use crate::transport::Process;
use crate::{Comm, Group, Result};

/// The communicators with strangers that have not been disconnected. As the standard says, one that
/// is only freed still counts.
struct Ties {
    /// Their number for each set of members, and those members, by the set's fingerprint.
    circles: BTreeMap<u64, (usize, Group)>,
    /// The circles that each stranger is in, and the strangers of each job that are in any.
    processes: BTreeMap<Process, usize>,
    jobs: BTreeMap<u64, usize>,
}

static TIES: Mutex<Ties> = Mutex::new(Ties {
    circles: BTreeMap::new(),
    processes: BTreeMap::new(),
    jobs: BTreeMap::new(),
});
/// Other jobs are first met in an intercommunicator. Until then, no other needs to be searched.
static MAY_KNOW_STRANGERS: AtomicBool = AtomicBool::new(false);

fn ties() -> MutexGuard<'static, Ties> {
    lock(&TIES)
}

/// Counts up or down, and says whether that was from zero or to it.
fn count<K: Ord>(counts: &mut BTreeMap<K, usize>, key: K, is_up: bool) -> bool {
    match counts.entry(key) {
        Entry::Vacant(place) => is_up && *place.insert(1) == 1,
        Entry::Occupied(place) if !is_up && *place.get() == 1 => place.remove() == 1,
        Entry::Occupied(mut place) => {
            *place.get_mut() = if is_up { place.get() + 1 } else { place.get() - 1 };
            false
        }
    }
}

/// A communicator's place among the ties, by its circle. Dropping it undoes that.
pub(crate) struct Tie(u64);

impl Tie {
    fn new(comm: &Comm) -> Self {
        let runtime = comm.runtime();
        let groups = [comm.group()].into_iter().chain(comm.remote_group());
        let identify = |process| (runtime.identity(process), process);
        let mut members: Vec<_> = groups.flat_map(Group::processes).map(identify).collect();
        members.sort_unstable();
        let mut circle = Fingerprint::default();
        members.iter().for_each(|(it, _)| circle.write(bytemuck::bytes_of(&it.to_words())));
        let (circle, mut ties) = (circle.finish(), ties());
        if let Some((communicators, _)) = ties.circles.get_mut(&circle) {
            *communicators += 1;
        } else {
            let members = members.into_iter().map(|(_, process)| process).collect();
            ties.count_members(&members, true);
            ties.circles.insert(circle, (1, members));
        }
        Self(circle)
    }
}

impl Drop for Tie {
    fn drop(&mut self) {
        let mut ties = ties();
        let Entry::Occupied(mut circle) = ties.circles.entry(self.0) else { return };
        circle.get_mut().0 -= 1;
        if circle.get().0 == 0 {
            let (_, members) = circle.remove();
            ties.count_members(&members, false);
        }
    }
}

impl Ties {
    fn count_members(&mut self, members: &Group, is_tied: bool) {
        let runtime = Runtime::get();
        for process in members.processes().filter(|&process| process >= runtime.processes) {
            let job = runtime.identity(process).job;
            if count(&mut self.processes, process, is_tied) && count(&mut self.jobs, job, is_tied) {
                // A launcher that cannot be told has gone, and this process is about to.
                let _ = runtime.report(&Report::Tie { job, is_tied });
            }
        }
    }
}

impl Comm {
    fn strangers(&self) -> impl Iterator<Item = Process> {
        let groups = [self.group()].into_iter().chain(self.remote_group());
        groups.flat_map(Group::processes).filter(|&process| process >= self.runtime().processes)
    }

    #[inline]
    pub(crate) fn has_strangers(&self) -> bool {
        (MAY_KNOW_STRANGERS.load(Relaxed) || self.is_inter()) && self.strangers().next().is_some()
    }

    /// Counts a new communicator, if it has strangers.
    pub(crate) fn new_tie(&self) -> Option<Tie> {
        self.has_strangers().then(|| {
            MAY_KNOW_STRANGERS.store(true, Relaxed);
            Tie::new(self)
        })
    }

    /// [Releases](Self::release) the communicator, and waits until all members have, unless one has
    /// died. A process of another job with which no other communicator is shared may then fail
    /// without harm to this one.
    pub fn disconnect(&self) -> Result<()> {
        let meet = |comm: &Self| comm.barrier().or_else(|error| error.unless_loss());
        let (runtime, whole) = (self.runtime(), self.whole());
        self.release()?;
        meet(whole)?;
        let Some(tie) = self.take_tie() else { return Ok(()) };
        // Only the deaths of kin, whom this process's `mpiexec` knows, are announced. The others
        // would wait for ever for one that died untied, so it does its last for them while tied.
        let is_kin = |process: &Process| runtime.number_of(*process).is_some();
        let kin = Group::from_iter(whole.group().processes().filter(is_kin));
        let without_outsiders = (1..whole.size())
            .contains(&kin.size())
            .then(|| Self::new(runtime, named_context(!self.context()), kin, None));
        if without_outsiders.is_some() {
            meet(whole)?;
        }
        drop(tie);
        let may_die = |process: &Process| without_outsiders.is_some() || is_kin(process);
        self.strangers().filter(may_die).for_each(|process| runtime.part_unless_tied(process));
        // No member may go on, and perhaps crash, while the launcher takes another for tied to it.
        launcher().catch_up().map_err(crate::error::other)?;
        meet(without_outsiders.as_ref().unwrap_or(whole))?;
        self.strangers().for_each(|process| runtime.part_unless_tied(process));
        Ok(())
    }
}

impl Runtime {
    /// Whether this process is connected to one that its `mpiexec` knows nothing of.
    pub(crate) fn has_outsiders(&self) -> bool {
        let strangers = Vec::from_iter(ties().processes.keys().copied());
        strangers.into_iter().any(|process| self.number_of(process).is_none())
    }

    pub(super) fn part_unless_tied(&self, process: Process) {
        if process >= self.processes && !ties().processes.contains_key(&process) {
            self.part_from(process);
        }
    }

    /// Waits until the processes of other jobs that this one is connected to have got here. Those
    /// that `mpiexec` will wait for are left to it.
    pub(crate) fn await_connected(&'static self) -> Result<()> {
        // Every member goes through its circles in the order of their fingerprints.
        let circles = ties().circles.clone();
        circles.into_iter().try_for_each(|(circle, (_, members))| {
            let comm = Comm::new(self, named_context(circle), members, None);
            match comm.surviving_members() {
                Some(_) => Ok(()),
                None => comm.barrier().or_else(|error| error.unless_loss()),
            }
        })
    }
}
