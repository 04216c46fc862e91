//! Runs the examples and the programs in this folder, alone and under `mpiexec`, and has the compiler
//! refuse those of `refused.rs`. Words on the command line select by name.
//!
//! This one executable is each of the programs, and `mpiexec` too.

mod collectives;
mod compiler;
mod failures;
#[path = "../../examples/farm.rs"]
mod farm;
#[path = "../../examples/heat.rs"]
mod heat;
mod messages;
#[path = "../../examples/round_trip.rs"]
mod round_trip;
#[path = "../../examples/sort.rs"]
mod sort;
mod windows;

use std::process::{Command, ExitCode};

use mpi_core::{Comm, Element, ErrorClass, Result};

/// Its name, its `main`, and what its standard error must say if it is to fail.
type Program = (&'static str, fn(), Option<&'static str>);

const PROGRAMS: [Program; 12] = [
    ("farm", farm::main, None),
    ("heat", heat::main, None),
    ("sort", sort::main, None),
    ("round_trip", || round_trip::main().unwrap(), None),
    ("messages", || each(messages::CHECKS), None),
    ("collectives", || each(collectives::CHECKS), None),
    ("windows", || each(windows::CHECKS), None),
    ("late_drops", || failures::late_drops().unwrap(), None),
    ("error", failures::error, Some("out of fuel")),
    ("panic_in_operation", failures::panic_in_operation, Some("function panicked")),
    ("panic_in_epoch", failures::panic_in_epoch, Some("an epoch panicked")),
    ("panic_in_scope", failures::panic_in_scope, Some("a panic would free the buffer")),
];

/// The options of `mpiexec` for each run, if there is one.
const LAUNCHES: [&str; 4] = ["", "-n 2", "-n 5", "-n 3 -launcher fork -hosts a,b"];

type Check = fn(&Comm) -> Result<()>;

/// A type with padding, within and at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Padded(u8, f64, [u16; 3]);

fn padded(number: u32) -> Padded {
    Padded(number as u8, number.into(), [number as u16, 1, 2])
}

/// The next rank and the previous one.
fn ring(comm: &Comm) -> (u32, u32) {
    ((comm.rank() + 1) % comm.size(), (comm.rank() + comm.size() - 1) % comm.size())
}

#[track_caller]
fn refusal<T>(outcome: Result<T>) -> ErrorClass {
    outcome.err().expect("it should fail").class()
}

fn each(checks: &[Check]) {
    mpi_core::run(|mpi| Ok(checks.iter().try_for_each(|check| check(&mpi.world().dup()?))?))
}

fn passes((name, _, complaint): Program, launch: &str) -> bool {
    let this = std::env::current_exe().unwrap();
    let mut command = Command::new(&this);
    if !launch.is_empty() {
        command.args(launch.split(' ')).args(["--timeout", "100"]).arg(&this);
    }
    let output = command.args(["--program", name]).env("TUTTI_MPIEXEC", &this).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    let has_passed = match complaint {
        None => output.status.success(),
        Some(complaint) => output.status.code() == Some(1) && errors.contains(complaint),
    };
    println!("{} {name} {launch}", if has_passed { "ok    " } else { "FAILED" });
    if !has_passed {
        println!("{}\n{errors}", output.status);
    }
    has_passed
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    match words.first().map(String::as_str) {
        Some("--program") => {
            PROGRAMS.iter().find(|program| program.0 == words[1]).unwrap().1();
            return ExitCode::SUCCESS;
        }
        Some("-n" | "--serve-parent" | "--serve-host") => {
            // SAFETY: no thread has been started.
            return unsafe { mpi_launch::launcher::main(std::env::args_os().skip(1).collect()) };
        }
        _ => {}
    }
    let filters: Vec<_> = words.iter().filter(|word| !word.starts_with('-')).collect();
    let selects =
        |name: &str| filters.is_empty() || filters.iter().any(|word| name.contains(*word));
    let mut have_passed = !selects("refused") || compiler::refuses_as_marked();
    for program in PROGRAMS.into_iter().filter(|program| selects(program.0)) {
        let launches = if program.2.is_some() { &LAUNCHES[1..2] } else { &LAUNCHES };
        launches.iter().for_each(|launch| have_passed &= passes(program, launch));
    }
    ExitCode::from(u8::from(!have_passed))
}
