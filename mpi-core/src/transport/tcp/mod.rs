//! Packets over TCP. The engine reads and writes the sockets itself, and never blocks on them.

mod connection;
pub mod frames;
pub mod handshake;
mod interfaces;
mod link;
mod switchboard;
mod watcher;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use mpi_shm::{Doorbell, Header, Space};

pub use interfaces::{Choices, Interfaces};

use super::contact::Contact;
use super::directory::Directory;
use super::key::Key;
use super::{Hook, Process};
use crate::os::{self, Interest};
use connection::{Connection, End};
use frames::Form;
use link::{Link, Output};
use switchboard::Call;
use watcher::{News, Shared};

/// A burst is written once this much has gathered, and nothing is added beyond four times as much.
const BATCH: usize = 64 << 10;
/// Each look reads the connection that spoke last; every so many also ask about all others.
const LOOKS_PER_SURVEY: u64 = 4;

pub struct Network {
    shared: Arc<Shared>,
    interfaces: Interfaces,
    connections: Vec<Option<Box<Connection>>>,
    open: usize,
    /// The peers that may have packets, and those that have bytes to write.
    pub ready: Vec<Process>,
    unflushed: Vec<Process>,
    latest: Option<Process>,
    looks: u64,
}

impl Network {
    /// Starts to listen, and adds the port and addresses to `own`.
    pub fn start(
        own: &mut Contact,
        secret: Key,
        choices: &Choices,
        doorbell: Doorbell,
    ) -> io::Result<Self> {
        let interfaces = Interfaces::find(choices)?;
        let listener = interfaces.listen(choices)?;
        let port = listener.local_addr()?.port();
        own.network = bytemuck::pod_read_unaligned(
            &<sha2::Sha256 as sha2::Digest>::digest(os::network_name()?)[..8],
        );
        own.set_addresses(&interfaces.addresses());
        let shared = Shared::start(own.identity(), listener, doorbell)?;
        shared.mailbox().keys.push(secret);
        own.port = port;
        Ok(Self {
            shared,
            interfaces,
            connections: Vec::new(),
            open: 0,
            ready: Vec::new(),
            unflushed: Vec::new(),
            latest: None,
            looks: 0,
        })
    }

    /// Sets whether callers may prove `key`.
    pub fn admit(&self, key: Key, is_admitted: bool) {
        let keys = &mut self.shared.mailbox().keys;
        keys.retain(|&other| other != key);
        keys.extend(is_admitted.then_some(key));
    }

    #[inline]
    pub fn connection(&mut self, peer: Process) -> Option<&mut Connection> {
        self.connections.get_mut(peer as usize)?.as_deref_mut()
    }

    fn insert(&mut self, peer: Process, link: Arc<Link>) {
        self.connections.resize_with(self.connections.len().max(peer as usize + 1), || None);
        self.connections[peer as usize].get_or_insert_with(|| Box::new(Connection::new(link)));
    }

    /// Has the watcher call a peer, unless there is a connection. Sends are kept meanwhile.
    pub fn connect(&mut self, peer: Process, directory: &mut Directory) -> io::Result<()> {
        if self.connection(peer).is_some() {
            return Ok(());
        }
        let link = self.shared.mailbox().link(directory.identity(peer));
        if link.stream.get().is_none() {
            let contact = directory.contact(peer)?;
            if contact.port == 0 {
                return Err(io::Error::other(format!(
                    "{contact} shares no memory with this process, and has no TCP port"
                )));
            }
            let addresses = self
                .interfaces
                .candidates(&contact, contact.network == directory.own.network)
                .into();
            self.shared.call(Call { peer: link.peer, key: directory.key_for(peer)?, addresses });
        }
        self.insert(peer, link);
        Ok(())
    }

    /// Lets `add` add to a peer's output if there is room, and writes now or has it written soon.
    #[inline]
    fn write(&mut self, peer: Process, may_wait: bool, add: impl FnOnce(&mut Output)) -> bool {
        let Some(Some(connection)) = self.connections.get_mut(peer as usize) else { return false };
        let may_wait = connection.is_in_burst(self.looks) && may_wait;
        let mut output = connection.link.output();
        let has_room = output.buffered() < 4 * BATCH;
        if has_room {
            add(&mut output);
        }
        let stream =
            connection.link.stream.get().filter(|_| !may_wait || output.buffered() >= BATCH);
        if let Some(stream) = stream {
            output.flush(stream);
            output.is_attended = !output.is_empty();
        }
        let (has_written, is_left) = (stream.is_some(), !output.is_empty());
        // Whoever holds a packet writes again before the program goes on.
        let needs_watching = is_left
            && !std::mem::take(&mut connection.is_held)
            && !std::mem::replace(&mut output.is_watched, true);
        drop(output);
        connection.is_held = false;
        if needs_watching {
            self.shared.watch(&connection.link);
        }
        if is_left && !std::mem::replace(&mut connection.is_listed_unflushed, true) {
            self.unflushed.push(peer);
        }
        if has_written {
            connection.note_write();
        }
        has_room
    }

    #[inline(never)]
    pub fn send(
        &mut self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Space),
    ) -> bool {
        self.write(peer, true, |output| output.push(Form::Whole, header, len, fill))
    }

    pub fn send_part(
        &mut self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Space),
    ) -> usize {
        let len = len.min(BATCH);
        if self.write(peer, false, |output| output.push(Form::Divisible, header, len, fill)) {
            len
        } else {
            0
        }
    }

    /// Sends the start of `bytes` without a copy. Returns 0 until it has gone; the caller asks again
    /// with the same arguments.
    ///
    /// # Safety
    /// The bytes stay valid and unchanged until then.
    pub unsafe fn send_in_place(&mut self, peer: Process, header: Header, bytes: &[u8]) -> usize {
        let bytes = &bytes[..bytes.len().min(frames::LONGEST_DIVISIBLE)];
        // SAFETY: the caller's promise.
        self.write(peer, false, |output| unsafe { output.lend(header, bytes) });
        let has_gone = self
            .connection(peer)
            .is_some_and(|connection| connection.link.output().has_returned(header));
        if has_gone { bytes.len() } else { 0 }
    }

    #[inline(always)]
    pub fn is_flushed(&self) -> bool {
        self.unflushed.is_empty()
    }

    /// Whether any bytes have yet to reach another host's kernel.
    pub fn is_sending(&self) -> bool {
        self.connections.iter().flatten().any(|connection| {
            !connection.link.output().is_empty()
                || connection.link.stream.get().is_some_and(os::has_unacknowledged)
        })
    }

    /// Whether packets that have been read are waiting.
    pub fn has_input(&mut self) -> bool {
        let connections = &mut self.connections;
        self.ready.iter().any(|&peer| {
            connections[peer as usize].as_mut().is_some_and(|connection| connection.has_input())
        })
    }

    /// Ends any burst, and writes what is waiting. Returns whether any bytes went.
    fn flush(&mut self) -> bool {
        self.looks += 1;
        self.shared.looks.store(self.looks, Relaxed);
        let mut has_moved = false;
        self.unflushed.retain(|&peer| {
            let Some(connection) = &mut self.connections[peer as usize] else { return false };
            let mut output = connection.link.output();
            if let Some(stream) = connection.link.stream.get() {
                has_moved |= output.flush(stream);
                output.is_attended = !output.is_empty();
            }
            connection.is_listed_unflushed = !output.is_empty();
            connection.is_listed_unflushed
        });
        has_moved
    }

    #[inline(never)]
    pub fn receive(
        &mut self,
        peer: Process,
        leaves_long: bool,
        take: impl FnOnce(Header, &[u8]) -> bool,
    ) -> Option<bool> {
        let outcome = self.connection(peer)?.receive(leaves_long, take);
        if outcome.is_some() {
            self.latest = Some(peer);
        }
        // More may have been read, or the connection may have ended.
        self.list_ready(peer);
        outcome
    }

    /// As [`receive`](Self::receive), outside a round of polling.
    #[inline(never)]
    pub fn look_at(
        &mut self,
        peer: Process,
        take: impl FnOnce(Header, &[u8]) -> bool,
    ) -> Option<bool> {
        self.flush();
        self.receive(peer, true, take)
    }

    fn list_ready(&mut self, peer: Process) {
        if self
            .connection(peer)
            .is_some_and(|connection| !std::mem::replace(&mut connection.is_listed_ready, true))
        {
            self.ready.push(peer);
        }
    }

    /// Writes what is waiting, and sets `ready`. Returns whether any bytes went.
    #[inline(never)]
    pub fn poll(&mut self, is_thorough: bool, directory: &mut Directory) -> io::Result<bool> {
        let has_news =
            self.shared.has_news.load(Relaxed) && self.shared.has_news.swap(false, Acquire);
        if has_news {
            self.take_news(directory)?;
        }
        let has_moved = self.flush();
        let mut index = 0;
        while let Some(&peer) = self.ready.get(index) {
            let connection = self.connection(peer).expect("it is listed");
            if connection.end.is_none() && connection.has_input() {
                index += 1;
                continue;
            }
            connection.is_listed_ready = false;
            self.ready.swap_remove(index);
            self.close_if_ended(peer, directory)?;
        }
        match self.latest {
            Some(peer)
                if self.open == 1
                    || !(is_thorough || self.looks.is_multiple_of(LOOKS_PER_SURVEY)) =>
            {
                self.list_ready(peer)
            }
            _ if self.open == 0 => {}
            _ => self
                .shared
                .clone()
                .streams
                .wait(Some(Duration::ZERO), |peer| self.list_ready(peer as Process)),
        }
        Ok(has_moved || has_news)
    }

    #[cold]
    fn take_news(&mut self, directory: &mut Directory) -> io::Result<()> {
        let news = std::mem::take(&mut self.shared.mailbox().news);
        for news in news {
            match news {
                News::Connected(link) => {
                    let peer = directory.number(link.peer);
                    let stream = link.stream.get().expect("it is connected");
                    self.shared.streams.add(stream, peer.into(), Interest::Readable)?;
                    self.open += 1;
                    self.insert(peer, link);
                    let connection = self.connection(peer).expect("it has been inserted");
                    connection.is_counted = true;
                    // A guest that has not been accepted yet is no part of this job.
                    connection.is_expendable |= !directory.has_met(peer);
                }
                News::Unreachable(identity, cause) => {
                    let peer = directory.number(identity);
                    if !self.connection(peer).is_some_and(|connection| connection.is_expendable) {
                        directory.link_broke("cannot reach", peer, &cause)?;
                    }
                    self.abandon(peer);
                }
                News::Failed(cause) => {
                    return Err(io::Error::other(format!("cannot take a TCP connection: {cause}")));
                }
            }
        }
        Ok(())
    }

    /// Forgets a connection, and what was to be sent on it.
    pub fn abandon(&mut self, peer: Process) {
        if let Some(connection) = self.connections.get_mut(peer as usize).and_then(Option::take) {
            *connection.link.output() = Output::default();
            if let Some(stream) = connection.link.stream.get().filter(|_| connection.is_counted) {
                self.shared.streams.remove(stream);
                self.open -= 1;
            }
            self.shared.mailbox().links.remove(&connection.link.peer);
        }
        self.latest.take_if(|latest| *latest == peer);
        self.ready.retain(|&listed| listed != peer);
        self.unflushed.retain(|&listed| listed != peer);
    }

    fn close_if_ended(&mut self, peer: Process, directory: &mut Directory) -> io::Result<()> {
        if self.connections[peer as usize]
            .as_ref()
            .is_none_or(|connection| connection.end.is_none())
        {
            return Ok(());
        }
        // Its stream may not have been counted yet.
        self.take_news(directory)?;
        let Some(connection) = self.connection(peer) else { return Ok(()) };
        let (end, is_expendable) = (connection.end.take(), connection.is_expendable);
        self.abandon(peer);
        match end {
            Some(End::Lost(cause)) if !is_expendable => {
                directory.link_broke("lost the connection to", peer, &cause)
            }
            _ => Ok(()),
        }
    }

    pub fn ring_on_arrival(&self) {
        self.shared.ring_on_arrival();
    }

    pub fn set_hook(&self, hook: &Hook) {
        self.shared.set_hook(hook);
    }

    /// Tells every peer that the end of its connection is no failure.
    pub fn say_goodbye(&mut self) {
        for peer in 0..self.connections.len() as Process {
            if let Some(connection) = self.connection(peer) {
                connection.is_expendable = true;
                connection.link.output().push(Form::Goodbye, Header::default(), 0, |_| {});
                self.write(peer, false, |_| {});
            }
        }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.connections.iter_mut().flatten().for_each(|connection| connection.discard_input());
        self.shared.mailbox().links.clear();
        self.shared.stop();
    }
}
