use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::{Running, job, run, shell};

/// A job in which rank 1 does `deed` once all have initialized, while the others sleep.
fn rank_1_does(deed: &str) -> crate::Outcome {
    let script = format!(
        "init; echo $PMI_RANK; ask barrier_in; [ $PMI_RANK = 1 ] || exec sleep 600; {deed}"
    );
    let outcome = run(&mut job("-n 20", &script));
    assert_eq!(outcome.out.lines().count(), 20, "{outcome:?}");
    outcome
}

pub fn assert_all_end(pids: &[String]) {
    let runs = |pid| {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    };
    let deadline = Instant::now() + Duration::from_secs(30);
    while pids.iter().any(runs) {
        assert!(Instant::now() < deadline, "some of {pids:?} still run");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_failing_rank_ends_the_job() {
    rank_1_does("kill -KILL $$")
        .assert_failed(137, "rank 1 (bash) on {host} was killed by signal 9 (Killed)");
    rank_1_does("exit 3").assert_failed(
        3,
        "rank 1 (bash) on {host} exited with status 3 without calling MPI_Finalize",
    );
    rank_1_does("exit 0").assert_failed(1, "without calling MPI_Finalize");
    rank_1_does("ask abort exitcode=7")
        .assert_failed(7, "rank 1 (bash) on {host} aborted the job with code 7");
    rank_1_does("ask abort exitcode=256").assert_failed(1, "code 256");
    rank_1_does("ask nonsense").assert_failed(1, "cmd=nonsense");
    rank_1_does("init").assert_failed(1, "second MPI program");
    rank_1_does("exec head -c 9999 /dev/zero >&$PMI_FD").assert_failed(1, "longer than 4096");
}

#[test]
fn a_rank_that_never_joins_ends_the_job() {
    let outcome =
        run(&mut job("-n 3", "[ $PMI_RANK = 2 ] && exit; sleep 0.1; init; ask barrier_in"));
    outcome
        .assert_failed(1, "rank 2 (bash) on {host} exited with status 0 without calling MPI_Init");
}

#[test]
fn ranks_that_nobody_depends_on_fail_alone() {
    for start in ["", "init; ask finalize;"] {
        let outcome = run(&mut job(
            "-n 2",
            &format!("{start} [ $PMI_RANK = 1 ] && exit 4; sleep 0.2; echo done"),
        ));
        outcome.assert_failed(4, "rank 1 (bash) on {host} exited with status 4\n");
        assert_eq!(outcome.out, "done\n");
    }
}

#[test]
fn a_script_may_run_one_mpi_program_after_another() {
    let script = "for i in 1 2; do init; ask barrier_in; ask finalize; echo $i; done";
    assert_eq!(run(&mut job("-n 2", script)).lines(), ["1", "1", "2", "2"]);
}

#[test]
fn the_time_limit_ends_even_those_that_ignore_it() {
    let outcome =
        run(job("-n 2", "trap '' TERM; sleep 600 & echo $!; wait").env("MPIEXEC_TIMEOUT", "0.5"));
    outcome.assert_failed(124, "time limit of 0.5 s");
    assert_all_end(&outcome.out.lines().map(String::from).collect::<Vec<_>>());
}

#[test]
fn signals_are_passed_on() {
    let script = "trap 'echo usr1' USR1; trap 'echo saved; exit 0' TERM; echo ready; while :; do read -u $PMI_FD -t 0.05; done";
    let mut running = Running::start(&mut job("-n 2", script));
    assert_eq!(running.lines(2), ["ready"; 2]);
    running.signal("USR1");
    assert_eq!(running.lines(2), ["usr1"; 2]);
    running.signal("TERM");
    assert_eq!(running.finish().lines(), ["saved"; 2]);

    let mut running = Running::start(&mut job("-n 2", "echo ready; exec sleep 600"));
    running.lines(2);
    running.signal("TERM");
    running.finish().assert_failed(143, "ended by signal 15");
}

#[test]
fn an_ignored_hangup_stays_ignored() {
    let mut running =
        Running::start(&mut shell(r#"trap '' HUP; exec "$0" sh -c 'echo; sleep 0.3; echo done'"#));
    running.lines(1);
    running.signal("HUP");
    assert_eq!(running.finish().lines(), ["done"]);
}

#[test]
fn nothing_outlives_a_killed_mpiexec() {
    let mut running =
        Running::start(&mut job("-n 20", "setsid sleep 600 >&- 2>&- & echo $!; echo $$; wait"));
    let pids = running.lines(40);
    running.signal("KILL");
    assert_eq!(running.finish().status, None);
    assert_all_end(&pids);
}

#[test]
fn nothing_outlives_a_failed_job() {
    let outcome = run(&mut job("", "sleep 600 >&- 2>&- & echo $!; kill -KILL $$"));
    outcome.assert_failed(137, "rank 0");
    assert_all_end(&[outcome.out.trim().into()]);
}

#[test]
fn ranks_die_with_their_relay() {
    let mut running = Running::start(&mut job("", "echo $$; echo $PPID; exec sleep 600"));
    let pids = running.lines(2);
    run(&mut shell(&format!("kill -KILL {}", pids[1]))).lines();
    running.finish().assert_failed(1, "rank 0 (bash) on {host} has died with its relay");
    assert_all_end(&pids);
}

#[test]
fn with_keep_going_only_a_job_that_has_formed_outlives_a_rank() {
    let deed = "[ $PMI_RANK = 1 ] && kill -KILL $$; sleep 1; ask finalize; echo done";
    for (start, lines) in [("init; ask tutti_formed", 2), ("init; ask barrier_in", 0)] {
        let outcome = run(&mut job("--keep-going -n 3", &format!("{start}; {deed}")));
        outcome.assert_failed(137, "rank 1 (bash) on {host} was killed by signal 9");
        assert_eq!(outcome.out.lines().count(), lines);
    }
}
