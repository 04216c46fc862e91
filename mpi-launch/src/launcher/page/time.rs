//! The parts of the page about time: by rank, by call, and in waiting.

use std::collections::BTreeMap;

use super::Timed;
use super::markup::{Column, Text, bar, chart, count, duration, heading, legend, percent, table};
use crate::insight::Procedure;

const MOST_COLUMNS: u32 = 256;
/// For the procedures that take longest. They stay apart for the colour-blind.
const COLOURS: [&str; 6] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const OTHER_CALLS: &str = "#7a828e";
const OUTSIDE: &str = "#8892a033";

type Processes = BTreeMap<u32, Timed>;

/// One procedure over all ranks.
#[derive(Default)]
struct Total {
    calls: u64,
    time: f64,
    waiting: f64,
    /// The longest time of one rank, and that rank.
    longest: (u64, u32),
}

fn time(procedure: &Procedure) -> u64 {
    procedure.working.saturating_add(procedure.waiting)
}

impl Timed {
    fn sum(&self, of: impl Fn(&Procedure) -> u64) -> f64 {
        self.procedures.iter().map(|procedure| of(procedure) as f64).sum()
    }

    fn waiting(&self) -> f64 {
        self.sum(|procedure| procedure.waiting)
    }
}

/// The procedures, longest first.
fn totals(processes: &Processes) -> Vec<(&str, Total)> {
    let mut totals = BTreeMap::<_, Total>::new();
    for (&process, timed) in processes {
        for procedure in &timed.procedures {
            let total = totals.entry(&procedure.name[..]).or_default();
            total.calls = total.calls.saturating_add(procedure.calls);
            total.time += time(procedure) as f64;
            total.waiting += procedure.waiting as f64;
            total.longest = total.longest.max((time(procedure), process));
        }
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by(|(_, one), (_, other)| other.time.total_cmp(&one.time));
    totals
}

/// A chart of the mean `parts` of the ranks in each column. `names` are those of the parts.
fn by_rank(
    (processes, ranks): (&Processes, u32),
    names: &[(&str, &'static str)],
    parts: impl Fn(&Timed) -> Vec<f64>,
    mean: Option<f64>,
) -> String {
    let width = ranks.div_ceil(MOST_COLUMNS).next_power_of_two();
    let column = |first: u32| {
        let members = Vec::from_iter(processes.range(first..first + width).map(|(_, timed)| timed));
        let mut times = vec![0.0; names.len()];
        for parts in members.iter().map(|&timed| parts(timed)) {
            times
                .iter_mut()
                .zip(parts)
                .for_each(|(mean, part)| *mean += part / members.len() as f64);
        }
        let mut tip = match members[..] {
            [only] if width == 1 => Text(&only.name).to_string(),
            _ => format!("the mean of ranks {first}-{}", ranks.min(first + width) - 1),
        };
        for ((name, _), &time) in names.iter().zip(&times).filter(|&(_, &time)| time > 0.0) {
            tip += &format!("\n{}: {}", Text(name), duration(time));
        }
        Column { tip, parts: times.into_iter().zip(names.iter().map(|name| name.1)).collect() }
    };
    chart(&Vec::from_iter((0..ranks).step_by(width as usize).map(column)), ranks, width, mean)
}

fn ranks_section(job: (&Processes, u32), totals: &[(&str, Total)]) -> String {
    let mut names = Vec::from_iter(totals.iter().map(|&(name, _)| name).zip(COLOURS));
    let named = names.len();
    names.extend([("other calls", OTHER_CALLS), ("outside MPI", OUTSIDE)]);
    let parts = |timed: &Timed| {
        let of =
            |name| timed.sum(|procedure| if procedure.name == name { time(procedure) } else { 0 });
        let mut parts = Vec::from_iter(names[..named].iter().map(|&(name, _)| of(name)));
        let (all, shown) = (timed.sum(time), parts.iter().sum::<f64>());
        parts.extend([(all - shown).max(0.0), (timed.span as f64 - all).max(0.0)]);
        parts
    };
    heading(
        "Time by rank",
        "Point at a column for its figures. Spawned ranks follow the first job's.",
    ) + &legend(names.iter().map(|&(name, colour)| (Text(name), colour)))
        + &by_rank(job, &names, parts, None)
}

fn calls_section(ranks: f64, totals: &[(&str, Total)]) -> String {
    let all: f64 = totals.iter().map(|(_, total)| total.time).sum();
    let row = |(name, Total { calls, time, waiting, longest }): &(&str, _)| {
        [
            Text(name).to_string(),
            count(*calls),
            bar(percent(*time, all), *time, all),
            duration(time / (*calls).max(1) as f64),
            duration(time / ranks),
            format!("{} (rank {})", duration(longest.0 as f64), longest.1),
            percent(*waiting, *time),
        ]
    };
    let head =
        ["Call", "Count", "Share of MPI", "Each call", "Mean rank", "Slowest rank", "Waiting"];
    heading(
        "Time by call",
        "Short, frequent calls are timed by sampling. Counts and waits are exact.",
    ) + &table(head, totals.iter().map(row))
}

fn waiting_section(job: (&Processes, u32)) -> String {
    let by_waiting = |one: &&Timed, other: &&Timed| one.waiting().total_cmp(&other.waiting());
    let all = || job.0.values();
    let mean = all().map(Timed::waiting).sum::<f64>() / job.0.len() as f64;
    let [least, most] = [all().min_by(by_waiting), all().max_by(by_waiting)].map(|timed| {
        timed
            .map(|it| format!("{}, {}", Text(&it.name), duration(it.waiting())))
            .unwrap_or_default()
    });
    let explanation = format!(
        "Time in MPI with nothing to do. The others wait for the ranks that wait least. \
         Least: {least}. Mean (dashed): {}. Most: {most}.",
        duration(mean)
    );
    heading("Waiting imbalance", explanation)
        + &by_rank(job, &[("waiting", "#d55e00")], |timed| vec![timed.waiting()], Some(mean))
}

pub fn sections(processes: &Processes, ranks: u32) -> String {
    let (job, totals) = ((processes, ranks), totals(processes));
    ranks_section(job, &totals)
        + &calls_section(processes.len() as f64, &totals)
        + &waiting_section(job)
}
