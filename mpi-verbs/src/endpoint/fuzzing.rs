//! What must hold of an endpoint whatever a connected peer writes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use bytemuck::Zeroable;

use super::wire::{BUFFER, SLOT, SLOTS, STAMP, Stamp};
use super::{Config, Endpoint, Header};
use crate::device::{
    Access, Address, Completion, Completions, Datagram, Device, Limits, List, Path, Queue,
    Registration, Status, Work, flag,
};

#[derive(Default)]
struct State {
    datagrams: VecDeque<Datagram>,
    buffers: VecDeque<Work>,
    completions: VecDeque<Completion>,
    ring: Option<usize>,
}

/// A device that hands datagrams back, so that its endpoint connects to itself, and drops the rest.
#[derive(Clone, Default)]
struct Mirror(Arc<Mutex<State>>);

impl Mirror {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("a panic ends the run")
    }
}

// SAFETY: it touches no memory.
unsafe impl Device for Mirror {
    fn limits(&self) -> Limits {
        let (longest_message, receives, completions, depth) = (1 << 20, 16, 64, 8);
        Limits { longest_message, receives, completions, depth, ..Limits::default() }
    }

    unsafe fn register(
        &mut self,
        start: *mut u8,
        _: usize,
        access: Access,
        _: &mut Registration,
    ) -> Status {
        if access == Access::Full {
            self.state().ring = Some(start.expose_provenance());
        }
        Status::OK
    }

    fn deregister(&mut self, _: u32) {}

    fn create_queue(&mut self, made: &mut Queue) -> Status {
        (made.inline, made.is_in_order) = (64, true);
        Status::OK
    }

    fn connect_queue(&mut self, _: &mut Queue, _: &Path) -> Status {
        Status::OK
    }

    fn stop_queue(&mut self, _: u32) {}

    unsafe fn post(&mut self, _: u32, chain: List<'_, Work>) -> Status {
        let signalled = chain.get().iter().filter(|work| work.flags & flag::SIGNALLED != 0);
        let completion = |work: &Work| Completion { id: work.id, ..Completion::default() };
        self.state().completions.extend(signalled.map(completion));
        Status::OK
    }

    unsafe fn post_receives(&mut self, buffers: List<'_, Work>) -> Status {
        self.state().buffers.extend(buffers.get());
        Status::OK
    }

    fn poll(&mut self, found: &mut Completions) -> i32 {
        let mut state = self.state();
        found
            .iter_mut()
            .map_while(|it| state.completions.pop_front().map(|next| *it = next))
            .count() as i32
    }

    fn arm(&mut self, _: bool) -> Status {
        Status::OK
    }

    fn set_low_mark(&mut self, _: u32) -> Status {
        Status::OK
    }

    fn send_datagram(&mut self, _: &Address, datagram: &Datagram) -> Status {
        self.state().datagrams.push_back(*datagram);
        Status::OK
    }

    fn receive_datagram(&mut self, datagram: &mut Datagram) -> bool {
        self.state().datagrams.pop_front().map(|next| *datagram = next).is_some()
    }

    fn take_events(&mut self) -> u32 {
        0
    }
}

impl State {
    /// Completes a receive of `len` bytes that end in `end`, in its buffer or told of as a write.
    fn arrive(&mut self, len: usize, end: &[u8], is_write: bool) {
        let buffer = self.buffers.pop_front().expect("the receive queue never runs dry");
        if !is_write {
            place(buffer.local as usize + len, end);
        }
        let (id, len) = (buffer.id, len as u32);
        self.completions.push_back(Completion { id, len, is_write, ..Completion::default() });
    }
}

/// Writes `bytes` just before the address `end`.
fn place(end: usize, bytes: &[u8]) {
    let start = std::ptr::with_exposed_provenance_mut::<u8>(end - bytes.len());
    // SAFETY: the callers stay within a posted buffer or a slot, and the endpoint is not running.
    unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
}

/// Takes `bytes` as steps, each a byte for what happens, a length and that many bytes.
pub fn bundles(mut bytes: &[u8]) {
    let mirror = Mirror::default();
    let config = Config { own: 0, prove: Box::new(|_| [0; 32]), locked_limit: None };
    let mut endpoint = Endpoint::new(Box::new(mirror.clone()), config).expect("it refuses nothing");
    endpoint.connect(0, &Address::default());
    endpoint.poll();
    assert!(endpoint.is_open(0));
    while let Some(&[step, len]) = bytes.split_off(..2)
        && let Some(body) = bytes.split_off(..usize::from(len).min(SLOT - STAMP))
    {
        let (number, len) =
            (endpoint.link(0).expect("it has opened").0.expected, body.len() as u32);
        let stamp = Stamp { number, len, notice: step >> 5, mark: 1, ..Stamp::zeroed() };
        let stamped = [body, bytemuck::bytes_of(&stamp)].concat();
        let ring = mirror.state().ring;
        match (step & 7, ring) {
            (0, _) => mirror.state().arrive(body.len(), body, false),
            (1, _) => mirror.state().arrive(stamped.len(), &stamped, false),
            (2, Some(ring)) => place(ring + (usize::from(step >> 3) % SLOTS + 1) * SLOT, &stamped),
            (3, _) => mirror.state().arrive(body.len() * BUFFER / 8, &[], true),
            (4, _) => {
                _ = endpoint.send_part(0, Header::default(), body.len().pow(2), |it| it.fill(1))
            }
            (5, _) if step < 128 => endpoint.watch(),
            (5, _) => endpoint.stop_watching(),
            _ => while endpoint.receive(0, |_, payload| payload.len() < BUFFER) == Some(true) {},
        }
        endpoint.attend(Instant::now());
    }
    endpoint.abandon(0);
    assert_eq!((endpoint.port.occupied, endpoint.port.in_flight), (0, 0));
}

#[cfg(test)]
#[test]
fn no_bundle_upsets_an_endpoint() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        // Enough sound bundles for a ring come first.
        let mut bytes = [&[1, 24][..], &[0; 24]].concat().repeat(random.usize(..24));
        for _ in 0..20 {
            let len = random.choice([0, 16, 24, 200]).unwrap();
            bytes.extend([random.u8(..) >> random.u8(..6), len]);
            bytes.extend((0..len).map(|_| random.u8(..) * u8::from(random.u8(..) < 20)));
        }
        bundles(&bytes);
    }
}
