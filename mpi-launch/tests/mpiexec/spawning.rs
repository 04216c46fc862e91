use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::{env, io};

use mpi_launch::{Client, Error, Program};

use crate::client::{IS_RANK, as_ranks, this_test};
use crate::{MPIEXEC, Outcome, Running, mpiexec, run, scratch};

/// The calling test, as a program to spawn.
fn again(count: u32) -> Program {
    let [command, arguments @ ..] = this_test();
    Program { command, arguments: arguments.into(), count, ..Program::default() }
}

/// The calling test with no launcher.
fn alone() -> Command {
    let [program, arguments @ ..] = this_test();
    let mut command = Command::new(program);
    command.args(arguments).env(IS_RANK, "1").env("TUTTI_MPIEXEC", MPIEXEC).stdin(Stdio::null());
    command
}

fn said(outcome: &Outcome) -> Vec<&str> {
    let mut said: Vec<_> =
        outcome.lines().iter().filter_map(|line| Some(line.split_once("said ")?.1)).collect();
    said.sort_unstable();
    said
}

#[test]
fn children_form_a_job_of_their_own() {
    if let Some(outcome) = as_ranks("-launcher fork -hosts a,b -n 1") {
        let expected = |hosts| {
            ["0/3 app 0 in / with 5", "1/3 app 0 in / with 5", "2/3 app 1 in /tmp with 20000"]
                .map(|place| format!("{place} on {hosts}"))
        };
        assert_eq!(said(&outcome), expected("[0, 1, 2]"));
        return assert_eq!(said(&run(&mut alone())), expected("[0, 0, 0]"));
    }
    let client = Client::from_env().unwrap();
    if let Some(message) = client.parent_message() {
        assert_eq!(message, "port 5% = \n");
        client.put("key", &client.rank().to_string()).unwrap();
        client.barrier().unwrap();
        assert_eq!(client.get(2, "key").unwrap().unwrap(), "2");
        let (folder, length) = (env::current_dir().unwrap(), env::var("EXTRA").unwrap().len());
        let place = format!("{}/{} app {}", client.rank(), client.size(), client.app_number());
        let hosts = client.hosts().unwrap().unwrap();
        println!("said {place} in {} with {length} on {hosts:?}", folder.display());
    } else {
        let with = |text: String| vec![(OsString::from("EXTRA"), text.into())];
        let host = if env::var_os("PMI_RANK").is_some() { "c" } else { "localhost" };
        assert_eq!(client.spawns_here(), host == "localhost");
        env::set_current_dir("/").unwrap();
        let first = Program { variables: with("short".into()), ..again(2) };
        let (directory, hosts) = (Some("tmp".into()), Some(host.into()));
        let second = Program { variables: with(" ".repeat(20000)), directory, hosts, ..again(1) };
        client.spawn(&[first, second], "port 5% = \n").unwrap();
    }
    client.finalize().unwrap();
}

#[test]
fn a_spawn_that_fails_leaves_the_job_running() {
    if let Some(outcome) = as_ranks("-launcher-exec false") {
        return assert_eq!(said(&outcome), ["child"]);
    }
    let client = Client::from_env().unwrap();
    if client.parent_message().is_some() {
        println!("said child");
        return client.finalize().unwrap();
    }
    let sleeper = Program { command: "sleep".into(), arguments: vec!["600".into()], ..again(2) };
    for (bad, cause) in [
        (Program { command: "absent".into(), ..again(1) }, "cannot find the program \"absent\""),
        (Program { directory: Some("/no/folder".into()), ..again(1) }, "/no/folder"),
        (Program { arguments: vec!["\0".into()], ..again(20) }, "could not be started"),
        (Program { hosts: Some("far".into()), ..again(1) }, "host far: not reached"),
        (Program { hosts: Some("far".into()), ..again(1) }, "host far: not reached"),
        (Program { hosts: Some("-x".into()), ..again(1) }, "not the name of a host"),
        (again(u32::MAX), "limit"),
    ] {
        let error = client.spawn(&[sleeper.clone(), bad], "port").unwrap_err();
        assert!(matches!(&error, Error::Spawn(text) if text.contains(cause)), "{error}");
    }
    client.spawn(&[again(1)], "port").unwrap();
    client.finalize().unwrap();
}

#[test]
fn a_child_that_deserts_ends_its_parent() {
    if let Some(outcome) = as_ranks("") {
        let cause = "spawned rank 0 (true) on {host} exited with status 0 without calling MPI_Init";
        outcome.assert_failed(1, cause);
        let (outcome, cause) = (run(&mut alone()), &cause.replace("{host}", &crate::host()));
        return assert!(outcome.status.is_none() && outcome.err.contains(cause), "{outcome:?}");
    }
    let client = Client::from_env().unwrap();
    client
        .spawn(&[Program { command: "true".into(), count: 1, ..Program::default() }], "port")
        .unwrap();
    std::thread::sleep(std::time::Duration::from_secs(60));
}

#[test]
fn names_pass_between_jobs_while_their_publisher_lives() {
    let (service, port) = ("a/../service ✓", "port = 5%");
    if env::var_os(IS_RANK).is_none() {
        let folder = scratch("names");
        let as_role = |role, is_alone| {
            let mut command = if is_alone { alone() } else { mpiexec("") };
            command.args(this_test().iter().filter(|_| !is_alone));
            command.env(IS_RANK, role).env("TUTTI_NAME_FOLDER", &folder);
            command
        };
        for is_alone in [false, true] {
            let mut server = Running::start(as_role("server", is_alone).stdin(Stdio::piped()));
            while !server.lines(1)[0].ends_with("published") {}
            assert_eq!(said(&run(&mut as_role("client", !is_alone))), [port]);
            server.signal("KILL");
            server.finish();
            assert!(said(&run(&mut as_role("client", !is_alone)))[0].starts_with("no running job"));
        }
        return assert_eq!(folder.read_dir().unwrap().count(), 0);
    }
    let client = Client::from_env().unwrap();
    if env::var(IS_RANK).unwrap() == "server" {
        client.publish(service, "old").unwrap();
        assert!(matches!(client.publish(service, port), Err(Error::Name(_))));
        assert!(matches!(client.unpublish(service, port), Err(Error::Name(_))));
        client.unpublish(service, "old").unwrap();
        assert!(matches!(client.lookup(service), Err(Error::Name(_))));
        client.publish(service, port).unwrap();
        println!("published");
        io::read_to_string(io::stdin()).unwrap();
    }
    println!("said {}", client.lookup(service).unwrap_or_else(|error| error.to_string()));
    client.finalize().unwrap();
}
