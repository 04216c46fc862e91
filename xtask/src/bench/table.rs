//! Turns samples into times, speed-ups and a table.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::peers::Setup;

/// From this hop on, two cores count as far apart.
const FAR_HOP_NS: f64 = 110.0;

/// One run of one case.
#[derive(Clone, Copy)]
pub struct Sample {
    pub library: &'static str,
    pub nanoseconds: f64,
    pub hop: f64,
}

/// All the runs of one case.
pub struct Row {
    case: String,
    samples: Vec<Sample>,
}

impl Row {
    pub fn new(case: String) -> Self {
        Self { case, samples: Vec::new() }
    }

    /// Adds `sample` to the row for `case`, which may be new.
    pub fn add(rows: &mut Vec<Self>, case: String, sample: Sample) {
        match rows.iter_mut().find(|row| row.case == case) {
            Some(row) => row.samples.push(sample),
            None => rows.push(Self { case, samples: vec![sample] }),
        }
    }

    pub fn forget(&mut self, library: &str) {
        self.samples.retain(|sample| sample.library != library);
    }

    /// The samples from the distance at which Tutti, and the most libraries, have run.
    fn comparable(&self) -> Vec<Sample> {
        let (near, far) = self.samples.iter().partition(|sample| sample.hop < FAR_HOP_NS);
        std::cmp::max_by_key(far, near, |part: &Vec<Sample>| {
            let libraries: BTreeSet<_> = part.iter().map(|sample| sample.library).collect();
            (libraries.contains(Setup::TUTTI), libraries.len(), part.len())
        })
    }

    /// The median of `library`'s comparable samples.
    pub fn time(&self, library: &str) -> Option<f64> {
        median(
            self.comparable()
                .iter()
                .filter(|sample| sample.library == library)
                .map(|sample| sample.nanoseconds),
        )
    }

    /// 0 if Tutti failed; `None` if there is nothing to compare with.
    fn speed_up(&self) -> Option<f64> {
        let others = self.samples.iter().filter(|sample| is_other(sample.library));
        let best = others.filter_map(|sample| self.time(sample.library)).min_by(f64::total_cmp)?;
        Some(self.time(Setup::TUTTI).map_or(0.0, |ours| best / ours))
    }
}

fn is_other(library: &str) -> bool {
    ![Setup::TUTTI, Setup::FLOOR].contains(&library)
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}

/// The geometric mean of the speed-ups, and the least of them.
pub fn summarize(rows: &[Row]) -> Option<(f64, f64)> {
    let speed_ups: Vec<_> = rows.iter().filter_map(Row::speed_up).collect();
    let mean =
        (speed_ups.iter().map(|ratio| ratio.ln()).sum::<f64>() / speed_ups.len() as f64).exp();
    Some((mean, speed_ups.into_iter().min_by(f64::total_cmp)?))
}

pub fn render(group: &str, rows: &[Row]) -> String {
    let samples = rows.iter().flat_map(|row| &row.samples);
    let libraries: BTreeSet<_> =
        samples.map(|sample| (!is_other(sample.library), sample.library)).collect();
    let cell = |value: Option<f64>, decimals: usize| {
        value.map_or("-".into(), |value| format!("{value:.decimals$}"))
    };
    let mut text = format!("\n{:32}  hop", format!("{group} (ns)"));
    text.extend(libraries.iter().map(|(_, name)| format!("{name:>12}")));
    text += "  speed-up\n";
    for row in rows {
        let hop = median(row.comparable().iter().map(|sample| sample.hop));
        let _ = write!(text, "{:32}{:>5}", row.case, cell(hop, 0));
        text.extend(libraries.iter().map(|(_, name)| format!("{:>12}", cell(row.time(name), 0))));
        let _ = writeln!(text, "{:>10}", cell(row.speed_up(), 2));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(samples: &[(&'static str, f64, f64)]) -> Row {
        let samples =
            samples.iter().map(|&(library, nanoseconds, hop)| Sample { library, nanoseconds, hop });
        Row { case: "case".into(), samples: samples.collect() }
    }

    #[test]
    fn only_runs_at_one_distance_are_compared() {
        let near = [("tutti", 50.0, 30.0), ("a", 60.0, 30.0)];
        let far = [
            ("tutti", 180.0, 175.0),
            ("tutti", 220.0, 175.0),
            ("a", 900.0, 175.0),
            ("b", 400.0, 175.0),
            ("floor", 175.0, 175.0),
        ];
        assert_eq!(row(&[&near[..], &far].concat()).speed_up(), Some(2.0));
    }

    #[test]
    fn a_failed_case_sinks_the_mean() {
        let ratio = |other| row(&[("tutti", 1.0, 0.0), ("a", other, 0.0)]);
        let (mean, worst) = summarize(&[ratio(2.0), ratio(8.0)]).unwrap();
        assert!((mean - 4.0).abs() < 1e-9 && worst == 2.0);
        assert_eq!(summarize(&[ratio(8.0), row(&[("a", 1.0, 0.0)])]), Some((0.0, 0.0)));
        assert_eq!(summarize(&[row(&[("tutti", 1.0, 0.0)])]), None);
    }
}
