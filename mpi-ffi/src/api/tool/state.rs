//! The handles that tools hold.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use mpi_core::Setting;

use super::events::Registration;
use super::performance::Gauge;
use super::prelude::*;

/// Objects by handle. No handle is used twice, so a stale one is always refused.
pub struct Handles<T>(BTreeMap<usize, T>);

impl<T> Handles<T> {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn insert(&mut self, object: T) -> usize {
        // Those below are null, and the standard ABI's `MPI_T_PVAR_ALL_HANDLES`.
        static NEXT: AtomicUsize = AtomicUsize::new(2);
        let handle = NEXT.fetch_add(1, Relaxed);
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&mut self, handle: usize) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or_else(|| refusal(MPI_T_ERR_INVALID_HANDLE))
    }

    pub fn remove(&mut self, handle: usize) -> Result<T> {
        self.0.remove(&handle).ok_or_else(|| refusal(MPI_T_ERR_INVALID_HANDLE))
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut()
    }
}

pub struct State {
    users: usize,
    /// Whether the interface was first started while settings could still be changed.
    pub came_early: Option<bool>,
    pub controls: Handles<&'static Setting>,
    pub sessions: Handles<Handles<Gauge>>,
    pub registrations: Handles<Registration>,
}

static STATE: Mutex<State> = Mutex::new(State::new(None));

impl State {
    const fn new(came_early: Option<bool>) -> Self {
        Self {
            users: 0,
            came_early,
            controls: Handles::new(),
            sessions: Handles::new(),
            registrations: Handles::new(),
        }
    }

    pub fn enter() {
        let mut state = lock(&STATE);
        state.users += 1;
        state.came_early.get_or_insert(crate::runtime::world_rank().is_none());
    }
}

/// The interface, if it has been started. It must be gone before a tool's callback runs.
pub struct Tools(MutexGuard<'static, State>);

impl Tools {
    pub fn get() -> Result<Self> {
        let state = Some(lock(&STATE)).filter(|state| state.users > 0);
        state.map(Self).ok_or_else(|| refusal(MPI_T_ERR_NOT_INITIALIZED))
    }

    pub fn leave(mut self) {
        self.users -= 1;
        if self.users == 0 {
            let fresh = State::new(self.came_early);
            let ended = std::mem::replace(&mut *self, fresh);
            drop(self);
            drop(ended);
        }
    }
}

impl FromC<()> for Tools {
    unsafe fn from_c((): (), _: &'static str) -> Result<Self> {
        Self::get()
    }
}

impl Deref for Tools {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

impl DerefMut for Tools {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.0
    }
}
