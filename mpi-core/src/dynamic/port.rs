//! Ports, at which one group waits for another.
//!
//! A guest knocks with its card and a fresh context. On that context the owner lets it in or turns
//! it away, and the guest says whether it is still there.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use crate::comm::side_line::{Purpose, SideLine};
use crate::engine::Engine;
use crate::runtime::{CARD_BYTES, Invitation, Runtime};
use crate::transport::Process;
use crate::{Bridge, Comm, Error, ErrorClass, Result, Universe};

const KNOCK_BYTES: usize = CARD_BYTES + size_of::<u64>();
/// What each side of [`Universe::join_over`] sends: the name of a port, padded with spaces.
const GREETING_BYTES: usize = 256;

/// A place for other groups to connect to. Dropping it closes it, and turns away those who wait.
pub struct Port {
    invitation: Invitation,
    name: String,
}

fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorClass::Port, problem)
}

fn door(name: &str) -> SideLine {
    SideLine::named(name, Purpose::Connect)
}

/// The other side's yes or no, unless it has gone or `gives_up` says so first.
fn answer(line: SideLine, from: Process, gives_up: impl Fn() -> bool) -> Result<Option<bool>> {
    let mut word = [0; Engine::LONGEST_REBUFF];
    let came =
        line.receive_unless(Some(from), &mut word, || gives_up() || !Runtime::get().has_link(from));
    let came = came.or_else(|error| error.unless_loss().map(|()| false))?;
    Ok(came.then_some(word[0] != 0))
}

impl Port {
    /// How long a connection waits to be accepted, unless the program says.
    pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(180);

    /// Without `listens`, only processes that share this one's memory can connect.
    pub(super) fn open(listens: bool) -> Result<Self> {
        let invitation = Runtime::get().invite(listens)?;
        let port = Self { name: invitation.text(), invitation };
        door(&port.name).set_open(true);
        Ok(port)
    }

    /// One word, which lets whoever has it connect. Keep it like a password.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The next guest that has not withdrawn. Once it `gives_up`, only one that is here already.
    fn next_guest(&self, gives_up: impl Fn() -> bool) -> Result<Option<Bridge>> {
        let (runtime, door) = (Runtime::get(), door(&self.name));
        let mut knock = [0; KNOCK_BYTES];
        while door.receive_unless(None, &mut knock, &gives_up)? {
            let (card, context) = knock.split_last_chunk().expect("a knock ends with a context");
            let line = SideLine::on(u64::from_ne_bytes(*context), Purpose::Connect);
            let guest = runtime.meet(card)?;
            if answer(line, guest, || true)?.is_none() && runtime.has_link(guest) {
                return Ok(Some(Bridge {
                    line,
                    remote_leader: guest,
                    seal: Some(self.invitation.seal()),
                }));
            }
            runtime.part_unless_tied(guest);
        }
        Ok(None)
    }

    /// Waits for a guest, for as long as `check` finds nothing wrong.
    pub(super) fn let_in(&self, check: impl Fn() -> Result<()>) -> Result<Bridge> {
        loop {
            check()?;
            let Some(bridge) = self.next_guest(|| check().is_err())? else { continue };
            bridge.line.send(bridge.remote_leader, &[1u8]).or_else(Error::unless_loss)?;
            if answer(bridge.line, bridge.remote_leader, || false)? == Some(true) {
                return Ok(bridge);
            }
            Runtime::get().part_unless_tied(bridge.remote_leader);
        }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        door(&self.name).set_open(false);
        while let Ok(Some(Bridge { line, remote_leader, .. })) = self.next_guest(|| true) {
            // A guest that cannot be told gives up by itself.
            let _ = line.send(remote_leader, &[0u8]);
            Runtime::get().part_unless_tied(remote_leader);
        }
    }
}

/// Knocks at the port called `name`, and waits to be let in.
pub(super) fn knock(name: &str, patience: Option<Duration>) -> Result<Bridge> {
    let (runtime, began) = (Runtime::get(), Instant::now());
    let (owner, seal) = runtime.accept_invitation(name)?;
    runtime.try_to_link(owner).map_err(refusal)?;
    let context = runtime.fresh_contexts(1);
    let knock = [runtime.own_card(false, Some(&seal))?, context.to_ne_bytes().into()].concat();
    let line = SideLine::on(context, Purpose::Connect);
    door(name).knock(owner, &knock, line).or_else(Error::unless_loss)?;

    let welcome =
        answer(line, owner, || patience.is_some_and(|patience| began.elapsed() >= patience))?;
    if welcome == Some(false) || !runtime.has_link(owner) {
        return Err(refusal("the port is closed, or its process cannot be reached"));
    }
    line.send(owner, &[u8::from(welcome.is_some())])?;
    let seconds = patience.unwrap_or_default().as_secs_f64();
    let late = || refusal(format_args!("nobody accepted the connection within {seconds} s"));
    welcome.map(|_| Bridge { line, remote_leader: owner, seal: Some(seal) }).ok_or_else(late)
}

impl Universe {
    /// Opens a port, and with it this process's TCP port.
    pub fn open_port(&self) -> Result<Port> {
        Port::open(true)
    }

    /// An intercommunicator with the process at the other end of `stream`, which makes the same
    /// call. Each side writes 256 bytes, and reads as many.
    pub fn join_over(&self, mut stream: impl Read + Write + Send) -> Result<Comm> {
        let _errand = crate::explain::Errand::begin();
        let (runtime, port) = (self.own().runtime(), self.open_port()?);
        let (ours, mut theirs) = (format!("{:GREETING_BYTES$}", port.name()), [0; GREETING_BYTES]);
        // The other process may need messages from this one before it gets to its call.
        let greeted = std::thread::scope(|scope| {
            let (done, outcome) = std::sync::mpsc::channel();
            let (ours, theirs) = (ours.as_bytes(), &mut theirs);
            scope.spawn(move || {
                let _ = done.send(stream.write_all(ours).and_then(|()| stream.read_exact(theirs)));
                runtime.doorbell.ring();
            });
            runtime.wait_for(|| outcome.try_recv().ok())
        });
        greeted.map_err(|cause| {
            Error::new(ErrorClass::Other, format_args!("cannot talk over the socket: {cause}"))
        })?;
        let theirs = String::from_utf8_lossy(&theirs);
        let theirs = theirs.trim_end();
        self.own().join(0, || {
            if port.name() < theirs { port.let_in(|| Ok(())) } else { knock(theirs, None) }
        })
    }
}

impl Comm {
    /// Waits for a group to [`connect`](Self::connect) to a port of the `root`, which alone is asked
    /// for it. Collective.
    pub fn accept<P: std::ops::Deref<Target = Port>>(
        &self,
        root: u32,
        port: impl FnOnce() -> Result<P>,
    ) -> Result<Self> {
        // The port stays open until the cards under its seal have been read.
        let mut held = None;
        let _errand = crate::explain::Errand::begin();
        self.join_at_root(root, || held.insert(port()?).let_in(|| self.require_whole()))
    }

    /// Connects to a group that [accepts](Self::accept). Only the `root` is asked for the name of
    /// the port, and for how long to wait. Collective.
    pub fn connect(
        &self,
        root: u32,
        port: impl FnOnce() -> Result<(String, Duration)>,
    ) -> Result<Self> {
        let _errand = crate::explain::Errand::begin();
        self.join_at_root(root, || {
            port().and_then(|(name, patience)| knock(name.trim(), Some(patience)))
        })
    }
}
