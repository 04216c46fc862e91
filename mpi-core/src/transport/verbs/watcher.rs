//! The thread that looks after the endpoint while the program computes or sleeps.
//!
//! It answers calls, posts what has been waiting for room, probes silent peers, and rings the
//! doorbell when the completion channel has news. It never touches the engine.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use mpi_shm::Doorbell;
use mpi_verbs::Endpoint;

use crate::mutex::lock;
use crate::os::{self, Alarm, Poller};
use crate::transport::{Hook, rouse};

/// An engine that has not polled for this long is taken to be away.
const GRACE: Duration = Duration::from_millis(1);

struct State {
    endpoint: Endpoint,
    /// Grows whenever the engine polls.
    looks: u64,
    /// Whether the next news is to be told.
    is_watched: bool,
    /// Whether the watcher is about to wake by itself.
    is_attended: bool,
}

pub struct Shared {
    /// `None` once the port is closed.
    state: Mutex<Option<State>>,
    alarm: Alarm,
    doorbell: Doorbell,
    /// Is called when there is news and nobody looks.
    hook: OnceLock<Hook>,
}

impl State {
    fn watch(&mut self) {
        self.is_watched = true;
        self.endpoint.watch();
    }
}

impl Shared {
    pub fn start(endpoint: Endpoint, doorbell: Doorbell) -> io::Result<Arc<Self>> {
        let (poller, alarm) = (Poller::new()?, Alarm::new()?);
        poller.add(&alarm, 0, os::Interest::Readable)?;
        for descriptor in endpoint.descriptors() {
            poller.add_foreign(descriptor, 0)?;
        }
        let state = State { endpoint, looks: 0, is_watched: false, is_attended: true };
        let shared = Arc::new(Self {
            state: Mutex::new(Some(state)),
            alarm,
            doorbell,
            hook: OnceLock::new(),
        });
        let mut watcher = Watcher { shared: shared.clone(), looks: 0, told: 0 };
        os::spawn_without_signals("tutti-verbs", move || {
            while let Some(due) = watcher.turn() {
                poller.wait(Some(due.saturating_duration_since(Instant::now())), |_| {});
            }
        })?;
        Ok(shared)
    }

    #[inline]
    fn state(&self) -> MutexGuard<'_, Option<State>> {
        lock(&self.state)
    }

    #[inline]
    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> T) -> Option<T> {
        let mut state = self.state();
        let state = state.as_mut()?;
        let outcome = work(state);
        // The program may not call again for long.
        if state.endpoint.is_busy() && !std::mem::replace(&mut state.is_attended, true) {
            self.alarm.set(GRACE);
        }
        Some(outcome)
    }

    #[inline]
    pub fn with<T>(&self, work: impl FnOnce(&mut Endpoint) -> T) -> Option<T> {
        self.with_state(|state| work(&mut state.endpoint))
    }

    /// The same, after a poll.
    #[inline]
    pub fn look<T>(&self, work: impl FnOnce(&mut Endpoint) -> T) -> Option<T> {
        self.with_state(|state| {
            state.looks += 1;
            state.endpoint.poll();
            work(&mut state.endpoint)
        })
    }

    /// Has the doorbell rung at the next news.
    pub fn ring_on_arrival(&self) {
        self.with_state(State::watch);
    }

    pub fn set_hook(&self, hook: &Hook) {
        self.hook.get_or_init(|| hook.clone());
        self.alarm.set(Duration::ZERO);
    }

    pub fn stop(&self) {
        *self.state() = None;
        self.alarm.set(Duration::ZERO);
    }
}

struct Watcher {
    shared: Arc<Shared>,
    /// The engine's count at the last turn, and the endpoint's when it was last told.
    looks: u64,
    told: u64,
}

impl Watcher {
    /// Returns when the next turn is due, unless the port is closed.
    fn turn(&mut self) -> Option<Instant> {
        let shared = &*self.shared;
        shared.alarm.silence();
        let mut guard = shared.state();
        let (state, now) = (guard.as_mut()?, Instant::now());
        let is_away = std::mem::replace(&mut self.looks, state.looks) == state.looks;
        let is_needed = |state: &State| shared.hook.get().is_some() || state.endpoint.is_busy();
        if is_away && is_needed(state) {
            state.watch();
        }
        let due = state.endpoint.attend(now);
        let tells = state.is_watched && state.endpoint.news() != self.told;
        if tells {
            (self.told, state.is_watched) = (state.endpoint.news(), false);
            state.endpoint.stop_watching();
        }
        state.is_attended = !state.is_watched && is_needed(state);
        let due = if state.is_attended { due.min(now + GRACE) } else { due };
        drop(guard);
        if tells {
            rouse(&shared.doorbell);
            shared.hook.get().inspect(|hook| hook());
        }
        Some(due)
    }
}
