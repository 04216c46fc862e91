//! The first process's view of a running job.

mod input;
mod losses;
mod merger;
mod notes;
mod output;
mod processes;
mod stalls;
pub(super) mod table;
mod ties;
mod verdict;
mod votes;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read};
use std::time::{Duration, Instant};

use self::input::Input;
use self::losses::Losses;
use self::output::Output;
use self::stalls::Stalls;
use self::world::{Birth, World};
use super::channel::{ALL, CHUNK, HERE, Message, Stream};
use super::failure::Failure;
use super::order::Common;
use super::page::Page;
use super::plan::{Plan, Planner};
use super::site::{self, Site};
use crate::fate::Family;
use crate::names::Names;
use crate::os::process;
use crate::os::signal::{Arrival, Signal, Signals};
use crate::os::stream::{self, Conduit, Watch};
use crate::pmi::server::Phase;

/// How long ranks have to end by themselves once their time is up, and other hosts to say so.
const GRACE: Duration = Duration::from_secs(2);
/// How long ranks have once the job has failed.
const SHORT_GRACE: Duration = Duration::from_millis(500);
/// The number of the process that started us, if we are its helper.
const PARENT: u32 = 0;

#[derive(Clone, Copy)]
enum Ready {
    Signal,
    Site(site::Ready),
    Output(Stream),
    Input,
    Parent,
}

struct Job {
    planner: Planner,
    site: Site,
    /// Those that have a process left, by their first numbers.
    worlds: BTreeMap<u32, World>,
    /// The processes of each host that has been reached, or is being.
    running: Vec<BTreeSet<u32>>,
    next_process: u32,
    family: Family,
    losses: Losses,
    stalls: Stalls,
    page: Option<Page>,
    names: Names,
    signals: Signals,
    outputs: Vec<Output>,
    input: Option<Input>,
    /// The socket of the process that we serve as a helper, until it finalizes.
    parent: Option<Conduit>,
    /// The first thing that went wrong.
    failure: Option<Failure>,
    /// The first exit that ranks which use MPI cannot do without.
    desertion: Option<Failure>,
    /// The last request to end that we received.
    interruption: Option<Signal>,
    time_is_up_at: Option<Instant>,
    ending: bool,
    kill_at: Option<Instant>,
    cut_at: Option<Instant>,
    /// When to stop waiting for a reader, since someone is waiting for us.
    leave_at: Option<Instant>,
    reader_has_left: bool,
}

/// Runs the job of `plan`, and gives its exit status. With none, spawns for our parent process.
///
/// # Safety
/// The process has one thread.
pub unsafe fn run(planner: Planner, plan: Option<Plan>) -> Result<u8, Failure> {
    let mut outputs = vec![Output::new(io::stdout(), planner.options.label)?];
    if !stream::same_file(io::stdout(), io::stderr())? {
        outputs.push(Output::new(io::stderr(), planner.options.label)?);
    }
    let mut job = Job {
        time_is_up_at: planner.options.time_limit.map(|limit| Instant::now() + limit),
        stalls: Stalls::new(planner.options.time_limit),
        page: Page::open(&planner.options)?,
        planner,
        // SAFETY: the caller has one thread, and we start none.
        site: unsafe { Site::new() },
        worlds: BTreeMap::new(),
        running: vec![BTreeSet::new()],
        next_process: 0,
        family: Family(RandomState::new().hash_one(())),
        losses: Losses::default(),
        names: Names::default(),
        signals: Signals::for_the_job()?,
        outputs,
        input: None,
        parent: None,
        failure: None,
        desertion: None,
        interruption: None,
        ending: false,
        kill_at: None,
        cut_at: None,
        leave_at: None,
        reader_has_left: false,
    };
    let plan = match plan {
        Some(plan) => plan,
        None => {
            job.parent = Some(stream::own(io::stdin())?);
            let (common, programs) =
                (Common { size: 1, ..Common::default() }, vec![("parent".into(), 1)]);
            Plan { common, programs, hosts: vec![HERE], ..Plan::default() }
        }
    };
    let reader = plan.common.stdin_rank.map(|rank| (plan.hosts[rank as usize], rank));
    let remote_reader = reader.filter(|&(host, _)| host != HERE);
    job.input = remote_reader.map(|(host, rank)| Input::new(host, rank)).transpose()?;
    job.start(plan, Birth::First, None)?;
    Ok(job.supervise()?)
}

impl Job {
    fn supervise(mut self) -> io::Result<u8> {
        while !self.site.is_finished() {
            self.step()?;
        }
        (self.input, self.names) = Default::default();
        let (parent, processes) = (self.parent.take(), self.next_process);
        if let Some(Err(failure)) = self.page.take().map(|page| page.write(processes)) {
            self.say(&failure.line);
            self.failure.get_or_insert(Failure { line: String::new(), ..failure });
        }
        // Our line comes after all that the ranks wrote.
        self.outputs.iter_mut().for_each(|output| output.merger.finish("", Instant::now()));
        let mut told = false;
        loop {
            if let Some(failure) = self.failure.as_ref().filter(|_| !told) {
                let errors = self.outputs.len() - 1;
                self.outputs[errors].merger.finish(&failure.line, Instant::now());
                told = true;
            }
            if self.outputs.iter().all(Output::is_flushed) {
                break;
            }
            if self.step()? == 0 && self.leave_at.is_some_and(|time| time <= Instant::now()) {
                break;
            }
        }
        if parent.is_some() {
            process::end_parent();
        }
        let status = self.failure.map_or(0, |failure| failure.status);
        if self.interruption == Some(Signal::INTERRUPT)
            && status == verdict::signalled(Signal::INTERRUPT).status
        {
            // A shell leaves its loop or script only if its child died of the interrupt.
            Signal::INTERRUPT.obey();
        }
        Ok(status)
    }

    /// Sleeps until there is something to do, does it, and says how many descriptors were ready.
    fn step(&mut self) -> io::Result<usize> {
        let mut watch = Watch::new();
        // A key press reaches ranks and us at once. Ours must be seen before their deaths.
        watch.input(&self.signals, Ready::Signal);
        self.site.watch(&mut watch, true, Ready::Site);
        for (stream, output) in self.outputs.iter().enumerate() {
            output.watch(&mut watch, Ready::Output(stream));
        }
        self.input.iter().for_each(|input| input.watch(&mut watch, Ready::Input));
        self.parent.iter().for_each(|socket| watch.input(socket, Ready::Parent));
        let leave_at = self.leave_at.filter(|_| self.site.is_finished());
        let own = [
            self.time_is_up_at,
            self.kill_at,
            self.cut_at,
            leave_at,
            self.site.deadline(),
            self.losses.deadline(),
            self.stalls.deadline(),
        ];
        let deadlines = self.outputs.iter().map(|output| output.merger.deadline()).chain(own);
        let ready = watch.wait(deadlines.flatten().min())?;
        let now = Instant::now();
        for &event in &ready {
            match event {
                Ready::Signal => {
                    self.signals.take().into_iter().for_each(|arrival| self.on_signal(arrival, now))
                }
                Ready::Site(ready) => self.site.on_ready(ready),
                Ready::Output(stream) => self.write(stream),
                Ready::Input => drop(self.input.take_if(|input| input.pass(&mut self.site))),
                Ready::Parent => self.on_parent(),
            }
        }
        for (host, report) in self.site.take_reports().messages() {
            self.on_report(host, report, now);
        }
        self.watch_for_stalls(now);
        self.on_time(now);
        self.mourn(now);
        for stream in 0..self.outputs.len() {
            self.outputs[stream].merger.advance(now);
            if let Some(hold) = self.outputs[stream].change_of_hold() {
                self.tell_all(Message::Hold(stream, hold));
            }
        }
        self.site.advance();
        Ok(ready.len())
    }

    fn tell_all(&mut self, message: Message<'_>) {
        self.site.deliver(ALL, message);
    }

    /// Writes a line of our own to standard error, among those of the ranks.
    fn say(&mut self, line: &str) {
        self.outputs.last_mut().into_iter().for_each(|errors| errors.merger.interject(line));
    }

    /// Ends the job: politely now, and by force after a while.
    fn end(&mut self, failure: Failure) {
        if std::mem::replace(&mut self.ending, true) {
            return;
        }
        self.failure = Some(failure);
        let is_cut_short = self.leave_at.is_some();
        self.kill_at = Some(Instant::now() + if is_cut_short { GRACE } else { SHORT_GRACE });
        if self.interruption.is_none() {
            self.tell_all(Message::Raise(Signal::TERMINATE));
        }
        self.tell_all(Message::Finish);
    }

    fn on_time(&mut self, now: Instant) {
        if self.time_is_up_at.take_if(|time| *time <= now).is_some() {
            let limit = self.planner.options.time_limit.unwrap_or_default().as_secs_f64();
            self.leave_at = Some(now + GRACE);
            self.show_at_time_limit();
            self.end(Failure::new(124, format!("the job reached its time limit of {limit} s")));
        }
        if self.kill_at.take_if(|time| *time <= now).is_some() {
            self.tell_all(Message::Raise(Signal::KILL));
            self.cut_at = Some(now + GRACE);
        }
        if self.cut_at.take_if(|time| *time <= now).is_some() {
            self.site.cut_links();
        }
    }

    fn on_signal(&mut self, Arrival { signal, from_keyboard }: Arrival, now: Instant) {
        if signal == Signal::INQUIRE {
            return self.request_table(now);
        } else if from_keyboard {
            self.site.deliver_below(Message::Raise(signal));
        } else {
            self.tell_all(Message::Raise(signal));
        }
        if signal == Signal::SUSPEND {
            self.site.advance();
            signal.obey();
        } else if signal.asks_to_end() {
            let insists =
                self.interruption.replace(signal) == Some(signal) && signal == Signal::INTERRUPT;
            if insists || self.worlds.is_empty() || self.site.is_connecting() {
                self.interrupted(signal);
                self.kill_at = Some(now);
            }
        }
    }

    fn interrupted(&mut self, signal: Signal) {
        self.leave_at.get_or_insert(Instant::now() + GRACE);
        self.end(verdict::signalled(signal));
    }

    fn on_parent(&mut self) {
        let mut bytes = vec![0; CHUNK];
        let Some(socket) = &mut self.parent else { return };
        let length = socket.read(&mut bytes).unwrap_or(0);
        self.on_request(HERE, PARENT, &bytes[..length]);
        if length == 0 {
            // Whoever started it says what became of it.
            self.end(Failure { status: 1, line: String::new() });
        }
        if length == 0 || self.parent_phase() == Some(Phase::Finalized) {
            self.parent = None;
            self.forget(HERE, PARENT);
        }
    }

    fn write(&mut self, stream: Stream) {
        let Err(cause) = self.outputs[stream].write() else { return };
        // The ranks learn of it as they would without us: their next write fails.
        self.tell_all(Message::Close(stream));
        self.reader_has_left = true;
        if cause.kind() != ErrorKind::BrokenPipe {
            self.end(Failure::new(1, format!("cannot write the job's output: {cause}")));
        }
    }
}
