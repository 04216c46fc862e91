//! An audit module for the GNU loader (`man 7 rtld-audit`), which `mpiexec` names in `LD_AUDIT`.
//!
//! The loader asks it about each library before it searches, so it overrides even an `RPATH`, and
//! adds nothing to a program that asks for no MPI library. It watches no symbols, so calls stay
//! direct. It uses no C library, since the loader would load a second copy for it.

// Without the standard library nothing can unwind, which cargo's own tests must.
#![cfg_attr(panic = "abort", no_std)]

#[cfg(panic = "abort")]
mod freestanding;
mod names;
mod os;
mod refusal;
mod text;
mod thread_storage;

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char, c_int, c_long, c_uint};

use self::names::Library;
use self::os::Process;
use self::text::Text;
use self::thread_storage::ThreadStorage;

const OWN_NAME: &[u8] = b"libtutti_redirect.so";
/// Before this version of the interface, any audit module makes each call of a lazily bound symbol
/// pass through the loader.
const DIRECT_CALLS: c_uint = 2;
/// `LA_SER_ORIG`: the name is as it was asked for.
const ORIGINAL_NAME: c_uint = 1;
/// `LA_ACT_CONSISTENT`: a set of libraries is complete.
const CONSISTENT: c_uint = 0;

/// The start of the loader's `struct link_map`.
#[repr(C)]
struct LinkMap {
    address: usize,
    path: *const c_char,
}

struct Auditor {
    process: Process,
    /// Until the libraries that the program was linked to are loaded, none of its code has run.
    is_running: bool,
    thread_storage: ThreadStorage,
    /// The last answer, which the loader copies.
    path: Text,
}

struct UnderLoadersLock(UnsafeCell<Auditor>);

// SAFETY: only the loader's calls reach it, and it makes them one at a time.
unsafe impl Sync for UnderLoadersLock {}

static AUDITOR: UnderLoadersLock = UnderLoadersLock(UnsafeCell::new(Auditor {
    process: Process::UNKNOWN,
    is_running: false,
    thread_storage: ThreadStorage::NONE,
    path: Text::EMPTY,
}));

impl Auditor {
    /// The file to load in place of `wanted`, if any.
    fn substitute(&mut self, wanted: &[u8]) -> Option<&CStr> {
        let (folder, name) = text::split_path(wanted);
        let ours = match Library::named(name)? {
            Library::Compatible(ours) => ours,
            Library::Unversioned
                if !folder.is_empty() && self.offer(folder, names::OPEN_MPI).is_some() =>
            {
                return self.path.as_c_str();
            }
            Library::Unversioned => names::MPICH_ABI,
            // A running program may only be trying which libraries there are.
            Library::OpenMpi if self.is_running => return None,
            Library::OpenMpi => {
                refusal::of_open_mpi(&self.process, name);
                return None;
            }
        };
        let modules = self.process.variable("LD_AUDIT")?.split(|&byte| byte == b':');
        let (our_folder, _) = modules.map(text::split_path).find(|(_, name)| *name == OWN_NAME)?;
        self.offer(our_folder, ours)?;
        self.path.as_c_str()
    }

    /// Makes this file the answer, if it exists.
    fn offer(&mut self, folder: &[u8], name: &str) -> Option<()> {
        self.path.clear();
        self.path.push(folder)?.push(name)?;
        os::File::open(self.path.as_c_str()?).map(drop)
    }

    fn on_loaded(&mut self, path: &CStr) {
        let (folder, name) = text::split_path(path.to_bytes());
        if Library::named(name) == Some(Library::OpenMpi) {
            refusal::of_open_mpi(&self.process, name);
        }
        // The program itself, and the kernel's library, have no path.
        if !self.is_running && !folder.is_empty() {
            self.thread_storage.make_room_for(path, &self.process);
        }
    }
}

/// The GNU loader gives each constructor the arguments of `main`.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char) = {
    unsafe extern "C" fn note(
        _count: c_int,
        arguments: *const *const c_char,
        variables: *const *const c_char,
    ) {
        // SAFETY: the loader calls this before any other code, with the kernel's lists.
        unsafe { (*AUDITOR.0.get()).process = Process::new(arguments, variables) };
    }
    note
};

#[unsafe(no_mangle)]
unsafe extern "C" fn la_version(offered: c_uint) -> c_uint {
    // SAFETY: the loader calls this once, before the program has threads.
    let process = unsafe { &(*AUDITOR.0.get()).process };
    if offered < DIRECT_CALLS && process.variable("LD_BIND_NOW").is_none() {
        process.restart_with("LD_BIND_NOW", c"LD_BIND_NOW=1");
    }
    offered
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    _: *mut usize,
    step: c_uint,
) -> *const c_char {
    if step != ORIGINAL_NAME {
        return name;
    }
    // SAFETY: the loader holds its lock, and gives a C string.
    let (auditor, wanted) = unsafe { (&mut *AUDITOR.0.get(), CStr::from_ptr(name)) };
    auditor.substitute(wanted.to_bytes()).map_or(name, CStr::as_ptr)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objopen(map: &LinkMap, _namespace: c_long, _: *mut usize) -> c_uint {
    // SAFETY: the loader holds its lock, and gives a C string.
    unsafe { (*AUDITOR.0.get()).on_loaded(CStr::from_ptr(map.path)) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_activity(_: *mut usize, activity: c_uint) {
    // SAFETY: the loader holds its lock.
    unsafe { (*AUDITOR.0.get()).is_running |= activity == CONSISTENT };
}
