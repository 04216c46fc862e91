//! Calls that cross, are lost or are refused, and peers that go away.

use mpi_verbs::Mishap;

use super::*;

impl Job {
    /// Lets time pass until something goes wrong for `node`. Also returns the seconds.
    pub fn await_mishap(&mut self, node: usize) -> (Mishap, f32) {
        for tenths in 0..400 {
            self.drain_network();
            self.endpoints[node].poll();
            if let Some(mishap) = self.endpoints[node].take_mishap() {
                return (mishap, tenths as f32 / 10.0);
            }
            self.pass(Duration::from_millis(100));
        }
        panic!("nothing has gone wrong");
    }
}

#[test]
fn calls_that_cross_make_one_connection() {
    for seed in 0..200 {
        let mut job =
            Job::new(seed, &[Model { locked_limit: Some(200 << 10), ..Model::default() }; 3]);
        job.network.get().unreliability = 0.25;
        assert!(job.send(0, 1, 8));
        (0..seed % 3).for_each(|_| job.wake_watchers());
        assert!(job.send(1, 0, 8));
        job.settle();
        assert_eq!(Vec::from_iter(job.network.get().nodes.iter().map(|it| it.pairs())), [1, 1, 0]);
    }
}

#[test]
fn a_first_packet_arrives_while_both_programs_compute() {
    let mut job = Job::new(0, &[Model::default(); 2]);
    assert!(job.send(0, 1, 8));
    job.drain_network();
    job.receive(1, 1);
    assert_eq!(job.received[0][1], 1);
}

#[test]
fn the_packets_for_a_silent_peer_are_handed_back() {
    let mut job = Job::new(0, &[Model::default(); 2]);
    job.network.get().nodes[1].is_cut_off = true;
    (0..3).for_each(|len| assert!(job.send(0, 1, len * 4000 + 1)));
    let (mishap, seconds) = job.await_mishap(0);
    assert!(
        matches!(&mishap, Mishap::Unreachable(1, cause) if cause.contains("LID 1")),
        "{mishap:?}"
    );
    assert!((3.0..8.0).contains(&seconds), "{seconds} s");
    let mut lengths = Vec::new();
    job.endpoints[0].take_unsent(1, |_, bytes| lengths.push(bytes.len()));
    assert_eq!(lengths, [1, 4001, 8001]);

    // It has gone another way, so the peer must too.
    job.network.get().nodes[1].is_cut_off = false;
    assert!(!job.connect(0, 1) && job.send(1, 0, 8));
    assert!(matches!(job.await_mishap(1), (Mishap::Unreachable(0, _), ..0.5)));
}

#[test]
fn a_peer_that_may_be_sending_cannot_be_shunned() {
    let mut job = Job::new(0, &[Model::default(); 3]);
    job.connect(1, 0);
    job.wake_watchers();
    assert_eq!([job.endpoints[0].shun(1), job.endpoints[0].shun(2)], [false, true]);
}

#[test]
fn a_call_from_another_job_is_ignored() {
    let mut job = Job::new(0, &[Model::default()]);
    job.endpoints.push(
        Endpoint::new(Box::new(job.network.add(Model::default())), config(1, 2, None)).unwrap(),
    );
    job.connect(1, 0);
    assert!(matches!(job.await_mishap(1).0, Mishap::Unreachable(0, _)));
    assert_eq!(job.network.get().nodes[0].pairs(), 0);
}

#[test]
fn a_dead_peer_is_found_by_one_that_only_waits_and_others_go_on() {
    let mut job = Job::new(0, &[Model::default(); 3]);
    job.chat(1, 0, 20, 8);
    job.network.get().nodes[1].is_cut_off = true;
    assert!(matches!(job.await_mishap(0), (Mishap::Lost(1, _), ..2.5)));
    job.chat(0, 2, 100, 5000);
}

#[test]
fn a_dead_peer_gives_back_all_bounce_buffers() {
    let mut job = Job::new(0, &[Model { locked_limit: Some(200 << 10), ..Model::default() }; 3]);
    job.chat(0, 1, 1, 8);
    job.network.get().nodes[1].is_cut_off = true;
    while job.send(0, 1, 5000) {}
    assert!(matches!(job.await_mishap(0).0, Mishap::Lost(1, _)));
    job.received = job.sent.clone();
    job.chat(0, 2, 10, 5000);
}

#[test]
fn a_peer_that_has_said_farewell_may_go() {
    let mut job = Job::new(0, &[Model::default(); 2]);
    assert!(job.send(0, 1, 8));
    job.endpoints[0].say_farewell();
    assert!(!job.endpoints[0].may_close());
    job.drain_network();
    job.endpoints[0].poll();
    assert!(job.endpoints[0].may_close());
    job.network.get().nodes[0].is_cut_off = true;
    for _ in 0..5 {
        job.pass(Duration::from_secs(1));
        job.settle();
    }
    assert!(job.endpoints[1].take_mishap().is_none());
}

#[test]
fn nothing_that_follows_a_farewell_holds_up_the_close() {
    let mut job = Job::new(0, &[Model::default(); 2]);
    // Each gets a ring, and then wants its own back, as before a sleep.
    job.chat(0, 1, 20, 8);
    job.chat(1, 0, 20, 8);
    job.endpoints[0].say_farewell();
    job.endpoints.iter_mut().for_each(Endpoint::watch);
    while job.network.get().step() {}
    job.endpoints[0].poll();
    assert!(job.endpoints[0].may_close());
}
