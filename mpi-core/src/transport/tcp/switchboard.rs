//! Making and answering calls, until each has been proved or has failed.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::handshake::{Handshake, Step, verdict};
use super::watcher::{LISTENER, News, Shared};
use crate::os::{self, Interest};
use crate::transport::contact::Identity;
use crate::transport::key::{Key, nonce};

/// How long a call may take in all, and a caller to prove itself.
const PATIENCE: Duration = Duration::from_secs(20);
/// How long one address gets before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(300);

/// A request for a connection.
pub struct Call {
    pub peer: Identity,
    pub key: Key,
    /// Best first.
    pub addresses: VecDeque<SocketAddr>,
}

struct Dialing {
    call: Call,
    attempts: usize,
    next_attempt: Instant,
    deadline: Instant,
    /// The peer has said that its own call is the one to use.
    is_declined: bool,
    failures: Vec<String>,
}

/// A stream whose handshake has not ended.
struct Greeting {
    stream: TcpStream,
    handshake: Handshake,
    /// Whom this side calls, and where.
    callee: Option<(Identity, SocketAddr)>,
    /// What a caller sends once it is connected.
    opening: Vec<u8>,
    received: Vec<u8>,
    deadline: Instant,
}

pub struct Switchboard {
    own: Identity,
    listener: TcpListener,
    shared: Arc<Shared>,
    dialing: HashMap<Identity, Dialing>,
    /// By token, so oldest first.
    greetings: BTreeMap<u64, Greeting>,
    last_token: u64,
}

impl Switchboard {
    pub fn new(own: Identity, listener: TcpListener, shared: Arc<Shared>) -> Self {
        Self {
            own,
            listener,
            shared,
            dialing: HashMap::new(),
            greetings: BTreeMap::new(),
            last_token: LISTENER,
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let due = |dialing: &Dialing| {
            if dialing.call.addresses.is_empty() { dialing.deadline } else { dialing.next_attempt }
        };
        self.dialing
            .values()
            .map(due)
            .chain(self.greetings.values().next().map(|greeting| greeting.deadline))
            .min()
    }

    /// Takes new calls, and does what time has made due.
    pub fn attend(&mut self, calls: Vec<Call>) {
        let now = Instant::now();
        for call in calls {
            if !self.is_connected(call.peer) {
                let deadline = now + PATIENCE;
                let dialing = Dialing {
                    call,
                    attempts: 0,
                    next_attempt: now,
                    deadline,
                    is_declined: false,
                    failures: Vec::new(),
                };
                self.dialing.entry(dialing.call.peer).or_insert(dialing);
            }
        }
        while let Some((&token, _)) =
            self.greetings.first_key_value().filter(|(_, greeting)| greeting.deadline <= now)
        {
            self.hang_up(token, "no answer");
        }
        for peer in self.dialing.keys().copied().collect::<Vec<_>>() {
            self.pursue(peer, now);
        }
    }

    fn is_connected(&self, peer: Identity) -> bool {
        self.shared.mailbox().link(peer).stream.get().is_some()
    }

    fn pursue(&mut self, peer: Identity, now: Instant) {
        let mut dialing = self.dialing.remove(&peer).expect("it is being called");
        while (dialing.attempts == 0 || dialing.next_attempt <= now)
            && let Some(address) = dialing.call.addresses.pop_front()
        {
            match self.attempt(&dialing, address) {
                Ok(()) => {
                    (dialing.attempts, dialing.next_attempt) =
                        (dialing.attempts + 1, now + HEAD_START)
                }
                Err(cause) => dialing.failures.push(format!("{address}: {cause}")),
            }
        }
        if dialing.deadline > now && (dialing.attempts > 0 || dialing.is_declined) {
            self.dialing.insert(peer, dialing);
        } else if dialing.failures.is_empty() {
            self.shared.report(News::Unreachable(peer, "no address of it answers".into()));
        } else {
            self.shared.report(News::Unreachable(peer, dialing.failures.join("; ")));
        }
    }

    fn attempt(
        &mut self,
        Dialing { call, deadline, .. }: &Dialing,
        address: SocketAddr,
    ) -> io::Result<()> {
        let (handshake, opening) = Handshake::call(self.own, call.peer, call.key, nonce()?);
        let stream = self.with_room(|_| os::start_connecting(address))?;
        let callee = Some((call.peer, address));
        self.greet(Greeting {
            stream,
            handshake,
            callee,
            opening,
            received: Vec::new(),
            deadline: *deadline,
        })
    }

    /// Callers that have proved nothing must not take the descriptors that the job needs.
    fn with_room(
        &mut self,
        open: impl Fn(&Self) -> io::Result<TcpStream>,
    ) -> io::Result<TcpStream> {
        loop {
            let outcome = open(self);
            let is_silent = |greeting: &Greeting| {
                greeting.callee.is_none() && !greeting.handshake.is_under_way()
            };
            match self.greetings.iter().find(|(_, greeting)| is_silent(greeting)) {
                Some((&token, _))
                    if outcome
                        .as_ref()
                        .is_err_and(|error| error.kind() == ErrorKind::QuotaExceeded) =>
                {
                    self.hang_up(token, "")
                }
                _ => return outcome,
            }
        }
    }

    fn greet(&mut self, greeting: Greeting) -> io::Result<()> {
        self.last_token += 1;
        let interest =
            if greeting.opening.is_empty() { Interest::Readable } else { Interest::Writable };
        self.shared.poller.add(&greeting.stream, self.last_token, interest)?;
        self.greetings.insert(self.last_token, greeting);
        Ok(())
    }

    fn answer(&mut self) -> io::Result<()> {
        let stream = self.with_room(|this| os::accept(&this.listener))?;
        let (handshake, deadline) =
            (Handshake::answer(self.own, nonce()?), Instant::now() + PATIENCE);
        self.greet(Greeting {
            stream,
            handshake,
            callee: None,
            opening: Vec::new(),
            received: Vec::new(),
            deadline,
        })
    }

    pub fn on_ready(&mut self, token: u64) {
        if token == LISTENER {
            // Any other error belongs to the one connection.
            if let Some(error) =
                self.answer().err().filter(|error| error.kind() == ErrorKind::QuotaExceeded)
            {
                self.shared.poller.remove(&self.listener);
                self.shared.report(News::Failed(error));
            }
            return;
        }
        match self.advance(token) {
            Ok(None) => {}
            Ok(Some(step)) => self.conclude(token, step),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => self.hang_up(token, &error.to_string()),
        }
    }

    /// Gives the handshake's last step, once it has come to that.
    fn advance(&mut self, token: u64) -> io::Result<Option<Step>> {
        let Some(greeting) = self.greetings.get_mut(&token) else { return Ok(None) };
        if !greeting.opening.is_empty() {
            os::send(&greeting.stream, [&greeting.opening, &[]])?;
            greeting.opening.clear();
            self.shared.poller.change(&greeting.stream, token, Interest::Readable)?;
        }
        loop {
            let mut room = vec![0; greeting.handshake.wanted() - greeting.received.len()];
            match os::receive(&greeting.stream, &mut room)? {
                0 => return Err(io::Error::other("what listens there hung up")),
                len => greeting.received.extend(&room[..len]),
            }
            if greeting.received.len() == greeting.handshake.wanted() {
                let keys = self.shared.mailbox().keys.clone();
                match greeting.handshake.step(&std::mem::take(&mut greeting.received), &keys) {
                    Step::Reply(reply) if reply.is_empty() => {}
                    // A new socket has room for these few bytes.
                    Step::Reply(reply) => _ = os::send(&greeting.stream, [&reply, &[]])?,
                    last => return Ok(Some(last)),
                }
            }
        }
    }

    fn conclude(&mut self, token: u64, step: Step) {
        let Greeting { stream, callee, .. } = &self.greetings[&token];
        match (step, *callee) {
            (Step::Proved(caller), _) => {
                // If both call at once, the lower one's call is kept.
                let is_taken = !(self.is_connected(caller)
                    || (self.own < caller && self.dialing.contains_key(&caller)));
                if os::send(stream, [&verdict(is_taken), &[]]).is_ok() && is_taken {
                    return self.establish(token, caller);
                }
            }
            (Step::Verdict(true), Some((callee, _))) => return self.establish(token, callee),
            (Step::Verdict(false), Some((callee, _))) => {
                if let Some(dialing) = self.dialing.get_mut(&callee) {
                    dialing.is_declined = true;
                    dialing.call.addresses.clear();
                }
            }
            (Step::Refuse(reply, cause), _) => {
                let _ = os::send(stream, [&reply, &[]]);
                return self.hang_up(token, &cause);
            }
            _ => {}
        }
        self.hang_up(token, "it meant to call back, but did not");
    }

    fn take(&mut self, token: u64) -> Greeting {
        let greeting = self.greetings.remove(&token).expect("it is being greeted");
        self.shared.poller.remove(&greeting.stream);
        greeting
    }

    fn hang_up(&mut self, token: u64, cause: &str) {
        if let Some((callee, address)) = self.take(token).callee
            && let Some(dialing) = self.dialing.get_mut(&callee)
        {
            dialing.attempts -= 1;
            dialing.failures.push(format!("{address}: {cause}"));
        }
    }

    fn establish(&mut self, token: u64, peer: Identity) {
        let Greeting { stream, .. } = self.take(token);
        self.dialing.remove(&peer);
        let rivals = self
            .greetings
            .iter()
            .filter(|(_, greeting)| greeting.callee.is_some_and(|(callee, _)| callee == peer));
        for rival in rivals.map(|(&token, _)| token).collect::<Vec<_>>() {
            self.take(rival);
        }
        let link = self.shared.mailbox().link(peer);
        if link.stream.set(stream).is_ok() {
            self.shared.report(News::Connected(link));
        }
    }
}
