//! Starts worlds, serves their requests, and follows each process to its end.

use std::io::Write;
use std::time::Instant;

use super::verdict::{self, Verdict};
use super::world::{Birth, World};
use super::{Job, PARENT};
use crate::launcher::channel::{ALL, HERE, HostId, MAX_PAYLOAD, Message};
use crate::launcher::failure::Failure;
use crate::launcher::order::Order;
use crate::launcher::plan::Plan;
use crate::os::process::Exit;
use crate::os::signal::Signal;
use crate::pmi::server::{self, Action, Phase};
use crate::record::Record;
use crate::spawn::Spawn;

impl Job {
    /// Reaches the new hosts of `plan`, and gives each its order.
    pub(super) fn start(
        &mut self,
        mut plan: Plan,
        birth: Birth,
        message: Option<&str>,
    ) -> Result<(), Failure> {
        let (first, cluster) = (self.next_process, &self.planner.cluster);
        let end = first.checked_add(plan.common.size);
        let end = end.ok_or_else(|| Failure::new(1, "the job has used up its process numbers"))?;
        plan.common.first = first;
        let mut orders = Vec::new();
        for (host, parts) in std::mem::take(&mut plan.parts) {
            orders.push((host, Order { common: plan.common.clone(), parts }.to_bytes()));
        }
        if orders.iter().any(|(_, order)| order.len() > MAX_PAYLOAD) {
            let most = MAX_PAYLOAD >> 20;
            return Err(Failure::usage(format!(
                "one host's programs and variables exceed {most} MiB"
            )));
        }
        let universe_size = self.planner.universe_size(plan.common.size)?;
        for host in self.running.len()..cluster.hosts.len() {
            let route = cluster.route(host as HostId)?.to_bytes();
            self.site.deliver(cluster.hosts[host].parent, Message::Connect(host as HostId, &route));
            self.running.push(Default::default());
        }
        for (host, order) in orders {
            self.site.deliver(host, Message::Start(&order));
        }
        for (process, &host) in (first..).zip(&plan.hosts) {
            self.running[host as usize].insert(process);
        }
        for (stream, output) in self.outputs.iter().enumerate() {
            output
                .standing_order(stream)
                .into_iter()
                .for_each(|order| self.site.deliver(ALL, order));
        }
        self.next_process = end;
        if let Birth::Awaited { caller, .. } = birth
            && let Some(parents) = self.world_of(caller).map(|world| world.first)
        {
            (first..end).for_each(|child| self.losses.ties.set(child, first, parents, true));
        }
        let world = World::new(plan, birth, &self.planner, self.family, universe_size, message);
        self.worlds.insert(first, world);
        Ok(())
    }

    pub(super) fn world_of(&mut self, process: u32) -> Option<&mut World> {
        let (_, world) = self.worlds.range_mut(..=process).next_back()?;
        (process < world.end()).then_some(world)
    }

    /// Where something happened, unless the job has only one host.
    fn on_host(&self, host: HostId) -> String {
        let cluster = &self.planner.cluster;
        if cluster.hosts.len() == 1 { String::new() } else { format!(" on {}", cluster.name(host)) }
    }

    pub(super) fn describe(&mut self, host: HostId, process: u32) -> String {
        let who = self.world_of(process).map(|world| world.describe(process)).unwrap_or_default();
        format!("{who} on {}", self.planner.cluster.name(host))
    }

    pub(super) fn on_report(&mut self, host: HostId, report: Message<'_>, now: Instant) {
        if host as usize >= self.running.len() {
            return;
        }
        let text = String::from_utf8_lossy;
        match report {
            Message::Pmi(process, bytes) => self.on_request(host, process, bytes),
            Message::Output(process, stream, bytes) => match self.outputs.get_mut(stream) {
                Some(output) if bytes.is_empty() => output.merger.end(process, now),
                Some(output) => output.merger.push(process, bytes, now),
                None => {}
            },
            Message::Started(process) => self.on_started(process),
            Message::Ended(process, exit) => {
                self.on_exit(host, process, exit);
                self.forget(host, process);
            }
            Message::NotStarted(process, status, cause) => {
                let cause = format!("{}{}", text(cause), self.on_host(host));
                self.on_missing(host, process, Failure::new(status, cause));
            }
            Message::Vanished(process) => {
                let cause = format!("{} has died with its relay", self.describe(host, process));
                self.on_missing(host, process, Failure::new(1, cause));
            }
            Message::Lost(cause) if host != HERE => self.on_lost(host, &text(cause)),
            Message::Notice(line) => eprintln!("mpiexec: {}{}", text(line), self.on_host(host)),
            Message::Fed => self.input.iter_mut().for_each(|input| input.is_waiting = false),
            _ => {}
        }
    }

    fn on_lost(&mut self, host: HostId, cause: &str) {
        let cluster = &mut self.planner.cluster;
        let from = match cluster.hosts[host as usize].parent {
            HERE => String::new(),
            parent => format!(" (from {})", cluster.name(parent)),
        };
        let failure = Failure::new(255, format!("host {}{from}: {cause}", cluster.name(host)));
        for host in cluster.lose(host) {
            while let Some(&process) = self.running[host as usize].first() {
                self.on_missing(host, process, failure.clone());
            }
        }
    }

    fn on_started(&mut self, process: u32) {
        let Some(world) = self.world_of(process) else { return };
        if let Birth::Awaited { caller, unstarted } = &mut world.birth {
            *unstarted -= 1;
            if let (caller, 0) = (*caller, *unstarted) {
                world.birth = Birth::Spawned;
                let first = world.first;
                self.reply(caller, &server::spawn_result(Ok(self.family.job(first))));
            }
        }
    }

    /// A process is gone without an exit. That fails its spawn if it can, and is else a loss.
    fn on_missing(&mut self, host: HostId, process: u32, failure: Failure) {
        let is_doomed = self.losses.doomed.contains(&process);
        let Some(world) = self.world_of(process) else { return self.forget(host, process) };
        match world.birth {
            Birth::Awaited { caller, .. } => {
                world.birth = Birth::Failed { caller, cause: failure.cause().into() };
                let order = Message::Cancel(world.first, world.end());
                self.site.deliver(ALL, order);
            }
            Birth::Failed { .. } => {}
            _ if is_doomed => {}
            Birth::First | Birth::Spawned => self.on_loss(process, failure),
        }
        self.forget(host, process);
    }

    pub(super) fn forget(&mut self, host: HostId, process: u32) {
        let was_running = self.running[host as usize].remove(&process);
        let Some(world) = self.world_of(process).filter(|_| was_running) else { return };
        world.running -= 1;
        let (first, is_empty) = (world.first, world.running == 0);
        self.on_end(process, first);
        if is_empty
            && let Some(World { birth: Birth::Failed { caller, cause }, .. }) =
                self.worlds.remove(&first)
        {
            self.reply(caller, &server::spawn_result(Err(&cause)));
        }
        if self.worlds.is_empty() && !self.ending {
            match self.failure.clone().filter(|_| self.losses.last_line.is_some()) {
                // What the dead had started must not be left running.
                Some(failure) => self.end(failure),
                None => self.site.deliver(ALL, Message::Dismiss),
            }
        }
    }

    fn reply(&mut self, process: u32, line: &str) {
        if let Some(parent) = self.parent.as_mut().filter(|_| process == PARENT) {
            // If it has gone, the next read says so.
            let _ = parent.write_all(line.as_bytes());
        } else if let Some(world) = self.world_of(process) {
            let host = world.hosts[(process - world.first) as usize];
            self.site.deliver(host, Message::Pmi(process, line.as_bytes()));
        }
    }

    pub(super) fn on_request(&mut self, host: HostId, process: u32, bytes: &[u8]) {
        let Some(world) = self.world_of(process) else { return };
        let (first, end) = (world.first, world.end());
        let had_finalized = world.server.phase(process - first) == Phase::Finalized;
        let (actions, in_use) =
            (world.server.receive(process - first, bytes), world.server.in_use());
        if had_finalized {
            self.on_restart(process);
        }
        let actions = actions.unwrap_or_else(|cause| {
            let who = self.describe(host, process);
            self.end(Failure::new(1, format!("{who} cannot be served: {cause}")));
            Vec::new()
        });
        for action in actions {
            match action {
                Action::Reply(line) => self.reply(process, &line),
                Action::ReplyToAll(line) if end - first == 1 => self.reply(process, line),
                Action::ReplyToAll(line) => {
                    self.site.deliver(ALL, Message::PmiToAll(first, end, line.as_bytes()))
                }
                Action::Wait => {}
                Action::Note(note) => self.on_note(host, process, &note),
                Action::Names(request) => {
                    let line = request.serve(&mut self.names);
                    self.reply(process, &line);
                }
                Action::Spawn(spawn) => {
                    if let Err(failure) = self.spawn(host, process, &spawn) {
                        self.reply(process, &server::spawn_result(Err(failure.cause())));
                    }
                }
                Action::Abort { .. } if self.losses.doomed.contains(&process) => {}
                Action::Abort { code, message } => {
                    let who = self.describe(host, process);
                    self.on_abort(process, verdict::aborted(&who, code, message))
                }
            }
        }
        if let Some(failure) = self.desertion.take_if(|_| in_use) {
            self.end(failure);
        }
    }

    fn spawn(&mut self, host: HostId, caller: u32, spawn: &Spawn) -> Result<(), Failure> {
        if self.ending {
            // The caller is about to be ended, and an error of its own would only add noise.
            return Ok(());
        }
        let plan = self.planner.spawned_job(spawn, host)?;
        let birth = Birth::Awaited { caller, unstarted: plan.common.size };
        self.start(plan, birth, Some(&spawn.message))
    }

    /// How far the process that we serve as a helper has come.
    pub(super) fn parent_phase(&self) -> Option<Phase> {
        self.worlds.get(&PARENT).map(|world| world.server.phase(0))
    }

    fn on_exit(&mut self, host: HostId, process: u32, exit: Exit) {
        if let Some(signal) = self.interruption.filter(|&signal| exit == Exit::Signal(signal)) {
            return self.interrupted(signal);
        }
        if self.losses.doomed.contains(&process) {
            return;
        }
        let (who, keeps_going) = (self.describe(host, process), self.planner.options.keeps_going);
        let Some(world) = self.world_of(process) else { return };
        let is_awaited = match world.birth {
            Birth::Failed { .. } => return,
            Birth::First => world.server.in_use(),
            // Its parent waits for it.
            Birth::Awaited { .. } | Birth::Spawned => true,
        };
        let mut verdict = Verdict::new(&who, world.server.phase(process - world.first), exit);
        if self.reader_has_left && exit == Exit::Signal(Signal::BROKEN_PIPE) {
            // As in any pipeline, that is no news.
            let failures = [&mut verdict.failure, &mut verdict.fatal_to_mpi];
            failures.into_iter().flatten().for_each(|failure| failure.line.clear());
        }
        match (verdict.failure, verdict.fatal_to_mpi) {
            (_, Some(failure)) if is_awaited || verdict.fatal && !keeps_going => {
                self.on_loss(process, failure)
            }
            (failure, desertion) => {
                self.failure = self.failure.take().or(failure);
                self.desertion = self.desertion.take().or(desertion);
            }
        }
    }
}
