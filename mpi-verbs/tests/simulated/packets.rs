//! Order, credits, rings and the accounts of the queues.

use super::*;

#[test]
fn any_traffic_on_any_devices_arrives_whole_and_in_order() {
    for seed in seeds() {
        println!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let models = Vec::from_iter((0..random.usize(2..6)).map(|_| random_model(&mut random)));
        let mut job = Job::new(seed, &models);
        job.network.get().unreliability = 0.1;
        let (haste, longest) = (random.usize(1..12), [200, 9000, 70_000][random.usize(..3)]);
        for _ in 0..3000 {
            let node = random.usize(..models.len());
            let other = (node + random.usize(1..models.len())) % models.len();
            match random.u8(..200) {
                0 => job.pass(Duration::from_millis(300)),
                1 => job.endpoints[node].watch(),
                2..10 => job.endpoints[node].stop_watching(),
                10..30 => job.wake_watchers(),
                30..70 => job.receive(node, random.usize(..20)),
                70..100 => _ = job.send(node, other, random.usize(..longest)),
                100..140 => _ = job.send(node, other, random.usize(..200)),
                _ => (0..haste).for_each(|_| _ = job.network.get().step()),
            }
        }
        job.settle();
        job.endpoints.iter_mut().for_each(Endpoint::say_farewell);
        job.settle();
        for endpoint in &mut job.endpoints {
            assert!(endpoint.may_close() && endpoint.take_mishap().is_none());
        }
    }
}

#[test]
fn short_packets_go_inline_and_few_are_signalled() {
    let mut job = Job::new(0, &[Model { is_in_order: false, ..Model::default() }; 2]);
    for _ in 0..160 {
        job.chat(0, 1, 1, 8);
        job.chat(1, 0, 1, 8);
    }
    let Counts { requests, inline, signalled, writes, .. } = job.counts(0);
    // Credits ride on the replies, and no ring is polled on a device that writes out of order.
    assert_eq!((requests, inline, signalled, writes), (160, 160, 10, 0));
}

#[test]
fn a_flood_is_held_back_by_credits_and_then_goes_in_batches() {
    let mut job = Job::new(0, &[Model { is_in_order: false, ..Model::default() }; 2]);
    job.chat(0, 1, 1, 8);
    while job.send(0, 1, 8) {
        job.drain_network();
    }
    assert!((1000..10_000).contains(&job.sent[0][1]));
    assert_eq!(job.counts(1).stalls, 0);
    let before = job.counts(0);
    job.settle();
    let after = job.counts(0);
    let (requests, doorbells) =
        (after.requests - before.requests, after.doorbells - before.doorbells);
    assert!(requests < 32 && doorbells <= 4, "{requests} requests, {doorbells} doorbells");
}

#[test]
fn more_floods_than_buffers_do_not_stall_a_receiver_that_computes() {
    let mut job = Job::new(0, &[Model { locked_limit: Some(2 << 20), ..Model::default() }; 13]);
    (1..13).for_each(|from| job.chat(from, 0, 1, 8));
    for from in (1..13).cycle().take(12 * 40) {
        assert!(job.send(from, 0, 1000));
        job.drain_network();
    }
    assert_eq!(job.counts(0).stalls, 0);
    job.settle();
}

#[test]
fn the_busiest_peers_get_the_few_rings() {
    let mut job = Job::new(0, &[Model::default(); 10]);
    let pools = job.endpoints[0].registered_bytes();
    (1..10).for_each(|from| job.chat(from, 0, 20, 8));
    let has_ring = Vec::from_iter((1..10).map(|node| job.counts(node).writes > 0));
    assert_eq!(has_ring, [&[true; 8][..], &[false]].concat());
    job.chat(9, 0, 1100, 8);
    assert!(job.counts(9).writes > 0, "a silent peer has kept its ring");
    job.chat(9, 0, 20, 60_000);
    assert_eq!(job.counts(9).told_writes, 20);
    assert_eq!(job.endpoints[0].registered_bytes() - pools, 8 * (272 << 10));
}

#[test]
fn a_sleeper_is_woken_by_a_packet_that_is_on_its_way_to_a_ring() {
    let mut job = Job::new(0, &[Model::default(); 2]);
    job.chat(0, 1, 20, 8);
    job.pass(Duration::ZERO);
    job.endpoints[1].watch();
    job.receive(1, 1);
    for by_ring in [1, 0] {
        let (news, writes) = (job.endpoints[1].news(), job.counts(0).writes);
        assert!(job.send(0, 1, 8));
        assert_eq!(job.counts(0).writes, writes + by_ring);
        job.drain_network();
        assert!(job.endpoints[1].news() > news);
    }
    job.settle();
}

#[test]
fn a_low_limit_gives_smaller_pools_or_is_named() {
    let open = |limit: usize, is_told: bool| {
        let job = Job::new(0, &[]);
        let device = job.network.add(Model { locked_limit: Some(limit << 10), ..Model::default() });
        let endpoint =
            Endpoint::new(Box::new(device), config(0, 1, is_told.then_some(limit << 10)));
        endpoint.map(|it| it.registered_bytes() >> 10).map_err(|error| error.to_string())
    };
    assert_eq!(
        [open(1 << 20, true), open(8192, true), open(170, true)],
        [Ok(6224), Ok(3112), Ok(81)]
    );
    assert_eq!(open(2000, false), Ok(1556));
    let refusal = "locked memory is limited to 64 KiB (ulimit -l), and 163 KiB are needed";
    assert_eq!(open(64, true), Err(refusal.into()));
}
