//! One host of the tree: its relays, and its links to the hosts below it.

mod binding;
mod line;
mod link;
mod program;
mod redirect;
mod relay;

pub use redirect::own_libraries;

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;
use std::{io, mem};

use self::binding::Binding;
use self::link::Link;
use super::channel::{ALL, Batch, Channel, HERE, HostId, Message};
use super::failure::Failure;
use super::order::{Block, Member, Order, Route};
use crate::cpus;
use crate::os::stream::{self, Watch};
use crate::os::{host, process};
use crate::record::Record;

struct Relay {
    channel: Channel,
    running: usize,
}

/// What a descriptor of a site stands for.
#[derive(Clone, Copy)]
pub enum Ready {
    Relay(u32),
    Link(HostId),
    Room,
}

pub struct Site {
    /// Learnt from the first order to start something.
    id: HostId,
    /// By their process ids.
    relays: BTreeMap<u32, Relay>,
    relay_of: HashMap<u32, u32>,
    /// By the hosts at their ends.
    links: BTreeMap<HostId, Link>,
    /// The link behind which each host below us lies.
    link_of: HashMap<HostId, HostId>,
    bindings: Vec<Binding>,
    reports: Batch,
    is_finishing: bool,
}

impl Site {
    /// # Safety
    /// The process has one thread for as long as the site lives, since it forks.
    pub unsafe fn new() -> Self {
        Self {
            id: HERE,
            relays: BTreeMap::new(),
            relay_of: HashMap::new(),
            links: BTreeMap::new(),
            link_of: HashMap::new(),
            bindings: Vec::new(),
            reports: Batch::default(),
            is_finishing: false,
        }
    }

    /// Whether it has been told to finish, and has nothing left to wait for or report.
    pub fn is_finished(&self) -> bool {
        self.is_finishing
            && self.relays.is_empty()
            && self.links.is_empty()
            && self.reports.is_empty()
    }

    /// Whether a host that we reach ourselves has yet to answer.
    pub fn is_connecting(&self) -> bool {
        self.links.values().any(|link| !link.is_greeted)
    }

    /// Carries out an order, or passes it on.
    pub fn deliver(&mut self, host: HostId, order: Message<'_>) {
        if host == ALL {
            self.deliver_here(order);
            return self.deliver_below(order);
        }
        if let Some(&link) = self.link_of.get(&host) {
            if let Message::Connect(new, _) = order {
                self.link_of.insert(new, link);
            }
            let channel = self.links.get_mut(&link).and_then(|link| link.channel.as_mut());
            return channel.into_iter().for_each(|channel| channel.send(host, order));
        }
        self.id = host;
        match order {
            Message::Connect(new, route) => self.connect(new, route),
            Message::Start(order) => {
                Order::from_bytes(order).iter().for_each(|order| self.start(order))
            }
            Message::Pmi(process, _) | Message::Note(process, ..) | Message::Input(process, _) => {
                let relay = self.relay_of.get(&process).and_then(|pid| self.relays.get_mut(pid));
                relay.into_iter().for_each(|relay| relay.channel.send(host, order));
            }
            _ => self.deliver_here(order),
        }
    }

    fn deliver_here(&mut self, order: Message<'_>) {
        self.is_finishing |= matches!(order, Message::Finish | Message::Dismiss);
        self.relays.values_mut().for_each(|relay| relay.channel.send(ALL, order));
    }

    /// Passes an order on to all other hosts.
    pub fn deliver_below(&mut self, order: Message<'_>) {
        let channels = self.links.values_mut().filter_map(|link| link.channel.as_mut());
        channels.for_each(|channel| channel.send(ALL, order));
    }

    fn connect(&mut self, new: HostId, route: &[u8]) {
        self.link_of.insert(new, new);
        match Route::from_bytes(route).ok_or("no route".into()).and_then(|route| Link::open(&route))
        {
            Ok(link) => drop(self.links.insert(new, link)),
            Err(cause) => {
                self.reports.push(new, Message::Lost(format!("not reached: {cause}").as_bytes()))
            }
        }
    }

    fn start(&mut self, order: &Order) {
        let mut handed_over = 0;
        if let Err(failure) = self.try_to_start(order, &mut handed_over) {
            for rank in order.parts.iter().flat_map(|part| &part.ranks).skip(handed_over) {
                let (process, cause) = (order.common.first + rank, failure.cause().as_bytes());
                self.reports.push(self.id, Message::NotStarted(process, failure.status, cause));
            }
        }
    }

    fn try_to_start(&mut self, order: &Order, handed_over: &mut usize) -> Result<(), Failure> {
        let found = order.parts.iter().map(program::find).collect::<Result<Vec<_>, _>>()?;
        let (binding, local_size) = self.bind(order)?;
        // Relays start their ranks side by side, and with about √n of them no process has many
        // descriptors.
        let fitting = (host::descriptor_limit().saturating_sub(24) / 3).max(1) as usize;
        let capacity = (2 * (self.relay_of.len() + local_size).isqrt()).max(16).min(fitting);
        for (part, found) in order.parts.iter().zip(found) {
            let mut ranks = &part.ranks[..];
            while !ranks.is_empty() {
                let id = self.id;
                let (pid, relay) = self.relay_with_room(capacity)?;
                let taken;
                (taken, ranks) = ranks.split_at(ranks.len().min(capacity - relay.running));
                let member = |(local_rank, &rank): (u32, _)| {
                    let cpus = binding.cpus(local_rank).unwrap_or_default();
                    Member { rank, local_rank, cpus: cpus.iter().map(|&cpu| cpu as u32).collect() }
                };
                let block = Block {
                    common: order.common.clone(),
                    path: found.path.clone(),
                    command: part.command.clone(),
                    environment: found.environment.clone(),
                    directory: found.directory.clone(),
                    is_remote: id != HERE,
                    local_size: local_size as u32,
                    members: (*handed_over as u32..).zip(taken).map(member).collect(),
                };
                relay.running += taken.len();
                relay.channel.send(id, Message::Start(&block.to_bytes()));
                relay.channel.flush();
                self.relay_of.extend(taken.iter().map(|rank| (order.common.first + rank, pid)));
                *handed_over += taken.len();
            }
        }
        self.bindings.extend(order.common.bind_to.map(|_| binding));
        Ok(())
    }

    /// Also gives the number of ranks.
    fn bind(&mut self, order: &Order) -> Result<(Binding, usize), Failure> {
        let ranks =
            order.parts.iter().flat_map(|part| part.ranks.iter().map(move |rank| (rank, part)));
        let widths: Vec<_> = ranks.clone().map(|(_, part)| part.width as usize).collect();
        let allowed = cpus::inherited()?;
        let binding = Binding::new(order.common.bind_to, &allowed, &widths)
            .map_err(|cause| Failure::new(1, format!("cannot find out how to bind: {cause}")))?;
        for (index, (rank, _)) in (0..).zip(ranks).filter(|_| order.common.report_bindings) {
            let line =
                format!("rank {rank} may use CPUs {:?}", binding.cpus(index).unwrap_or(&allowed));
            self.reports.push(self.id, Message::Notice(line.as_bytes()));
        }
        Ok((binding, widths.len()))
    }

    fn relay_with_room(&mut self, capacity: usize) -> io::Result<(u32, &mut Relay)> {
        let roomy = self.relays.iter().find(|(_, relay)| relay.running < capacity);
        let pid = match roomy.map(|(&pid, _)| pid) {
            Some(pid) => pid,
            None => self.fork_relay()?,
        };
        Ok((pid, self.relays.get_mut(&pid).ok_or(io::ErrorKind::NotFound)?))
    }

    fn fork_relay(&mut self) -> io::Result<u32> {
        let (ours, theirs) = stream::socket_pair()?;
        let (mut ours, theirs) = (Some(Channel::new(ours, None)?), Channel::new(theirs, None)?);
        // Every channel must close when the process that holds it dies.
        let shed = || drop((ours.take(), mem::take(&mut self.relays), mem::take(&mut self.links)));
        // SAFETY: whoever made the site has promised one thread.
        let pid = unsafe { process::branch(shed, move || relay::run(theirs).is_ok()) }?;
        self.relays.extend(ours.map(|channel| (pid, Relay { channel, running: 0 })));
        Ok(pid)
    }

    /// Has `watch` wake when orders can get on and, if we are to `listen`, when there are reports.
    pub fn watch<'a, T: Copy>(
        &'a self,
        watch: &mut Watch<'a, T>,
        listen: bool,
        token: fn(Ready) -> T,
    ) {
        for (&pid, relay) in &self.relays {
            relay.channel.watch_room(watch, token(Ready::Room));
            if listen {
                relay.channel.watch_input(watch, token(Ready::Relay(pid)));
            }
        }
        for (&host, link) in &self.links {
            link.watch(watch, listen, token(Ready::Link(host)), token(Ready::Room));
        }
    }

    /// When [`advance`](Self::advance) or [`take_reports`](Self::take_reports) next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        let now = (!self.reports.is_empty()).then(Instant::now);
        self.links.values().filter_map(|link| link.deadline).chain(now).min()
    }

    pub fn on_ready(&mut self, ready: Ready) {
        match ready {
            Ready::Relay(pid) => self.on_relay(pid),
            Ready::Link(host) => {
                let batch = self.links.get_mut(&host).map(Link::receive).unwrap_or_default();
                let reports = batch.messages().filter(|(_, it)| !matches!(it, Message::Beat(_)));
                reports.for_each(|(host, report)| self.reports.push(host, report));
            }
            Ready::Room => {}
        }
    }

    fn on_relay(&mut self, pid: u32) {
        let Some(relay) = self.relays.get_mut(&pid) else { return };
        let Some(batch) = relay.channel.receive() else {
            if self.relays.remove(&pid).is_some_and(|relay| relay.running > 0) {
                let orphans = self.relay_of.extract_if(|_, relay| *relay == pid);
                orphans.for_each(|(process, _)| {
                    self.reports.push(self.id, Message::Vanished(process))
                });
            }
            return process::wait_for(pid);
        };
        for (_, report) in batch.messages() {
            if let Message::Ended(process, _) | Message::NotStarted(process, ..) = report {
                self.relay_of.remove(&process);
                relay.running -= 1;
            }
            self.reports.push(self.id, report);
        }
    }

    /// Sends what can be sent, and closes the links that are over or no longer wanted.
    pub fn advance(&mut self) {
        self.relays.values_mut().for_each(|relay| relay.channel.flush());
        self.links.values_mut().for_each(Link::flush);
        let (now, is_finishing) = (Instant::now(), self.is_finishing);
        self.links.values_mut().for_each(|link| link.expect_beat(now));
        self.close_links(|link| link.is_over(now) || is_finishing && !link.is_greeted);
    }

    /// To be called when nobody has been listening to the hosts below.
    pub fn excuse_silence(&mut self) {
        self.links.values_mut().for_each(|link| link.missed_beats = 0);
    }

    /// Stops waiting for other hosts. Their agents end the ranks when they notice.
    pub fn cut_links(&mut self) {
        self.close_links(|_| true);
    }

    fn close_links(&mut self, chosen: impl Fn(&Link) -> bool) {
        for (host, link) in self.links.extract_if(.., |_, link| chosen(link)) {
            self.reports.push(host, Message::Lost(link.close().as_bytes()));
        }
    }

    /// Ends everything below us by force, and waits for the processes of this host to be gone.
    pub fn abandon(mut self) {
        let relays: Vec<_> = mem::take(&mut self.relays).into_keys().collect();
        self.cut_links();
        relays.into_iter().for_each(process::wait_for);
    }

    pub fn take_reports(&mut self) -> Batch {
        mem::take(&mut self.reports)
    }
}
