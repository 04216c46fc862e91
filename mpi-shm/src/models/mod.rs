//! Loom models of the lock-free parts.

mod membership;
mod waking;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use loom::thread::{spawn, yield_now};

use crate::cells::{self, Pool};
use crate::channel::{self, Channel};
use crate::homes::Homes;
use crate::region::{Region, fence};
use crate::ring::{Reader, Ring, Writer};
use crate::roster::Roster;
use crate::slots::is_deserted;
use crate::{Doorbell, Header, Slots};

fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.max_branches = 10_000;
    builder.check(body);
}

fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(value) => return value,
            None => yield_now(),
        }
    }
}

fn channel_pair() -> [Channel; 2] {
    let shape = channel::Shape { spacing: 8, baton: 8, ring: 256 };
    let region = Region::zeroed(shape.bytes());
    [0, 1].map(|side| Channel::new(region.clone(), shape, side))
}

fn send(channel: &mut Channel, number: u8, len: usize) {
    let room = until(|| channel.room(len, 32));
    let header = Header { kind: number, words: [number.into(), 7] };
    channel.send(room, header, false, |bytes| bytes.fill(number));
}

fn expect(channel: &mut Channel, number: u8, len: usize) {
    let record = until(|| channel.front());
    let header = Header { kind: number, words: [number.into(), 7] };
    assert_eq!(channel.read(record), (header, &vec![number; len][..]));
    channel.consume(record);
}

#[test]
fn messages_keep_their_order_across_baton_and_ring() {
    model(|| {
        let [mut one, mut other] = channel_pair();
        let lengths = [(1, 16), (2, 8), (3, 8)];
        let sender = spawn(move || {
            lengths.into_iter().for_each(|(number, len)| send(&mut one, number, len))
        });
        lengths.into_iter().for_each(|(number, len)| expect(&mut other, number, len));
        sender.join().unwrap();
    });
}

#[test]
fn batons_are_written_only_by_their_holders() {
    model(|| {
        let exchange = |mut channel: Channel| {
            for round in 1..=2 {
                send(&mut channel, round, 8);
                expect(&mut channel, round, 8);
            }
        };
        let [one, other] = channel_pair();
        let peer = spawn(move || exchange(one));
        exchange(other);
        peer.join().unwrap();
    });
}

#[test]
fn each_ticket_is_taken_by_just_one_side() {
    model(|| {
        let [mut issuer, other] = channel_pair();
        let tickets = [issuer.issue_ticket(), issuer.issue_ticket()];
        let peer = spawn(move || tickets.map(|ticket| other.take_ticket(ticket, false)));
        let withdrawn = tickets.map(|ticket| issuer.take_ticket(ticket, true));
        assert_eq!(peer.join().unwrap(), withdrawn.map(|is_withdrawn| !is_withdrawn));
    });
}

#[test]
fn a_ring_reuses_only_returned_space_and_hides_old_payloads() {
    // The first payload covers the place where the third record's frame goes.
    const LENGTHS: [usize; 4] = [40, 40, 8, 8];
    model(|| {
        let (region, ring) = (Region::zeroed(200), Ring { consumed: 0, start: 8, capacity: 128 });
        let (shared, mut writer, mut reader) =
            (region.clone(), Writer::new(ring), Reader::new(ring));
        let sender = spawn(move || {
            for len in LENGTHS {
                let offset = until(|| writer.reserve(&shared, len));
                // SAFETY: loom checks it.
                unsafe { shared.bytes_mut(offset + 24, len) }.fill(len as u8);
                shared.word(offset).store(len as u64, Release);
            }
        });
        for len in LENGTHS {
            let frame = until(|| {
                Some(region.word(reader.front()).load(Acquire)).filter(|&frame| frame != 0)
            });
            assert_eq!(frame, len as u64);
            // SAFETY: loom checks it.
            assert_eq!(unsafe { region.bytes(reader.front() + 24, len) }, vec![len as u8; len]);
            reader.advance(&region, len);
        }
        sender.join().unwrap();
    });
}

#[test]
fn a_cell_is_filled_again_only_after_it_was_read() {
    model(|| {
        let shape = cells::Shape { receipts: 0, start: 8, per_member: 1, cell: 72 };
        let homes = [Region::zeroed(80), Region::zeroed(80)];
        let [mut lender, mut debtor] = [0, 1].map(|member| {
            let homes = homes.clone();
            Pool::new(Homes::new(move |member| Ok(homes[member].clone())), shape, member)
        });
        let (loans, arrivals) = loom::sync::mpsc::channel();
        let sender = spawn(move || {
            for number in 0..3 {
                until(|| lender.has_cell().then_some(()));
                loans.send(lender.lend(1, 8, |_, bytes, _| bytes.fill(number))).unwrap();
            }
        });
        for number in 0..3 {
            let loan = arrivals.recv().unwrap();
            // SAFETY: loom checks it.
            assert_eq!(unsafe { debtor.read(0, loan) }, [number; 8]);
            debtor.repay(0, loan);
        }
        sender.join().unwrap();
    });
}

#[test]
fn no_caller_is_lost_and_each_is_seen_with_its_message() {
    model(|| {
        let (region, messages) = (Region::zeroed(8 + 16 * 8), Region::zeroed(16));
        let callers = [1, 64].map(|caller| {
            let (roster, messages) = (Roster::new(region.clone()), messages.clone());
            spawn(move || {
                messages.word(caller / 64 * 8).store(1, Relaxed);
                roster.call(caller);
            })
        });
        let roster = Roster::new(region);
        let take = || {
            let callers = if roster.has_callers() { roster.take_callers() } else { Vec::new() };
            callers
                .iter()
                .for_each(|caller| assert_eq!(messages.word(caller / 64 * 8).load(Relaxed), 1));
            callers
        };
        let mut seen = take();
        callers.into_iter().for_each(|caller| caller.join().unwrap());
        seen.extend(take());
        seen.sort_unstable();
        assert_eq!(seen, [1, 64]);
    });
}

/// The fence stands for the time in which a real store becomes visible, which bounds the first sleep.
#[test]
fn a_sleeper_sees_the_news_or_is_woken_even_if_another_arms_again() {
    model(|| {
        let region = Region::zeroed(Doorbell::BYTES);
        let doorbell = Doorbell::new(region.clone());
        let (news, ringer, rival) = (region.clone(), doorbell.clone(), doorbell.clone());
        let threads = [
            spawn(move || {
                news.word(0).store(1, Relaxed);
                fence(SeqCst);
                ringer.ring();
            }),
            spawn(move || _ = rival.arm()),
        ];
        let ticket = doorbell.arm();
        let has_seen = region.word(0).load(Relaxed) == 1;
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert!(has_seen || doorbell.sleep(ticket, Duration::MAX));
    });
}

/// Two members each post a number and count in; the last adds them up for both. Their maker then
/// takes the memory back.
#[test]
fn the_last_to_arrive_at_slots_sees_all_and_the_last_to_leave_frees_them() {
    const ARRIVALS: usize = 0;
    const DONE: usize = 8;
    const NUMBERS: usize = 16;
    const SUM: usize = 32;
    model(|| {
        let (members, memory) = (Region::zeroed(8), Region::zeroed(40));
        members.word(0).store(2, Relaxed);
        let take_part = |member: usize| {
            let (slots, memory) = (Slots::new(members.clone(), memory.clone()), memory.clone());
            // SAFETY: loom reports any race on these bytes.
            move || unsafe {
                memory.bytes_mut(NUMBERS + 8 * member, 1)[0] = 1 << member;
                if slots.add(ARRIVALS, 1) == 1 {
                    memory.bytes_mut(SUM, 1)[0] =
                        memory.bytes(NUMBERS, 1)[0] + memory.bytes(NUMBERS + 8, 1)[0];
                    slots.store(DONE, 1);
                }
                until(|| (slots.load(DONE) == 1).then_some(()));
                assert_eq!(memory.bytes(SUM, 1), [3]);
            }
        };
        let other = spawn(take_part(1));
        take_part(0)();
        until(|| is_deserted(&members).then_some(()));
        // SAFETY: as above.
        unsafe { memory.bytes_mut(0, 40) }.fill(0);
        other.join().unwrap();
    });
}
