//! One process's descriptor of a file, with errors in MPI's classes.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::Mode;
use crate::os::file::{self as os, FileSystem};
use crate::{Error, ErrorClass, Result};

/// Pieces go through a mapping if there are this many, this close on average. A page's fault costs
/// about as much as a few writes.
const FEWEST_MAPPED: usize = 32;
const MAPPED_SPACING: u64 = 1024;

pub struct Storage {
    file: File,
    /// As the program gave it.
    pub name: PathBuf,
    /// The same file, even after a change of directory.
    path: PathBuf,
    system: FileSystem,
    is_regular: bool,
    pub block_size: u64,
    is_dirty: AtomicBool,
}

fn failure(doing: &str, name: &Path, cause: &io::Error) -> Error {
    let class = match cause.kind() {
        ErrorKind::NotFound => ErrorClass::NoSuchFile,
        ErrorKind::PermissionDenied => ErrorClass::Access,
        ErrorKind::AlreadyExists => ErrorClass::FileExists,
        ErrorKind::StorageFull => ErrorClass::NoSpace,
        ErrorKind::QuotaExceeded => ErrorClass::Quota,
        ErrorKind::ReadOnlyFilesystem => ErrorClass::ReadOnly,
        ErrorKind::ResourceBusy | ErrorKind::ExecutableFileBusy => ErrorClass::FileInUse,
        ErrorKind::InvalidFilename | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
            ErrorClass::BadFile
        }
        ErrorKind::OutOfMemory => ErrorClass::NoMem,
        _ => ErrorClass::Io,
    };
    Error::new(class, format_args!("cannot {doing} {name:?}: {cause}"))
}

/// Drops the prefix with which programs tell ROMIO the kind of file system.
fn path_of(name: &Path) -> &Path {
    const SYSTEMS: [&str; 7] = ["ufs", "nfs", "lustre", "gpfs", "xfs", "panfs", "pvfs2"];
    match name.to_str().and_then(|name| name.split_once(':')) {
        Some((system, path)) if SYSTEMS.contains(&system.to_lowercase().as_str()) => path.as_ref(),
        _ => name,
    }
}

pub fn delete(name: &Path) -> Result<()> {
    os::remove_file(path_of(name)).map_err(|cause| failure("delete", name, &cause))
}

fn open(path: &Path, mode: Mode, permissions: u32, is_first: bool) -> io::Result<File> {
    let attempt = |reads: bool, creates: bool| {
        let mut options = OpenOptions::new();
        os::set_permissions(&mut options, permissions);
        options.read(reads).write(mode.is_writable()).create(creates);
        options.create_new(creates && is_first && mode.contains(Mode::EXCLUSIVE)).open(path)
    };
    // Mapping a file takes the right to read it, even to write.
    let attempt = |creates| match attempt(true, creates).map_err(|cause| (cause.kind(), cause)) {
        Err((ErrorKind::PermissionDenied, _)) if mode.contains(Mode::WRITE_ONLY) => {
            attempt(false, creates)
        }
        outcome => outcome.map_err(|(_, cause)| cause),
    };
    let may_create = mode.contains(Mode::CREATE);
    // An NFS client remembers for a while that a name was absent, but not when asked to create it.
    let is_on_nfs = || {
        let directory = Path::new(".").join(path.parent().unwrap_or(path));
        FileSystem::of_directory(&directory) == FileSystem::Nfs
    };
    attempt(may_create && (is_first || is_on_nfs()))
}

impl Storage {
    /// The first process creates the file, before the others open it.
    pub fn open(name: &Path, mode: Mode, permissions: u32, is_first: bool) -> Result<Self> {
        let open = || {
            let file = open(path_of(name), mode, permissions, is_first)?;
            let kind = file.metadata()?.file_type();
            if kind.is_dir() {
                return Err(ErrorKind::IsADirectory.into());
            }
            Ok(Self {
                name: name.to_owned(),
                path: std::path::absolute(path_of(name))?,
                system: if kind.is_file() { FileSystem::of_file(&file) } else { FileSystem::Other },
                is_regular: kind.is_file(),
                block_size: os::block_size(&file)?.max(1),
                is_dirty: AtomicBool::new(false),
                file,
            })
        };
        open().map_err(|cause| failure("open", name, &cause))
    }

    fn explain<T>(&self, doing: &str, outcome: io::Result<T>) -> Result<T> {
        outcome.map_err(|cause| failure(doing, &self.name, &cause))
    }

    /// For whatever changes the file.
    fn change(&self, doing: &str, outcome: io::Result<()>) -> Result<()> {
        self.is_dirty.store(true, Release);
        self.explain(doing, outcome)
    }

    /// Whether reads and writes cost a copy, not a journey to a server.
    pub fn is_local(&self) -> bool {
        self.system == FileSystem::Local
    }

    /// Whether a read that meets the end of the file may change its room past the bytes that it
    /// reports, as NFS does when it receives a reply straight into it.
    pub fn may_spoil_room(&self) -> bool {
        self.system == FileSystem::Nfs
    }

    /// From now on, keeps this process's reads and writes coherent with those of other hosts.
    ///
    /// NFS would serve stale pages, and widen a write to its whole page, which undoes what another
    /// host wrote beside it.
    pub fn expect_other_hosts(&self) -> Result<()> {
        if self.system != FileSystem::Nfs {
            return Ok(());
        }
        self.explain("turn off caching for", os::bypass_cache(&self.file))
    }

    /// Fills `room`, unless the file ends first. Returns the bytes read.
    pub fn read(&self, offset: u64, room: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < room.len() {
            match os::read_at(&self.file, &mut room[done..], offset + done as u64) {
                Ok(0) => break,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                outcome => done += self.explain("read", outcome)?,
            }
        }
        Ok(done)
    }

    pub fn write_piece(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.change("write", os::write_all_at(&self.file, bytes, offset))
    }

    /// Writes `bytes` to `pieces`, in order, and to no byte between them.
    pub fn write(&self, pieces: impl Iterator<Item = Range<u64>>, mut bytes: &[u8]) -> Result<()> {
        let mut batch = smallvec::SmallVec::<[Range<u64>; 4]>::new();
        for piece in pieces {
            let is_full = batch.len() == os::MOST_PIECES;
            match batch.last_mut() {
                Some(last) if last.end == piece.start => {
                    last.end = piece.end;
                    continue;
                }
                Some(last) if is_full || last.end > piece.start => {
                    self.write_batch(&batch, &mut bytes)?;
                    batch.clear();
                }
                _ => {}
            }
            batch.push(piece);
        }
        self.write_batch(&batch, &mut bytes)
    }

    /// Writes ascending pieces, and takes their bytes off the front of `source`.
    fn write_batch(&self, pieces: &[Range<u64>], source: &mut &[u8]) -> Result<()> {
        let len = |piece: &Range<u64>| (piece.end - piece.start) as usize;
        let Some((last, others)) = pieces.split_last() else { return Ok(()) };
        let (mut bytes, rest) = source.split_at(others.iter().map(len).sum());
        let last_bytes;
        (last_bytes, *source) = rest.split_at(len(last));
        if self.is_local()
            && others.len() >= FEWEST_MAPPED
            && last.start - pieces[0].start <= others.len() as u64 * MAPPED_SPACING
        {
            // This makes the file long enough. Should the rest fail, plain writes tell why.
            self.write_piece(last.start, last_bytes)?;
            if os::scatter(&self.file, others, bytes) {
                return self.change("write", Ok(()));
            }
        }
        for piece in others {
            self.write_piece(piece.start, &bytes[..len(piece)])?;
            bytes = &bytes[len(piece)..];
        }
        self.write_piece(last.start, last_bytes)
    }

    pub fn size(&self) -> Result<u64> {
        self.explain("get the size of", os::size(&self.file))
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        self.change("set the size of", self.file.set_len(size))
    }

    pub fn allocate(&self, size: u64) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        self.change("allocate space for", os::allocate(&self.file, size))
    }

    /// Waits until this process's writes are on the device.
    pub fn sync(&self) -> Result<()> {
        if self.take_changes() { self.flush() } else { Ok(()) }
    }

    /// Whether this process has changed the file since it last asked.
    pub fn take_changes(&self) -> bool {
        self.is_regular && self.is_dirty.swap(false, Acquire)
    }

    /// Waits until all that is in its [cache](Self::cache) is on the device.
    pub fn flush(&self) -> Result<()> {
        self.explain("flush", self.file.sync_data())
    }

    /// What tells it from other files in this host's cache, if it is on the host's own disk.
    pub fn cache(&self) -> Option<[u64; 2]> {
        self.is_local().then(|| os::cache_of(&self.file))?
    }

    pub fn delete(&self) -> Result<()> {
        self.explain("delete", os::remove_file(&self.path))
    }
}
