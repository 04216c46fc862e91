//! A rank's side of the protocol.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError, TryLockError};

use super::wire::{
    self, Lines, MAX_KEY, MAX_LINE, MAX_TEXT, MAX_VALUE, Message, bounded, escape, unescape,
};
use super::{DIALECT, mapping};
use crate::fate::Family;
use crate::os::LauncherSocket;
use crate::record::Record;
use crate::spawn::{MAX_REQUEST, Spawn};
use crate::{Error, Note, Result};

/// A connection to a launcher that has been greeted.
#[derive(Debug)]
pub struct Connection {
    link: Link,
    greeting: Message,
    pub job_name: String,
    pub app_number: u32,
    pub universe_size: Option<u32>,
    /// Our launcher's family, and the number of this job's rank 0 among its processes.
    pub origin: Option<(Family, u32)>,
    key_limit: usize,
    value_limit: usize,
}

impl Connection {
    pub fn greet(socket: LauncherSocket) -> Result<Self> {
        let link = Link { socket, input: Mutex::default(), sending: Mutex::default() };
        let greeting = link.demand("init pmi_version=1 pmi_subversion=1", "response_to_init")?;
        // Our launcher puts every answer in its greeting; others are asked one by one.
        let learn = |name: &str, request: &str, reply: &str| match greeting.field(name) {
            Some(_) => Ok(greeting.clone()),
            None => link.demand(request, reply),
        };
        let limits = learn("keylen_max", "get_maxes", "maxes")?;
        let job_name = learn("kvsname", "get_my_kvsname", "my_kvsname")?.require("kvsname")?;
        let app_number: i32 = learn("appnum", "get_appnum", "appnum")?.require("appnum")?;
        let universe: i32 = learn("size", "get_universe_size", "universe_size")?.require("size")?;
        let family = greeting.require("tutti_family").ok().map(Family);
        Ok(Self {
            link,
            origin: family.zip(greeting.require("tutti_first").ok()),
            greeting,
            job_name,
            app_number: app_number.try_into().unwrap_or(0),
            universe_size: universe.try_into().ok().filter(|&size| size > 0),
            key_limit: MAX_KEY.min(limits.require("keylen_max")?),
            value_limit: MAX_VALUE.min(limits.require("vallen_max")?),
        })
    }

    /// Whether the launcher is our `mpiexec`.
    pub fn is_ours(&self) -> bool {
        self.greeting.field("tutti_dialect") == Some(DIALECT)
    }

    pub fn spawns_here(&self) -> bool {
        self.greeting.field("tutti_spawns_here").is_some()
    }

    pub fn keeps_going(&self) -> bool {
        self.greeting.field("tutti_keeps_going").is_some()
    }

    pub fn await_formation(&self) -> Result<()> {
        self.link.demand("tutti_formed", "barrier_out").map(drop)
    }

    pub fn parent_message(&self) -> Option<String> {
        self.greeting.field("tutti_parent").map(unescape)
    }

    pub fn put(&self, key: &str, value: &str) -> Result<()> {
        let key = bounded("key", key, self.key_limit)?;
        let value = bounded("value", value, self.value_limit)?;
        let request = format!("put kvsname={} key={key} value={value}", self.job_name);
        self.link.demand(&request, "put_result").map(drop)
    }

    pub fn barrier(&self) -> Result<()> {
        self.link.demand("barrier_in", "barrier_out").map(drop)
    }

    pub fn get(&self, key: &str) -> Result<Option<String>> {
        let key = bounded("key", key, self.key_limit)?;
        let request = format!("get kvsname={} key={key}", self.job_name);
        let reply = self.link.ask(&request, "get_result")?;
        let found = reply.succeeded() && reply.field("found") != Some("FALSE");
        Ok(reply.field("value").filter(|_| found).map(unescape))
    }

    /// The host of each of the job's `size` ranks.
    pub fn hosts(&self, size: u32) -> Result<Option<Vec<u32>>> {
        let text = match self.greeting.field("tutti_mapping") {
            Some(text) => Some(text.to_owned()),
            None if self.is_ours() => {
                let pieces = (0..).map_while(|at| self.get(&mapping::piece_key(at)).transpose());
                Some(pieces.collect::<Result<_>>()?)
            }
            None => self.get(mapping::KEY)?,
        };
        Ok(text.and_then(|text| mapping::parse(&text, size as usize)))
    }

    pub fn spawn(&self, spawn: &Spawn) -> Result<u64> {
        let bytes = spawn.to_bytes();
        if bytes.len() > MAX_REQUEST {
            return Err(Error::Spawn(format!("the arguments have over {MAX_REQUEST} bytes")));
        }
        let reply = self.link.ask(&(wire::in_parts(&bytes) + "tutti_spawn"), "spawn_result")?;
        reply.accepted(Error::Spawn)?.require("tutti_job")
    }

    /// Asks the name service. The `command`s are `publish`, `unpublish` and `lookup`.
    pub fn ask_names(&self, command: &str, service: &str, port: &str) -> Result<String> {
        let request = format!("{command}_name service={} port={}", escape(service), escape(port));
        let reply = self.link.ask(&request, &format!("{command}_result"))?;
        Ok(unescape(reply.accepted(Error::Name)?.field("port").unwrap_or_default()))
    }

    /// Returns once the launcher has dealt with all that was sent before.
    pub fn catch_up(&self) -> Result<()> {
        self.link.demand("get_appnum", "appnum").map(drop)
    }

    pub fn hand_over_bell(&self, file: &File, offset: u64) -> Result<()> {
        let _turn = self.link.sending.lock();
        let line = format!("{}{offset} {}\n", wire::BELL_REQUEST, std::process::id());
        Ok(self.link.socket.send_with_file(line.as_bytes(), file)?)
    }

    pub fn send_note(&self, note: &Note) -> Result<()> {
        if note.body.len() > Note::MAX_BODY {
            return Err(Error::Limit(format!("a note has over {} bytes", Note::MAX_BODY)));
        }
        Ok(self.link.send(&note.to_request())?)
    }

    pub fn take_notes(&self) -> Option<Vec<Note>> {
        let mut input = match self.link.input.try_lock() {
            Ok(input) => input,
            Err(TryLockError::Poisoned(input)) => input.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        let mut bytes = [0; MAX_LINE];
        while let Ok(None) = input.reply()
            && let Ok(length @ 1..) = self.link.socket.receive_now(&mut bytes)
        {
            input.lines.extend(&bytes[..length]);
        }
        Some(std::mem::take(&mut input.notes))
    }

    pub fn finalize(&self) -> Result<()> {
        self.link.demand("finalize", "finalize_ack").map(drop)
    }

    /// Needs no answer, and so waits for none that another thread expects.
    pub fn abort(&self, code: i32, message: &str) {
        let fits = self.is_ours() && message.len() <= MAX_TEXT;
        let request = format!("abort exitcode={code}");
        if fits && self.link.send(&format!("{request} tutti_message={}", escape(message))).is_ok() {
            return;
        }
        // Nobody is left to tell if these fail.
        let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
        let _ = self.link.send(&request);
    }
}

#[derive(Debug)]
struct Link {
    socket: LauncherSocket,
    /// Held from a request to its reply.
    input: Mutex<Input>,
    /// Held while lines are written.
    sending: Mutex<()>,
}

#[derive(Debug, Default)]
struct Input {
    lines: Lines,
    notes: Vec<Note>,
    /// The start of the next note.
    body: Vec<u8>,
}

impl Input {
    /// The next reply that has come. The notes before it are set aside.
    fn reply(&mut self) -> Result<Option<Message>> {
        while let Some(line) = self.lines.message()? {
            match line.command() {
                wire::PART => self.body.extend(line.bytes()),
                Note::COMMAND => {
                    self.notes.push(Note::ending_with(&line, std::mem::take(&mut self.body)))
                }
                _ => return Ok(Some(line)),
            }
        }
        Ok(None)
    }
}

impl Link {
    fn send(&self, request: &str) -> io::Result<()> {
        let _turn = self.sending.lock();
        self.socket.send(format!("cmd={request}\n").as_bytes())
    }

    fn ask(&self, request: &str, expected: &str) -> Result<Message> {
        let mut input = self.input.lock().unwrap_or_else(PoisonError::into_inner);
        self.send(request)?;
        let mut bytes = [0; MAX_LINE];
        loop {
            match input.reply()? {
                Some(reply) if reply.command() == expected => return Ok(reply),
                Some(reply) => return Err(reply.fault(&format!("came in place of '{expected}'"))),
                None => match self.socket.receive(&mut bytes)? {
                    0 => return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
                    length => input.lines.extend(&bytes[..length]),
                },
            }
        }
    }

    fn demand(&self, request: &str, expected: &str) -> Result<Message> {
        let reply = self.ask(request, expected)?;
        if reply.succeeded() { Ok(reply) } else { Err(reply.fault("reports a failure")) }
    }
}
