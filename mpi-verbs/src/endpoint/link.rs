//! The connection with one peer, and the account of its send queue.
//!
//! A place in the queue is free only once a completion has been polled for it or for a later one,
//! so every few requests are signalled, and all are counted here.

use std::collections::VecDeque;

use super::calls::Call;
use super::incoming::Arrival;
use super::memory::{Chunk, Pin};
use super::port::{CHAIN, Port};
use super::rings::Lane;
use super::transfers::Transfers;
use super::wire::{Grant, Room};
use super::{Mishap, Peer};
use crate::device::{Address, Completion, Path, Queue, Work, flag};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    /// The peer's queue pair is not known to be ready.
    #[default]
    Closed,
    Open,
    /// It never opened, and never will.
    Shunned,
    /// The peer has said farewell.
    Left,
    Lost,
}

/// What a request keeps until it has completed.
#[derive(Default)]
pub struct Hold {
    pub chunk: Option<Chunk>,
    pub pin: Option<Pin>,
    /// Where the chunk's bytes go, and how many, after a read.
    pub copy: Option<(*mut u8, usize)>,
    /// Whether the pin was made for this request alone.
    pub is_own_pin: bool,
    pub is_read: bool,
    pub ends_transfer: bool,
}

#[derive(Default)]
pub struct Link {
    pub peer: Peer,
    pub address: Address,
    pub stage: Stage,
    pub call: Option<Call>,
    pub queue: Option<Queue>,
    pub path: Option<Path>,
    pub longest_message: usize,

    /// One for each request in the queue, and the number of the first.
    pub holds: VecDeque<Hold>,
    retired: u32,
    /// How many at the end of the queue will make no completion.
    unsignalled: usize,

    pub sent: u32,
    /// What the peer has room for.
    pub room: Room,
    pub lane: Option<Lane>,
    /// Bundles that wait for room, without their stamps.
    pub outbox: VecDeque<Vec<u8>>,
    pub notices: VecDeque<(u8, Option<Grant>)>,
    pub wants_farewell: bool,
    /// The farewell has been posted. The peer stops its queue pair on it, so whatever followed would
    /// hold up the close until the adapter gave up.
    pub is_mute: bool,
    pub transfers: Transfers,

    pub expected: u32,
    pub arrivals: VecDeque<Arrival>,
    /// What the peer has yet to be told is free.
    pub freed: Room,
    /// The ring that it writes into.
    pub ring: Option<usize>,
    /// The bundles that a ring would have served, since it last asked for one.
    pub heat: u32,

    /// Whether the peer has shown itself alive since it was last due to be probed.
    pub is_lively: bool,
    /// Whether its loss would be no mishap.
    pub is_expendable: bool,
    pub is_ready: bool,
    pub is_in_backlog: bool,
}

// SAFETY: its pointers lead to the endpoint's memory, or to buffers that it has been lent.
unsafe impl Send for Link {}

impl Link {
    #[inline]
    pub fn can_post(&self, port: &Port) -> bool {
        self.stage == Stage::Open
            && !self.is_mute
            && self.holds.len() < port.limits.depth as usize
            && port.in_flight < port.budget()
    }

    /// The longest request that is copied as it is posted.
    #[inline]
    pub fn inline(&self) -> usize {
        self.queue.map_or(0, |queue| queue.inline as usize).min(super::wire::SLOT)
    }

    /// Adds a request to the chain, for which [`can_post`](Self::can_post) has found room.
    #[inline]
    pub fn push(&mut self, port: &mut Port, mut work: Work, hold: Hold) {
        work.id = u64::from(self.peer) << 32
            | u64::from(self.retired.wrapping_add(self.holds.len() as u32));
        // Idle links must not sit on what others need: buffers, or places in the budget.
        if hold.chunk.is_some()
            || hold.pin.is_some()
            || self.unsignalled + 1 >= port.limits.depth as usize / 4
            || port.unsignalled >= port.budget() / 2
        {
            work.flags |= flag::SIGNALLED;
        }
        if work.flags & flag::SIGNALLED != 0 {
            port.unsignalled -= std::mem::take(&mut self.unsignalled);
        } else {
            (self.unsignalled, port.unsignalled) = (self.unsignalled + 1, port.unsignalled + 1);
        }
        port.in_flight += 1;
        self.holds.push_back(hold);
        port.chain.push(work);
        if port.chain.len() == CHAIN {
            self.post(port);
        }
    }

    /// Hands the chain to the device.
    #[inline]
    pub fn post(&mut self, port: &mut Port) {
        let Some(queue) = self.queue.filter(|_| !port.chain.is_empty()) else { return };
        // SAFETY: each request's hold keeps its bytes, unless they are inline and in the scratch.
        let status = unsafe { port.device.post(queue.handle, port.chain[..].into()) };
        port.chain.clear();
        if let Err(cause) = status.check() {
            self.fail(port, &format!("cannot post to its queue pair: {cause}"));
        }
    }

    #[inline]
    pub fn on_sent(&mut self, port: &mut Port, completion: &Completion) {
        if self.stage != Stage::Open {
            return;
        }
        if completion.status != 0 {
            return self.fail(port, &describe(completion.status));
        }
        let count = (completion.id as u32).wrapping_sub(self.retired) + 1;
        self.retired = self.retired.wrapping_add(count);
        for _ in 0..count {
            let hold = self.holds.pop_front().expect("it was posted");
            self.transfers.retire(port, &hold);
            if hold.ends_transfer {
                self.announce(port);
            }
            hold.release(port);
        }
        self.is_lively = true;
        // Whoever is about to leave waits for these.
        port.news += u64::from(self.is_expendable);
        port.note_room();
    }

    /// Lists it for the caller.
    #[inline]
    pub fn announce(&mut self, port: &mut Port) {
        port.news += 1;
        if !std::mem::replace(&mut self.is_ready, true) {
            port.ready.push(self.peer);
        }
    }

    #[cold]
    pub fn fail(&mut self, port: &mut Port, cause: &str) {
        if self.stage == Stage::Open && !self.is_expendable {
            let port_state = if port.is_down { ", and this host's port is down" } else { "" };
            port.mishaps.push(Mishap::Lost(self.peer, format!("{cause}{port_state}")));
        }
        self.end(port, Stage::Lost);
    }

    /// Stops the queue pair, and frees all but the packets that have arrived.
    #[cold]
    pub fn end(&mut self, port: &mut Port, stage: Stage) {
        if matches!(self.stage, Stage::Left | Stage::Lost) {
            return;
        }
        self.queue.inspect(|queue| port.device.stop_queue(queue.handle));
        (self.stage, self.call, self.lane, self.wants_farewell) = (stage, None, None, false);
        port.calls.remove(&self.peer);
        port.unsignalled -= std::mem::take(&mut self.unsignalled);
        self.holds.drain(..).for_each(|hold| hold.release(port));
        self.transfers.abandon();
        self.notices.clear();
        if stage != Stage::Shunned {
            self.outbox.clear();
        }
        self.on_return(port);
        port.news += 1;
    }
}

impl Hold {
    #[inline]
    fn release(self, port: &mut Port) {
        port.in_flight -= 1;
        self.chunk.into_iter().for_each(|chunk| port.pools.give(chunk));
        self.pin.into_iter().for_each(|pin| port.unpin(pin));
    }
}

/// An `ibv_wc_status`.
pub fn describe(status: u32) -> String {
    let meaning = match status {
        1 | 9 => "a request had a wrong length or form",
        4 => "the adapter was refused this process's memory",
        5 => "the queue pair was stopped",
        10 => "the adapter was refused the peer's memory",
        11 => "the peer's adapter failed",
        12 => "it does not answer: it has died, or the link is down",
        _ => "the adapter reports a fault",
    };
    format!("{meaning} (verbs status {status})")
}
