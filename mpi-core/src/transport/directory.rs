//! Every process that this one knows: who it is, where, and by which route.
//!
//! This is the one locality map. Two processes are on one host exactly if they share a segment.

use std::collections::BTreeMap;
use std::io;

use super::contact::{Card, Contact, Identity};
use super::key::Key;
use super::{Process, Route};

/// Fetches the contact of a rank of this job from the launcher.
pub type Lookup = fn(u32) -> io::Result<Contact>;

/// What start-up has found out about this job.
pub struct Roll {
    pub own: Contact,
    pub secret: Key,
    /// For each rank, its segment and its number there.
    pub places: Vec<(u64, u32)>,
    pub lookup: Lookup,
}

const NOBODY: Process = Process::MAX;

pub struct Directory {
    pub own: Contact,
    routes: Vec<Route>,
    hosts: Vec<u32>,
    /// The host number of each segment.
    segments: BTreeMap<u64, u32>,
    /// The process that has each number in this one's segment.
    members: Vec<Process>,
    job_size: u32,
    /// Processes of other jobs, which are numbered after this job's, and the reverse.
    strangers: Vec<Identity>,
    stranger_numbers: BTreeMap<Identity, Process>,
    contacts: BTreeMap<Process, Contact>,
    secrets: BTreeMap<u64, Key>,
    /// The invitations of processes whose secret is not known yet.
    invitations: BTreeMap<Process, Key>,
    /// What cards can be unsealed with, by id.
    seals: BTreeMap<u64, Key>,
    lookup: Lookup,
}

impl Directory {
    pub fn new(Roll { own, secret, places, lookup }: Roll) -> Self {
        let mut directory = Self {
            own,
            routes: vec![Route::Tcp; places.len()],
            hosts: vec![0; places.len()],
            segments: BTreeMap::new(),
            members: Vec::new(),
            job_size: places.len() as u32,
            strangers: Vec::new(),
            stranger_numbers: BTreeMap::new(),
            contacts: BTreeMap::new(),
            secrets: BTreeMap::from([(own.identity().job, secret)]),
            invitations: BTreeMap::new(),
            seals: BTreeMap::new(),
            lookup,
        };
        for (rank, (segment, member)) in (0..).zip(places) {
            directory.place(rank, segment, member);
        }
        directory
    }

    fn place(&mut self, process: Process, segment: u64, member: u32) {
        let next = self.segments.len() as u32;
        self.hosts[process as usize] = *self.segments.entry(segment).or_insert(next);
        if segment == self.own.segment {
            self.routes[process as usize] =
                if member == self.own.member { Route::Own } else { Route::Shm(member) };
            self.members.resize(self.members.len().max(member as usize + 1), NOBODY);
            self.members[member as usize] = process;
        }
    }

    /// Corrects the hosts of this job's ranks from what each has published.
    pub fn ask_every_rank(&mut self) -> io::Result<()> {
        for rank in 0..self.job_size {
            let Contact { segment, member, .. } = self.contact(rank)?;
            self.place(rank, segment, member);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn route(&self, process: Process) -> Route {
        self.routes[process as usize]
    }

    /// Sets which of the networks reaches a process on another host.
    #[inline]
    pub fn reroute(&mut self, process: Process, route: Route) {
        self.routes[process as usize] = route;
    }

    pub fn host_of(&self, process: Process) -> u32 {
        self.hosts[process as usize]
    }

    pub fn identity(&self, process: Process) -> Identity {
        match process.checked_sub(self.job_size) {
            None => Identity { rank: process, ..self.own.identity() },
            Some(stranger) => self.strangers[stranger as usize],
        }
    }

    /// A process's number, which a stranger gets now.
    pub fn number(&mut self, identity: Identity) -> Process {
        if identity.job == self.own.identity().job && identity.rank < self.job_size {
            return identity.rank;
        }
        *self.stranger_numbers.entry(identity).or_insert_with(|| {
            self.strangers.push(identity);
            self.routes.push(Route::Tcp);
            self.hosts.push(u32::MAX);
            self.routes.len() as Process - 1
        })
    }

    #[inline(always)]
    pub fn member(&self, member: usize) -> Option<Process> {
        self.members.get(member).copied().filter(|&process| process != NOBODY)
    }

    /// Numbers a member of this segment that wrote before it was introduced.
    pub fn admit_member(&mut self, identity: Identity, member: usize) -> Process {
        let process = self.number(identity);
        self.place(process, self.own.segment, member as u32);
        process
    }

    pub fn contact(&mut self, process: Process) -> io::Result<Contact> {
        if self.route(process) == Route::Own {
            return Ok(self.own);
        }
        if let Some(&contact) = self.contacts.get(&process) {
            return Ok(contact);
        }
        if process >= self.job_size {
            return Err(io::Error::other("a process of another job has not been introduced"));
        }
        let contact = (self.lookup)(process)?;
        self.contacts.insert(process, contact);
        Ok(contact)
    }

    /// A process as an error names it.
    pub fn describe(&mut self, process: Process) -> String {
        let job = if process < self.job_size { "" } else { " (of another job)" };
        match self.contact(process) {
            Ok(contact) => format!("{contact}{job}"),
            Err(_) => format!("rank {}{job}", self.identity(process).rank),
        }
    }

    pub fn own_secret(&self) -> Key {
        self.secrets[&self.own.identity().job]
    }

    /// Whether the secret of a process's job is known.
    pub fn has_met(&self, process: Process) -> bool {
        self.secrets.contains_key(&self.identity(process).job)
    }

    /// What a process will accept as proof.
    pub fn key_for(&self, process: Process) -> io::Result<Key> {
        let key = self
            .secrets
            .get(&self.identity(process).job)
            .or_else(|| self.invitations.get(&process));
        key.copied().ok_or_else(|| io::Error::other("the secret of another job is not known"))
    }

    fn note(&mut self, contact: Contact) -> Process {
        let process = self.number(contact.identity());
        self.place(process, contact.segment, contact.member);
        let known = self.contacts.entry(process).or_insert(contact);
        // A card that was made before its process began to listen must not hide a later one.
        if contact.port != 0 {
            *known = contact;
        }
        process
    }

    pub fn add_seal(&mut self, key: Key) {
        self.seals.insert(key.id(), key);
    }

    pub fn remove_seal(&mut self, key: Key) {
        self.seals.remove(&key.id());
    }

    pub fn note_inviter(&mut self, contact: Contact, key: Key) -> Process {
        let process = self.note(contact);
        self.invitations.insert(process, key);
        self.add_seal(key);
        process
    }

    pub fn card(&mut self, process: Process, seal: Option<Key>) -> io::Result<Card> {
        let (contact, seal) = (self.contact(process)?, seal.unwrap_or_else(|| self.own_secret()));
        let secret = self.secrets.get(&contact.identity().job);
        let secret =
            *secret.ok_or_else(|| io::Error::other("the secret of another job is not known"))?;
        let nonce = super::key::nonce()?;
        Ok(Card {
            contact,
            sealed_with: seal.id(),
            nonce,
            masked_secret: seal.mask(secret, &nonce),
        })
    }

    pub fn meet(&mut self, card: &Card) -> io::Result<Process> {
        let job = card.contact.identity().job;
        if !self.secrets.contains_key(&job) {
            self.add_seal(self.own_secret());
            let seal = self.seals.get(&card.sealed_with);
            let seal =
                seal.ok_or_else(|| io::Error::other("a card is sealed with an unknown key"))?;
            let secret = seal.mask(card.masked_secret, &card.nonce);
            self.secrets.insert(job, secret);
            self.add_seal(secret);
        }
        Ok(self.note(card.contact))
    }
}
