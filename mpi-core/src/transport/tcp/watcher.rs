//! The thread that looks after the network while the program computes or sleeps.
//!
//! It makes connections, writes out what a burst has left behind, and rings the doorbell when bytes
//! arrive. It never touches the engine, and sleeps unless one of these is due.

use std::collections::HashMap;
use std::io;
use std::net::TcpListener;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use mpi_shm::Doorbell;

use super::link::Link;
use super::switchboard::{Call, Switchboard};
use crate::mutex::lock;
use crate::os::{self, Alarm, Interest, Poller};
use crate::transport::contact::Identity;
use crate::transport::key::Key;
use crate::transport::{Hook, rouse};

/// The tokens of the watcher's poller. Those above belong to the switchboard.
const ALARM: u64 = 0;
const STREAMS: u64 = 1;
pub const LISTENER: u64 = 2;

/// How long the last messages of a burst wait if the program makes no further call.
const BURST_DELAY: Duration = Duration::from_micros(250);
/// The pauses between tries at a full socket.
const SHORTEST_RETRY: Duration = Duration::from_millis(1);
const LONGEST_RETRY: Duration = Duration::from_millis(32);
/// How long the engine has to fetch bytes before the hook is called.
const GRACE: Duration = Duration::from_millis(1);

pub enum News {
    Connected(Arc<Link>),
    Unreachable(Identity, String),
    Failed(io::Error),
}

#[derive(Default)]
pub struct Mailbox {
    pub links: HashMap<Identity, Arc<Link>>,
    /// What a caller may prove.
    pub keys: Vec<Key>,
    pub calls: Vec<Call>,
    pub news: Vec<News>,
    unflushed: Vec<Arc<Link>>,
}

impl Mailbox {
    pub fn link(&mut self, peer: Identity) -> Arc<Link> {
        self.links.entry(peer).or_insert_with(|| Arc::new(Link::new(peer))).clone()
    }
}

/// What the engine's side and the watcher share.
pub struct Shared {
    /// The connections that have been proved.
    pub streams: Poller,
    pub poller: Poller,
    alarm: Alarm,
    mailbox: Mutex<Mailbox>,
    pub has_news: AtomicBool,
    /// Grows whenever the engine looks at the network.
    pub looks: AtomicU64,
    /// Is called when bytes wait and nobody looks.
    hook: OnceLock<Hook>,
    is_over: AtomicBool,
    doorbell: Doorbell,
}

impl Shared {
    pub fn start(
        own: Identity,
        listener: TcpListener,
        doorbell: Doorbell,
    ) -> io::Result<Arc<Self>> {
        let shared = Arc::new(Self {
            streams: Poller::new()?,
            poller: Poller::new()?,
            alarm: Alarm::new()?,
            mailbox: Mutex::default(),
            has_news: AtomicBool::new(false),
            looks: AtomicU64::new(0),
            hook: OnceLock::new(),
            is_over: AtomicBool::new(false),
            doorbell,
        });
        shared.poller.add(&shared.alarm, ALARM, Interest::Readable)?;
        shared.poller.add(&shared.streams, STREAMS, Interest::ReadableOnce)?;
        shared.poller.add(&listener, LISTENER, Interest::Readable)?;
        let watcher = Watcher {
            switchboard: Switchboard::new(own, listener, shared.clone()),
            shared: shared.clone(),
            unflushed: Vec::new(),
            retry: SHORTEST_RETRY,
            looks: 0,
            grace_ends: None,
        };
        os::spawn_without_signals("tutti-network", move || watcher.run())?;
        Ok(shared)
    }

    pub fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        lock(&self.mailbox)
    }

    pub fn report(&self, news: News) {
        self.mailbox().news.push(news);
        self.has_news.store(true, Release);
        rouse(&self.doorbell);
        // A new connection is not among the streams until the engine has heard of it.
        self.hook.get().inspect(|hook| hook());
    }

    pub fn call(&self, call: Call) {
        self.mailbox().calls.push(call);
        self.alarm.set(Duration::ZERO);
    }

    /// Has a link's bytes written soon, unless the engine does so first.
    pub fn watch(&self, link: &Arc<Link>) {
        let mut mailbox = self.mailbox();
        mailbox.unflushed.push(link.clone());
        if mailbox.unflushed.len() == 1 && mailbox.calls.is_empty() {
            drop(mailbox);
            self.alarm.set(BURST_DELAY);
        }
    }

    /// Has the doorbell rung when bytes arrive, once.
    pub fn ring_on_arrival(&self) {
        let _ = self.poller.change(&self.streams, STREAMS, Interest::ReadableOnce);
    }

    pub fn set_hook(&self, hook: &Hook) {
        self.hook.get_or_init(|| hook.clone());
        self.ring_on_arrival();
    }

    pub fn stop(&self) {
        self.is_over.store(true, Relaxed);
        self.alarm.set(Duration::ZERO);
    }
}

struct Watcher {
    shared: Arc<Shared>,
    switchboard: Switchboard,
    unflushed: Vec<Arc<Link>>,
    retry: Duration,
    /// The engine's count when it was last read.
    looks: u64,
    grace_ends: Option<Instant>,
}

impl Watcher {
    fn run(mut self) {
        let shared = self.shared.clone();
        while !shared.is_over.load(Relaxed) {
            let now = Instant::now();
            let retry = (!self.unflushed.is_empty()).then(|| now + self.retry);
            let next = [retry, self.grace_ends, self.switchboard.next_deadline()]
                .into_iter()
                .flatten()
                .min();
            shared.poller.wait(next.map(|next| next.saturating_duration_since(now)), |token| {
                match token {
                    ALARM => shared.alarm.silence(),
                    STREAMS => self.on_arrival(),
                    _ => self.switchboard.on_ready(token),
                }
            });
            let calls = {
                let mut mailbox = shared.mailbox();
                self.unflushed.append(&mut mailbox.unflushed);
                std::mem::take(&mut mailbox.calls)
            };
            self.switchboard.attend(calls);
            self.flush();
            if self.grace_ends.take_if(|end| *end <= Instant::now()).is_some() {
                self.looks = shared.looks.load(Relaxed);
                shared.ring_on_arrival();
            }
        }
    }

    fn on_arrival(&mut self) {
        rouse(&self.shared.doorbell);
        if let Some(hook) = self.shared.hook.get() {
            if self.shared.looks.load(Relaxed) == self.looks {
                hook();
            }
            self.grace_ends = Some(Instant::now() + GRACE);
        }
    }

    fn flush(&mut self) {
        let mut has_moved = false;
        self.unflushed.retain(|link| {
            let mut output = link.output();
            if let Some(stream) = link.stream.get()
                && !std::mem::take(&mut output.is_attended)
            {
                has_moved |= output.flush(stream);
            }
            output.is_watched = !output.is_empty();
            output.is_watched
        });
        self.retry = if has_moved || self.unflushed.is_empty() {
            SHORTEST_RETRY
        } else {
            LONGEST_RETRY.min(2 * self.retry)
        };
        if has_moved {
            rouse(&self.shared.doorbell);
            // The engine may have more to send, now that there is room.
            if let Some(hook) =
                self.shared.hook.get().filter(|_| self.shared.looks.load(Relaxed) == self.looks)
            {
                hook();
            }
        }
    }
}
