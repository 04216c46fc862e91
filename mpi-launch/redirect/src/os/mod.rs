//! Calls to the operating system, without a C library.

mod kernel;

use core::ffi::{CStr, c_char};
use core::ptr;

use self::kernel::Call;
use crate::text;

const AT_FDCWD: usize = -100_isize as usize;
const O_CLOEXEC: usize = 0x8_0000;
const MSG_NOSIGNAL: usize = 0x4000;

/// A list of C strings that ends in a null pointer, or no list.
type List = *const *const c_char;

/// What the process was started with.
pub struct Process {
    arguments: List,
    variables: List,
}

impl Process {
    pub const UNKNOWN: Self = Self { arguments: ptr::null(), variables: ptr::null() };

    /// # Safety
    /// These are the lists that the kernel made, which last as long as the process.
    pub unsafe fn new(arguments: List, variables: List) -> Self {
        Self { arguments, variables }
    }

    fn entries(list: List) -> impl Iterator<Item = &'static CStr> {
        // SAFETY: the list is the kernel's, and we stop at its end.
        let entry = move |index| unsafe { list.as_ref().and_then(|_| (*list.add(index)).as_ref()) };
        // SAFETY: each entry is a C string.
        (0..).map_while(entry).map(|start| unsafe { CStr::from_ptr(start) })
    }

    pub fn program(&self) -> &'static [u8] {
        Self::entries(self.arguments).next().unwrap_or_default().to_bytes()
    }

    pub fn variable(&self, name: &str) -> Option<&'static [u8]> {
        Self::entries(self.variables).find_map(|setting| value_in(setting, name))
    }

    /// Runs the program from its start, with this `setting` of the variable `name`. Returns only if
    /// it fails.
    #[cold]
    #[inline(never)]
    pub fn restart_with(&self, name: &str, setting: &CStr) -> Option<()> {
        // The new program would run outside valgrind.
        let preloaded = self.variable("LD_PRELOAD").unwrap_or_default();
        if preloaded.windows(10).any(|part| part == b"/vgpreload") {
            return None;
        }
        let mut path = [0_u8; 4096];
        let (link, room) = (c"/proc/self/exe".as_ptr() as usize, path.len() - 1);
        // SAFETY: the link is a C string, and the buffer has this room.
        let length =
            unsafe { Call::ReadLinkAt.with([AT_FDCWD, link, path.as_mut_ptr() as usize, room]) }?;
        // If the loader was run by name, its own arguments are gone.
        if text::split_path(path.get(..length)?).1.starts_with(b"ld-") {
            return None;
        }
        let mut variables = [ptr::null(); 8192];
        let mut slots = variables.split_last_mut()?.1.iter_mut();
        let others = Self::entries(self.variables).filter(|other| value_in(other, name).is_none());
        for setting in others.map(CStr::as_ptr).chain([setting.as_ptr()]) {
            *slots.next()? = setting;
        }
        let (path, variables) = (path.as_ptr() as usize, variables.as_ptr() as usize);
        // SAFETY: the path ends in a zero, and both lists in a null pointer.
        unsafe { Call::Execute.with([path, self.arguments as usize, variables, 0]) }.map(drop)
    }
}

fn value_in<'a>(setting: &'a CStr, name: &str) -> Option<&'a [u8]> {
    setting.to_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

/// A file that is open for reading.
pub struct File(usize);

impl File {
    pub fn open(path: &CStr) -> Option<Self> {
        // SAFETY: the path is a C string.
        unsafe { Call::OpenAt.with([AT_FDCWD, path.as_ptr() as usize, O_CLOEXEC, 0]) }.map(Self)
    }

    pub fn read<'a>(&self, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        // SAFETY: the buffer has this length.
        let length =
            unsafe { Call::Read.with([self.0, buffer.as_mut_ptr() as usize, buffer.len(), 0]) }?;
        buffer.get(..length)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { Call::Close.with([self.0, 0, 0, 0]) };
    }
}

/// Fails, and writes nothing, unless the descriptor is a socket.
pub fn send(socket: usize, bytes: &[u8]) -> Option<()> {
    // SAFETY: the kernel only reads the bytes.
    unsafe { Call::SendTo.with([socket, bytes.as_ptr() as usize, bytes.len(), MSG_NOSIGNAL]) }
        .map(drop)
}

pub fn write_error(bytes: &[u8]) {
    // SAFETY: the kernel only reads the bytes.
    unsafe { Call::Write.with([2, bytes.as_ptr() as usize, bytes.len(), 0]) };
}

pub fn exit(status: u8) -> ! {
    loop {
        // SAFETY: it takes no address.
        unsafe { Call::ExitGroup.with([status.into(), 0, 0, 0]) };
    }
}
