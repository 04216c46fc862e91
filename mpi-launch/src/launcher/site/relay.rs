//! The process that starts ranks and holds their descriptors.

use std::io::{self, ErrorKind, Read, Write};

use super::line::Line;
use crate::launcher::channel::{CHUNK, Channel, HERE, Message, Stream};
use crate::launcher::order::{Block, Member};
use crate::os::process::{self, Launch, Reaped, Word};
use crate::os::signal::{Signal, Signals};
use crate::os::stream::{self, Conduit, Watch};
use crate::os::{CpuMask, host};
use crate::record::Record;

/// The most that a pipe holds, unless root has enlarged it.
const PIPE_CAPACITY: usize = 1 << 20;

struct Rank {
    /// Among all processes.
    number: u32,
    pid: Option<u32>,
    pmi: Line,
    outputs: [Option<Conduit>; 2],
}

#[derive(Clone, Copy)]
enum Ready {
    Orders,
    Room,
    Children,
    Pmi(usize),
    RoomForPmi(usize),
    Output(usize, Stream),
}

struct Relay {
    channel: Channel,
    children: Signals,
    ranks: Vec<Rank>,
    /// The pipe to the one rank that reads input from another host, and what it has yet to take.
    input: Option<Conduit>,
    unread: Vec<u8>,
    held: [bool; 2],
    /// Whether the process above us has gone.
    orphaned: bool,
    finishing: bool,
    dismissed: bool,
    killing: bool,
    has_children: bool,
    buffer: Vec<u8>,
}

/// Starts the ranks that `channel` orders, and serves them until they have ended.
pub fn run(channel: Channel) -> io::Result<()> {
    process::become_guardian()?;
    let mut relay = Relay {
        channel,
        children: Signals::of_children()?,
        ranks: Vec::new(),
        input: None,
        unread: Vec::new(),
        held: [false; 2],
        orphaned: false,
        finishing: false,
        dismissed: false,
        killing: false,
        has_children: false,
        buffer: vec![0; CHUNK],
    };
    while !relay.is_finished() {
        relay.step()?;
    }
    Ok(())
}

/// What the ranks of a block have in common, in the form that they receive it.
struct Prepared {
    path: Word,
    arguments: Vec<Word>,
    environment: Vec<Word>,
    directory: Option<Word>,
    no_input: stream::Inherited,
}

impl Prepared {
    fn new(block: &Block) -> io::Result<Self> {
        Ok(Self {
            path: Word::new(&block.path)?,
            arguments: block.command.iter().map(Word::new).collect::<io::Result<_>>()?,
            environment: block.environment.iter().map(Word::new).collect::<io::Result<_>>()?,
            directory: block.directory.as_ref().map(Word::new).transpose()?,
            no_input: stream::empty_input()?,
        })
    }
}

impl Relay {
    fn is_finished(&self) -> bool {
        self.ranks.is_empty()
            && (self.dismissed || self.finishing && !self.has_children)
            && self.channel.is_flushed()
    }

    fn start_block(&mut self, block: &Block) {
        let mut members = block.members.iter().peekable();
        let outcome = Prepared::new(block).and_then(|prepared| {
            while let Some(member) = members.peek() {
                self.start(block, &prepared, member)?;
                members.next();
            }
            Ok(())
        });
        let Err(cause) = outcome else { return };
        let (rank, program) = (members.peek().map_or(0, |member| member.rank), &block.command[0]);
        let cause =
            format!("rank {rank} ({program:?}) could not be started: {}", host::explain(cause));
        for member in members {
            let number = block.common.first + member.rank;
            self.channel.send(HERE, Message::NotStarted(number, 126, cause.as_bytes()));
        }
    }

    fn start(&mut self, block: &Block, prepared: &Prepared, member: &Member) -> io::Result<()> {
        let common = &block.common;
        let capture =
            |stream: Stream| stream::capture(common.terminals.get(stream).copied().flatten());
        let (pmi, their_pmi) = stream::rank_socket()?;
        let (out, their_out) = capture(0)?;
        let (err, their_err) = (!common.one_output).then(|| capture(1)).transpose()?.unzip();
        let reads = common.stdin_rank == Some(member.rank);
        let (input, their_input) =
            (reads && block.is_remote).then(stream::feed).transpose()?.unzip();
        let place = [
            format!("PMI_FD={}", process::inherited_number(&their_pmi)),
            format!("PMI_RANK={}", member.rank),
            format!("PMI_SIZE={}", common.size),
            format!("MPI_LOCALRANKID={}", member.local_rank),
            format!("MPI_LOCALNRANKS={}", block.local_size),
        ];
        let cpus: Vec<_> = member.cpus.iter().map(|&cpu| cpu as usize).collect();
        let launch = Launch {
            path: &prepared.path,
            arguments: &prepared.arguments,
            environment: [
                &prepared.environment,
                &place.iter().map(Word::new).collect::<io::Result<Vec<_>>>()?,
            ],
            directory: prepared.directory.as_ref(),
            stdio: [
                if reads { their_input.as_ref() } else { Some(&prepared.no_input) },
                Some(&their_out),
                Some(their_err.as_ref().unwrap_or(&their_out)),
            ],
            keep: &their_pmi,
            cpus: (!cpus.is_empty()).then(|| CpuMask::of(&cpus)),
        };
        let (number, pid) = (common.first + member.rank, Some(launch.spawn()?));
        self.ranks.push(Rank { number, pid, pmi: Line::new(pmi), outputs: [Some(out), err] });
        self.input = self.input.take().or(input);
        self.has_children = true;
        self.channel.send(HERE, Message::Started(number));
        Ok(())
    }

    fn step(&mut self) -> io::Result<()> {
        let mut watch = Watch::new();
        if !self.orphaned {
            self.channel.watch_input(&mut watch, Ready::Orders);
            self.channel.watch_room(&mut watch, Ready::Room);
        }
        watch.input(&self.children, Ready::Children);
        let input = self.input.iter().filter(|_| !self.unread.is_empty());
        input.for_each(|pipe| watch.room(pipe, Ready::Room));
        // Ranks wait for as long as the channel is behind.
        let listens = self.channel.is_flushed();
        for (index, rank) in self.ranks.iter().enumerate() {
            for stream in (0..2).filter(|&stream| listens && !self.held[stream]) {
                rank.outputs[stream]
                    .iter()
                    .for_each(|pipe| watch.input(pipe, Ready::Output(index, stream)));
            }
            rank.pmi.watch(
                &mut watch,
                listens.then_some(Ready::Pmi(index)),
                Ready::RoomForPmi(index),
            );
        }
        for ready in watch.wait(None)? {
            match ready {
                Ready::Orders => self.take_orders(),
                Ready::Room => {}
                Ready::Children => self.reap(),
                Ready::Pmi(index) => drop(self.pass_request(index)),
                Ready::RoomForPmi(index) => self.ranks[index].pmi.flush(),
                Ready::Output(index, stream) => drop(self.pass_output(index, stream)),
            }
        }
        if !self.has_children {
            for index in 0..self.ranks.len() {
                self.drain_output(index);
                self.ranks[index].outputs = [None, None];
            }
        }
        self.ranks.retain(|rank| rank.pid.is_some() || rank.outputs.iter().any(Option::is_some));
        self.pass_input();
        self.channel.flush();
        Ok(())
    }

    fn take_orders(&mut self) {
        let Some(orders) = self.channel.receive() else {
            (self.orphaned, self.finishing) = (true, true);
            return self.raise(Signal::KILL);
        };
        for (_, order) in orders.messages() {
            match order {
                Message::Start(block) => {
                    Block::from_bytes(block).iter().for_each(|block| self.start_block(block))
                }
                Message::Pmi(number, reply) => {
                    self.among(number, number + 1).for_each(|rank| rank.pmi.reply(reply))
                }
                Message::PmiToAll(first, end, reply) => {
                    self.among(first, end).for_each(|rank| rank.pmi.reply(reply))
                }
                Message::Note(first, end, lines) => {
                    self.among(first, end).for_each(|rank| rank.pmi.note(lines))
                }
                Message::Input(_, []) => self.input = None,
                Message::Input(_, bytes) => self.unread.extend(bytes),
                Message::Cancel(first, end) => self.among(first, end).for_each(Rank::cancel),
                Message::Raise(signal) => self.raise(signal),
                Message::Finish => self.finishing = true,
                Message::Dismiss => self.dismissed = true,
                Message::Hold(stream, held) => self.held[stream] = held,
                Message::Close(stream) => {
                    self.ranks.iter_mut().for_each(|rank| rank.outputs[stream] = None)
                }
                _ => {}
            }
        }
    }

    /// The ranks from number `first` to before `end`. They were started in order.
    fn among(&mut self, first: u32, end: u32) -> impl Iterator<Item = &mut Rank> {
        let start = self.ranks.partition_point(|rank| rank.number < first);
        self.ranks[start..].iter_mut().take_while(move |rank| rank.number < end)
    }

    fn pass_input(&mut self) {
        let Some(pipe) = self.input.as_mut().filter(|_| !self.unread.is_empty()) else { return };
        match pipe.write(&self.unread) {
            Ok(written) => drop(self.unread.drain(..written)),
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
            Err(_) => self.input = None,
        }
        if self.unread.is_empty() {
            self.channel.send(HERE, Message::Fed);
        }
    }

    fn raise(&mut self, signal: Signal) {
        self.killing |= signal == Signal::KILL;
        let mut pids = process::descendants(std::process::id());
        // What cannot be found cannot be ended, so it is no use waiting for it.
        self.has_children &= !(self.killing && pids.is_empty());
        pids.extend(self.ranks.iter().filter_map(|rank| rank.pid));
        pids.sort_unstable();
        pids.dedup();
        pids.into_iter().for_each(|pid| signal.send(pid));
    }

    fn reap(&mut self) {
        self.children.take();
        self.has_children = loop {
            match process::reap() {
                Reaped::Child(pid, exit) => {
                    let Some(index) = self.ranks.iter().position(|rank| rank.pid == Some(pid))
                    else {
                        continue;
                    };
                    self.ranks[index].pid = None;
                    self.drain_output(index);
                    // A child that has inherited the socket could keep talking.
                    (0..PIPE_CAPACITY / CHUNK).all(|_| self.pass_request(index));
                    self.channel.send(HERE, Message::Ended(self.ranks[index].number, exit));
                }
                Reaped::AllRunning => break true,
                Reaped::NoChildren => break false,
            }
        };
        // A process may have forked between being listed and being killed.
        if self.killing && self.has_children {
            self.raise(Signal::KILL);
        }
    }

    /// Returns whether the rank had said anything.
    fn pass_request(&mut self, index: usize) -> bool {
        let rank = &mut self.ranks[index];
        let said = rank.pmi.receive(&mut self.buffer);
        if let Some(bytes @ [_, ..]) = said {
            self.channel.send(HERE, Message::Pmi(rank.number, bytes));
        }
        said.is_some()
    }

    /// Returns the number of bytes.
    fn pass_output(&mut self, index: usize, stream: Stream) -> usize {
        let rank = &mut self.ranks[index];
        let Some(bytes) = read(&mut rank.outputs[stream], &mut self.buffer) else { return 0 };
        self.channel.send(HERE, Message::Output(rank.number, stream, bytes));
        bytes.len()
    }

    fn drain_output(&mut self, index: usize) {
        for stream in 0..2 {
            let mut total = 0;
            while total < PIPE_CAPACITY
                && let length @ 1.. = self.pass_output(index, stream)
            {
                total += length;
            }
        }
    }
}

impl Rank {
    fn cancel(&mut self) {
        // A script that has died leaves its program to us.
        let is_ours = |pid: &u32| process::descendants(std::process::id()).contains(pid);
        let root =
            self.pid.or_else(|| self.pmi.speaker.filter(|_| self.pmi.is_open()).filter(is_ours));
        for pid in root.into_iter().flat_map(|pid| [vec![pid], process::descendants(pid)].concat())
        {
            Signal::KILL.send(pid);
        }
    }
}

/// What `source` has to give, if anything. At its end it is closed, and gives no bytes once.
fn read<'a>(source: &mut Option<impl Read>, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    match source.as_mut()?.read(buffer) {
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => None,
        // A terminal reports its end as an error.
        Ok(0) | Err(_) => {
            *source = None;
            Some(&[])
        }
        Ok(length) => Some(&buffer[..length]),
    }
}
