//! The launcher's side of the protocol, without any input or output.

use std::collections::HashMap;

use super::wire::{Lines, MAX_KEY, MAX_VALUE, Message, PART, escape, unescape};
use super::{DIALECT, mapping};
use crate::fate::Family;
use crate::names::Names;
use crate::record::Record;
use crate::spawn::{MAX_REQUEST, Spawn};
use crate::{Error, Note, Result};

/// How many keys a job may store for each of its ranks.
const KEYS_PER_RANK: usize = 16384;

/// How far a rank has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// It has said nothing, and may not be an MPI program at all.
    #[default]
    Silent,
    /// The other ranks may depend on it.
    Initialized,
    /// It has left the job in good order.
    Finalized,
}

/// What the launcher must do about a request.
#[derive(Debug, PartialEq)]
pub enum Action {
    /// Send this line to the rank that asked.
    Reply(String),
    /// Send this line to every rank.
    ReplyToAll(&'static str),
    /// Nothing yet.
    Wait,
    /// Start processes, and then send the [`spawn_result`].
    Spawn(Spawn),
    /// Send the line that serving this gives.
    Names(NameRequest),
    /// Deal with this, and send no reply.
    Note(Note),
    /// End the job.
    Abort { code: i32, message: Option<String> },
}

/// The answer to a spawn: the number of the new job, or why there is none.
pub fn spawn_result(outcome: std::result::Result<u64, &str>) -> String {
    let fields = outcome.map_or_else(refusal, |job| format!("rc=0 tutti_job={job}"));
    format!("cmd=spawn_result {fields}\n")
}

/// The fields of a reply that refuses, with as much of the `cause` as fits.
fn refusal(cause: &str) -> String {
    format!("rc=1 msg={}", escape(&cause[..cause.floor_char_boundary(1024)]))
}

/// A request to publish, unpublish or look up a name.
#[derive(Debug, PartialEq)]
pub struct NameRequest {
    command: String,
    service: String,
    port: Option<String>,
}

impl NameRequest {
    /// Gives the reply.
    pub fn serve(self, names: &mut Names) -> String {
        let Self { command, service, port } = self;
        let outcome = match command.as_str() {
            "publish" => {
                names.publish(&service, &port.unwrap_or_default(), true).map(|()| "".into())
            }
            "unpublish" => names.unpublish(&service, port.as_deref()).map(|()| "".into()),
            _ => names.lookup(&service).map(|port| format!(" port={}", escape(port))),
        };
        let fields = outcome.map_or_else(|e| refusal(&e.to_string()), |port| format!("rc=0{port}"));
        format!("cmd={command}_result {fields}\n")
    }
}

/// What the ranks of a job are told about it.
pub struct Description<'a> {
    pub name: String,
    /// The program and the host of each rank.
    pub app_numbers: Vec<usize>,
    pub hosts: Vec<u32>,
    pub universe_size: u32,
    pub parent_message: Option<&'a str>,
    /// Whether children start on their parent's host, unless it names another.
    pub spawns_here: bool,
    /// The launcher's family, and the number of the job's rank 0 among its processes.
    pub origin: (Family, u32),
    pub keeps_going: bool,
}

#[derive(Debug, Default)]
struct Rank {
    lines: Lines,
    app_number: usize,
    phase: Phase,
    in_barrier: bool,
    /// The start of a note, or of a request to spawn.
    parts: Vec<u8>,
}

/// The shared state of one job.
#[derive(Debug)]
pub struct Server {
    job_name: String,
    universe_size: u32,
    /// Our own fields of the greeting.
    extras: String,
    ranks: Vec<Rank>,
    store: HashMap<String, String>,
    in_barrier: usize,
    in_use: bool,
    is_formed: bool,
}

impl Server {
    pub fn new(job: Description<'_>) -> Self {
        let rank = |app_number| Rank { app_number, ..Rank::default() };
        let (mut extras, mut store) = (format!("tutti_dialect={DIALECT}"), HashMap::new());
        extras.extend(job.parent_message.map(|text| format!(" tutti_parent={}", escape(text))));
        extras.extend(job.spawns_here.then_some(" tutti_spawns_here=1"));
        extras.extend(job.keeps_going.then_some(" tutti_keeps_going=1"));
        extras += &format!(" tutti_family={} tutti_first={}", job.origin.0.0, job.origin.1);
        let mapping = mapping::format(&job.hosts);
        if mapping.len() < MAX_VALUE {
            extras += &format!(" tutti_mapping={mapping}");
            store.insert(mapping::KEY.to_owned(), mapping);
        } else {
            let pieces = mapping.as_bytes().chunks(MAX_VALUE - 1).map(escape);
            store.extend(pieces.enumerate().map(|(at, piece)| (mapping::piece_key(at), piece)));
        }
        Self {
            job_name: job.name,
            universe_size: job.universe_size,
            extras,
            ranks: job.app_numbers.into_iter().map(rank).collect(),
            store,
            in_barrier: 0,
            in_use: false,
            is_formed: false,
        }
    }

    /// A server for `size` ranks of one program on one host.
    #[cfg(any(test, fuzzing))]
    pub fn of_size(size: usize) -> Self {
        let (app_numbers, hosts) = (vec![0; size], vec![0; size]);
        Self::new(Description {
            name: "job".into(),
            app_numbers,
            hosts,
            universe_size: 9,
            spawns_here: true,
            parent_message: None,
            origin: Default::default(),
            keeps_going: false,
        })
    }

    /// How far `rank` has come.
    pub fn phase(&self, rank: u32) -> Phase {
        self.ranks[rank as usize].phase
    }

    /// Whether any rank has initialized, and so expects all the others to.
    pub fn in_use(&self) -> bool {
        self.in_use
    }

    /// Whether all ranks have got far enough to do without each other.
    pub fn is_formed(&self) -> bool {
        self.is_formed
    }

    /// Takes bytes that `rank` sent, and handles the requests that they complete.
    pub fn receive(&mut self, rank: u32, bytes: &[u8]) -> Result<Vec<Action>> {
        let (rank, mut actions) = (rank as usize, Vec::new());
        self.ranks[rank].lines.extend(bytes);
        while let Some(request) = self.ranks[rank].lines.message()? {
            actions.push(self.handle(rank, &request)?);
        }
        Ok(actions)
    }

    fn handle(&mut self, rank: usize, request: &Message) -> Result<Action> {
        let state = &mut self.ranks[rank];
        let limits = || format!("kvsname_max=256 keylen_max={MAX_KEY} vallen_max={MAX_VALUE}");
        let (name, app, universe) = (&self.job_name, state.app_number, self.universe_size);
        let reply = match request.command() {
            "init" if state.phase == Phase::Initialized => {
                return Err(Error::Protocol(
                    "it started a second MPI program before the first had finalized".into(),
                ));
            }
            "init" if request.field("pmi_version") == Some("1") => {
                (state.phase, self.in_use, self.is_formed) = (Phase::Initialized, true, false);
                // What follows `rc` spares our own client four more requests.
                format!(
                    "response_to_init pmi_version=1 pmi_subversion=1 rc=0 {} kvsname={name} \
                     appnum={app} size={universe} {}",
                    limits(),
                    self.extras
                )
            }
            "get_maxes" => format!("maxes rc=0 {}", limits()),
            "get_my_kvsname" => format!("my_kvsname rc=0 kvsname={name}"),
            "get_appnum" => format!("appnum rc=0 appnum={app}"),
            "get_universe_size" => format!("universe_size rc=0 size={universe}"),
            "put" => format!(
                "put_result {}",
                self.put(request.require("key")?, request.require("value")?)
            ),
            "get" => match self.store.get(&request.require::<String>("key")?) {
                Some(value) => format!("get_result rc=0 value={value}"),
                None => "get_result rc=-1 msg=key_not_found".into(),
            },
            "barrier_in" if !state.in_barrier => return Ok(self.enter_barrier(rank)),
            "tutti_formed" if !state.in_barrier => {
                let action = self.enter_barrier(rank);
                self.is_formed = action != Action::Wait;
                return Ok(action);
            }
            PART if state.parts.len() < MAX_REQUEST => {
                state.parts.extend(request.bytes());
                return Ok(Action::Wait);
            }
            Note::COMMAND => {
                let body = std::mem::take(&mut state.parts);
                return Ok(Action::Note(Note::ending_with(request, body)));
            }
            "tutti_spawn" => {
                let spawn = Spawn::from_bytes(&std::mem::take(&mut state.parts));
                let valid = spawn.filter(|spawn| escape(&spawn.message).len() < MAX_VALUE);
                return valid.map(Action::Spawn).ok_or_else(|| request.fault("is malformed"));
            }
            command @ ("publish_name" | "unpublish_name" | "lookup_name") => {
                return Ok(Action::Names(NameRequest {
                    command: command.trim_end_matches("_name").into(),
                    service: unescape(&request.require::<String>("service")?),
                    port: request.field("port").map(unescape),
                }));
            }
            "finalize" => {
                state.phase = Phase::Finalized;
                "finalize_ack rc=0".into()
            }
            "abort" => {
                let code = request.require("exitcode").unwrap_or(1);
                // Other clients print their message themselves.
                let message = request.field("tutti_message").map(unescape);
                return Ok(Action::Abort {
                    code,
                    message: message.filter(|text| !text.is_empty()),
                });
            }
            _ => return Err(request.fault("is not one that this mpiexec serves")),
        };
        Ok(Action::Reply(format!("cmd={reply}\n")))
    }

    fn put(&mut self, key: String, value: String) -> &'static str {
        if key.len() > MAX_KEY || value.len() > MAX_VALUE {
            "rc=-1 msg=too_long"
        } else if self.store.len() > KEYS_PER_RANK * self.ranks.len() {
            "rc=-1 msg=too_many_keys"
        } else {
            self.store.insert(key, value);
            "rc=0"
        }
    }

    fn enter_barrier(&mut self, rank: usize) -> Action {
        self.ranks[rank].in_barrier = true;
        self.in_barrier += 1;
        if self.in_barrier < self.ranks.len() {
            return Action::Wait;
        }
        self.in_barrier = 0;
        self.ranks.iter_mut().for_each(|rank| rank.in_barrier = false);
        Action::ReplyToAll("cmd=barrier_out rc=0\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(server: &mut Server, rank: u32, request: &str) -> Result<Action> {
        Ok(server.receive(rank, format!("cmd={request}\n").as_bytes())?.remove(0))
    }

    #[test]
    fn one_rank_cannot_fill_a_barrier() {
        let mut server = Server::of_size(2);
        assert_eq!(ask(&mut server, 0, "barrier_in").unwrap(), Action::Wait);
        assert!(ask(&mut server, 0, "barrier_in").is_err());
        assert!(matches!(ask(&mut server, 1, "barrier_in"), Ok(Action::ReplyToAll(_))));
    }

    #[test]
    fn the_store_is_bounded() {
        let mut server = Server::of_size(1);
        let mut accepted = |key: usize, value: &str| {
            let reply = ask(&mut server, 0, &format!("put key={key} value={value}")).unwrap();
            reply == Action::Reply("cmd=put_result rc=0\n".into())
        };
        assert!(!accepted(0, &"x".repeat(MAX_VALUE + 1)));
        assert_eq!((0..2 * KEYS_PER_RANK).filter(|&key| accepted(key, "x")).count(), KEYS_PER_RANK);
    }
}
