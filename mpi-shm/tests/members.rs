//! Endpoints and heaps as their users see them. All members live in one thread, so that every
//! interleaving is the test's own choice.
#![cfg(not(loom))]

use std::collections::VecDeque;
use std::io::ErrorKind;

use mpi_shm::{Endpoint, Header, Remote, Segment};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn members(count: usize) -> (Segment, Vec<Endpoint>) {
    let segment = Segment::new().unwrap();
    let join = |member| Endpoint::join(&segment, member, [member as u64, 7]).unwrap();
    let members = segment.reserve(count).unwrap().map(join).collect();
    (segment, members)
}

fn pattern(number: usize, len: usize) -> Vec<u8> {
    (0..len).map(|index| (number + index % 253) as u8).collect()
}

fn send_part(sender: &mut Endpoint, to: usize, number: usize, len: usize) -> usize {
    sender.connect(to).unwrap();
    let header = Header { kind: 1, words: [number as u64, 0] };
    sender.send_part(to, header, len, |space| {
        let bytes = pattern(number, space.size());
        space.copy_from(&bytes);
    })
}

/// The number and length of the next message, whose bytes it checks.
fn receive(receiver: &mut Endpoint, from: usize) -> Option<(usize, usize)> {
    receiver.poll_thoroughly();
    let is_polled = receiver.poll().unwrap().contains(&from);
    let mut found = None;
    receiver.receive(from, |header, bytes| {
        assert!(is_polled && bytes == pattern(header.words[0] as usize, bytes.len()));
        found = Some((header.words[0] as usize, bytes.len()));
        true
    });
    found
}

fn config() -> Config {
    Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_pair_behaves_as_a_queue(
        steps in prop::collection::vec((0..3usize, 1..3usize, 0..5u8, prop_oneof![6 => 1..120usize, 3 => 1..9000usize, 1 => 1..70_000usize]), 0..600),
    ) {
        // The last has the small channels.
        const CAST: [usize; 3] = [0, 1, 17];
        let (_segment, mut members) = members(18);
        let mut queues: [[VecDeque<(usize, usize)>; 3]; 3] = Default::default();
        for (number, (one, offset, action, len)) in steps.into_iter().enumerate() {
            let other = (one + offset) % 3;
            let member = &mut members[CAST[one]];
            if action < 2 {
                prop_assert_eq!(receive(member, CAST[other]), queues[other][one].pop_front());
                continue;
            }
            match send_part(member, CAST[other], number, len) {
                0 => prop_assert!(!queues[one][other].is_empty(), "an empty link always has room"),
                sent => {
                    prop_assert!(sent == len || sent.is_multiple_of(64));
                    queues[one][other].push_back((number, sent));
                }
            }
        }
    }

    #[test]
    fn blocks_are_aligned_and_disjoint(steps in prop::collection::vec((0..3_000_000usize, 0..22u32, any::<prop::sample::Index>(), any::<bool>()), 0..80)) {
        let (_segment, members) = members(1);
        let mut live: Vec<(mpi_shm::Block, usize)> = Vec::new();
        for (len, shift, which, frees) in steps {
            if frees && !live.is_empty() {
                live.swap_remove(which.index(live.len()));
            }
            let block = members[0].heap().allocate(len, 1 << shift).unwrap();
            let start = block.as_ptr().addr();
            prop_assert!(start.is_multiple_of(1 << shift));
            prop_assert!(live.iter().all(|(other, other_len)| start + len <= other.as_ptr().addr() || other.as_ptr().addr() + other_len <= start));
            prop_assert_eq!(members[0].heap().locate(block.as_ptr(), len), Some(block.location()));
            live.push((block, len));
        }
    }
}

#[test]
fn a_peer_that_does_not_receive_holds_up_nobody_else() {
    let (_segment, mut members) = members(3);
    while send_part(&mut members[0], 1, 0, 50_000) > 0 {}
    let sent = send_part(&mut members[0], 2, 9, 50_000);
    assert!(sent > 0);
    assert_eq!(receive(&mut members[2], 0), Some((9, sent)));
}

#[test]
fn a_quiet_peer_is_not_polled_until_it_speaks_again() {
    let (_segment, mut members) = members(20);
    for (peer, member) in members.iter_mut().enumerate().skip(1) {
        send_part(member, 0, peer, 8);
    }
    (1..20).for_each(|peer| assert_eq!(receive(&mut members[0], peer), Some((peer, 8))));
    assert!(members[0].poll().unwrap().len() < 9);
    send_part(&mut members[3], 0, 1, 8);
    assert!(members[0].poll().unwrap().contains(&3));
    assert_eq!(members[0].label(3), Some([3, 7]));
}

#[test]
fn what_a_member_sent_before_it_left_arrives_once() {
    let (segment, mut members) = members(1);
    let late = segment.reserve(1).unwrap().start;
    let mut guest =
        Endpoint::join(&Segment::fetch(segment.offer().unwrap().address()).unwrap(), late, [0; 2])
            .unwrap();
    assert_eq!((segment.present(), send_part(&mut guest, 0, 5, 9000)), (2, 9000));
    guest.leave(true);
    drop(guest);
    assert_eq!((segment.present(), receive(&mut members[0], late)), (1, Some((5, 9000))));
    assert_eq!(receive(&mut members[0], late), None);
    members[0].connect(late).unwrap();
    assert_eq!(receive(&mut members[0], late), None);
}

#[test]
fn a_buffer_in_the_heap_is_copied_both_ways() {
    let (_segment, mut members) = members(2);
    let block = members[1].heap().allocate(10_000, 1).unwrap();
    let remote = Remote::new(block.as_ptr(), 10_000, members[1].heap());
    assert!(members[0].can_reach(1, &remote));
    let mut copy = vec![0; 5000];
    // SAFETY: the block lives, and nobody else uses it.
    unsafe {
        members[0].write(1, &remote, 100, &pattern(3, 5000)).unwrap();
        assert_eq!(block.as_ptr().add(100).read(), 3);
        members[0].read(1, &remote, 100, &mut copy).unwrap();
    }
    assert_eq!(copy, pattern(3, 5000));
}

#[test]
fn misuse_is_refused() {
    let (segment, mut members) = members(1);
    let refusal = |member| Endpoint::join(&segment, member, [0; 2]).err().map(|error| error.kind());
    assert_eq!(
        [refusal(0), refusal(1)],
        [Some(ErrorKind::AddrInUse), Some(ErrorKind::InvalidInput)]
    );
    assert!(members[0].connect(0).is_err() && members[0].connect(1).is_err());
    assert!(segment.reserve(Segment::MOST_MEMBERS).is_err());
    let heap = members[0].heap();
    assert_eq!(
        heap.allocate(1 << 60, 8).err().map(|error| error.kind()),
        Some(ErrorKind::OutOfMemory)
    );
    assert_eq!(heap.allocate(8, 24).err().map(|error| error.kind()), Some(ErrorKind::InvalidInput));
    let address = segment.offer().unwrap().address().to_owned();
    assert!(Segment::fetch(&address).is_err(), "the offer has ended");
}

#[test]
fn burying_a_member_gives_back_the_cells_that_it_owed() {
    let (segment, mut members) = members(3);
    let whole = Endpoint::LONGEST_PART;
    let lent =
        (0..).take_while(|&number| send_part(&mut members[0], 1, number, whole) == whole).count();
    assert_eq!(receive(&mut members[1], 0), Some((0, whole)));
    members[0].bury(1);
    members[2].bury(1);
    assert_eq!((segment.present(), members[2].has_left(1)), (2, true));
    for number in 0..lent {
        assert_eq!(send_part(&mut members[0], 2, number, whole), whole);
    }
    assert_eq!(send_part(&mut members[0], 2, lent, whole), 0);
    assert!((0..lent).all(|number| receive(&mut members[2], 0) == Some((number, whole))));
}
