//! What a rank needs to reach its launcher.

use std::ffi::{CString, OsString, c_void};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use windows_sys::Win32::Foundation::{
    GetHandleInformation, HANDLE_FLAG_INHERIT, SetHandleInformation,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_DELETE_ON_CLOSE, FILE_TYPE_PIPE, GetFileType, LockFile,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
    GetModuleFileNameW, GetModuleHandleExW,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

use super::check;
use super::pipe::{self, Direction, Operation};

/// A pipe carries no handles. A parcel is this byte, which no request has, the length of its text,
/// a process id and a handle in that process, and then the text.
pub(super) const PARCEL_MARK: u8 = 0;
pub(super) const PARCEL_HEADER: usize = 10;

/// The program or library that holds this code.
pub fn own_file() -> Option<PathBuf> {
    let flags =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    let (mut module, mut path) = (null_mut(), vec![0; 1 << 15]);
    // SAFETY: the address lies in a module that stays loaded, and the buffer has the length given.
    let len = unsafe {
        check(GetModuleHandleExW(flags, own_file as *const u16, &mut module)).ok()?;
        GetModuleFileNameW(module, path.as_mut_ptr(), path.len() as u32)
    };
    (len > 0).then(|| OsString::from_wide(&path[..len as usize]).into())
}

/// No launcher brings PMIx here.
pub fn library_of_ancestors(_name: &str) -> Option<PathBuf> {
    None
}

/// Creates a new file, and the folders above it, with the rights that the user's profile passes on.
/// It goes when it is closed, or when the process dies.
pub fn create_private(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::options().write(true).create_new(true).custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(path)
}

/// Makes others' locks on a file fail while it is open. A lock also bars reading, so it is on a
/// byte far past the end.
pub fn hold(file: &File) {
    // SAFETY: the handle is open.
    unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) };
}

/// The system removes [private](create_private) files by itself.
#[derive(Debug)]
pub struct Sweeper;

impl Sweeper {
    pub fn start() -> Self {
        Self
    }

    pub fn entrust(&self, _path: &Path) {}
}

/// Has this process's exit wait for `child`, and fail if that does.
pub fn await_at_exit(child: Child) {
    unsafe extern "C" {
        /// Unlike the `atexit` of a DLL, this adds to the program's own list.
        fn _onexit(function: extern "C" fn()) -> *mut c_void;
    }
    static CHILD: Mutex<Option<Child>> = Mutex::new(None);
    extern "C" fn wait() {
        let status = CHILD.try_lock().ok().and_then(|mut child| child.take()?.wait().ok());
        if let Some(code) = status.and_then(|status| status.code()).filter(|&code| code != 0) {
            // SAFETY: a null stream means all. A handler may not call `exit` again, but may this.
            unsafe {
                libc::fflush(null_mut());
                TerminateProcess(GetCurrentProcess(), code as u32);
            }
        }
    }
    if let Ok(mut place) = CHILD.lock() {
        *place = Some(child);
        // SAFETY: the library is never unloaded, and the handler's result is ignored.
        unsafe { _onexit(wait) };
    }
}

/// Gives a new value to a variable that is already in the environment.
pub fn replace_variable(name: &str, value: &str) {
    if let (Some(_), Ok(pair)) = (std::env::var_os(name), CString::new(format!("{name}={value}"))) {
        // SAFETY: both copy the string. The C library's table is apart from the system's, which any
        // thread may change here.
        unsafe {
            libc::putenv(pair.as_ptr());
            std::env::set_var(name, value);
        }
    }
}

/// A blocking stream that leads to a launcher.
#[derive(Debug)]
pub struct LauncherSocket(Arc<File>);

impl LauncherSocket {
    /// Takes over handle `number`, and keeps it from programs that this process starts.
    pub fn adopt(number: u32) -> io::Result<Self> {
        let (handle, mut flags) = (number as usize as _, 0);
        // SAFETY: these calls fail cleanly on a closed handle. One that passes is open and
        // inherited, and the flag that is cleared keeps it from being adopted again.
        unsafe {
            check(GetHandleInformation(handle, &mut flags))?;
            if flags & HANDLE_FLAG_INHERIT == 0 || GetFileType(handle) != FILE_TYPE_PIPE {
                return Err(io::Error::other("it is no inherited pipe"));
            }
            check(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0))?;
            Ok(Self(Arc::new(File::from_raw_handle(handle))))
        }
    }

    /// A new socket, and its other end as the standard input of a launcher yet to start.
    pub fn pair() -> io::Result<(Self, Stdio)> {
        // Only the server's end can ask who is at the other.
        let (theirs, ours) = pipe::pair(true)?;
        Ok((Self(Arc::new(ours)), theirs.into()))
    }

    /// Sends all of `bytes`.
    pub fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let sent = Operation::start(&self.0, Direction::Write, bytes.into())?.finish()?;
            bytes = &bytes[sent.len()..];
        }
        Ok(())
    }

    /// Sends a few `bytes`, and with them the means to copy `file`, which must stay open.
    pub fn send_with_file(&self, bytes: &[u8], file: &File) -> io::Result<()> {
        let len = u8::try_from(bytes.len()).map_err(io::Error::other)?;
        let words = [std::process::id(), file.as_raw_handle().addr() as u32].map(u32::to_le_bytes);
        let header = [&[PARCEL_MARK, len], words.as_flattened()].concat();
        debug_assert_eq!(header.len(), PARCEL_HEADER);
        self.send(&[&header, bytes].concat())
    }

    /// As [`receive`](Self::receive), but it fails if no bytes have come.
    pub fn receive_now(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match pipe::waiting(&*self.0) {
            Ok(0) => Err(ErrorKind::WouldBlock.into()),
            _ => self.receive(buffer),
        }
    }

    /// Waits for bytes; 0 means that the peer has closed.
    pub fn receive(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = vec![0; buffer.len()];
        match Operation::start(&self.0, Direction::Read, room).and_then(Operation::finish) {
            Ok(bytes) => io::Read::read(&mut bytes.as_slice(), buffer),
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(0),
            Err(cause) => Err(cause),
        }
    }
}
