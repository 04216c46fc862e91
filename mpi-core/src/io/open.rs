//! Opening and closing, and the calls on a file as a whole.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::storage::{self, Storage};
use super::{Arbiter, File, Hints, Local, Mode, State, Team, Turn, View};
use crate::{Comm, Error, ErrorClass, Info, Op, Result};

async fn shares_cache(turn: &Turn, storage: &Storage) -> Result<bool> {
    if turn.comm().size() == 1 || turn.team().placement().hosts > 1 {
        return Ok(false);
    }
    // A bit that differs between ranks ends up set both in a word and in its complement.
    let mut words =
        storage.cache().map_or([!0; 4], |[device, node]| [device, !device, node, !node]);
    turn.allreduce::<u64>(&mut words, &Op::BOR).await?;
    Ok(words[0] == !words[1] && words[2] == !words[3])
}

impl State {
    /// This rank's part in putting all ranks' writes on the device. Flushes of one cache would only
    /// queue, so the first rank does one for all. Collective.
    async fn flush(&self, turn: &Turn) -> Result<()> {
        if !self.shares_cache {
            return self.storage.sync();
        }
        let has_changed = self.storage.take_changes();
        let mut changes = [u64::from(has_changed)];
        match turn.allreduce(&mut changes, &Op::MAX).await {
            Ok(()) if changes != [0] && turn.comm().rank() == 0 => self.storage.flush(),
            Err(loss) if has_changed => self.storage.flush().and(Err(loss)),
            outcome => outcome,
        }
    }
}

impl File {
    /// Opens a file on every rank of `comm`. Collective.
    pub fn open(comm: &Comm, path: impl AsRef<Path>, mode: Mode, info: &Info) -> Result<Self> {
        Self::open_checked(comm, Ok((path.as_ref().into(), mode, info.clone())))
    }

    /// As [`open`](Self::open), for a caller that may have found its arguments bad. Every rank then
    /// gets its error.
    pub fn open_checked(comm: &Comm, arguments: Result<(PathBuf, Mode, Info)>) -> Result<Self> {
        comm.require_intra()?;
        let team = Team::new(comm.private_twin()?.all_collective());
        let (storage, shares_cache, mode, hints, pointer) = team.run(async |turn| {
            let arguments = arguments.and_then(|all @ (_, mode, _)| mode.check().map(|()| all));
            let bits = arguments.as_ref().map_or(0, |(_, mode, _)| mode.bits().into());
            let (path, mode, info) = turn.agree_on(arguments, &[("the access mode", bits)]).await?;

            let (hints, is_first) = (Hints::new(&info), comm.rank() == 0);
            let open = || {
                let storage = Storage::open(&path, mode, hints.permissions(), is_first)?;
                let is_alone = mode.contains(Mode::UNIQUE_OPEN) && team.placement().hosts == 1;
                if mode.is_writable() && !is_alone {
                    storage.expect_other_hosts()?;
                }
                Ok(storage)
            };
            let created = match mode.contains(Mode::CREATE) {
                true => turn.agree(is_first.then(open).transpose()).await?,
                false => None,
            };
            let storage = turn.agree(created.map_or_else(open, Ok)).await?;
            let hints = hints.on(&storage).shared(turn).await?;
            let appends = mode.contains(Mode::APPEND);
            let pointer = if appends { turn.by_first(|| storage.size()).await? } else { 0 };
            let shares_cache = mode.is_writable() && shares_cache(turn, &storage).await?;
            Ok((storage, shares_cache, mode, hints, pointer))
        })?;
        let arbiter = Arbiter::new(&team.comm, pointer)?;
        let view = Arc::new(View::of_bytes());
        let local = Local { view, pointer, hints, is_atomic: false, is_closed: false, split: None };
        Ok(Self {
            state: Arc::new(State {
                team,
                storage,
                shares_cache,
                mode,
                arbiter,
                background: Default::default(),
            }),
            error_handler: Self::default_error_handler().clone(),
            local: Mutex::new(local),
        })
    }

    /// Deletes a file. Not collective.
    pub fn delete(path: impl AsRef<Path>) -> Result<()> {
        storage::delete(path.as_ref())
    }

    /// Does what [`sync`](Self::sync) does, and closes the file. Collective.
    pub fn close(self) -> Result<()> {
        // SAFETY: it is dropped at once.
        unsafe { self.release() }
    }

    /// What [`close`](Self::close) does before it drops the file.
    ///
    /// # Safety
    /// Nothing but its error handler is used afterwards.
    pub unsafe fn release(&self) -> Result<()> {
        let State { storage, mode, arbiter, background, .. } = &*self.state;
        let mut local = self.local();
        if std::mem::replace(&mut local.is_closed, true) {
            return Ok(());
        }
        let (split, syncs) = (local.split.take(), local.hints.syncs_on_close());
        drop(local);
        let ended = split.map_or(Ok(()), |(_, request)| request.wait()?.into_result().map(drop));
        let outcome = self.together(async |turn| {
            background.finish();
            let deletes = mode.contains(Mode::DELETE_ON_CLOSE);
            let synced = if syncs && !deletes { self.state.flush(turn).await } else { Ok(()) };
            let verdict = turn.agree(ended.and(synced)).await;
            if deletes {
                turn.by_first(|| storage.delete().map(|()| 0)).await?;
            }
            verdict
        });
        outcome.and(arbiter.free())
    }

    /// Puts every rank's writes on the device, and lets later reads see what other processes have
    /// put there. Collective.
    pub fn sync(&self) -> Result<()> {
        let storage = &self.state.storage;
        self.together(async |turn| {
            // A file that is open for writing has been expecting them, if there can be any.
            let fresh =
                if self.mode().is_writable() { Ok(()) } else { storage.expect_other_hosts() };
            let synced = self.state.flush(turn).await;
            turn.agree(self.check_no_split().and(fresh).and(synced)).await
        })
    }

    /// The length in bytes.
    pub fn size(&self) -> Result<u64> {
        self.state.storage.size()
    }

    /// Cuts or extends the file to `size` bytes. Collective.
    pub fn set_size(&self, size: u64) -> Result<()> {
        self.resize(size, Storage::set_size)
    }

    /// Reserves space for the first `size` bytes, and extends the file if it is shorter. Collective.
    pub fn preallocate(&self, size: u64) -> Result<()> {
        self.resize(size, Storage::allocate)
    }

    fn resize(&self, size: u64, change: fn(&Storage, u64) -> Result<()>) -> Result<()> {
        let allowed =
            self.check_direction(true).and(self.check_random()).and(self.check_no_split());
        self.together(async |turn| {
            turn.agree_on(allowed, &[("the size", size)]).await?;
            turn.by_first(|| change(&self.state.storage, size).map(|()| 0)).await.map(drop)
        })
    }

    /// Whether each read and write is indivisible to the others of this file's group.
    pub fn is_atomic(&self) -> bool {
        self.local().is_atomic
    }

    /// Turns atomic mode on or off. Collective.
    pub fn set_atomic(&self, is_atomic: bool) -> Result<()> {
        self.together(async |turn| {
            turn.agree_on(Ok(()), &[("the flag of atomic mode", is_atomic.into())]).await?;
            self.local().is_atomic = is_atomic;
            Ok(())
        })
    }

    pub(super) fn check_direction(&self, is_write: bool) -> Result<()> {
        let (class, doing, mode) = match is_write {
            true if !self.mode().is_writable() => (ErrorClass::ReadOnly, "write", "RDONLY"),
            false if self.mode().contains(Mode::WRITE_ONLY) => {
                (ErrorClass::Access, "read", "WRONLY")
            }
            _ => return Ok(()),
        };
        let name = &self.state.storage.name;
        Err(Error::new(
            class,
            format_args!("cannot {doing} {name:?}: it is open with MPI_MODE_{mode}"),
        ))
    }

    /// Fails if the file is sequential.
    pub(super) fn check_random(&self) -> Result<()> {
        if !self.mode().contains(Mode::SEQUENTIAL) {
            return Ok(());
        }
        let name = &self.state.storage.name;
        let problem =
            format_args!("{name:?} is open with MPI_MODE_SEQUENTIAL, which forbids this call");
        Err(Error::new(ErrorClass::UnsupportedOperation, problem))
    }
}

impl Drop for File {
    fn drop(&mut self) {
        let State { storage, mode, team, .. } = &*self.state;
        if team.comm.runtime().has_left() && !self.local().is_closed {
            // Every rank is done with it, but none can be asked any more.
            let _ = match mode.contains(Mode::DELETE_ON_CLOSE) {
                true if team.comm.rank() == 0 => storage.delete(),
                false if self.local().hints.syncs_on_close() => storage.sync(),
                _ => Ok(()),
            };
        } else if !std::thread::panicking() {
            // In a panic, the others may never get here.
            // SAFETY: this is its last use.
            let _ = unsafe { self.release() };
        }
    }
}
