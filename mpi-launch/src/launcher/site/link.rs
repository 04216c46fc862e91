//! The ssh or `srun` that leads to another host's agent.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::launcher::channel::{BEAT, Batch, Channel, GREETING, Message, VERSION};
use crate::launcher::order::Route;
use crate::os::process;
use crate::os::stream::{self, Conduit, Watch};

/// How much is kept of what the program says.
const MAX_SAID: usize = 4096;
/// How long it has to say why, once its connection has closed.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// A host is lost when this many of its beats are missing. They are counted, not timed, so that a
/// pause of our own costs only one.
const MISSING_BEATS: u32 = 5;

pub struct Link {
    program: String,
    process: Child,
    /// Gone once it has closed.
    pub channel: Option<Channel>,
    errors: Option<Conduit>,
    /// The end of its standard error, and of the output of login scripts.
    said: Vec<u8>,
    noise: Vec<u8>,
    pub is_greeted: bool,
    /// When to give up waiting for the greeting, the next beat, or the end.
    pub deadline: Option<Instant>,
    patience: Duration,
    pub missed_beats: u32,
    may_pause: bool,
    /// What we know better than the program does.
    fault: Option<String>,
}

impl Link {
    pub fn open(route: &Route) -> Result<Self, String> {
        let path = Path::new(route.command.first().ok_or("there is no command")?);
        let program = path.file_name().unwrap_or_default().display().to_string();
        let start = || {
            let (errors, their_errors) = stream::capture(None)?;
            let mut command = Command::new(path);
            let (input, output) = stream::converse(command.args(&route.command[1..]))?;
            for name in &route.hidden {
                command.env_remove(name);
            }
            let channel = Channel::new(input, output)?;
            io::Result::Ok((process::start_apart(command.stderr(their_errors))?, channel, errors))
        };
        let (process, channel, errors) = start()
            .map_err(|cause| format!("cannot run {path:?}: {}", crate::os::host::explain(cause)))?;
        let patience = Duration::from_millis(route.patience_ms.into());
        Ok(Self {
            program,
            process,
            channel: Some(channel),
            errors: Some(errors),
            said: Vec::new(),
            noise: Vec::new(),
            is_greeted: false,
            deadline: Some(Instant::now() + patience),
            patience,
            missed_beats: 0,
            may_pause: false,
            fault: None,
        })
    }

    pub fn watch<'a, T: Copy>(&'a self, watch: &mut Watch<'a, T>, listen: bool, input: T, room: T) {
        self.errors.iter().for_each(|errors| watch.input(errors, input));
        if let Some(channel) = &self.channel {
            if listen || !self.is_greeted {
                channel.watch_input(watch, input);
            }
            if self.is_greeted {
                channel.watch_room(watch, room);
            }
        }
    }

    /// Orders wait for the greeting, so that only an agent of our version reads them.
    pub fn flush(&mut self) {
        self.channel.iter_mut().filter(|_| self.is_greeted).for_each(Channel::flush);
    }

    pub fn receive(&mut self) -> Batch {
        self.read_errors();
        let Some(channel) = &mut self.channel else { return Batch::default() };
        let batch = if self.is_greeted {
            channel.receive()
        } else {
            channel.receive_text().and_then(|text| self.find_greeting(&text))
        };
        for (_, report) in batch.iter().flat_map(Batch::messages) {
            self.missed_beats = 0;
            if let Message::Beat(may_pause) = report {
                self.may_pause = may_pause;
            }
        }
        batch.unwrap_or_else(|| {
            (self.channel, self.deadline) = (None, Some(Instant::now() + LAST_WORDS));
            Batch::default()
        })
    }

    fn read_errors(&mut self) {
        let Some(errors) = &self.errors else { return };
        let mut text = Vec::new();
        if errors.take(1 << 16).read_to_end(&mut text).is_ok_and(|length| length == 0) {
            self.errors = None;
        }
        keep_end(&mut self.said, &text);
    }

    /// Gives `None` if the agent is of another version.
    fn find_greeting(&mut self, text: &[u8]) -> Option<Batch> {
        keep_end(&mut self.noise, text);
        let noise = String::from_utf8_lossy(&self.noise);
        let greeting = noise.split_once(GREETING).and_then(|(_, rest)| rest.split_once('\n'));
        match greeting.map(|(version, _)| version) {
            Some(VERSION) => {
                (self.is_greeted, self.said) = (true, Vec::new());
                self.deadline = Some(Instant::now() + BEAT);
            }
            Some(other) => {
                self.fault = Some(match other.strip_suffix('\r') {
                    Some(_) => {
                        format!("{} gives its command a terminal, and must not", self.program)
                    }
                    None => format!("its mpiexec has version {other:?}, and ours {VERSION:?}"),
                });
                return None;
            }
            None => {}
        }
        Some(Batch::default())
    }

    /// Counts a beat as missing if one is due, and waits for the next unless too many are.
    pub fn expect_beat(&mut self, now: Instant) {
        if !self.is_greeted || self.channel.is_none() || self.deadline.is_none_or(|at| at > now) {
            return;
        }
        self.missed_beats += u32::from(!self.may_pause);
        if self.missed_beats <= MISSING_BEATS {
            self.deadline = Some(now + BEAT);
        } else {
            let seconds = (MISSING_BEATS * BEAT).as_secs();
            self.fault = Some(format!("the host has been silent for {seconds} s"));
        }
    }

    /// Whether there is nothing more to wait for.
    pub fn is_over(&self, now: Instant) -> bool {
        self.channel.is_none() && self.errors.is_none() || self.deadline.is_some_and(|at| at <= now)
    }

    /// Ends the program, and says why the connection is over.
    pub fn close(mut self) -> String {
        let was_silent = self.channel.take().is_some() && !self.is_greeted;
        self.read_errors();
        let said = String::from_utf8_lossy(&self.said);
        let status = process::end_apart(&mut self.process);
        let lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
        // The cause comes first, after any banner; what follows it are consequences.
        let is_error = |line: &&str| line.contains("error") || line.contains("denied");
        let line = lines.clone().find(is_error).or(lines.clone().next_back());
        let line = line.map(|line| line.replace(char::is_control, " "));
        let program = &self.program;
        let cause = self.fault.unwrap_or_else(|| match (line, status) {
            _ if was_silent => {
                format!("{program} got no answer within {} s", self.patience.as_secs_f64())
            }
            (Some(line), _) => line,
            (None, Some(status)) => format!("{program} ended with {status}"),
            (None, None) => format!("{program} ended"),
        });
        format!("{}: {cause}", if self.is_greeted { "the connection broke" } else { "not reached" })
    }
}

fn keep_end(kept: &mut Vec<u8>, more: &[u8]) {
    kept.extend(more);
    kept.drain(..kept.len().saturating_sub(MAX_SAID));
}
