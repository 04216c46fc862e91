use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;
use std::time::Duration;

use memmap2::{Advice, MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, MemfdFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use rustix::process::{PTracer, Resource};
use rustix::thread::futex;

use super::Direction;

pub type Memory = File;
pub type Mapping = MmapRaw;

pub fn anonymous_file() -> io::Result<File> {
    match rustix::fs::memfd_create("tutti", MemfdFlags::CLOEXEC) {
        Err(Errno::MFILE) => Err(io::Error::other("out of descriptors (ulimit -n)")),
        file => Ok(file?.into()),
    }
}

/// Makes the file at least `len` long. Unlike `ftruncate`, this is safe beside other growers.
pub fn grow(file: &File, len: u64) -> io::Result<()> {
    // The kernel would answer with SIGXFSZ.
    if rustix::process::getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < len) {
        let cause = format!("{len} bytes of shared memory exceed the file size limit (ulimit -f)");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(retry_on_intr(|| rustix::fs::fallocate(file, FallocateFlags::empty(), len - 1, 1))?)
}

pub fn discard(file: &File, offset: u64, len: u64) -> io::Result<()> {
    let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    Ok(retry_on_intr(|| rustix::fs::fallocate(file, flags, offset, len))?)
}

pub use self::{discard as recycle, discard as release};

/// A hole costs nothing, so the place of a chunk is as long as the chunk, and is used once.
pub fn span(len: usize) -> usize {
    len
}

pub fn reuse(_: &File, _len: usize) -> Option<u64> {
    None
}

pub fn map(file: &File, offset: u64, len: usize) -> io::Result<MmapRaw> {
    // Such a system refuses a page when it is touched, by SIGBUS, unless it has been asked before.
    static NEVER_OVERCOMMITS: LazyLock<bool> =
        LazyLock::new(|| number_in("/proc/sys/vm/overcommit_memory".as_ref()) == Some(2));
    let out_of = |what: &str| io::Error::new(io::ErrorKind::OutOfMemory, format!("out of {what}"));
    if *NEVER_OVERCOMMITS {
        retry_on_intr(|| {
            rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, offset, len as u64)
        })
        .map_err(|_| out_of("memory that the system will commit (vm.overcommit_memory is 2)"))?;
    }
    MmapOptions::new().offset(offset).len(len).map_raw(file).map_err(|error| match error.kind() {
        io::ErrorKind::OutOfMemory => {
            out_of("address space (ulimit -v) or of mappings (vm.max_map_count)")
        }
        _ => error,
    })
}

fn number_in(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// A core dump would otherwise allocate and write every untouched page.
pub fn exclude_from_core_dumps(mapping: &MmapRaw) {
    let _ = mapping.advise(Advice::DontDump);
}

/// The main memory that the host or the container has, and swap, in bytes.
pub fn total_memory() -> u64 {
    static LIMIT: LazyLock<Option<u64>> = LazyLock::new(cgroup_memory_limit);
    let system = rustix::system::sysinfo();
    let [main, swap] =
        [system.totalram, system.totalswap].map(|units| units * u64::from(system.mem_unit));
    main.min(LIMIT.unwrap_or(main)) + swap
}

/// The least limit of this process's control group and those above it, in either version.
fn cgroup_memory_limit() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let limit = |line: &str| {
        let (root, file, group) = match line.split_once(':')?.1.split_once(':')? {
            ("", group) => ("/sys/fs/cgroup", "memory.max", group),
            ("memory", group) => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => return None,
        };
        let folders = Path::new(group.trim_start_matches('/')).ancestors();
        folders.filter_map(|folder| number_in(&Path::new(root).join(folder).join(file))).min()
    };
    groups.lines().filter_map(limit).min()
}

/// Returns false if the time ran out.
#[cfg_attr(loom, allow(dead_code))]
pub fn sleep_while(word: &AtomicU32, _: &AtomicU64, value: u32, limit: Duration) -> bool {
    let limit = limit.try_into().ok();
    futex::wait(word, futex::Flags::empty(), value, limit.as_ref()) != Err(Errno::TIMEDOUT)
}

#[cfg_attr(loom, allow(dead_code))]
pub fn wake_all(word: &AtomicU32, _: &AtomicU64) {
    let _ = futex::wake(word, futex::Flags::empty(), i32::MAX as u32);
}

/// A segment on offer. Its address leaves nothing in the file system.
pub struct Offer {
    listener: Arc<Listener>,
    address: String,
    server: Option<JoinHandle<()>>,
}

impl Offer {
    pub(crate) fn new(files: Arc<[File; 2]>, address: String) -> io::Result<Self> {
        let listener = Arc::new(Listener::bind(&address)?);
        let server = listener.clone();
        let serve = move || server.hand_out(&files);
        let server = std::thread::Builder::new().name("tutti-offer".into()).spawn(serve);
        let server = Some(server.map_err(|cause| {
            io::Error::other(format!(
                "out of address space (ulimit -v) or of threads (ulimit -u): {cause}"
            ))
        })?);
        Ok(Self { listener, address, server })
    }

    /// What to pass to [`Segment::fetch`](crate::Segment::fetch).
    pub fn address(&self) -> &str {
        &self.address
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        self.listener.close();
        let _ = self.server.take().map(JoinHandle::join);
    }
}

/// A socket with no file, on which files are handed to processes of the same user.
pub struct Listener(UnixListener);

impl Listener {
    pub fn bind(name: &str) -> io::Result<Self> {
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?).map(Self)
    }

    /// Serves every process of this user that connects, until it is closed.
    pub fn hand_out(&self, files: &[File; 2]) {
        while let Ok((stream, _)) = self.0.accept() {
            if is_own_user(&stream).unwrap_or(false) {
                // The taker reports what it does not get.
                let _ = Self::send(&stream, files);
            }
        }
        // Those that wait must not wait for ever.
        self.close();
        let _ = self.0.set_nonblocking(true);
        while self.0.accept().is_ok() {}
    }

    pub fn close(&self) {
        let _ = rustix::net::shutdown(&self.0, rustix::net::Shutdown::Read);
    }

    fn send(stream: &UnixStream, files: &[File; 2]) -> io::Result<()> {
        let files = files.each_ref().map(File::as_fd);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        let byte = [IoSlice::new(&[0])];
        loop {
            match rustix::net::sendmsg(stream, &byte, &mut control, SendFlags::NOSIGNAL) {
                // Descriptors in flight count against `ulimit -n` until their takers have run.
                Err(Errno::TOOMANYREFS | Errno::INTR) => std::thread::yield_now(),
                result => return Ok(result.map(drop)?),
            }
        }
    }
}

pub fn fetch_files(name: &str) -> io::Result<[File; 2]> {
    let address = SocketAddr::from_abstract_name(name)?;
    let stream = loop {
        match UnixStream::connect_addr(&address) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => break result?,
        }
    };
    if !is_own_user(&stream)? {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user offers it"));
    }
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| {
        let flags = RecvFlags::CMSG_CLOEXEC;
        rustix::net::recvmsg(&stream, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)
    })?;
    let files = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => {
            Some([files.next()?.into(), files.next()?.into()])
        }
        _ => None,
    });
    files.ok_or_else(|| {
        io::Error::other("no segment arrived: its owner refused, or no descriptor is left")
    })
}

fn is_own_user(stream: &UnixStream) -> io::Result<bool> {
    Ok(rustix::net::sockopt::socket_peercred(stream)?.uid == rustix::process::geteuid())
}

/// Lets the parent's other descendants copy to and from this process where Yama would forbid it.
pub fn admit_siblings() {
    if let Some(parent) = rustix::process::getppid().filter(|parent| !parent.is_init()) {
        // Without Yama this fails, and nothing needs admitting.
        let _ = rustix::process::set_ptracer(PTracer::ProcessID(parent));
    }
}

/// # Safety
/// `local` is valid for `len` bytes, and so is `remote` in that process if it is written.
pub unsafe fn copy_across(
    direction: Direction,
    process: u32,
    local: *mut u8,
    remote: u64,
    len: usize,
) -> io::Result<()> {
    let call = match direction {
        Direction::Read => libc::process_vm_readv,
        Direction::Write => libc::process_vm_writev,
    };
    let mut done = 0;
    // One call moves at most 2 GiB.
    while done < len {
        let part = |base: *mut u8| libc::iovec {
            iov_base: base.wrapping_add(done).cast(),
            iov_len: len - done,
        };
        // SAFETY: both ranges lie within those that the caller vouches for.
        match unsafe { call(process as _, &part(local), 1, &part(remote as *mut u8), 1, 0) } {
            ..=0 => return Err(io::Error::last_os_error()),
            moved => done += moved as usize,
        }
    }
    Ok(())
}

/// Asks for huge pages under a range, which makes copies between processes several times faster.
///
/// The contents do not change. It costs a millisecond or two for each MiB.
pub fn prefer_huge_pages(start: *const u8, len: usize) {
    const MADV_COLLAPSE: libc::c_int = 25;
    const HUGE_PAGE: usize = 2 << 20;
    // One at a time, since the kernel gives up at the first that it cannot have.
    for page in (start.addr() & !(HUGE_PAGE - 1)..start.addr() + len).step_by(HUGE_PAGE) {
        // SAFETY: this advice changes neither contents nor protection, whatever is mapped there.
        unsafe { libc::madvise(page as *mut _, HUGE_PAGE, MADV_COLLAPSE) };
    }
}
