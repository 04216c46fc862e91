//! `cargo xtask test-matrix`: the same programs under every launcher, placement, transport and ABI.
//!
//! The rows of a test bed are run by a copy of this program within it, which prints them.

mod checks;
mod rows;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use lexopt::prelude::*;

use self::checks::Script;
use self::rows::{Bed, EXCHANGE, Row};
use crate::abi::Abi;
use crate::install::Build;
use crate::test::programs::{compile, expect_ok, limited};

/// The width of the cells before the result.
const NAME_WIDTH: usize = 53;

enum Work {
    Programs(Row, Abi),
    /// The check of this name in a script.
    Check(&'static Script, String),
}

struct Matrix {
    build: Build,
    filters: Vec<String>,
    repeat: u32,
    prefix: PathBuf,
}

fn cells(launcher: &str, placement: &str, transport: &str, abi: &str) -> String {
    format!("{launcher:21}{placement:13}{transport:10}{abi:9}")
}

pub fn main(mut arguments: lexopt::Parser) -> Result<ExitCode> {
    let (mut build, mut filters, mut repeat) = (Build::default(), Vec::new(), 1);
    let (mut prefix, mut inside, mut may_skip) = (None, None, true);
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("prefix") => prefix = Some(std::path::absolute(arguments.value()?)?),
            Long("repeat") => repeat = arguments.value()?.parse::<std::num::NonZero<u32>>()?.get(),
            Long("no-skip") => may_skip = false,
            Long("inside") => inside = Some(arguments.value()?.string()?),
            Long(name) => build.option(name.to_owned(), &mut arguments)?,
            Value(filter) => filters.push(filter.string()?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let prefix = prefix.map_or_else(|| build.install_in_target(), Ok)?;
    let matrix = Matrix { build, filters, repeat, prefix };
    if let Some(bed) = Bed::ALL.into_iter().find(|bed| Some(bed.name()) == inside.as_deref()) {
        matrix.run_each(&matrix.work(bed)?);
        return Ok(ExitCode::SUCCESS);
    }

    matrix.compile()?;
    println!("{}result", cells("launcher", "placement", "transport", "ABI"));
    let results = matrix.run_all()?;
    let rows_with = |word| results.iter().filter(move |row| row[NAME_WIDTH..].starts_with(word));
    rows_with("FAILED").for_each(|row| println!("failed: {}", row[..NAME_WIDTH].trim_end()));
    let (passed, skipped) = (rows_with("ok").count(), rows_with("skipped").count());
    let failed = results.len() - passed - skipped;
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    let is_good = failed == 0 && passed > 0 && (may_skip || skipped == 0);
    Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Matrix {
    /// The rows of `bed` whose names hold every filter.
    fn work(&self, bed: Bed) -> Result<Vec<(String, Work)>> {
        let mut work = Vec::new();
        for row in rows::rows().into_iter().filter(|row| row.bed == bed) {
            let (launcher, placement) = row.name();
            let name = |abi: Abi| cells(&launcher, placement, row.transport, abi.name());
            work.extend(self.build.abis.iter().map(|&abi| (name(abi), Work::Programs(row, abi))));
        }
        work.retain(|(name, _)| self.selects(name));
        work.extend(self.checks(checks::SCRIPTS, bed)?);
        Ok(work)
    }

    fn checks(&self, scripts: &'static [Script], bed: Bed) -> Result<Vec<(String, Work)>> {
        let mut work = Vec::new();
        for script in scripts {
            for name in script.list(bed)? {
                let cells = format!("{:NAME_WIDTH$}", format!("{} {name}", script.label));
                work.push((cells, Work::Check(script, name)));
            }
        }
        work.retain(|(name, _)| self.selects(name));
        Ok(work)
    }

    fn selects(&self, name: &str) -> bool {
        self.filters.iter().all(|filter| name.contains(filter))
    }

    /// Runs and prints every row, and gives them as printed.
    fn run_all(&self) -> Result<Vec<String>> {
        let builds = self.checks(checks::BUILDING_SCRIPTS, Bed::Here)?;
        thread::scope(|scope| {
            let (beside, mut results) = (scope.spawn(|| self.run_each(&builds)), Vec::new());
            Bed::ALL.into_iter().try_for_each(|bed| self.visit(bed, &mut results))?;
            results.extend(beside.join().expect("its panic has been printed"));
            Ok(results)
        })
    }

    fn run_each(&self, work: &[(String, Work)]) -> Vec<String> {
        let run = |(name, work): &(String, Work)| {
            let row = format!("{name}{}", self.run(work));
            println!("{row}");
            row
        };
        work.iter().map(run).collect()
    }

    fn binary(&self, abi: Abi, source: &str) -> Result<PathBuf> {
        Ok(self.build.output()?.join("matrix").join(abi.name()).join(source.replace('/', "-")))
    }

    fn compile(&self) -> Result<()> {
        let mut sources = BTreeSet::new();
        for bed in Bed::ALL {
            for (_, work) in self.work(bed)? {
                sources.extend(match work {
                    Work::Programs(row, _) => {
                        row.programs().into_iter().flat_map(|text| text.split(' ').next()).collect()
                    }
                    Work::Check(..) => vec![EXCHANGE],
                });
            }
        }
        for (&abi, source) in
            self.build.abis.iter().flat_map(|abi| sources.iter().map(move |source| (abi, source)))
        {
            let binary = self.binary(abi, source)?;
            fs::create_dir_all(binary.parent().context("it is in a folder")?)?;
            compile(
                &self.prefix,
                abi,
                &crate::root().join(format!("mpi-ffi/tests/{source}.c")),
                &binary,
            )?;
        }
        Ok(())
    }

    /// Runs and prints the rows of `bed`, and adds them to `results`.
    fn visit(&self, bed: Bed, results: &mut Vec<String>) -> Result<()> {
        let mut names = self.work(bed)?.into_iter().map(|(name, _)| name);
        if names.len() == 0 {
            return Ok(());
        }
        if bed == Bed::Guests {
            let exchange = self.binary(self.build.abis[0], EXCHANGE)?;
            crate::plugin::prepare_checks(&self.build, &self.prefix, &exchange)?;
        }
        let wrapper = bed.wrapper();
        let mut command = Command::new(&wrapper[0]);
        command.args(&wrapper[1..]).arg(env::current_exe()?).args(env::args_os().skip(1));
        command.args(["--inside", bed.name(), "--prefix"]).arg(&self.prefix);
        let errors = self.build.output()?.join("matrix/errors");
        let mut child =
            command.stdout(Stdio::piped()).stderr(fs::File::create(&errors)?).spawn()?;
        for line in BufReader::new(child.stdout.take().context("it has a pipe")?).lines() {
            let line = line?;
            println!("{line}");
            if !line.starts_with(' ') && names.next().is_some() {
                results.push(line);
            }
        }
        // A bed that cannot start says what is missing.
        let outcome = if child.wait()?.code() == Some(125) { "skipped" } else { "FAILED" };
        let result =
            format!("{outcome}: {}", fs::read_to_string(errors)?.lines().next().unwrap_or(""));
        results.extend(names.map(|name| name + &result).inspect(|row| println!("{row}")));
        Ok(())
    }

    /// Gives the cell of the result, and any further lines indented.
    fn run(&self, work: &Work) -> String {
        let start = Instant::now();
        let outcome = match work {
            Work::Check(script, name) => (0..self.repeat).try_for_each(|_| {
                script.run(name, &self.prefix, &self.binary(self.build.abis[0], EXCHANGE)?)
            }),
            Work::Programs(row, abi) => match row.command(&self.prefix) {
                Ok((launcher, options)) => {
                    (0..self.repeat).try_for_each(|_| self.launch(row, *abi, &launcher, &options))
                }
                Err(missing) => return format!("skipped: {missing}; ci/setup installs it"),
            },
        };
        match outcome {
            Ok(()) => format!("ok ({:.1} s)", start.elapsed().as_secs_f64()),
            Err(error) if error.is::<checks::Missing>() => format!("skipped: {error}"),
            Err(error) => format!("FAILED: {error:#}").replace('\n', "\n    "),
        }
    }

    fn launch(&self, row: &Row, abi: Abi, launcher: &Path, options: &str) -> Result<()> {
        for program in row.programs() {
            let mut words = program.split(' ');
            let mut command = limited(120);
            command.args(row.allocation()).arg(launcher).args(options.split_whitespace());
            // Not every launcher passes its environment on.
            command.arg("env").arg(format!("TUTTI_TRANSPORT={}", row.transport));
            command.arg(self.binary(abi, words.next().unwrap_or_default())?).args(words);
            expect_ok(&mut command).context(program)?;
        }
        Ok(())
    }
}
