//! What a rank needs to reach its launcher.

use std::fs::{self, DirBuilder, File};
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use rustix::io::{Errno, FdFlags, fcntl_getfd, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketType, sockopt,
};

/// The address ranges and paths of the files that a process has mapped.
fn mapped_files(process: impl std::fmt::Display) -> Vec<(String, PathBuf)> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let file = |line: &[u8]| {
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        let range = line.split(|&byte| byte == b' ').next()?;
        Some((String::from_utf8_lossy(range).into_owned(), super::text(path).into()))
    };
    maps.split(|&byte| byte == b'\n').filter_map(file).collect()
}

/// The program or library that holds this code, by its real path.
pub fn own_file() -> Option<PathBuf> {
    let address = |digits| usize::from_str_radix(digits, 16).ok();
    let files = mapped_files("self");
    files.iter().find_map(|(range, path)| {
        let (start, end) = range.split_once('-')?;
        (address(start)?..address(end)?)
            .contains(&(own_file as *const ()).addr())
            .then(|| path.clone())
    })
}

/// The library with this `name`, in any version, that the nearest of our ancestors has loaded.
pub fn library_of_ancestors(name: &str) -> Option<PathBuf> {
    let parent = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    let files = std::iter::successors(Some(parent_id()), parent).flat_map(mapped_files);
    files.map(|(_, path)| path).find(|path| {
        path.file_name().is_some_and(|file| file.to_string_lossy().starts_with(name))
            && path.exists()
    })
}

/// Makes others' locks on a file fail while it is open, if its file system has locks.
pub fn hold(file: &File) {
    let _ = file.try_lock();
}

/// Creates a new file, and the folders above it, for this user alone.
pub fn create_private(path: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// A process that removes files when this one drops it, or dies. Without it, they just stay.
#[derive(Debug)]
pub struct Sweeper(Option<LauncherSocket>);

impl Sweeper {
    pub fn start() -> Self {
        // `sort` holds the paths back until their end. In the background, it is no child of ours.
        const SCRIPT: &str = "exec 3<&0; sort -z <&3 | xargs -0 rm -f -- &";
        let start = |(ours, theirs)| {
            let mut shell = Command::new("/bin/sh");
            shell
                .args(["-c", SCRIPT])
                .env_clear()
                .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
                .current_dir("/")
                .process_group(0);
            shell.stdin(theirs).stdout(Stdio::null()).stderr(Stdio::null()).status().map(|_| ours)
        };
        Self(LauncherSocket::pair().and_then(start).ok())
    }

    pub fn entrust(&self, path: &Path) {
        let entry = [path.as_os_str().as_encoded_bytes(), b"\0"].concat();
        let _ = self.0.as_ref().map(|socket| socket.send(&entry));
    }
}

/// Has this process's exit wait for `child`, and fail if that does.
pub fn await_at_exit(child: Child) {
    static CHILD: Mutex<Option<Child>> = Mutex::new(None);
    extern "C" fn wait() {
        // In a forked copy of this process, the wait fails at once.
        let status = CHILD.try_lock().ok().and_then(|mut child| child.take()?.wait().ok());
        if let Some(code @ 1..) = status.map(|status| status.code().unwrap_or(1)) {
            // SAFETY: a null stream means all. A handler may not call `exit` again, but may this.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(code);
            }
        }
    }
    if let Ok(mut place) = CHILD.lock() {
        *place = Some(child);
        // SAFETY: the C library runs the handler before it unloads the code.
        unsafe { libc::atexit(wait) };
    }
}

/// Gives a new value to a variable that is already in the environment.
pub fn replace_variable(name: &str, value: &str) {
    if std::env::var_os(name).is_some() {
        // SAFETY: for a name that exists, the C library swaps one pointer. It neither moves the
        // table nor frees the inherited string, so a `getenv` on another thread stays valid.
        unsafe { std::env::set_var(name, value) };
    }
}

/// A blocking stream socket that leads to a launcher.
#[derive(Debug)]
pub struct LauncherSocket(OwnedFd);

impl LauncherSocket {
    /// Takes over descriptor `number`, and keeps it from programs that this process starts.
    pub fn adopt(number: u32) -> io::Result<Self> {
        let number = RawFd::try_from(number).map_err(|_| Errno::BADF)?;
        // SAFETY: the borrow serves only for calls that fail cleanly on a closed descriptor.
        let fd = unsafe { BorrowedFd::borrow_raw(number) };
        // A close-on-exec descriptor cannot have been inherited: it belongs to other code here.
        if fcntl_getfd(fd)?.contains(FdFlags::CLOEXEC) {
            return Err(Errno::BADF.into());
        }
        if sockopt::socket_type(fd)? != SocketType::STREAM {
            return Err(Errno::PROTOTYPE.into());
        }
        fcntl_setfd(fd, FdFlags::CLOEXEC)?;
        // SAFETY: it is open and inherited, and the flag just set keeps it from being adopted again.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(number) }))
    }

    /// A new socket, and its other end as the standard input of a launcher yet to start.
    pub fn pair() -> io::Result<(Self, Stdio)> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((Self(ours.into()), OwnedFd::from(theirs).into()))
    }

    /// Sends all of `bytes`. A closed peer is an error, not a `SIGPIPE`.
    pub fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let sent = retry_on_intr(|| rustix::net::send(&self.0, bytes, SendFlags::NOSIGNAL))?;
            bytes = &bytes[sent..];
        }
        Ok(())
    }

    /// Sends a few `bytes`, and with them a copy of `file`.
    pub fn send_with_file(&self, bytes: &[u8], file: &File) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut control, files) = (SendAncillaryBuffer::new(&mut space), [file.as_fd()]);
        control.push(SendAncillaryMessage::ScmRights(&files));
        let flags = SendFlags::NOSIGNAL;
        loop {
            match rustix::net::sendmsg(&self.0, &[IoSlice::new(bytes)], &mut control, flags) {
                Ok(sent) => return self.send(&bytes[sent..]),
                // The user's descriptors in flight are limited, and relays are about to take them.
                Err(Errno::TOOMANYREFS | Errno::INTR) => std::thread::yield_now(),
                Err(cause) => return Err(cause.into()),
            }
        }
    }

    /// As [`receive`](Self::receive), but it fails if no bytes have come.
    pub fn receive_now(&self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::net::recv(&self.0, buffer, RecvFlags::DONTWAIT)?.0)
    }

    /// Waits for bytes; 0 means that the peer has closed.
    pub fn receive(&self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(retry_on_intr(|| rustix::io::read(&self.0, &mut *buffer))?)
    }
}
