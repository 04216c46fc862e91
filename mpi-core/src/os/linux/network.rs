use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::io::Errno;
use rustix::net::{
    AddressFamily, SendAncillaryBuffer, SendFlags, SocketFlags, SocketType, sockopt,
};
use rustix::process::Resource;
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};

use crate::os::Interest;

impl Interest {
    fn flags(self) -> EventFlags {
        match self {
            Self::Readable => EventFlags::IN,
            Self::Writable => EventFlags::OUT,
            Self::ReadableOnce => EventFlags::IN | EventFlags::ONESHOT,
        }
    }
}

/// A set of things to wait for, each under a token. It is readable while any of them is ready.
pub struct Poller(OwnedFd);

impl Poller {
    pub fn new() -> io::Result<Self> {
        with_descriptor(|| Ok(Self(epoll::create(epoll::CreateFlags::CLOEXEC)?)))
    }

    pub fn add(&self, source: &impl AsFd, token: u64, interest: Interest) -> io::Result<()> {
        Ok(epoll::add(&self.0, source, EventData::new_u64(token), interest.flags())?)
    }

    /// Adds a readable source that a library owns. It leaves the set when the library closes it.
    pub fn add_foreign(&self, descriptor: i32, token: u64) -> io::Result<()> {
        // SAFETY: it is open, and is borrowed only for the call.
        let source = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
        self.add(&source, token, Interest::Readable)
    }

    pub fn change(&self, source: &impl AsFd, token: u64, interest: Interest) -> io::Result<()> {
        Ok(epoll::modify(&self.0, source, EventData::new_u64(token), interest.flags())?)
    }

    /// Closing is not enough, since a forked child may hold the source open.
    pub fn remove(&self, source: &impl AsFd) {
        let _ = epoll::delete(&self.0, source);
    }

    /// Passes the tokens of what is ready to `ready`.
    pub fn wait(&self, limit: Option<Duration>, ready: impl FnMut(u64)) {
        let mut events = [MaybeUninit::uninit(); 64];
        let limit = limit.and_then(|limit| limit.try_into().ok());
        if let Ok((events, _)) = epoll::wait(&self.0, &mut events, limit.as_ref()) {
            events.iter().map(|event| event.data.u64()).for_each(ready);
        }
    }
}

impl AsFd for Poller {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Becomes readable at a time that any thread can set, without waking the one that waits.
pub struct Alarm(OwnedFd);

impl Alarm {
    pub fn new() -> io::Result<Self> {
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        with_descriptor(|| {
            Ok(Self(rustix::time::timerfd_create(TimerfdClockId::Monotonic, flags)?))
        })
    }

    pub fn set(&self, delay: Duration) {
        let it_value = delay.max(Duration::from_nanos(1)).try_into().unwrap_or_default();
        let time = Itimerspec { it_interval: Default::default(), it_value };
        let _ = rustix::time::timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &time);
    }

    pub fn silence(&self) {
        let _ = rustix::io::read(&self.0, &mut [0; 8]);
    }
}

impl AsFd for Alarm {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Opens something, raising the soft limit on descriptors if that is what it takes.
fn with_descriptor<T>(mut open: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match open() {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::MFILE) => {}
            outcome => return outcome,
        }
        let mut limit = rustix::process::getrlimit(Resource::Nofile);
        let (soft, hard) = (limit.current.unwrap_or(u64::MAX), limit.maximum.unwrap_or(u64::MAX));
        limit.current = Some(soft.saturating_mul(2).min(hard));
        if soft == hard || rustix::process::setrlimit(Resource::Nofile, limit).is_err() {
            let cause = format!(
                "all {soft} descriptors that the hard limit allows are in use (ulimit -Hn)"
            );
            return Err(io::Error::new(io::ErrorKind::QuotaExceeded, cause));
        }
    }
}

fn socket_for(address: SocketAddr) -> io::Result<OwnedFd> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    with_descriptor(|| Ok(rustix::net::socket_with(family, SocketType::STREAM, flags, None)?))
}

/// An IPv6 listener takes IPv4 too.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = socket_for(address)?;
    if address.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, false)?;
    }
    if address.port() != 0 {
        // The connections of a job that has just ended must not keep a fixed port taken.
        sockopt::set_socket_reuseaddr(&socket, true)?;
    }
    rustix::net::bind(&socket, &address)?;
    rustix::net::listen(&socket, i32::MAX)?;
    Ok(socket.into())
}

pub fn accept(listener: &TcpListener) -> io::Result<TcpStream> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    with_descriptor(|| tune(rustix::net::accept_with(listener, flags)?))
}

/// The stream becomes writable when it has connected or failed.
pub fn start_connecting(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = socket_for(address)?;
    match rustix::net::connect(&socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => tune(socket),
        Err(error) => Err(error.into()),
    }
}

/// No delay for short writes, and an error within half a minute if the other host vanishes.
fn tune(socket: OwnedFd) -> io::Result<TcpStream> {
    sockopt::set_tcp_nodelay(&socket, true)?;
    sockopt::set_socket_keepalive(&socket, true)?;
    sockopt::set_tcp_keepidle(&socket, Duration::from_secs(10))?;
    sockopt::set_tcp_keepintvl(&socket, Duration::from_secs(3))?;
    sockopt::set_tcp_keepcnt(&socket, 6)?;
    Ok(socket.into())
}

/// Unlike `write_vectored`, it raises no SIGPIPE.
#[inline]
pub fn send(stream: &TcpStream, parts: [&[u8]; 2]) -> io::Result<usize> {
    Ok(match parts {
        [only, []] | [[], only] => rustix::net::send(stream, only, SendFlags::NOSIGNAL)?,
        _ => rustix::net::sendmsg(
            stream,
            &parts.map(IoSlice::new),
            &mut SendAncillaryBuffer::default(),
            SendFlags::NOSIGNAL,
        )?,
    })
}

#[inline]
pub fn receive(stream: &TcpStream, room: &mut [u8]) -> io::Result<usize> {
    Ok(rustix::net::recv(stream, room, rustix::net::RecvFlags::empty())?.0)
}

/// Closing does that, even at exit.
pub fn finish_sending(_: &TcpStream) {}

/// Text that is equal for exactly those processes that reach each other over loopback.
pub fn network_name() -> io::Result<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    Ok(format!("{}-{}", boot.trim(), std::fs::metadata("/proc/self/ns/net")?.ino()))
}
