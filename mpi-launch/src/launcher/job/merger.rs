//! Merges the output of many ranks so that no line holds the text of two.

use std::collections::{BTreeMap, VecDeque};
use std::io::Write;
use std::mem;
use std::time::{Duration, Instant};

/// How long an unfinished line is held back before it is taken for a prompt, and shown.
const PROMPT_DELAY: Duration = Duration::from_millis(50);
/// How long other ranks wait for a line that is showing to be finished, before it is broken off.
const PATIENCE: Duration = Duration::from_secs(1);
/// The most bytes held back of one line, and behind one line.
const MAX_HELD: usize = 1 << 20;
/// Buffered C streams are written in multiples of this, without regard for lines.
const BLOCK: usize = 4096;

/// The start of a line, held back.
struct Unfinished {
    bytes: Vec<u8>,
    /// When to show it; never, if it is just where a block happened to end.
    due: Option<Instant>,
}

/// The state of the last line of the merged output.
#[derive(Clone, Copy, Default, PartialEq)]
enum Tail {
    #[default]
    Finished,
    /// This rank may continue it.
    Open(u32),
    /// It has no newline, and never will.
    Abandoned,
}

/// One merged stream. The caller supplies the time.
#[derive(Default)]
pub struct Merger {
    /// What can be written out.
    pub ready: VecDeque<u8>,
    label: bool,
    tail: Tail,
    unfinished: BTreeMap<u32, Unfinished>,
    /// Lines that wait behind an open one, and when their patience ends.
    waiting: VecDeque<(u32, Vec<u8>)>,
    waiting_bytes: usize,
    patience_ends: Option<Instant>,
}

impl Merger {
    /// With `label`, each line begins with its rank.
    pub fn new(label: bool) -> Self {
        Self { label, ..Self::default() }
    }

    /// Takes bytes that `rank` wrote.
    pub fn push(&mut self, rank: u32, bytes: &[u8], now: Instant) {
        let cut = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let (lines, rest) = bytes.split_at(cut);
        if !lines.is_empty() {
            match self.unfinished.remove(&rank) {
                Some(start) => self.offer(rank, &[&start.bytes, lines].concat(), now),
                None => self.offer(rank, lines, now),
            }
        }
        if rest.is_empty() {
            return;
        } else if self.tail == Tail::Open(rank) {
            return self.emit(rank, rest);
        }
        let line =
            self.unfinished.entry(rank).or_insert(Unfinished { bytes: Vec::new(), due: None });
        line.bytes.extend(rest);
        line.due =
            (!bytes.len().is_multiple_of(BLOCK)).then(|| line.due.unwrap_or(now + PROMPT_DELAY));
        if line.bytes.len() >= MAX_HELD {
            self.break_line();
            self.show(rank);
        }
    }

    /// Notes that `rank` will write no more.
    pub fn end(&mut self, rank: u32, now: Instant) {
        if self.tail == Tail::Open(rank) {
            self.break_line();
        } else if let Some(line) = self.unfinished.remove(&rank) {
            self.offer(rank, &line.bytes, now);
        }
    }

    /// Lets go of everything, and adds a last line of our own, which may be empty.
    pub fn finish(&mut self, last_line: &str, now: Instant) {
        self.break_line();
        while let Some(&rank) = self.unfinished.keys().next() {
            self.end(rank, now);
        }
        self.interject(last_line);
    }

    /// Adds whole lines of our own.
    pub fn interject(&mut self, lines: &str) {
        self.break_line();
        let label = mem::take(&mut self.label);
        self.emit(u32::MAX, lines.as_bytes());
        self.label = label;
    }

    /// When [`advance`](Self::advance) next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        match self.tail {
            Tail::Open(_) => {
                let starved = self.first_due().map(|(due, _)| due + PATIENCE);
                self.patience_ends.into_iter().chain(starved).min()
            }
            _ => self.first_due().map(|(due, _)| due),
        }
    }

    /// Shows what has waited long enough.
    pub fn advance(&mut self, now: Instant) {
        while self.deadline().is_some_and(|deadline| deadline <= now) {
            self.break_line();
            if let Some((_, rank)) = self.first_due().filter(|&(due, _)| due <= now) {
                self.show(rank);
            }
        }
    }

    fn first_due(&self) -> Option<(Instant, u32)> {
        self.unfinished.iter().filter_map(|(&rank, line)| Some((line.due?, rank))).min()
    }

    fn show(&mut self, rank: u32) {
        if let Some(line) = self.unfinished.remove(&rank) {
            self.emit(rank, &line.bytes);
        }
    }

    /// Passes on text that `rank` will not continue, unless another rank's line is open.
    fn offer(&mut self, rank: u32, text: &[u8], now: Instant) {
        if matches!(self.tail, Tail::Open(owner) if owner != rank) {
            self.waiting.push_back((rank, text.to_vec()));
            self.waiting_bytes += text.len();
            self.patience_ends.get_or_insert(now + PATIENCE);
            if self.waiting_bytes < MAX_HELD {
                return;
            }
        } else {
            self.emit(rank, text);
        }
        self.break_line();
    }

    /// Takes the last line from its rank, and lets those that waited go.
    fn break_line(&mut self) {
        for (rank, text) in mem::take(&mut self.waiting) {
            self.emit(rank, &text);
        }
        (self.waiting_bytes, self.patience_ends) = (0, None);
        if self.tail != Tail::Finished {
            self.tail = Tail::Abandoned;
        }
    }

    fn emit(&mut self, rank: u32, text: &[u8]) {
        let Some(&last) = text.last() else { return };
        let mut continues = self.tail == Tail::Open(rank);
        if !continues && self.tail != Tail::Finished {
            self.ready.push_back(b'\n');
        }
        if self.label {
            for line in text.split_inclusive(|&byte| byte == b'\n') {
                if !mem::take(&mut continues) {
                    let _ = write!(self.ready, "[{rank}] ");
                }
                self.ready.extend(line);
            }
        } else {
            self.ready.extend(text);
        }
        self.tail = if last == b'\n' { Tail::Finished } else { Tail::Open(rank) };
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn taken(merger: &mut Merger) -> String {
        String::from_utf8(merger.ready.drain(..).collect()).unwrap()
    }

    #[test]
    fn a_prompt_shows_and_others_wait_for_it_but_not_for_ever() {
        let (mut merger, start) = (Merger::new(true), Instant::now());
        merger.push(0, b"size? ", start);
        assert_eq!(merger.deadline(), Some(start + PROMPT_DELAY));
        merger.advance(start + PROMPT_DELAY);
        merger.push(1, b"one\n", start);
        assert_eq!(taken(&mut merger), "[0] size? ");
        merger.push(0, b"ok\nmore? ", start);
        merger.advance(start + PROMPT_DELAY);
        merger.push(1, b"two\n", start);
        assert_eq!(taken(&mut merger), "ok\n[1] one\n[0] more? ");
        merger.advance(start + PATIENCE);
        assert_eq!((taken(&mut merger).as_str(), merger.deadline()), ("\n[1] two\n", None));
    }

    #[test]
    fn the_end_of_a_block_is_no_prompt() {
        let mut merger = Merger::new(false);
        merger.push(0, &[b'x'; BLOCK], Instant::now());
        assert_eq!((merger.ready.len(), merger.deadline()), (0, None));
    }

    #[test]
    fn one_rank_passes_unchanged_however_long_its_line() {
        let (mut merger, now) = (Merger::new(false), Instant::now());
        (0..3).for_each(|_| merger.push(0, &vec![b'x'; MAX_HELD], now));
        assert_eq!(merger.ready.len(), 3 * MAX_HELD);
        merger.finish("", now);
        assert_eq!(taken(&mut merger), "x".repeat(3 * MAX_HELD));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn ranks_never_share_a_line(
            writes in vec((0..3u32, "[a-c\n]{1,6}", 0..400u64), 0..40),
            slow in any::<bool>(),
        ) {
            let (mut merger, mut now) = (Merger::new(true), Instant::now());
            let mut written = [const { String::new() }; 3];
            for (rank, text, pause) in writes {
                now += Duration::from_millis(if slow { pause } else { pause / 20 });
                merger.advance(now);
                merger.push(rank, text.as_bytes(), now);
                written[rank as usize] += &text;
            }
            merger.finish("", now);
            let merged = taken(&mut merger);
            for (rank, text) in written.iter().enumerate() {
                let label = format!("[{rank}] ");
                let lines: Vec<_> = merged.lines().filter_map(|line| line.strip_prefix(&label)).collect();
                prop_assert_eq!(lines.concat(), text.replace('\n', ""));
                prop_assert!(slow || lines == text.lines().collect::<Vec<_>>());
            }
        }
    }
}
