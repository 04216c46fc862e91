//! Ordered packets and RDMA between the processes of a job, over any [`Device`].

mod calls;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod incoming;
mod link;
mod memory;
mod outgoing;
mod port;
mod rings;
mod transfers;
mod wire;

use std::io;
use std::time::{Duration, Instant};

pub use memory::Pin;
pub use transfers::{Direction, RemoteAddress, Ticket};

use crate::device::{Address, Completions, Device, Verb, Work, event, flag};
use link::{Hold, Link, Stage};
use port::Port;

/// A silent peer is probed this often, since nothing else would show that it is gone.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// With more peers than this, they take turns.
const PROBES: usize = 64;

/// The number of a process. They should be dense, since each takes a word in a table.
pub type Peer = u32;
/// What a [`Prover`] makes.
pub type Proof = [u8; 32];
/// A keyed hash.
pub type Prover = Box<dyn Fn(&[u8]) -> Proof + Send>;

/// What travels with each packet, besides its bytes. The meaning is the caller's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The sort of packet.
    pub kind: u8,
    /// Its fields.
    pub words: [u64; 2],
}

/// Who an endpoint is.
pub struct Config {
    /// Below 2³¹.
    pub own: Peer,
    /// The same for all endpoints of the job. Calls without its proof are ignored.
    pub prove: Prover,
    /// See [`locked_memory_limit`](crate::locked_memory_limit).
    pub locked_limit: Option<usize>,
}

/// What has gone wrong with a peer, and why.
#[derive(Debug)]
pub enum Mishap {
    /// No connection could be made. The packets for it can be [taken back](Endpoint::take_unsent).
    Unreachable(Peer, String),
    /// The connection has broken. No buffer that was lent for it is in use any more.
    Lost(Peer, String),
}

/// Which completions make an event.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Armed {
    Not,
    ForUrgent,
    ForAll,
}

/// One process's connections. It never blocks, and has no thread of its own.
///
/// Its owner [polls](Self::poll) while it waits for something, and must also see to it that
/// [`attend`](Self::attend) is called when that is due, on any thread.
pub struct Endpoint {
    port: Port,
    links: Vec<Option<Box<Link>>>,
    found: Completions,
    armed: Armed,
    next_probes: Instant,
}

impl Endpoint {
    /// Registers the pools, and is then ready for calls.
    pub fn new(device: Box<dyn Device>, config: Config) -> io::Result<Self> {
        Ok(Self {
            port: Port::new(device, config)?,
            links: Vec::new(),
            found: Completions::default(),
            armed: Armed::Not,
            next_probes: Instant::now() + PROBE_INTERVAL,
        })
    }

    /// What a peer needs to [connect](Self::connect).
    pub fn address(&self) -> Address {
        self.port.limits.address
    }

    /// When either becomes readable, [`attend`](Self::attend) is due.
    pub fn descriptors(&self) -> [i32; 2] {
        self.port.limits.descriptors
    }

    #[inline]
    fn link(&mut self, peer: Peer) -> Option<(&mut Link, &mut Port)> {
        Some((self.links.get_mut(peer as usize)?.as_deref_mut()?, &mut self.port))
    }

    fn new_link(&mut self, peer: Peer) -> (&mut Link, &mut Port) {
        self.links.resize_with(self.links.len().max(peer as usize + 1), || None);
        let link = self.links[peer as usize].get_or_insert_default();
        link.peer = peer;
        (link, &mut self.port)
    }

    /// Takes what has arrived or completed, and posts what has been waiting for that.
    pub fn poll(&mut self) {
        if !self.port.calls.is_empty() {
            self.take_datagrams();
        }
        loop {
            let Ok(count) = usize::try_from(self.port.device.poll(&mut self.found)) else {
                self.port.breakdown = Some("the completion queue has failed".into());
                break;
            };
            (0..count).for_each(|index| self.on_completion(&self.found[index].clone()));
            if count < self.found.len() {
                break;
            }
        }
        for index in 0..self.port.rings.len() {
            if let Some((link, port)) =
                self.port.rings[index].polled_for().and_then(|it| self.link(it))
            {
                while link.take_slot(port) {}
            }
        }
        if let Some((link, port)) = self.port.take_stale_holder().and_then(|peer| self.link(peer)) {
            link.recall(port);
        }
        if !self.port.backlog.is_empty() {
            self.work_off_backlog();
        }
        if let Some(cause) = self.port.breakdown.take() {
            self.links.iter_mut().flatten().for_each(|link| link.fail(&mut self.port, &cause));
        }
    }

    fn work_off_backlog(&mut self) {
        // In turn, since they compete for bounce buffers.
        self.port.backlog.rotate_left(1);
        let mut backlog = std::mem::take(&mut self.port.backlog);
        backlog.retain(|&peer| {
            let (link, port) = self.link(peer).expect("it is listed");
            link.flush(port);
            link.is_in_backlog = link.has_work(port);
            link.is_in_backlog
        });
        self.port.backlog = backlog;
    }

    /// Grows whenever something happens that the owner may be waiting for.
    #[inline]
    pub fn news(&self) -> u64 {
        self.port.news
    }

    /// Whether something waits to be posted or answered, so that it must be polled or attended to
    /// soon.
    #[inline]
    pub fn is_busy(&self) -> bool {
        !self.port.backlog.is_empty() || !self.port.calls.is_empty()
    }

    /// What has gone wrong since the last call.
    #[inline]
    pub fn take_mishap(&mut self) -> Option<Mishap> {
        self.port.mishaps.pop()
    }

    /// For an owner that stops polling: from now on, all news makes a descriptor readable. It must
    /// poll once more, for what has come already.
    pub fn watch(&mut self) {
        self.port.is_watched = true;
        for index in 0..self.port.rings.len() {
            if let Some((link, port)) =
                self.port.rings[index].polled_for().and_then(|it| self.link(it))
            {
                link.recall(port);
            }
        }
        self.arm(Armed::ForAll);
    }

    /// For an owner that polls again.
    #[inline]
    pub fn stop_watching(&mut self) {
        self.port.is_watched = false;
    }

    fn arm(&mut self, wanted: Armed) {
        if self.armed < wanted {
            self.armed = wanted;
            if let Err(cause) = self.port.device.arm(wanted == Armed::ForUrgent).check() {
                self.port.breakdown = Some(format!("cannot arm the completion queue: {cause}"));
            }
        }
    }

    /// Deals with events, calls and time, and polls. Returns when it is next due at the latest.
    pub fn attend(&mut self, now: Instant) -> Instant {
        let events = self.port.device.take_events();
        if events & event::COMPLETION != 0 {
            self.armed = Armed::Not;
        }
        if events & (event::PORT_DOWN | event::PORT_UP) != 0 {
            self.port.is_down = events & event::PORT_DOWN != 0;
        }
        if events & event::FATAL != 0 {
            self.port.breakdown = Some("this host's adapter has failed".into());
        }
        if events & event::LOW_MARK != 0 {
            // The mark would be reached again at once if the queue were not filled first.
            self.poll();
            self.port.set_low_mark();
        }
        self.arm(if self.port.is_watched { Armed::ForAll } else { Armed::ForUrgent });
        self.take_datagrams();
        self.poll();
        if now >= self.next_probes {
            self.next_probes = now + PROBE_INTERVAL;
            self.probe();
        }
        self.pursue_calls(now).map_or(self.next_probes, |due| due.min(self.next_probes))
    }

    /// A write of no bytes needs no key, and only the peer's adapter sees it.
    fn probe(&mut self) {
        for _ in 0..PROBES.min(self.port.opened.len()) {
            let peer = self.port.opened[0];
            self.port.opened.rotate_left(1);
            let (link, port) = self.link(peer).expect("it has opened");
            if !std::mem::take(&mut link.is_lively) && link.can_post(port) {
                let work = Work { verb: Verb::Write, flags: flag::SIGNALLED, ..Work::default() };
                link.push(port, work, Hold::default());
                link.post(port);
            }
        }
    }

    /// Gives up a peer that is known to be gone, with all that it has sent and that is under way.
    pub fn abandon(&mut self, peer: Peer) {
        let (link, port) = self.new_link(peer);
        link.end(port, Stage::Lost);
        while !link.arrivals.is_empty() {
            link.free_first(port);
        }
    }

    /// Tells every peer that this one needs nothing more. From now on no loss is a mishap.
    pub fn say_farewell(&mut self) {
        for link in self.links.iter_mut().flatten() {
            link.is_expendable = true;
            link.wants_farewell = link.stage == Stage::Open || link.call.is_some();
            link.flush(&mut self.port);
        }
    }

    /// Whether anything has yet to be posted, or to give a completion that is due.
    pub fn is_sending(&self) -> bool {
        self.port.in_flight > self.port.unsignalled || self.is_busy()
    }

    /// Whether, after the farewell, all has been delivered that any peer could still want.
    pub fn may_close(&self) -> bool {
        self.port.in_flight == 0 && !self.is_busy() && self.port.mishaps.is_empty()
    }
}
