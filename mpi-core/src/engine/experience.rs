//! Learning whether long messages from a peer come faster in one copy or in two.
//!
//! That depends on the kernel, the size of the pages, and whose cache the program has left the data
//! in. So the receiver times both ways, for each peer and size, and follows the winner.

use std::time::{Duration, Instant};

use mpi_shm::{Race, copy};

/// In nanoseconds a byte: about the time to read a buffer and write it again from another cache.
const LONGEST_AFTERMATH: f32 = 0.6;
/// The share of its own time that a direct copy is charged for what it costs later than that.
const DIRECT_HANDICAP: f32 = 0.25;
/// A way is tried for this many runs, since the first find the caches as the other left them. Where
/// messages go back and forth between distant cores, that lasts for more than three.
const TRIAL: u32 = 6;
/// A run of this many messages is a trial by itself.
const LONG_RUN: usize = 8;
/// Messages that never stop overlapping must not make a trial endless.
const LONGEST_RUN: usize = 64;

/// Messages that are expected to behave alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class {
    magnitude: u8,
    is_shared: bool,
}

impl Class {
    pub fn of(len: usize, is_shared: bool) -> Self {
        Self { magnitude: len.ilog2() as u8, is_shared }
    }

    fn trial(self) -> u32 {
        if 1 << self.magnitude < copy::BEYOND_CACHE { TRIAL } else { 1 }
    }
}

/// Messages that overlap in time. They go the same way, and are timed together.
struct Run {
    is_direct: bool,
    messages: usize,
    unfinished: usize,
    bytes: usize,
    start: Instant,
    end: Instant,
}

/// What has been learnt about one peer.
#[derive(Default)]
pub struct Experience {
    records: Vec<Record>,
}

impl Experience {
    pub fn record(&mut self, class: Class) -> &mut Record {
        let known = self.records.iter().position(|record| record.class == class);
        let known = known.unwrap_or_else(|| {
            let race = Race::new(class.trial());
            self.records.push(Record { class, race, run: None, is_new: true });
            self.records.len() - 1
        });
        &mut self.records[known]
    }
}

pub struct Record {
    class: Class,
    race: Race,
    run: Option<Run>,
    is_new: bool,
}

impl Record {
    /// Whether a message of `len` bytes goes in one copy, and whether it is being timed. If so, its
    /// [arrival](Self::arrived) must be noted.
    pub fn admit(&mut self, len: usize) -> (bool, bool) {
        let run = match self.run.take() {
            Some(run) if run.unfinished > 0 => self.run.insert(run),
            last => {
                let start = Instant::now();
                last.inspect(|last| self.charge(last, start));
                let is_direct = self.race.picks_rival();
                let run =
                    Run { is_direct, messages: 0, unfinished: 0, bytes: 0, start, end: start };
                self.run.insert(run)
            }
        };
        if run.messages == LONGEST_RUN {
            return (self.race.rival_leads(), false);
        }
        (run.messages, run.unfinished) = (run.messages + 1, run.unfinished + 1);
        run.bytes += len;
        (run.is_direct, true)
    }

    pub fn arrived(&mut self) {
        if let Some(run) = &mut self.run {
            (run.unfinished, run.end) = (run.unfinished - 1, Instant::now());
        }
    }

    /// Brings the next trial forward, because conditions have changed.
    pub fn hasten(&mut self) {
        self.race.hasten();
    }

    /// Charges the last run, now that the next has come. A direct copy leaves the data in the wrong
    /// core's cache, for which the program pays later; so a short time after it counts too.
    fn charge(&mut self, run: &Run, now: Instant) {
        let per_byte = |time: Duration| time.as_nanos().max(1) as f32 / run.bytes as f32;
        let own = per_byte(run.end - run.start);
        let unseen = if run.is_direct { DIRECT_HANDICAP * own } else { 0.0 };
        let cost = own + unseen + per_byte(now - run.end).min(LONGEST_AFTERMATH);
        // The very first run also pays for pages that are touched for the first time.
        let is_long = !std::mem::take(&mut self.is_new) && run.messages >= LONG_RUN;
        for _ in 0..if is_long { self.class.trial() } else { 1 } {
            self.race.record(run.is_direct, cost);
        }
    }
}
