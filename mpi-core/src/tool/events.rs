//! Handing events to listeners. The engine logs them, and a task delivers the log outside its lock.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;

use super::{Event, EventKind, Meter};
use crate::mutex::lock;
use crate::runtime::Runtime;
use crate::{Request, Result};

/// Is told of events in their order, by one thread at a time, from within a later MPI call. It may
/// read the clock, the queues and meters, but must not communicate.
pub trait Listener: Send + Sync {
    /// One has happened.
    fn event(&self, event: &Event);

    /// This many were not kept, because the program made no call in which to deliver them.
    fn lost(&self, kind: EventKind, count: u64);
}

struct Audience {
    listeners: Vec<Arc<dyn Listener>>,
    /// The task that delivers events. It is kept once made, and idle without them.
    courier: Option<Request>,
}

fn audience() -> MutexGuard<'static, Audience> {
    static AUDIENCE: Mutex<Audience> =
        Mutex::new(Audience { listeners: Vec::new(), courier: None });
    lock(&AUDIENCE)
}

/// A listener hears of events while this lives. Dropping it delivers those that are still due.
pub struct Subscription {
    listener: Arc<dyn Listener>,
    _tally: Meter,
}

impl Subscription {
    /// Starts telling `listener` of events.
    pub fn new(listener: Arc<dyn Listener>) -> Result<Self> {
        let subscription = Self { listener: listener.clone(), _tally: Meter::start() };
        deliver();
        audience().listeners.push(listener);
        attach().map(|()| subscription)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        deliver();
        audience().listeners.retain(|listener| !Arc::ptr_eq(listener, &self.listener));
        // Only making the courier can fail, and that was reported to whoever subscribed.
        let _ = attach();
    }
}

/// Has the engine log events exactly if someone listens.
pub(super) fn attach() -> Result<()> {
    let Some(runtime) = Runtime::started() else { return Ok(()) };
    let mut audience = audience();
    let is_heard = !audience.listeners.is_empty();
    if is_heard && audience.courier.is_none() {
        let mut is_new = true;
        audience.courier = Some(runtime.spawn(poll_fn(move |_| {
            // The first poll is this thread's, which holds the audience.
            if !std::mem::take(&mut is_new) {
                deliver();
            }
            Poll::Pending
        }))?);
    }
    if let Some(tally) = runtime.engine().tally() {
        tally.courier = audience.courier.filter(|_| is_heard).map(Request::id);
    }
    Ok(())
}

fn deliver() {
    static TURN: Mutex<()> = Mutex::new(());
    let Some(runtime) = Runtime::started() else { return };
    let _turn = lock(&TURN);
    let log = runtime.engine().tally().as_mut().map(|tally| std::mem::take(&mut tally.log));
    let (log, listeners) = (log.unwrap_or_default(), audience().listeners.clone());
    for listener in listeners {
        log.events.iter().for_each(|event| listener.event(event));
        for kind in [EventKind::Sent, EventKind::Unexpected] {
            if log.lost[kind as usize] > 0 {
                listener.lost(kind, log.lost[kind as usize]);
            }
        }
    }
}
