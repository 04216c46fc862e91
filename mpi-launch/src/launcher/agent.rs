//! `mpiexec` on another host, started through ssh or `srun` and told everything on standard input.

use std::io::{self, Write};
use std::time::Instant;

use super::channel::{ALL, BEAT, Channel, GREETING, Message, VERSION};
use super::site::{self, Site};
use crate::os::signal::{Signal, Signals};
use crate::os::stream::{self, Watch};

#[derive(Clone, Copy)]
enum Ready {
    Orders,
    Room,
    Signal,
    Site(site::Ready),
}

/// Serves until the job is over, or the connection is.
///
/// # Safety
/// The process has one thread.
pub unsafe fn run() -> io::Result<()> {
    // A login script may have left a line unfinished.
    io::stdout().write_all(format!("\n{GREETING}{VERSION}\n").as_bytes())?;
    let mut parent = Channel::new(stream::own(io::stdin())?, Some(stream::own(io::stdout())?))?;
    let mut signals = Signals::for_the_job()?;
    // SAFETY: the caller has one thread, and we start none.
    let mut site = unsafe { Site::new() };
    let (mut next_beat, mut may_pause) = (Instant::now() + BEAT, false);
    while !(site.is_finished() && parent.is_flushed()) {
        let mut watch = Watch::new();
        watch.input(&signals, Ready::Signal);
        parent.watch_input(&mut watch, Ready::Orders);
        parent.watch_room(&mut watch, Ready::Room);
        // Everything below waits for as long as the way up is behind.
        let listens = parent.is_flushed();
        site.watch(&mut watch, listens, Ready::Site);
        for ready in watch.wait(site.deadline().into_iter().chain([next_beat]).min())? {
            match ready {
                Ready::Orders => {
                    let Some(orders) = parent.receive() else {
                        site.abandon();
                        return Ok(());
                    };
                    orders.messages().for_each(|(host, order)| site.deliver(host, order));
                }
                Ready::Signal => {
                    let Some(signal) = signals.take().map(|got| got.signal) else { continue };
                    // Slurm signals the task of a step, and means its ranks.
                    site.deliver(ALL, Message::Raise(signal));
                    // It also warns in this way before it stops them all.
                    (next_beat, may_pause) = (Instant::now(), signal == Signal::SUSPEND);
                }
                Ready::Site(ready) => site.on_ready(ready),
                Ready::Room => {}
            }
        }
        if !listens {
            site.excuse_silence();
        }
        if next_beat <= Instant::now() {
            parent.send(ALL, Message::Beat(may_pause));
            next_beat = Instant::now() + BEAT;
        }
        site.advance();
        parent.forward(site.take_reports());
        parent.flush();
    }
    Ok(())
}
