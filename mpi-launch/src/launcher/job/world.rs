//! The processes that were started together: the first job, or one spawn.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};

use crate::fate::Family;
use crate::launcher::channel::HostId;
use crate::launcher::plan::{Plan, Planner};
use crate::pmi::server::{Description, Server};

/// How far the start of a world has come.
pub enum Birth {
    /// It is the first, which nobody waits for.
    First,
    /// Process `caller` waits for this many more to start.
    Awaited {
        caller: u32,
        unstarted: u32,
    },
    /// Process `caller` will be told `cause` once all are gone.
    Failed {
        caller: u32,
        cause: String,
    },
    Spawned,
}

pub struct World {
    /// The number of its rank 0 among all processes.
    pub first: u32,
    pub birth: Birth,
    pub server: Server,
    pub hosts: Vec<HostId>,
    pub running: u32,
    /// How many of those wait to finalize, and whether they have been told that they may.
    pub leaving: u32,
    pub is_released: bool,
    programs: Vec<(OsString, u32)>,
}

impl World {
    pub fn new(
        plan: Plan,
        birth: Birth,
        planner: &Planner,
        family: Family,
        universe_size: u32,
        parent_message: Option<&str>,
    ) -> Self {
        let spawns_here = planner.keeps_to(&plan.hosts);
        let Plan { common, programs, hosts, .. } = plan;
        let app_number = |rank| programs.partition_point(|&(_, end)| end <= rank);
        let mut numbers = std::collections::HashMap::new();
        let number = |&host: &HostId| {
            let next = numbers.len() as u32;
            *numbers.entry(host).or_insert(next)
        };
        let server = Server::new(Description {
            name: format!("tutti-{}-{:016x}", std::process::id(), RandomState::new().hash_one(())),
            app_numbers: (0..common.size).map(app_number).collect(),
            hosts: hosts.iter().map(number).collect(),
            universe_size,
            parent_message,
            spawns_here,
            origin: (family, common.first),
            keeps_going: planner.options.keeps_going,
        });
        Self {
            first: common.first,
            birth,
            server,
            hosts,
            running: common.size,
            leaving: 0,
            is_released: false,
            programs,
        }
    }

    /// The number after that of its last process.
    pub fn end(&self) -> u32 {
        self.first + self.hosts.len() as u32
    }

    /// How the user knows it, unless it is the first.
    pub fn title(&self) -> Option<String> {
        let program = self.programs.first()?.0.to_string_lossy();
        let name = || format!("spawned job {} ({})", self.first, program.escape_debug());
        (!matches!(self.birth, Birth::First)).then(name)
    }

    /// How the user knows a process.
    pub fn describe(&self, process: u32) -> String {
        let rank = process - self.first;
        let (program, _) = &self.programs[self.programs.partition_point(|&(_, end)| end <= rank)];
        let kind = if matches!(self.birth, Birth::First) { "rank" } else { "spawned rank" };
        format!("{kind} {rank} ({})", program.to_string_lossy().escape_debug())
    }
}
