use std::env;
use std::ffi::OsString;
use std::os::unix::fs::FileExt;
use std::process::Command;

use mpi_launch::fate::{Notice, Report};
use mpi_launch::{Client, Error};

use crate::{Outcome, mpiexec, run};

pub const IS_RANK: &str = "MPIEXEC_TEST_RANK";

/// The command that runs the calling test.
pub fn this_test() -> [OsString; 4] {
    let test = std::thread::current().name().unwrap().into();
    [env::current_exe().unwrap().into(), "--exact".into(), test, "--nocapture".into()]
}

/// Runs the calling test again as the ranks of a job. In those ranks, gives `None`.
pub fn as_ranks(options: &str) -> Option<Outcome> {
    let mut command = mpiexec(options);
    command.args(this_test()).env(IS_RANK, "1");
    env::var_os(IS_RANK).is_none().then(|| run(&mut command))
}

#[test]
fn ranks_exchange_any_text() {
    if let Some(outcome) = as_ranks("-n 18 -usize 99") {
        return assert_eq!(
            outcome.lines().iter().filter(|line| line.ends_with("exchanged")).count(),
            18
        );
    }
    let socket = env::var("PMI_FD").unwrap();
    let client = Client::from_env().unwrap();
    assert_eq!((client.size(), client.app_number(), client.universe_size()), (18, 0, Some(99)));
    assert!(matches!(Client::from_env(), Err(Error::Unusable(_))));
    let text = |rank, client: &Client| format!("é = {rank}%20\n{}", client.job_name());
    client.put("a key", &text(client.rank(), &client)).unwrap();
    client.put("longest", &"x".repeat(1023)).unwrap();
    assert!(matches!(client.put("longer", &"x".repeat(1024)), Err(Error::Limit(_))));
    client.barrier().unwrap();
    for rank in 0..18 {
        assert_eq!(client.get(rank, "a key").unwrap(), Some(text(rank, &client)));
    }
    assert_eq!(client.get(0, "absent").unwrap(), None);

    let look = format!("echo $PMI_FD; [ ! -e /proc/self/fd/{socket} ]");
    assert_eq!(run(Command::new("sh").args(["-c", &look])).lines(), ["-2"]);
    client.finalize().unwrap();
    println!("exchanged");
}

#[test]
fn only_the_first_abort_is_shown() {
    if let Some(outcome) = as_ranks("-n 4") {
        outcome.assert_failed(9, "out of");
        return assert_eq!(outcome.err, "out of range: 5%\n");
    }
    Client::from_env().unwrap().abort(9, "out of range: 5%");
    std::process::exit(9);
}

#[test]
fn a_descriptor_that_is_not_the_socket_is_refused() {
    if let Some(outcome) = as_ranks("-n 2 env PMI_FD=0") {
        return assert!(outcome.lines().concat().contains("PMI_FD=0 is not the launcher's socket"));
    }
    println!("{}", Client::from_env().err().unwrap());
}

#[test]
fn a_placement_of_any_length_is_told() {
    let hosts: Vec<u32> = (0..260u32).map(|rank| rank.count_ones() % 2).collect();
    let list: Vec<_> = hosts.iter().map(|&host| ["a", "b"][host as usize]).collect();
    if let Some(outcome) = as_ranks(&format!("-launcher fork -hosts {}", list.join(","))) {
        return assert_eq!(outcome.lines().concat().matches("was told").count(), hosts.len());
    }
    let client = Client::from_env().unwrap();
    assert_eq!(client.hosts().unwrap(), Some(hosts));
    println!("was told");
    client.finalize().unwrap();
}

#[test]
fn notes_pass_both_ways_and_ring_the_bell() {
    if let Some(outcome) = as_ranks("-n 4 -launcher fork -hosts a,b") {
        return assert_eq!(outcome.lines().concat().matches("was rung").count(), 4);
    }
    let client = Client::from_env().unwrap();
    let path = crate::scratch("bells").join(client.rank().to_string());
    std::fs::write(&path, [0; 16]).unwrap();
    let bell = std::fs::File::options().read(true).write(true).open(path).unwrap();
    let members = (0..4).chain((1..30_000).map(|at| 9 * at)).collect();
    if client.rank() == 3 {
        client.report(&Report::Revoke { context: 8, members }).unwrap();
    }
    client.barrier().unwrap();
    let note = Notice::Revoked { context: 8 }.to_note();
    client.hand_over_bell(&bell, 8).unwrap();
    let mut notes = Vec::new();
    while notes.is_empty() {
        client.get(0, "absent").unwrap();
        notes = client.take_notes().unwrap();
    }
    client.finalize().unwrap();
    let mut flag = [0; 4];
    bell.read_exact_at(&mut flag, 12).unwrap();
    assert_eq!((notes, u32::from_ne_bytes(flag)), (vec![note], 1));
    println!("was rung");
}
