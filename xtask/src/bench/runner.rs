//! Compiles a group for each library, and runs the libraries in turn.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

use super::peers::Setup;
use super::table::{Row, Sample};

const TIME_LIMIT: Duration = Duration::from_secs(40);
/// For a library that has no run yet at the distance being compared.
const SPARE_ROUNDS: usize = 3;

pub struct Runner {
    pub rounds: usize,
    pub skew: u8,
    pub only: Option<String>,
    scratch: PathBuf,
}

impl Runner {
    pub fn new(scratch: PathBuf) -> Self {
        Self { rounds: 3, skew: 0, only: None, scratch }
    }

    /// The samples of each case. A library that fails once is not run again, and is left out.
    pub fn collect(&self, group: &str, ranks: usize, setups: &[Setup]) -> Result<Vec<Row>> {
        let compiled = setups.iter().map(|setup| Ok((setup, self.compile(group, setup)?)));
        let mut working: Vec<_> = compiled.collect::<Result<_>>()?;
        let mut rows: Vec<Row> = Vec::new();
        for round in 0..self.rounds + SPARE_ROUNDS {
            working.retain(|(setup, program)| {
                if round >= self.rounds && rows.iter().all(|row| row.time(setup.name).is_some()) {
                    return true;
                }
                match self.run(group, ranks, setup, program) {
                    Ok(samples) => {
                        for (case, sample) in samples {
                            Row::add(&mut rows, format!("{case} n={ranks}"), sample);
                        }
                        true
                    }
                    Err(error) => {
                        eprintln!("{} failed on {group} at {ranks} ranks: {error:#}", setup.name);
                        rows.iter_mut().for_each(|row| row.forget(setup.name));
                        false
                    }
                }
            });
        }
        if !working.iter().any(|(setup, _)| setup.name == Setup::TUTTI) && rows.is_empty() {
            rows.push(Row::new(format!("{group} n={ranks}")));
        }
        Ok(rows)
    }

    fn compile(&self, group: &str, setup: &Setup) -> Result<PathBuf> {
        fs::create_dir_all(&self.scratch)?;
        let (program, lib) =
            (self.scratch.join(format!("{group}-{}", setup.name)), setup.prefix.join("lib"));
        let mut cc = Command::new("cc");
        cc.args(["-O2", "-Wall", "-Werror", "-isystem"]).arg(setup.prefix.join("include"));
        cc.args((setup.name == Setup::FLOOR).then_some("-DFLOOR"));
        cc.arg(crate::root().join(format!("xtask/bench/{group}.c"))).arg("-o").arg(&program);
        cc.arg("-L").arg(&lib).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&lib).arg("-lmpi");
        ensure!(cc.status()?.success(), "{group}.c does not compile for {}", setup.name);
        Ok(program)
    }

    fn run(
        &self,
        group: &str,
        ranks: usize,
        setup: &Setup,
        program: &Path,
    ) -> Result<Vec<(String, Sample)>> {
        let (bin, path) = (setup.prefix.join("bin"), env::var_os("PATH").unwrap_or_default());
        let mut command = Command::new(bin.join("mpiexec"));
        command
            .args(setup.flags.split_whitespace())
            .args(["-n", &ranks.to_string()])
            .arg(program)
            .args(&self.only);
        command.env("PATH", env::join_paths([bin].into_iter().chain(env::split_paths(&path)))?);
        // Cargo sets it, and every process would search its folders as it starts.
        command.env_remove("LD_LIBRARY_PATH");
        command.envs(setup.variables.iter().cloned()).env("MPIBENCH_SKEW", self.skew.to_string());
        let (output, elapsed) = timed(command.current_dir(&self.scratch))?;
        let sample = |nanoseconds, hop| Sample { library: setup.name, nanoseconds, hop };
        if group == "start" {
            return Ok(vec![("launch-to-exit".into(), sample(elapsed.as_nanos() as f64, 0.0))]);
        }
        let parse = |line: &str| {
            let [case, nanoseconds, hop] = line.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((case.to_owned(), sample(nanoseconds.parse().ok()?, hop.parse().ok()?)))
        };
        Ok(output.lines().filter_map(parse).collect())
    }
}

/// The output and duration of a job that must succeed. `timeout` would add its own start-up.
fn timed(command: &mut Command) -> Result<(String, Duration)> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let began = Instant::now();
    let job = command.spawn().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let (pid, (finished, alarm)) = (job.id().to_string(), mpsc::channel::<()>());
    thread::spawn(move || {
        if alarm.recv_timeout(TIME_LIMIT) == Err(RecvTimeoutError::Timeout) {
            let _ = Command::new("sh").args(["-c", r#"kill "$0""#, &pid]).status();
        }
    });
    let output = job.wait_with_output()?;
    let elapsed = began.elapsed();
    drop(finished);
    ensure!(elapsed < TIME_LIMIT, "no end within {TIME_LIMIT:?}");
    ensure!(
        output.status.success(),
        "{}: {:.300}",
        output.status,
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok((String::from_utf8_lossy(&output.stdout).into_owned(), elapsed))
}
