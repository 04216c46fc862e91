//! Models of what a doorbell says besides waking.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use loom::thread::spawn;

use super::model;
use crate::Doorbell;
use crate::os::waker;
use crate::region::Region;

/// A doorbell, whose first word also serves for news.
fn doorbell() -> (Doorbell, Region) {
    let region = Region::zeroed(Doorbell::BYTES);
    (Doorbell::new(region.clone()), region)
}

#[test]
fn who_arms_again_after_a_ring_sees_its_news() {
    model(|| {
        let (doorbell, region) = doorbell();
        let (ticket, ringer, news) = (doorbell.arm(), doorbell.clone(), region.clone());
        let ringer = spawn(move || {
            news.word(0).store(1, Relaxed);
            ringer.ring();
        });
        if doorbell.sleep(ticket, Duration::MAX) {
            doorbell.arm();
            assert_eq!(region.word(0).load(Relaxed), 1);
        }
        ringer.join().unwrap();
    });
}

#[test]
fn mail_is_fetched_or_stays_flagged() {
    model(|| {
        let (doorbell, region) = doorbell();
        let (outsider, mail) = (doorbell.clone(), region.clone());
        let outsider = spawn(move || {
            mail.word(0).store(1, Relaxed);
            outsider.set_mail(true);
        });
        doorbell.set_mail(false);
        let is_fetched = region.word(0).load(Relaxed) == 1;
        outsider.join().unwrap();
        assert!(is_fetched || doorbell.has_mail());
    });
}

#[test]
fn a_ringer_finds_the_event_or_its_first_sleeper_does_not_sleep() {
    model(|| {
        let (_, region) = doorbell();
        let shared = region.clone();
        let ringer = spawn(move || {
            shared.futex().fetch_add(2, SeqCst);
            waker::look_up(shared.word(Doorbell::WAKER))
        });
        waker::publish(region.word(Doorbell::WAKER), 7);
        let is_rung = region.futex().load(Relaxed) != 0;
        assert!(ringer.join().unwrap() == Some(7) || is_rung);
    });
}
