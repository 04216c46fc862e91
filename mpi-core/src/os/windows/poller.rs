//! Waiting for sockets, with `WSAPoll`.
//!
//! That takes a list which cannot change meanwhile, so a thread that changes a set interrupts
//! whoever waits for it, with a datagram.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::windows::io::{AsRawHandle, AsRawSocket, AsSocket, HandleOrNull};
use std::os::windows::io::{OwnedHandle, OwnedSocket};
use std::ptr::null;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, POLLWRNORM, WSAPOLLFD, WSAPoll};
use windows_sys::Win32::System::Threading::{
    CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, CreateWaitableTimerExW, INFINITE, SetWaitableTimer,
    TIMER_ALL_ACCESS, WaitForSingleObject,
};

use crate::os::Interest;

/// A socket that is readable once it has been rung. It hears only itself.
struct Chime(UdpSocket);

impl Chime {
    fn new() -> io::Result<Arc<Self>> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.connect(socket.local_addr()?)?;
        socket.set_nonblocking(true)?;
        Ok(Arc::new(Self(socket)))
    }

    fn ring(&self) {
        let _ = self.0.send(&[0]);
    }

    fn silence(&self) {
        while self.0.recv(&mut [0]).is_ok() {}
    }
}

#[derive(Clone)]
pub enum Watched {
    /// A duplicate, since a socket must not be closed while another thread polls it.
    Socket(Arc<OwnedSocket>),
    Set(Arc<Set>),
}

/// What a [`Poller`] can wait for.
pub trait Source {
    /// What no other source has.
    fn key(&self) -> u64;
    fn watched(&self) -> io::Result<Watched>;
}

macro_rules! sockets {
    ($($type:ty: $this:ident => $socket:expr;)*) => {$(
        impl Source for $type {
            fn key(&$this) -> u64 {
                $socket.as_raw_socket()
            }

            fn watched(&$this) -> io::Result<Watched> {
                Ok(Watched::Socket(Arc::new($socket.as_socket().try_clone_to_owned()?)))
            }
        }
    )*};
}

sockets! {
    TcpStream: self => self;
    TcpListener: self => self;
    Alarm: self => self.chime.0;
}

impl Source for Poller {
    fn key(&self) -> u64 {
        self.chime.0.as_raw_socket()
    }

    fn watched(&self) -> io::Result<Watched> {
        Ok(Watched::Set(self.set.clone()))
    }
}

struct Entry {
    watched: Watched,
    token: u64,
    /// `None` once a single report has been made.
    interest: Option<Interest>,
}

#[derive(Default)]
pub struct Set {
    entries: Mutex<HashMap<u64, Entry>>,
    /// That of the poller which holds this set among its sources.
    outer: OnceLock<Arc<Chime>>,
}

/// A socket to poll, for what, and the key and token of the entry that it stands for.
type Listed = (Arc<OwnedSocket>, Interest, u64, u64);

impl Set {
    fn entries(&self) -> MutexGuard<'_, HashMap<u64, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn list(&self) -> Vec<Listed> {
        let mut listed = Vec::new();
        for (&key, Entry { watched, token, interest }) in self.entries().iter() {
            match (watched, *interest) {
                (_, None) => {}
                (Watched::Socket(socket), Some(it)) => {
                    listed.push((socket.clone(), it, key, *token))
                }
                (Watched::Set(inner), _) => listed.extend(
                    inner.list().into_iter().map(|(socket, it, ..)| (socket, it, key, *token)),
                ),
            }
        }
        listed
    }
}

/// A set of things to wait for, each under a token. It is readable while any of them is ready.
pub struct Poller {
    set: Arc<Set>,
    chime: Arc<Chime>,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        Ok(Self { set: Arc::default(), chime: Chime::new()? })
    }

    pub fn add(&self, source: &impl Source, token: u64, interest: Interest) -> io::Result<()> {
        let watched = source.watched()?;
        if let Watched::Set(inner) = &watched {
            inner.outer.get_or_init(|| self.chime.clone());
        }
        self.set.entries().insert(source.key(), Entry { watched, token, interest: Some(interest) });
        self.interrupt();
        Ok(())
    }

    /// Only verbs has such sources.
    pub fn add_foreign(&self, _descriptor: i32, _token: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn change(&self, source: &impl Source, token: u64, interest: Interest) -> io::Result<()> {
        let mut entries = self.set.entries();
        let entry = entries.get_mut(&source.key()).ok_or(io::ErrorKind::NotFound)?;
        entry.token = token;
        if entry.interest.replace(interest) != Some(interest) {
            drop(entries);
            self.interrupt();
        }
        Ok(())
    }

    pub fn remove(&self, source: &impl Source) {
        self.set.entries().remove(&source.key());
        self.interrupt();
    }

    /// A set within another is only ever asked, never waited for.
    fn interrupt(&self) {
        self.set.outer.get().unwrap_or(&self.chime).ring();
    }

    /// Passes the tokens of what is ready to `ready`. It may return early, with none.
    pub fn wait(&self, limit: Option<Duration>, ready: impl FnMut(u64)) {
        let listed = self.set.list();
        let request = |socket: u64, interest| WSAPOLLFD {
            fd: socket as _,
            events: if interest == Interest::Writable { POLLWRNORM } else { POLLRDNORM },
            revents: 0,
        };
        let mut polls = vec![request(self.chime.0.as_raw_socket(), Interest::Readable)];
        polls.extend(listed.iter().map(|(socket, it, ..)| request(socket.as_raw_socket(), *it)));
        let milliseconds = limit
            .map_or(-1, |limit| limit.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX));
        // SAFETY: the list has the length given, and its sockets stay open.
        if unsafe { WSAPoll(polls.as_mut_ptr(), polls.len() as u32, milliseconds) } <= 0 {
            return;
        }
        if polls[0].revents != 0 {
            self.chime.silence();
        }
        let (mut entries, mut tokens) = (self.set.entries(), Vec::new());
        for (poll, &(_, _, key, token)) in polls[1..].iter().zip(&listed) {
            let entry = entries.get_mut(&key).filter(|it| it.token == token && poll.revents != 0);
            if let Some(Entry { interest: interest @ Some(_), .. }) = entry {
                interest.take_if(|it| *it == Interest::ReadableOnce);
                tokens.push(token);
            }
        }
        drop((entries, listed));
        tokens.into_iter().for_each(ready);
    }
}

/// Becomes readable at a time that any thread can set, without waking the one that waits.
///
/// A thread of its own waits for a precise timer. `WSAPoll`'s has steps of 16 ms.
pub struct Alarm {
    chime: Arc<Chime>,
    timer: Arc<OwnedHandle>,
}

impl Alarm {
    pub fn new() -> io::Result<Self> {
        const PRECISE: u32 = CREATE_WAITABLE_TIMER_HIGH_RESOLUTION;
        // SAFETY: the call takes no memory, and the handle is null or new.
        let timer = unsafe {
            let timer = CreateWaitableTimerExW(null(), null(), PRECISE, TIMER_ALL_ACCESS);
            OwnedHandle::try_from(HandleOrNull::from_raw_handle(timer))
        };
        let timer = Arc::new(timer.map_err(|_| io::Error::last_os_error())?);
        let alarm = Self { chime: Chime::new()?, timer: timer.clone() };
        let chime = Arc::downgrade(&alarm.chime);
        super::spawn_without_signals("tutti-alarm", move || {
            // SAFETY: the handle is open.
            while unsafe { WaitForSingleObject(timer.as_raw_handle(), INFINITE) } == 0
                && let Some(chime) = chime.upgrade()
            {
                chime.ring();
            }
        })?;
        Ok(alarm)
    }

    pub fn set(&self, delay: Duration) {
        if delay.is_zero() {
            return self.chime.ring();
        }
        // A negative time is relative, in units of 100 ns.
        let due = -(delay.as_nanos().div_ceil(100) as i64);
        // SAFETY: the handle is open, and there is no callback.
        unsafe { SetWaitableTimer(self.timer.as_raw_handle(), &due, 0, None, null(), 0) };
    }

    pub fn silence(&self) {
        self.chime.silence();
    }
}

impl Drop for Alarm {
    /// The thread wakes once more, finds the chime gone, and ends.
    fn drop(&mut self) {
        self.set(Duration::from_secs(1));
    }
}
