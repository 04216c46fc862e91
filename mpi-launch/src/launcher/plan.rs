//! Turns programs and lists of hosts into an order for each host.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, io};

use super::channel::{HERE, HostId};
use super::cluster::Cluster;
use super::failure::Failure;
use super::hosts::{self, Entry};
use super::options::{App, Options, Variables};
use super::order::{Common, Part};
use super::placement::{Dealer, Policy};
use crate::cpus;
use crate::os::{host, stream};
use crate::spawn::Spawn;

/// The most ranks on one host. Linux has no more process ids by default.
const MAX_PER_HOST: usize = 32_768;
const MAX_RANKS: usize = 1 << 22;

/// The variables that differ from rank to rank, or that an outer launcher may have left.
const RESERVED: [&str; 8] = [
    "PMI_FD",
    "PMI_RANK",
    "PMI_SIZE",
    "PMI_PORT",
    "PMI_SPAWNED",
    "PMIX_RANK",
    "MPI_LOCALRANKID",
    "MPI_LOCALNRANKS",
];

/// A job that is ready to start.
#[derive(Default)]
pub struct Plan {
    pub common: Common,
    /// Each program's name, and the rank after its last.
    pub programs: Vec<(OsString, u32)>,
    /// The host of each rank.
    pub hosts: Vec<HostId>,
    pub parts: BTreeMap<HostId, Vec<Part>>,
}

/// Makes the plans of the first job, and of those that it spawns.
pub struct Planner {
    pub cluster: Cluster,
    pub options: Options,
    /// Of the job's own list of hosts, if it has one.
    dealer: Option<Dealer>,
}

impl Planner {
    pub fn new(mut options: Options) -> Result<Self, Failure> {
        let allocation = hosts::allocation(|name| env::var(name).ok()).map_err(Failure::usage)?;
        let cluster = Cluster::new(options.access.clone(), &allocation);
        if options.hosts.is_empty()
            && let Some(app) = options.apps.first_mut()
        {
            // Alone, the first program's list serves for all.
            options.hosts =
                if app.hosts.is_empty() { allocation } else { std::mem::take(&mut app.hosts) };
        }
        let dealer =
            (!options.hosts.is_empty()).then(|| Dealer::new(&options.hosts, options.policy));
        Ok(Self { cluster, options, dealer })
    }

    /// `MPI_UNIVERSE_SIZE` for a job of `size`, or 0 for none. A full host is no reason not to
    /// spawn, but programs would take it for one.
    pub fn universe_size(&self, size: u32) -> io::Result<u32> {
        if let Some(given) = self.options.universe_size {
            return Ok(given.max(size));
        }
        let slots = self.dealer.as_ref().map(Dealer::slots);
        let room = slots.map_or_else(|| cpus::inherited().map(|cpus| cpus.len() as u32), Ok)?;
        Ok(if room > size { room.min(i32::MAX as u32) } else { 0 })
    }

    /// Whether processes on `hosts` would each spawn on their own, by default.
    pub fn keeps_to(&self, hosts: &[HostId]) -> bool {
        let Some(dealer) = &self.dealer else { return true };
        let only = dealer.only_host().and_then(|name| self.cluster.known(name));
        hosts.iter().all(|&host| Some(host) == only)
    }

    /// The job of the command line.
    pub fn first_job(&mut self) -> Result<Plan, Failure> {
        let apps = std::mem::take(&mut self.options.apps);
        let mut plan = self.plan(&apps, self.options.policy, HERE, None)?;
        let (options, size) = (&self.options, plan.common.size);
        if let Some(rank) = options.stdin_rank.filter(|&rank| rank >= size) {
            return Err(Failure::usage(format!(
                "--stdin names rank {rank}, but the job has {size}"
            )));
        }
        plan.common.stdin_rank = options.stdin_rank;
        plan.common.bind_to = options.bind_to;
        plan.common.report_bindings = options.report_bindings;
        Ok(plan)
    }

    /// The job that a process on host `caller` asks for.
    pub fn spawned_job(&mut self, spawn: &Spawn, caller: HostId) -> Result<Plan, Failure> {
        let mut apps = Vec::new();
        for program in &spawn.programs {
            let hosts = match (&program.hosts, &program.host_file) {
                (Some(list), _) => hosts::parse_list(list).map_err(|cause| {
                    Failure::usage(format!("the host {list:?} is wrong: {cause}"))
                })?,
                (None, Some(file)) => hosts::read_file(&spawn.origin.join(file))?,
                (None, None) => Vec::new(),
            };
            // To the caller, this name means its own host.
            let own = |entry: Entry| match entry.name.as_str() {
                "localhost" => Entry { name: self.cluster.name(caller).into(), ..entry },
                _ => entry,
            };
            apps.push(App {
                ranks: Some(program.count),
                hosts: hosts.into_iter().map(own).collect(),
                variables: Variables { set: program.variables.clone(), only: None },
                directory: Some(program.directory.clone().unwrap_or(".".into())),
                search_path: program.search_path.clone(),
                command: [&program.command]
                    .into_iter()
                    .chain(&program.arguments)
                    .cloned()
                    .collect(),
            });
        }
        let known = self.cluster.hosts.len() as HostId;
        let plan = self.plan(&apps, Policy::default(), caller, Some(&spawn.origin));
        plan.inspect_err(|_| self.cluster.truncate(known))
    }

    fn plan(
        &mut self,
        apps: &[App],
        policy: Policy,
        home: HostId,
        origin: Option<&Path>,
    ) -> Result<Plan, Failure> {
        let (mut plan, mut loads) = (Plan::default(), BTreeMap::<HostId, usize>::new());
        for app in apps {
            let mut own = (!app.hosts.is_empty()).then(|| Dealer::new(&app.hosts, policy));
            let fills = own.is_some() || apps.len() == 1;
            let mut dealer = own.as_mut().or(self.dealer.as_mut());
            let slots = dealer.as_ref().map(|dealer| dealer.slots());
            let count = app.ranks.or(slots.filter(|_| fills)).or(policy.per_host).unwrap_or(1);
            let mut ranks = BTreeMap::<HostId, Vec<u32>>::new();
            for _ in 0..count {
                let full = || Failure::usage("the job has more ranks than max_slots allows");
                let name = dealer.as_mut().map(|dealer| {
                    // A lost host is tried again only if there is no other.
                    let mut name = dealer.deal().ok_or_else(full)?.to_owned();
                    for _ in 0..slots.unwrap_or(0) {
                        if !self.cluster.is_lost(&name) {
                            break;
                        }
                        dealer.deal().ok_or_else(full)?.clone_into(&mut name);
                    }
                    Ok::<_, Failure>(name)
                });
                let host = name.transpose()?.map_or(home, |name| self.cluster.find(&name));
                let load = loads.entry(host).or_default();
                if *load == MAX_PER_HOST || plan.hosts.len() == MAX_RANKS {
                    return Err(Failure::usage(format!(
                        "the ranks exceed the limit of {MAX_PER_HOST} a host, or {MAX_RANKS} in all"
                    )));
                }
                *load += 1;
                ranks.entry(host).or_default().push(plan.hosts.len() as u32);
                plan.hosts.push(host);
            }
            plan.programs.push((app.command[0].clone(), plan.hosts.len() as u32));
            for (host, ranks) in ranks {
                plan.parts.entry(host).or_default().push(self.part(app, host, ranks, origin)?);
            }
        }
        if plan.hosts.is_empty() {
            return Err(Failure::usage("there is no process to start"));
        }
        plan.common = Common {
            size: plan.hosts.len() as u32,
            one_output: stream::same_file(io::stdout(), io::stderr())?,
            terminals: vec![stream::window(io::stdout()), stream::window(io::stderr())],
            ..Common::default()
        };
        Ok(plan)
    }

    fn part(
        &self,
        app: &App,
        host: HostId,
        ranks: Vec<u32>,
        origin: Option<&Path>,
    ) -> Result<Part, Failure> {
        let job = &self.options.variables;
        let only = app.variables.only.as_ref().or(job.only.as_ref());
        let only = only.map(|only| Vec::from_iter(only.iter().cloned().map(host::variable_name)));
        let spelled = |(name, value)| (host::variable_name(name), value);
        let is_passed = |(name, _): &(_, _)| only.as_ref().is_none_or(|only| only.contains(name));
        let inherited = env::vars_os().map(spelled).filter(is_passed);
        let set = job.set.iter().chain(&app.variables.set).cloned().map(spelled);
        let mut environment: BTreeMap<_, _> = inherited.chain(set.clone()).collect();
        environment.retain(|name, _| !RESERVED.iter().any(|reserved| name == reserved));
        let is_foreign = |name: &OsString| {
            set.clone().all(|(chosen, _)| chosen != *name) && environment.remove(name).is_some()
        };
        let host_variables = self.cluster.own_variables(host).filter(is_foreign).collect();
        let origin = match origin {
            Some(origin) => origin.into(),
            None if host == HERE => PathBuf::from("."),
            None => env::current_dir()
                .map_err(|cause| Failure::new(1, format!("cannot find our own folder: {cause}")))?,
        };
        Ok(Part {
            command: app.command.clone(),
            width: self.options.cpus_per_rank.or_else(|| threads(&environment)).unwrap_or(1),
            environment: environment.into_iter().collect(),
            host_variables,
            origin,
            directory: app.directory.clone(),
            search_path: app.search_path.clone(),
            ranks,
        })
    }

    /// A line for each program on each host.
    pub fn describe(&self, plan: &Plan) -> io::Result<String> {
        let mut text = String::new();
        for (&host, parts) in &plan.parts {
            let way = match self.cluster.hosts[host as usize].parent {
                _ if host == HERE => "here".into(),
                HERE => format!("by {}", self.launcher_name(host)?),
                parent => {
                    format!("by {} from {}", self.launcher_name(host)?, self.cluster.name(parent))
                }
            };
            for part in parts {
                let runs = part.ranks.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
                    [first, .., last] => format!("{first}-{last}"),
                    _ => run[0].to_string(),
                });
                let (name, ranks) = (self.cluster.name(host), runs.collect::<Vec<_>>().join(","));
                let noun = if part.ranks.len() == 1 { "rank" } else { "ranks" };
                let _ =
                    writeln!(text, "{name} ({way}): {noun} {ranks}: {}", part.command[0].display());
            }
        }
        Ok(text)
    }

    fn launcher_name(&self, host: HostId) -> io::Result<String> {
        let command = self.cluster.route(host)?.command;
        Ok(Path::new(&command[0]).file_name().unwrap_or_default().display().to_string())
    }
}

/// The number of OpenMP threads in a rank's outermost team, if the environment says.
fn threads(variables: &BTreeMap<OsString, OsString>) -> Option<u32> {
    let list = variables.get(OsStr::new("OMP_NUM_THREADS"))?.to_str()?;
    list.split(',').next()?.trim().parse().ok().filter(|&count| count > 0)
}
