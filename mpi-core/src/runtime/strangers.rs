//! Meeting the processes of other jobs.
//!
//! A card tells where a process is, and its job's secret under a seal. The first cards between two
//! jobs are sealed with the key of an invitation; later ones with a secret that both sides know.

use bytemuck::{Pod, Zeroable};
use mpi_shm::Offer;

use super::Runtime;
use super::settings::{Settings, Transport};
use crate::error::other;
use crate::transport::{Card, Contact, Identity, Key, Process, Route, from_text, to_text};
use crate::{Error, ErrorClass, Result};

/// The length of every card.
pub const CARD_BYTES: usize = size_of::<Card>();

/// Makes a card readable for the two sides of an invitation.
#[derive(Clone, Copy)]
pub struct Seal(Key);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Terms {
    contact: Contact,
    key: Key,
}

/// Lets whoever has its text send to this process, until it is dropped.
pub struct Invitation(Terms);

impl Invitation {
    /// One word, which is as much a secret as a password.
    pub fn text(&self) -> String {
        to_text(&self.0)
    }

    pub fn seal(&self) -> Seal {
        Seal(self.0.key)
    }
}

impl Drop for Invitation {
    fn drop(&mut self) {
        let transports = &mut Runtime::get().engine().transports;
        transports.directory.remove_seal(self.0.key);
        transports.network().inspect(|network| network.admit(self.0.key, false));
    }
}

impl Runtime {
    /// Names a process in the same way in every job.
    pub fn identity(&self, process: Process) -> Identity {
        self.engine().transports.directory.identity(process)
    }

    /// With `listens` it opens this process's port first, for holders that may be on other hosts.
    pub fn own_card(&self, listens: bool, seal: Option<&Seal>) -> Result<Vec<u8>> {
        if listens {
            self.engine().transports.listen().map_err(other)?;
        }
        self.card(self.process, seal)
    }

    /// The card of a process that this one has met. With no seal, whoever has met this one can read it.
    pub fn card(&self, process: Process, seal: Option<&Seal>) -> Result<Vec<u8>> {
        let card = self.engine().transports.directory.card(process, seal.map(|seal| seal.0));
        Ok(bytemuck::bytes_of(&card.map_err(other)?).to_vec())
    }

    /// The number of a card's process. No link is made until it is used.
    pub fn meet(&self, card: &[u8]) -> Result<Process> {
        let card = bytemuck::try_pod_read_unaligned(card)
            .map_err(|_| other("a card has the wrong length"))?;
        let transports = &mut self.engine().transports;
        let process = transports.directory.meet(&card).map_err(other)?;
        if let Some(connection) =
            transports.network().and_then(|network| network.connection(process))
        {
            connection.is_expendable = false;
        }
        Ok(process)
    }

    /// `listens` is as for [`own_card`](Self::own_card).
    pub fn invite(&self, listens: bool) -> Result<Invitation> {
        let key = Key::random().map_err(other)?;
        let transports = &mut self.engine().transports;
        if listens {
            transports.listen().map_err(other)?;
        }
        transports.network().inspect(|network| network.admit(key, true));
        transports.directory.add_seal(key);
        Ok(Invitation(Terms { contact: transports.directory.own, key }))
    }

    /// The process that wrote an invitation's text, and the seal for the cards that go to it.
    pub fn accept_invitation(&self, text: &str) -> Result<(Process, Seal)> {
        let Terms { contact, key } = from_text(text).map_err(|cause| {
            Error::new(ErrorClass::Port, format_args!("the port name is not valid: {cause}"))
        })?;
        Ok((self.engine().transports.directory.note_inviter(contact, key), Seal(key)))
    }

    /// Starts to link to a process that may be gone. If there was no link, a failure is no error
    /// until the process is met; [`has_link`](Self::has_link) shows it.
    pub fn try_to_link(&self, process: Process) -> Result<()> {
        let is_new = !self.has_link(process) && process >= self.processes;
        self.engine().transports.connect(process).map_err(other)?;
        if is_new {
            self.part_from(process);
        }
        Ok(())
    }

    /// Whether a link to a process exists or is being made.
    pub fn has_link(&self, process: Process) -> bool {
        let mut engine = self.engine();
        !engine.is_dead(process)
            && (engine.transports.route(process) != Route::Tcp
                || engine.transports.network().is_some_and(|it| it.connection(process).is_some()))
    }

    /// Whether ranks that are spawned on this host will share its memory.
    pub fn shares_with_children(&self) -> Result<bool> {
        Ok(!matches!(Settings::from_env()?.transport, Transport::Tcp | Transport::Verbs))
    }

    /// Lets ranks that are spawned meanwhile join this host's segment.
    pub fn offer_segment(&self) -> Result<Offer> {
        self.segment.offer().map_err(other)
    }

    /// Makes the death of a process no error here, until it is met again.
    pub fn part_from(&self, process: Process) {
        if let Some(connection) =
            self.engine().transports.network().and_then(|network| network.connection(process))
        {
            connection.is_expendable = true;
        }
    }
}
