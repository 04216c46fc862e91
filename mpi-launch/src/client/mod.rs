//! A rank's view of whatever started it.

mod environment;
mod helper;
mod pmix;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::environment::{FD_VARIABLE, Offer, PMIX_VARIABLE, TAKEN, TO_RUN_ALONE};
use self::helper::Helper;
use self::pmix::Pmix;
use crate::fate::Report;
use crate::names::{self, Names};
use crate::os::{self, LauncherSocket};
use crate::pmi::connection::Connection;
use crate::pmi::wire::{MAX_KEY, MAX_VALUE, bounded};
use crate::spawn::Spawn;
use crate::{Error, Note, Program, Result};

/// The longest key, which leaves room for a rank and a terminator.
const MAX_OWN_KEY: usize = MAX_KEY - 16;

enum Launcher {
    None(Mutex<BTreeMap<String, String>>),
    Pmi(Connection),
    Pmix(Box<Pmix>),
}

/// A process's connection to its launcher, in whichever protocol that offers. Any thread may use it.
///
/// A process that no launcher started is rank 0 of 1, and can make every request too.
pub struct Client {
    launcher: Launcher,
    rank: u32,
    size: u32,
    parent_message: Option<String>,
    /// These two do what only our own `mpiexec` would.
    helper: Mutex<Option<Helper>>,
    names: Mutex<Names>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Client {
    /// Connects to the launcher that started this process.
    ///
    /// A process can connect once. Programs that it starts afterwards see no launcher.
    pub fn from_env() -> Result<Self> {
        static CONNECTED: AtomicBool = AtomicBool::new(false);
        if CONNECTED.load(Ordering::Relaxed) {
            return Err(Error::Unusable("this process has already joined its job".into()));
        }
        let lookup = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        let (mut parent_message, offer) = (None, environment::offer(lookup)?);
        let (rank, size, launcher) = match offer {
            Offer::None => (0, 1, Launcher::None(Mutex::default())),
            Offer::Pmi { fd, rank, size } => {
                let socket = LauncherSocket::adopt(fd).map_err(|cause| {
                    Error::Unusable(format!(
                        "{FD_VARIABLE}={fd} is not the launcher's socket ({cause}): whatever starts \
                         this program must leave that descriptor open; {TO_RUN_ALONE}"
                    ))
                })?;
                os::replace_variable(FD_VARIABLE, TAKEN);
                let connection = Connection::greet(socket)?;
                parent_message = connection.parent_message();
                (rank, size, Launcher::Pmi(connection))
            }
            Offer::Pmix => {
                let pmix = Pmix::connect().map_err(|cause| {
                    Error::Unusable(format!(
                        "a PMIx launcher started this program, but {cause}: start it with Tutti's \
                         mpiexec or with srun --mpi=pmi2; {TO_RUN_ALONE}"
                    ))
                })?;
                (pmix.rank(), pmix.size, Launcher::Pmix(Box::new(pmix)))
            }
        };
        os::replace_variable(PMIX_VARIABLE, TAKEN);
        CONNECTED.store(true, Ordering::Relaxed);
        let (helper, names) = Default::default();
        Ok(Self { launcher, rank, size, parent_message, helper, names })
    }

    /// This process's number in the job, from 0.
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The number of processes in the job.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The launcher's name for the job. It is the same on every rank, and is no secret.
    pub fn job_name(&self) -> &str {
        match &self.launcher {
            Launcher::None(_) => "alone",
            Launcher::Pmi(pmi) => &pmi.job_name,
            Launcher::Pmix(pmix) => pmix.job_name(),
        }
    }

    /// Which of the job's programs this process runs, from 0.
    pub fn app_number(&self) -> u32 {
        match &self.launcher {
            Launcher::None(_) => 0,
            Launcher::Pmi(pmi) => pmi.app_number,
            Launcher::Pmix(pmix) => pmix.app_number,
        }
    }

    /// How many processes the job could usefully grow to, if the launcher says.
    pub fn universe_size(&self) -> Option<u32> {
        match &self.launcher {
            Launcher::None(_) => None,
            Launcher::Pmi(pmi) => pmi.universe_size,
            Launcher::Pmix(pmix) => pmix.universe_size,
        }
    }

    /// The host that the launcher put each rank on, if it says. Hosts are numbered from 0, in the
    /// order of their first ranks.
    ///
    /// Two numbers may mean one machine, and containers may keep the ranks of one host apart.
    pub fn hosts(&self) -> Result<Option<Vec<u32>>> {
        let mut hosts = match &self.launcher {
            _ if self.size == 1 => Some(vec![0]),
            Launcher::None(_) => None,
            Launcher::Pmi(pmi) => pmi.hosts(self.size)?,
            Launcher::Pmix(pmix) => pmix.hosts(),
        };
        let mut numbers = HashMap::new();
        for host in hosts.iter_mut().flatten() {
            let next = numbers.len() as u32;
            *host = *numbers.entry(*host).or_insert(next);
        }
        Ok(hosts)
    }

    /// Stores `value` under this rank's `key`, for all to get after the next
    /// [`barrier`](Self::barrier).
    ///
    /// Any text will do. A key has up to 48 bytes and a value up to 1,023; a byte counts as three
    /// if it is a space, one of `%=;\`, or not printable ASCII.
    pub fn put(&self, key: &str, value: &str) -> Result<()> {
        let key = owned_key(self.rank, key)?;
        let escaped = bounded("value", value, MAX_VALUE)?;
        match &self.launcher {
            Launcher::None(store) => drop(lock(store).insert(key, value.into())),
            Launcher::Pmi(pmi) => pmi.put(&key, value)?,
            Launcher::Pmix(pmix) => pmix.put(&key, &escaped)?,
        }
        Ok(())
    }

    /// Sleeps until every rank has called it. Other threads' requests may have to wait meanwhile.
    pub fn barrier(&self) -> Result<()> {
        match &self.launcher {
            Launcher::None(_) => Ok(()),
            Launcher::Pmi(pmi) => pmi.barrier(),
            Launcher::Pmix(pmix) => pmix.barrier(),
        }
    }

    /// The value that rank `owner` put under `key` before the last barrier. The launcher answers,
    /// whatever the owner is doing. PMIx may take two minutes to find that there is none.
    pub fn get(&self, owner: u32, key: &str) -> Result<Option<String>> {
        let key = owned_key(owner, key)?;
        match &self.launcher {
            Launcher::None(store) => Ok(lock(store).get(&key).cloned()),
            Launcher::Pmi(pmi) => pmi.get(&key),
            Launcher::Pmix(pmix) => pmix.get(owner, &key),
        }
    }

    /// The connection to our own `mpiexec`, if that is the launcher.
    fn mpiexec(&self) -> Option<&Connection> {
        match &self.launcher {
            Launcher::Pmi(pmi) if pmi.is_ours() => Some(pmi),
            _ => None,
        }
    }

    /// Sends our `mpiexec` a note, and says whether that was done: other launchers take none.
    pub fn send_note(&self, note: &Note) -> bool {
        self.mpiexec().is_some_and(|mpiexec| mpiexec.send_note(note).is_ok())
    }

    /// The number that our `mpiexec` has given the job. It is as good as random.
    pub fn job_number(&self) -> Option<u64> {
        self.mpiexec()?.origin.map(|(family, first)| family.job(first))
    }

    /// The number of a job's rank among all processes, if the same `mpiexec` has started it.
    pub fn process_number(&self, job: u64, rank: u32) -> Option<u32> {
        self.mpiexec()?.origin?.0.first_of(job)?.checked_add(rank)
    }

    /// Whether our `mpiexec` lets the others go on when a process dies.
    pub fn keeps_going(&self) -> bool {
        self.mpiexec().is_some_and(Connection::keeps_going)
    }

    /// If the job [keeps going](Self::keeps_going), waits until every rank has said that it can now
    /// do without the others. Before that, the death of one ends them all.
    pub fn await_formation(&self) -> Result<()> {
        self.mpiexec().filter(|it| it.keeps_going()).map_or(Ok(()), Connection::await_formation)
    }

    /// Runs `request` on the `mpiexec` that has started this process or its children, if any has.
    fn with_any_mpiexec(&self, request: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        match self.mpiexec() {
            Some(mpiexec) => request(mpiexec),
            None => lock(&self.helper).as_ref().map_or(Ok(()), |it| request(&it.connection)),
        }
    }

    /// Tells the `mpiexec` that has started this process or its children, if any has.
    pub fn report(&self, report: &Report) -> Result<()> {
        self.with_any_mpiexec(|mpiexec| mpiexec.send_note(&report.to_note()))
    }

    /// Returns once that `mpiexec` has dealt with all reports.
    pub fn catch_up(&self) -> Result<()> {
        self.with_any_mpiexec(Connection::catch_up)
    }

    /// Has our `mpiexec` start to send notes, and ring a bell for them. The bell is two 32-bit words
    /// at `offset` in a shared `file`. A ring sets the second to 1, adds 2 to the first, and wakes
    /// whoever waits on that as a futex.
    pub fn hand_over_bell(&self, file: &File, offset: u64) -> Result<()> {
        self.mpiexec().map_or(Ok(()), |mpiexec| mpiexec.hand_over_bell(file, offset))
    }

    /// The notes that have come, without waiting; `None` while another thread awaits a reply.
    pub fn take_notes(&self) -> Option<Vec<Note>> {
        self.mpiexec().map_or(Some(Vec::new()), Connection::take_notes)
    }

    /// Starts `programs` as a new job, whose ranks get `message` as their
    /// [`parent_message`](Self::parent_message). It is bounded like a value.
    ///
    /// When this returns, either all have been started or none runs. It gives the new
    /// [job's number](Self::job_number).
    pub fn spawn(&self, programs: &[Program], message: &str) -> Result<u64> {
        bounded("message", message, MAX_VALUE)?;
        let origin = std::env::current_dir()
            .map_err(|cause| Error::Spawn(format!("cannot find the working directory: {cause}")))?;
        let spawn = Spawn { programs: programs.into(), message: message.into(), origin };
        if let Some(mpiexec) = self.mpiexec() {
            return mpiexec.spawn(&spawn);
        }
        match &mut *lock(&self.helper) {
            Some(helper) => helper.connection.spawn(&spawn),
            none => none.insert(Helper::start()?).connection.spawn(&spawn),
        }
    }

    /// Whether programs that are [spawned](Self::spawn) without hosts are sure to run on this one.
    pub fn spawns_here(&self) -> bool {
        self.mpiexec().is_none_or(Connection::spawns_here)
    }

    /// What the process that [spawned](Self::spawn) this job had to say.
    pub fn parent_message(&self) -> Option<&str> {
        self.parent_message.as_deref()
    }

    /// Lets this user's jobs [look up](Self::lookup) `port`, until this one ends.
    pub fn publish(&self, service: &str, port: &str) -> Result<()> {
        names::check(service, port)?;
        match self.mpiexec() {
            Some(mpiexec) => mpiexec.ask_names("publish", service, port).map(drop),
            None => lock(&self.names).publish(service, port, false),
        }
    }

    /// Undoes a [`publish`](Self::publish).
    pub fn unpublish(&self, service: &str, port: &str) -> Result<()> {
        names::check(service, port)?;
        match self.mpiexec() {
            Some(mpiexec) => mpiexec.ask_names("unpublish", service, port).map(drop),
            None => lock(&self.names).unpublish(service, Some(port)),
        }
    }

    /// The port that this job has published as `service`, or else the latest of another job.
    pub fn lookup(&self, service: &str) -> Result<String> {
        names::check(service, "")?;
        match self.mpiexec() {
            Some(mpiexec) => mpiexec.ask_names("lookup", service, ""),
            None => lock(&self.names).lookup(service),
        }
    }

    /// Tells the launcher that this process may now exit without harm to the job. It is the last
    /// request. Without our `mpiexec`, the exit then waits for all that this process spawned.
    pub fn finalize(&self) -> Result<()> {
        *lock(&self.names) = Names::default();
        lock(&self.helper).take().map_or(Ok(()), Helper::dismiss)?;
        match &self.launcher {
            Launcher::None(_) => Ok(()),
            Launcher::Pmi(pmi) => pmi.finalize(),
            Launcher::Pmix(pmix) => pmix.finalize(),
        }
    }

    /// Asks the launcher to end the whole job with exit status `code`. The caller should then exit.
    ///
    /// `message` appears on standard error as a line, so the caller need not print it. Under our
    /// `mpiexec`, only the first of several aborting ranks is shown.
    pub fn abort(&self, code: i32, message: &str) {
        if let Launcher::Pmi(pmi) = &self.launcher {
            return pmi.abort(code, message);
        }
        // Nobody is left to tell if this fails.
        let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
        if let Launcher::Pmix(pmix) = &self.launcher {
            pmix.abort(code);
        }
    }
}

/// PMI-1 has one set of keys for the whole job.
fn owned_key(owner: u32, key: &str) -> Result<String> {
    bounded("key", key, MAX_OWN_KEY + 1).map(|_| format!("{key}-{owner}"))
}
