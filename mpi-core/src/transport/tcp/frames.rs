//! Packets as a stream of bytes. This does no input or output.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use mpi_shm::Header;
use mpi_shm::copy::kernel_crawls;

/// The longest packet that is delivered in one.
pub const LONGEST_WHOLE: usize = 16 << 10;
/// The longest that may be delivered in parts. Other packets wait behind it.
pub const LONGEST_DIVISIBLE: usize = 4 << 20;
/// Parts are multiples of this, but for the last.
const PART_UNIT: usize = 64;
const PADDING: u16 = 256;
const CAPACITY: usize = 96 << 10;
/// After a long packet another is likely, and what is read with its frame costs a copy.
const SHORT_READ: usize = 2 << 10;

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Form {
    Whole = 1,
    /// The second word of its header is an offset, which grows with each part.
    Divisible = 2,
    /// The last frame of a process that has finalized.
    Goodbye = 3,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    len: u32,
    form: u8,
    kind: u8,
    /// How many bytes to pass over before the payload.
    padding: u16,
    words: [u64; 2],
}

impl Frame {
    pub fn new(form: Form, header: Header, len: usize) -> Self {
        Self {
            len: len as u32,
            form: form as u8,
            kind: header.kind,
            padding: 0,
            words: header.words,
        }
    }

    /// Appends the frame of a payload that is written from where it lies, straight after `write`.
    ///
    /// The kernel mostly copies a write to the start of a page. On some processors that halves the
    /// speed of both sides, if the payload then lies almost where it does in its own page.
    pub fn append_for(header: Header, payload: &[u8], write: &mut Vec<u8>) {
        let (in_write, in_memory) = (write.len() + size_of::<Self>(), payload.as_ptr().addr());
        let crawls = kernel_crawls(in_write, in_memory) || kernel_crawls(in_memory, in_write);
        let padding = if crawls { PADDING } else { 0 };
        let frame = Self { padding, ..Self::new(Form::Divisible, header, payload.len()) };
        write.extend_from_slice(bytemuck::bytes_of(&frame));
        write.resize(write.len() + usize::from(padding), 0);
    }
}

/// What is at the front of the input.
#[derive(Debug, PartialEq)]
pub enum Front {
    Packet(Header, Range<usize>),
    Incomplete,
    Goodbye,
    Malformed,
}

/// Bytes that have been read and not yet consumed.
pub struct Input {
    buffer: Box<[u8]>,
    unread: Range<usize>,
    /// The packet whose frame has been consumed: its header, the bytes it has left, and its form.
    open: Option<(Header, usize, Form)>,
    was_long: bool,
}

impl Default for Input {
    fn default() -> Self {
        Self { buffer: vec![0; CAPACITY].into(), unread: 0..0, open: None, was_long: false }
    }
}

impl Input {
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.buffer[range]
    }

    #[inline]
    pub fn front(&mut self) -> Front {
        let (header, left, form) = match self.open {
            Some(open) => open,
            None => {
                let Some(bytes) = self.buffer[self.unread.clone()].get(..size_of::<Frame>()) else {
                    return Front::Incomplete;
                };
                let Frame { len, form, kind, padding, words } = bytemuck::pod_read_unaligned(bytes);
                let len = len as usize;
                let form = match form {
                    _ if padding > PADDING => return Front::Malformed,
                    1 if len <= LONGEST_WHOLE => Form::Whole,
                    2 if len <= LONGEST_DIVISIBLE && words[1] <= isize::MAX as u64 => {
                        Form::Divisible
                    }
                    3 => return Front::Goodbye,
                    _ => return Front::Malformed,
                };
                let head = size_of::<Frame>() + usize::from(padding);
                if self.unread.len() < head {
                    return Front::Incomplete;
                }
                self.unread.start += head;
                self.was_long = len > LONGEST_WHOLE;
                *self.open.insert((Header { kind, words }, len, form))
            }
        };
        let len = match self.unread.len() {
            buffered if buffered >= left => left,
            buffered if buffered >= PART_UNIT && form == Form::Divisible => {
                buffered / PART_UNIT * PART_UNIT
            }
            _ => return Front::Incomplete,
        };
        Front::Packet(header, self.unread.start..self.unread.start + len)
    }

    /// Passes over the `len` bytes that [`front`](Self::front) gave.
    #[inline]
    pub fn consume(&mut self, len: usize) {
        self.unread.start += len;
        self.advance(len);
    }

    /// Counts bytes of the open packet.
    #[inline]
    pub fn advance(&mut self, len: usize) {
        self.open = self.open.filter(|&(_, left, _)| left > len).map(|(mut header, left, form)| {
            header.words[1] += len as u64;
            (header, left - len, form)
        });
    }

    /// The rest of a long packet, if it is worth reading straight to its place, and the few bytes
    /// of it that are here already.
    pub fn long_rest(&self) -> Option<(Header, usize, &[u8])> {
        let (header, left, _) = self.open.filter(|&(_, left, _)| left > LONGEST_WHOLE)?;
        (self.unread.len() < PART_UNIT).then(|| (header, left, &self.buffer[self.unread.clone()]))
    }

    /// Where to read to, once the front is incomplete.
    pub fn room(&mut self) -> &mut [u8] {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let end = if self.was_long && self.open.is_none() { SHORT_READ } else { CAPACITY };
        &mut self.buffer[self.unread.end..end]
    }

    pub fn fill(&mut self, len: usize) {
        self.unread.end += len;
    }
}

/// Feeds `stream` to an input in reads of at most `step`, and gives the packets with their parts
/// joined. It panics if a bound is broken.
#[cfg(any(test, fuzzing))]
pub fn parse(mut stream: &[u8], step: usize) -> Vec<(Header, Vec<u8>)> {
    let (mut input, mut packets, mut continues) =
        (Input::default(), Vec::<(Header, Vec<u8>)>::new(), false);
    loop {
        match input.front() {
            Front::Packet(header, range) => {
                if !continues {
                    packets.push((header, Vec::new()));
                }
                let (first, bytes) = packets.last_mut().expect("one is open");
                assert!(
                    bytes.len().is_multiple_of(PART_UNIT)
                        && header.words[1] - first.words[1] == bytes.len() as u64
                );
                bytes.extend(input.bytes(range.clone()));
                assert!(bytes.len() <= LONGEST_DIVISIBLE);
                input.consume(range.len());
                continues = input.open.is_some();
            }
            Front::Incomplete if !stream.is_empty() => {
                let room = input.room();
                let len = room.len().min(step).min(stream.len());
                assert!(len > 0);
                room[..len].copy_from_slice(stream.split_off(..len).expect("it is that long"));
                input.fill(len);
            }
            _ => return packets,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn packets_survive_any_division_into_reads(
            shapes in prop::collection::vec((any::<u8>(), any::<u32>(), prop_oneof![0..100usize, 0..200_000usize]), 0..8),
            step in prop_oneof![7..100usize, 100..200_000usize],
        ) {
            let (mut stream, mut packets) = (Vec::new(), Vec::new());
            for (kind, word, len) in shapes {
                let header = Header { kind, words: [7, word.into()] };
                let form = if len > LONGEST_WHOLE || kind % 2 == 0 { Form::Divisible } else { Form::Whole };
                let payload: Vec<_> = (0..len).map(|index| (index % 251) as u8 ^ kind).collect();
                let frame = Frame { padding: PADDING * u16::from(kind % 3 == 0), ..Frame::new(form, header, len) };
                stream.extend([bytemuck::bytes_of(&frame), &vec![1; frame.padding.into()], &payload].concat());
                packets.push((header, payload));
            }
            prop_assert!(parse(&stream, step) == packets);
        }

        #[test]
        fn noise_yields_no_more_than_it_holds(noise in prop::collection::vec(prop_oneof![4 => 0..3u8, 1 => any::<u8>()], 0..2000)) {
            let payload: usize = parse(&noise, 100).iter().map(|(_, bytes)| size_of::<Frame>() + bytes.len()).sum();
            prop_assert!(payload <= noise.len());
        }
    }

    #[test]
    fn a_length_past_the_bound_is_malformed() {
        for (form, len) in
            [(Form::Whole, LONGEST_WHOLE + 1), (Form::Divisible, LONGEST_DIVISIBLE + 1)]
        {
            let mut input = Input::default();
            input.room()[..size_of::<Frame>()].copy_from_slice(bytemuck::bytes_of(&Frame::new(
                form,
                Header::default(),
                len,
            )));
            input.fill(size_of::<Frame>());
            assert_eq!(input.front(), Front::Malformed);
        }
    }
}
