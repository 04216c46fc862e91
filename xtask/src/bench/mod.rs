//! `cargo xtask bench`: runs the programs in `xtask/bench` on Tutti and on other MPI libraries.

mod chart;
pub mod peers;
mod runner;
mod table;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use lexopt::prelude::*;

use crate::abi::Abi;
use crate::install::Build;
use peers::Setup;
use runner::Runner;

const USAGE: &str = "\
Usage: cargo xtask bench [OPTIONS] [GROUP...]

Runs each group (default: all) on Tutti and on MPICH, MVAPICH, Open MPI and Intel MPI in turn. A
speed-up is the time of the fastest other library on that very case, divided by Tutti's. Tutti runs
on its defaults, and the others in their fastest known set-ups. They are installed on first use,
with micromamba and pip, under MPI_PEERS (default: ~/.cache/mpi-peers).

A virtual machine's cores are sometimes near and sometimes far, which changes a message's cost
threefold. A row compares only runs made at one distance; its hop is the time of one bare cache-line
transfer there. The column `floor` is the same case as bare copies, without MPI.

  --prefix DIR     measure the Tutti installed in DIR, and build nothing
  --alone          run no other library
  --chart FILE     draw each group's speed-ups in this SVG file
  --rounds N       runs of each library (default: 3)
  --skew K         grow every size by K/16
  --only TEXT      only the cases whose name holds TEXT
  --at-least MEAN  fail below this geometric mean, or with any case below 0.85

Groups:";

/// A program in `xtask/bench`, and the rank counts that it runs at, given the number of cores.
struct Group {
    name: &'static str,
    ranks: fn(usize) -> Vec<usize>,
}

const GROUPS: &[Group] = &[
    Group { name: "small", ranks: |_| vec![2] },
    Group { name: "large", ranks: |_| vec![2] },
    Group { name: "collective", ranks: |cores| vec![cores] },
    Group { name: "datatype", ranks: |_| vec![2] },
    Group { name: "onesided", ranks: |_| vec![2] },
    Group { name: "file", ranks: |_| vec![2] },
    Group { name: "threaded", ranks: |_| vec![2] },
    Group { name: "crowded", ranks: |cores| vec![4 * cores, 16 * cores] },
    Group { name: "tcp", ranks: |_| vec![2] },
    Group { name: "forms", ranks: |cores| vec![cores] },
    Group { name: "odd", ranks: |_| vec![3, 5, 7] },
    Group { name: "requests", ranks: |_| vec![2] },
    Group { name: "threads", ranks: |_| vec![2] },
    Group { name: "spawn", ranks: |_| vec![1] },
    Group { name: "objects", ranks: |_| vec![2] },
    Group { name: "growth", ranks: |_| vec![2] },
    Group { name: "start", ranks: |cores| vec![2, 16 * cores] },
];

/// A speed-up of 1, less the noise.
const LEVEL: f64 = 0.85;
/// Holds Tutti's prefix once the benchmark has a network of its own.
const ISOLATED: &str = "MPIBENCH_ISOLATED";

pub fn main(mut arguments: lexopt::Parser) -> Result<ExitCode> {
    let mut runner = Runner::new(crate::target()?.join("bench"));
    let (mut groups, mut prefix, mut alone, mut at_least) = (Vec::new(), None, false, None);
    let (mut chart, mut bars) = (None, Vec::new());
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("prefix") => prefix = Some(PathBuf::from(arguments.value()?)),
            Long("chart") => chart = Some(PathBuf::from(arguments.value()?)),
            Long("alone") => alone = true,
            Long("rounds") => {
                runner.rounds = arguments.value()?.parse::<std::num::NonZeroU16>()?.get().into()
            }
            Long("skew") => runner.skew = arguments.value()?.parse()?,
            Long("only") => runner.only = Some(arguments.value()?.string()?),
            Long("at-least") => at_least = Some(arguments.value()?.parse::<f64>()?),
            Short('h') | Long("help") => {
                println!(
                    "{USAGE} {}",
                    Vec::from_iter(GROUPS.iter().map(|group| group.name)).join(" ")
                );
                return Ok(ExitCode::SUCCESS);
            }
            Value(name) => {
                let group = GROUPS.iter().find(|group| name == group.name);
                groups.push(group.with_context(|| format!("there is no group {name:?}"))?);
            }
            _ => return Err(argument.unexpected().into()),
        }
    }
    ensure!(!alone || at_least.is_none(), "--at-least needs the other libraries, so not --alone");
    if groups.is_empty() {
        groups.extend(GROUPS);
    }
    let prefix = match env::var_os(ISOLATED).map(PathBuf::from).or(prefix) {
        Some(given) => {
            given.canonicalize().with_context(|| format!("cannot use {}", given.display()))?
        }
        None => Build { abis: vec![Abi::Mpich], ..Build::default() }.install_in_target()?,
    };
    if !alone {
        peers::install()?;
        keep_to_loopback(&prefix)?;
    }

    let (cores, mut enough) = (std::thread::available_parallelism()?.get(), true);
    for group in groups {
        let mut rows = Vec::new();
        for ranks in (group.ranks)(cores) {
            let mut setups =
                if alone { Vec::new() } else { peers::setups(group.name, ranks > cores)? };
            setups.push(Setup::tutti(&prefix, group.name));
            setups.extend(Setup::floor(&prefix, group.name));
            rows.extend(runner.collect(group.name, ranks, &setups)?);
        }
        print!("{}", table::render(group.name, &rows));
        enough &= !rows.is_empty() && rows.iter().all(|row| row.time(Setup::TUTTI).is_some());
        let summary = table::summarize(&rows);
        if let Some((mean, worst)) = summary {
            println!("{}: geometric mean {mean:.2}x, worst case {worst:.2}x", group.name);
            bars.push(chart::Bar { name: group.name, mean, worst });
        }
        enough &= at_least.is_none_or(|least| {
            summary.is_some_and(|(mean, worst)| mean >= least && worst >= LEVEL)
        });
    }
    if let Some(path) = chart {
        std::fs::write(&path, chart::draw(&mut bars))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(if enough { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Where it is allowed to, starts again in a network namespace in which the other libraries can
/// pick no interface but loopback.
fn keep_to_loopback(prefix: &Path) -> Result<()> {
    let isolated = || {
        let mut command = Command::new("unshare");
        command.args(["--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "-"]);
        command
    };
    if env::var_os(ISOLATED).is_some()
        || !isolated().arg("true").output().is_ok_and(|run| run.status.success())
    {
        return Ok(());
    }
    let mut again = isolated();
    again.arg(env::current_exe()?).args(env::args_os().skip(1)).env(ISOLATED, prefix);
    Err(crate::os::exec(&mut again)).context("cannot start again in a network namespace")
}
