//! Messages of any length between two processes that know only a name.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use crate::{Doorbell, Endpoint, Header, Segment, os};

/// The longest name, in bytes.
const LONGEST_NAME: usize = 80;
/// A wait spins for this many looks, offers its core until it has lasted this long, and then sleeps.
const SPINS: u32 = 256;
const TIME_AWAKE: Duration = Duration::from_millis(1);
/// A ring can be missed in the instant of falling asleep, so the first sleep is short. A peer that
/// is killed rings nothing, so none is long.
const FIRST_SLEEP: Duration = Duration::from_millis(1);
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// One end of a channel between two processes of the same user. Messages have any length, go both
/// ways, and keep their order.
///
/// A wait spins for a moment and then sleeps. It fails with [`ErrorKind::BrokenPipe`] if the other
/// end has been dropped or its process has died, but what that end had sent still arrives.
pub struct Connection {
    endpoint: Endpoint,
    peer: usize,
    doorbell: Doorbell,
    /// Holds a message that comes in pieces.
    assembly: Vec<u8>,
    /// An address that is taken for exactly as long as this end exists.
    pulse: Option<os::Listener>,
}

fn pulse_address(token: u64) -> String {
    format!("tutti-pulse-{token:016x}")
}

impl Connection {
    /// Waits for up to `limit` until another process opens the same `name`, of at most 80 bytes.
    /// Either may come first. The name is then free for another pair.
    pub fn open(name: &str, limit: Duration) -> io::Result<Self> {
        if name.len() > LONGEST_NAME {
            let cause = format!("the name of a connection has at most {LONGEST_NAME} bytes");
            return Err(io::Error::new(ErrorKind::InvalidInput, cause));
        }
        let (address, start) = (format!("tutti-connection-{name}"), Instant::now());
        loop {
            let attempt = match Segment::fetch(&address) {
                Ok(segment) => Self::join(&segment, 1).map(Some),
                Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error),
                Err(_) => Self::host(&address, limit.saturating_sub(start.elapsed())),
            };
            match attempt {
                Ok(Some(connection)) => return Ok(connection),
                // Another process was quicker, at either end.
                Err(error) if error.kind() == ErrorKind::AddrInUse && start.elapsed() < limit => {
                    std::thread::sleep(FIRST_SLEEP)
                }
                Err(error) if error.kind() != ErrorKind::AddrInUse => return Err(error),
                _ => {
                    let cause = format!("no other process opened {name:?} within {limit:?}");
                    return Err(io::Error::new(ErrorKind::TimedOut, cause));
                }
            }
        }
    }

    /// The end that comes first, if the other follows in time.
    fn host(address: &str, limit: Duration) -> io::Result<Option<Self>> {
        let segment = Segment::new()?;
        segment.reserve(2)?;
        let mut connection = Self::join(&segment, 0)?;
        let _offer = segment.offer_at(address.to_owned())?;
        Ok(connection.wait_for(limit, |this| this.peer_token())?.map(|_| connection))
    }

    fn join(segment: &Segment, member: usize) -> io::Result<Self> {
        let (token, peer) = (getrandom::u64()? | 1, 1 - member);
        let pulse = Some(os::Listener::bind(&pulse_address(token))?);
        let mut endpoint = Endpoint::join_for_messages(segment, member, [token, 0])?;
        endpoint.connect(peer)?;
        endpoint.doorbell(peer)?.ring();
        Ok(Self {
            doorbell: endpoint.doorbell(member)?,
            endpoint,
            peer,
            assembly: Vec::new(),
            pulse,
        })
    }

    fn peer_token(&self) -> Option<u64> {
        self.endpoint.label(self.peer).map(|[token, _]| token).filter(|&token| token != 0)
    }

    /// Sends a message, waiting for room if need be. Success does not mean that it has been read.
    #[inline]
    pub fn send(&mut self, message: &[u8]) -> io::Result<()> {
        let header = Header { kind: 0, words: [message.len() as u64, 0] };
        if self.endpoint.send_short(self.peer, header, message) {
            return Ok(());
        }
        self.send_slowly(header, message)
    }

    fn send_slowly(&mut self, header: Header, mut rest: &[u8]) -> io::Result<()> {
        loop {
            let sent = self.block_on(|Self { endpoint, peer, .. }| {
                if rest.len() <= Endpoint::LONGEST_MESSAGE {
                    let is_sent = endpoint.send(*peer, header, rest.len(), |to| to.copy_from(rest));
                    return is_sent.then_some(rest.len());
                }
                let sent = endpoint.send_part(*peer, header, rest.len(), |to| {
                    let piece = &rest[..to.size()];
                    to.copy_from(piece);
                });
                (sent > 0).then_some(sent)
            })?;
            rest = &rest[sent..];
            if rest.is_empty() {
                return Ok(());
            }
        }
    }

    /// Waits for the next message.
    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let whole = self.next(<[u8]>::to_vec)?;
        Ok(whole.unwrap_or_else(|_| std::mem::take(&mut self.assembly)))
    }

    /// Waits for the next message, and shows it to `read`. One of up to 64 KiB is usually read where
    /// it lies in shared memory.
    #[inline]
    pub fn receive_with<T>(&mut self, read: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        Ok(self.next(read)?.unwrap_or_else(|read| read(&self.assembly)))
    }

    /// Waits for up to `limit`, and returns whether a message has begun to arrive. With a limit of
    /// zero it only looks, and does not find out whether the peer is gone.
    pub fn wait(&mut self, limit: Duration) -> io::Result<bool> {
        let look = |this: &mut Self| this.endpoint.receive(this.peer, |_, _| false);
        Ok(self.wait_for(limit, look)?.is_some())
    }

    /// Has `read` read a message of one piece. For any other, fills the assembly and gives `read` back.
    #[inline]
    fn next<T, F: FnOnce(&[u8]) -> T>(&mut self, read: F) -> io::Result<Result<T, F>> {
        // This tells the peer that it need not announce each message.
        self.endpoint.poll()?;
        self.assembly.clear();
        let (mut read, mut value) = (Some(read), None);
        let mut is_complete = false;
        while !is_complete {
            self.block_on(|Self { endpoint, peer, assembly, .. }| {
                endpoint.receive(*peer, |header, piece| {
                    let missing = header.words[0] as usize - assembly.len();
                    is_complete = piece.len() == missing;
                    if is_complete && assembly.is_empty() {
                        value = read.take().map(|read| read(piece));
                    } else {
                        assembly.reserve(missing);
                        assembly.extend_from_slice(piece);
                    }
                    true
                })
            })?;
        }
        Ok(value.ok_or_else(|| read.expect("it has not been called")))
    }

    #[inline]
    fn block_on<T>(&mut self, look: impl FnMut(&mut Self) -> Option<T>) -> io::Result<T> {
        Ok(self.wait_for(Duration::MAX, look)?.expect("it has no limit"))
    }

    #[inline]
    fn wait_for<T>(
        &mut self,
        limit: Duration,
        mut look: impl FnMut(&mut Self) -> Option<T>,
    ) -> io::Result<Option<T>> {
        for _ in 0..SPINS {
            match look(self) {
                None if !limit.is_zero() => std::hint::spin_loop(),
                found => return Ok(found),
            }
        }
        self.wait_patiently(limit, &mut look)
    }

    #[inline(never)]
    fn wait_patiently<T>(
        &mut self,
        limit: Duration,
        look: &mut dyn FnMut(&mut Self) -> Option<T>,
    ) -> io::Result<Option<T>> {
        let (start, mut nap) = (Instant::now(), FIRST_SLEEP);
        loop {
            let waited = start.elapsed();
            let ticket = (waited > TIME_AWAKE).then(|| self.doorbell.arm());
            // Asked before the look, which then finds all that a peer sent before it went.
            let is_alone = ticket.is_some() && self.is_peer_gone();
            match (look(self), ticket) {
                (Some(found), _) => return Ok(Some(found)),
                _ if is_alone => {
                    let cause = "the other end of the connection is gone";
                    return Err(io::Error::new(ErrorKind::BrokenPipe, cause));
                }
                _ if waited >= limit => return Ok(None),
                (_, None) => std::thread::yield_now(),
                (_, Some(ticket)) => {
                    let was_rung = self.doorbell.sleep(ticket, nap.min(limit - waited));
                    nap = if was_rung { FIRST_SLEEP } else { LONGEST_SLEEP.min(4 * nap) };
                }
            }
        }
    }

    fn is_peer_gone(&self) -> bool {
        self.peer_token().is_some_and(|token| os::Listener::bind(&pulse_address(token)).is_ok())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.pulse = None;
        let _ = self.endpoint.doorbell(self.peer).inspect(Doorbell::ring);
    }
}
