//! Keeps room for the thread-local variables of large libraries.
//!
//! An audited loader fixes the size of each thread's static storage before it has seen the
//! program's libraries. One that needs much of it, such as ThreadSanitizer or jemalloc, would fail
//! to load. So the program, none of whose code has run, is started again with a larger size.

use core::ffi::CStr;
use core::fmt::Write;

use crate::os::{File, Process};
use crate::text::{self, Text};

const VARIABLE: &str = "GLIBC_TUNABLES";
const TUNABLE: &str = "glibc.rtld.optional_static_tls=";
const DEFAULT_OPTIONAL: usize = 512;
/// How much of the rest of the loader's reserve to use. `dlopen` needs some too.
const BORROWED: usize = 512;
/// Saves another start for each further library.
const HEADROOM: usize = 4096;

/// The bytes that the libraries so far have for each thread.
pub struct ThreadStorage(usize);

impl ThreadStorage {
    pub const NONE: Self = Self(0);

    pub fn make_room_for(&mut self, library: &CStr, process: &Process) {
        let Some(size) = size_in(library) else { return };
        self.0 = self.0.saturating_add(size);
        let tunables = process.variable(VARIABLE).unwrap_or_default();
        let value = |tunable: &[u8]| text::number(tunable.strip_prefix(TUNABLE.as_bytes())?);
        let optional = tunables.rsplit(|&byte| byte == b':').find_map(value);
        if self.0.saturating_sub(BORROWED) > optional.unwrap_or(DEFAULT_OPTIONAL) {
            restart(process, tunables, self.0.saturating_add(HEADROOM));
        }
    }
}

/// Returns only if it fails, which most libraries survive.
#[cold]
fn restart(process: &Process, tunables: &[u8], optional: usize) -> Option<()> {
    let mut setting = Text::EMPTY;
    setting.push(VARIABLE)?.push("=")?.push(tunables)?;
    write!(setting, "{}{TUNABLE}{optional}", if tunables.is_empty() { "" } else { ":" }).ok()?;
    process.restart_with(VARIABLE, setting.as_c_str()?)
}

/// The size and alignment of the `PT_TLS` segment of a 64-bit ELF file, added up.
fn size_in(library: &CStr) -> Option<usize> {
    const PT_TLS: u32 = 7;
    const ENTRY: usize = 56;
    fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
        bytes.get(at..)?.first_chunk().copied()
    }
    let mut start = [0; 2048];
    let start = File::open(library)?.read(&mut start)?;
    let table = start.get(usize::from_ne_bytes(field(start, 32)?)..)?;
    let mut entries = table.chunks_exact(ENTRY).take(u16::from_ne_bytes(field(start, 56)?).into());
    let entry = entries.find(|entry| field(entry, 0) == Some(PT_TLS.to_ne_bytes()))?;
    usize::from_ne_bytes(field(entry, 40)?).checked_add(usize::from_ne_bytes(field(entry, 48)?))
}
