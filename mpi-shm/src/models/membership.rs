//! Models of members that come and go.

use std::sync::atomic::Ordering::Relaxed;

use loom::thread::spawn;

use super::model;
use crate::Segment;
use crate::endpoint::leaving::{has_left, mark_as_left};
use crate::region::Region;
use crate::remote::Identity;

/// A word for each reserver stands for the growth of the file, which comes before its numbers.
#[test]
fn numbers_are_reserved_once_and_after_their_homes_exist() {
    model(|| {
        let (segment, grown) = (Segment::new().unwrap(), Region::zeroed(16));
        let reservers = [1, 2].map(|count| {
            let (segment, grown) = (segment.clone(), grown.clone());
            spawn(move || {
                grown.word(8 * (count - 1)).store(1, Relaxed);
                segment.reserve(count).unwrap()
            })
        });
        let seen = segment.reserved();
        for count in [1, 2].into_iter().filter(|count| seen & count != 0) {
            assert_eq!(grown.word(8 * (count - 1)).load(Relaxed), 1);
        }
        let ranges = reservers.map(|reserver| reserver.join().unwrap());
        assert!(ranges == [0..1, 1..3] || ranges == [2..3, 0..2]);
    });
}

#[test]
fn a_desk_is_taken_once() {
    model(|| {
        let desk = Region::zeroed(64);
        let same = desk.clone();
        let rival = spawn(move || Identity::publish(&same).is_ok());
        assert_ne!(Identity::publish(&desk).is_ok(), rival.join().unwrap());
    });
}

#[test]
fn a_member_leaves_once() {
    model(|| {
        let home = Region::zeroed(64);
        let same = home.clone();
        let burier = spawn(move || mark_as_left(&same));
        assert_ne!(mark_as_left(&home), burier.join().unwrap());
    });
}

#[test]
fn who_sees_a_member_gone_sees_its_last_message() {
    model(|| {
        let (home, channel) = (Region::zeroed(64), Region::zeroed(8));
        let (its_home, its_channel) = (home.clone(), channel.clone());
        let leaver = spawn(move || {
            its_channel.word(0).store(1, Relaxed);
            mark_as_left(&its_home);
        });
        assert!(!has_left(&home) || channel.word(0).load(Relaxed) == 1);
        leaver.join().unwrap();
    });
}
